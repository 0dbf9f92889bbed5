// The one instance of the WebAssembly module, which all CPUs share.

import instantiate from "./engine.js";
import { LongwordError } from "./errors.js";

/** Where `engine_bg.wasm` is, or its contents. */
export type Source = string | URL | Response | BufferSource | WebAssembly.Module;

let loading: Promise<void> | undefined;
/** Why the module cannot be used, unless it can. */
let unusable: { message: string; cause?: unknown } | undefined = {
  message: "the engine is not loaded: `await init()` first",
};

/**
 * Loads the engine, by default from the file beside this one. Once that has succeeded, it does nothing.
 */
export function init(source: Source = new URL("engine_bg.wasm", import.meta.url)): Promise<void> {
  loading ??= load(source).catch((error) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

async function load(source: Source): Promise<void> {
  // Node cannot fetch a file. An `import` of its own modules would trouble a bundler.
  const files = globalThis.process?.getBuiltinModule?.("node:fs/promises");
  const isFile = files && source instanceof URL && source.protocol === "file:";
  await instantiate({ module_or_path: isFile ? await files.readFile(source) : source });
  unusable = undefined;
}

export function checkUsable(): void {
  if (unusable) throw new LongwordError(unusable.message, "cause" in unusable ? { cause: unusable.cause } : {});
}

/**
 * The error for what has come out of the module. Anything but a refusal has cut it short, perhaps with its heap half
 * changed, so that it must not run again.
 */
export function errorFrom(thrown: unknown): LongwordError {
  if (typeof thrown === "string") return new LongwordError(thrown);
  unusable ??= { message: `the engine was cut short, and cannot be used again: ${thrown}`, cause: thrown };
  return new LongwordError(unusable.message, { cause: unusable.cause });
}

/** Calls the module for work that concerns no callback. */
export function enter<T>(work: () => T): T {
  checkUsable();
  try {
    return work();
  } catch (thrown) {
    throw errorFrom(thrown);
  }
}
