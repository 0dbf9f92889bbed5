//! The guest addresses that stand for the client's functions: one word each of `callback_dummy_address_space`.

use std::cell::Cell;
use std::ffi::c_void;

use crate::state::VECTORS;
use crate::windows::Addressing;
use crate::{Global, print_error};

pub type Function = extern "C-unwind" fn(u32, *mut c_void) -> u32;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Callback {
    pub function: Option<Function>,
    pub argument: *mut c_void,
}

impl Callback {
    pub const NONE: Self = Self { function: None, argument: std::ptr::null_mut() };
}

/// The words before the first slot, and after the last.
const SLOP: usize = 16;
const EXIT: usize = 0;
const RTE: usize = 1;
const FIRST_VECTOR: usize = 2;
const FIRST_CALLBACK: usize = FIRST_VECTOR + VECTORS;
const MAX_CALLBACKS: usize = 4352;
const SLOTS: usize = FIRST_CALLBACK + MAX_CALLBACKS;
/// An odd base, so that no address of code is a slot.
const UNLOCATED: u32 = 1;

const A_LINE_WORD: u16 = 0xa000;
const RTE_WORD: u16 = 0x4e73;

#[unsafe(export_name = "callback_dummy_address_space")]
static WORDS: Global<Cell<[u16; SLOP + SLOTS + SLOP]>> = Global(Cell::new([0; _]));
static CALLBACKS: Global<Cell<[Callback; MAX_CALLBACKS]>> = Global(Cell::new([Callback::NONE; _]));

/// The guest's addresses of the slots.
#[derive(Clone, Copy)]
pub struct Slots {
    /// The first slot's address, or [`UNLOCATED`].
    base: u32,
    pub addressing: Addressing,
}

static SLOTS_IN_USE: Global<Cell<Slots>> =
    Global(Cell::new(Slots { base: UNLOCATED, addressing: Addressing::Bits32 }));

/// What a slot stands for.
pub enum Slot {
    Exit,
    Vector(usize),
    Callback(usize),
}

#[inline(always)]
pub fn slots() -> Slots {
    SLOTS_IN_USE.get()
}

impl Slots {
    /// Fills the slots, and finds them in the windows. False if no window holds them.
    pub fn locate(addressing: Addressing) -> bool {
        let words = WORDS.as_array_of_cells();
        words.iter().for_each(|word| word.set(A_LINE_WORD.to_be()));
        words[SLOP + RTE].set(RTE_WORD.to_be());
        let base = addressing.find(words[SLOP].as_ptr().addr() as u64);
        SLOTS_IN_USE.set(Self { base: base.unwrap_or(UNLOCATED), addressing });
        base.is_some()
    }

    /// `None` for an address whose code the engine runs.
    #[inline(always)]
    pub fn at(self, address: u32) -> Option<Slot> {
        // An odd distance becomes a large number.
        match (address & self.addressing.mask()).wrapping_sub(self.base).rotate_right(1) as usize {
            SLOTS.. | RTE => None,
            EXIT => Some(Slot::Exit),
            index @ ..FIRST_CALLBACK => Some(Slot::Vector(index - FIRST_VECTOR)),
            index => Some(Slot::Callback(index - FIRST_CALLBACK)),
        }
    }

    fn address(self, index: usize) -> u32 {
        self.base.wrapping_add(2 * index as u32)
    }

    pub fn exit(self) -> u32 {
        self.address(EXIT)
    }

    pub fn is_rte(self, address: u32) -> bool {
        address & self.addressing.mask() == self.address(RTE)
    }

    pub fn of_vector(self, vector: usize) -> u32 {
        self.address(FIRST_VECTOR + vector)
    }
}

#[inline(always)]
pub fn callback(index: usize) -> Callback {
    CALLBACKS.as_array_of_cells()[index].get()
}

fn callback_at(address: u32) -> Callback {
    if let Some(Slot::Callback(index)) = slots().at(address) { callback(index) } else { Callback::NONE }
}

#[unsafe(no_mangle)]
extern "C" fn callback_install(function: Option<Function>, argument: *mut c_void) -> u32 {
    if !slots().base.is_multiple_of(2) {
        print_error("a callback needs initialize_68k_emulator, and a window on callback_dummy_address_space");
        return 0;
    }
    if function.is_none() {
        print_error("callback_install was given a null function");
        return 0;
    }
    let callbacks = CALLBACKS.as_array_of_cells();
    let Some(index) = callbacks.iter().position(|callback| callback.get().function.is_none()) else {
        print_error(format_args!("there are already {MAX_CALLBACKS} callbacks"));
        return 0;
    };
    callbacks[index].set(Callback { function, argument });
    slots().address(FIRST_CALLBACK + index)
}

#[unsafe(no_mangle)]
extern "C" fn callback_remove(address: u32) {
    if let Some(Slot::Callback(index)) = slots().at(address) {
        CALLBACKS.as_array_of_cells()[index].set(Callback::NONE);
    }
}

#[unsafe(no_mangle)]
extern "C" fn callback_function(address: u32) -> Option<Function> {
    callback_at(address).function
}

#[unsafe(no_mangle)]
extern "C" fn callback_argument(address: u32) -> *mut c_void {
    callback_at(address).argument
}
