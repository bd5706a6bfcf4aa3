/** The heading of a screen, and the boxes on it. */

import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface Props {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({
  title,
  badge,
  about,
  actions,
  children,
}: Props & { badge?: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  // The keyboard and a screen reader carry on from the new screen's top.
  useEffect(() => {
    document.title = `${title} · Sluicebox`;
    heading.current?.focus();
  }, [title]);
  return (
    <>
      <div class="head">
        <div>
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {badge}
          </div>
          {about && <p class="quiet">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card({ title, about, actions, children }: Props) {
  return (
    <section class="card stack">
      <div class="head">
        <div>
          <h2>{title}</h2>
          {about && <p class="quiet">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export function Figures({ all }: { all: Record<string, string> }) {
  return (
    <dl class="figures">
      {Object.entries(all).map(([name, value]) => (
        <div class="card">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
