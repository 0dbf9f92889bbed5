//! The stub for gdb, by its packets.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::thread;

use longword_virt::{Ending, wait_for_gdb};

use crate::guest::{CODE, Guest, RECORDS};
use crate::support::Rig;

/// Sends a packet, and gives the data of the reply.
fn request(gdb: &mut BufReader<TcpStream>, packet: &str) -> String {
    let checksum = packet.bytes().fold(0, u8::wrapping_add);
    gdb.get_mut().write_all(format!("${packet}#{checksum:02x}").as_bytes()).unwrap();
    let mut reply = Vec::new();
    gdb.skip_until(b'$').and_then(|_| gdb.read_until(b'#', &mut reply)).unwrap();
    String::from_utf8_lossy(&reply).trim_end_matches('#').into()
}

#[test]
fn breakpoint_and_watchpoint_packets_are_idempotent() {
    let mut rig = Rig::new(&Guest::new().write(RECORDS, 1).finish());
    let mut client = None;
    let connection = wait_for_gdb(0, |address| client = Some(TcpStream::connect(address).unwrap())).unwrap();
    let session = thread::spawn(move || {
        let mut gdb = BufReader::new(client.unwrap());
        for point in [format!("0,{CODE:x},2"), format!("2,{RECORDS:x},4")] {
            // A repeated removal, and then a repeated insertion that one removal undoes.
            for command in "ZzzZZz".chars() {
                assert_eq!(request(&mut gdb, &format!("{command}{point}")), "OK", "{command}{point}");
            }
        }
        request(&mut gdb, "c")
    });
    assert_eq!(rig.machine.debug(connection).unwrap(), Ending::PowerOff);
    assert_eq!(session.join().unwrap(), "W00");
}
