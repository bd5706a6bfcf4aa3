/**
 * Write a Sluicebox transform as one plain function, from a Message to Statements. Each function
 * that the script exports is a transform. Log with `console`.
 *
 *     export function bikes(message: Message): Statement {
 *       return { query: "MERGE (:Bike {serial: $serial})", parameters: message.json() };
 *     }
 */

export { batch, type Outcome, type Statement } from "./function.ts";
export { Message, Rejection, type Header } from "./message.ts";
export { Misconfigured, setting, settings } from "./settings.ts";
export * from "./values.ts";
