// Registers, as properties.

import * as check from "./check.js";
import type { Connection } from "./connection.js";
import type { Machine } from "./engine.js";

type Digit = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7;

const DIGITS = [0, 1, 2, 3, 4, 5, 6, 7] as const;
const GENERAL = ["d", "a"].flatMap((bank) => DIGITS.map((number) => `${bank}${number}`));
// biome-ignore format: in the order of the engine's `Control`.
const CONTROLS = [
  "usp", "isp", "msp", "vbr", "sfc", "dfc", "cacr", "caar", "tc", "itt0", "itt1", "dtt0", "dtt1", "mmusr",
  "urp", "srp", "crpHigh", "srpHigh", "fpcr", "fpsr", "fpiar",
] as const;

/** The registers that hold integers. `sp` is `a7`, the active stack pointer, and `ccr` is the low five bits of `sr`. */
export type Register = `d${Digit}` | `a${Digit}` | "sp" | "pc" | "sr" | "ccr" | (typeof CONTROLS)[number];

/** The FPU's registers. Reading one rounds its 80 bits to a number. */
export type FloatRegister = `fp${Digit}`;

/** @internal */
export interface Accessor {
  name: string;
  get(connection: Connection): number;
  set(connection: Connection, value: unknown): void;
}

/** `checked` throws for a value that the register cannot take. */
function accessor(
  name: string,
  checked: (name: string, value: unknown) => number,
  get: (machine: Machine) => number,
  set: (machine: Machine, value: number) => void,
): Accessor {
  return {
    name,
    get: (connection) => connection.use(get),
    set(connection, given) {
      const value = checked(name, given);
      connection.use((machine) => set(machine, value));
    },
  };
}

const upTo = (most: number) => (name: string, value: unknown) => check.integer(name, value, 0, most);

// biome-ignore format: a line for each kind of register.
const general = (name: string, index: number) =>
  accessor(name, check.long, (machine) => machine.register(index), (machine, to) => machine.set_register(index, to));

/** @internal */
// biome-ignore format: a line for each kind of register.
export const REGISTERS: Accessor[] = [
  ...GENERAL.map(general),
  general("sp", 15),
  accessor("pc", check.long, (machine) => machine.pc(), (machine, to) => machine.set_pc(to)),
  accessor("sr", upTo(0xffff), (machine) => machine.sr(), (machine, to) => machine.set_sr(to)),
  accessor("ccr", upTo(0xff), (machine) => machine.sr() & 0x1f, (machine, to) => machine.set_ccr(to)),
  ...CONTROLS.map((name, index) =>
    accessor(name, check.long, (machine) => machine.control(index), (machine, to) => machine.set_control(index, to))),
];

/** @internal */
// biome-ignore format: a line for each kind of register.
export const FLOAT_REGISTERS: Accessor[] = DIGITS.map((index) =>
  accessor(`fp${index}`, check.number, (machine) => machine.float(index), (machine, to) => machine.set_float(index, to)));
