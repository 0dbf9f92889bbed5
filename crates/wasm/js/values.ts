// The plain values that pass between the engine and its host.

import * as check from "./check.js";

/** A member of the 680x0 family. */
export type Model = "68000" | "68010" | "68020" | "68030" | "68040" | "68lc040" | "68ec020" | "68ec030" | "68ec040";

/** The choices that are made when a CPU is created. */
export interface Settings {
  /** Whether the top byte of each address is ignored. The default is yes for the 68000, 68010 and 68EC020. */
  addressesOf24Bits?: boolean;
  /** Whether a word or a long may lie at an odd address. The default is yes from the 68020 on. */
  misalignedData?: boolean;
  /** The cap on decoded code, which is kept between 64 KiB and 1 GiB. The default is 64 MiB. */
  cacheBytes?: number;
}

/** The width of an access, in bytes. */
export type Width = 1 | 2 | 4;

/** What a handler wants done: go on at the PC, end the run, or leave it to the guest. No answer is `"resume"`. */
// biome-ignore lint/suspicious/noConfusingVoidType: `undefined` would refuse `() => cpu.wait(4)`.
export type Action = "resume" | "stop" | "decline" | void;

/** One of the guest's accesses to memory. */
export interface Access {
  address: number;
  kind: "read" | "write" | "fetch";
  /** In bytes. */
  width: number;
  /** What was written, or was to be. At a watchpoint, also what was read. */
  value: number;
}

/** An exception and its cause. */
export interface Exception {
  vector: number;
  /** The address of the instruction that caused it or, for an interrupt, of the next one. */
  pc: number;
  /** That instruction's first word. Zero for an interrupt, or if the word could not be fetched. */
  opcode: number;
  /** The access that failed, for a bus error or an address error. */
  access: Access | undefined;
}

/** An access that has hit a watchpoint. */
export interface Hit extends Access {
  /** The address of the instruction that made it. */
  pc: number;
}

/** A watchpoint, or a hook on a range of code. */
export interface Hook {
  /** Removes it, if it is still there. */
  remove(): void;
}

/** Why a run ended. The state is exact, and another run goes on from it. */
export type Stop =
  /** The budget is used up, or the step is done. */
  | { reason: "budget" }
  /** The PC is at a breakpoint. The next run starts with the instruction there. */
  | { reason: "breakpoint" }
  /** Something called `requestStop`. */
  | { reason: "requested" }
  /** The subroutine of a `call` has returned. */
  | { reason: "returned" }
  /** The guest ran `STOP`, and waits for an interrupt. */
  | { reason: "waiting" }
  /** A double fault. Only `reset`, `restore` or `rewind` starts the CPU again. */
  | { reason: "halted" }
  /** The handler of this exception answered `"stop"`. */
  | ({ reason: "exception" } & Exception)
  /** The host function at this address answered `"stop"`. */
  | { reason: "function"; address: number }
  /** A watchpoint's handler answered `"stop"`. The instruction has ended. */
  | ({ reason: "watchpoint"; hook: Hook } & Hit)
  /** A hook answered `"stop"`. The next run starts with the instruction at the PC. */
  | { reason: "hook"; hook: Hook };

/** Counters of a CPU's work since it was created. */
export interface Stats {
  /** Blocks decoded for the interpreter. */
  blocks: number;
  /** Calls of handlers, host functions and hooks. */
  hostCalls: number;
  /** Blocks thrown away because their code changed. */
  invalidations: number;
  /** Times that a full cache was emptied. */
  cacheDrops: number;
}

/** The numbers of the exception vectors. */
export const Vector = Object.freeze({
  busError: 2,
  addressError: 3,
  illegal: 4,
  zeroDivide: 5,
  chk: 6,
  trapcc: 7,
  privilege: 8,
  trace: 9,
  aLine: 10,
  fLine: 11,
  formatError: 14,
  floatUnordered: 48,
  floatInexact: 49,
  floatZeroDivide: 50,
  floatUnderflow: 51,
  floatOperandError: 52,
  floatOverflow: 53,
  floatSignallingNan: 54,
  mmuConfiguration: 56,
  /** The vector of `TRAP #number`. */
  trap: (number: number): number => 32 + check.trap(number),
  /** The vector of an interrupt that supplies none of its own. */
  autovector: (level: number): number => 24 + check.level(level),
});
