//! The options of the engine, for every kind of program that runs on it.

use std::io::{self, Write};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use longword::{Config, Cpu, Model, Optimisation};

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineOptions {
    /// How to execute 68k code [default: native, where the host has a back end]
    #[arg(long)]
    engine: Option<Engine>,
    /// The processor to emulate
    #[arg(long, value_name = "MODEL", default_value = "68040", value_parser = model(), ignore_case = true)]
    cpu: Model,
    /// Print the engine's counters on standard error when the program ends
    #[arg(long)]
    pub stats: bool,
    /// How often a block runs before it is translated [default: 50, or 200 for a kernel]
    #[arg(long, value_name = "RUNS")]
    native_threshold: Option<u32>,
    /// Switch one optimisation off, to find a fault or to measure it
    #[arg(long, value_name = "OPTIMISATION", value_parser = optimisation())]
    without: Vec<Optimisation>,
    /// Cap each code cache at this many KiB; a full one is emptied [default: 65536]
    #[arg(long, value_name = "KIB", value_parser = clap::value_parser!(u32).range(64..=1 << 20))]
    code_cache: Option<u32>,
}

fn model() -> impl TypedValueParser<Value = Model> {
    PossibleValuesParser::new(Model::ALL.iter().map(|known| known.name())).try_map(|name| name.parse())
}

fn optimisation() -> impl TypedValueParser<Value = Optimisation> {
    PossibleValuesParser::new(Optimisation::ALL.iter().map(|known| known.name())).try_map(|name| name.parse())
}

impl EngineOptions {
    pub fn config(&self) -> Config {
        let mut config = Config::new(self.cpu).flat_memory(true).engine(match self.engine {
            Some(Engine::Interpreter) => longword::Engine::Interpreter,
            Some(Engine::Native) | None => longword::Engine::Native,
        });
        if let Some(runs) = self.native_threshold {
            config = config.native_threshold(runs);
        }
        if let Some(kib) = self.code_cache {
            config = config.cache_bytes(kib as usize * 1024);
        }
        self.without.iter().copied().fold(config, Config::without)
    }

    /// The settings for a whole system, much of whose code runs a hundred times and never again.
    pub fn config_for_kernel(&self) -> Config {
        self.config().flat_memory(false).native_threshold(self.native_threshold.unwrap_or(200))
    }

    /// The settings for our own compilers' code. No patch of it brings a dead flag to life, so liveness may ignore
    /// writes.
    pub fn config_for_toolchain(&self) -> Config {
        self.config().notice_code_writes(false)
    }

    /// The options that give another run of this command the same settings.
    #[allow(dead_code, reason = "only hosts that run Linux programs start the command again")]
    pub fn to_arguments(&self) -> impl Iterator<Item = String> {
        let settings = [
            (
                "engine",
                self.engine.and_then(|engine| Some(engine.to_possible_value()?.get_name().to_owned())),
            ),
            ("cpu", Some(self.cpu.to_string())),
            ("native-threshold", self.native_threshold.map(|runs| runs.to_string())),
            ("code-cache", self.code_cache.map(|kib| kib.to_string())),
        ];
        (settings.into_iter().filter_map(|(option, value)| Some(format!("--{option}={}", value?))))
            .chain(self.without.iter().map(|optimisation| format!("--without={}", optimisation.name())))
            .chain(self.stats.then(|| "--stats".into()))
    }

    /// Prints the counters of a CPU whose program has ended, if they were asked for.
    pub fn report(&self, cpu: &Cpu) {
        if self.stats {
            let _ = writeln!(io::stderr(), "{}", cpu.stats());
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    Native,
    Interpreter,
}
