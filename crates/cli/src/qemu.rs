//! The command lines of `qemu-m68k` and of `binfmt_misc`, for when we are called by their names.

use std::ffi::OsString;
use std::path::Path;

use Translation::{Flag, Only, Refused, Value};

use crate::failure::{Failure, Result};
use crate::run::linux::{origin, variable_name};

/// What one of qemu's options becomes.
#[derive(Clone, Copy)]
enum Translation {
    /// Our option of this name, with the same value.
    Value(&'static str),
    /// Our flag of this name.
    Flag(&'static str),
    /// This value is what we do anyway, and any other is refused.
    Only(&'static str),
    /// Why it has no use here, or what to use in its place.
    Refused(&'static str),
}

const PLACEMENT: Translation = Refused("the guest always has a whole 4 GiB of its own");
const LOGGING: Translation = Refused("use -strace, or longword run --hot-code FILE");
const STEPPING: Translation = Refused("use longword run --engine interpreter, or -g PORT");

/// Each option of qemu's, and the variable that gives it a default.
const OPTIONS: [(&str, &str, Translation); 22] = [
    ("L", "QEMU_LD_PREFIX", Value("-L")),
    ("E", "QEMU_SET_ENV", Value("-E")),
    ("U", "QEMU_UNSET_ENV", Value("-U")),
    ("0", "QEMU_ARGV0", Value("-0")),
    ("g", "QEMU_GDB", Value("-g")),
    ("cpu", "QEMU_CPU", Value("--cpu")),
    ("s", "QEMU_STACK_SIZE", Value("--stack-size")),
    ("r", "QEMU_UNAME", Value("--kernel-release")),
    ("strace", "QEMU_STRACE", Flag("--strace")),
    ("perfmap", "QEMU_PERFMAP", Flag("--perf-map")),
    ("version", "QEMU_VERSION", Flag("--version")),
    ("p", "QEMU_PAGESIZE", Only("4096")),
    ("B", "QEMU_GUEST_BASE", PLACEMENT),
    ("R", "QEMU_RESERVED_VA", PLACEMENT),
    ("d", "QEMU_LOG", LOGGING),
    ("dfilter", "QEMU_DFILTER", LOGGING),
    ("D", "QEMU_LOG_FILENAME", Refused("reports go to standard error")),
    ("trace", "QEMU_TRACE", LOGGING),
    ("singlestep", "QEMU_SINGLESTEP", STEPPING),
    ("one-insn-per-tb", "QEMU_ONE_INSN_PER_TB", STEPPING),
    ("seed", "QEMU_RAND_SEED", Refused("random bytes come from the host")),
    ("plugin", "QEMU_PLUGIN", Refused("qemu's plugins need qemu")),
];

/// This process's command line, in our spelling.
pub fn command_line() -> Result<Vec<OsString>> {
    let words: Vec<_> = std::env::args_os().collect();
    // Whoever starts a set-user-ID program must not choose its libraries, or open it to a debugger.
    let variable = |name| std::env::var_os(name).filter(|_| !origin::is_privileged());
    match words.first().and_then(|path| Path::new(path).file_name()?.to_str()) {
        name if name == Some("m68k-binfmt-P") || origin::name_is_preserved() => {
            from_binfmt(&words[1..], variable)
        }
        _ if origin::is_opened_by_binfmt() => {
            from_binfmt(&[words.get(1..2).unwrap_or_default(), &words[1..]].concat(), variable)
        }
        Some("qemu-m68k" | "qemu-m68k-static") => translate(&words[1..], variable),
        _ => Ok(words),
    }
}

/// Our options so far, of which a later one overrides an earlier one.
#[derive(Default)]
struct Settings(Vec<(&'static str, Option<OsString>)>);

impl Settings {
    fn from_variables(variable: impl Fn(&'static str) -> Option<OsString>) -> Result<Self> {
        let mut settings = Self::default();
        for (_, name, translation) in OPTIONS {
            // A chroot inherits the variable but lacks its folder, so a missing sysroot is ignored.
            let applies = |value: &OsString| {
                !value.is_empty() && (name != "QEMU_LD_PREFIX" || Path::new(value).is_dir())
            };
            variable(name)
                .filter(applies)
                .map(|value| settings.apply(name, translation, value))
                .transpose()?;
        }
        Ok(settings)
    }

    /// `name` is that of the option or the variable, as the user gave it.
    fn apply(&mut self, name: &str, translation: Translation, value: OsString) -> Result {
        match translation {
            Value("--cpu") if value == "help" => self.apply(name, Flag("--help"), value)?,
            Value(option) => self.add(option, value),
            Flag(option) => {
                self.0.retain(|(old, _)| *old != option);
                self.0.push((option, None));
            }
            Only(ours) if value == ours => {}
            Only(ours) => return Err(Failure::new(name, format!("not supported with any value but {ours}"))),
            Refused(advice) => return Err(Failure::new(name, format!("not supported; {advice}"))),
        }
        Ok(())
    }

    /// Our command line, with these options before `rest`.
    fn into_command_line(self, rest: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
        if self.0.iter().any(|(option, _)| *option == "--version") {
            return vec!["longword".into(), "--version".into()];
        }
        let options = self.0.into_iter().flat_map(|(option, value)| [option.into()].into_iter().chain(value));
        ["longword".into(), "run".into()].into_iter().chain(options).chain(rest).collect()
    }

    fn add(&mut self, option: &'static str, value: OsString) {
        let is_about_variable = |option| matches!(option, "-E" | "-U");
        let values = match (option, value.to_str()) {
            ("-E" | "-U", Some(list)) => list.split(',').map(OsString::from).collect(),
            ("--cpu", Some("any")) => vec!["68040".into()],
            ("--cpu", Some(model)) => vec![model.trim_start_matches('m').into()],
            _ => vec![value],
        };
        for value in values {
            self.0.retain(|(old, old_value)| match is_about_variable(option) {
                true => {
                    !is_about_variable(old)
                        || old_value.as_deref().map(variable_name) != Some(variable_name(&value))
                }
                false => *old != option,
            });
            self.0.push((option, Some(value)));
        }
    }
}

/// With flag P, the program's path is followed by all of its arguments, from its name on.
fn from_binfmt(
    words: &[OsString],
    variable: impl Fn(&'static str) -> Option<OsString>,
) -> Result<Vec<OsString>> {
    let [path, name, arguments @ ..] = words else {
        return Err(Failure::new(
            "m68k-binfmt-P",
            "expected PROGRAM ARGV0 [ARG]..., as binfmt_misc gives them",
        ));
    };
    let mut settings = Settings::from_variables(variable)?;
    settings.add("-0", name.clone());
    Ok(settings.into_command_line(["--".into(), path.clone()].into_iter().chain(arguments.iter().cloned())))
}

fn translate(
    mut words: &[OsString],
    variable: impl Fn(&'static str) -> Option<OsString>,
) -> Result<Vec<OsString>> {
    let mut settings = Settings::from_variables(variable)?;
    while let [word, rest @ ..] = words
        && let Some(given) = word.to_str()
        && let Some(name) = given.strip_prefix("--").or(given.strip_prefix('-'))
    {
        let known = OPTIONS.iter().find(|(known, ..)| *known == name).map(|(.., translation)| *translation);
        let (translation, value);
        (translation, value, words) = match (known, rest) {
            (Some(translation @ (Flag(_) | Refused(_))), _) => (translation, OsString::new(), rest),
            (Some(translation), [value, rest @ ..]) => (translation, value.clone(), rest),
            (Some(_), []) => return Err(Failure::new(given, "needs a value")),
            _ if name == "help" => (Flag("--help"), OsString::new(), rest),
            // The rest is read as our own command line, which refuses what it does not know.
            _ => break,
        };
        settings.apply(given, translation, value)?;
    }
    Ok(settings.into_command_line(words.iter().cloned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    fn shown(outcome: Result<Vec<OsString>>) -> String {
        outcome.map_or_else(
            |failure| format!("{failure:?}"),
            |words| words.join(" ".as_ref()).display().to_string(),
        )
    }

    fn cpu(name: &str) -> Option<OsString> {
        (name == "QEMU_CPU").then(|| "m68020".into())
    }

    #[test]
    fn qemus_options_become_ours_and_the_guests_stay() {
        for (line, expected) in [
            ("-strace --L /a prog -cpu x", "longword run --cpu 68020 --strace -L /a prog -cpu x"),
            ("-E A=1,B=2 -U A -cpu m68030 -- -p", "longword run -E B=2 -U A --cpu 68030 -- -p"),
            ("-s 16M -r 5.1 -p 4096 a", "longword run --cpu 68020 --stack-size 16M --kernel-release 5.1 a"),
            ("-version", "longword --version"),
        ] {
            assert_eq!(shown(translate(&words(line), cpu)), expected);
        }
    }

    #[test]
    fn what_cannot_work_is_refused_by_its_name() {
        for (option, name, _) in
            OPTIONS.into_iter().filter(|(.., translation)| matches!(translation, Only(_) | Refused(_)))
        {
            let by_option = shown(translate(&words(&format!("-{option} 1 a")), cpu));
            let by_variable = shown(translate(&words("a"), |asked| (asked == name).then(|| "1".into())));
            assert!(by_option.contains(&format!("-{option}: not supported")), "{by_option}");
            assert!(by_variable.contains(&format!("{name}: not supported")), "{by_variable}");
        }
    }

    #[test]
    fn binfmt_misc_gives_no_options() {
        assert_eq!(
            shown(from_binfmt(&words("-L -sh -g 1"), cpu)),
            "longword run --cpu 68020 -0 -sh -- -L -g 1"
        );
    }
}
