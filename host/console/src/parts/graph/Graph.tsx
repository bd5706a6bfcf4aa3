/** A drawn graph, with its key and the chosen node's properties. */

import { Maximize, ZoomIn, ZoomOut } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, number } from "../../format";
import type { Drawing } from "../../types";
import { Button } from "../controls";
import { type Dot, figure, type Link } from "./figure";
import { Notice } from "../notices";
import { stage, type Stage } from "./stage";

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const LISTED_LINKS = 20;

export function Graph({ drawing, tall }: { drawing: Drawing; tall?: boolean }) {
  const shown = useMemo(() => figure(drawing), [drawing]);
  const canvas = useRef<HTMLCanvasElement>(null);
  const staged = useRef<Stage>(null);
  const [chosen, choose] = useState<Dot>();
  useLayoutEffect(() => {
    choose(undefined);
    return (staged.current = stage(canvas.current!, shown, choose)).end;
  }, [shown]);
  useEffect(() => staged.current?.choose(chosen), [chosen]);

  const { dots, links, kinds, leftOut } = shown;
  const summary = `${counted(dots.length, "node")} and ${counted(links.length, "relationship")}`;
  const step = (event: KeyboardEvent) => {
    if (event.key === "Escape") choose(undefined);
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    choose(dots.at(((chosen?.index ?? -1) + STEPS[event.key]) % dots.length));
  };
  return (
    <div class="stack tight">
      {leftOut > 0 && (
        <Notice tone="warning" text={`${number(leftOut)} more nodes are not drawn. Add a LIMIT.`} />
      )}
      <div class={tall ? "graph tall" : "graph"}>
        <canvas
          ref={canvas}
          tabIndex={0}
          role="img"
          aria-label={`A graph of ${summary}. The arrow keys go through its nodes.`}
          onKeyDown={step}
        />
        <div class="tools">
          <Button
            repeats
            icon={ZoomIn}
            label="Zoom in"
            onClick={() => staged.current?.zoomBy(1.6)}
          />
          <Button
            repeats
            icon={ZoomOut}
            label="Zoom out"
            onClick={() => staged.current?.zoomBy(1 / 1.6)}
          />
          <Button repeats icon={Maximize} label="Show all" onClick={() => staged.current?.fit()} />
        </div>
        <div aria-live="polite">{chosen && <Details dot={chosen} links={links} />}</div>
      </div>
      <div class="row">
        {[...kinds].map(([name, { series, count }]) => (
          <span class={`kind series-${series}`}>
            {name} <span class="quiet">{number(count)}</span>
          </span>
        ))}
        <span class="quiet last">{summary}</span>
      </div>
    </div>
  );
}

function Details({ dot, links }: { dot: Dot; links: Link[] }) {
  const own = links.filter(({ source, target }) => source === dot || target === dot);
  const described = ({ source, target, type, properties }: Link) => [
    source === dot ? `${type} → ${target.caption}` : `${type} ← ${source.caption}`,
    Object.entries(properties)
      .map((entry) => entry.join(": "))
      .join(", "),
  ];
  const entries = [...Object.entries(dot.properties), ...own.slice(0, LISTED_LINKS).map(described)];
  return (
    <div class="details card" tabIndex={0} role="group" aria-label="The chosen node">
      <strong class={`kind series-${dot.series}`}>{dot.labels.join(", ")}</strong>
      <dl>
        {entries.map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </>
        ))}
      </dl>
      {own.length > LISTED_LINKS && <small>and {number(own.length - LISTED_LINKS)} more</small>}
    </div>
  );
}
