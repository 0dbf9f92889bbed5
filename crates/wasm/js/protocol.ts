// How stops, exceptions and answers are encoded as numbers. `src/run.rs` and `src/callback.rs` are the other side.

import * as check from "./check.js";
import type { Machine } from "./engine.js";
import type { Access, Action, Exception, Hit, Stop } from "./values.js";

/** The arguments of a callback, or the details of a stop. */
export type Fields = [number, number, number, number, number, number, number];

/** A function as the module calls it. */
export type Callback = (...fields: Fields) => number;

export const THREW = -1;
export const BUS_ERROR = -2;

const ACTIONS = ["resume", "stop", "decline"];
const PLAIN_REASONS = ["budget", "breakpoint", "requested", "returned", "waiting", "halted"] as const;
const EXCEPTION = 6;
const FUNCTION = 7;

export function actionNumber(action: Action): number {
  return action === undefined ? 0 : check.choice("a handler's answer, if any,", action, ACTIONS);
}

function kindOf(kind: number): Access["kind"] {
  return kind === 0 ? "read" : kind === 1 ? "write" : "fetch";
}

export function exceptionOf(...[vector, pc, opcode, address, kind, width, value]: Fields): Exception {
  return { vector, pc, opcode, access: width ? { address, kind: kindOf(kind), width, value } : undefined };
}

export function hitOf(...[pc, address, kind, width, value]: Fields): Hit {
  return { pc, address, kind: kindOf(kind), width, value };
}

/** Gives nothing for a hook or a watchpoint, whose callback has the details. */
export function stopOf(machine: Machine, reason: number): Stop | undefined {
  const plain = PLAIN_REASONS[reason];
  if (plain) return { reason: plain };
  if (reason === FUNCTION) return { reason: "function", address: machine.stop_detail(0) };
  if (reason !== EXCEPTION) return undefined;
  const fields = [0, 1, 2, 3, 4, 5, 6].map((index) => machine.stop_detail(index)) as Fields;
  return { reason: "exception", ...exceptionOf(...fields) };
}
