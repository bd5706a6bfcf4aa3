/** The console, and clear errors for what a sandbox cannot do. */

import { log } from "sluicebox:transform/host@1.0.0";
import { show } from "./errors.ts";

const LEVELS = { debug: "debug", log: "info", info: "info", warn: "warn", error: "error" } as const;

export function refuse(what: string): never {
  throw new Error(`a transform runs in a sandbox and cannot ${what}`);
}

export function setUpGlobals(): void {
  for (const [method, level] of Object.entries(LEVELS)) {
    const write = (...values: unknown[]) => log(level, values.map(show).join(" "));
    Object.assign(console, { [method]: write });
  }
  // With no Intl, these would ignore their locale and time zone in silence.
  for (const type of [Date, Number, BigInt, Array]) {
    for (const name of Object.getOwnPropertyNames(type.prototype).filter((name) =>
      name.startsWith("toLocale"),
    )) {
      Object.assign(type.prototype, {
        [name]: () => refuse(`use locales, so there is no ${name}`),
      });
    }
  }
  const wait = () => refuse("set a timer");
  Object.assign(globalThis, {
    fetch: () => refuse("reach the network. Put the data in the messages, or in a setting"),
    setTimeout: wait,
    setInterval: wait,
  });
}
