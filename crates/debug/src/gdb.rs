//! gdb's remote protocol for the 680x0: the order of its registers, and the server's loop.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use gdbstub::arch::Arch;
use gdbstub::stub::state_machine::GdbStubStateMachine as Machine;
use gdbstub::stub::{DisconnectReason, GdbStub, MultiThreadStopReason};
use gdbstub::target::Target;

use crate::Registers;

/// Why the guest has stopped.
pub type Reason = MultiThreadStopReason<u32>;

/// The architecture.
pub enum M68k {}

impl Arch for M68k {
    type Usize = u32;
    type Registers = Registers;
    type BreakpointKind = usize;
    type RegId = ();

    fn target_description_xml() -> Option<&'static str> {
        Some(r#"<target version="1.0"><architecture>m68k</architecture><osabi>GNU/Linux</osabi></target>"#)
    }
}

impl gdbstub::arch::Registers for Registers {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.pc
    }

    fn gdb_serialize(&self, write: impl FnMut(Option<u8>)) {
        let status = [self.sr.into(), self.pc];
        let longs = [&self.general, &status[..], self.float.as_flattened(), &self.float_control].concat();
        longs.into_iter().flat_map(u32::to_be_bytes).map(Some).for_each(write);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        let (mut new, mut sr) = (Self::default(), 0);
        let mut longs = bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes);
        let integers = new.general.iter_mut().chain([&mut sr, &mut new.pc]);
        for register in integers.chain(new.float.as_flattened_mut()).chain(&mut new.float_control) {
            *register = longs.next().ok_or(())?;
        }
        *self = Self { sr: sr as u16, ..new };
        Ok(())
    }
}

/// Declares, in an `impl` of one of `gdbstub`'s traits, that the target has these extensions.
#[macro_export]
macro_rules! supported {
    ($($method:ident $operations:ident)*) => {$(
        fn $method(&mut self) -> Option<$operations<'_, Self>> {
            Some(self)
        }
    )*};
}

/// An event that [`serve`] waits for.
pub enum Event {
    /// gdb has sent this.
    Byte(u8),
    /// gdb has gone.
    Closed,
    /// The guest may have stopped.
    GuestChanged,
}

/// Waits for gdb at a port of the loopback address, which `announce` is told first.
pub fn accept(port: u16, announce: impl FnOnce(SocketAddr)) -> io::Result<TcpStream> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    announce(listener.local_addr()?);
    let (stream, _) = listener.accept()?;
    stream.set_nodelay(true).and(Ok(stream))
}

/// An event for each byte that gdb sends, and then [`Event::Closed`].
pub fn events(stream: &TcpStream) -> impl Iterator<Item = Event> {
    BufReader::new(stream).bytes().map_while(Result::ok).map(Event::Byte).chain([Event::Closed])
}

struct Output<'a>(BufWriter<&'a TcpStream>);

impl gdbstub::conn::Connection for Output<'_> {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        self.0.write_all(&[byte])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Serves gdb until it leaves. Gives nothing if the connection breaks, or carries nonsense.
///
/// `next_event` blocks until there is an event. While the guest runs, `reason_to_stop` is called before each,
/// with a flag that gdb's Ctrl-C sets.
pub fn serve<T: Target<Arch = M68k>>(
    guest: &mut T,
    mut stream: &TcpStream,
    mut next_event: impl FnMut() -> Event,
    mut reason_to_stop: impl FnMut(&mut T, &mut bool) -> Option<Reason>,
) -> Option<DisconnectReason> {
    let mut machine = GdbStub::new(Output(BufWriter::new(stream))).run_state_machine(guest).ok()?;
    let mut interrupted = false;
    loop {
        machine = match machine {
            Machine::Disconnected(mut end) => {
                _ = end.borrow_conn().0.flush();
                if end.get_reason() == DisconnectReason::Kill {
                    // gdb waits for a reply to `vKill`, which `gdbstub` leaves out.
                    _ = stream.write_all(b"$OK#9a");
                }
                return Some(end.get_reason());
            }
            Machine::CtrlCInterrupt(stub) => {
                interrupted = true;
                stub.interrupt_handled(guest, None::<Reason>).ok()?
            }
            Machine::Idle(stub) => match next_event() {
                Event::Byte(byte) => stub.incoming_data(guest, byte).ok()?,
                Event::GuestChanged => stub.into(),
                Event::Closed => return None,
            },
            Machine::Running(mut stub) => {
                stub.borrow_conn().0.flush().ok()?;
                match reason_to_stop(guest, &mut interrupted) {
                    Some(reason) => stub.report_stop(guest, reason).ok()?,
                    None => match next_event() {
                        Event::Byte(byte) => stub.incoming_data(guest, byte).ok()?,
                        Event::GuestChanged => stub.into(),
                        Event::Closed => return None,
                    },
                }
            }
        };
    }
}
