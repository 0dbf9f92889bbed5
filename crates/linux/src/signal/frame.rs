//! The two signal frames of m68k Linux. Unwinders and debuggers know them by their return code.

use longword::Register::{A0, A1, A7 as SP, D0, D1};
use longword::{Cpu, Register};
use longword_debug::Registers;

use super::{AUTO_DISARM, Action, ExceptionFrame, NO_STACK, Signals, UNBLOCKABLE, set_from, set_words};
use crate::abi::{FloatContext, MachineContext, SignalContext, SignalInfo, UserContext};
use crate::errno::{EINVAL, Result};
use crate::memory::Memory;
use crate::wire::{Wire, structures};

/// `moveq #119,d0; trap #0`
const RETURN: [u16; 4] = [0x7077, 0x4e40, 0, 0];
/// `moveq #~173,d0; not.b d0; trap #0`
const REAL_TIME_RETURN: [u16; 4] = [0x7052, 0x4600, 0x4e40, 0];
const CONTEXT_VERSION: u32 = 2;
/// The registers of the older frame, which are those that a C function may change.
const SCRATCH: [Register; 5] = [SP, D0, D1, A0, A1];
/// The first byte of a 68040's FSAVE frame. Zero would say that no FPU registers were saved.
const FLOAT_VERSION: u8 = 0x41;
/// The second byte of such a frame when it holds an exception.
const FLOAT_BUSY: u8 = 0x60;

structures! {
    Frame {
        return_address: u32, signal: i32, code: u32, context_address: u32, return_code: [u16; 4],
        high_mask: u32, context: SignalContext,
    }
    RealTimeFrame {
        return_address: u32, signal: i32, info_address: u32, context_address: u32, return_code: [u16; 4],
        info: SignalInfo, context: UserContext,
    }
}

fn float_state(cpu: &Cpu) -> [u8; 216] {
    let mut state = [0; _];
    if cpu.model().has_fpu() {
        state[..2]
            .copy_from_slice(&[FLOAT_VERSION, if cpu.float_exception_pending() { FLOAT_BUSY } else { 0 }]);
    }
    state
}

impl Signals {
    /// Sets the CPU to enter a handler.
    pub fn push_frame(
        &self,
        cpu: &mut Cpu,
        memory: &Memory,
        action: &Action,
        info: &SignalInfo,
        exception_frame: &ExceptionFrame,
    ) -> Result<()> {
        let (registers, signal, mask) = (Registers::of(cpu), info.si_signo, set_words(self.mask()));
        let stack = self.stack(registers[SP]);
        let switches = action.has(libc::SA_ONSTACK) && stack.ss_flags & !AUTO_DISARM == 0;
        let top = if switches { stack.ss_sp.wrapping_add(stack.ss_size) } else { registers[SP] };
        let place = |size: usize| top.wrapping_sub(size as u32) & !7;
        // Returning through a page of ours spares the engine from translating the stack.
        let code = memory.map_kernel_page(&[RETURN, REAL_TIME_RETURN].to_bytes())?;
        let address;
        if action.has(libc::SA_SIGINFO) {
            address = place(RealTimeFrame::SIZE);
            let mut gregs = [registers.pc; 18];
            gregs[..16].copy_from_slice(&registers.general);
            gregs[17] = registers.sr.into();
            let fpregs = FloatContext { _control: registers.float_control, f_fpregs: registers.float };
            let mut context = UserContext {
                uc_stack: stack,
                uc_mcontext: MachineContext { version: CONTEXT_VERSION, gregs, fpregs },
                _float_state: float_state(cpu),
                _format_and_vector: exception_frame.format_and_vector.into(),
                uc_sigmask: mask,
                ..UserContext::zero()
            };
            context._extra[..exception_frame.extra.len()].copy_from_slice(&exception_frame.extra);
            let context_address = address.wrapping_add((RealTimeFrame::SIZE - UserContext::SIZE) as u32);
            let frame = RealTimeFrame {
                return_address: code + size_of_val(&RETURN) as u32,
                signal,
                info_address: context_address.wrapping_sub(SignalInfo::SIZE as u32),
                context_address,
                return_code: REAL_TIME_RETURN,
                info: *info,
                context,
            };
            memory.write(address, frame)?;
        } else {
            address = place(Frame::SIZE + exception_frame.extra.len());
            let [sc_usp, sc_d0, sc_d1, sc_a0, sc_a1] = SCRATCH.map(|register| registers[register]);
            let context = SignalContext {
                sc_mask: mask[0],
                sc_usp,
                sc_d0,
                sc_d1,
                sc_a0,
                sc_a1,
                sc_sr: registers.sr,
                sc_pc: registers.pc,
                sc_formatvec: exception_frame.format_and_vector,
                sc_fpregs: [registers.float[0], registers.float[1]],
                sc_fpcntl: registers.float_control,
                sc_fpstate: float_state(cpu),
            };
            let frame = Frame {
                return_address: code,
                signal,
                code: u32::from(exception_frame.format_and_vector & 0xfff),
                context_address: address.wrapping_add((Frame::SIZE - SignalContext::SIZE) as u32),
                return_code: RETURN,
                high_mask: mask[1],
                context,
            };
            memory.write_bytes(address, &[&frame.to_bytes()[..], &exception_frame.extra].concat())?;
        }
        // Linux disarms the stack for either frame, though only the real-time one can restore it.
        if stack.ss_flags & AUTO_DISARM != 0 {
            self.stack.set(NO_STACK);
        }
        cpu.set_float_exception_pending(false);
        cpu.set_register(SP, address);
        cpu.set_pc(action.handler);
        let own = if action.has(libc::SA_NODEFER) { 0 } else { super::bit(signal) };
        self.mask.set((self.temporary_mask.take().unwrap_or(self.mask()) | action.mask | own) & !UNBLOCKABLE);
        self.caught.alert();
        Ok(())
    }

    /// `sigreturn` or `rt_sigreturn`. The caller has blocked signals.
    pub fn pop_frame(&self, cpu: &mut Cpu, memory: &Memory, real_time: bool) -> Result<()> {
        let mut registers = Registers::of(cpu);
        let (address, mask, float_state);
        address = registers[SP].wrapping_sub(4);
        if real_time {
            let RealTimeFrame { context, .. } = memory.read(address)?;
            let MachineContext { version: CONTEXT_VERSION, gregs, fpregs } = context.uc_mcontext else {
                return Err(EINVAL);
            };
            registers.general.copy_from_slice(&gregs[..16]);
            (registers.pc, registers.sr) = (gregs[16], gregs[17] as u16);
            (registers.float, registers.float_control) = (fpregs.f_fpregs, fpregs._control);
            _ = self.set_stack(context.uc_stack, registers[SP]);
            (mask, float_state) = (context.uc_sigmask, context._float_state);
        } else {
            let Frame { context, high_mask, .. } = memory.read(address)?;
            let values = [context.sc_usp, context.sc_d0, context.sc_d1, context.sc_a0, context.sc_a1];
            SCRATCH.into_iter().zip(values).for_each(|(register, value)| registers[register] = value);
            (registers.pc, registers.sr) = (context.sc_pc, context.sc_sr);
            registers.float[..2].copy_from_slice(&context.sc_fpregs);
            registers.float_control = context.sc_fpcntl;
            (mask, float_state) = ([context.sc_mask, high_mask], context.sc_fpstate);
        }
        registers.float_exception_pending = float_state[1] == FLOAT_BUSY;
        registers.load(cpu);
        self.mask.set(set_from(mask) & !UNBLOCKABLE);
        Ok(())
    }
}
