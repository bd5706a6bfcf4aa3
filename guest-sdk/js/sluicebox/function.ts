/** The shapes that a transform function may have. */

import type { Message, Rejection } from "./message.ts";

/**
 * Keep the text fixed and pass values as parameters. They can never be read as Cypher, and
 * statements with one text are written together.
 */
export interface Statement {
  query: string;
  parameters?: object | null;
  /** In a function over the batch, the message to blame if this fails. */
  message?: Message;
}

/** What a function returns. It may also be a generator. */
export type Outcome = Statement | Rejection | Iterable<Outcome> | null | undefined;

export const overBatch = new WeakSet<object>();

/** Marks a function over the whole batch. Any other gets one message, which a throw rejects. */
export function batch<F extends (messages: Message[]) => Outcome>(transform: F): F {
  overBatch.add(transform);
  return transform;
}
