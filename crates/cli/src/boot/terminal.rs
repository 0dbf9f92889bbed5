//! The terminal in raw mode. Its settings are restored however the command ends.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use nix::sys::signal::Signal::{
    SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGPROF, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGVTALRM,
    SIGXCPU,
};
use nix::sys::signal::{SigSet, Signal, raise};
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};

/// The signals from outside that end or suspend a process, and can be caught.
const SIGNALS: [Signal; 12] = [
    SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGPROF, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGVTALRM,
    SIGXCPU,
];

/// The user's settings, while the terminal is raw.
#[derive(Default)]
struct Saved(Option<Termios>);

impl Saved {
    fn enter(&mut self) -> io::Result<()> {
        let mut raw = self.0.insert(tcgetattr(io::stdin())?).clone();
        cfmakeraw(&mut raw);
        Ok(tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?)
    }

    /// Tells whether it was raw.
    fn leave(&mut self) -> bool {
        self.0.take().inspect(|settings| _ = tcsetattr(io::stdin(), SetArg::TCSANOW, settings)).is_some()
    }
}

pub struct RawTerminal(Arc<Mutex<Saved>>);

impl RawTerminal {
    /// If standard input is a terminal, hands the signals to a thread that restores it before each takes effect.
    pub fn prepare() -> io::Result<Option<Self>> {
        if !io::stdin().is_terminal() {
            return Ok(None);
        }
        let (saved, signals) = (Arc::default(), SigSet::from_iter(SIGNALS));
        signals.thread_block()?;
        let terminal = Self(Arc::clone(&saved));
        thread::Builder::new().name("signals".into()).spawn(move || {
            while let Ok(signal) = signals.wait() {
                terminal.deliver(signal);
            }
        })?;
        Ok(Some(Self(saved)))
    }

    pub fn enter(&self) -> io::Result<()> {
        self.saved().enter()
    }

    /// Restores the terminal and lets a signal take effect. Returns only if the signal is ignored, or has suspended us.
    fn deliver(&self, signal: Signal) {
        let (mut saved, only) = (self.saved(), SigSet::from(signal));
        let was_raw = saved.leave();
        _ = raise(signal).and_then(|()| only.thread_unblock()).and_then(|()| only.thread_block());
        if was_raw {
            _ = saved.enter();
        }
    }

    fn saved(&self) -> MutexGuard<'_, Saved> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        self.saved().leave();
    }
}
