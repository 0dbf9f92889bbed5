//! What the engine reports, as immutable values.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;

use crate::enums;

/// Tells the hooks of different CPUs apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CpuId(u64);

impl CpuId {
    pub fn unique() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(COUNT.fetch_add(1, Ordering::Relaxed))
    }
}

fn hash(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish()
}

/// Why a run ended. The state is exact, and another run goes on from it.
#[pyclass(module = "longword", frozen, eq)]
pub struct Stop(pub longword::Stop, pub CpuId);

impl PartialEq for Stop {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

#[pymethods]
impl Stop {
    #[classattr]
    #[pyo3(name = "__match_args__")]
    const MATCH_ARGS: (&'static str,) = ("reason",);

    /// The kind of stop.
    #[getter]
    fn reason<'py>(&self, py: Python<'py>) -> PyResult<&'py Bound<'py, PyAny>> {
        enums::reason(py, self.0)
    }

    /// The exception, for `Reason.EXCEPTION`.
    #[getter]
    fn exception(&self) -> Option<ExceptionInfo> {
        if let longword::Stop::Exception(exception) = self.0 { Some(ExceptionInfo(exception)) } else { None }
    }

    /// The address of the host function, for `Reason.FUNCTION`.
    #[getter]
    fn address(&self) -> Option<u32> {
        if let longword::Stop::Function(address) = self.0 { Some(address) } else { None }
    }

    /// The access and its instruction, for `Reason.WATCHPOINT`.
    #[getter]
    fn hit(&self) -> Option<Hit> {
        if let longword::Stop::Watchpoint(hit) = self.0 { Some(Hit(hit, self.1)) } else { None }
    }

    /// The hook, for `Reason.HOOK` and `Reason.WATCHPOINT`.
    #[getter]
    fn hook(&self) -> Option<Hook> {
        if let longword::Stop::Hook(hook) = self.0 {
            Some(Hook(hook, self.1))
        } else {
            Some(self.hit()?.hook())
        }
    }

    fn __hash__(&self) -> u64 {
        hash((std::mem::discriminant(&self.0), self.exception().map(|info| info.__hash__()), self.address()))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Stop {}: {}>", self.reason(py)?.getattr("name")?, self.0))
    }
}

/// An exception or interrupt of the guest's, and its cause.
#[pyclass(module = "longword", frozen, eq)]
#[derive(PartialEq)]
pub struct ExceptionInfo(pub longword::Exception);

#[pymethods]
impl ExceptionInfo {
    /// The vector's number, which compares equal to a member of `Vector`.
    #[getter]
    fn vector(&self) -> u8 {
        self.0.vector.0
    }

    /// The address of the instruction that caused it or, for an interrupt, of the next one.
    #[getter]
    fn pc(&self) -> u32 {
        self.0.pc
    }

    /// That instruction's first word. Zero for an interrupt, or if the word could not be fetched.
    #[getter]
    fn opcode(&self) -> u16 {
        self.0.opcode
    }

    /// The access that failed, for a bus error or an address error.
    #[getter]
    fn access(&self) -> Option<Access> {
        self.0.access.map(Access)
    }

    fn __hash__(&self) -> u64 {
        hash((self.0.vector, self.0.pc))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<ExceptionInfo: {}>", self.0)
    }
}

/// An access to memory that has failed, or hit a watchpoint.
#[pyclass(module = "longword", frozen, eq)]
#[derive(PartialEq)]
pub struct Access(longword::Access);

#[pymethods]
impl Access {
    /// The address. If the access straddles an edge of memory, its first bad byte.
    #[getter]
    fn address(&self) -> u32 {
        self.0.address
    }

    /// What the access was for.
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> PyResult<&'py Bound<'py, PyAny>> {
        enums::access_kind(py, self.0.kind)
    }

    /// Its width in bytes.
    #[getter]
    fn size(&self) -> u8 {
        self.0.bytes
    }

    /// What was written, or was to be. For a read, what a watchpoint saw, and zero at a fault.
    #[getter]
    fn value(&self) -> u32 {
        self.0.value
    }

    fn __hash__(&self) -> u64 {
        hash((self.0.address, self.0.value))
    }

    fn __repr__(&self) -> String {
        format!("<Access: {:?} of size {} at {:#010x}>", self.0.kind, self.0.bytes, self.0.address)
    }
}

/// An access that has hit a watchpoint.
#[pyclass(module = "longword", frozen, eq)]
#[derive(PartialEq)]
pub struct Hit(pub longword::Hit, pub CpuId);

#[pymethods]
impl Hit {
    /// The watchpoint.
    #[getter]
    fn hook(&self) -> Hook {
        Hook(self.0.hook, self.1)
    }

    /// The address of the instruction that made the access.
    #[getter]
    fn pc(&self) -> u32 {
        self.0.pc
    }

    /// The access.
    #[getter]
    fn access(&self) -> Access {
        Access(self.0.access)
    }

    fn __hash__(&self) -> u64 {
        hash((self.0.pc, self.0.access.address))
    }

    fn __repr__(&self) -> String {
        format!("<Hit at {:#010x}: {}>", self.0.pc, self.access().__repr__())
    }
}

/// A watchpoint, or a hook on a range of code. `Cpu.remove_hook` takes it.
#[pyclass(module = "longword", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Hook(pub longword::Hook, pub CpuId);

/// The registers, the pending interrupts and all RAM of a CPU at one moment. `Cpu.rewind` takes it.
#[pyclass(module = "longword", frozen)]
pub struct Snapshot(pub longword::Snapshot);
