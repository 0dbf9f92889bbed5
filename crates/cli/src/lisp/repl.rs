//! The console of a terminal, with line editing and history. Any runtime can use it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use longword_diagnostic::printable;
use longword_lisp::{Awaiting, Channel, Console};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Config, DefaultEditor};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

/// How much of an error message is buffered, since it may print a list of any size.
const MAX_HELD_BYTES: usize = 1 << 16;

pub struct Repl {
    history: DefaultHistory,
    unread: VecDeque<u8>,
    message: Vec<u8>,
    /// The channel that has left a line unfinished on standard output.
    open_line: Option<Channel>,
    /// Set by Ctrl-C while a form runs. At a prompt, the editor takes the key itself.
    interrupt: Arc<AtomicBool>,
}

impl Repl {
    pub fn new() -> io::Result<Self> {
        let interrupt = Arc::default();
        // Compiled code does not look for an interrupt, so one that comes on top of another ends the command.
        flag::register_conditional_default(SIGINT, Arc::clone(&interrupt))?;
        flag::register(SIGINT, Arc::clone(&interrupt))?;
        Ok(Self {
            history: DefaultHistory::new(),
            unread: VecDeque::new(),
            message: Vec::new(),
            open_line: None,
            interrupt,
        })
    }

    fn finish_line(&mut self) -> io::Result<()> {
        self.open_line.take().map_or(Ok(()), |_| writeln!(io::stdout()))
    }

    /// `None` ends the input: at the first prompt the session, and at any other just the datum.
    fn read_line(&mut self, awaiting: Awaiting) -> io::Result<Option<String>> {
        let prompt = match awaiting {
            Awaiting::Form => "lisp> ",
            Awaiting::Datum => "read> ",
            _ => "  ... ",
        };
        self.finish_line()?;
        // An editor keeps SIGINT to itself for as long as it lives.
        let (config, history) =
            (Config::builder().auto_add_history(true).build(), std::mem::take(&mut self.history));
        let mut editor = DefaultEditor::with_history(config, history).map_err(io::Error::other)?;
        let line = editor.readline(prompt);
        self.history = std::mem::take(editor.history_mut());
        self.interrupt.store(false, Ordering::Relaxed);
        match line {
            Ok(line) => Ok(Some(line)),
            Err(ReadlineError::Interrupted) if awaiting == Awaiting::Form => Ok(Some(String::new())),
            Err(ReadlineError::Interrupted | ReadlineError::Eof) => Ok(None),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

impl Console for Repl {
    fn read(&mut self, awaiting: Awaiting) -> io::Result<Option<u8>> {
        if self.unread.is_empty()
            && let Some(line) = self.read_line(awaiting)?
        {
            self.unread.extend(line.bytes().chain([b'\n']));
        }
        Ok(self.unread.pop_front())
    }

    fn take_interrupt(&mut self) -> bool {
        let is_interrupted = self.interrupt.swap(false, Ordering::Relaxed);
        if is_interrupted {
            self.unread.clear();
            // The terminal has echoed `^C`.
            self.open_line = Some(Channel::Output);
        }
        is_interrupted
    }

    fn write(&mut self, channel: Channel, bytes: &[u8]) -> io::Result<()> {
        if self.open_line != Some(channel) {
            self.finish_line()?;
        }
        if channel != Channel::Error {
            self.open_line = bytes.last().map_or(self.open_line, |&last| (last != b'\n').then_some(channel));
            return io::stdout().write_all(bytes);
        }
        self.message.extend(bytes);
        let is_whole = self.message.pop_if(|last| *last == b'\n').is_some();
        if is_whole || self.message.len() > MAX_HELD_BYTES {
            let message = std::mem::take(&mut self.message);
            let end = if is_whole { "\n" } else { "" };
            write!(io::stderr(), "{}{end}", printable(&String::from_utf8_lossy(&message)))?;
        }
        Ok(())
    }
}
