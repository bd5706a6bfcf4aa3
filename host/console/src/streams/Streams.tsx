/** All streams at a glance. */

import { Plus, Waves } from "lucide-preact";
import { useState } from "preact/hooks";
import { useRead } from "../api";
import { counted, number, sentence, total } from "../format";
import { Choice } from "../parts/controls";
import { Loaded } from "../parts/Failure";
import { Empty } from "../parts/notices";
import { Figures, Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { link } from "../route";
import { useMe } from "../session";
import type { Backlogs, Stream } from "../types";
import { State } from "./State";

/** Its lag and its dead letters are null while they are not known. A draft has neither. */
type Row = Stream & { letters: number | null };

const trouble = (stream: Row) =>
  stream.explanation?.cause ??
  (stream.letters ? counted(stream.letters, "dead letter") : null) ??
  stream.notice ??
  (stream.running && stream.missing_indexes.length ? "An index is missing" : null);

const FILTERS: Record<string, (stream: Row) => unknown> = {
  All: () => true,
  Running: (stream) => stream.running,
  "In trouble": trouble,
};

const COLUMNS: Column<Row>[] = [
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
  {
    name: "Lag",
    look: "number",
    cell: ({ state, lag }) => state !== "draft" && (lag == null ? "unknown" : number(lag)),
  },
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
            <List streams={all} />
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

function List({ streams }: { streams: Stream[] }) {
  const [filter, setFilter] = useState("All");
  const [sought, seek] = useState("");
  const lags = useBacklogs("lags");
  const letters = useBacklogs("dead-letters");
  const all = streams.map((stream) => ({
    ...stream,
    lag: stream.state === "draft" ? 0 : stream.running ? stream.lag : lags(stream),
    letters: stream.state === "draft" ? 0 : letters(stream),
  }));
  const isSought = ({ name, definition }: Stream) =>
    [name, definition.transform, ...(definition.topics ?? [])].some((text) =>
      text?.toLowerCase().includes(sought.toLowerCase()),
    );
  const rows = all.filter(FILTERS[filter]).filter(isSought);
  return (
    <>
      <Figures
        all={{
          Running: `${total(all.map(({ running }) => +running))} of ${number(all.length)}`,
          "Messages a second": total(all.map(({ rate }) => rate)),
          Lag: total(all.map(({ lag }) => lag)),
          "In trouble": total(all.map((stream) => (trouble(stream) ? 1 : stream.letters))),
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

/** They take a trip to each stream's broker or graph, so they are asked for seldom. */
function useBacklogs(path: string) {
  const { data, error, isFetchedAfterMount } = useRead<Backlogs>(path, 10_000);
  const known = new Map(Object.entries((isFetchedAfterMount && !error && data) || {}));
  return ({ name }: Stream) => known.get(name) ?? null;
}
