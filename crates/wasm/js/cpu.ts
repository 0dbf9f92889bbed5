import * as check from "./check.js";
import { Connection } from "./connection.js";
import { type Device, deviceCallback, type Writer } from "./device.js";
import { Machine } from "./engine.js";
import { enter } from "./module.js";
import { actionNumber, type Callback, exceptionOf, hitOf } from "./protocol.js";
import { FLOAT_REGISTERS, type FloatRegister, REGISTERS, type Register } from "./registers.js";
import { imageOf, type Snapshot, snapshotOf } from "./snapshot.js";
import type { Action, Exception, Hit, Hook, Model, Settings, Stats, Stop, Width } from "./values.js";

/** Takes an exception in place of the guest. */
export type Handler = (cpu: Cpu, exception: Exception) => Action;

/** The host's code for a guest address. */
export type HostFunction = (cpu: Cpu) => Action;

/** An instruction in Motorola's syntax, and its length in bytes. */
export interface Instruction {
  text: string;
  length: number;
}

const SETTINGS = ["addressesOf24Bits", "misalignedData", "cacheBytes"];
const WATCHES = ["reads", "writes", "accesses"];

export interface Cpu extends Record<Register | FloatRegister, number> {}

/**
 * A 680x0 with its memory. A new one is in supervisor mode with interrupts masked, its registers zero, and no memory.
 *
 * Registers are properties, such as `d0`, `a7`, `pc`, `sr`, `vbr` and `fp0`. Integers are read as unsigned, and may be
 * given signed. A request that the engine refuses throws a `LongwordError`.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the static block defines the registers.
export class Cpu {
  readonly #connection: Connection;
  readonly model: Model;

  static {
    for (const accessor of [...REGISTERS, ...FLOAT_REGISTERS]) {
      Object.defineProperty(Cpu.prototype, accessor.name, {
        get(this: Cpu) {
          return accessor.get(this.#connection);
        },
        set(this: Cpu, value) {
          accessor.set(this.#connection, value);
        },
      });
    }
  }

  constructor(model: Model, settings: Settings = {}) {
    if (typeof model !== "string") throw check.wrongType("the model", 'a string such as "68000"', model);
    for (const name of Object.keys(settings)) check.choice("a setting", name, SETTINGS);
    const { addressesOf24Bits: narrow, misalignedData: misaligned, cacheBytes } = settings;
    if (narrow !== undefined) check.boolean("addressesOf24Bits", narrow);
    if (misaligned !== undefined) check.boolean("misalignedData", misaligned);
    if (cacheBytes !== undefined) check.integer("cacheBytes", cacheBytes, 0, 0xffff_ffff);
    this.#connection = new Connection(enter(() => new Machine(model, narrow, misaligned, cacheBytes)));
    this.model = this.#connection.use((machine) => machine.model()) as Model;
  }

  /** Gives the CPU's memory back now, rather than when the garbage collector does. */
  free(): void {
    this.#connection.free();
  }

  get stats(): Stats {
    return this.#connection.use((machine) => ({
      blocks: machine.counter(0),
      hostCalls: machine.counter(1),
      invalidations: machine.counter(2),
      cacheDrops: machine.counter(3),
    }));
  }

  // Registers

  /** Whether the guest has run `STOP`, and waits for an interrupt. Setting `pc` ends the wait. */
  get isWaiting(): boolean {
    return this.#connection.use((machine) => machine.is_waiting());
  }

  /** All bits of one of FP0 to FP7, as the three long words that it has in memory. */
  floatRegister(number: number): [number, number, number] {
    check.integer("the register's number", number, 0, 7);
    const long = (index: number) => this.#connection.use((machine) => machine.float_long(number, index));
    return [long(0), long(1), long(2)];
  }

  setFloatRegister(number: number, longs: readonly [number, number, number]): void {
    check.integer("the register's number", number, 0, 7);
    const long = (index: number) => check.long("each of the three long words", longs?.[index]);
    const [head, high, low] = [long(0), long(1), long(2)];
    this.#connection.use((machine) => machine.set_float_longs(number, head, high, low));
  }

  /** Whether the FPU holds an exception for its next instruction. It can only while FPSR shows one that FPCR enables. */
  get floatExceptionPending(): boolean {
    return this.#connection.use((machine) => machine.float_exception_pending());
  }

  set floatExceptionPending(pending: boolean) {
    check.boolean("floatExceptionPending", pending);
    this.#connection.use((machine) => machine.set_float_exception_pending(pending));
  }

  /** Does what the chip does on a reset, and so loads the stack pointer and the PC from addresses 0 and 4. */
  reset(): void {
    this.#connection.execute((machine) => machine.reset());
  }

  // The memory map

  /** Maps RAM that starts as zeros. ROM, devices and mirrors may lie over it. */
  mapRam(address: number, length: number): void {
    check.range(address, length);
    this.#connection.use((machine) => machine.map_ram(address, length));
  }

  /** Maps a copy of the bytes, padded with zeros to a multiple of 4 KiB. The guest's writes to it are ignored. */
  mapRom(address: number, contents: Uint8Array): void {
    check.address(address);
    const length = check.bytes(contents);
    this.#connection.use((machine) => machine.map_rom(address, contents, length));
  }

  /** Gives `write` the guest's writes to ROM, with their address, as a cartridge's mapper needs. */
  onRomWrite(write: Writer): void {
    check.callable("the writer", write);
    this.#connection.register(deviceCallback(this, { write }), (machine, id) => machine.on_rom_write(id));
  }

  mapDevice(address: number, length: number, device: Device): void {
    check.range(address, length);
    this.#connection.register(deviceCallback(this, device), (machine, id) => machine.map_device(address, length, id));
  }

  /** Fills a range with copies of the `period` bytes at `source`, which lie in one region. */
  mapMirror(address: number, length: number, source: number, period: number = length): void {
    check.range(address, length);
    check.range(source, period);
    this.#connection.use((machine) => machine.map_mirror(address, length, source, period));
  }

  /** Makes the mirror that starts at `mirror` show another source. */
  switchBank(mirror: number, source: number): void {
    check.address(mirror);
    check.address(source);
    this.#connection.use((machine) => machine.switch_bank(mirror, source));
  }

  /** Hides the region that starts at `address` from the guest. The host and mirrors still reach it. */
  hide(address: number): void {
    check.address(address);
    this.#connection.use((machine) => machine.hide(address));
  }

  /** Removes the region that starts at `address`. Any RAM beneath it shows again. */
  unmap(address: number): void {
    check.address(address);
    this.#connection.use((machine) => machine.unmap(address));
  }

  /** Removes a part of one region. */
  unmapRange(address: number, length: number): void {
    check.range(address, length);
    this.#connection.use((machine) => machine.unmap_range(address, length));
  }

  /** Removes all but RAM from a range. */
  uncover(address: number, length: number): void {
    check.range(address, length);
    this.#connection.use((machine) => machine.uncover(address, length));
  }

  // RAM and ROM, by physical addresses

  /** A copy of RAM or ROM. */
  read(address: number, length: number): Uint8Array<ArrayBuffer> {
    check.range(address, length);
    const bytes = new Uint8Array(length);
    this.readInto(address, bytes);
    return bytes;
  }

  /** Fills an array from RAM or ROM, such as the `data` of an `ImageData`. */
  readInto(address: number, target: Uint8Array | Uint8ClampedArray): void {
    check.address(address);
    const length = check.bytes(target);
    this.#connection.use((machine) => machine.read(address, target as Uint8Array, length));
  }

  /** Copies into RAM or ROM, wholly or not at all. Changed code takes effect at once. */
  write(address: number, bytes: Uint8Array): void {
    check.address(address);
    const length = check.bytes(bytes);
    this.#connection.use((machine) => machine.write(address, bytes, length));
  }

  readByte(address: number): number {
    return this.#readValue(address, 1);
  }

  readWord(address: number): number {
    return this.#readValue(address, 2);
  }

  readLong(address: number): number {
    return this.#readValue(address, 4);
  }

  writeByte(address: number, value: number): void {
    this.#writeValue(address, 1, value);
  }

  writeWord(address: number, value: number): void {
    this.#writeValue(address, 2, value);
  }

  writeLong(address: number, value: number): void {
    this.#writeValue(address, 4, value);
  }

  #readValue(address: number, width: Width): number {
    check.address(address);
    return this.#connection.use((machine) => machine.read_value(address, width));
  }

  #writeValue(address: number, width: Width, value: number): void {
    check.address(address);
    check.sized("the value", value, width);
    this.#connection.use((machine) => machine.write_value(address, width, value));
  }

  /**
   * The physical address for a logical one, or `undefined` if the MMU would refuse a read. The function codes 1 and 2 are
   * the user's data and code, and 5 and 6 the supervisor's.
   */
  translate(address: number, functionCode: number): number | undefined {
    check.address(address);
    check.integer("the function code", functionCode, 0, 7);
    return this.#connection.use((machine) => machine.translate(address, functionCode));
  }

  /** The instruction at a logical address. A word that starts none of this model is shown as `dc.w`. */
  disassemble(address: number): Instruction {
    check.address(address);
    return this.#connection.use((machine) => ({
      text: machine.disassemble(address),
      length: machine.instruction_length(address),
    }));
  }

  // Running

  /** Runs until something stops it. Nothing else runs on this thread meanwhile, so a page should give a budget. */
  run(): Stop {
    return this.#connection.run((machine) => machine.run());
  }

  /** Runs exactly so many instructions, unless something stops it first. */
  runFor(instructions: number): Stop {
    check.budget(instructions);
    return this.#connection.run((machine) => machine.run_for(instructions));
  }

  /** Runs whole instructions until so many cycles have passed, unless something stops it first. */
  runCycles(cycles: number): Stop {
    check.budget(cycles);
    return this.#connection.run((machine) => machine.run_cycles(cycles));
  }

  /** Runs one instruction, even if a breakpoint is on it. */
  step(): Stop {
    return this.#connection.run((machine) => machine.step());
  }

  /**
   * Calls a guest subroutine. If the stop is `"returned"`, the PC is as it was before. After any other, `run` goes on with
   * the subroutine, and the PC is the host's to put back.
   */
  call(address: number): Stop {
    check.address(address);
    return this.#connection.run((machine) => machine.call(address));
  }

  /** As `call`, for at most so many instructions. */
  callFor(address: number, instructions: number): Stop {
    check.address(address);
    check.budget(instructions);
    return this.#connection.run((machine) => machine.call_for(address, instructions));
  }

  /** What is left of the budget of `runFor`, in a callback or after the run. */
  get budgetLeft(): number {
    return this.#connection.use((machine) => machine.budget_left());
  }

  /** What is left of the budget of `runCycles`. It is negative if the last instruction has gone beyond that. */
  get cyclesLeft(): number {
    return this.#connection.use((machine) => machine.cycles_left());
  }

  /** Charges so many cycles, for a handler's work or a device's wait states. */
  wait(cycles: number): void {
    check.integer("the cycles", cycles, 0, 0xffff_ffff);
    this.#connection.use((machine) => machine.wait(cycles));
  }

  /** Ends the current run when its instruction has ended, or else the next run. */
  requestStop(): void {
    this.#connection.use((machine) => machine.request_stop());
  }

  /** Makes runs stop before the instruction at `address`. Guest memory is not changed. */
  setBreakpoint(address: number): void {
    check.address(address);
    this.#connection.use((machine) => machine.set_breakpoint(address));
  }

  removeBreakpoint(address: number): void {
    check.address(address);
    this.#connection.use((machine) => machine.remove_breakpoint(address));
  }

  // Interrupts

  /** Requests one interrupt, which stays pending until the CPU takes it. */
  raiseInterrupt(level: number): void {
    check.level(level);
    this.#connection.use((machine) => machine.raise_interrupt(level));
  }

  /** Asserts or withdraws a line, whose interrupt is taken again and again while it is asserted and not masked. */
  setInterruptLine(level: number, asserted: boolean): void {
    check.level(level);
    check.boolean("the line's state", asserted);
    this.#connection.use((machine) => machine.set_interrupt_line(level, asserted));
  }

  /** Asks for the vector of each interrupt that is taken. Of the CPU, the function can use only interrupts and stops. */
  onAcknowledge(acknowledge: (level: number) => number): void {
    check.callable("the handler", acknowledge);
    const callback: Callback = (level) => check.vector(acknowledge(level));
    this.#connection.register(callback, (machine, id) => machine.on_acknowledge(id));
  }

  /** Calls `reset` at each `RESET` instruction. Of the CPU, it can use only interrupts and stops. */
  onResetInstruction(reset: () => void): void {
    check.callable("the handler", reset);
    const callback = () => {
      reset();
      return 0;
    };
    this.#connection.register(callback, (machine, id) => machine.on_reset_instruction(id));
  }

  // Calls from the guest to the host

  /**
   * Makes `handler` take an exception, whatever the vector table holds. No frame is stacked. The PC is after a `TRAP` or
   * an A-line word, and at an instruction that has faulted.
   */
  onException(vector: number, handler: Handler): void {
    check.vector(vector);
    this.#connection.register(this.#handler(handler), (machine, id) => machine.on_exception(vector, id));
  }

  /**
   * As `onException`, but the guest may replace the handler, and chain to it. The address `entry`, which needs no memory,
   * is written to the vector table and stands for the handler.
   */
  installHandler(vector: number, entry: number, handler: Handler): void {
    check.vector(vector);
    check.address(entry);
    this.#connection.register(this.#handler(handler), (machine, id) => machine.install_handler(vector, entry, id));
  }

  #handler(handler: Handler): Callback {
    check.callable("the handler", handler);
    return (...fields) => actionNumber(handler(this, exceptionOf(...fields)));
  }

  /** Makes an exception end the run. */
  stopAtException(vector: number): void {
    check.vector(vector);
    this.#connection.use((machine) => machine.stop_at_exception(vector));
  }

  /** Gives an exception back to the guest. */
  removeHandler(vector: number): void {
    check.vector(vector);
    this.#connection.use((machine) => machine.remove_handler(vector));
  }

  /** Makes `TRAP #number` with `question` in D0 only put `answer` there. A CPU has one such answer. */
  answerTrap(number: number, question: number, answer: number): void {
    check.trap(number);
    check.long("the question", question);
    check.long("the answer", answer);
    this.#connection.use((machine) => machine.answer_trap(number, question, answer));
  }

  /** Puts a subroutine at a guest address, which needs no memory. Unless it sets the PC, it returns as by `RTS`. */
  defineFunction(address: number, body: HostFunction): void {
    check.address(address);
    check.callable("the function", body);
    const callback = () => actionNumber(body(this));
    this.#connection.register(callback, (machine, id) => machine.define_function(address, id));
  }

  removeFunction(address: number): void {
    check.address(address);
    this.#connection.use((machine) => machine.remove_function(address));
  }

  /** Takes an exception through the guest's vector table. It gives a stop only if that fails. */
  enterException(vector: number): Stop | undefined {
    check.vector(vector);
    return this.#connection.runFragment((machine) => machine.enter_exception(vector));
  }

  /** As `enterException`, and also sets the interrupt mask to `level`. */
  enterInterrupt(level: number, vector: number): Stop | undefined {
    check.level(level);
    check.vector(vector);
    return this.#connection.runFragment((machine) => machine.enter_interrupt(level, vector));
  }

  /** Does what `RTS` does. It gives a stop only if that fails. */
  leaveSubroutine(): Stop | undefined {
    return this.#connection.runFragment((machine) => machine.leave_subroutine());
  }

  // Analysis, by logical addresses

  /** Calls `handler` for each of the guest's accesses that touches a range, once its instruction has ended. */
  watch(
    address: number,
    length: number,
    accesses: "reads" | "writes" | "accesses",
    handler: (cpu: Cpu, hit: Hit) => Action,
  ): Hook {
    check.range(address, length);
    const kind = check.choice("what is watched", accesses, WATCHES);
    check.callable("the handler", handler);
    const callback: Callback = (...fields) => {
      const action = handler(this, hitOf(...fields));
      if (action === "stop") this.#connection.hookStop = { reason: "watchpoint", hook, ...hitOf(...fields) };
      return actionNumber(action);
    };
    const hook: Hook = this.#hook(callback, (machine, id) => machine.watch(address, length, kind, id));
    return hook;
  }

  /** Calls `body` before each instruction that starts in a range. If it sets the PC, the instruction is skipped. */
  onInstruction(address: number, length: number, body: HostFunction): Hook {
    return this.#codeHook(address, length, false, body);
  }

  /** As `onInstruction`, but only for the first instruction of each basic block. */
  onBlock(address: number, length: number, body: HostFunction): Hook {
    return this.#codeHook(address, length, true, body);
  }

  #codeHook(address: number, length: number, byBlock: boolean, body: HostFunction): Hook {
    check.range(address, length);
    check.callable("the function", body);
    const callback = () => {
      const action = body(this);
      if (action === "stop") this.#connection.hookStop = { reason: "hook", hook };
      return actionNumber(action);
    };
    const hook: Hook = this.#hook(callback, (machine, id) => machine.hook_code(address, length, byBlock, id));
    return hook;
  }

  #hook(callback: Callback, add: (machine: Machine, id: number) => number): Hook {
    const number = this.#connection.register(callback, add);
    return { remove: () => this.#connection.use((machine) => machine.remove_hook(number)) };
  }

  // Saving

  /** The registers and pending interrupts, in the form that all hosts and later releases can restore. */
  save(): Uint8Array {
    return this.#connection.use((machine) => machine.save());
  }

  restore(saved: Uint8Array): void {
    const length = check.bytes(saved);
    this.#connection.use((machine) => machine.restore(saved, length));
  }

  /** Copies the CPU and its RAM. The map, ROM, devices and hooks are no part of it. */
  snapshot(): Snapshot {
    return snapshotOf(this.#connection.use((machine) => machine.snapshot()));
  }

  /** Goes back to a snapshot. For the latest one, only the pages that have been written are copied. */
  rewind(snapshot: Snapshot): void {
    const image = imageOf(snapshot);
    this.#connection.use((machine) => machine.rewind(image));
  }
}
