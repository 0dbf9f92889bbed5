// Devices, and what they see of the machine.

import * as check from "./check.js";
import type { Cpu } from "./cpu.js";
import { BusError, LongwordError } from "./errors.js";
import { BUS_ERROR, type Callback } from "./protocol.js";
import { REGISTERS, type Register } from "./registers.js";
import type { Width } from "./values.js";

/**
 * Hardware that answers to a range of addresses. Offsets count from the start of the range, and values lie in the low
 * bits. To refuse an access, throw a {@link BusError}, or have no such method.
 */
export interface Device {
  read?(offset: number, width: Width, bus: Bus): number;
  write?: Writer;
  /** Gives a word of an instruction, if those differ from what `read` gives. */
  fetch?(offset: number, bus: Bus): number;
}

/** Takes one of the guest's writes. */
export type Writer = (offset: number, width: Width, value: number, bus: Bus) => void;

// biome-ignore format: by subject.
const METHODS = [
  "read", "readInto", "readByte", "readWord", "readLong", "write", "writeByte", "writeWord", "writeLong", "translate",
  "wait", "raiseInterrupt", "setInterruptLine", "requestStop",
  "switchBank", "mapMirror", "unmap",
] as const;
const CLOCKS = ["budgetLeft", "cyclesLeft"] as const;

/**
 * What a device may do while it is being accessed, and only then. The registers are as they were when the instruction
 * began. A request, or a change to the code, takes effect when the instruction ends.
 */
export type Bus = Readonly<Pick<Cpu, Register | (typeof CLOCKS)[number] | (typeof METHODS)[number]>>;

/** A `Bus` that forwards to the CPU's members, which the module routes to the engine's bus during an access. */
class CpuBus {
  readonly #cpu: Cpu;
  #isInAccess = false;

  constructor(cpu: Cpu) {
    this.#cpu = cpu;
  }

  static during(bus: CpuBus, access: (bus: Bus) => number): number {
    bus.#isInAccess = true;
    try {
      return access(bus as unknown as Bus);
    } catch (error) {
      if (error instanceof BusError) return BUS_ERROR;
      throw error;
    } finally {
      bus.#isInAccess = false;
    }
  }

  static {
    const cpuOf = (bus: CpuBus) => {
      if (!bus.#isInAccess) throw new LongwordError("a bus can be used only during its access");
      return bus.#cpu;
    };
    for (const name of [...REGISTERS.map(({ name }) => name as Register), ...CLOCKS]) {
      Object.defineProperty(CpuBus.prototype, name, {
        get() {
          return cpuOf(this)[name];
        },
      });
    }
    for (const name of METHODS) {
      Object.defineProperty(CpuBus.prototype, name, {
        value(...given: unknown[]) {
          const cpu = cpuOf(this);
          return Reflect.apply(cpu[name], cpu, given);
        },
      });
    }
  }
}

const WRITE = 1;
const FETCH = 2;

/** @internal */
export function deviceCallback(cpu: Cpu, device: Device): Callback {
  const methods = [device?.read, device?.write, device?.fetch].filter((method) => method !== undefined);
  if (methods.length === 0) throw check.wrongType("a device", "an object with `read` or `write`", device);
  for (const method of methods) check.callable("a device's method", method);
  const bus = new CpuBus(cpu);
  return (offset, width, value, kind) =>
    CpuBus.during(bus, (bus) => {
      if (kind === WRITE) {
        device.write?.(offset, width as Width, value, bus);
        return device.write ? 0 : BUS_ERROR;
      }
      if (kind === FETCH && device.fetch) return check.long("what a device fetches", device.fetch(offset, bus));
      if (!device.read) return BUS_ERROR;
      return check.long("what a device reads", device.read(offset, width as Width, bus));
    });
}
