/** One figure, and how it has moved since the screen was opened. */

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { compact, number } from "../format";
import { colour, keepDrawn } from "./theme";

const HEIGHT = 104;
const KEPT_SECONDS = 300;
const LEAST_SECONDS = 30;

export function Chart(props: {
  title: string;
  unit?: string;
  value: number | null | undefined;
  /** When the value was read, in milliseconds. */
  at: number;
  /** From 1, of the style sheet's series. */
  series: number;
}) {
  const { title, unit, value = null, at, series } = props;
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<uPlot>(null)];
  const points = useRef<[number, number | null][]>([]);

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
    if (!at) return;
    const kept = points.current.filter(([time]) => time > at / 1000 - KEPT_SECONDS);
    points.current = [...kept, [at / 1000, value]];
    plot.current?.setData([points.current.map(([time]) => time), points.current.map(([, y]) => y)]);
  }, [at]);

  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <p>
        <strong>{number(value)}</strong> {unit}
      </p>
      <div ref={box} aria-hidden="true" />
    </section>
  );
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
        values: (_, all) =>
          all.map((at) => (at < all[2] ? `−${Math.round(all[2] - at)} s` : "now")),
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
        spanGaps: true,
        points: { show: false },
      },
    ],
  };
}
