//! Longword for Python: the module `longword._native`. The manual is `docs/python.md`.

mod arguments;
mod budget;
mod buffer;
mod callback;
mod cpu;
mod device;
mod enums;
mod errors;
mod gil;
mod loan;
mod regions;
mod stack;
mod values;

/// The compiled part of the package. Import its names from `longword`.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::cpu::Cpu;
    #[pymodule_export]
    use crate::values::{Access, ExceptionInfo, Hit, Hook, Snapshot, Stop};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
