import { Badge, type Tone } from "../parts/notices";
import type { Stream } from "../types";

const TONES: Record<string, Tone> = {
  running: "good",
  waiting: "warning",
  suspended: "warning",
  failed: "bad",
};

export function State({ of: { state } }: { of: Stream }) {
  return <Badge tone={TONES[state] ?? "plain"}>{state}</Badge>;
}
