//! The state that survives `execve` and that the host does not keep for us. It travels in an environment
//! variable, which the guest never sees.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::report::Identity;

const PREFIX: &[u8] = b"LONGWORD_HANDOVER=";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handover {
    /// The name by which the guest asked for the program.
    pub name: OsString,
    /// The program, if only a descriptor leads to it.
    pub program: Option<i32>,
    /// The limits on address space and on data.
    pub limits: [[u64; 2]; 2],
    pub report_destination: Identity,
    /// This and the next are the descriptors of [`crate::reserved`].
    pub reports: Option<i32>,
    pub executable: Option<i32>,
}

impl Handover {
    pub fn is_variable(variable: &OsStr) -> bool {
        variable.as_bytes().starts_with(PREFIX)
    }

    /// Encodes it with our process ID, so that a child which inherits the variable ignores it.
    pub fn to_variable(&self) -> OsString {
        let descriptors = [self.program, self.reports, self.executable].map(|fd| fd.unwrap_or(-1) as u64);
        let process = [std::process::id().into()];
        let numbers = [&process[..], self.limits.as_flattened(), &self.report_destination, &descriptors];
        let text: String = numbers.concat().iter().map(|number| format!("{number:x},")).collect();
        OsStr::from_bytes(&[PREFIX, text.as_bytes(), self.name.as_bytes()].concat()).into()
    }

    pub fn from_variable(variable: &OsStr) -> Option<Self> {
        let mut fields = variable.as_bytes().strip_prefix(PREFIX)?.splitn(11, |&byte| byte == b',');
        let mut next = || u64::from_str_radix(str::from_utf8(fields.next()?).ok()?, 16).ok();
        next().filter(|&process| process == std::process::id().into())?;
        let (limits, report_destination) = ([[next()?, next()?], [next()?, next()?]], [next()?, next()?]);
        let [program, reports, executable] = [next()?, next()?, next()?].map(|fd| i32::try_from(fd).ok());
        let name = OsStr::from_bytes(fields.next()?).into();
        Some(Self { name, program, limits, report_destination, reports, executable })
    }
}

#[test]
fn a_handover_survives_its_variable() {
    let handover = Handover {
        name: "a,b".into(),
        program: Some(3),
        limits: [[1, u64::MAX], [2, 3]],
        report_destination: [4, 5],
        reports: None,
        executable: Some(1023),
    };
    assert_eq!(Handover::from_variable(&handover.to_variable()), Some(handover));
    assert_eq!(Handover::from_variable("LONGWORD_HANDOVER=0,0,0,0,0,0,0,0,0,0,other".as_ref()), None);
}
