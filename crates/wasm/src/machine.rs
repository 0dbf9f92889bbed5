//! A CPU, and the ways to reach it while it runs.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use longword::{Bus, Config, Cpu, Model};
use wasm_bindgen::prelude::*;

use crate::callback::{Callback, Fields, Shared};
use crate::refusal::{Result, by_index};

const BUSY: &str = "the CPU is in the middle of an instruction: stop the run, and do this between runs";

/// Every method takes `&self`, since a callback may use it while another is under way.
#[wasm_bindgen]
pub struct Machine {
    cpu: RefCell<Cpu>,
    pub(crate) shared: Arc<Shared>,
    /// The details of the last stop.
    pub(crate) stop: Cell<Fields>,
}

impl Machine {
    /// Works on the CPU between runs, or in a callback that has all of it.
    pub(crate) fn with_cpu<R>(&self, work: impl FnOnce(&mut Cpu) -> R) -> Result<R> {
        match self.cpu.try_borrow_mut() {
            Ok(mut cpu) => Ok(work(&mut cpu)),
            Err(_) => Ok(self.shared.loans.with_cpu(work).ok_or(BUSY)?),
        }
    }

    pub(crate) fn with_bus<R>(&self, work: impl FnOnce(&mut Bus) -> R) -> Result<R> {
        Ok(self.shared.loans.with_bus(work).ok_or(BUSY)?)
    }

    pub(crate) fn callback(&self, id: u32) -> Callback {
        Callback::new(id, self.shared.clone())
    }
}

/// Works on the bus during a device's access, and otherwise on the CPU. They have methods of the same names.
macro_rules! with_cpu_or_bus {
    ($machine:ident, |$either:ident| $work:expr) => {
        if $machine.shared.loans.has_bus() {
            $machine.with_bus(|$either| $work)
        } else {
            $machine.with_cpu(|$either| $work)
        }
    };
}
pub(crate) use with_cpu_or_bus;

#[wasm_bindgen]
impl Machine {
    #[wasm_bindgen(constructor)]
    pub fn new(
        model: &str,
        addresses_of_24_bits: Option<bool>,
        misaligned_data: Option<bool>,
        cache_bytes: Option<usize>,
    ) -> Result<Self> {
        let config = Config::new(model.parse::<Model>()?);
        let config = addresses_of_24_bits.into_iter().fold(config, Config::addresses_of_24_bits);
        let config = misaligned_data.into_iter().fold(config, Config::misaligned_data);
        let cpu = Cpu::new(cache_bytes.into_iter().fold(config, Config::cache_bytes))?;
        let shared = Arc::new(Shared::new(cpu.remote()));
        Ok(Self { cpu: cpu.into(), shared, stop: Cell::default() })
    }

    pub fn model(&self) -> Result<String> {
        self.with_cpu(|cpu| cpu.model().name().into())
    }

    pub fn counter(&self, index: usize) -> Result<f64> {
        let stats = self.with_cpu(|cpu| cpu.stats().clone())?;
        let counters = [stats.blocks, stats.host_calls, stats.invalidations, stats.cache_drops];
        by_index(&counters, index).map(|count| count as f64)
    }
}
