// What a callback throws comes out of the run, and the CPU goes on.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Cpu, Vector } from "longword";
import { ADDQ_D0, CODE, cpuWith, DATA, END, NOP, PORT, RTS, STACK, words } from "./support.js";

const error = new Error("from the callback");
const isOurs = (thrown) => thrown === error;
const fail = () => {
  throw error;
};

const CALLBACKS = {
  handler: [[0xa000], (cpu) => cpu.onException(Vector.aLine, fail)],
  "installed handler": [[0xa000], (cpu) => cpu.installHandler(Vector.aLine, PORT, fail)],
  "host function": [[0x4eb8, DATA], (cpu) => cpu.defineFunction(DATA, fail)],
  "device's read": [[0x4a78, 0x8000], (cpu) => cpu.mapDevice(PORT, 2, { read: fail })],
  "device's write": [[0x31c0, 0x8000], (cpu) => cpu.mapDevice(PORT, 2, { write: fail })],
  "handler of RESET": [[0x4e70], (cpu) => cpu.onResetInstruction(fail)],
  watchpoint: [[0x4a78, DATA], (cpu) => cpu.watch(DATA, 2, "reads", fail)],
  hook: [[NOP], (cpu) => cpu.onInstruction(CODE, 2, fail)],
  "writer of ROM": [
    [0x31c0, DATA],
    (cpu) => {
      cpu.mapRom(DATA, words(0));
      cpu.onRomWrite(fail);
    },
  ],
  acknowledgement: [
    [NOP],
    (cpu) => {
      cpu.writeLong(4 * Vector.autovector(7), CODE);
      cpu.onAcknowledge(fail);
      cpu.raiseInterrupt(7);
    },
  ],
};

for (const [name, [code, prepare]] of Object.entries(CALLBACKS)) {
  test(`from a ${name}`, () => {
    for (const run of [(cpu) => cpu.run(), (cpu) => cpu.runCycles(1000)]) {
      const cpu = cpuWith([...code, ADDQ_D0, END]);
      prepare(cpu);
      assert.throws(() => run(cpu), isOurs);
      assert.equal(cpu.d0, 0);
      assert.deepEqual([run(cpu).reason, cpu.d0], ["exception", 1]);
    }
  });
}

test("whatever is thrown comes out as it is", () => {
  for (const value of [undefined, "text", new RangeError()]) {
    const cpu = cpuWith([0xa000]);
    cpu.onException(Vector.aLine, () => {
      throw value;
    });
    assert.throws(
      () => cpu.run(),
      (thrown) => thrown === value,
    );
  }
});

test("it passes through nested runs, and leaves no request behind", () => {
  const cpu = cpuWith([0xa000, END, 0x4a78, 0x8000, RTS]);
  cpu.mapDevice(PORT, 2, { read: fail });
  cpu.onException(Vector.aLine, (cpu) => void cpu.call(CODE + 4));
  assert.throws(() => cpu.run(), isOurs);
  assert.deepEqual([cpu.run().reason, cpu.sp], ["returned", STACK]);
});

test("a handler may catch that of another", () => {
  const cpu = cpuWith([0xa000, END]);
  cpu.defineFunction(DATA, fail);
  cpu.onException(Vector.aLine, (cpu) => {
    const { pc } = cpu;
    assert.throws(() => cpu.call(DATA), isOurs);
    assert.equal(cpu.run().reason, "returned");
    cpu.pc = pc;
  });
  assert.equal(cpu.run().vector, Vector.trap(0));
});

test("a handler may catch that of a device, and its own run goes on", () => {
  const cpu = cpuWith([0xa000, ADDQ_D0, END, 0x4a78, 0x8000, RTS]);
  cpu.mapDevice(PORT, 2, { read: fail });
  cpu.onException(Vector.aLine, (cpu) => {
    const { pc } = cpu;
    assert.throws(() => cpu.call(CODE + 6), isOurs);
    assert.equal(cpu.run().reason, "returned");
    cpu.pc = pc;
  });
  assert.deepEqual([cpu.run().vector, cpu.d0], [Vector.trap(0), 1]);
});

test("from a device, it ends its own run but not one that a watchpoint then starts", () => {
  const cpu = cpuWith([0x31f8, DATA, 0x8000, ADDQ_D0, END, RTS]);
  const reasons = [];
  cpu.mapDevice(PORT, 2, { write: fail });
  cpu.watch(DATA, 2, "reads", (cpu) => void reasons.push(cpu.call(CODE + 10).reason));
  assert.throws(() => cpu.run(), isOurs);
  assert.deepEqual([reasons, cpu.pc], [["returned"], CODE + 6]);
});

test("a stop that the host has requested outlasts it", () => {
  const cpu = new Cpu("68000");
  cpu.mapDevice(0, 8, { read: fail });
  cpu.requestStop();
  assert.throws(() => cpu.reset(), isOurs);
  assert.equal(cpu.runFor(0).reason, "requested");
});

test("from a device during a reset, it leaves no request behind, but keeps the host's", () => {
  const cpu = new Cpu("68000");
  let read = fail;
  cpu.mapDevice(0, 8, { read: () => read() });
  for (const reason of ["budget", "requested"]) {
    read = fail;
    assert.throws(() => cpu.reset(), isOurs);
    read = () => NOP;
    if (reason === "requested") cpu.requestStop();
    assert.equal(cpu.step().reason, reason);
  }
});

test("a callback that overflows JavaScript's stack harms nothing", () => {
  const cpu = cpuWith([0xa000, END]);
  const recurse = () => recurse();
  cpu.onException(Vector.aLine, recurse);
  assert.throws(() => cpu.run(), RangeError);
  assert.equal(cpu.run().vector, Vector.trap(0));
});
