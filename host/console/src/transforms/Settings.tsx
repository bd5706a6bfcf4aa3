/** A transform's settings: a field for each that a built-in takes, and rows for any others. */

import { useRead } from "../api";
import { asOptions, Field, Select } from "../parts/controls";
import { Words } from "../parts/notices";
import { type Pair, Pairs } from "../parts/Pairs";
import type { Setting } from "../types";
import { BY_TOPIC, TEMPLATE } from "./draft";

/** With no `value`, the setting has its default. */
export function withSetting(settings: Pair[], name: string, value?: string): Pair[] {
  const others = settings.filter(([key]) => key !== name);
  return value === undefined ? others : [[name, value], ...others];
}

export function Settings(props: {
  transform: string;
  settings: Pair[];
  onChange: (settings: Pair[]) => void;
}) {
  const { transform, settings, onChange } = props;
  const builtIns = useRead<Record<string, Setting[]>>("built-ins").data;
  if (!builtIns && transform.startsWith("builtin.")) return null;
  const known = builtIns?.[transform] ?? [];
  const isKnown = ([key]: Pair) => known.some(({ name }) => name === key);
  const others = settings.filter((pair) => !isKnown(pair));
  const field = ({ name, default: usual, example, choices }: Setting) => {
    const value = settings.find(([key]) => key === name)?.[1];
    const set = (text: string) => onChange(withSetting(settings, name, text || undefined));
    return (
      <Field key={name} label={name} hint={!!example && `Required. Such as \`${example}\`.`}>
        {choices.length > 0 ? (
          <Select
            options={asOptions(choices)}
            value={value?.toLowerCase() ?? usual}
            onChange={set}
          />
        ) : (
          <input
            placeholder={usual ?? ""}
            value={value ?? ""}
            onInput={(event) => set(event.currentTarget.value)}
          />
        )}
      </Field>
    );
  };
  const optional = known.filter(({ example }) => !example);
  return (
    <>
      {transform !== TEMPLATE && known.filter(({ example }) => example).map(field)}
      {optional.length > 0 && (
        <details open={transform !== TEMPLATE}>
          <summary>Settings</summary>
          <div class="fields">{optional.map(field)}</div>
        </details>
      )}
      {transform === BY_TOPIC && (
        <small>
          <Words text="For each topic, set `TOPIC.strategy` to a built-in, such as `pattern`. Give that one's settings as `TOPIC.NAME`." />
        </small>
      )}
      {(known.length === 0 || others.length > 0) && (
        <Pairs
          noun="setting"
          rows={others}
          onChange={(rows) => onChange([...settings.filter(isKnown), ...rows])}
        />
      )}
    </>
  );
}
