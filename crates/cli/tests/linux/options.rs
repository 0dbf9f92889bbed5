//! The options for Linux programs, and the command's place in other people's builds.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Folder;
use crate::tools::{CROSS, ENGINES, LONGWORD, bounded, compile, folder_with, output_of, source};

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn the_name_and_the_environment_can_be_set_in_our_spelling_and_in_qemus() {
    let folder = folder_with("echo.c", &[]);
    symlink(LONGWORD, folder.path("qemu-m68k")).unwrap();
    for line in [
        "run -0 name -E A=1 -E B=2 -U C --cpu 68020 program -E x",
        "-0 name -E A=1,B=2 -U C -cpu m68020 -L /usr/m68k-linux-gnu program -E x",
    ] {
        let mut command = bounded(if line.starts_with("run") { LONGWORD } else { "./qemu-m68k" }, &folder);
        command.args(line.split(' ')).envs([("A", "old"), ("C", "3"), ("D", "4")]);
        assert_eq!(output_of(&mut command), "[name][-E][x]{D=4}{A=1}{B=2}");
    }
}

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn qemus_release_and_stack_size_reach_the_guest_and_its_children() {
    let folder = folder_with("tool.c", &[]);
    symlink(LONGWORD, folder.path("qemu-m68k")).unwrap();
    let line = "-r 5.1.2 -s 32M program release stack spawn:program:release exec:program:stack";
    let output = output_of(bounded("./qemu-m68k", &folder).args(line.split(' ')));
    assert_eq!(output, "5.1.2 ok\n33554432 ok\n5.1.2 ok\nok\n33554432 ok\n");
}

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn a_script_goes_to_its_interpreter_in_the_sysroot_or_on_the_host() {
    let folder = folder_with("echo.c", &["-static"]);
    folder.write("guest", "#!/program -a b\n").write("host", "#!/bin/sh\necho $1\n");
    fs::set_permissions(folder.path("host"), fs::Permissions::from_mode(0o700)).unwrap();
    assert!(folder.succeed(&["run", "-L", ".", "guest", "c"]).starts_with("[/program][-a b][guest][c]"));
    assert_eq!(folder.succeed(&["run", "host", "c"]), "c\n");
}

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn a_missing_loader_or_library_is_named_with_the_paths_tried() {
    let folder = folder_with("echo.c", &[]);
    let root = folder.path("").canonicalize().unwrap().display().to_string();
    let expected = format!(
        "longword: program: no dynamic loader at {root}/lib/ld.so.1 or /lib/ld.so.1; \
         name the guest's root folder with -L\n"
    );
    assert_eq!(folder.fail(&["run", "-L", ".", "program"]), expected);
    let from_variable = folder.command(&["run", "program"]).env("QEMU_LD_PREFIX", &root).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&from_variable.stderr), expected);
    assert!(folder.fail(&["run", "-L", "absent", "program"]).contains("cannot use absent as the sysroot"));

    compile(CROSS, "library.c", &["-shared", "-fPIC", "-DVALUE=1"], &folder.path("libone.so"));
    compile(CROSS, "project/linked.c", &["-L", &root, "-lone"], &folder.path("linked"));
    let output = folder.command(&["run", "linked", "3"]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(127));
    assert!(
        message.contains("/usr/m68k-linux-gnu/lib/libone.so") && message.contains("with -L"),
        "{message}"
    );
    folder.succeed(&["run", "-E", "LD_LIBRARY_PATH=.", "linked", "3"]);
}

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn a_loader_for_another_machine_is_named() {
    let folder = folder_with("echo.c", &[]);
    fs::create_dir(folder.path("lib")).unwrap();
    symlink(LONGWORD, folder.path("lib/ld.so.1")).unwrap();
    let message = folder.fail(&["run", "-L", ".", "program"]);
    assert!(message.starts_with("longword: program: its dynamic loader /"), "{message}");
    assert!(message.contains("/lib/ld.so.1: an ELF file for "), "{message}");
}

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn strace_shows_calls_with_their_arguments_and_results() {
    let output =
        folder_with("echo.c", &[]).command(&["run", "--strace", "program"]).env_clear().output().unwrap();
    let trace = String::from_utf8(output.stderr).unwrap();
    for part in [
        r#" openat(-100, "/lib/libc.so.6", 0xa0000, 0) = 3"#,
        "= -1 errno=2 (No such file or directory)",
        ", 9) = 9\n",
    ] {
        assert!(trace.contains(part), "no {part} in\n{trace}");
    }
    assert!(trace.ends_with(" exit_group(0)\n"), "{trace}");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn hot_code_is_named_for_perf_and_listed_beside_its_host_code() {
    let folder = folder_with("echo.c", &[]);
    let mut command = folder.command(&["run", "--perf-map", "--hot-code", "listing", "program"]);
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let (map, listing) =
        (fs::read_to_string(&path).unwrap(), fs::read_to_string(folder.path("listing")).unwrap());
    fs::remove_file(path).unwrap();
    let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
    let ranges = map.lines().filter_map(|line| line.strip_suffix(" busy")?.split_once(' '));
    let ranges: Vec<_> = ranges.map(|(start, size)| hex(start)..hex(start) + hex(size)).collect();
    let line = listing.lines().find(|line| line.contains("eori.l #$12345678")).unwrap();
    let (address, host_code) = line.split_once("| ").unwrap().1.split_once(' ').unwrap();
    assert!(
        host_code.contains("12345678h") && ranges.iter().any(|range| range.contains(&hex(address))),
        "{line}\n{map}"
    );
}

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn signal_frames_are_those_of_m68k_linux() {
    let folder = folder_with("frames.c", &[]);
    for engine in ENGINES {
        assert_eq!(
            folder.succeed(&["run", engine, "program"]),
            "4 16 1234 15 4afc\n111 1.5\n4 1 1234 15 1.5 1\n222 4.5\n"
        );
    }
}

#[test]
#[ignore = "needs cmake, make and gcc-m68k-linux-gnu"]
fn ctest_runs_a_cross_compiled_project() {
    let folder = Folder::new();
    let emulator = format!("-DCMAKE_CROSSCOMPILING_EMULATOR={LONGWORD};run");
    let settings = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_C_COMPILER=m68k-linux-gnu-gcc", &emulator];
    output_of(bounded("cmake", &folder).args(settings).arg(source("project")));
    output_of(bounded("cmake", &folder).args(["--build", "."]));
    assert!(output_of(&mut bounded("ctest", &folder)).contains("100% tests passed, 0 tests failed out of 2"));
}

#[test]
#[ignore = "needs cmake, make, gdb-multiarch and gcc-m68k-linux-gnu"]
fn the_commands_of_the_manual_work() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/linux.md")).unwrap();
    let blocks: String =
        manual.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let free_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let folder = Folder::new();
    symlink(LONGWORD, folder.path("longword")).unwrap();
    let script = format!("PATH=$PWD:$PATH\n{}wait", blocks.replace("1234", &free_port.to_string()));
    let output = output_of(bounded("sh", &folder).args(["-ec", &script]));
    assert_eq!(output.lines().filter(|&line| line == "hello").count(), 4, "{output}");
    assert!(output.contains("100% tests passed") && output.contains("#0  main () at hello.c:2"), "{output}");
}
