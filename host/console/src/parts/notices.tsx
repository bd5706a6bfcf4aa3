/** What a screen says in place of data, or beside it. */

import {
  CircleCheck,
  CircleX,
  Info,
  LoaderCircle,
  type LucideIcon,
  TriangleAlert,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { sentence } from "../format";
import { withLabels } from "../options";

export const TONES = { plain: Info, good: CircleCheck, warning: TriangleAlert, bad: CircleX };
export type Tone = keyof typeof TONES;

export function Notice(props: {
  tone?: Tone;
  title?: string;
  /** As the service wrote it. */
  text?: string;
  children?: ComponentChildren;
}) {
  const { tone = "plain", title, text, children } = props;
  const Icon = TONES[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon size={18} />
      <div class="stack tight">
        {title && <strong>{title}</strong>}
        {text && <Said text={text} />}
        {children}
      </div>
    </div>
  );
}

/** The service's words. Indented and quoted lines are code, whose columns must line up. */
export function Said({ text }: { text: string }) {
  const paragraphs = sentence(text).split(/((?:^[ "].*\n?)+)/m);
  const shown = (part: string, index: number) =>
    index % 2 ? (
      <pre tabIndex={0}>{part.trimEnd()}</pre>
    ) : (
      part.trim() && (
        <p>
          <Words text={withLabels(part.trim())} />
        </p>
      )
    );
  return <div class="said">{paragraphs.map(shown)}</div>;
}

/** What stands between backticks is code. */
export function Words({ text }: { text: string }) {
  return (
    <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>
  );
}

export function ViewOnly({ to }: { to: string }) {
  return <Notice text={`Your token may only view. It takes the role operate to ${to}.`} />;
}

export function Waiting({ children }: { children: ComponentChildren }) {
  return (
    <p class="waiting quiet" role="status">
      <LoaderCircle size={16} /> {children}
    </p>
  );
}

export function Empty(props: {
  icon?: LucideIcon;
  title: string;
  children?: ComponentChildren;
  action?: ComponentChildren;
}) {
  return (
    <div class="empty">
      {props.icon && <props.icon size={30} />}
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
      {props.action}
    </div>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: string }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}
