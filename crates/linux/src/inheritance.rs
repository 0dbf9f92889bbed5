//! Before `main`, Rust's runtime ignores SIGPIPE and opens any closed standard stream. The guest is to
//! inherit neither change.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use crate::host::{self, sys};
use crate::signal::HostAction;

/// The action for SIGPIPE, and whether each standard stream was closed.
static ORIGINAL: OnceLock<(HostAction, [bool; 3])> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE: extern "C" fn() = {
    extern "C" fn note() {
        let is_closed = |fd: i32| sys::fcntl(fd, libc::F_GETFD, 0).run().is_err();
        let (_, were_closed) =
            ORIGINAL.get_or_init(|| (HostAction::of(libc::SIGPIPE), [0, 1, 2].map(is_closed)));
        // The runtime would abort in a root with no /dev/null.
        for _ in were_closed.iter().filter(|&&was_closed| was_closed) {
            _ = sys::openat(libc::AT_FDCWD, c"/dev/null", libc::O_RDWR, 0)
                .run()
                .or_else(|_| sys::eventfd2(0, libc::EFD_NONBLOCK).run());
        }
    }
    note
};

pub fn restore() {
    let Some((pipe_action, were_closed)) = ORIGINAL.get() else { return };
    pipe_action.install(libc::SIGPIPE);
    (0..3).filter(|&fd| were_closed[fd as usize]).for_each(host::close);
}
