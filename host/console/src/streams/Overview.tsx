/** How a stream is doing now. */

import { Waypoints } from "lucide-preact";
import { useQuery } from "@tanstack/preact-query";
import { useMemo, useRef } from "preact/hooks";
import { at, call, useRead } from "../api";
import { counted, number } from "../format";
import { Chart } from "../parts/Chart";
import { Failure, Notice } from "../parts/notices";
import { Card } from "../parts/Page";
import { Table } from "../parts/Table";
import { link } from "../route";
import type { Stream } from "../types";
import { Log } from "./Log";
import { Troubles } from "./Troubles";

const LEVELS = ["One at a time", "Many in one write", "Merged into their net effect"];

export function Overview({ stream: brief, readAt }: { stream: Stream; readAt: number }) {
  // Where a stopped stream stands takes a trip to its broker, so it is asked for seldom.
  const full = useRead<Stream>(at`streams/${brief.name}`, 15_000, !brief.running).data;
  const stream = full?.state === brief.state && !brief.running ? full : brief;
  const [{ name, counts, partitions, statements }, size] = [stream, useGraphSize(stream.name)];
  const letters =
    useRead<{ count: number }>(at`streams/${name}/dead-letters?limit=0`, 10_000).data?.count ?? 0;
  const commitMs = useCommitMs(brief, readAt);
  const [sized, sizedAt] = [size.data, size.dataUpdatedAt];
  return (
    <>
      <Troubles stream={stream} />
      {letters > 0 && (
        <Notice tone="warning" title={`It has ${counted(letters, "dead letter")}`}>
          <a href={link("streams", name, "letters")}>See why, and retry</a>
        </Notice>
      )}
      {stream.state === "running" && counts.messages === 0 && stream.lag === 0 && (
        <Notice text="It has read all that its topics hold, and waits for new messages. To read older ones, move its offset." />
      )}
      <div class="charts">
        <Chart title="Rate" unit="messages/s" value={stream.rate} at={readAt} series={1} />
        <Chart title="Lag" unit="messages" value={stream.lag} at={readAt} series={2} />
        <Chart title="Commit time" unit="ms" value={commitMs} at={readAt} series={3} />
        <Chart title="Nodes" unit="in the graph" value={sized?.nodes} at={sizedAt} series={4} />
        <Chart
          title="Relationships"
          unit="in the graph"
          value={sized?.relationships}
          at={sizedAt}
          series={5}
        />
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
          {!stream.definition.graph && (
            <a class="button" href={link("query", "now")}>
              <Waypoints size={15} /> See the graph
            </a>
          )}
        </section>
      </div>
      {!stream.error && <Failure error={size.error} />}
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
          {partitions.length === 0 && <p class="quiet">It has no position yet.</p>}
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

/** The mean of the transactions since the reading before, or else the last such mean. */
function useCommitMs({ counts: { transactions }, commit_seconds }: Stream, readAt: number) {
  const before = useRef({ transactions: 0, commit_seconds: 0, ms: null as number | null });
  return useMemo(() => {
    const count = transactions - before.current.transactions;
    const spent = commit_seconds - before.current.commit_seconds;
    if (count !== 0) {
      before.current = {
        transactions,
        commit_seconds,
        ms: count > 0 && spent > 0 ? (1000 * spent) / count : null,
      };
    }
    return before.current.ms;
  }, [readAt]);
}

/** On some graphs a count is a scan, so it gets at most a fiftieth of the graph's time. */
function useGraphSize(stream: string) {
  return useQuery({
    queryKey: ["size", stream],
    queryFn: async () => {
      const began = performance.now();
      const size = await call<{ nodes: number; relationships: number }>(
        "GET",
        at`streams/${stream}/graph`,
      );
      return { ...size, ms: performance.now() - began };
    },
    refetchInterval: ({ state }) => Math.min(Math.max(2000, 50 * (state.data?.ms ?? 0)), 60_000),
  });
}
