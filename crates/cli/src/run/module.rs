//! Running a module, or *1 source.

use std::collections::HashSet;
use std::env;
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use longword_module::Module;
use longword_star::{Compiler, Loader, RunError};

use crate::engine::EngineOptions;
use crate::failure::{Failure, InFile, Result};
use crate::input::{Input, Kind};

/// The folders in which needed modules are looked for, after the program's own.
const SEARCH_PATH: &str = "LONGWORD_PATH";

pub fn run(input: Input, engine: &EngineOptions) -> Result<ExitCode> {
    let path = input.path;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let folders = folders(path);
    let mut loader = folders.iter().fold(Loader::new(engine.config()), Loader::search);
    if !io::stdout().is_terminal() {
        loader = loader.output(BufWriter::with_capacity(64 << 10, io::stdout()));
    }
    let is_source = input.kind == Kind::Star;
    let module = module_of(input)?;
    if is_source {
        loader = supply_sources(loader, &module, &folders)?;
    }
    let mut instance = loader.load(&name, module).in_file(path)?;
    let outcome = instance.run();
    engine.report(instance.cpu());
    match outcome {
        Ok(status) => Ok((status as u8).into()),
        Err(RunError::Fault(fault)) => Err(Failure::Fault(path.into(), fault)),
        Err(RunError::Output(error)) => Err(Failure::writing("standard output", error)),
        Err(error) => Err(Failure::new(path, error)),
    }
}

fn folders(program: &Path) -> Vec<PathBuf> {
    let own = program.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let others = env::var_os(SEARCH_PATH).unwrap_or_default();
    [own.into()]
        .into_iter()
        .chain(env::split_paths(&others).filter(|folder| folder != Path::new("")))
        .collect()
}

fn module_of(input: Input) -> Result<Module> {
    let path = input.path;
    match input.kind {
        Kind::Star => {
            Compiler::new().module(&[input.source()?]).map_err(|error| Failure::compiling(path, error))
        }
        _ => Module::read(&input.bytes()?).in_file(path),
    }
}

/// Compiles each needed module that is first found as source, which is preferred since a module may be stale.
fn supply_sources(mut loader: Loader, root: &Module, folders: &[PathBuf]) -> Result<Loader> {
    let (mut pending, mut seen) = (root.needs.clone(), HashSet::new());
    while let Some(name) = pending.pop() {
        let files =
            |folder: &PathBuf| ["star", "lwm"].map(|extension| folder.join(format!("{name}.{extension}")));
        if seen.insert(name.clone())
            && let Some(path) = folders.iter().flat_map(files).find(|path| path.is_file())
        {
            let module = module_of(Input::open(&path)?)?;
            pending.extend(module.needs.iter().cloned());
            loader = loader.supply(&name, module);
        }
    }
    Ok(loader)
}
