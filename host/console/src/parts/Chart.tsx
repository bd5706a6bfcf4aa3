/** One figure, and how it has moved lately. */

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { compact, number } from "../format";
import { colour, keepDrawn } from "./theme";

const HEIGHT = 104;
const LEAST_SECONDS = 30;

/** A time in milliseconds, and the value then. The line has a gap where that is not known. */
export type Point = [time: number, value: number | null];

export function Chart(props: {
  title: string;
  unit?: string;
  /** The latest comes last, and is the figure. */
  points: Point[];
  /** From 1, of the style sheet's series. */
  series: number;
}) {
  const { title, unit, points, series } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);

  useLayoutEffect(() => {
    const made = (plot.current = new uPlot(options(series), [[0], [null]], box.current!));
    const stop = keepDrawn(box.current!, () => {
      made.setSize({ width: box.current!.clientWidth, height: HEIGHT });
    });
    return () => {
      stop();
      made.destroy();
    };
  }, [series]);

  useEffect(() => {
    if (points.length === 0) return;
    plot.current?.setData([points.map(([time]) => time / 1000), points.map(([, value]) => value)]);
  }, [points]);

  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <p>
        <strong>{number(points.at(-1)?.[1])}</strong> {unit}
      </p>
      <div ref={box} aria-hidden="true" />
    </section>
  );
}

function ago(seconds: number): string {
  return seconds < 120 ? `−${Math.round(seconds)} s` : `−${Math.round(seconds / 60)} min`;
}

function options(series: number): uPlot.Options {
  const line = () => colour(`series-${series}`);
  const axis = { stroke: () => colour("quiet"), font: "11px system-ui", ticks: { show: false } };
  return {
    width: 0,
    height: HEIGHT,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: {
        time: false,
        range: ({ data: [times] }) => [
          Math.min(times[0], times[times.length - 1] - LEAST_SECONDS),
          times[times.length - 1],
        ],
      },
      y: { range: (_, __, most) => uPlot.rangeNum(0, Math.max(most, 4), 0.1, true) },
    },
    axes: [
      {
        ...axis,
        size: 20,
        grid: { show: false },
        splits: (_, __, first, last) => [first, (first + last) / 2, last],
        values: (_, all) => all.map((at) => (at < all[2] ? ago(all[2] - at) : "now")),
      },
      {
        ...axis,
        size: 44,
        space: 26,
        grid: { stroke: () => colour("line"), width: 1 },
        values: (_, all) => all.map(compact),
      },
    ],
    series: [
      {},
      {
        stroke: line,
        fill: () => `${line()}22`,
        width: 2,
        points: { show: false },
      },
    ],
  };
}
