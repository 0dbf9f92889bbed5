//! Loads modules into the engine, and calls their routines.

mod error;
mod fault;
mod host;
mod instance;

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use longword::{Action, Config, Cpu, Model, Vector};
use longword_module::{Linker, Module};

use crate::Compiler;
use crate::link::library_alias;
use crate::target::m68k::{LIBRARY_NAME, SERVICE_TRAP};
pub use error::RunError;
pub use fault::Fault;
pub use host::HostCall;
use host::{Host, HostError, HostRoutine};
pub use instance::Instance;

/// The memory map. Every address is a positive word, and the gap below the stack is longer than any frame.
mod map {
    use std::ops::Range;

    pub const PAGE: u32 = 0x1000;
    /// Host routines have addresses but no memory.
    pub const HOST_ROUTINES: u32 = 0x8_0000;
    pub const IMAGE: Range<u32> = 0x10_0000..0x2800_0000;
    pub const STACK: Range<u32> = 0x3b00_0000..0x3f00_0000;
    pub const HEAP: Range<u32> = 0x4000_0000..0x7f00_0000;
}

/// Links a module with those that it needs and with the library, and makes an [`Instance`] of them.
#[must_use]
pub struct Loader {
    config: Config,
    linker: Linker,
    input: Box<dyn Read + Send>,
    output: Box<dyn Write + Send>,
    routines: Vec<(u32, HostRoutine)>,
}

impl Default for Loader {
    fn default() -> Self {
        Self::new(Model::M68040)
    }
}

impl Loader {
    /// A loader for a 68020 or later with 32-bit addresses. The library uses standard input and output.
    pub fn new(config: impl Into<Config>) -> Self {
        Self {
            config: config.into(),
            linker: Linker::new(map::IMAGE.start),
            input: Box::new(io::stdin()),
            output: Box::new(io::stdout()),
            routines: Vec::new(),
        }
    }

    /// Sets what the library reads.
    pub fn input(self, input: impl Read + Send + 'static) -> Self {
        Self { input: Box::new(input), ..self }
    }

    /// Sets where the library prints, a byte at a time. The output is flushed before a wait for input, and after
    /// each call.
    pub fn output(self, output: impl Write + Send + 'static) -> Self {
        Self { output: Box::new(output), ..self }
    }

    /// Adds a folder in which to look for `NAME.lwm`.
    pub fn search(mut self, folder: impl Into<PathBuf>) -> Self {
        self.linker.search(folder);
        self
    }

    /// Supplies the module that `USE name` asks for, ahead of the search path.
    pub fn supply(mut self, name: &str, module: Module) -> Self {
        self.linker.supply(name, module);
        self
    }

    /// Makes `routine` the definition of `name` wherever a module has it as `EXTERN` or takes it from the
    /// library. The closure returns the call's result, or an error that ends the run.
    pub fn define(
        mut self,
        name: &str,
        routine: impl Fn(&mut HostCall) -> Result<i32, HostError> + Send + Sync + 'static,
    ) -> Self {
        let address = map::HOST_ROUTINES + 2 * self.routines.len() as u32;
        self.linker.define(name, address).define(&library_alias(name), address);
        self.routines.push((address, Box::new(routine)));
        self
    }

    /// Links and loads `module`, which others know as `name`. No code runs yet.
    ///
    /// # Errors
    /// If a module is missing or damaged, modules need each other, or a name is unresolved.
    pub fn load(mut self, name: &str, module: Module) -> Result<Instance, RunError> {
        let image = self.linker.library(LIBRARY_NAME, Compiler::library()).link(name, module)?;
        if image.end() > map::IMAGE.end {
            return Err(RunError::TooLarge);
        }
        let mut cpu = Cpu::new(self.config)?;
        cpu.set_exact_fault_flags(false);
        // The stack lies above 16 MiB.
        if !cpu.model().is_32_bit() || cpu.address_bits() < 32 {
            return Err(RunError::OldModel);
        }
        for range in [image.base()..image.end().next_multiple_of(map::PAGE), map::STACK, map::HEAP] {
            cpu.map_ram(range.start, (range.len() as u32).max(map::PAGE))?;
        }
        cpu.write(image.base(), image.bytes())?;
        cpu.set_sr(0);
        (0..=u8::MAX).for_each(|number| cpu.on_exception(Vector(number), |_, _| Action::Stop));

        let host = Arc::new(Mutex::new(Host::new(self.input, self.output)));
        let shared = Arc::clone(&host);
        cpu.on_exception(Vector::trap(SERVICE_TRAP), move |cpu, _| host::lock(&shared).serve(cpu));
        for (address, routine) in self.routines {
            let shared = Arc::clone(&host);
            cpu.define_function(address, move |cpu| HostCall::run(cpu, &shared, &routine));
        }
        Ok(Instance::new(cpu, image, host))
    }
}
