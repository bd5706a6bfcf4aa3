/** Changes that are not saved yet. They outlast their screen and their session, but only in memory: some are secrets. */

import { useReducer } from "preact/hooks";

type Fields = Record<string, unknown>;

interface Edit {
  fields: Fields;
  /** What was saved in each of them when its first change was made. */
  base: Fields;
}

const NONE: Edit = { fields: {}, base: {} };

const unsaved = new Map<string, Edit>();
let tenant: string | undefined;

addEventListener("beforeunload", (event) => {
  if (hasEdits()) event.preventDefault();
});

export function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one ?? null) === JSON.stringify(other ?? null);
}

export type Edits<T extends object> = ReturnType<typeof useEdits<T>>;

/** `stream` may be "". The changes lie over `saved`, which is what the service has now. */
export function useEdits<T extends object>(stream: string, what: string, saved: T) {
  const key = keyOf(stream, what);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const current = () => unsaved.get(key) ?? NONE;
  const store = (fields: Fields, base: Fields) => {
    put(key, { fields, base });
    redraw();
  };
  const savedOf = (fields: object) =>
    Object.fromEntries(Object.keys(fields).map((name) => [name, (saved as Fields)[name]]));
  const { fields, base } = current();
  const conflicts = Object.entries(savedOf(fields))
    .filter(([name, now]) => !isSame(now, base[name]) && !isSame(now, fields[name]))
    .map(([name]) => name);
  const only = (all: Fields, fits: (name: string) => boolean) =>
    Object.fromEntries(Object.entries(all).filter(([name]) => fits(name)));
  return {
    value: { ...saved, ...fields } as T,
    changed: Object.keys(fields),
    /** The fields that were changed elsewhere too, and to something else. */
    conflicts,
    change(more: Partial<T>) {
      const { fields, base } = current();
      store({ ...fields, ...more }, { ...savedOf(more), ...base });
    },
    discard(names = Object.keys(fields)) {
      const stays = (name: string) => !names.includes(name);
      store(only(current().fields, stays), only(current().base, stays));
    },
    /** Ends their conflicts, so that the next save replaces what was changed elsewhere. */
    keep(names: string[]) {
      const { fields, base } = current();
      store(fields, { ...base, ...only(savedOf(fields), (name) => names.includes(name)) });
    },
    /** See `settleEdits`. */
    settle(stored: Partial<T>, to = what) {
      settleEdits(stream, what, stored, to);
      redraw();
    },
  };
}

/** After a save of `stored`. What was typed meanwhile stays, as an edit of `to`. */
export function settleEdits(stream: string, what: string, stored: Fields, to = what): void {
  const { fields, base } = unsaved.get(keyOf(stream, what)) ?? NONE;
  const isLeft = ([name, value]: [string, unknown]) =>
    !(name in stored && isSame(value, stored[name]));
  const left = Object.fromEntries(Object.entries(fields).filter(isLeft));
  const bases = Object.entries({ ...base, ...stored }).filter(([name]) => name in left);
  unsaved.delete(keyOf(stream, what));
  put(keyOf(stream, to), { fields: left, base: Object.fromEntries(bases) });
}

function keyOf(stream: string, what: string): string {
  return `${stream}\n${what}`;
}

function put(key: string, edit: Edit): void {
  if (Object.keys(edit.fields).length > 0) unsaved.set(key, edit);
  else unsaved.delete(key);
}

export function hasEdits(): boolean {
  return unsaved.size > 0;
}

/** What of this stream has some. */
export function edited(stream: string): string[] {
  const places = [...unsaved.keys()].map((key) => key.split("\n"));
  return places.filter(([owner]) => owner === stream).map(([, what]) => what);
}

export function forgetEdits(fits: (stream: string, what: string) => boolean = () => true): void {
  for (const key of unsaved.keys()) {
    const [stream, what] = key.split("\n");
    if (fits(stream, what)) unsaved.delete(key);
  }
}

/** Those from a session in another tenant go, as they would be saved under the same names here. */
export function editIn(name: string): void {
  if (name !== tenant) forgetEdits();
  tenant = name;
}
