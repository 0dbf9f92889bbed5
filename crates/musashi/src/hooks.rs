//! The hooks that the client has chosen, and those that its options leave in force.

use std::cell::Cell;
use std::ffi::c_int;

use crate::Global;
use crate::client::{Client, client};
use crate::machine::change;

macro_rules! hooks {
    ($($name:ident $setter:ident: fn($($argument:ty),*) $(-> $result:ty)?,)*) => {
        /// `longword_m68k_hooks`
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Hooks { $(pub $name: Option<extern "C-unwind" fn($($argument),*) $(-> $result)?>,)* }

        impl Hooks {
            pub const NONE: Self = Self { $($name: None,)* };

            fn under_options_of(self, client: &Client) -> Self {
                let mut is_on = (0..).map(|bit| client.hooks_off >> bit & 1 == 0);
                Self { $($name: client.named.$name.or(is_on.next().filter(|&is_on| is_on).and(self.$name)),)* }
            }
        }

        $(
            #[unsafe(no_mangle)]
            extern "C" fn $setter(hook: Option<extern "C-unwind" fn($($argument),*) $(-> $result)?>) {
                choose(Hooks { $name: hook, ..chosen() });
            }
        )*
    };
}

hooks! {
    int_ack m68k_set_int_ack_callback: fn(c_int) -> c_int,
    bkpt_ack m68k_set_bkpt_ack_callback: fn(u32),
    reset m68k_set_reset_instr_callback: fn(),
    cmpild m68k_set_cmpild_instr_callback: fn(u32, c_int),
    rte m68k_set_rte_instr_callback: fn(),
    tas m68k_set_tas_instr_callback: fn() -> c_int,
    illg m68k_set_illg_instr_callback: fn(c_int) -> c_int,
    trap m68k_set_trap_instr_callback: fn(c_int) -> c_int,
    aline m68k_set_aline_hook_callback: fn(u32, u32) -> c_int,
    pc_changed m68k_set_pc_changed_callback: fn(u32),
    fc m68k_set_fc_callback: fn(u32),
    instruction m68k_set_instr_hook_callback: fn(u32),
}

/// What the hooks in force require of the engine.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Requirements {
    /// It must stop after each instruction.
    pub steps: bool,
    /// Each access must go to the memory functions, declared or not.
    pub sees_accesses: bool,
    /// It must stop at these exceptions, and after `RESET`.
    pub a_line: bool,
    pub traps: bool,
    pub illegal: bool,
    pub reset: bool,
}

impl Hooks {
    pub fn requirements(&self) -> Requirements {
        Requirements {
            steps: self.instruction.is_some()
                || self.pc_changed.is_some()
                || self.cmpild.is_some()
                || self.rte.is_some(),
            sees_accesses: self.fc.is_some() || self.tas.is_some(),
            a_line: self.aline.is_some(),
            traps: self.trap.is_some(),
            illegal: self.illg.is_some() || self.bkpt_ack.is_some(),
            reset: self.reset.is_some(),
        }
    }
}

static CHOSEN: Global<Cell<Hooks>> = Global(Cell::new(Hooks::NONE));
static IN_FORCE: Global<Cell<Hooks>> = Global(Cell::new(Hooks::NONE));

pub fn chosen() -> Hooks {
    CHOSEN.get()
}

#[inline(always)]
pub fn in_force() -> Hooks {
    IN_FORCE.get()
}

pub fn choose(hooks: Hooks) {
    CHOSEN.set(hooks);
    IN_FORCE.set(client().map_or(hooks, |client| hooks.under_options_of(client)));
    change(|machine| machine.apply_hooks());
}
