/** Values into the contract's postcard encoding. */

import { dateTime, float, Typed, type Field } from "../sluicebox/values.ts";

const [INTEGER, TEXT, LIST, MAP, BYTES, JSON_TEXT] = [2, 4, 5, 6, 7, 17];
const encoder = new TextEncoder();

/** JSON text wherever that keeps the value, since the engine writes it far sooner than we can. */
export type Encoded = string | Uint8Array;

export function encode(value: unknown): Encoded {
  if (isJson(value)) return JSON.stringify(value);
  if (value === undefined) return "null";
  if (typeof value === "number") return encode(float(value));
  if (typeof value === "string")
    throw new RangeError(
      "a text has half of a character; cut it between characters, or call toWellFormed()",
    );
  if (typeof value === "bigint") {
    if (BigInt.asIntN(64, value) === value) return join([INTEGER, ...int(value)]);
    throw new RangeError(`${value} does not fit 64 bits, so pass it as text`);
  }
  if (value instanceof Typed) return join([value.tag], ...value.fields.map(field));
  if (value instanceof Uint8Array) return join([BYTES], sized(value));
  if (value instanceof Date) return encode(dateTime(value));
  if (value instanceof Map) return encode(Object.fromEntries(value));
  if (typeof value === "object" && value !== null) {
    if ("toJSON" in value && typeof value.toJSON === "function") return encode(value.toJSON());
    if (Symbol.iterator in value) return list(Array.from(value as Iterable<unknown>, encode));
    if (Object.prototype.toString.call(value) === "[object Object]") return map(value);
  }
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  throw new TypeError(
    `a parameter cannot be of type ${kind}; convert it with String() or the like`,
  );
}

export function list(items: Encoded[]): Encoded {
  if (items.every((item) => typeof item === "string")) return `[${items.join(",")}]`;
  return concat([[LIST, ...uint(BigInt(items.length))], ...items.map(postcard)]);
}

function map(value: object): Encoded {
  const entries = Object.entries(value).map(([key, item]) => {
    try {
      return join([TEXT], field({ text: key }), postcard(encode(item)));
    } catch (error) {
      throw error instanceof Error
        ? Object.assign(error, { message: `${key}: ${error.message}` })
        : error;
    }
  });
  return concat([[MAP, ...uint(BigInt(entries.length))], ...entries]);
}

export function postcard(value: Encoded): Uint8Array {
  return typeof value === "string" ? join([JSON_TEXT], field({ text: value })) : value;
}

/** JSON.stringify would make null of NaN, drop undefined, and make text of a Date. */
function isJson(value: unknown): boolean {
  if (typeof value !== "object") {
    return typeof value === "number"
      ? value <= Number.MAX_SAFE_INTEGER && value >= Number.MIN_SAFE_INTEGER
      : (typeof value === "string" && value.isWellFormed()) || typeof value === "boolean";
  }
  if (value === null) return true;
  if (Array.isArray(value)) return value.every(isJson);
  return Object.getPrototypeOf(value) === Object.prototype && Object.values(value).every(isJson);
}

function field(part: Field): ArrayLike<number> {
  if ("text" in part) return sized(encoder.encode(part.text));
  if ("float" in part) return new Uint8Array(Float64Array.of(part.float).buffer);
  return "int" in part ? int(BigInt(part.int)) : uint(BigInt(part.uint));
}

function uint(value: bigint): number[] {
  return value < 0x80n ? [Number(value)] : [Number(value & 0x7fn) | 0x80, ...uint(value >> 7n)];
}

function int(value: bigint): number[] {
  return uint(value < 0n ? -2n * value - 1n : 2n * value);
}

function sized(bytes: Uint8Array): Uint8Array {
  return join(uint(BigInt(bytes.length)), bytes);
}

function join(...parts: ArrayLike<number>[]): Uint8Array {
  return concat(parts);
}

function concat(parts: ArrayLike<number>[]): Uint8Array {
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let end = 0;
  for (const part of parts) {
    bytes.set(part, end);
    end += part.length;
  }
  return bytes;
}
