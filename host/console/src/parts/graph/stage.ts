/** Lays a graph out on a canvas, and lets the pointer drag, zoom and choose. */

import { drag } from "d3-drag";
import { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } from "d3-force";
import { pointer, select } from "d3-selection";
import { zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Dot, Figure } from "./figure";
import { paint, RADIUS } from "./paint";
import { keepDrawn } from "../theme";

/** So few are laid out at once. More settle frame by frame, which keeps the page alive. */
const FEW = 300;
const MARGIN = 48;

export type Stage = ReturnType<typeof stage>;

export function stage(canvas: HTMLCanvasElement, figure: Figure, onChoose: (dot?: Dot) => void) {
  const { dots, links } = figure;
  const surface = select(canvas);
  let [chosen, fitsItself, frame] = [undefined as Dot | undefined, true, 0];

  const draw = () => {
    frame ||= requestAnimationFrame(() => {
      if (fitsItself) surface.call(zooming.transform, fitted(canvas, dots));
      frame = 0;
      paint(canvas, figure, zoomTransform(canvas), chosen);
    });
  };
  const layout = forceSimulation(dots)
    .force("links", forceLink(links).distance(dots.length > FEW ? 40 : 80))
    .force(
      "apart",
      forceManyBody()
        .strength(dots.length > FEW ? -60 : -260)
        .theta(1.2),
    )
    .force("room", dots.length > FEW ? null : forceCollide(3 * RADIUS))
    .force("x", forceX().strength(0.04))
    .force("y", forceY().strength(0.1))
    .alphaDecay(0.04)
    .on("tick", draw);
  if (dots.length <= FEW) layout.tick(170);

  const under = (event: UIEvent) => {
    const view = zoomTransform(canvas);
    const touch = (event as TouchEvent).touches?.[0];
    return layout.find(...view.invert(pointer(touch ?? event, canvas)), RADIUS + 4 / view.k);
  };
  const zooming = zoom<HTMLCanvasElement, unknown>()
    .scaleExtent([0.02, 6])
    .on("zoom", ({ sourceEvent }) => {
      fitsItself &&= !sourceEvent;
      draw();
    });
  const dragging = drag<HTMLCanvasElement, unknown>()
    .subject(({ sourceEvent }) => under(sourceEvent)!)
    .on("drag", ({ subject, dx, dy }) => {
      const { k } = zoomTransform(canvas);
      [subject.fx, subject.fy] = [
        (subject.fx ?? subject.x) + dx / k,
        (subject.fy ?? subject.y) + dy / k,
      ];
      fitsItself = false;
      layout.alpha(Math.max(layout.alpha(), 0.1)).restart();
    });
  surface
    .call(dragging)
    .call(zooming)
    .on("click", (event) => onChoose(under(event)));
  const stopDrawing = keepDrawn(canvas, draw);

  return {
    choose(dot?: Dot) {
      chosen = dot;
      draw();
    },
    zoomBy(factor: number) {
      fitsItself = false;
      surface.call(zooming.scaleBy, factor);
      if (chosen) surface.call(zooming.translateTo, chosen.x, chosen.y);
    },
    fit() {
      fitsItself = true;
      draw();
    },
    end() {
      layout.stop();
      stopDrawing();
      cancelAnimationFrame(frame);
    },
  };
}

function fitted({ clientWidth: width, clientHeight: height }: HTMLCanvasElement, dots: Dot[]) {
  const span = (all: number[]) => [Math.min(...all) - MARGIN, Math.max(...all) + MARGIN];
  const [left, right] = span(dots.map(({ x }) => x));
  const [top, bottom] = span(dots.map(({ y }) => y));
  return zoomIdentity
    .translate(width / 2, height / 2)
    .scale(Math.min(width / (right - left), height / (bottom - top), 1.6))
    .translate(-(left + right) / 2, -(top + bottom) / 2);
}
