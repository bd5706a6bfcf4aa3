/** A control for each of some options. */

import { useState } from "preact/hooks";
import { isSame } from "../edits";
import { listed } from "../format";
import type { Option, Options } from "../options";
import { Field, Select } from "./controls";

export function OptionFields<T extends object>(props: {
  options: Options;
  values: T;
  onChange: (fields: Partial<T>) => void;
}) {
  const { options, values, onChange } = props;
  return (
    <>
      {Object.entries(options).map(([name, option]) => (
        <OptionField
          key={name}
          option={option}
          value={values[name as keyof T] ?? null}
          onChange={(value) => onChange({ [name]: value } as Partial<T>)}
        />
      ))}
    </>
  );
}

function OptionField(props: {
  option: Option;
  value: unknown;
  onChange: (value: unknown) => void;
}) {
  const { option, value, onChange } = props;
  const { label, hint, choices, least, isList, placeholder } = option;
  const [typed, setTyped] = useState("");
  if (choices) {
    // A value that no choice has is the default, spelled out.
    const chosen = choices.find(([choice]) => choice === value)?.[0] ?? null;
    return (
      <Field label={label} hint={hint}>
        <Select
          options={choices.map(([choice, words]) => [JSON.stringify(choice), words])}
          value={JSON.stringify(chosen)}
          onChange={(choice) => onChange(JSON.parse(choice))}
        />
      </Field>
    );
  }
  const read = (text: string) =>
    !text.trim() ? null : isList ? listed(text) : least === undefined ? text.trim() : +text;
  const shared = {
    placeholder,
    value: isSame(read(typed), value) ? typed : [value].flat().join(", "),
    onInput: (event: Event) => {
      const text = (event.target as HTMLInputElement).value;
      setTyped(text);
      onChange(read(text));
    },
  };
  return (
    <Field label={label} hint={hint}>
      {least === undefined ? (
        <input {...shared} />
      ) : (
        <input {...shared} type="number" min={least} max={2 ** 32 - 1} />
      )}
    </Field>
  );
}
