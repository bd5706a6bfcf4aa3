/** The contract's imports, as the component's bindings present them. */
declare module "sluicebox:transform/host@1.0.0" {
  export function settings(): [string, string][];
  export function log(level: "debug" | "info" | "warn" | "error", line: string): void;
  export function workingOn(message: number): void;
  export function giveUp(reason: string): never;
  export function attachments(): string[];
  export function attachment(index: number): Uint8Array;
}
