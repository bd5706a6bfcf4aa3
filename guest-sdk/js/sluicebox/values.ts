/**
 * Parameter types that JavaScript lacks. Of its own, a whole number or a bigint is an integer,
 * any other number a float, a Uint8Array bytes, and a Date a datetime in UTC.
 */

const KINDS: Record<string, string> = {
  int: "a whole number",
  uint: "an SRID",
  float: "a number",
  text: "text",
};
const FITS: Record<string, (value: unknown) => boolean> = {
  int: Number.isSafeInteger,
  uint: (value) => Number.isSafeInteger(value) && (value as number) >= 0,
  float: (value) => typeof value === "number",
  text: (value) => typeof value === "string",
};

/** A tag of the contract's postcard encoding, and its fields. */
export class Typed {
  readonly tag: number;
  readonly fields: readonly Field[];

  constructor(tag: number, ...fields: Field[]) {
    for (const field of fields) {
      const [[kind, value]] = Object.entries(field);
      if (!FITS[kind](value))
        throw new TypeError(`expected ${KINDS[kind]}, not ${typeof value} ${value}`);
    }
    this.tag = tag;
    this.fields = fields;
  }
}

export type Field = { int: number } | { uint: number } | { float: number } | { text: string };

/** A float, even if it is whole. Null and undefined stay null. */
export function float(value: number | null | undefined): Typed | null {
  return value === null || value === undefined ? null : new Typed(3, { float: value });
}

/** The day that it is in UTC, as for `new Date("2024-01-31")`. */
export function date(day: Date): Typed {
  return new Typed(8, { int: Math.floor(millis(day) / 86_400_000) });
}

/** A time of day. With an offset from UTC in seconds, it is no local time. */
export function time(parts: {
  hour: number;
  minute?: number;
  second?: number;
  nanos?: number;
  offset?: number;
}): Typed {
  checkParts(parts, ["hour", "minute", "second", "nanos", "offset"]);
  const { hour, minute = 0, second = 0, nanos = 0, offset } = parts;
  const sinceMidnight = { int: ((hour * 60 + minute) * 60 + second) * 1e9 + nanos };
  return offset === undefined
    ? new Typed(9, sinceMidnight)
    : new Typed(10, sinceMidnight, { int: offset });
}

/** What a clock in UTC shows at that instant, with no zone. */
export function localDateTime(instant: Date): Typed {
  return new Typed(11, ...secondsAndNanos(instant));
}

/** `zone` is an offset from UTC in seconds, or a name such as `Europe/Zagreb`. */
export function dateTime(instant: Date, zone: number | string = 0): Typed {
  return typeof zone === "number"
    ? new Typed(12, ...secondsAndNanos(instant), { int: zone })
    : new Typed(13, ...secondsAndNanos(instant), { text: zone });
}

const UNITS = [
  "years",
  "months",
  "weeks",
  "days",
  "hours",
  "minutes",
  "seconds",
  "milliseconds",
  "nanos",
] as const;

/** Each part is a whole number. */
export function duration(parts: Partial<Record<(typeof UNITS)[number], number>>): Typed {
  checkParts(parts, UNITS);
  const [years, months, weeks, days, hours, minutes, seconds, milliseconds, nanos] = UNITS.map(
    (unit) => parts[unit] ?? 0,
  );
  const amounts = [
    years * 12 + months,
    weeks * 7 + days,
    (hours * 60 + minutes) * 60 + seconds + Math.trunc(milliseconds / 1000),
    (milliseconds % 1000) * 1e6 + nanos,
  ];
  return new Typed(14, ...amounts.map((int) => ({ int })));
}

/** SRID 7203 and 9157 are Cartesian. 4326 and 4979 are WGS-84, with `x` the longitude. */
export function point(srid: number, x: number, y: number, z?: number): Typed {
  const fields = [{ uint: srid }, { float: x }, { float: y }];
  return z === undefined ? new Typed(15, ...fields) : new Typed(16, ...fields, { float: z });
}

function checkParts(parts: object, names: readonly string[]): void {
  const isPart = ([name, value]: [string, unknown]) =>
    names.includes(name) && (value === undefined || Number.isInteger(value));
  if (typeof parts !== "object" || !Object.entries(parts).every(isPart)) {
    throw new TypeError(`expected an object with whole numbers for any of: ${names.join(", ")}`);
  }
}

function secondsAndNanos(instant: Date): Field[] {
  const seconds = Math.floor(millis(instant) / 1000);
  return [{ int: seconds }, { uint: (millis(instant) - seconds * 1000) * 1e6 }];
}

function millis(instant: Date): number {
  if (Number.isNaN(instant.getTime())) throw new RangeError("the date is not valid");
  return instant.getTime();
}
