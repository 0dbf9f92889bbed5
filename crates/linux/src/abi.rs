//! The structures and numbers in which m68k Linux differs from the host.

use longword::Vector;

use crate::wire::structures;

pub const SYSTEM_CALL: Vector = Vector::trap(0);
pub const TRAP_BYTES: u32 = 2;
pub const GET_THREAD_AREA: u32 = 333;

/// A user or a group for a field of 16 bits. Linux gives its overflow ID for one that does not fit.
pub fn to_id16(id: u32) -> u16 {
    const OVERFLOW: u16 = 65534;
    id.try_into().unwrap_or(OVERFLOW)
}

/// Declares constants, and `NUMBERS`, by which a test compares them with the C headers.
macro_rules! numbers {
    ($($name:ident: $type:ty = $value:literal;)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        pub const NUMBERS: &[(&str, i64)] = &[$((stringify!($name), $value)),*];
    };
}

numbers! {
    O_DIRECTORY: u32 = 0o40000;
    O_NOFOLLOW: u32 = 0o100000;
    O_DIRECT: u32 = 0o200000;
    O_LARGEFILE: u32 = 0o400000;
    POLLWRBAND: u16 = 256;
    F_GETLK64: i32 = 12;
    F_SETLKW64: i32 = 14;
    FLUSH_SCOPE_LINE: u32 = 1;
    FLUSH_SCOPE_PAGE: u32 = 2;
    FLUSH_SCOPE_ALL: u32 = 3;
    MINSIGSTKSZ: u32 = 2048;
}

/// The values of `si_code` for faults.
pub mod code {
    numbers! {
        ILL_ILLOPC: i32 = 1;
        ILL_ILLTRP: i32 = 4;
        ILL_PRVOPC: i32 = 5;
        FPE_INTDIV: i32 = 1;
        FPE_INTOVF: i32 = 2;
        FPE_FLTDIV: i32 = 3;
        FPE_FLTOVF: i32 = 4;
        FPE_FLTUND: i32 = 5;
        FPE_FLTRES: i32 = 6;
        FPE_FLTINV: i32 = 7;
        SEGV_MAPERR: i32 = 1;
        SEGV_ACCERR: i32 = 2;
        BUS_ADRALN: i32 = 1;
        BUS_ADRERR: i32 = 2;
        TRAP_BRKPT: i32 = 1;
        TRAP_TRACE: i32 = 2;
    }
}

structures! {
    Stat = "struct stat" in "asm/stat.h" {
        st_dev: u16, _pad1: u16, st_ino: u32, st_mode: u16, st_nlink: u16, st_uid: u16, st_gid: u16,
        st_rdev: u16, _pad2: u16, st_size: i32, st_blksize: u32, st_blocks: u32,
        st_atime: u32, _atime_nsec: u32, st_mtime: u32, _mtime_nsec: u32, st_ctime: u32, _ctime_nsec: u32,
        _unused: [u32; 2],
    }
    Stat64 = "struct stat64" in "asm/stat.h" {
        st_dev: u64, _pad1: u16, _short_ino: u32, st_mode: u32, st_nlink: u32, st_uid: u32, st_gid: u32,
        st_rdev: u64, _pad3: u16, st_size: i64, st_blksize: u32, st_blocks: u64,
        st_atime: u32, st_atime_nsec: u32, st_mtime: u32, st_mtime_nsec: u32,
        st_ctime: u32, st_ctime_nsec: u32, st_ino: u64,
    }
    Statfs = "struct statfs" in "asm/statfs.h" {
        f_type: u32, f_bsize: u32, f_blocks: u32, f_bfree: u32, f_bavail: u32, f_files: u32, f_ffree: u32,
        f_fsid: [u32; 2], f_namelen: u32, f_frsize: u32, f_flags: u32, f_spare: [u32; 4],
    }
    Statfs64 = "struct statfs64" in "asm/statfs.h" {
        f_type: u32, f_bsize: u32, f_blocks: u64, f_bfree: u64, f_bavail: u64, f_files: u64, f_ffree: u64,
        f_fsid: [u32; 2], f_namelen: u32, f_frsize: u32, f_flags: u32, f_spare: [u32; 4],
    }
    Flock = "struct flock" in "asm/fcntl.h" { l_type: i16, l_whence: i16, l_start: i32, l_len: i32, l_pid: i32 }
    Flock64 = "struct flock64" in "asm/fcntl.h" {
        l_type: i16, l_whence: i16, l_start: i64, l_len: i64, l_pid: i32,
    }
    IoVector = "struct iovec" in "linux/uio.h" { iov_base: u32, iov_len: u32 }
    PollFd = "struct pollfd" in "asm/poll.h" { fd: i32, events: u16, revents: u16 }
    EpollEvent = "struct epoll_event" in "linux/eventpoll.h" { events: u32, data: u64 }
    Sysinfo = "struct sysinfo" in "linux/sysinfo.h" {
        uptime: u32, loads: [u32; 3], totalram: u32, freeram: u32, sharedram: u32, bufferram: u32,
        totalswap: u32, freeswap: u32, procs: u16, pad: u16, totalhigh: u32, freehigh: u32, mem_unit: u32,
        _spare: [u8; 8],
    }
    MessageHeader = "struct msghdr" in "sys/socket.h" {
        msg_name: u32, msg_namelen: u32, msg_iov: u32, msg_iovlen: u32, msg_control: u32,
        msg_controllen: u32, msg_flags: u32,
    }
    ControlHeader = "struct cmsghdr" in "sys/socket.h" { cmsg_len: u32, cmsg_level: i32, cmsg_type: i32 }
    SignalStack = "stack_t" in "asm/signal.h" { ss_sp: u32, ss_flags: u32, ss_size: u32 }
    OldAction = "struct sigaction" in "asm/signal.h" {
        sa_handler: u32, sa_mask: u32, sa_flags: u32, sa_restorer: u32,
    }
    SignalInfo = "siginfo_t" in "asm/siginfo.h" { si_signo: i32, si_errno: i32, si_code: i32, _fields: [u32; 29] }
    SignalEvent = "struct sigevent" in "asm/siginfo.h" {
        sigev_value: u32, sigev_signo: i32, sigev_notify: i32, sigev_notify_thread_id: i32, _pad: [u32; 12],
    }
    SignalContext = "struct sigcontext" in "asm/sigcontext.h" {
        sc_mask: u32, sc_usp: u32, sc_d0: u32, sc_d1: u32, sc_a0: u32, sc_a1: u32, sc_sr: u16, sc_pc: u32,
        sc_formatvec: u16, sc_fpregs: [[u32; 3]; 2], sc_fpcntl: [u32; 3], sc_fpstate: [u8; 216],
    }
    FloatContext = "fpregset_t" in "sys/ucontext.h" { _control: [u32; 3], f_fpregs: [[u32; 3]; 8] }
    MachineContext = "mcontext_t" in "sys/ucontext.h" { version: u32, gregs: [u32; 18], fpregs: FloatContext }
    UserContext = "ucontext_t" in "sys/ucontext.h" {
        _flags: u32, _link: u32, uc_stack: SignalStack, uc_mcontext: MachineContext, _float_state: [u8; 216],
        _format_and_vector: u32, _extra: [u8; 100], uc_sigmask: [u32; 2],
    }
    IpcPermission = "struct ipc64_perm" in "linux/ipc.h" {
        key: i32, uid: u32, gid: u32, cuid: u32, cgid: u32, mode: u16, _pad1: u16, seq: u16, _pad2: [u16; 5],
    }
}
