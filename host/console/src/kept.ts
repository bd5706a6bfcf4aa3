/** Typed text that outlasts its screen and a reload. It goes with the tab, or on signing out. */

import { useReducer } from "preact/hooks";
import { useMe } from "./session";

/** A statement can give a secret. Such a text outlasts its screen, but is not written down. */
const MAY_HOLD_SECRET = /credentials|password|secret|jaas|ssl\.key/i;

const inMemory = new Map<string, string>();

addEventListener("beforeunload", (event) => {
  if ([...inMemory.values()].some((text) => MAY_HOLD_SECRET.test(text))) event.preventDefault();
});

export function useKept(name: string, initial: string) {
  const key = `kept\n${useMe().tenant}\n${name}`;
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const keep = (text: string) => {
    inMemory.set(key, text);
    redraw();
    sessionStorage.removeItem(key);
    if (!MAY_HOLD_SECRET.test(text)) sessionStorage.setItem(key, text);
  };
  return [inMemory.get(key) ?? sessionStorage.getItem(key) ?? initial, keep] as const;
}

export function forgetKept(): void {
  inMemory.clear();
  sessionStorage.clear();
}
