/** Moves a stream's position, after showing what that will do. */

import { History } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call } from "../api";
import { number, total } from "../format";
import { Ask } from "../parts/Ask";
import { Choice, Field } from "../parts/controls";
import { Notice } from "../parts/notices";
import { type Column, Table } from "../parts/Table";
import type { Move, Stream, Strings } from "../types";

const TARGETS: Record<string, (values: Strings) => unknown> = {
  Beginning: () => "beginning",
  End: () => "end",
  Time: ({ time }) => ({ time: new Date(time).toISOString() }),
  // A comma parts them only before another `PARTITION=`, so that 1,600 is never 1 and 600.
  Offset: ({ offsets }) => ({ offsets: offsets.split(/,?\s+|,(?=[^\s,=]+=)/).filter(Boolean) }),
};

const some = (count?: number | null) => (count == null ? "unknown" : number(count));

const COLUMNS: Column<Move>[] = [
  { name: "Partition", cell: ({ topic, partition }) => `${topic}, ${partition}` },
  { name: "From", cell: ({ from }) => from ?? "no position yet" },
  { name: "To", cell: ({ to }) => to },
  { name: "Again", look: "number", cell: ({ repeated }) => some(repeated) },
  { name: "Skipped", look: "number", cell: ({ skipped }) => some(skipped) },
];

export function Seek({ stream }: { stream: Stream }) {
  const [target, setTarget] = useState("Beginning");
  const path = at`streams/${stream.name}/seek`;
  const forms =
    stream.definition.type === "pulsar"
      ? "A message id, as ledger:entry:index, or PARTITION=ID."
      : "One for all partitions, such as 1600, or several as PARTITION=OFFSET or TOPIC:PARTITION=OFFSET.";
  const preview = async (values: Strings) => {
    const moves = await call<Move[]>("POST", `${path}/preview`, TARGETS[target](values));
    const repeated = total(moves.map((move) => move.repeated));
    const skipped = total(moves.map((move) => move.skipped));
    return (
      <>
        <Notice
          tone="warning"
          title={`Messages written again: ${repeated}. Never written: ${skipped}.`}
          text={stream.running ? "That is as of now, and the stream is running." : undefined}
        />
        <Table label="New positions" rows={moves} columns={COLUMNS} />
      </>
    );
  };
  return (
    <Ask
      verb="Move offset"
      title={`Move the offset of ${stream.name}`}
      look={{ icon: History }}
      preview={preview}
      previewVerb="Show what changes"
      revision={stream.revision}
      act={(values, how) => call("POST", path, TARGETS[target](values), how)}
    >
      <Choice label="To" options={Object.keys(TARGETS)} value={target} onChange={setTarget} />
      <input type="hidden" name="target" value={target} />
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
    </Ask>
  );
}
