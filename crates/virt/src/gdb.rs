//! A stub for gdb, to which the CPU is one thread. Addresses are logical, in the space of the CPU's mode.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use gdbstub::common::{Signal, Tid};
use gdbstub::stub::DisconnectReason;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep,
    SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint, SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps, outputln};
use gdbstub::target::{Target, TargetError, TargetResult};
use longword::Control;
use longword_debug::gdb::{self, Event, M68k, Reason};
use longword_debug::watchpoints::{Installed, Wanted};
use longword_debug::{Registers, supported};

use crate::ending::Ending;
use crate::error::Error;
use crate::machine::{Machine, Outcome, Pause};

/// The number that `gdbstub` gives a target's only thread.
const THREAD: Tid = Tid::MIN;
const SUPERVISOR: u16 = 0x2000;
const USER_DATA: u8 = 1;
const SUPERVISOR_DATA: u8 = 5;

/// Waits for gdb at a port of the loopback address, which `announce` is told first. Zero picks a free one.
///
/// # Errors
/// If the port cannot be had.
pub fn wait_for_gdb(port: u16, announce: impl FnOnce(SocketAddr)) -> Result<TcpStream, Error> {
    gdb::accept(port, announce).map_err(|cause| Error::Host("wait for gdb".into(), cause))
}

impl Machine {
    /// As [`run`](Self::run), under gdb. The guest starts stopped, and runs free if gdb leaves.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn debug(&mut self, connection: TcpStream) -> Result<Ending, Error> {
        self.cpu.set_exact_fault_flags(true);
        let (handle, (events, inbox), unread) = (self.handle(), mpsc::channel(), AtomicUsize::new(0));
        let mut guest = Guest::new(self);
        let receive = || {
            for event in gdb::events(&connection) {
                unread.fetch_add(1, SeqCst);
                _ = events.send(event);
                handle.wake();
            }
        };
        let next_event = || {
            while unread.load(SeqCst) == 0 {
                if handle.has_quit() {
                    return Event::Closed;
                }
                handle.sleep();
            }
            unread.fetch_sub(1, SeqCst);
            inbox.recv().unwrap_or(Event::Closed)
        };
        let run = |guest: &mut Guest, interrupted: &mut bool| {
            guest.run_until_stop(interrupted, || unread.load(SeqCst) > 0)
        };
        let end = thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, receive)?;
            let end = gdb::serve(&mut guest, &connection, next_event, run);
            _ = connection.shutdown(Shutdown::Both);
            Ok(end)
        });
        match (end.map_err(|cause| Error::Host("start a thread".into(), cause))?, guest.detach()) {
            (_, Some(outcome)) => outcome,
            (Some(DisconnectReason::Kill), _) => Ok(Ending::Quit),
            _ => self.run(),
        }
    }
}

struct Guest<'a> {
    machine: &'a mut Machine,
    breakpoints: BTreeSet<u32>,
    wanted: Wanted,
    watchpoints: Installed,
    is_stepping: bool,
    /// When the CPU last ran.
    stopped_at: Instant,
    outcome: Option<Outcome>,
}

impl<'a> Guest<'a> {
    fn new(machine: &'a mut Machine) -> Self {
        let stopped_at = Instant::now();
        Self {
            machine,
            breakpoints: BTreeSet::new(),
            wanted: Wanted::default(),
            watchpoints: Installed::default(),
            is_stepping: false,
            stopped_at,
            outcome: None,
        }
    }

    /// Runs until there is a reason to stop, or gdb has sent something.
    fn run_until_stop(&mut self, interrupted: &mut bool, has_event: impl Fn() -> bool) -> Option<Reason> {
        self.watchpoints.update(&mut self.machine.cpu, &self.wanted);
        self.hide_stop_from_timer();
        let reason = loop {
            if std::mem::take(interrupted) {
                break Some(Reason::Signal(Signal::SIGINT));
            }
            if has_event() {
                break None;
            }
            match if self.is_stepping { self.machine.step() } else { self.machine.advance() } {
                Ok(Pause::Woken) => {}
                Ok(Pause::Breakpoint) => break Some(Reason::SwBreak(THREAD)),
                Ok(Pause::Watchpoint(hit)) => {
                    if let Some(trigger) = self.watchpoints.trigger(&hit) {
                        break Some(trigger.reason(THREAD));
                    }
                }
                Ok(Pause::Stepped) => break Some(Reason::DoneStep),
                Err(outcome) => {
                    let status = outcome.as_ref().map_or(1, |ending| ending.status());
                    self.outcome = Some(outcome);
                    break Some(Reason::Exited(status));
                }
            }
        };
        self.stopped_at = Instant::now();
        reason
    }

    /// Otherwise every timeout in the guest would have expired when it goes on.
    fn hide_stop_from_timer(&mut self) {
        self.machine.board().set_timer_back(self.stopped_at.elapsed());
    }

    /// Gives the end of the run, if that has come.
    fn detach(mut self) -> Option<Outcome> {
        self.hide_stop_from_timer();
        self.breakpoints.iter().for_each(|&address| self.machine.cpu.remove_breakpoint(address));
        self.watchpoints.update(&mut self.machine.cpu, &Wanted::default());
        self.outcome
    }

    /// The physical address of each byte from `start` on, as far as they are mapped.
    fn physical(&self, start: u32, length: usize) -> Vec<u32> {
        let cpu = &self.machine.cpu;
        let space = if cpu.sr() & SUPERVISOR == 0 { USER_DATA } else { SUPERVISOR_DATA };
        let is_ram = |&address: &u32| cpu.read_byte(address).is_ok();
        (start..=u32::MAX).take(length).map_while(|at| cpu.translate(at, space).filter(is_ram)).collect()
    }
}

impl Target for Guest<'_> {
    type Arch = M68k;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, M68k, Infallible> {
        BaseOps::SingleThread(self)
    }

    supported! { support_breakpoints BreakpointsOps support_monitor_cmd MonitorCmdOps }
}

/// gdb knows none of the supervisor's registers.
impl MonitorCmd for Guest<'_> {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut out: ConsoleOutput<'_>) -> Result<(), Infallible> {
        if command != b"control" {
            outputln!(out, "The only command is `monitor control`, which shows the control registers.");
            return Ok(());
        }
        for &register in Control::ALL {
            outputln!(out, "{:8} {:#010x}", format!("{register:?}"), self.machine.cpu.control(register));
        }
        Ok(())
    }
}

impl SingleThreadBase for Guest<'_> {
    fn read_registers(&mut self, copy: &mut Registers) -> TargetResult<(), Self> {
        *copy = Registers::of(&self.machine.cpu);
        Ok(())
    }

    fn write_registers(&mut self, new: &Registers) -> TargetResult<(), Self> {
        let cpu = &mut self.machine.cpu;
        Registers { float_exception_pending: cpu.float_exception_pending(), ..new.clone() }
            .load_privileged(cpu);
        Ok(())
    }

    fn read_addrs(&mut self, start: u32, buffer: &mut [u8]) -> TargetResult<usize, Self> {
        let addresses = self.physical(start, buffer.len());
        for (&address, byte) in addresses.iter().zip(buffer) {
            *byte = self.machine.cpu.read_byte(address).or(Err(TargetError::NonFatal))?;
        }
        if addresses.is_empty() { Err(TargetError::NonFatal) } else { Ok(addresses.len()) }
    }

    fn write_addrs(&mut self, start: u32, bytes: &[u8]) -> TargetResult<(), Self> {
        let addresses = self.physical(start, bytes.len());
        if addresses.len() < bytes.len() {
            return Err(TargetError::NonFatal);
        }
        let mut places = addresses.into_iter().zip(bytes);
        places
            .try_for_each(|(at, &byte)| self.machine.cpu.write_byte(at, byte))
            .or(Err(TargetError::NonFatal))
    }

    supported! { support_resume SingleThreadResumeOps }
}

impl SingleThreadResume for Guest<'_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.is_stepping = false;
        Ok(())
    }

    supported! { support_single_step SingleThreadSingleStepOps }
}

impl SingleThreadSingleStep for Guest<'_> {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.is_stepping = true;
        Ok(())
    }
}

impl Breakpoints for Guest<'_> {
    supported! { support_sw_breakpoint SwBreakpointOps support_hw_watchpoint HwWatchpointOps }
}

/// The protocol asks that adding and removing be idempotent, here and for breakpoints.
impl HwWatchpoint for Guest<'_> {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        Ok(self.wanted.add(address, length, kind))
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        self.wanted.remove(address, length, kind);
        Ok(true)
    }
}

impl SwBreakpoint for Guest<'_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.machine.cpu.set_breakpoint(address);
        self.breakpoints.insert(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.machine.cpu.remove_breakpoint(address);
        self.breakpoints.remove(&address);
        Ok(true)
    }
}
