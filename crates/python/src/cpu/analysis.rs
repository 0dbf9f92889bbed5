//! Watchpoints, hooks on ranges of code, and snapshots.

use longword::Action;
use pyo3::prelude::*;

use super::Cpu;
use super::hooks::adapt_function;
use crate::callback::Callback;
use crate::errors::{invalid, to_python};
use crate::loan::Engine;
use crate::values::{Hit, Hook, Snapshot};
use crate::{enums, gil};

#[derive(Clone, Copy)]
enum Granularity {
    Instruction,
    Block,
}

fn add_code_hook(
    cpu: &Bound<'_, Cpu>,
    granularity: Granularity,
    address: u32,
    length: u32,
    function: &Bound<'_, PyAny>,
) -> PyResult<Hook> {
    let is_counted = |action, has_jumped| action != Action::Stop || has_jumped;
    let function = adapt_function(Callback::new(cpu, function)?, is_counted);
    let hook = cpu.get().change(cpu.py(), |engine, _| match granularity {
        Granularity::Instruction => engine.on_instruction(address, length, function),
        Granularity::Block => engine.on_block(address, length, function),
    })?;
    Ok(Hook(hook, cpu.get().id))
}

#[pymethods]
impl Cpu {
    /// Calls `handler(cpu, hit)` for each of the guest's accesses that touches a range of logical addresses, once its
    /// instruction has ended. Without a handler, or if it returns `Action.STOP`, the run ends with `Reason.WATCHPOINT`.
    ///
    /// Python's own accesses, those of the MMU to its tables, and those through a mirror are not seen.
    #[pyo3(signature = (address, length, accesses, handler=None))]
    fn watch(
        slf: &Bound<'_, Self>,
        address: u32,
        length: u32,
        accesses: &Bound<'_, PyAny>,
        handler: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Hook> {
        let (accesses, callback) = (enums::watch(accesses)?, Callback::optional(slf, handler)?);
        let handler = move |engine: &mut Engine, &hit: &longword::Hit| {
            let Some(callback) = &callback else { return Action::Stop };
            callback.enter(|cpu, callable| {
                let (py, this) = (cpu.py(), cpu.get());
                this.call_handler(py, engine, || {
                    gil::call(callable, [cpu, &*Bound::new(py, Hit(hit, this.id))?])
                })
            })
        };
        let hook =
            slf.get().change(slf.py(), |engine, _| engine.watch(address, length, accesses, handler))?;
        Ok(Hook(hook, slf.get().id))
    }

    /// Calls `function(cpu)` before each instruction that starts in a range of logical addresses, with the PC there.
    /// Code in the range is not translated.
    ///
    /// If the function sets the PC, the instruction is skipped. If it returns `Action.STOP`, the run ends with
    /// `Reason.HOOK`, and the next starts with the instruction.
    fn on_instruction(
        slf: &Bound<'_, Self>,
        address: u32,
        length: u32,
        function: &Bound<'_, PyAny>,
    ) -> PyResult<Hook> {
        add_code_hook(slf, Granularity::Instruction, address, length, function)
    }

    /// As `on_instruction`, but only for the first instruction of each block: one that follows a branch, a jump, a
    /// return, an exception or a change of the PC by Python, or by which the guest enters the range.
    fn on_block(
        slf: &Bound<'_, Self>,
        address: u32,
        length: u32,
        function: &Bound<'_, PyAny>,
    ) -> PyResult<Hook> {
        add_code_hook(slf, Granularity::Block, address, length, function)
    }

    /// Removes a watchpoint or a code hook, if it is still there.
    fn remove_hook(&self, py: Python<'_>, hook: &Hook) -> PyResult<()> {
        if hook.1 != self.id {
            return Err(invalid("the hook is another CPU's"));
        }
        self.set(py, |engine| engine.remove_hook(hook.0))
    }

    /// Copies the registers, the pending interrupts and all RAM, for `rewind`. The map, ROM, banks, devices and hooks
    /// are no part of it.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        self.engine(py)?.snapshot().map(Snapshot).map_err(to_python)
    }

    /// Goes back to a snapshot, which may be that of another CPU with the same model and regions of RAM.
    ///
    /// For the snapshot that was last used, the time depends only on the pages that have been written since, and on the
    /// size of any RAM from `map_buffer`.
    fn rewind(&self, py: Python<'_>, snapshot: &Snapshot) -> PyResult<()> {
        self.engine(py)?.rewind(&snapshot.0).map_err(to_python)
    }
}
