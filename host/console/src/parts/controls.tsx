/** Buttons, fields and forms. */

import { LoaderCircle, type LucideIcon } from "lucide-preact";
import { cloneElement, type ComponentChildren, type VNode } from "preact";
import { useId } from "preact/hooks";
import type { Strings } from "../types";
import { Words } from "./notices";

export interface ButtonProps {
  children?: ComponentChildren;
  /** For one that has only an icon, or whose words do not say what it acts on. */
  label?: string;
  icon?: LucideIcon;
  primary?: boolean;
  danger?: boolean;
  submit?: boolean;
  /** It takes no click, but keeps the focus. */
  busy?: boolean;
  disabled?: boolean;
  /** Each click of a double click counts. Otherwise only the first does. */
  repeats?: boolean;
  onClick?: () => void;
}

export function Button({ children, label, icon, busy, disabled, onClick, ...look }: ButtonProps) {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type={look.submit ? "submit" : "button"}
      class={`button ${look.primary ? "primary" : ""} ${look.danger ? "danger" : ""}`}
      aria-label={label}
      aria-busy={busy}
      disabled={disabled}
      onClick={(event) =>
        busy || (event.detail > 1 && !look.repeats) ? event.preventDefault() : onClick?.()
      }
    >
      {Icon && <Icon size={15} />}
      {children}
    </button>
  );
}

/** Its child is the control. */
export function Field(props: { label: string; hint?: string | false; children: VNode }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {cloneElement(props.children, { id, "aria-describedby": props.hint ? `${id}h` : undefined })}
      {props.hint && (
        <small id={`${id}h`}>
          <Words text={props.hint} />
        </small>
      )}
    </div>
  );
}

/** `onSubmit` gets the values of its controls that have a name. */
export function Form(props: {
  class?: string;
  onSubmit: (values: Strings) => void;
  onInput?: () => void;
  children: ComponentChildren;
}) {
  return (
    <form
      class={props.class ?? "stack"}
      autocomplete="off"
      spellcheck={false}
      onInput={props.onInput}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(Object.fromEntries(new FormData(event.currentTarget)) as Strings);
      }}
    >
      {props.children}
    </form>
  );
}

/** One of a few, all in sight. */
export function Choice(props: {
  label: string;
  options: string[];
  value: string;
  onChange: (value: string) => void;
}) {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {props.options.map((option) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === props.value}
            onChange={() => props.onChange(option)}
          />
          {option}
        </label>
      ))}
    </div>
  );
}

/** `options` has the words for each value. */
export function Select(props: {
  options: [value: string, words: string][];
  value: string | null | undefined;
  onChange: (value: string) => void;
}) {
  const { options, value, onChange, ...fromField } = props;
  return (
    <select
      {...fromField}
      value={value ?? ""}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {options.map(([value, words]) => (
        <option value={value}>{words}</option>
      ))}
    </select>
  );
}

/** For a `Select` whose values are their own words. `none` has the words for having no value. */
export function asOptions(values: string[], none?: string): [string, string][] {
  const options = values.map((value): [string, string] => [value, value]);
  return none ? [["", none], ...options] : options;
}
