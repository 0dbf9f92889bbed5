//! Signal information, in the host's layout and the guest's.

use crate::abi::SignalInfo;
use crate::host::HostInfo;
use crate::kick::Kick;

/// Which of the host's fields each of the guest's is.
fn layout(signal: i32, code: i32) -> &'static [usize] {
    const LAST_POLL_CODE: i32 = 6;
    match (signal, code) {
        // The process, its user, its status and two times.
        (libc::SIGCHLD, 1..libc::SI_KERNEL) => &[0, 1, 2, 4, 6],
        // The address.
        _ if is_fault(signal, code) => &[0],
        // The events and the descriptor.
        (_, libc::SI_SIGIO | 1..=LAST_POLL_CODE) => &[0, 2],
        // The sender and its user, or a timer and its overruns; then a value.
        _ => &[0, 1, 2],
    }
}

/// The host and the engine would take a queued signal with a fault's `si_code` for a real fault, so this is
/// subtracted from such a code in transit.
const ESCAPE_OFFSET: i32 = 0x1000;

pub fn is_fault(signal: i32, code: i32) -> bool {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    [SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV].contains(&signal) && code > 0
}

impl HostInfo {
    /// The kick, if this signal is one.
    pub fn kick(&self) -> Option<Kick> {
        Kick::from_signal(self.signal, self.code, self.fields[3])
    }

    pub fn has_fault_code(&self) -> bool {
        is_fault(self.signal, self.code)
    }

    /// The address of a fault.
    pub fn address(&self) -> usize {
        (self.fields[1] as usize) << 32 | self.fields[0] as usize
    }

    /// Hides a fault's `si_code` from the host, until [`Self::to_guest`] restores it.
    pub fn escaped(self) -> Self {
        let code =
            if self.has_fault_code() { self.code.min(ESCAPE_OFFSET / 2) - ESCAPE_OFFSET } else { self.code };
        Self { code, ..self }
    }

    pub fn to_guest(mut self) -> SignalInfo {
        if (-ESCAPE_OFFSET..=-ESCAPE_OFFSET / 2).contains(&self.code) {
            self.code += ESCAPE_OFFSET;
        }
        let mut info = SignalInfo::new(self.signal, self.code, 0);
        info.si_errno = self.errno;
        layout(self.signal, self.code)
            .iter()
            .zip(&mut info._fields)
            .for_each(|(&index, field)| *field = self.fields[index]);
        info
    }

    pub fn from_guest(info: &SignalInfo) -> Self {
        let mut host =
            Self { signal: info.si_signo, errno: info.si_errno, code: info.si_code, ..Self::default() };
        layout(host.signal, host.code)
            .iter()
            .zip(info._fields)
            .for_each(|(&index, field)| host.fields[index] = field);
        host
    }
}

impl SignalInfo {
    pub fn new(si_signo: i32, si_code: i32, address: u32) -> Self {
        let mut info = Self { si_signo, si_errno: 0, si_code, _fields: [0; 29] };
        info._fields[0] = address;
        info
    }
}
