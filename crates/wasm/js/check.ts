// Checks of arguments. WebAssembly would silently take NaN as 0, and 2 ** 32 + 1 as 1.

export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (value instanceof Promise) return "a promise";
  if (typeof value === "function") return "a function";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

export function wrongType(name: string, wanted: string, value: unknown): TypeError {
  return new TypeError(`${name} must be ${wanted}, not ${describe(value)}`);
}

export function number(name: string, value: unknown): number {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  return value;
}

export function integer(name: string, value: unknown, least: number, most: number): number {
  const given = number(name, value);
  if (Number.isInteger(given) && given >= least && given <= most) return given;
  throw new RangeError(`${name} must be an integer from ${least} to ${most}, not ${given}`);
}

/** A value of so many bytes, signed or not, since JavaScript's bitwise operators give signed numbers. */
export function sized(name: string, value: unknown, width: 1 | 2 | 4): number {
  const limit = width === 4 ? 0x1_0000_0000 : 1 << (8 * width);
  return integer(name, value, -limit / 2, limit - 1) >>> 0;
}

export const long = (name: string, value: unknown) => sized(name, value, 4);
export const address = (value: unknown) => long("the address", value);
export const length = (value: unknown) => integer("the length", value, 0, 0xffff_ffff);
export const vector = (value: unknown) => integer("the vector", value, 0, 255);
export const level = (value: unknown) => integer("the level", value, 1, 7);
export const trap = (value: unknown) => integer("the trap's number", value, 0, 15);
export const budget = (value: unknown) => integer("the budget", value, 0, Number.MAX_SAFE_INTEGER);

export function range(start: unknown, bytes: unknown): void {
  address(start);
  length(bytes);
}

export function boolean(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw wrongType(name, "true or false", value);
  return value;
}

export function callable(name: string, value: unknown): void {
  if (typeof value !== "function") throw wrongType(name, "a function", value);
}

/** The index of a value among the choices. */
export function choice(name: string, value: unknown, choices: readonly unknown[]): number {
  const index = choices.indexOf(value);
  if (index < 0) throw wrongType(name, `one of ${choices.map(describe).join(", ")}`, value);
  return index;
}

/** The length of an array of bytes, which may be that of another realm. */
export function bytes(value: Uint8Array | Uint8ClampedArray): number {
  if (!ArrayBuffer.isView(value) || !/^Uint8/.test(value[Symbol.toStringTag])) {
    throw wrongType("the bytes", "a Uint8Array", value);
  }
  return length(value.length);
}
