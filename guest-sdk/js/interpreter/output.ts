/** What a function returns, into the contract's output. */

import { Rejection, type Statement } from "../sluicebox/index.ts";
import { encode, list, postcard, type Encoded } from "./encode.ts";
import { describe } from "./errors.ts";

/** Rejections in a batch that get a stack trace, which is slow to make. */
const TRACED = 10;
const FORM = "return {query, parameters}, several of them, or nothing";

export class Output {
  queries = new Map<string, number>();
  statements: number[] = [];
  origins: number[] = [];
  parameters: Encoded[] = [];
  rejections: { message: number; reason: string }[] = [];

  /** Encodes at once, as the function may go on to change what it returned. */
  add(outcome: unknown, origin: number): void {
    if (outcome === undefined || outcome === null) return;
    if (typeof outcome !== "object") throw new TypeError(`${FORM}, not a ${typeof outcome}`);
    if ("query" in outcome && typeof outcome.query === "string") {
      this.addStatement(outcome as Statement, origin);
    } else if (outcome instanceof Rejection) {
      this.reject(outcome.message.batchIndex, outcome);
    } else if (Symbol.iterator in outcome) {
      for (const item of outcome as Iterable<unknown>) this.add(item, origin);
    } else if (outcome instanceof Promise || Symbol.asyncIterator in outcome) {
      throw new TypeError("a transform has nothing to wait for, so it cannot be async");
    } else {
      throw new TypeError(`${FORM}; this object has no text named query`);
    }
  }

  addStatement({ query, parameters, message }: Statement, origin: number): void {
    origin = message?.batchIndex ?? origin;
    try {
      this.parameters.push(encode(parameters));
    } catch (error) {
      if (origin === -1) throw error;
      return this.reject(origin, error);
    }
    let index = this.queries.get(query);
    if (index === undefined) this.queries.set(query, (index = this.queries.size));
    this.statements.push(index);
    this.origins.push(origin);
  }

  reject(message: number, error: unknown): void {
    this.rejections.push({ message, reason: describe(error, this.rejections.length < TRACED) });
  }

  pack(): object {
    return {
      queries: [...this.queries.keys()],
      statements: Uint32Array.from(this.statements),
      origins: Int32Array.from(this.origins),
      encoding: "postcard",
      parameters: postcard(list(this.parameters)),
      rejections: this.rejections,
    };
  }
}
