//! The connection to gdb, and the thread that serves it.

use std::io;
use std::net::TcpStream;
use std::os::fd::AsRawFd;
use std::sync::{Condvar, Mutex, mpsc};
use std::thread;

use gdbstub::common::{Signal, Tid};
use gdbstub::stub::DisconnectReason;
use longword_debug::gdb::{self, Event, Reason};

use super::signals::gdb_signal;
use super::target::Guest;
use super::{Cause, Debuggee, Debugger, End, Session, State, libraries};
use crate::host::{self, Word, sys};
use crate::process::Process;
use crate::sync::lock;
use crate::{report, signal};

/// Waits for gdb to connect.
pub fn accept(port: u16) -> io::Result<TcpStream> {
    gdb::accept(port, |address| report::line(format_args!("longword: waiting for gdb at {address}")))
}

/// Starts the server, and gives the state of the first thread, which stops before its first instruction.
pub fn serve(process: &'static Process, stream: TcpStream) -> io::Result<Debuggee> {
    let (events, inbox) = mpsc::channel();
    let session =
        Mutex::new(Session { halting: true, libraries: libraries::list(process), ..Session::default() });
    let debugger: &'static _ =
        Box::leak(Box::new(Debugger { process, session, changed: Condvar::new(), events }));
    let (stream, (moved, has_moved)): (&'static _, _) = (Box::leak(Box::new(stream)), mpsc::channel());
    thread::Builder::new().spawn(move || {
        signal::block_all();
        _ = moved.send(keep_only(stream.as_raw_fd() as Word));
        let read = move || {
            signal::block_all();
            _ = gdb::events(stream).try_for_each(|event| debugger.events.send(event));
        };
        if thread::Builder::new().spawn(read).is_ok() {
            drop(debugger.halt());
            let next_event = || inbox.recv().unwrap_or(Event::Closed);
            let end = gdb::serve(&mut Guest::new(debugger), stream, next_event, reason_to_stop);
            if end == Some(DisconnectReason::Kill) {
                host::raise(libc::SIGKILL);
            }
        }
        _ = stream.shutdown(std::net::Shutdown::Write);
        let mut session = lock(&debugger.session);
        (session.breakpoints, session.watchpoints) = Default::default();
        session.detached = true;
        debugger.changed.notify_all();
    })?;
    if has_moved.recv() == Ok(true) {
        host::close(stream.as_raw_fd());
    }
    Ok(Debuggee::new(debugger))
}

/// Gives this thread a table of descriptors with just this one, which the guest then can neither see nor
/// close. Linux before 5.9 cannot.
fn keep_only(fd: Word) -> bool {
    let close = |first: Word, last: Word, flags: Word| sys::close_range(first, last, flags).run().is_ok();
    close(fd + 1, u32::MAX as Word, libc::CLOSE_RANGE_UNSHARE as Word) && (fd == 0 || close(0, fd - 1, 0))
}

/// The stop to report to gdb, if any. All threads have then stopped.
fn reason_to_stop(guest: &mut Guest, interrupted: &mut bool) -> Option<Reason> {
    let greatest = |session: &Session| {
        let awaited = session.threads.iter().filter(|&(&id, _)| guest.was_resumed(id));
        awaited
            .filter_map(
                |(&id, state)| {
                    if let State::Stopped(_, cause) = state { Some(((*cause)?, id)) } else { None }
                },
            )
            .max()
    };
    let session = lock(&guest.debugger.session);
    if !*interrupted && session.end.is_none() && !session.is_all_stopped() && greatest(&session).is_none() {
        return None;
    }
    drop(session);
    let mut session = guest.debugger.halt();
    match session.end {
        Some(End::Status(status)) => return Some(Reason::Exited(status as u8)),
        Some(End::Signal(signal)) => return Some(Reason::Terminated(gdb_signal(signal))),
        None => {}
    }
    let found = greatest(&session);
    let id = found.map(|(_, id)| id).or(session.threads.keys().next().copied())?;
    for (&other, state) in &mut session.threads {
        if let State::Stopped(_, cause) = state {
            cause.take_if(|cause| other == id && found.is_some() || !cause.stays_pending());
        }
    }
    let tid = Tid::new(id as usize)?;
    let signal = match found.map(|(cause, _)| cause) {
        Some(Cause::Breakpoint) => return Some(Reason::SwBreak(tid)),
        Some(Cause::Libraries) => return Some(Reason::Library(tid)),
        Some(Cause::Watch(trigger)) => return Some(trigger.reason(tid)),
        Some(Cause::Step) => Signal::SIGTRAP,
        Some(Cause::Signal(signal)) => gdb_signal(signal),
        None if std::mem::take(interrupted) => Signal::SIGINT,
        // The only thread that was resumed has ended.
        None => Signal::SIGZERO,
    };
    Some(Reason::SignalWithThread { tid, signal })
}
