/** How a stream is doing now. */

import { Waypoints } from "lucide-preact";
import { at, useRead } from "../api";
import { counted, number } from "../format";
import { Failure } from "../parts/Failure";
import { Notice } from "../parts/notices";
import { Card } from "../parts/Page";
import { Table } from "../parts/Table";
import { link } from "../route";
import type { Stream } from "../types";
import { GraphCharts, StreamCharts, useGraphSizes } from "./Charts";
import { Log } from "./Log";
import { Troubles } from "./Troubles";

const LEVELS = ["One at a time", "Many in one write", "Merged into their net effect"];

export function Overview({ stream: brief, readAt }: { stream: Stream; readAt: number }) {
  // Where a stopped stream stands takes a trip to its broker, so it is asked for seldom.
  const path = at`streams/${brief.name}`;
  const full = useRead<Stream>(`${path}?state=${brief.state}`, 15_000, !brief.running);
  const isFull = !brief.running && full.isFetchedAfterMount && full.data?.state === brief.state;
  const stream = isFull ? full.data! : brief;
  const { name, counts, partitions, statements, explanation } = stream;
  const sizes = useGraphSizes(stream);
  const letters =
    useRead<{ count: number }>(`${path}/dead-letters?limit=0`, 10_000).data?.count ?? 0;
  const isIdle = stream.state === "running" && counts.messages === 0 && stream.lag === 0;
  return (
    <>
      <Troubles stream={stream} />
      {letters > 0 && (
        <Notice tone="warning" title={`It has ${counted(letters, "dead letter")}`}>
          <a href={link("streams", name, "letters")}>See why, and retry</a>
        </Notice>
      )}
      {isIdle && sizes.data?.at(-1)?.nodes === 0 && (
        <Notice text="It is at the end of its topics, and the graph is empty. To read older messages, move its offset." />
      )}
      <div class="charts">
        <StreamCharts stream={stream} readAt={readAt} />
        <GraphCharts sizes={sizes} />
        <section class="card chart">
          <h2>Since its start</h2>
          <dl class="totals">
            <dt>Messages</dt>
            <dd>{number(counts.messages)}</dd>
            <dt>Transactions</dt>
            <dd>{number(counts.transactions)}</dd>
            <dt>Dead letters</dt>
            <dd>{number(counts.dead_letters)}</dd>
          </dl>
          <a class="button" href={link("query", "now", stream.definition.graph ? name : "")}>
            <Waypoints size={15} /> See the graph
          </a>
        </section>
      </div>
      {!explanation && <Failure error={sizes.error} />}
      <div class="columns">
        <Card title="Partitions">
          <Table
            label="Partitions"
            rows={partitions}
            columns={[
              { name: "Topic", cell: ({ topic }) => topic },
              { name: "Partition", cell: ({ partition }) => partition },
              { name: "Position", cell: ({ position }) => position },
              { name: "Lag", look: "number", cell: ({ lag }) => number(lag) },
            ]}
          />
          {partitions.length === 0 && (
            <p class="quiet">
              {isFull && !explanation
                ? "It has no position yet."
                : "Its positions are not known just now."}
            </p>
          )}
        </Card>
        <Log stream={name} />
      </div>
      {statements.length > 0 && (
        <Card title="Statements">
          <Table
            label="Statements"
            rows={statements}
            columns={[
              { name: "Text", cell: ({ statement }) => <code>{statement}</code> },
              {
                name: "Under load, they are sent",
                cell: ({ level, reason }) => (
                  <>
                    {LEVELS[level]} <small>{reason}</small>
                  </>
                ),
              },
            ]}
          />
        </Card>
      )}
    </>
  );
}
