//! `-g`: a stub for gdb. A thread of ours serves it, and all guest threads stop when one does.

mod libraries;
mod server;
mod signals;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Sender;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use longword::{Cpu, Register, Stop};
use longword_debug::Registers;
use longword_debug::gdb::Event;
use longword_debug::watchpoints::{Installed, Trigger, Wanted};
pub use server::{accept, serve};

use crate::host;
use crate::kick::Kick;
use crate::process::Process;
use crate::sync::lock;
use crate::turn::{Blocking, Turn};

/// How the process ends.
#[derive(Clone, Copy)]
pub enum End {
    Status(u32),
    Signal(i32),
}

/// Why a thread has stopped. When several have, gdb is told of the last in this order first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Breakpoint,
    Step,
    Watch(Trigger),
    Signal(i32),
    Libraries,
}

impl Cause {
    /// Whether it stays pending while another thread's stop is reported. A breakpoint will be hit again, and
    /// gdb notices a step by itself.
    fn stays_pending(self) -> bool {
        self > Self::Step
    }
}

/// How gdb wants a thread to go on.
#[derive(Clone, Copy, Default)]
struct ResumeAction {
    step: bool,
    signal: Option<i32>,
}

enum State {
    Running,
    Stopped(Registers, Option<Cause>),
    Resumed(Registers, ResumeAction),
}

#[derive(Default)]
struct Session {
    threads: BTreeMap<u32, State>,
    breakpoints: BTreeSet<u32>,
    watchpoints: Wanted,
    libraries: String,
    /// Whether every thread is to stop.
    halting: bool,
    detached: bool,
    end: Option<End>,
}

impl Session {
    fn is_all_stopped(&self) -> bool {
        !self.threads.is_empty() && self.threads.values().all(|state| matches!(state, State::Stopped(..)))
    }
}

/// What the server and the guest's threads share.
pub struct Debugger {
    process: &'static Process,
    session: Mutex<Session>,
    changed: Condvar,
    events: Sender<Event>,
}

type Guard<'a> = MutexGuard<'a, Session>;

impl Debugger {
    fn wait<'a>(&self, session: Guard<'a>, is_ready: impl Fn(&Session) -> bool) -> Guard<'a> {
        self.changed.wait_while(session, |session| !is_ready(session)).unwrap_or_else(PoisonError::into_inner)
    }

    fn announce(&self) {
        self.changed.notify_all();
        _ = self.events.send(Event::GuestChanged);
    }

    /// Returns when every thread has stopped, or the process is ending.
    fn halt(&self) -> Guard<'_> {
        let mut session = lock(&self.session);
        session.halting = true;
        let moving = session.threads.iter().filter(|(_, state)| !matches!(state, State::Stopped(..)));
        moving.for_each(|(&id, _)| Kick::Wake.send(std::process::id(), id));
        self.wait(session, |session| session.is_all_stopped() || session.end.is_some())
    }
}

/// A guest thread's debugging state. The thread has a CPU of its own, which it keeps while it is stopped.
pub struct Debuggee {
    debugger: &'static Debugger,
    /// The breakpoints that are set in the thread's CPU.
    breakpoints: BTreeSet<u32>,
    watchpoints: Installed,
    /// The access at which it has just stopped.
    trigger: Option<Trigger>,
    stepping: bool,
    has_stepped: bool,
    has_mapped: bool,
}

impl Debuggee {
    fn new(debugger: &'static Debugger) -> Self {
        Self {
            debugger,
            breakpoints: BTreeSet::new(),
            watchpoints: Installed::default(),
            trigger: None,
            stepping: false,
            has_stepped: false,
            has_mapped: false,
        }
    }

    /// The state for a new thread.
    pub fn sibling(&self) -> Self {
        Self::new(self.debugger)
    }

    /// Makes a new thread known before it runs, so that it cannot pass a breakpoint that gdb has lifted for a step.
    pub fn expect_thread(&self, id: u32) {
        lock(&self.debugger.session).threads.insert(id, State::Running);
    }

    /// Stops if this thread or another has a cause to. Gives any signal with which gdb resumes it.
    pub fn stop_if_needed(&mut self, cpu: &mut Cpu, turn: &Turn) -> Option<i32> {
        if std::mem::take(&mut self.has_mapped) {
            let (mut session, libraries) =
                (lock(&self.debugger.session), libraries::list(self.debugger.process));
            if std::mem::replace(&mut session.libraries, libraries) != session.libraries {
                drop(session);
                self.stop(cpu, turn, Some(Cause::Libraries));
            }
        }
        // The engine would pass a breakpoint at which it has just stopped, of which gdb may not have heard.
        let is_at_breakpoint =
            |this: &Self, cpu: &Cpu| !this.stepping && this.breakpoints.contains(&cpu.pc());
        loop {
            let met = self.trigger.take().map(Cause::Watch).or(self.has_stepped.then_some(Cause::Step));
            let signal =
                self.stop(cpu, turn, met.or(is_at_breakpoint(self, cpu).then_some(Cause::Breakpoint)));
            if signal.is_some() || !is_at_breakpoint(self, cpu) {
                return signal;
            }
        }
    }

    /// Shows gdb a signal, and gives the one to deliver.
    pub fn intercept(&mut self, cpu: &mut Cpu, turn: &Turn, signal: i32) -> Option<i32> {
        self.stop(cpu, turn, Some(Cause::Signal(signal)))
    }

    /// Runs as far as gdb allows.
    pub fn run(&mut self, cpu: &mut Cpu, turn: &Turn) -> Stop {
        let stop = if self.stepping { cpu.step() } else { turn.run(cpu) };
        self.has_stepped = self.stepping && cpu.budget_left() == 0;
        if let Stop::Watchpoint(hit) = &stop {
            self.trigger = self.watchpoints.trigger(hit);
        }
        self.has_mapped =
            matches!(stop, Stop::Exception(_)) && libraries::may_change(cpu.register(Register::D0));
        stop
    }

    fn stop(&mut self, cpu: &mut Cpu, turn: &Turn, cause: Option<Cause>) -> Option<i32> {
        let (debugger, id) = (self.debugger, host::thread_id());
        let mut session = lock(&debugger.session);
        let mut action = ResumeAction { step: self.stepping, signal: None };
        if !session.detached && (cause.is_some() || session.halting) {
            session.threads.insert(id, State::Stopped(Registers::of(cpu), cause));
            debugger.announce();
            drop(session);
            let may_go_on =
                |session: &Session| session.detached || matches!(session.threads[&id], State::Resumed(..));
            turn.while_released(Blocking::Long, || drop(debugger.wait(lock(&debugger.session), may_go_on)));
            session = lock(&debugger.session);
        }
        if let (true, Some(Cause::Signal(signal))) = (session.detached, cause) {
            action.signal = Some(signal);
        }
        match session.threads.insert(id, State::Running) {
            Some(State::Resumed(registers, given)) => {
                registers.load(cpu);
                action = given;
            }
            // gdb has gone. It drops the signals that it has been shown and would not pass on.
            Some(State::Stopped(registers, cause)) => {
                registers.load(cpu);
                action.signal = action
                    .signal
                    .filter(|&signal| cause.is_some() || ![libc::SIGINT, libc::SIGTRAP].contains(&signal));
            }
            _ => {}
        }
        self.set_breakpoints(cpu, &session.breakpoints);
        self.watchpoints.update(cpu, &session.watchpoints);
        (self.stepping, self.has_stepped) = (action.step && !session.detached, false);
        action.signal
    }

    fn set_breakpoints(&mut self, cpu: &mut Cpu, wanted: &BTreeSet<u32>) {
        self.breakpoints.difference(wanted).for_each(|&address| cpu.remove_breakpoint(address));
        wanted.difference(&self.breakpoints).for_each(|&address| cpu.set_breakpoint(address));
        self.breakpoints.clone_from(wanted);
    }

    /// Detaches the child of a `fork`. It must not touch the server's locks, whose owners were not copied.
    pub fn detach_child(mut self, cpu: &mut Cpu) {
        self.set_breakpoints(cpu, &BTreeSet::new());
        self.watchpoints.update(cpu, &Wanted::default());
    }

    pub fn end_thread(self) {
        lock(&self.debugger.session).threads.remove(&host::thread_id());
        self.debugger.announce();
    }

    /// Returns when gdb has been told.
    pub fn end_process(self, end: End) {
        let mut session = lock(&self.debugger.session);
        session.end.get_or_insert(end);
        self.debugger.announce();
        drop(self.debugger.wait(session, |session| session.detached));
    }
}
