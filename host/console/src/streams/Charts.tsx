/** A stream's figures, and how they have moved. */

import { useQuery } from "@tanstack/preact-query";
import { at, cache, call, useRead } from "../api";
import { Chart, type Point } from "../parts/Chart";
import type { Reading, Size, Stream } from "../types";

/** `ms` is how long the count took. */
type TimedSize = Size & { time: number; ms: number };

const SHOWN_MS = 15 * 60_000;
/** Readings that are further apart had a stop between them. */
const GAP_MS = 10_000;

/** `readAt` is when the stream's status was read. */
export function StreamCharts({ stream, readAt }: { stream: Stream; readAt: number }) {
  const all = useRead<Reading[]>(at`streams/${stream.name}/readings`, 2000).data ?? [];
  // The service's clock may be ahead of the browser's.
  const now = Math.max(readAt, (all.at(-1)?.time ?? 0) + 1);
  const readings = all.filter(({ time }) => time > now - SHOWN_MS);
  const line = (figure: "rate" | "lag") =>
    [...readings, { ...stream, time: now }].flatMap(({ time, ...values }, index): Point[] => {
      const point: Point = [time, values[figure] ?? null];
      return index > 0 && time - readings[index - 1].time > GAP_MS
        ? [[time - 1, null], point]
        : [point];
    });
  const commits = readings.flatMap(({ time, commit_ms }): Point[] =>
    commit_ms == null ? [] : [[time, commit_ms]],
  );
  return (
    <>
      <Chart title="Rate" unit="messages/s" points={line("rate")} series={1} />
      <Chart title="Lag" unit="messages" points={line("lag")} series={2} />
      <Chart
        title="Commit time"
        unit="ms"
        points={[...commits, [now, commits.at(-1)?.[1] ?? null]]}
        series={3}
      />
    </>
  );
}

export function GraphCharts({ sizes }: { sizes: ReturnType<typeof useGraphSizes> }) {
  const line = (figure: "nodes" | "relationships") => {
    const points = (sizes.data ?? []).map((size): Point => [size.time, size[figure]]);
    return sizes.error ? [...points, [sizes.errorUpdatedAt, null] as Point] : points;
  };
  return (
    <>
      <Chart title="Nodes" unit="in the graph" points={line("nodes")} series={4} />
      <Chart title="Relationships" unit="in the graph" points={line("relationships")} series={5} />
    </>
  );
}

/** On some graphs a count is a scan, so it gets at most a fiftieth of the graph's time. */
export function useGraphSizes({ name, definition }: Stream) {
  const queryKey = ["size", name, definition.graph];
  return useQuery({
    queryKey,
    queryFn: async () => {
      const time = Date.now();
      const size = await call<Size>("GET", at`streams/${name}/graph`);
      const earlier = cache.getQueryData<TimedSize[]>(queryKey) ?? [];
      const kept = earlier.filter((size) => size.time > time - SHOWN_MS);
      return [...kept, { ...size, time, ms: Date.now() - time }];
    },
    refetchInterval: ({ state }) =>
      Math.min(Math.max(2000, 50 * (state.data?.at(-1)?.ms ?? 0)), 60_000),
  });
}
