//! The Goldfish clock: a count of nanoseconds, with an alarm. One is the timer, and one the real-time clock.

use std::time::{Duration, Instant};

const TIME_LOW: u32 = 0x00;
const TIME_HIGH: u32 = 0x04;
const ALARM_LOW: u32 = 0x08;
const ALARM_HIGH: u32 = 0x0c;
const INTERRUPT_ENABLED: u32 = 0x10;
const CLEAR_ALARM: u32 = 0x14;
const ALARM_STATUS: u32 = 0x18;
const CLEAR_INTERRUPT: u32 = 0x1c;

pub struct Clock {
    /// A moment on the host, and the count at that moment.
    epoch: Instant,
    count_at_epoch: u64,
    /// The high halves are latched, so that two accesses read or write one value.
    time_high: u32,
    alarm_high: u32,
    alarm: u64,
    is_armed: bool,
    is_pending: bool,
    is_interrupt_enabled: bool,
}

impl Clock {
    pub fn new(time: Duration) -> Self {
        Self {
            epoch: Instant::now(),
            count_at_epoch: time.as_nanos() as u64,
            time_high: 0,
            alarm_high: 0,
            alarm: 0,
            is_armed: false,
            is_pending: false,
            is_interrupt_enabled: false,
        }
    }

    pub fn read(&mut self, register: u32) -> u32 {
        match register {
            TIME_LOW => {
                let count = self.count_at_epoch.wrapping_add(self.epoch.elapsed().as_nanos() as u64);
                self.time_high = (count >> 32) as u32;
                count as u32
            }
            TIME_HIGH => self.time_high,
            ALARM_LOW => self.alarm as u32,
            ALARM_HIGH => (self.alarm >> 32) as u32,
            INTERRUPT_ENABLED => self.is_interrupt_enabled.into(),
            ALARM_STATUS => self.is_armed.into(),
            _ => 0,
        }
    }

    pub fn write(&mut self, register: u32, value: u32) {
        let with_high = |high: u32| u64::from(high) << 32 | u64::from(value);
        match register {
            TIME_LOW => (self.epoch, self.count_at_epoch) = (Instant::now(), with_high(self.time_high)),
            TIME_HIGH => self.time_high = value,
            ALARM_LOW => (self.alarm, self.is_armed) = (with_high(self.alarm_high), true),
            ALARM_HIGH => self.alarm_high = value,
            INTERRUPT_ENABLED => self.is_interrupt_enabled = value & 1 != 0,
            CLEAR_ALARM => self.is_armed = false,
            CLEAR_INTERRUPT => self.is_pending = false,
            _ => {}
        }
    }

    /// When the alarm is due.
    pub fn deadline(&self) -> Option<Instant> {
        let wait = Duration::from_nanos(self.alarm.saturating_sub(self.count_at_epoch));
        self.epoch.checked_add(wait).filter(|_| self.is_armed)
    }

    pub fn poll(&mut self, now: Instant) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            (self.is_armed, self.is_pending) = (false, true);
        }
    }

    /// Sets the clock back, as if it had been stopped for `time`.
    pub fn set_back(&mut self, time: Duration) {
        self.epoch += time;
    }

    pub fn interrupts(&self) -> bool {
        self.is_pending && self.is_interrupt_enabled
    }
}
