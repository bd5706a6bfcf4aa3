/** Chooses one of the connections to a kind of server. */

import { useRead } from "../api";
import { asOptions, Field, Select } from "../parts/controls";
import type { Connections } from "../types";

export const SCHEMES = {
  kafka: /^kafka/,
  pulsar: /^pulsar/,
  graph: /^(bolt|neo4j)/,
  registry: /^http/,
};

/** It shows only if there is a connection of that kind. */
export function ConnectionField(props: {
  label: string;
  to: keyof typeof SCHEMES;
  /** The words for having none. */
  none: string;
  value?: string | null;
  onChange: (name: string | null) => void;
}) {
  const all = Object.entries(useRead<Connections>("connections").data ?? {});
  const names = all.filter(([, { url }]) => SCHEMES[props.to].test(url)).map(([name]) => name);
  if (names.length === 0) return null;
  return (
    <Field label={props.label}>
      <Select
        options={asOptions(names, props.none)}
        value={props.value}
        onChange={(name) => props.onChange(name || null)}
      />
    </Field>
  );
}
