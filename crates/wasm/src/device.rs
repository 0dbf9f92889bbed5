//! Devices that are written in JavaScript.

use longword::{Bus, BusError, Device, Width};

use crate::callback::{Callback, padded};

/// Its function gets the offset, the width, the value, and 0 for a read, 1 for a write or 2 for a fetch.
pub struct JsDevice(pub Callback);

impl Device for JsDevice {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        Err(BusError)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }

    fn read_on(&mut self, bus: &mut Bus, offset: u32, width: Width) -> Result<u32, BusError> {
        self.0.call_with_bus(bus, padded([offset, width as u32, 0, 0]))
    }

    fn write_on(&mut self, bus: &mut Bus, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        self.0.call_with_bus(bus, padded([offset, width as u32, value, 1])).map(drop)
    }

    fn fetch_on(&mut self, bus: &mut Bus, offset: u32) -> Result<u32, BusError> {
        self.0.call_with_bus(bus, padded([offset, Width::Word as u32, 0, 2]))
    }
}
