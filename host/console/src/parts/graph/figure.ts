/** A result's nodes and relationships, as the layout and the painter need them. */

import type { SimulationNodeDatum } from "d3-force";
import type { Drawing, Strings } from "../../types";

/** More than this take too long to lay out. */
export const MOST_NODES = 5000;
const SERIES = 8;

export interface Dot extends SimulationNodeDatum {
  x: number;
  y: number;
  labels: string[];
  properties: Strings;
  caption: string;
  series: number;
}

export interface Link {
  source: Dot;
  target: Dot;
  type: string;
  properties: Strings;
  /** How many others between these two nodes come before it. */
  rank: number;
}

export interface Figure {
  dots: Dot[];
  links: Link[];
  /** By first label. */
  kinds: Map<string, { series: number; count: number }>;
  leftOut: number;
}

export function figure({ nodes, relationships }: Drawing): Figure {
  const ends = Object.values(relationships).flatMap(({ start, end }) => [start, end]);
  const ids = [...new Set([...Object.keys(nodes), ...ends])];
  const dots = new Map<string, Dot>();
  const kinds = new Map();
  const ranks = new Map<string, number>();
  for (const id of ids.slice(0, MOST_NODES)) {
    const { labels, properties } = nodes[id] ?? { labels: ["(not in the result)"], properties: {} };
    const name = labels[0] ?? "(no label)";
    const kind = kinds.get(name) ?? { series: (kinds.size % SERIES) + 1, count: 0 };
    kinds.set(name, { ...kind, count: kind.count + 1 });
    // The layout gives a place to each that has none.
    dots.set(id, {
      x: NaN,
      y: NaN,
      labels,
      properties,
      caption: caption(properties),
      series: kind.series,
    });
  }
  const links = Object.values(relationships).flatMap(({ start, end, type, properties }) => {
    const source = dots.get(start);
    const target = dots.get(end);
    const pair = [start, end].sort().join();
    const rank = ranks.get(pair) ?? 0;
    ranks.set(pair, rank + 1);
    return source && target ? [{ source, target, type, properties, rank }] : [];
  });
  return { dots: [...dots.values()], links, kinds, leftOut: ids.length - dots.size };
}

function caption(properties: Strings): string {
  const { name, title, id } = properties;
  const text = (name ?? title ?? id ?? Object.values(properties)[0] ?? "").replace(/^"|"$/g, "");
  return text.length > 22 ? `${text.slice(0, 21)}…` : text;
}
