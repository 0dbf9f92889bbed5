//! Signals. The host keeps the masks and the queues; we take one signal at a time from it, and give the
//! guest a frame for it at the next instruction boundary.

mod actions;
mod catch;
mod fault;
mod frame;
mod info;

use std::cell::Cell;
use std::ffi::c_long;
use std::sync::{Arc, Mutex};

pub use actions::{Action, Actions};
use catch::Inbox;
pub use catch::{HostAction, block_all, block_for_good, die, nudge, start};
pub use frame::{FLOAT_CONTROL, float_registers, restore_float};
pub use info::HostInfo;
use libc::{SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGSTOP};
use longword::{Cpu, Remote};

use crate::abi::{MINSIGSTKSZ, SignalInfo, SignalStack};
use crate::errno::{EINTR, EINVAL, ENOMEM, EPERM, Result};
use crate::gdb::End;
use crate::host::{self, Word, input};
use crate::process::lock;
use crate::thread::Thread;

pub const COUNT: i32 = 64;
/// The part of the status register that a process may set.
pub const CONDITION_CODES: u16 = 0x1f;
/// The host's C library takes this signal for itself when it starts its first thread.
pub const SET_ID_SIGNAL: i32 = 33;
/// The size of a signal set.
pub const SET_BYTES: Word = 8;
const AUTO_DISARM: u32 = 1 << 31;
const NO_STACK: SignalStack = SignalStack { ss_sp: 0, ss_flags: 0, ss_size: 0 };

pub const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// The engine needs these for its own faults, so the host never blocks or ignores them.
pub const FAULTS: [i32; 3] = [SIGSEGV, SIGBUS, SIGFPE];
const FAULT_SET: u64 = bit(SIGSEGV) | bit(SIGBUS) | bit(SIGFPE);
const UNSTOPPABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);

/// A set from the two long words that it is in guest memory.
pub fn set_from([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn set_words(set: u64) -> [u32; 2] {
    [set as u32, (set >> 32) as u32]
}

pub fn name(signal: i32) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT \
        STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    let known = usize::try_from(signal.wrapping_sub(1)).ok().and_then(|index| NAMES.split(' ').nth(index));
    known.map_or_else(|| format!("SIG{signal}"), |name| format!("SIG{name}"))
}

/// A thread's part in signals.
pub struct Signals {
    pub actions: Arc<Mutex<Actions>>,
    inbox: Inbox,
    mask: Cell<u64>,
    /// The mask of a call such as `sigsuspend`, which holds until the signal that ended it is delivered.
    passing_mask: Cell<Option<u64>>,
    stack: Cell<SignalStack>,
}

impl Signals {
    pub fn new(remote: Remote, actions: Arc<Mutex<Actions>>, mask: u64) -> Self {
        let (passing_mask, stack) = (Cell::new(None), Cell::new(NO_STACK));
        Self { actions, inbox: Inbox::new(remote), mask: Cell::new(mask), passing_mask, stack }
    }

    pub fn mask(&self) -> u64 {
        self.mask.get()
    }

    /// Makes a host call that a signal can interrupt.
    #[inline]
    pub fn call(&self, number: c_long, arguments: &[Word]) -> Result<Word> {
        host::call_unless(&self.inbox.alert, number, arguments)
    }

    /// Makes a host call that waits with another mask, which `arguments` gets as a host address or null.
    pub fn call_masked(
        &self,
        mask: Option<u64>,
        number: c_long,
        arguments: impl FnOnce(Word) -> [Word; 6],
    ) -> Result<Word> {
        let for_host = mask.map(|mask| mask & !FAULT_SET);
        let outcome = match mask {
            Some(mask) if self.inbox.waiting() & self.mask() & !mask != 0 => Err(EINTR),
            _ => self.call(number, &arguments(for_host.as_ref().map_or(0, input))),
        };
        if outcome == Err(EINTR) && mask.is_some() {
            self.passing_mask.set(mask);
            self.inbox.ring();
        }
        outcome
    }

    /// Fails with `RESTART` if a signal was caught under the old mask.
    pub fn set_mask(&self, mask: u64) -> Result<()> {
        self.set_host_mask(mask & !FAULT_SET)?;
        self.mask.set(mask & !UNSTOPPABLE);
        if self.inbox.waiting() & !mask != 0 {
            self.inbox.ring();
        }
        Ok(())
    }

    pub fn set_host_mask(&self, mask: u64) -> Result<()> {
        self.call(libc::SYS_rt_sigprocmask, &[libc::SIG_SETMASK as Word, input(&mask), 0, SET_BYTES])
            .map(drop)
    }

    /// Makes a call after which another program goes on, and finds the guest's own mask on the host.
    pub fn with_whole_mask(&self, call: impl FnOnce() -> Result) -> Result {
        self.set_host_mask(self.mask())?;
        let outcome = call();
        // The run loop sets the host's mask again.
        self.inbox.ring();
        outcome
    }

    /// Keeps signals away until the run loop next delivers them. Fails with `RESTART` if one came first.
    pub fn hold(&self) -> Result<()> {
        self.set_host_mask(!FAULT_SET).map(|()| self.inbox.ring())
    }

    /// The signals that we have taken from the host and not yet delivered.
    pub fn waiting(&self) -> u64 {
        self.inbox.waiting()
    }

    pub fn take_waiting(&self, among: u64) -> Option<HostInfo> {
        self.inbox.take(among)
    }

    fn is_on_stack(&self, pointer: u32) -> bool {
        let stack = self.stack.get();
        stack.ss_flags & AUTO_DISARM == 0 && pointer > stack.ss_sp && pointer - stack.ss_sp <= stack.ss_size
    }

    /// The alternate stack, as a thread with this stack pointer is told of it.
    pub fn stack(&self, pointer: u32) -> SignalStack {
        let stack = self.stack.get();
        let state = match stack.ss_size {
            0 => libc::SS_DISABLE,
            _ if self.is_on_stack(pointer) => libc::SS_ONSTACK,
            _ => 0,
        };
        SignalStack { ss_flags: stack.ss_flags & AUTO_DISARM | state as u32, ..stack }
    }

    pub fn set_stack(&self, new: SignalStack, pointer: u32) -> Result<()> {
        self.stack.set(match (new.ss_flags & !AUTO_DISARM) as i32 {
            _ if self.is_on_stack(pointer) => return Err(EPERM),
            libc::SS_DISABLE => NO_STACK,
            0 | libc::SS_ONSTACK if new.ss_size < MINSIGSTKSZ => return Err(ENOMEM),
            0 | libc::SS_ONSTACK => new,
            _ => return Err(EINVAL),
        });
        Ok(())
    }
}

impl Thread {
    /// Acts on the signals that have been caught, and lets the host send more.
    pub fn deliver_signals(&self, cpu: &mut Cpu) {
        let signals = &self.signals;
        while signals.inbox.answer() {
            // The host blocks the others from the moment that one is caught.
            while let Some(info) =
                signals.inbox.take(!(FAULT_SET & signals.passing_mask.get().unwrap_or(signals.mask())))
            {
                if let Some(info) = self.show_debugger(cpu, info.to_guest()) {
                    self.deliver(cpu, info, 0);
                }
            }
            signals.passing_mask.set(None);
            _ = signals.set_host_mask(signals.mask() & !FAULT_SET);
        }
    }

    /// Gives the signal to deliver, which a debugger may change or drop.
    fn show_debugger(&self, cpu: &mut Cpu, info: SignalInfo) -> Option<SignalInfo> {
        let Some(debuggee) = &mut *self.debuggee.borrow_mut() else { return Some(info) };
        let signal = debuggee.intercept(cpu, info.si_signo)?;
        Some(if signal == info.si_signo { info } else { SignalInfo::new(signal, libc::SI_USER, 0) })
    }

    /// Stops if a debugger wants that, and delivers any signal that it sends.
    pub fn heed_debugger(&self, cpu: &mut Cpu) {
        let sent = self.debuggee.borrow_mut().as_mut().and_then(|debuggee| debuggee.check_in(cpu));
        if let Some(signal) = sent {
            self.deliver(cpu, SignalInfo::new(signal, libc::SI_USER, 0), 0);
        }
    }

    /// `vector` is that of the exception which caused the signal, if one did.
    fn deliver(&self, cpu: &mut Cpu, info: SignalInfo, vector: u8) {
        let (signals, signal) = (&self.signals, info.si_signo);
        if self.process.launch.strace {
            crate::syscall::trace_signal(self, &info);
        }
        let action = lock(&signals.actions).begin(signal);
        match action.handler as usize {
            libc::SIG_IGN => {}
            libc::SIG_DFL if actions::is_fatal(signal) => self.die(cpu, signal),
            libc::SIG_DFL => host::raise(signal),
            _ if self.push_frame(cpu, &action, &info, vector).is_err() => {
                self.bad_frame(cpu, signal == SIGSEGV)
            }
            _ => {
                let own = if action.has(libc::SA_NODEFER) { 0 } else { bit(signal) };
                signals.mask.set(
                    (signals.passing_mask.take().unwrap_or(signals.mask()) | action.mask | own)
                        & !UNSTOPPABLE,
                );
                signals.inbox.ring();
            }
        }
    }

    /// Ends the process as the signal would.
    fn die(&self, cpu: &Cpu, signal: i32) -> ! {
        self.wind_up(cpu, End::Signal(signal));
        catch::die(signal)
    }
}
