/** Exceptions in words, with the places in the files that the script was bundled from. */

import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { attachment } from "sluicebox:transform/host@1.0.0";
import { Misconfigured, Rejection } from "../sluicebox/index.ts";

/** The bundle's name in a stack. */
export const BUNDLE = "bundle";

let sourceMap: TraceMap | undefined;

export function describe(error: unknown, traced = true): string {
  if (error instanceof Rejection) return String(error.reason).toWellFormed();
  if (error instanceof Misconfigured) return error.message.toWellFormed();
  const frames = traced && error instanceof Error ? (error.stack ?? "").split("\n") : [];
  // One that the engine finds while it reads the script has its place outside its stack.
  const { lineNumber, columnNumber } = Object(error);
  if (
    traced &&
    error instanceof SyntaxError &&
    !frames.some((frame) => frame.includes(`@${BUNDLE}:`))
  ) {
    frames.push(`@${BUNDLE}:${lineNumber}:${columnNumber}`);
  }
  return [show(error), ...frames.flatMap(original)].join("\n");
}

export function show(value: unknown): string {
  const isData = typeof value === "object" && value !== null && !(value instanceof Error);
  try {
    const exact = (_: string, item: unknown) => (typeof item === "bigint" ? `${item}n` : item);
    return (isData ? JSON.stringify(value, exact) : String(value)).toWellFormed();
  } catch {
    return Object.prototype.toString.call(value);
  }
}

function original(frame: string): string[] {
  const [, name, file, line, column] = /^(.*)@(.*):(\d+):(\d+)$/.exec(frame) ?? [];
  if (file !== BUNDLE) return [];
  sourceMap ??= new TraceMap(new TextDecoder().decode(attachment(1)));
  // The bundle runs inside a function, whose head takes the first line.
  const place = originalPositionFor(sourceMap, {
    line: Math.max(+line - 1, 1),
    column: +column - 1,
  });
  if (place.source === null) return [];
  return [`  at ${name || "<anonymous>"} (${place.source}:${place.line}:${place.column + 1})`];
}
