/** The style sheet's colours, for what is drawn on a canvas. */

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Calls `draw` when the element's size or the colours change. Gives what ends that. */
export function keepDrawn(element: Element, draw: () => void): () => void {
  const sizes = new ResizeObserver(draw);
  const dark = matchMedia("(prefers-color-scheme: dark)");
  sizes.observe(element);
  dark.addEventListener("change", draw);
  return () => {
    sizes.disconnect();
    dark.removeEventListener("change", draw);
  };
}
