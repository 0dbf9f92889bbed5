//! The two signal frames of m68k Linux. Unwinders and debuggers know them by their return code.

use longword::Register::{A0, A1, A7 as SP, D0, D1};
use longword::{Control, Cpu, Register};

use super::{AUTO_DISARM, Action, CONDITION_CODES, NO_STACK, set_from, set_words};
use crate::abi::{FloatContext, MachineContext, SignalContext, SignalInfo, UserContext};
use crate::errno::{EINVAL, Result};
use crate::thread::Thread;
use crate::wire::{Wire, structures};

/// `moveq #119,d0; trap #0`
const RETURN: [u16; 4] = [0x7077, 0x4e40, 0, 0];
/// `moveq #~173,d0; not.b d0; trap #0`
const REAL_TIME_RETURN: [u16; 4] = [0x7052, 0x4600, 0x4e40, 0];
const CONTEXT_VERSION: u32 = 2;
pub const FLOAT_CONTROL: [Control; 3] = [Control::Fpcr, Control::Fpsr, Control::Fpiar];
/// The first byte of an idle 68040's FSAVE frame. Zero would say that no FPU registers were saved.
const FLOAT_IDLE: u8 = 0x41;

structures! {
    Frame { return_address: u32, signal: i32, code: u32, context_address: u32, return_code: [u16; 4], high_mask: u32, context: SignalContext }
    RealTimeFrame { return_address: u32, signal: i32, info_address: u32, context_address: u32, return_code: [u16; 4], info: SignalInfo, context: UserContext }
}

fn float_state(cpu: &Cpu) -> [u8; 216] {
    std::array::from_fn(|index| if index == 0 && cpu.model().has_fpu() { FLOAT_IDLE } else { 0 })
}

pub fn float_registers<const N: usize>(cpu: &Cpu) -> [[u32; 3]; N] {
    std::array::from_fn(|number| cpu.float_register(number as u8))
}

pub fn restore_float(cpu: &mut Cpu, registers: &[[u32; 3]], control: [u32; 3]) {
    (0..).zip(registers).for_each(|(number, &value)| cpu.set_float_register(number, value));
    FLOAT_CONTROL.into_iter().zip(control).for_each(|(register, value)| cpu.set_control(register, value));
}

impl Thread {
    /// Sets the CPU to enter a handler.
    pub(super) fn push_frame(
        &self,
        cpu: &mut Cpu,
        action: &Action,
        info: &SignalInfo,
        vector: u8,
    ) -> Result<()> {
        let (signals, memory, signal) = (&self.signals, &self.process.memory, info.si_signo);
        let stack = signals.stack(cpu.register(SP));
        let switches = action.has(libc::SA_ONSTACK) && stack.ss_flags & !AUTO_DISARM == 0;
        let top = if switches { stack.ss_sp.wrapping_add(stack.ss_size) } else { cpu.register(SP) };
        let place = |size: usize| top.wrapping_sub(size as u32) & !7;
        // Returning through a page of ours spares the engine from translating the stack.
        let code = memory.map_kernel_page(&[RETURN, REAL_TIME_RETURN].to_bytes())?;
        let (mask, control) =
            (set_words(signals.mask()), FLOAT_CONTROL.map(|register| cpu.control(register)));
        let vector_offset = u16::from(vector) * 4;
        let address;
        if action.has(libc::SA_SIGINFO) {
            address = place(RealTimeFrame::SIZE);
            let mut gregs = [cpu.pc(); 18];
            gregs[..16].copy_from_slice(&Register::ALL.map(|register| cpu.register(register)));
            gregs[17] = cpu.sr().into();
            let fpregs = FloatContext { _control: control, f_fpregs: float_registers(cpu) };
            let context = UserContext {
                uc_stack: stack,
                uc_mcontext: MachineContext { version: CONTEXT_VERSION, gregs, fpregs },
                _float_state: float_state(cpu),
                _format_and_vector: vector_offset.into(),
                uc_sigmask: mask,
                ..UserContext::zero()
            };
            let context_address = address.wrapping_add((RealTimeFrame::SIZE - UserContext::SIZE) as u32);
            let info_address = context_address.wrapping_sub(SignalInfo::SIZE as u32);
            let (return_address, return_code) = (code + size_of_val(&RETURN) as u32, REAL_TIME_RETURN);
            memory.write(
                address,
                RealTimeFrame {
                    return_address,
                    signal,
                    info_address,
                    context_address,
                    return_code,
                    info: *info,
                    context,
                },
            )?;
            if stack.ss_flags & AUTO_DISARM != 0 {
                signals.stack.set(NO_STACK);
            }
        } else {
            address = place(Frame::SIZE);
            let [sc_usp, sc_d0, sc_d1, sc_a0, sc_a1] =
                [SP, D0, D1, A0, A1].map(|register| cpu.register(register));
            #[rustfmt::skip]
            let context = SignalContext {
                sc_mask: mask[0], sc_usp, sc_d0, sc_d1, sc_a0, sc_a1, sc_sr: cpu.sr(), sc_pc: cpu.pc(),
                sc_formatvec: vector_offset, sc_fpregs: float_registers(cpu), sc_fpcntl: control,
                sc_fpstate: float_state(cpu),
            };
            let context_address = address.wrapping_add((Frame::SIZE - SignalContext::SIZE) as u32);
            let (return_address, code) = (code, vector_offset.into());
            memory.write(
                address,
                Frame {
                    return_address,
                    signal,
                    code,
                    context_address,
                    return_code: RETURN,
                    high_mask: mask[1],
                    context,
                },
            )?;
        }
        cpu.set_register(SP, address);
        cpu.set_pc(action.handler);
        Ok(())
    }

    /// `sigreturn` or `rt_sigreturn`. Gives D0.
    pub fn return_from_signal(&self, cpu: &mut Cpu, real_time: bool) -> Result {
        self.signals.hold()?;
        let address = cpu.register(SP).wrapping_sub(4);
        match if real_time { self.pop_real_time_frame(cpu, address) } else { self.pop_frame(cpu, address) } {
            Ok(mask) => self.signals.mask.set(set_from(mask) & !super::UNSTOPPABLE),
            Err(_) => self.bad_frame(cpu, false),
        }
        Ok(cpu.register(D0))
    }

    fn pop_frame(&self, cpu: &mut Cpu, address: u32) -> Result<[u32; 2]> {
        let Frame { context, high_mask, .. } = self.process.memory.read(address)?;
        let values = [context.sc_usp, context.sc_d0, context.sc_d1, context.sc_a0, context.sc_a1];
        [SP, D0, D1, A0, A1]
            .into_iter()
            .zip(values)
            .for_each(|(register, value)| cpu.set_register(register, value));
        cpu.set_sr(context.sc_sr & CONDITION_CODES);
        cpu.set_pc(context.sc_pc);
        restore_float(cpu, &context.sc_fpregs, context.sc_fpcntl);
        Ok([context.sc_mask, high_mask])
    }

    fn pop_real_time_frame(&self, cpu: &mut Cpu, address: u32) -> Result<[u32; 2]> {
        let RealTimeFrame { context, .. } = self.process.memory.read(address)?;
        let MachineContext { version: CONTEXT_VERSION, gregs, fpregs } = context.uc_mcontext else {
            return Err(EINVAL);
        };
        Register::ALL.into_iter().zip(gregs).for_each(|(register, value)| cpu.set_register(register, value));
        cpu.set_pc(gregs[16]);
        cpu.set_sr(gregs[17] as u16 & CONDITION_CODES);
        restore_float(cpu, &fpregs.f_fpregs, fpregs._control);
        _ = self.signals.set_stack(context.uc_stack, cpu.register(SP));
        Ok(context.uc_sigmask)
    }
}
