// Calls into the module, and its calls back.

import type { Machine } from "./engine.js";
import { LongwordError } from "./errors.js";
import { checkUsable, errorFrom } from "./module.js";
import { type Callback, type Fields, stopOf, THREW } from "./protocol.js";
import type { Stop } from "./values.js";

/** All CPUs share the module's stack, so this counts the runs of all of them. */
const MAX_DEPTH = 200;

let depth = 0;
/** The connection that has made the innermost call into the module. */
let current: Connection | undefined;

/** The JavaScript side of one CPU. */
export class Connection {
  #machine: Machine | undefined;
  #runs = 0;
  /** Indexed by the ids that the module holds. */
  readonly callbacks: (Callback | undefined)[] = [];
  readonly freeIds: number[] = [];
  /** The first thing that a callback has thrown in the innermost run. */
  failure: { thrown: unknown } | undefined;
  /** The stop that a hook or a watchpoint has last asked for. */
  hookStop: Stop = { reason: "requested" };

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  /** Calls the module. `work` must run none of the user's code and throw nothing of its own, so check arguments first. */
  use<T>(work: (machine: Machine) => T): T {
    checkUsable();
    if (!this.#machine) throw new LongwordError("the CPU has been freed");
    const outer = current;
    current = this;
    try {
      return work(this.#machine);
    } catch (thrown) {
      throw errorFrom(thrown);
    } finally {
      current = outer;
    }
  }

  /** Gives the module a callback, which is kept until the module releases it. */
  register<T>(callback: Callback, work: (machine: Machine, id: number) => T): T {
    return this.use((machine) => {
      const id = this.freeIds.pop() ?? this.callbacks.length;
      this.callbacks[id] = callback;
      return work(machine, id);
    });
  }

  /** Calls the module for work in which it may call back, and throws what a callback has thrown. */
  execute<T>(work: (machine: Machine) => T): T {
    if (depth >= MAX_DEPTH) throw new LongwordError(`calls between host and guest are nested ${MAX_DEPTH} deep`);
    const outer = this.failure;
    this.failure = undefined;
    depth++;
    this.#runs++;
    try {
      const result = this.use(work);
      this.#throwFailure();
      return result;
    } catch (error) {
      // A callback's exception is the first cause, unless the module is lost.
      checkUsable();
      this.#throwFailure();
      throw error;
    } finally {
      depth--;
      this.#runs--;
      this.failure = outer;
    }
  }

  #throwFailure(): void {
    if (this.failure) throw this.failure.thrown;
  }

  stopOf(machine: Machine, reason: number): Stop {
    return stopOf(machine, reason) ?? this.hookStop;
  }

  run(work: (machine: Machine) => number): Stop {
    return this.execute((machine) => this.stopOf(machine, work(machine)));
  }

  /** Runs a fragment of an instruction or of exception processing, which gives a stop only if it fails. */
  runFragment(work: (machine: Machine) => number | undefined): Stop | undefined {
    return this.execute((machine) => {
      const reason = work(machine);
      return reason === undefined ? undefined : this.stopOf(machine, reason);
    });
  }

  free(): void {
    if (this.#runs > 0) throw new LongwordError("a CPU cannot be freed while it runs");
    if (this.#machine) this.use((machine) => machine.free());
    this.#machine = undefined;
  }
}

/** The module's way to a callback. An exception would abandon its frames, so one passes only if the module is lost. */
export function invoke(id: number, ...fields: Fields): number {
  const connection = current as Connection;
  let answer = THREW;
  try {
    answer = (connection.callbacks[id] as Callback)(...fields);
  } catch (thrown) {
    connection.failure ??= { thrown };
  }
  checkUsable();
  return answer;
}

/** The module calls this to drop a callback. There is no current connection when the garbage collector frees a CPU. */
export function release(id: number): void {
  if (!current) return;
  current.callbacks[id] = undefined;
  current.freeIds.push(id);
}
