//! Delivering signals and faults to a thread.

use libc::SIGSEGV;
use longword::{AccessKind, Cpu, Exception, Permission, Register, Stop, Vector};

use super::Thread;
use crate::abi::{SYSTEM_CALL, SignalInfo, TRAP_BYTES};
use crate::errno::Result;
use crate::kick::Kick;
use crate::memory::PageFault;
use crate::signal::{self, ExceptionFrame, bit};
use crate::sync::lock;
use crate::{crash, host, report};

impl Thread {
    /// Acts on the signals that have been caught, and lets the host send more.
    pub(super) fn deliver_signals(&self, cpu: &mut Cpu) {
        while self.signals.take_alert() {
            if let Some(info) = self.fault_in_call.take() {
                self.force(
                    cpu,
                    info,
                    &ExceptionFrame::default(),
                    cpu.pc(),
                    "a system call was given a bad address",
                );
            }
            // The host blocks the others from the moment that one is caught.
            while let Some(info) = self.signals.take_deliverable() {
                if let Some(info) = self.report_to_debugger(cpu, info.to_guest()) {
                    self.deliver(cpu, info, &ExceptionFrame::default());
                }
            }
            for signal in self.signals.pass_on_blocked().filter(|_| !self.is_vfork_child) {
                let threads = lock(&self.process.threads);
                let others = threads.keys().filter(|&&id| id != self.id.get());
                others.for_each(|&id| Kick::Wake.send_as(signal, std::process::id(), id));
            }
            self.signals.unblock();
        }
    }

    /// Shows gdb a signal, and gives the one to deliver, since gdb may change or drop it.
    fn report_to_debugger(&self, cpu: &mut Cpu, info: SignalInfo) -> Option<SignalInfo> {
        let Some(debuggee) = &mut *self.debuggee.borrow_mut() else { return Some(info) };
        let signal = debuggee.intercept(cpu, &self.turn, info.si_signo)?;
        Some(if signal == info.si_signo { info } else { SignalInfo::new(signal, libc::SI_USER, 0) })
    }

    /// Stops if a debugger wants that, and delivers any signal that it sends.
    pub(super) fn stop_for_debugger(&self, cpu: &mut Cpu) {
        let sent =
            self.debuggee.borrow_mut().as_mut().and_then(|debuggee| debuggee.stop_if_needed(cpu, &self.turn));
        if let Some(signal) = sent {
            self.deliver(cpu, SignalInfo::new(signal, libc::SI_USER, 0), &ExceptionFrame::default());
        }
    }

    fn deliver(&self, cpu: &mut Cpu, info: SignalInfo, exception_frame: &ExceptionFrame) {
        let (signals, signal) = (&self.signals, info.si_signo);
        if self.process.launch.strace {
            report::line(format_args!(
                "{} --- {} (code {}) ---",
                self.id.get(),
                signal::name(signal),
                info.si_code
            ));
        }
        let action = signals.actions.begin_delivery(signal);
        match action.handler as usize {
            libc::SIG_IGN => {}
            libc::SIG_DFL if signal::is_fatal(signal) => self.die(cpu, signal),
            libc::SIG_DFL => self.turn.while_shared_released(|| host::raise(signal)),
            _ if signals.push_frame(cpu, &self.process.memory, &action, &info, exception_frame).is_err() => {
                self.bad_frame(cpu, signal == SIGSEGV)
            }
            // The handler may never return to the sleep.
            _ => self.unfinished_sleep.set(None),
        }
    }

    /// `sigreturn` or `rt_sigreturn`. Gives D0.
    pub fn return_from_signal(&self, real_time: bool) -> Result {
        self.signals.block_until_delivery()?;
        let cpu = &mut *self.cpu();
        if self.signals.pop_frame(cpu, &self.process.memory, real_time).is_err() {
            self.bad_frame(cpu, false);
        }
        Ok(cpu.register(Register::D0))
    }

    pub(super) fn fault(&self, cpu: &mut Cpu, exception: &Exception) {
        let refused = match (exception.vector, exception.access) {
            (Vector::BUS_ERROR, Some(access)) => {
                let needed =
                    if access.kind == AccessKind::Write { Permission::ReadWrite } else { Permission::Read };
                let Err(page_fault) = self.process.memory.handle_fault(access.address, needed) else {
                    return;
                };
                Some(SignalInfo::of_page_fault(page_fault, access.address))
            }
            _ => None,
        };
        if exception.vector == Vector::A_LINE {
            cpu.set_pc(exception.pc);
        }
        let exception_frame = ExceptionFrame::new(cpu.model(), exception, cpu.pc());
        let info = refused.unwrap_or_else(|| SignalInfo::of_exception(exception, &exception_frame, cpu.pc()));
        match self.report_to_debugger(cpu, info) {
            Some(other) if other.si_signo != info.si_signo => {
                self.deliver(cpu, other, &ExceptionFrame::default())
            }
            Some(_) if cpu.pc() == exception.pc && self.signals.block_and_check_pending() => {
                // The pending signal goes first, under the present mask. The instruction will then fault again.
                let is_pending = cpu.float_exception_pending() || signal::is_float(exception.vector);
                cpu.set_float_exception_pending(is_pending);
            }
            Some(_) => self.force(cpu, info, &exception_frame, exception.pc, &exception.to_string()),
            None => {}
        }
    }

    /// Sends `SIGBUS` for a mapped page that was cut from its file while the engine used it.
    pub(super) fn truncation_fault(&self, cpu: &mut Cpu, stop: Stop, address: u32) {
        if matches!(stop, Stop::Exception(exception) if exception.vector == SYSTEM_CALL) {
            cpu.set_pc(cpu.pc().wrapping_sub(TRAP_BYTES));
        }
        let cause = format!("the file that is mapped at {address:#010x} was cut short");
        self.force(
            cpu,
            SignalInfo::of_page_fault(PageFault::PastEnd, address),
            &ExceptionFrame::default(),
            cpu.pc(),
            &cause,
        );
    }

    /// Sends `SIGSEGV` for a signal frame that could not be written or read. It is `fatal` if the frame was
    /// itself for `SIGSEGV`.
    fn bad_frame(&self, cpu: &mut Cpu, fatal: bool) {
        const CAUSE: &str = "the stack holds no signal frame, or has no room for one";
        if fatal {
            self.crash(cpu, SIGSEGV, cpu.pc(), CAUSE);
        }
        self.force(
            cpu,
            SignalInfo::new(SIGSEGV, libc::SI_KERNEL, 0),
            &ExceptionFrame::default(),
            cpu.pc(),
            CAUSE,
        );
    }

    /// Delivers a signal that can be neither blocked nor ignored.
    fn force(&self, cpu: &mut Cpu, info: SignalInfo, exception_frame: &ExceptionFrame, pc: u32, cause: &str) {
        let signal = info.si_signo;
        let handled = self.signals.actions.get(signal).is_ok_and(|action| action.is_handler());
        if !handled || self.signals.mask() & bit(signal) != 0 {
            self.crash(cpu, signal, pc, cause);
        }
        if self.signals.block_and_check_pending() {
            self.signals.requeue_caught();
        }
        self.deliver(cpu, info, exception_frame);
    }

    fn crash(&self, cpu: &Cpu, signal: i32, pc: u32, cause: &str) -> ! {
        report::line(crash::describe(self.process, cpu, pc, &format!("{}: {cause}", signal::name(signal))));
        self.die(cpu, signal)
    }
}
