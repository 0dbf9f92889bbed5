//! Pages for native code, under each system's rules. No thread can both write and execute them at one time.

use std::io;

use super::{Pages, Protection};

#[cfg(target_os = "macos")]
unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut libc::c_void, length: usize);
}

impl Pages {
    #[cfg(not(target_os = "macos"))]
    pub fn for_code(length: usize) -> io::Result<Self> {
        Self::sparse(length, Protection::None)
    }

    /// The hardened runtime executes only what is mapped with `MAP_JIT`, and promises a process only one such mapping.
    /// So the CPUs divide one, and a CPU asks for its own only if that has no room. See Apple's *Porting
    /// just-in-time compilers to Apple silicon*.
    #[cfg(target_os = "macos")]
    pub fn for_code(length: usize) -> io::Result<Self> {
        use super::pool::{Pool, SLOTS};
        /// The default size of a CPU's cache.
        const SLOT_BYTES: usize = 64 << 20;
        static POOL: std::sync::OnceLock<Option<Pool>> = std::sync::OnceLock::new();
        super::may_refuse()?;
        let pool = POOL.get_or_init(|| Self::map_jit(SLOTS * SLOT_BYTES).ok().map(Pool::new));
        pool.as_ref().and_then(|pool| pool.lend(length)).map_or_else(|| Self::map_jit(length), Ok)
    }

    /// On Apple silicon the pages keep all permissions, and each thread has its own switch between writing and
    /// executing them. On x86-64 there is no such switch, so they start with none.
    #[cfg(target_os = "macos")]
    fn map_jit(length: usize) -> io::Result<Self> {
        use super::pages::{PRIVATE, checked, protect};
        let all = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        // SAFETY: the kernel chooses an unused range.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, all, PRIVATE | libc::MAP_JIT, -1, 0) };
        let pages = Self::of_mapping(checked(base)?, length);
        if cfg!(target_arch = "x86_64") {
            // SAFETY: nothing uses the pages yet.
            unsafe { protect(pages.base, length, Protection::None)? };
        }
        Ok(pages)
    }

    /// Lets this thread write a range of code pages, or execute it.
    ///
    /// # Safety
    /// The range starts on a host page, and no code in these pages runs while any of them may be written.
    pub unsafe fn switch_code(&self, offset: usize, length: usize, to: Protection) -> io::Result<()> {
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
        {
            self.inside(offset, length);
            super::may_refuse()?;
            // SAFETY: it changes only what this thread may do with `MAP_JIT` pages.
            unsafe { libc::pthread_jit_write_protect_np((to == Protection::Execute).into()) };
            Ok(())
        }
        #[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
        // SAFETY: the caller upholds the contract.
        unsafe {
            self.protect(offset, length, to)
        }
    }

    /// Makes code that has just been written the code that is fetched.
    ///
    /// # Safety
    /// The range may be executed.
    pub unsafe fn publish_code(&self, offset: usize, length: usize) {
        let start = self.inside(offset, length);
        // SAFETY: the range is readable, and none of these changes its contents.
        unsafe {
            #[cfg(target_os = "macos")]
            sys_icache_invalidate(start.cast(), length);
            #[cfg(windows)]
            super::pages::flush_instruction_cache(start, length);
            #[cfg(not(any(target_os = "macos", windows)))]
            super::processor::publish_code(start, length);
        }
    }
}
