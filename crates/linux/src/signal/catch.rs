//! Our handler of the host's signals.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU64};

use longword::Remote;

use super::info::is_fault;
use super::{Actions, FAULT_SET, FAULTS, HostAction, SET_BYTES, Signals, bit};
use crate::host::{self, HostInfo, sys};
use crate::kick::Kick;
use crate::memory::Memory;
use crate::report;
use crate::sync::lock;
use crate::turn::Turn;

/// What the handler needs of the guest thread that a host thread runs.
type Listener = (*const Signals, *const Turn, &'static Memory);

thread_local! {
    static LISTENER: Cell<Option<Listener>> = const { Cell::new(None) };
}

/// Fault signals that were sent to the process, but caught by a thread whose guest mask blocks them. They wait
/// here for a thread that does not.
#[derive(Default)]
pub struct ProcessPending {
    set: AtomicU64,
    signals: Mutex<Vec<HostInfo>>,
}

impl ProcessPending {
    #[inline]
    pub fn set(&self) -> u64 {
        self.set.load(SeqCst)
    }

    pub fn put(&self, info: HostInfo) {
        let mut signals = lock(&self.signals);
        if self.set.fetch_or(bit(info.signal), SeqCst) & bit(info.signal) == 0 {
            signals.push(info);
        }
    }

    pub fn take(&self, among: u64) -> Option<HostInfo> {
        let mut signals = (self.set() & among != 0).then(|| lock(&self.signals))?;
        let index = signals.iter().position(|info| bit(info.signal) & among != 0)?;
        self.set.fetch_and(!bit(signals[index].signal), SeqCst);
        Some(signals.remove(index))
    }
}

/// The signals that a thread has caught and not yet delivered: one of each fault signal, which the host never
/// blocks, and one other.
pub struct Caught {
    /// Set while the run loop has work to do. Host calls fail with `RESTART` meanwhile.
    pub alert_flag: AtomicU8,
    pending: AtomicU64,
    /// The handler writes a slot only while its signal is not pending, and the thread reads it only while it
    /// is.
    slots: [Cell<HostInfo>; FAULTS.len() + 1],
    remote: Remote,
}

impl Caught {
    pub fn new(remote: Remote) -> Self {
        Self { alert_flag: 1.into(), pending: 0.into(), slots: Default::default(), remote }
    }

    fn slot(&self, signal: i32) -> &Cell<HostInfo> {
        &self.slots[FAULTS.iter().position(|&fault| fault == signal).unwrap_or(FAULTS.len())]
    }

    pub fn alert(&self) {
        self.alert_flag.store(1, SeqCst);
        self.remote.stop();
    }

    /// Clears the alert, and tells whether it was set.
    pub fn take_alert(&self) -> bool {
        self.alert_flag.load(SeqCst) != 0 && self.alert_flag.swap(0, SeqCst) != 0
    }

    pub fn pending(&self) -> u64 {
        self.pending.load(SeqCst)
    }

    fn put(&self, signal: i32, info: HostInfo) {
        if self.pending() & bit(signal) == 0 {
            self.slot(signal).set(info);
            self.pending.fetch_or(bit(signal), SeqCst);
        }
        self.alert();
    }

    /// The `si_code` of the lowest pending signal in a set.
    pub fn code(&self, among: u64) -> Option<i32> {
        let signal = std::num::NonZero::new(self.pending() & among)?.trailing_zeros() as i32 + 1;
        Some(self.slot(signal).get().code)
    }

    pub fn take(&self, among: u64) -> Option<HostInfo> {
        let signal = std::num::NonZero::new(self.pending() & among)?.trailing_zeros() as i32 + 1;
        let info = self.slot(signal).get();
        self.pending.fetch_and(!bit(signal), SeqCst);
        Some(info)
    }
}

/// Makes the calling host thread's signals go to a guest thread.
///
/// # Safety
/// The parts must stay where they are until [`stop_listening`], or until this is called again.
pub unsafe fn listen(signals: &Signals, turn: &Turn, memory: &'static Memory) {
    LISTENER.set(Some((signals, turn, memory)));
}

pub fn stop_listening() {
    block_all();
    LISTENER.set(None);
}

/// Queues a signal that we have taken from the host, for the calling thread to take again.
pub fn requeue(info: HostInfo) {
    _ = sys::rt_tgsigqueueinfo(std::process::id(), host::thread_id(), info.signal, &info).run();
}

unsafe extern "C" fn catch(signal: c_int, info: *mut HostInfo, context: *mut c_void) {
    // SAFETY: the kernel passes its signal information and the interrupted context.
    let (info, context) = unsafe { (*info, &mut *context.cast::<libc::ucontext_t>()) };
    // SAFETY: whoever set the listener keeps its parts alive.
    let listener =
        LISTENER.get().map(|(signals, turn, memory)| unsafe { (&(*signals).caught, &*turn, memory) });
    if is_fault(signal, info.code) {
        // The engine takes the guest's faults, so this one is ours.
        return match listener {
            Some((caught, _, memory))
                if signal == libc::SIGBUS && memory.substitute_zeros(info.address()) =>
            {
                caught.alert()
            }
            Some((_, turn, _)) if signal == libc::SIGSEGV && turn.retake_stolen_locks() => {}
            Some((.., memory)) if memory.holds(info.address()) => {
                report::bytes(b"longword: one thread unmapped or protected memory while another used it\n");
                die(signal)
            }
            _ => {
                report::bytes(b"longword: the emulator itself has faulted\n");
                die(signal)
            }
        };
    }
    let mask = match (listener, info.kick()) {
        // The C library unblocks a signal of its own in a thread that has yet to listen.
        (None, _) => {
            requeue(info);
            u64::MAX
        }
        (Some((caught, turn, _)), Some(kick)) => {
            if kick == Kick::LockStolen {
                turn.notice_stolen_lock();
            }
            caught.alert();
            !FAULT_SET
        }
        (Some((caught, ..)), None) => {
            caught.put(signal, info);
            !FAULT_SET
        }
    };
    // SAFETY: the kernel's set is the first eight bytes of the library's.
    unsafe { (&raw mut context.uc_sigmask).cast::<u64>().write(mask) };
    host::cancel_call(context);
}

/// Gives the old mask.
fn set_host_mask(mask: u64) -> u64 {
    let mut old = 0;
    _ = sys::rt_sigprocmask(libc::SIG_SETMASK, &mask, Some(&mut old), SET_BYTES).run();
    old
}

/// Blocks all but the fault signals, which the engine needs while guest code runs.
pub fn block_all_but_faults() {
    set_host_mask(!FAULT_SET);
}

/// Blocks every signal, on a thread that runs no guest code.
pub fn block_all() {
    set_host_mask(u64::MAX);
}

/// Takes over the host's signals, before the engine chains its own handlers to ours. Gives the guest's
/// first actions and mask, and leaves signals blocked.
pub fn start(catch_fatal: bool) -> (Actions, u64) {
    let mask = set_host_mask(u64::MAX);
    let ignored = FAULTS.into_iter().filter(|&signal| HostAction::of(signal).is_ignoring()).map(bit).sum();
    // The C library supplies the code that returns from a handler, and we then use it for any signal.
    // SAFETY: zeros are a valid action, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let action = libc::sigaction {
            sa_sigaction: catch as *const () as usize,
            sa_flags: libc::SA_SIGINFO,
            ..std::mem::zeroed()
        };
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
    }
    let catcher = HostAction::of(libc::SIGSEGV).blocking_all();
    FAULTS.iter().for_each(|&signal| catcher.restarting(true).install(signal));
    (Actions::new(catcher, catch_fatal, ignored), mask)
}

/// Ends the process by a signal. The host's core dump would show the emulator, so none is made.
pub fn die(signal: i32) -> ! {
    die_dumping(signal, 0)
}

/// Ends the process by a signal, with a limit of `bytes` on the host's core dump.
pub fn die_dumping(signal: i32, bytes: u64) -> ! {
    _ = host::set_limit(libc::RLIMIT_CORE as _, [bytes; 2]);
    HostAction::default().install(signal);
    set_host_mask(!bit(signal));
    host::raise(signal);
    host::exit(128 + signal as u32)
}
