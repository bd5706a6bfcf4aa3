/** Rows of a name and a value. */

import { Plus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Strings } from "../types";
import { Button } from "./controls";

export type Pair = [name: string, value: string];

export function Pairs(props: {
  /** What one row is called. */
  noun: string;
  rows: Pair[];
  onChange: (rows: Pair[]) => void;
  isSecret?: (name: string) => boolean;
  /** More buttons. */
  children?: ComponentChildren;
}) {
  const { noun, rows, onChange, isSecret, children } = props;
  return (
    <div class="stack tight">
      {rows.map(([name, value], index) => (
        <div class="pair">
          <input
            aria-label={`Name of ${noun} ${index + 1}`}
            placeholder="name"
            value={name}
            onInput={(event) => onChange(rows.with(index, [event.currentTarget.value, value]))}
          />
          <Value
            label={`Value of ${name || `${noun} ${index + 1}`}`}
            value={value}
            isSecret={isSecret?.(name)}
            onChange={(value) => onChange(rows.with(index, [name, value]))}
          />
          <Button
            icon={X}
            label={`Remove ${name || noun}`}
            onClick={() => onChange(rows.toSpliced(index, 1))}
          />
        </div>
      ))}
      <div class="row">
        <Button icon={Plus} onClick={() => onChange([...rows, ["", ""]])}>
          Add a {noun}
        </Button>
        {children}
      </div>
    </div>
  );
}

/** A text area keeps the line breaks of a certificate or a query, which an input would drop. */
function Value(props: {
  label: string;
  value: string;
  isSecret?: boolean;
  onChange: (value: string) => void;
}) {
  const { label, value, isSecret, onChange } = props;
  const shared = {
    "aria-label": label,
    placeholder: "value",
    value,
    onInput: (event: Event) => onChange((event.target as HTMLInputElement).value),
  };
  return isSecret && !label.endsWith(".pem") ? (
    <input {...shared} type="password" autocomplete="new-password" />
  ) : (
    <textarea {...shared} rows={1} class={isSecret ? "masked" : undefined} />
  );
}

/** Rows with no name are left out. */
export function toStrings(rows: Pair[]): Strings {
  return Object.fromEntries(
    rows.map(([name, value]) => [name.trim(), value]).filter(([name]) => name),
  );
}
