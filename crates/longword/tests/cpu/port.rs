//! A device that notes each access.

use longword::{BusError, Device, Width};

use crate::rig::Rig;

pub const PORT: u32 = 0x2_0000;
pub const PORT_BYTES: u32 = 0x100;

/// Memory in which each byte at first holds its own offset.
struct Port {
    bytes: Vec<u8>,
    accesses: Vec<String>,
}

fn letter(width: Width) -> char {
    match width {
        Width::Byte => 'b',
        Width::Word => 'w',
        Width::Long => 'l',
    }
}

impl Device for Port {
    fn read(&mut self, offset: u32, width: Width) -> Result<u32, BusError> {
        self.accesses.push(format!("{offset:x}.{}", letter(width)));
        Ok(self.bytes[offset as usize..][..width as usize]
            .iter()
            .fold(0, |value, &byte| value << 8 | u32::from(byte)))
    }

    fn write(&mut self, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        self.accesses.push(format!("{offset:x}.{}={value:x}", letter(width)));
        let data = &value.to_be_bytes()[4 - width as usize..];
        self.bytes[offset as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }
}

impl Rig {
    /// Puts a new device at [`PORT`], whose first bytes are `contents`.
    pub fn with_port(&mut self, contents: &str) -> &mut Self {
        let mut bytes = crate::tier::bytes(contents);
        bytes.extend((bytes.len()..PORT_BYTES as usize).map(|offset| offset as u8));
        _ = self.unmap(PORT);
        self.map_device(PORT, PORT_BYTES, Port { bytes, accesses: vec![] }).unwrap();
        self
    }

    /// Checks all that the device has seen: `4.w` is a read of the word at offset 4, and `4.w=1` a write.
    #[track_caller]
    pub fn has_accesses(&mut self, expected: &str) -> &mut Self {
        assert_eq!(self.device_mut::<Port>(PORT).unwrap().accesses.join(" "), expected);
        self
    }
}
