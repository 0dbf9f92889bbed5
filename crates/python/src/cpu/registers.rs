//! Registers, as properties.

use longword::{Control, Register};
use longword_float::{Context, Extended};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::{Cpu, on_either};
use crate::arguments::{Bits, Bytes, FloatRegister};
use crate::errors::invalid;

/// Properties that a device's callback may read too.
macro_rules! integer_registers {
    ($get:ident, $set:ident, $kind:ident: $($name:ident $setter:ident $register:ident $doc:literal,)*) => {
        #[pymethods]
        impl Cpu {$(
            #[doc = $doc]
            #[getter]
            fn $name(&self, py: Python<'_>) -> PyResult<u32> {
                on_either!(self, py, |machine| machine.$get($kind::$register))
            }

            #[setter]
            fn $setter(&self, py: Python<'_>, value: Bits<32>) -> PyResult<()> {
                self.engine(py)?.$set($kind::$register, value.0);
                Ok(())
            }
        )*}
    };
}

integer_registers! { register, set_register, Register:
    d0 set_d0 D0 "Data register 0.",
    d1 set_d1 D1 "Data register 1.",
    d2 set_d2 D2 "Data register 2.",
    d3 set_d3 D3 "Data register 3.",
    d4 set_d4 D4 "Data register 4.",
    d5 set_d5 D5 "Data register 5.",
    d6 set_d6 D6 "Data register 6.",
    d7 set_d7 D7 "Data register 7.",
    a0 set_a0 A0 "Address register 0.",
    a1 set_a1 A1 "Address register 1.",
    a2 set_a2 A2 "Address register 2.",
    a3 set_a3 A3 "Address register 3.",
    a4 set_a4 A4 "Address register 4.",
    a5 set_a5 A5 "Address register 5.",
    a6 set_a6 A6 "Address register 6.",
    a7 set_a7 A7 "The active stack pointer.",
    sp set_sp A7 "Another name for `a7`.",
}

integer_registers! { control, set_control, Control:
    usp set_usp Usp "The user stack pointer.",
    isp set_isp Isp "The interrupt stack pointer, which before the 68020 is the only supervisor one.",
    msp set_msp Msp "The master stack pointer.",
    vbr set_vbr Vbr "The vector base register.",
    sfc set_sfc Sfc "The source function code.",
    dfc set_dfc Dfc "The destination function code.",
    cacr set_cacr Cacr "The cache control register.",
    caar set_caar Caar "The cache address register.",
    tc set_tc Tc "The translation control register.",
    itt0 set_itt0 Itt0 "The first instruction transparent translation register, or the 68030's TT0.",
    itt1 set_itt1 Itt1 "The second instruction transparent translation register, or the 68030's TT1.",
    dtt0 set_dtt0 Dtt0 "The first data transparent translation register.",
    dtt1 set_dtt1 Dtt1 "The second data transparent translation register.",
    mmusr set_mmusr Mmusr "The MMU status register.",
    urp set_urp Urp "The user root pointer, or the low half of the 68030's CRP.",
    srp set_srp Srp "The supervisor root pointer, or the low half of the 68030's SRP.",
    crp_high set_crp_high CrpHigh "The high half of the 68030's CRP.",
    srp_high set_srp_high SrpHigh "The high half of the 68030's SRP.",
    fpcr set_fpcr Fpcr "The FPU's control register.",
    fpsr set_fpsr Fpsr "The FPU's status register.",
    fpiar set_fpiar Fpiar "The FPU's instruction address register.",
}

macro_rules! float_registers {
    ($($name:ident $setter:ident $number:literal,)*) => {
        #[pymethods]
        impl Cpu {$(
            /// A floating-point register, rounded to a `float`. `float_register` has all of its bits.
            #[getter]
            fn $name(&self, py: Python<'_>) -> PyResult<f64> {
                let value = Extended::from_longs(self.engine(py)?.float_register($number));
                Ok(f64::from_bits(Context::default().to_double(value)))
            }

            #[setter]
            fn $setter(&self, py: Python<'_>, value: f64) -> PyResult<()> {
                let value = Extended::from_double(value.to_bits());
                self.engine(py)?.set_float_register($number, value.to_longs());
                Ok(())
            }
        )*}
    };
}

float_registers! {
    fp0 set_fp0 0,
    fp1 set_fp1 1,
    fp2 set_fp2 2,
    fp3 set_fp3 3,
    fp4 set_fp4 4,
    fp5 set_fp5 5,
    fp6 set_fp6 6,
    fp7 set_fp7 7,
}

#[pymethods]
impl Cpu {
    /// The address of the next instruction, or in a device's callback of the current one. To set it also ends the wait
    /// of a `STOP` instruction.
    #[getter]
    fn pc(&self, py: Python<'_>) -> PyResult<u32> {
        on_either!(self, py, |machine| machine.pc())
    }

    #[setter]
    fn set_pc(&self, py: Python<'_>, address: u32) -> PyResult<()> {
        self.engine(py)?.set_pc(address);
        Ok(())
    }

    /// The status register. As on the chip, a change of mode changes `a7`.
    #[getter]
    fn sr(&self, py: Python<'_>) -> PyResult<u16> {
        on_either!(self, py, |machine| machine.sr())
    }

    #[setter]
    fn set_sr(&self, py: Python<'_>, value: u16) -> PyResult<()> {
        self.engine(py)?.set_sr(value);
        Ok(())
    }

    /// The condition codes: X, N, Z, V and C, from bit 4 down.
    #[getter]
    fn ccr(&self, py: Python<'_>) -> PyResult<u16> {
        Ok(self.sr(py)? & 0x1f)
    }

    #[setter]
    fn set_ccr(&self, py: Python<'_>, value: u8) -> PyResult<()> {
        self.engine(py)?.set_ccr(value);
        Ok(())
    }

    /// D0 to D7 and then A0 to A7, all at once.
    #[getter]
    fn registers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, on_either!(self, py, |machine| Register::ALL.map(|name| machine.register(name)))?)
    }

    #[setter]
    fn set_registers(&self, py: Python<'_>, values: [Bits<32>; 16]) -> PyResult<()> {
        *self.engine(py)?.registers_mut() = values.map(|value| value.0);
        Ok(())
    }

    /// One of FP0 to FP7, as the 12 bytes that it has in memory.
    fn float_register<'py>(&self, py: Python<'py>, number: FloatRegister) -> PyResult<Bound<'py, PyBytes>> {
        let longs = self.engine(py)?.float_register(number.0);
        Ok(PyBytes::new(py, longs.map(u32::to_be_bytes).as_flattened()))
    }

    /// Sets one of FP0 to FP7 from the 12 bytes that it has in memory.
    fn set_float_register(&self, py: Python<'_>, number: FloatRegister, value: Bytes<'_>) -> PyResult<()> {
        let (&[head, high, low], []) = value.get().as_chunks() else {
            return Err(invalid("a floating-point register has 12 bytes"));
        };
        self.engine(py)?.set_float_register(number.0, [head, high, low].map(u32::from_be_bytes));
        Ok(())
    }

    /// Whether the FPU holds an exception for its next instruction to take.
    #[getter]
    fn float_exception_pending(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.engine(py)?.float_exception_pending())
    }

    #[setter]
    fn set_float_exception_pending(&self, py: Python<'_>, pending: bool) -> PyResult<()> {
        self.engine(py)?.set_float_exception_pending(pending);
        Ok(())
    }
}
