//! Python's buffers as the guest's memory. Python owns the bytes, so no view of them can dangle.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use longword::{Error, Permission};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyBufferError, PyOverflowError};
use pyo3::prelude::*;

use crate::loan::Engine;
use crate::regions::{Layer, Regions};

/// Writable bytes, which their owner can neither move nor free while this exists.
pub struct Buffer {
    export: PyUntypedBuffer,
    length: u32,
}

impl Buffer {
    /// Even ROM must be writable, since `Cpu.write` can patch it.
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Arc<Self>> {
        let export = PyUntypedBuffer::get(object)?;
        if export.readonly() || !export.is_c_contiguous() {
            return Err(PyBufferError::new_err("the buffer must be writable and contiguous"));
        }
        let length = u32::try_from(export.len_bytes());
        let length = length.map_err(|_| PyOverflowError::new_err("the buffer must be shorter than 4 GiB"))?;
        Ok(Arc::new(Self { export, length }))
    }

    fn start(&self) -> NonNull<u8> {
        // Only an empty buffer has no address, and the engine refuses that.
        NonNull::new(self.export.buf_ptr().cast()).unwrap_or(NonNull::dangling())
    }

    pub fn map_as_ram(
        self: &Arc<Self>,
        engine: &mut Engine,
        regions: &mut Regions,
        address: u32,
    ) -> Result<(), Error> {
        // SAFETY: `regions` keeps the export while it is mapped. A CPU with a buffer keeps the GIL while the guest
        // runs, so Python does not write meanwhile.
        unsafe { engine.map_host_ram(address, self.length, self.start()) }?;
        regions.add(Layer::Ram, address, self.length, Some(self.clone()));
        Ok(())
    }

    pub fn map_as_bank(
        self: &Arc<Self>,
        engine: &mut Engine,
        regions: &mut Regions,
        address: u32,
        permission: Permission,
    ) -> Result<(), Error> {
        // SAFETY: as for RAM.
        unsafe { engine.map_host_bank(address, self.length, self.start(), permission) }?;
        regions.uncover(address, self.length);
        regions.add(Layer::Overlay, address, self.length, Some(self.clone()));
        Ok(())
    }
}
