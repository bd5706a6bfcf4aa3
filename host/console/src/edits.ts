/** Changes that are not saved yet. They outlast their screen, but only in memory: some are secrets. */

import { useReducer } from "preact/hooks";

const unsaved = new Map<string, object>();

addEventListener("beforeunload", (event) => {
  if (unsaved.size > 0) event.preventDefault();
});

/** `place` is the stream or "", and then what is being edited. Setting nothing forgets them. */
export function useEdits<T extends object>(...place: [stream: string, what: string]) {
  const [key, [, redraw]] = [place.join("\n"), useReducer<number, void>((count) => count + 1, 0)];
  const set = (fields?: Partial<T>) => {
    if (fields) unsaved.set(key, { ...unsaved.get(key), ...fields });
    else unsaved.delete(key);
    redraw();
  };
  return [unsaved.get(key) as Partial<T> | undefined, set] as const;
}

/** What of this stream has some. */
export function edited(stream: string): string[] {
  const places = [...unsaved.keys()].map((key) => key.split("\n"));
  return places.filter(([owner]) => owner === stream).map(([, what]) => what);
}

export function forgetEdits(stream: string): void {
  edited(stream).forEach((what) => unsaved.delete(`${stream}\n${what}`));
}
