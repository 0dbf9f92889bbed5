//! System calls: the number in D0, the arguments in D1 to D5 and A0, and the result in D0.

mod administration;
mod directories;
mod events;
mod exec;
mod files;
mod futex;
mod identity;
mod ioctl;
mod ipc;
mod mappings;
mod messages;
mod paths;
mod poll;
mod proc;
mod queues;
mod signals;
mod socket_options;
mod sockets;
mod spawn;
mod status;
mod system;
mod table;
mod tasks;
mod time;
mod trace;
mod transfer;

use longword::Register::{A0, A7 as SP, D0, D1, D2, D3, D4, D5};
use longword::{Action, Config, Cpu, Model, Permission, Vector};
use table::Group;
#[cfg(test)]
pub use trace::signature;

use crate::abi::{SYSTEM_CALL, TRAP_BYTES};
use crate::errno::{EINTR, ENOSYS, Errno, RESTART, Result};
use crate::host::Syscall;
use crate::memory::{GuestBuffer, Memory};
use crate::process::Process;
use crate::profile;
use crate::sync::lock;
use crate::thread::{Thread, with_current};
use crate::turn::Blocking;

const GROUPS: &[Group] = &[
    transfer::GROUP,
    files::GROUP,
    futex::GROUP,
    mappings::GROUP,
    time::GROUP,
    status::GROUP,
    signals::GROUP,
    directories::GROUP,
    tasks::GROUP,
    identity::GROUP,
    system::GROUP,
    poll::GROUP,
    sockets::GROUP,
    messages::GROUP,
    ioctl::GROUP,
    events::GROUP,
    ipc::GROUP,
    queues::GROUP,
    administration::GROUP,
];

/// A system call in progress.
pub struct Call<'a> {
    number: u32,
    words: [u32; 6],
    pc: u32,
    stack_pointer: u32,
    model: Model,
    thread: &'a Thread,
    process: &'static Process,
    memory: &'static Memory,
}

/// How long a host call is likely to block.
#[allow(non_upper_case_globals, reason = "the names are the C library's")]
fn expected_blocking(call: &Syscall) -> Blocking {
    use libc::*;
    match call.number() {
        SYS_sched_yield => Blocking::Yield,
        SYS_futex if call.arguments()[1] as i32 & FUTEX_CMD_MASK != FUTEX_WAIT_BITSET => Blocking::Brief,
        SYS_futex | SYS_clock_nanosleep | SYS_ppoll | SYS_pselect6 | SYS_epoll_pwait | SYS_wait4
        | SYS_waitid | SYS_rt_sigsuspend | SYS_rt_sigtimedwait | SYS_semtimedop | SYS_msgrcv
        | SYS_accept4 | SYS_fsync => Blocking::Long,
        _ => Blocking::Brief,
    }
}

impl<'a> Call<'a> {
    #[inline]
    fn new(thread: &'a Thread, cpu: &Cpu) -> Self {
        thread.publish_stats(cpu);
        Self {
            number: cpu.register(D0),
            words: [D1, D2, D3, D4, D5, A0].map(|register| cpu.register(register)),
            pc: cpu.pc(),
            stack_pointer: cpu.register(SP),
            model: cpu.model(),
            thread,
            process: thread.process,
            memory: &thread.process.memory,
        }
    }

    /// Makes a host call that a signal can interrupt, and lets others have the turn meanwhile.
    #[inline]
    fn host(&self, call: Syscall) -> Result {
        let blocking = expected_blocking(&call);
        self.thread
            .turn
            .while_released(blocking, || self.thread.signals.call(call, blocking))
            .map(|value| value as u32)
    }

    /// A guest buffer for a host call to read.
    #[inline]
    fn source(&self, address: u32, length: u32) -> GuestBuffer<'static> {
        self.memory.lend(address, length, Permission::Read)
    }

    /// A guest buffer for a host call to write.
    #[inline]
    fn sink(&self, address: u32, length: u32) -> GuestBuffer<'static> {
        self.memory.lend(address, length, Permission::ReadWrite)
    }

    fn is_only_thread(&self) -> bool {
        self.thread.is_vfork_child || lock(&self.process.threads).len() == 1
    }

    #[inline]
    fn execute(&mut self) -> Result {
        let outcome = if self.process.launch.strace { trace::dispatch(self) } else { self.dispatch() };
        match outcome {
            Err(EINTR) if self.thread.signals.interruption_is_hidden() => Err(RESTART),
            outcome => outcome,
        }
    }

    fn dispatch(&mut self) -> Result {
        GROUPS.iter().find_map(|group| (group.make)(self)).unwrap_or(Err(ENOSYS))
    }

    /// Makes the call that a multiplexer such as `socketcall` stands for.
    fn forward(&mut self, number: u32, arguments: &[u32]) -> Result {
        self.number = number;
        self.words = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        self.dispatch()
    }
}

/// A CPU whose every exception comes to us.
pub fn new_cpu(process: &'static Process, config: Config) -> std::result::Result<Cpu, longword::Error> {
    let mut cpu = Cpu::in_space(config, &process.memory.space)?;
    for vector in 2..64 {
        cpu.on_exception(Vector(vector), |_, _| Action::Stop);
    }
    cpu.on_exception(SYSTEM_CALL, |cpu, _| with_current(|thread| trap(thread, cpu)).unwrap_or(Action::Stop));
    profile::observe(process, &mut cpu);
    Ok(cpu)
}

/// Makes a call without leaving native code, unless the call needs the CPU or other threads may need it
/// meanwhile.
fn trap(thread: &Thread, cpu: &mut Cpu) -> Action {
    let number = cpu.register(D0);
    let keeps_turn = thread.turn.is_alone() || tasks::never_blocks(number);
    if !keeps_turn
        || tasks::needs_cpu(number)
        || thread.process.launch.gdb_port.is_some()
        || thread.signals.is_alerted()
    {
        return Action::Stop;
    }
    let outcome = Call::new(thread, cpu).execute();
    finish(cpu, outcome);
    Action::Resume
}

/// Makes a call from the thread's run loop.
pub fn make(thread: &Thread) {
    let mut call = Call::new(thread, &thread.cpu());
    let outcome = call.execute();
    finish(&mut thread.cpu(), outcome);
}

#[inline]
fn finish(cpu: &mut Cpu, outcome: Result) {
    match outcome {
        Ok(value) => cpu.set_register(D0, value),
        Err(RESTART) => cpu.set_pc(cpu.pc().wrapping_sub(TRAP_BYTES)),
        Err(Errno(number)) => cpu.set_register(D0, (-number) as u32),
    }
}
