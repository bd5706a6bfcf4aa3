/** All streams at a glance. */

import { Plus, Waves } from "lucide-preact";
import { useState } from "preact/hooks";
import { useRead } from "../api";
import { counted, number, sentence } from "../format";
import { Choice } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { Figures, Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { link } from "../route";
import { useMe } from "../session";
import type { Stream } from "../types";
import { State } from "./State";

const trouble = (stream: Stream) =>
  stream.error ??
  stream.notice ??
  (stream.missing_indexes.length ? "An index is missing" : null) ??
  (stream.counts.dead_letters
    ? `${counted(stream.counts.dead_letters, "dead letter")} since its start`
    : null);

const FILTERS: Record<string, (stream: Stream) => unknown> = {
  All: () => true,
  Running: (stream) => stream.running,
  "In trouble": trouble,
};

const COLUMNS: Column<Stream>[] = [
  {
    name: "Stream",
    cell: (stream) => (
      <>
        <a href={link("streams", stream.name)}>{stream.name}</a>
        {trouble(stream) && (
          <small class={`clipped ${stream.state === "failed" ? "bad" : "warning"}`}>
            {sentence(trouble(stream)!.split("\n")[0])}
          </small>
        )}
      </>
    ),
  },
  { name: "State", cell: (stream) => <State of={stream} /> },
  { name: "Topics", look: "extra", cell: ({ definition }) => definition.topics?.join(", ") },
  {
    name: "Transform",
    look: "extra",
    cell: ({ definition }) => <code class="whole">{definition.transform}</code>,
  },
  { name: "Rate /s", look: "number", cell: ({ running, rate }) => number(running ? rate : null) },
  { name: "Lag", look: "number", cell: ({ lag }) => number(lag) },
];

export function Streams() {
  const streams = useRead<Stream[]>("streams", 2000);
  const add = useMe().operates && (
    <a class="button primary" href={link("new-stream")}>
      <Plus size={15} /> Add a stream
    </a>
  );
  return (
    <Page title="Streams" actions={!!streams.data?.length && add}>
      <Loaded from={streams}>
        {(all) =>
          all.length ? (
            <List all={all} />
          ) : (
            <Empty icon={Waves} title="No streams yet" action={add}>
              A stream reads topics from Kafka, Redpanda or Pulsar, turns each message into Cypher,
              and writes it to the graph exactly once.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function List({ all }: { all: Stream[] }) {
  const [[filter, setFilter], [sought, seek]] = [useState("All"), useState("")];
  const isSought = ({ name, definition }: Stream) =>
    [name, definition.transform, ...(definition.topics ?? [])].some((text) =>
      text?.toLowerCase().includes(sought.toLowerCase()),
    );
  const rows = all.filter(FILTERS[filter]).filter(isSought);
  const sum = (part: (stream: Stream) => number) =>
    number(all.reduce((sum, one) => sum + part(one), 0));
  return (
    <>
      <Figures
        all={{
          Running: `${sum(({ running }) => +running)} of ${number(all.length)}`,
          "Messages a second": sum(({ rate }) => rate),
          Lag: sum(({ lag }) => lag ?? 0),
          "In trouble": sum((stream) => +!!trouble(stream)),
        }}
      />
      <div class="card stack">
        <div class="head">
          <input
            type="search"
            aria-label="Find a stream"
            placeholder="Find by name, topic or transform"
            onInput={(event) => seek(event.currentTarget.value)}
          />
          <Choice label="Show" options={Object.keys(FILTERS)} value={filter} onChange={setFilter} />
        </div>
        <Table label="Streams" rows={rows} columns={COLUMNS} id={({ name }) => name} />
        {rows.length === 0 && <p class="quiet">No stream fits that.</p>}
      </div>
    </>
  );
}
