//! Making a CPU, its counters, and its saved state.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use longword::{Config, Cpu, Engine};

use crate::arguments::{self, bad, choose, fill, put, required};
use crate::handle::{CpuPointer, Handle, with_cpu};
use crate::space::Space;
use crate::status::{Outcome, Status, report};

/// A processor of the family.
#[derive(Clone, Copy)]
#[repr(u32)]
#[expect(missing_docs, reason = "Motorola's names")]
pub enum Model {
    M68000 = 0,
    M68010,
    M68020,
    M68030,
    M68040,
    M68lc040,
    M68ec020,
    M68ec030,
    M68ec040,
}

const MODELS: [longword::Model; 9] = {
    use longword::Model::*;
    [M68000, M68010, M68020, M68030, M68040, M68LC040, M68EC020, M68EC030, M68EC040]
};

/// One choice that differs from the model's defaults.
///
/// "native_threshold" and "cache_bytes" take a number. "native", "addresses_of_24_bits", "misaligned_data",
/// "flat_memory", "host_flushes", "notice_code_writes" and the name of an optimisation, such as "flag-liveness",
/// take 0 or 1.
#[repr(C)]
pub struct Setting {
    /// What is chosen.
    pub name: *const c_char,
    /// The choice.
    pub value: u32,
}

unsafe fn configure(model: MaybeUninit<Model>, settings: *const Setting, count: usize) -> Outcome<Config> {
    let defaults = Config::new(choose(model, &MODELS, "model")?);
    // SAFETY: the caller vouches for the array.
    unsafe { arguments::slice(settings, count, "settings")? }.iter().try_fold(defaults, |config, setting| {
        // SAFETY: and for its strings.
        let (name, value) = (unsafe { arguments::name(setting.name)? }, setting.value);
        let is_on = || if value > 1 { Err(bad(format!("{name:?} takes 0 or 1"))) } else { Ok(value == 1) };
        Ok(match &*name {
            "native_threshold" => config.native_threshold(value),
            "cache_bytes" => config.cache_bytes(value as usize),
            "native" => config.engine(if is_on()? { Engine::Native } else { Engine::Interpreter }),
            "addresses_of_24_bits" => config.addresses_of_24_bits(is_on()?),
            "misaligned_data" => config.misaligned_data(is_on()?),
            "flat_memory" => config.flat_memory(is_on()?),
            "host_flushes" => config.host_flushes(is_on()?),
            "notice_code_writes" => config.notice_code_writes(is_on()?),
            _ => {
                let optimisation = name.parse().map_err(|_| bad(format!("{name:?} is no setting")))?;
                if is_on()? { config } else { config.without(optimisation) }
            }
        })
    })
}

/// Creates a CPU in supervisor mode, with interrupts masked and no memory. `settings` may be NULL if
/// `count` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_new(
    model: MaybeUninit<Model>,
    settings: *const Setting,
    count: usize,
    cpu: Option<&mut MaybeUninit<*mut Handle>>,
) -> Status {
    report(|| {
        // SAFETY: the crate's contract.
        let (config, cpu) = (unsafe { configure(model, settings, count)? }, required(cpu, "cpu")?);
        cpu.write(Handle::allocate(Cpu::new(config)?, false));
        Ok(())
    })
}

/// Creates a CPU whose memory is `space`, which others may share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_new_in_space(
    model: MaybeUninit<Model>,
    settings: *const Setting,
    count: usize,
    space: Option<&Space>,
    cpu: Option<&mut MaybeUninit<*mut Handle>>,
) -> Status {
    report(|| {
        // SAFETY: the crate's contract.
        let (config, cpu) = (unsafe { configure(model, settings, count)? }, required(cpu, "cpu")?);
        cpu.write(Handle::allocate(Cpu::in_space(config, &required(space, "space")?.0)?, true));
        Ok(())
    })
}

/// Frees a CPU that is not running. As with `free`, NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_free(cpu: CpuPointer) -> Status {
    // SAFETY: the crate's contract.
    report(|| unsafe { cpu.free() })
}

/// Tells whether hot code becomes native code, which needs a back end for the host.
#[unsafe(no_mangle)]
pub extern "C" fn longword_is_native(cpu: CpuPointer, is_native: Option<&mut MaybeUninit<bool>>) -> Status {
    with_cpu(cpu, |cpu| put(is_native, "is_native", cpu.engine() == Engine::Native))
}

/// Tells why the interpreter runs, if native code was asked for, as text that ends with a zero. It is empty otherwise.
/// 64 bytes are enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_why_interpreted(
    cpu: CpuPointer,
    text: *mut c_char,
    capacity: usize,
) -> Status {
    with_cpu(cpu, |cpu| {
        let cause = cpu.why_interpreted().unwrap_or_default();
        // SAFETY: the crate's contract.
        fill(unsafe { arguments::buffer(text.cast(), capacity)? }, &[cause.as_bytes(), &[0]].concat())
    })
}

/// Reads a counter of the CPU's work: "blocks", "regions", "native_instructions", "native_bytes",
/// "translation_nanoseconds", "native_entries", "gateway_calls", "host_calls", "invalidations" or
/// "cache_drops".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_counter(
    cpu: CpuPointer,
    name: *const c_char,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    with_cpu(cpu, |cpu| {
        // SAFETY: the crate's contract.
        let (name, stats) = (unsafe { arguments::name(name)? }, cpu.stats());
        let count = match &*name {
            "blocks" => stats.blocks,
            "regions" => stats.regions,
            "native_instructions" => stats.native_instructions,
            "native_bytes" => stats.native_bytes,
            "translation_nanoseconds" => stats.translation_time.as_nanos() as u64,
            "native_entries" => stats.native_entries,
            "gateway_calls" => stats.gateway_calls,
            "host_calls" => stats.host_calls,
            "invalidations" => stats.invalidations,
            "cache_drops" => stats.cache_drops,
            other => return Err(bad(format!("{other:?} is no counter"))),
        };
        put(value, "value", count)
    })
}

/// Saves the registers and pending interrupts, in a form that every later release restores. `*length` is
/// set even if there is no room, so a first call with NULL and 0 finds it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_save(
    cpu: CpuPointer,
    buffer: *mut c_void,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> Status {
    with_cpu(cpu, |cpu| {
        let saved = cpu.save();
        put(length, "length", saved.len())?;
        // SAFETY: the crate's contract.
        fill(unsafe { arguments::buffer(buffer, capacity)? }, &saved)
    })
}

/// Restores a saved state of the same model, and flushes all code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_restore(cpu: CpuPointer, saved: *const c_void, length: usize) -> Status {
    // SAFETY: the crate's contract.
    with_cpu(cpu, |cpu| Ok(cpu.restore(unsafe { arguments::slice(saved.cast(), length, "saved")? })?))
}
