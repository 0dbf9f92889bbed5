//! What gdb may ask of the stopped process.

use std::collections::BTreeMap;
use std::convert::Infallible;

use gdbstub::common::{Signal, Tid};
use gdbstub::target::ext::auxv::{Auxv, AuxvOps};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::multithread::{
    MultiThreadBase, MultiThreadResume, MultiThreadResumeOps, MultiThreadSchedulerLocking,
    MultiThreadSchedulerLockingOps, MultiThreadSingleStep, MultiThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint, SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::libraries::{Libraries, LibrariesOps};
use gdbstub::target::ext::section_offsets::{Offsets, SectionOffsets, SectionOffsetsOps};
use gdbstub::target::{Target, TargetError, TargetResult};
use longword_debug::gdb::M68k;
use longword_debug::{Registers, supported};

use super::signals::linux_signal;
use super::{Cause, Debugger, ResumeAction, State};
use crate::memory::PAGE;
use crate::sync::lock;

pub struct Guest {
    pub debugger: &'static Debugger,
    actions: BTreeMap<u32, ResumeAction>,
    /// Whether threads with no resume action stay stopped, as with `set scheduler-locking`.
    is_scheduler_locked: bool,
}

type Done = Result<(), Infallible>;

impl Guest {
    pub fn new(debugger: &'static Debugger) -> Self {
        Self { debugger, actions: BTreeMap::new(), is_scheduler_locked: false }
    }

    /// Whether gdb waits to hear from this thread.
    pub fn was_resumed(&self, thread: u32) -> bool {
        !self.is_scheduler_locked || self.actions.contains_key(&thread)
    }

    fn with_registers(&self, thread: Tid, visit: impl FnOnce(&mut Registers)) -> TargetResult<(), Self> {
        match lock(&self.debugger.session).threads.get_mut(&(thread.get() as u32)) {
            Some(State::Stopped(registers, _)) => visit(registers),
            _ => return Err(TargetError::NonFatal),
        }
        Ok(())
    }

    fn set_action(&mut self, thread: Tid, step: bool, signal: Option<Signal>) -> Done {
        self.actions
            .entry(thread.get() as u32)
            .or_insert(ResumeAction { step, signal: signal.and_then(linux_signal) });
        Ok(())
    }
}

impl Target for Guest {
    type Arch = M68k;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, M68k, Infallible> {
        BaseOps::MultiThread(self)
    }

    supported! {
        support_breakpoints BreakpointsOps
        support_auxv AuxvOps
        support_libraries LibrariesOps
        support_section_offsets SectionOffsetsOps
    }
}

impl MultiThreadBase for Guest {
    fn read_registers(&mut self, copy: &mut Registers, thread: Tid) -> TargetResult<(), Self> {
        self.with_registers(thread, |registers| copy.clone_from(registers))
    }

    fn write_registers(&mut self, new: &Registers, thread: Tid) -> TargetResult<(), Self> {
        self.with_registers(thread, |old| {
            *old = Registers { float_exception_pending: old.float_exception_pending, ..new.clone() }
        })
    }

    /// gdb asks again for the rest, so a read may end with its page.
    fn read_addrs(&mut self, address: u32, buffer: &mut [u8], _: Tid) -> TargetResult<usize, Self> {
        let lengths = [buffer.len(), buffer.len().min((PAGE - address % PAGE) as usize)];
        let can_read =
            |&length: &usize| self.debugger.process.memory.read_into(address, &mut buffer[..length]).is_ok();
        lengths.into_iter().find(can_read).ok_or(TargetError::NonFatal)
    }

    fn write_addrs(&mut self, address: u32, bytes: &[u8], _: Tid) -> TargetResult<(), Self> {
        self.debugger.process.memory.patch(address, bytes).map_err(|errno| TargetError::Errno(errno.0 as u8))
    }

    fn list_active_threads(&mut self, visit: &mut dyn FnMut(Tid)) -> Done {
        lock(&self.debugger.session).threads.keys().filter_map(|&id| Tid::new(id as usize)).for_each(visit);
        Ok(())
    }

    supported! { support_resume MultiThreadResumeOps }
}

impl MultiThreadResume for Guest {
    fn resume(&mut self) -> Done {
        let session = &mut *lock(&self.debugger.session);
        session.halting = false;
        for (id, state) in &mut session.threads {
            let action =
                self.actions.get(id).copied().or((!self.is_scheduler_locked).then(ResumeAction::default));
            if let (Some(_), State::Stopped(_, cause)) = (action, &mut *state) {
                cause.take_if(
                    |cause| matches!(*cause, Cause::Watch(trigger) if !session.watchpoints.explains(trigger)),
                );
            }
            // A thread with a cause that gdb has yet to hear of stays, and is the next to be reported.
            if let (Some(action), State::Stopped(registers, None)) = (action, &state) {
                *state = State::Resumed(registers.clone(), action);
            }
        }
        self.debugger.announce();
        Ok(())
    }

    fn clear_resume_actions(&mut self) -> Done {
        (self.actions, self.is_scheduler_locked) = Default::default();
        Ok(())
    }

    fn set_resume_action_continue(&mut self, thread: Tid, signal: Option<Signal>) -> Done {
        self.set_action(thread, false, signal)
    }

    supported! {
        support_single_step MultiThreadSingleStepOps
        support_scheduler_locking MultiThreadSchedulerLockingOps
    }
}

impl MultiThreadSingleStep for Guest {
    fn set_resume_action_step(&mut self, thread: Tid, signal: Option<Signal>) -> Done {
        self.set_action(thread, true, signal)
    }
}

impl MultiThreadSchedulerLocking for Guest {
    fn set_resume_action_scheduler_lock(&mut self) -> Done {
        self.is_scheduler_locked = true;
        Ok(())
    }
}

impl Breakpoints for Guest {
    supported! { support_sw_breakpoint SwBreakpointOps support_hw_watchpoint HwWatchpointOps }
}

/// The protocol asks that adding and removing be idempotent, here and for breakpoints.
impl HwWatchpoint for Guest {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        Ok(lock(&self.debugger.session).watchpoints.add(address, length, kind))
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        lock(&self.debugger.session).watchpoints.remove(address, length, kind);
        Ok(true)
    }
}

impl SwBreakpoint for Guest {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        lock(&self.debugger.session).breakpoints.insert(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        lock(&self.debugger.session).breakpoints.remove(&address);
        Ok(true)
    }
}

/// Copies the part of an object that gdb asks for.
fn excerpt(whole: &[u8], offset: u64, length: usize, buffer: &mut [u8]) -> usize {
    let rest = whole.get(offset as usize..).unwrap_or_default();
    let length = length.min(rest.len()).min(buffer.len());
    buffer[..length].copy_from_slice(&rest[..length]);
    length
}

impl Auxv for Guest {
    fn get_auxv(&self, offset: u64, length: usize, buffer: &mut [u8]) -> TargetResult<usize, Self> {
        Ok(excerpt(&self.debugger.process.image.auxiliary_vector, offset, length, buffer))
    }
}

impl Libraries for Guest {
    fn get_libraries(&self, offset: u64, length: usize, buffer: &mut [u8]) -> TargetResult<usize, Self> {
        Ok(excerpt(lock(&self.debugger.session).libraries.as_bytes(), offset, length, buffer))
    }
}

impl SectionOffsets for Guest {
    fn get_section_offsets(&mut self) -> Result<Offsets<u32>, Infallible> {
        let bias = self.debugger.process.image.bias;
        Ok(Offsets::Sections { text: bias, data: bias, bss: Some(bias) })
    }
}
