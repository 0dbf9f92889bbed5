//! Times loading a Fasload file of mixed records, beside reading its text and beside CMUCL.
//!
//! Each run is a new process that starts from the file, so it pays for its I/O and its page faults.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use longword_diagnostic::Source;
use longword_fasl::{Dialect, Heap, dump_source, read, record};

const RECORDS: usize = 75_000;
const RUNS: usize = 5;

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    if let [_, file] = &arguments[..] {
        return measure(Path::new(file));
    }
    let folder = std::env::current_exe().unwrap().with_file_name("records");
    fs::create_dir_all(&folder).unwrap();
    println!("| Records | Input | Size | Longword | Peak memory | CMUCL |\n|---:|---|---:|---:|---:|---:|");
    for count in [RECORDS, 10 * RECORDS] {
        let source = Source::new("records", records(count)).unwrap();
        let (text, fasl) = (folder.join("records.lisp"), folder.join("records.fasl"));
        fs::write(&text, source.text()).unwrap();
        fs::write(&fasl, dump_source(&source, Dialect::Unicode).unwrap()).unwrap();
        let files = [text.as_path(), fasl.as_path()];
        let ours = best(files.map(longword));
        // CMUCL's default heap is too small for the larger file.
        let theirs = (count == RECORDS).then(|| best(files.map(cmucl)));
        for (index, name) in ["text", "Fasload"].into_iter().enumerate() {
            let size = fs::metadata(files[index]).unwrap().len() as f64 / 1e6;
            let (time, memory) = (ours[index][0], ours[index][1]);
            let cmucl = theirs.as_ref().map_or(String::new(), |each| format!("{:.0} ms", each[index][0]));
            println!("| {count} | {name} | {size:.1} MB | {time:.0} ms | {memory:.0} MB | {cmucl} |");
        }
        println!("| {count} | text ÷ Fasload | | {:.1} | | |", ours[0][0] / ours[1][0]);
    }
    fs::remove_dir_all(folder).unwrap();
}

/// Prints the milliseconds that a file takes to bring into a heap, and the peak memory in MB.
fn measure(file: &Path) {
    let started = Instant::now();
    let mut heap = Heap::new();
    if file.extension().unwrap() == "fasl" {
        black_box(record(&fs::read(file).unwrap(), None, &mut heap).unwrap());
    } else {
        black_box(read(&Source::open(file).unwrap(), &mut heap).unwrap());
    }
    let elapsed = started.elapsed();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak: f64 =
        status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).unwrap().parse().unwrap();
    println!("{} {}", elapsed.as_secs_f64() * 1e3, peak * 1024.0 / 1e6);
}

/// CMUCL timing its own `LOAD` of a Fasload file, or `READ` of a text, without collecting garbage.
fn cmucl(file: &Path) -> Command {
    let action = if file.extension().unwrap() == "fasl" { "(load file)" } else { "(read (open file))" };
    let form = format!(
        "(flet ((now () (multiple-value-bind (ok s us) (unix:unix-gettimeofday) ok (+ (* s 1000) (/ us 1000)))))
           (ext:gc-off)
           (let ((file {file:?}) (started (now))) {action} (format t \"~,1F~%\" (- (now) started)) (quit)))"
    );
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "60", "cmucl"]);
    command.args(["-noinit", "-nositeinit", "-quiet", "-batch", "-eval", &form]).stdin(Stdio::null());
    command
}

fn longword(file: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(file);
    command
}

/// The numbers that each command prints, from its run in which the first is least. The commands take turns, so
/// that a busy spell of the machine slows both.
fn best(mut commands: [Command; 2]) -> [Vec<f64>; 2] {
    let rounds: Vec<_> = (0..RUNS).map(|_| commands.each_mut().map(numbers)).collect();
    [0, 1].map(|index| {
        rounds.iter().map(|round| &round[index]).min_by(|a, b| a[0].total_cmp(&b[0])).unwrap().clone()
    })
}

fn numbers(command: &mut Command) -> Vec<f64> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "scripts/checks/fasl installs CMUCL: {output:?}");
    String::from_utf8_lossy(&output.stdout).split_whitespace().map(|word| word.parse().unwrap()).collect()
}

fn records(count: usize) -> String {
    const WORDS: [&str; 8] =
        ["amber", "basalt", "cobalt", "dolomite", "emery", "feldspar", "garnet", "halite"];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = String::from("(defparameter *records* '(\n");
    for id in 0..count {
        let [first, second, third] = [(); 3].map(|()| WORDS[rng.usize(..WORDS.len())]);
        let (weight, serial, kind) = (rng.f64() * 1000.0, rng.u64(..1 << 40), rng.u8(..200));
        let readings = [(); 5].map(|()| rng.i16(-999..9999).to_string()).join(" ");
        let name = format!("\"{first} {}\"", rng.u16(..));
        text += &format!("(:id {id} :name {name} :weight {weight:.9}d0 :serial {serial} ");
        text += &format!("kind-{kind} ({second} {third}) #({readings}))\n");
    }
    text + "))\n"
}
