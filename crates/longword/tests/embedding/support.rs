//! A small machine, in each tier and on each kind of memory, and an assembler for it.

pub use longword::Register::*;
pub use longword::{Action, Config, Control, Cpu, Engine, Error, Model, Register, Stop, Vector};
use longword::{BusError, Device, Width};
pub use longword_isa::Operand::{Absolute, Caches, Ccr, Indirect, PostIncrement, PreDecrement, Sr};

pub const RAM_BYTES: u32 = 0x1_0000;
pub const START: u32 = 0x1000;
/// A second place for code, on a page of its own.
pub const ROUTINE: u32 = 0x2000;
pub const DATA: u32 = 0x4000;
pub const STACK: u32 = RAM_BYTES;
/// An address that [`machine`] leaves unmapped.
pub const FREE: u32 = 0x10_0000;
/// Enough turns for a loop to spend most of them as native code.
pub const HOT: u32 = 300;
/// The trap that ends a program.
pub const EXIT: u32 = 15;

/// Assembles code into memory, and gives the addresses of the labels that are listed.
///
/// `Sub.Long(1, D7);` is an instruction, `Bcc[Ne](top);` one with a condition, and `top:` a label.
macro_rules! assemble {
    ($cpu:expr, $origin:expr, [$($label:ident),*] { $($body:tt)* }) => {{
        let mut builder = longword_isa::Builder::<()>::new($cpu.model());
        $(let $label = builder.label();)*
        assemble!(@ builder $($body)*);
        let code = builder.finish($origin).unwrap();
        $cpu.write($origin, &code.bytes).unwrap();
        [$($origin + code.offset($label).unwrap()),*] as [u32; _]
    }};
    (@ $builder:ident) => {};
    (@ $builder:ident $label:ident: $($rest:tt)*) => {
        $builder.bind($label);
        assemble!(@ $builder $($rest)*);
    };
    (@ $builder:ident $op:ident $([$condition:ident])? $(.$size:ident)? ($($argument:expr),*); $($rest:tt)*) => {
        let size = [$(longword_isa::Size::$size,)? longword_isa::Size::Unsized][0];
        $builder.emit(longword_isa::Op::$op $((longword_isa::Condition::$condition))?, size, ($($argument),*));
        assemble!(@ $builder $($rest)*);
    };
}

/// Assembles a program at [`START`] that runs its body [`HOT`] times, counting down in D7, and exits.
macro_rules! hot_loop {
    ($cpu:expr, [$($label:ident),*] { $($body:tt)* }) => {{
        let [_, $($label),*] = assemble!($cpu, START, [top $(, $label)*] {
            Move.Long(HOT, D7);
            top: $($body)*
            Sub.Long(1, D7);
            Bcc[Ne](top);
            Trap(EXIT);
        });
        [$($label),*] as [u32; _]
    }};
}

/// A device that reads as one value everywhere, and refuses writes.
pub struct Constant(pub u32);

impl Device for Constant {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        Ok(self.0)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }
}

/// A CPU with RAM at zero and a stack, about to run [`START`].
pub fn machine(config: impl Into<Config>) -> Cpu {
    let mut cpu = Cpu::new(config).unwrap();
    cpu.map_ram(0, RAM_BYTES).unwrap();
    prepare(&mut cpu);
    cpu
}

pub fn prepare(cpu: &mut Cpu) {
    cpu.on_exception(Vector::trap(EXIT as u8), |_, _| Action::Stop);
    cpu.set_register(A7, STACK);
    cpu.set_pc(START);
}

/// The interpreter, native code once hot and native code at once; and then the last two on flat memory.
pub fn engines(config: impl Into<Config>) -> [Config; 5] {
    let hot = config.into();
    let (interpreter, eager) = (hot.clone().engine(Engine::Interpreter), hot.clone().native_threshold(0));
    [interpreter, hot.clone(), eager.clone(), hot.flat_memory(true), eager.flat_memory(true)]
}

/// Runs a test on a [`machine`] with each of the [`engines`]. The test must get as far as native code.
pub fn in_each_engine(config: impl Into<Config>, test: impl Fn(&mut Cpu)) {
    for config in engines(config) {
        println!("{config:?}");
        let mut cpu = machine(config);
        test(&mut cpu);
        assert_eq!(cpu.stats().native_entries > 0, cpu.engine() == Engine::Native, "native code ran");
    }
}

#[track_caller]
pub fn assert_exits(stop: Stop) {
    assert!(
        matches!(stop, Stop::Exception(exception) if exception.vector == Vector::trap(EXIT as u8)),
        "{stop}"
    );
}

/// Runs the program from its start to its exit.
#[track_caller]
pub fn run_program(cpu: &mut Cpu) {
    cpu.set_pc(START);
    assert_exits(cpu.run());
}

pub fn add_to(cpu: &mut Cpu, register: Register, amount: u32) {
    cpu.set_register(register, cpu.register(register).wrapping_add(amount));
}

/// Points a vector of the guest's table at `handler`.
pub fn set_vector(cpu: &mut Cpu, vector: Vector, handler: u32) {
    cpu.write_long(cpu.control(Control::Vbr) + 4 * u32::from(vector.0), handler).unwrap();
}

/// Makes runs end at an exception.
pub fn stop_at(cpu: &mut Cpu, vector: Vector) {
    cpu.on_exception(vector, |_, _| Action::Stop);
}

/// Runs until the access that fails, and gives the instruction's address and the access's.
#[track_caller]
pub fn run_to_fault(cpu: &mut Cpu, vector: Vector) -> (u32, u32, longword::AccessKind) {
    stop_at(cpu, vector);
    match cpu.run() {
        Stop::Exception(longword::Exception { vector: taken, pc, access: Some(access), .. })
            if taken == vector =>
        {
            (pc, access.address, access.kind)
        }
        other => panic!("{other}"),
    }
}

/// How many translations either engine has made.
pub fn translations(cpu: &Cpu) -> u64 {
    cpu.stats().blocks + cpu.stats().regions
}
