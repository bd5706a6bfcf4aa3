/** One frame of a graph. */

import type { ZoomTransform } from "d3-zoom";
import type { Dot, Figure, Link } from "./figure";
import { colour } from "../theme";

export const RADIUS = 9;
/** With more in sight, words would cover each other. */
const CAPTIONED_NODES = 150;
const CAPTIONED_LINKS = 40;
const BEND = 16;

export function paint(
  canvas: HTMLCanvasElement,
  { dots, links }: Figure,
  view: ZoomTransform,
  chosen?: Dot,
) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [width * ratio, height * ratio];
  const pen = canvas.getContext("2d")!;
  pen.setTransform(view.k * ratio, 0, 0, view.k * ratio, view.x * ratio, view.y * ratio);
  const isInSight = (dot: Dot) => {
    const [x, y] = view.apply([dot.x, dot.y]);
    return x > 0 && y > 0 && x < width && y < height;
  };
  const seen = dots.filter(isInSight);
  const isClose = seen.length <= CAPTIONED_NODES && view.k > 0.6;
  const isChosen = (link: Link) => link.source === chosen || link.target === chosen;

  pen.lineWidth = 1 / Math.max(view.k, 0.8);
  pen.strokeStyle = pen.fillStyle = colour("link");
  links.forEach((link) => trace(pen, link, isClose));
  pen.strokeStyle = pen.fillStyle = colour("accent");
  links.filter(isChosen).forEach((link) => trace(pen, link, isClose));

  for (const [series, alike] of Map.groupBy(seen, (dot) => dot.series)) {
    pen.fillStyle = colour(`series-${series}`);
    for (const { x, y } of alike) {
      circle(pen, x, y, Math.max(RADIUS, 2 / view.k));
      pen.fill();
    }
  }
  if (chosen) {
    [pen.strokeStyle, pen.lineWidth] = [colour("text"), 2 / view.k];
    circle(pen, chosen.x, chosen.y, RADIUS + 3 / view.k);
    pen.stroke();
  }
  if (!isClose) return;

  const size = 11 / Math.max(view.k, 0.9);
  // Words that would cover others are left out until the user comes closer.
  const taken: [left: number, right: number, y: number][] = [];
  const write = (text: string, x: number, y: number) => {
    const half = pen.measureText(text).width / 2 + 2;
    const covers = ([left, right, at]: number[]) =>
      x + half > left && x - half < right && Math.abs(y - at) < size;
    if (taken.some(covers)) return;
    taken.push([x - half, x + half, y]);
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  };
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  [pen.strokeStyle, pen.lineWidth] = [colour("sunken"), size / 3];
  [pen.font, pen.fillStyle] = [`${size}px system-ui`, colour("text")];
  (chosen ? [chosen, ...seen] : seen).forEach(({ caption, x, y }) =>
    write(caption, x, y + RADIUS + size * 0.8),
  );
  [pen.font, pen.fillStyle] = [`${size * 0.8}px system-ui`, colour("quiet")];
  const near = links.filter((link) => isInSight(link.source) || isInSight(link.target));
  for (const link of near.length <= CAPTIONED_LINKS ? near : near.filter(isChosen)) {
    write(link.type, ...middle(link, 1));
  }
}

function circle(pen: CanvasRenderingContext2D, x: number, y: number, radius: number) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** Links between the same nodes bend to either side in turn. Twice the bend is the curve's control. */
function middle({ source, target, rank }: Link, bends: number): [number, number] {
  if (source === target) return [source.x, source.y - RADIUS * (3 + 2 * rank)];
  const dx = target.x - source.x;
  const dy = target.y - source.y;
  const side = (rank % 2 ? 1 : -1) * Math.sign(source.index! - target.index!);
  const offset = (bends * side * Math.ceil(rank / 2) * BEND) / (Math.hypot(dx, dy) || 1);
  return [source.x + dx / 2 - dy * offset, source.y + dy / 2 + dx * offset];
}

function trace(pen: CanvasRenderingContext2D, link: Link, hasArrow: boolean) {
  const { source, target } = link;
  const [x, y] = middle(link, 2);
  if (source === target) {
    circle(pen, x, (y + source.y) / 2, (source.y - y) / 2);
    return pen.stroke();
  }
  pen.beginPath();
  pen.moveTo(source.x, source.y);
  if (link.rank) pen.quadraticCurveTo(x, y, target.x, target.y);
  else pen.lineTo(target.x, target.y);
  pen.stroke();
  if (!hasArrow) return;
  const angle = Math.atan2(y - target.y, x - target.x);
  pen.beginPath();
  for (const [turn, reach] of [
    [0, RADIUS],
    [0.2, RADIUS + 6],
    [-0.2, RADIUS + 6],
  ]) {
    pen.lineTo(
      target.x + reach * Math.cos(angle + turn),
      target.y + reach * Math.sin(angle + turn),
    );
  }
  pen.fill();
}
