//! Arguments that are checked as they come from Python.

use std::ops::RangeInclusive;

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::errors::invalid;

/// A value of so many bits, which Python may give as signed or as unsigned.
#[derive(Clone, Copy)]
pub struct Bits<const N: u32>(pub u32);

impl<const N: u32> FromPyObject<'_, '_> for Bits<N> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let value: i64 = object.extract()?;
        if (-1 << (N - 1)..1 << N).contains(&value) {
            Ok(Self(value as u32))
        } else {
            Err(PyOverflowError::new_err(format!("{value} does not fit in {N} bits")))
        }
    }
}

/// A small number within bounds.
#[derive(Clone, Copy)]
pub struct Within<const LEAST: u8, const MOST: u8>(pub u8);

pub type Level = Within<1, 7>;
pub type FloatRegister = Within<0, 7>;
pub type FunctionCode = Within<0, 7>;
pub type TrapNumber = Within<0, 15>;
pub type VectorNumber = Within<0, 255>;

impl<const LEAST: u8, const MOST: u8> FromPyObject<'_, '_> for Within<LEAST, MOST> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let value: i64 = object.extract()?;
        let checked =
            u8::try_from(value).ok().filter(|value| RangeInclusive::new(LEAST, MOST).contains(value));
        checked.map(Self).ok_or_else(|| invalid(format!("{value} is not from {LEAST} to {MOST}")))
    }
}

impl From<VectorNumber> for longword::Vector {
    fn from(number: VectorNumber) -> Self {
        Self(number.0)
    }
}

/// The contents of any object with the buffer protocol. All but `bytes` are copied, since they may be the guest's own
/// memory.
pub struct Bytes<'py>(Bound<'py, PyBytes>);

impl Bytes<'_> {
    pub fn get(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl<'py> FromPyObject<'_, 'py> for Bytes<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self(bytes.to_owned()));
        }
        let copy = PyMemoryView::from(&object)?.call_method0(pyo3::intern!(object.py(), "tobytes"))?;
        Ok(Self(copy.cast_into()?))
    }
}
