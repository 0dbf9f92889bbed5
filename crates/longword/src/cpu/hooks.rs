//! Calls from the guest to the host: exception handlers, host functions and breakpoints.

use std::sync::Arc;

use longword_isa::{Register, Size};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instrumentation::CodeHooks;
use super::run::Stopped;
use crate::bus::FunctionCode;
use crate::code::RETURN_ADDRESS;
use crate::execute::{Abort, Machine, cycles_of_word};
use crate::{AccessKind, Cpu, Error, Exception, Stop, Vector};

/// The instructions that the host's code stands for, and takes the cycles of.
pub(super) const RTS: u16 = 0x4e75;
const RTE: u16 = 0x4e73;

/// What a handler wants done when it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Go on at the PC.
    Resume,
    /// End the run. The next one goes on at the PC.
    Stop,
    /// Leave it to the guest: the exception goes through the vector table, or the code at a host
    /// function's address runs, as if the host had nothing there.
    Decline,
}

type ExceptionHandler = dyn Fn(&mut Cpu, &Exception) -> Action + Send + Sync;
pub(super) type Function = dyn Fn(&mut Cpu) -> Action + Send + Sync;

pub(super) struct Handler<F: ?Sized = ExceptionHandler> {
    /// The handler is skipped unless the vector table holds this address.
    entry: Option<u32>,
    function: F,
}

/// Indexed by vector. Copy-on-write, so that native code can keep the handlers alive without a reference count for each
/// call.
pub(super) type HandlerTable = Arc<Vec<Option<Arc<Handler>>>>;

/// The host's code at a guest address.
#[derive(Clone)]
enum HostCode {
    Function(Arc<Function>),
    /// The address at which the guest reaches a handler, with an exception frame on its stack.
    Entry(Vector),
}

#[derive(Default)]
pub(super) struct Hooks {
    handlers: HandlerTable,
    /// A bit for each of the first 64 vectors whose handler is known to do nothing but stop.
    stopping: u64,
    /// By bus address, as are the breakpoints.
    functions: FxHashMap<u32, HostCode>,
    breakpoints: FxHashSet<u32>,
    /// The address of a breakpoint that the next instruction ignores, so that a run can resume from it.
    pub pass_breakpoint: Option<u32>,
    /// The opcode and the value of D0 that were given to [`Cpu::answer_trap`].
    pub answered_trap: Option<(u16, u32)>,
    acknowledge: Option<Box<dyn FnMut(u8) -> Vector + Send>>,
    reset: Option<Box<dyn FnMut() + Send>>,
}

impl Hooks {
    fn handler(&self, vector: Vector) -> Option<&Arc<Handler>> {
        self.handlers.get(usize::from(vector.0))?.as_ref()
    }

    /// Whether a `TRAP` or an A-line word does nothing but end the run.
    #[inline(always)]
    pub fn only_stops_at(&self, vector: Vector, opcode: u16) -> bool {
        self.stopping >> vector.0 & 1 != 0
            && self.answered_trap.is_none_or(|(answered, _)| answered != opcode)
    }

    /// A bit for the vector of each `TRAP`, and of A-line words, that has a handler.
    pub fn handled_traps(&self) -> u64 {
        let vectors = (0..16).map(Vector::trap).chain([Vector::A_LINE]);
        vectors.filter(|&vector| self.handler(vector).is_some()).fold(0, |bits, vector| bits | 1 << vector.0)
    }
}

impl Cpu {
    /// Makes `handler` take an exception in place of the guest, whatever the vector table holds.
    ///
    /// No frame is stacked and the mode does not change. The PC is already where the guest would go on:
    /// after the instruction for `TRAP`, A-line and the other traps; at the instruction, which has had no
    /// effect, for a fault or an illegal or F-line one. The handler may use all of the CPU, and
    /// [`call`](Self::call) the guest. It keeps its state in [`data_mut`](Self::data_mut), since it may be
    /// entered again before it returns. If it panics, the panic continues from the call that started the run.
    pub fn on_exception(
        &mut self,
        vector: Vector,
        handler: impl Fn(&mut Cpu, &Exception) -> Action + Send + Sync + 'static,
    ) {
        self.replace_handler(vector, Some(Arc::new(Handler { entry: None, function: handler })));
    }

    /// Makes an exception end the run, like a handler that answers [`Action::Stop`], but faster. This suits a host that
    /// does its work between runs.
    pub fn stop_at_exception(&mut self, vector: Vector) {
        self.on_exception(vector, |_, _| Action::Stop);
        self.hooks.stopping |= 1_u64.unbounded_shl(vector.0.into());
    }

    /// Like [`on_exception`](Self::on_exception), but the guest may replace the handler, and chain to it.
    ///
    /// The handler gets the guest address `entry`, which needs no memory and is written to the vector
    /// table. While the table holds it, the handler is called directly. Otherwise the guest takes the
    /// exception; if it then jumps to `entry`, its frame is popped and the handler is called. That way,
    /// the exception has no `access`, and its `pc` is the frame's, except for a `TRAP`.
    ///
    /// # Errors
    /// If the vector table is not in RAM or ROM, or `entry` is odd or belongs to another handler or function.
    pub fn install_handler(
        &mut self,
        vector: Vector,
        entry: u32,
        handler: impl Fn(&mut Cpu, &Exception) -> Action + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let refuse = |cause| Err(Error::Mapping { address: entry, cause });
        match self.hooks.functions.get(&(entry & self.config.address_mask)) {
            _ if !entry.is_multiple_of(2) => return refuse("is odd"),
            Some(HostCode::Entry(owner)) if *owner == vector => {}
            Some(_) => return refuse("already belongs to a host handler or function"),
            None => {}
        }
        let slot = self.state.vector_address(vector);
        let physical = self.memory.translate(slot, FunctionCode::new(true, AccessKind::Write));
        self.write_long(physical.ok_or(Error::Unmapped(slot))?, entry)?;
        self.replace_handler(vector, Some(Arc::new(Handler { entry: Some(entry), function: handler })));
        self.set_host_code(entry, HostCode::Entry(vector));
        Ok(())
    }

    /// A fast path for one system call: `TRAP #number` with `question` in D0 only puts `answer` there.
    ///
    /// No handler runs, and in native code it costs one load. It is meant for a system call that reads a
    /// thread's pointer. A CPU has one such answer, and a new question throws away all translations.
    pub fn answer_trap(&mut self, number: u8, question: u32, answer: u32) {
        let asked = Some((0x4e40 | u16::from(number & 15), question));
        if std::mem::replace(&mut self.hooks.answered_trap, asked) != asked {
            self.update_mode();
        }
        self.state.answer = answer;
    }

    /// Gives an exception back to the guest. The vector table stays as it is.
    pub fn remove_handler(&mut self, vector: Vector) {
        self.replace_handler(vector, None);
    }

    /// Makes `function` a subroutine at a guest address, which needs no memory.
    ///
    /// The function runs with the PC at `address` and the return address on top of the stack. If it leaves the PC
    /// alone, the guest then returns as by `RTS`.
    pub fn define_function(
        &mut self,
        address: u32,
        function: impl Fn(&mut Cpu) -> Action + Send + Sync + 'static,
    ) {
        self.set_host_code(address, HostCode::Function(Arc::new(function)));
    }

    /// Removes the host function at `address`, if there is one.
    pub fn remove_function(&mut self, address: u32) {
        self.hooks.functions.remove(&(address & self.config.address_mask));
        self.update_barrier(address);
    }

    /// Makes runs stop before the instruction at `address`. Guest memory is not changed.
    pub fn set_breakpoint(&mut self, address: u32) {
        self.hooks.breakpoints.insert(address & self.config.address_mask);
        self.update_barrier(address);
    }

    /// Removes the breakpoint at `address`, if there is one.
    pub fn remove_breakpoint(&mut self, address: u32) {
        self.hooks.breakpoints.remove(&(address & self.config.address_mask));
        self.update_barrier(address);
    }

    /// Asks `acknowledge` for the vector of each interrupt that is taken, given its level. Without
    /// this, interrupts use [`Vector::autovector`].
    pub fn on_acknowledge(&mut self, acknowledge: impl FnMut(u8) -> Vector + Send + 'static) {
        self.hooks.acknowledge = Some(Box::new(acknowledge));
    }

    /// Calls `reset` whenever the guest resets its devices with the `RESET` instruction.
    pub fn on_reset_instruction(&mut self, reset: impl FnMut() + Send + 'static) {
        self.hooks.reset = Some(Box::new(reset));
    }

    fn replace_handler(&mut self, vector: Vector, handler: Option<Arc<Handler>>) {
        self.hooks.stopping &= !1_u64.unbounded_shl(vector.0.into());
        let (handlers, index) = (Arc::make_mut(&mut self.hooks.handlers), usize::from(vector.0));
        handlers.resize(handlers.len().max(index + 1), None);
        if let Some(entry) = std::mem::replace(&mut handlers[index], handler).and_then(|old| old.entry) {
            self.remove_function(entry);
        }
        self.update_mode();
    }

    fn set_host_code(&mut self, address: u32, host_code: HostCode) {
        self.hooks.functions.insert(address & self.config.address_mask, host_code);
        self.update_barrier(address);
    }

    /// Makes an address a barrier for as long as it has host code or a breakpoint.
    fn update_barrier(&mut self, address: u32) {
        let address = address & self.config.address_mask;
        self.code.set_barrier(
            address,
            self.hooks.functions.contains_key(&address) || self.hooks.breakpoints.contains(&address),
        );
        self.stats.invalidations = self.code.invalidations;
    }

    pub(super) fn acknowledge(&mut self, level: u8) -> Vector {
        self.leave_guest();
        let vector = self.hooks.acknowledge.as_mut().map(|acknowledge| acknowledge(level));
        self.enter_guest();
        vector.unwrap_or(Vector::autovector(level))
    }

    pub(super) fn reset_devices(&mut self) {
        self.leave_guest();
        if let Some(reset) = &mut self.hooks.reset {
            reset();
        }
        self.enter_guest();
    }

    /// Runs the host's code, which may take any time and change anything.
    #[inline(always)]
    pub(super) fn call_host(&mut self, host: impl FnOnce(&mut Self) -> Action) -> Action {
        self.stats.host_calls += 1;
        self.leave_guest();
        let action = host(self);
        self.enter_guest();
        action
    }

    /// Puts the answer of [`answer_trap`](Self::answer_trap) in D0, if the exception asks its question.
    #[inline(always)]
    fn answer(&mut self, exception: &Exception) -> bool {
        let is_asked = self.hooks.answered_trap == Some((exception.opcode, self.state[Register::D0]))
            && exception.vector == Vector::trap(exception.opcode as u8);
        if is_asked {
            self.state[Register::D0] = self.state.answer;
        }
        is_asked
    }

    /// Whether the guest has left a handler's entry in its vector table, if it has one.
    #[inline(always)]
    fn is_in_force(&mut self, handler: &Handler, vector: Vector) -> bool {
        handler.entry.is_none_or(|entry| {
            // The table lies in the supervisor's space.
            self.memory.select(false);
            let found =
                self.memory.load(&*self.state, AccessKind::Read, self.state.vector_address(vector), 4);
            self.memory.follow(&self.state);
            found.ok() == Some(entry)
        })
    }

    /// Gives an exception to the host's handler, and tells whether that took it.
    #[inline(always)]
    pub(super) fn offer_to_host(&mut self, exception: &Exception) -> Result<bool, Stopped> {
        if self.answer(exception) {
            return Ok(true);
        }
        match self.hooks.handler(exception.vector).cloned() {
            Some(handler) if self.is_in_force(&handler, exception.vector) => {
                self.call_handler(&handler, exception)
            }
            _ => Ok(false),
        }
    }

    /// Takes a `TRAP` or an A-line word at the PC. `held` keeps the handlers alive.
    #[inline(always)]
    pub(super) fn trap_from_native(
        &mut self,
        exception: &Exception,
        held: &mut Option<HandlerTable>,
    ) -> Result<(), Stopped> {
        if exception.vector != Vector::A_LINE {
            self.state.pc = exception.pc.wrapping_add(2);
        }
        if !held.as_ref().is_some_and(|held| Arc::ptr_eq(held, &self.hooks.handlers)) {
            *held = Some(self.hooks.handlers.clone());
        }
        let is_taken = self.answer(exception)
            || match held.as_ref().and_then(|held| held.get(usize::from(exception.vector.0))?.as_ref()) {
                Some(handler) if self.is_in_force(handler, exception.vector) => {
                    self.call_handler(handler, exception)?
                }
                _ => false,
            };
        if is_taken { Ok(()) } else { self.deliver(exception, None) }
    }

    /// Calls a handler, and tells whether it took the exception.
    #[inline(always)]
    fn call_handler(&mut self, handler: &Handler, exception: &Exception) -> Result<bool, Stopped> {
        let stacked_pc = self.state.pc;
        if exception.vector == Vector::A_LINE {
            self.state.pc = exception.pc.wrapping_add(2);
        }
        match self.call_host(|cpu| (handler.function)(cpu, exception)) {
            Action::Resume => Ok(true),
            Action::Stop => Err(self.stop_with(Stop::Exception(*exception))),
            Action::Decline => {
                self.state.pc = stacked_pc;
                Ok(false)
            }
        }
    }

    /// Acts on the hook at the PC, and tells whether that took the place of an instruction.
    #[inline(always)]
    pub(super) fn run_hook(&mut self, held: &mut Option<CodeHooks>) -> Result<bool, Stopped> {
        let pc = self.state.pc;
        let address = pc & self.config.address_mask;
        if address == RETURN_ADDRESS & self.config.address_mask && self.calls_under_way > 0 {
            self.calls_under_way -= 1;
            return Err(self.stop_with(Stop::Returned));
        }
        if self.hooks.pass_breakpoint.take() != Some(pc) && self.hooks.breakpoints.contains(&address) {
            self.hooks.pass_breakpoint = Some(pc);
            return Err(self.stop_with(Stop::Breakpoint));
        }
        if self.run_code_hooks(held)? {
            return Ok(true);
        }
        self.hooks
            .functions
            .get(&address)
            .cloned()
            .map_or(Ok(false), |host_code| self.run_host_code(host_code))
    }

    #[inline(never)]
    fn run_host_code(&mut self, host_code: HostCode) -> Result<bool, Stopped> {
        let pc = self.state.pc;
        match host_code {
            // The user's space has code of its own there, and may not pop a frame.
            HostCode::Entry(_) if self.memory.is_user() => Ok(false),
            HostCode::Entry(vector) => self.enter_by_frame(vector).map(|()| true),
            HostCode::Function(function) => {
                let action = self.call_host(|cpu| function(cpu));
                if action == Action::Decline {
                    return Ok(self.state.pc != pc);
                }
                self.state.count(|model| cycles_of_word(model, RTS));
                if self.state.pc == pc {
                    self.pop_return_address()?;
                }
                if action == Action::Stop { Err(self.stop_with(Stop::Function(pc))) } else { Ok(true) }
            }
        }
    }

    /// Does what `RTS` does, in no time. If the stack cannot be read, the guest takes that fault.
    ///
    /// # Errors
    /// As for [`enter_exception`](Self::enter_exception).
    pub fn leave_subroutine(&mut self) -> Result<(), Stop> {
        self.run_fragment(Self::pop_return_address)
    }

    fn pop_return_address(&mut self) -> Result<(), Stopped> {
        self.pop_for_host(|machine| machine.pop(Size::Long).and_then(|target| machine.jump(target))).map(drop)
    }

    /// Pops a return address or a frame for the host, and tells whether that succeeded. If not, the guest takes the
    /// fault.
    fn pop_for_host(&mut self, pop: impl FnOnce(&mut Machine) -> Result<(), Abort>) -> Result<bool, Stopped> {
        let (pc, stack) = (self.state.pc, self.state[Register::SP]);
        let Err(Abort::Fault(vector, access)) =
            pop(&mut Machine { state: &mut self.state, memory: &mut self.memory })
        else {
            return Ok(true);
        };
        self.state[Register::SP] = stack;
        self.raise(&Exception { vector, pc, opcode: 0, access }).map(|()| false)
    }

    /// Calls a handler that the guest has chained to. If it declines, the run stops, since no other handler is left.
    fn enter_by_frame(&mut self, vector: Vector) -> Result<(), Stopped> {
        self.state.count(|model| cycles_of_word(model, RTE));
        if !self.pop_for_host(|machine| machine.return_from_exception())? {
            return Ok(());
        }
        self.notice_status();
        let pc = self.state.pc.wrapping_sub(if (32..48).contains(&vector.0) { 2 } else { 0 });
        let is_interrupt = matches!(vector.0, 15 | 24..=31 | 64..);
        let opcode = if is_interrupt { 0 } else { self.memory.peek(pc, 2).unwrap_or(0) as u16 };
        let exception = Exception { vector, pc, opcode, access: None };
        match self.hooks.handler(vector).cloned() {
            Some(handler) if self.call_handler(&handler, &exception)? => Ok(()),
            _ => Err(self.stop_with(Stop::Exception(exception))),
        }
    }
}
