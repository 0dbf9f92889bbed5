//! Windows can walk the stack from a callback through native code, as it must to find the host's exception handlers.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use longword::{BusError, Device, Width};
use windows_sys::Win32::System::Diagnostics::Debug::RtlCaptureStackBackTrace;

use crate::support::*;

/// The return addresses on the stack, from the outermost.
#[inline(never)]
fn callers() -> Vec<usize> {
    let mut frames = [null_mut(); 200];
    // SAFETY: the count is the buffer's.
    let count = unsafe { RtlCaptureStackBackTrace(0, frames.len() as u32, frames.as_mut_ptr(), null_mut()) };
    frames[..count.into()].iter().rev().map(|frame| frame.addr()).collect()
}

#[derive(Default)]
struct Walks(Vec<Vec<usize>>);

impl Device for Walks {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        self.0.push(callers());
        Ok(0)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }
}

#[test]
fn a_walk_from_a_callback_reaches_the_hosts_frames() {
    const HOST_FUNCTION: u32 = 2 * FREE;
    in_each_engine(Model::M68040, |cpu| {
        let walk = |cpu: &mut Cpu| {
            cpu.device_mut::<Walks>(FREE).unwrap().0.push(callers());
            Action::Resume
        };
        cpu.map_device(FREE, 4, Walks::default()).unwrap();
        cpu.on_exception(Vector::trap(0), move |cpu, _| walk(cpu));
        cpu.define_function(HOST_FUNCTION, walk);
        // The guest's call puts a frame of native code on the host's stack.
        assemble!(cpu, ROUTINE, [] { Move.Long(Absolute(FREE), D0); Trap(0); Jsr(Absolute(HOST_FUNCTION)); Rts(); });
        hot_loop!(cpu, [] { Jsr(Absolute(ROUTINE)); });

        // The last two frames are of this closure and of `callers`.
        let mut outer = callers();
        outer.truncate(outer.len() - 2);
        assert!(outer.len() > 3);
        run_program(cpu);
        let Walks(walks) = cpu.device_mut(FREE).unwrap();
        assert_eq!(walks.len(), 3 * HOT as usize);
        walks.iter().for_each(|walk| assert!(walk.starts_with(&outer), "{walk:x?} lacks {outer:x?}"));
    });
}
