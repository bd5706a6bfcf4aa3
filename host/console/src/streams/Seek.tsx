/** Moves a stream's position. */

import { History } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call } from "../api";
import { Ask } from "../parts/Ask";
import { Choice, Field } from "../parts/controls";
import type { Stream, Strings } from "../types";

const TARGETS: Record<string, (values: Strings) => unknown> = {
  Beginning: () => "beginning",
  End: () => "end",
  Time: ({ time }) => ({ time: new Date(time).toISOString() }),
  Offset: ({ offsets }) => ({ offsets: offsets.split(/[\s,]+/).filter(Boolean) }),
};

export function Seek({ stream }: { stream: Stream }) {
  const [target, setTarget] = useState("Beginning");
  const forms =
    stream.definition.type === "pulsar"
      ? "A message id, as ledger:entry:index, or PARTITION=ID."
      : "One for all partitions, or several as PARTITION=OFFSET or TOPIC:PARTITION=OFFSET.";
  return (
    <Ask
      verb="Move offset"
      title={`Move the offset of ${stream.name}`}
      look={{ icon: History }}
      act={(values) => call("POST", at`streams/${stream.name}/seek`, TARGETS[target](values))}
    >
      <Choice label="To" options={Object.keys(TARGETS)} value={target} onChange={setTarget} />
      {target === "Time" && (
        <Field label="The first message at or after" hint="In your own time zone.">
          <input name="time" type="datetime-local" step={1} required />
        </Field>
      )}
      {target === "Offset" && (
        <Field label="The next to read" hint={forms}>
          <input name="offsets" required />
        </Field>
      )}
      <p>
        Messages that it reads again are written again, and their dead letters go. Those that it
        jumps over are never written.
      </p>
    </Ask>
  );
}
