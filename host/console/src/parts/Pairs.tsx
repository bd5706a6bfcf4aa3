/** Rows of a name and a value. */

import { Plus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Strings } from "../types";
import { Button } from "./controls";
import { Secret } from "./Secret";

export type Pair = [name: string, value: string];

export function Pairs(props: {
  /** What one row is called. */
  noun: string;
  rows: Pair[];
  onChange: (rows: Pair[]) => void;
  isSecret?: (name: string) => boolean;
  /** The names of those that the service has. */
  savedSecrets?: string[];
  /** More buttons. */
  children?: ComponentChildren;
}) {
  const { noun, rows, onChange, isSecret, savedSecrets, children } = props;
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
          {isSecret?.(name) ? (
            <Secret
              aria-label={`Value of ${name}`}
              value={value}
              isSaved={!!savedSecrets?.includes(name)}
              hasLines={name.endsWith(".pem")}
              onChange={(value) => onChange(rows.with(index, [name, value]))}
            />
          ) : (
            <textarea
              aria-label={`Value of ${name || `${noun} ${index + 1}`}`}
              placeholder="value"
              rows={1}
              value={value}
              onInput={(event) => onChange(rows.with(index, [name, event.currentTarget.value]))}
            />
          )}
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

/** Rows with no name are left out. */
export function toStrings(rows: Pair[]): Strings {
  return Object.fromEntries(
    rows.map(([name, value]) => [name.trim(), value]).filter(([name]) => name),
  );
}
