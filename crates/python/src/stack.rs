//! A guard against overflow of the thread's stack, which Python's limit on recursion does not prevent.

use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;

/// A run may take 64 KiB, and a callback needs room to reach the next check.
const NEEDED_BYTES: usize = 96 << 10;

#[inline]
pub fn check() -> PyResult<()> {
    if stacker::remaining_stack().is_some_and(|bytes| bytes < NEEDED_BYTES) {
        let message = format!("the engine needs {} KiB of the thread's stack", NEEDED_BYTES >> 10);
        return Err(PyRecursionError::new_err(message));
    }
    Ok(())
}
