import { Upload as Icon } from "lucide-preact";
import { useRef } from "preact/hooks";
import { at, call, type Sending } from "../api";
import { Ask } from "../parts/Ask";
import { Field } from "../parts/controls";
import { Notice } from "../parts/notices";
import type { Module, Strings } from "../types";

/** Into the module of this `name`, if one is given. */
export function Upload(props: {
  name?: string;
  revision?: string;
  onDone?: (module: Module) => void;
}) {
  const { name, revision, onDone } = props;
  // The revision of the module that the user has been told of, or null for a new module.
  const replaced = useRef<string | null>(null);
  const moduleOf = (values: Strings) =>
    name ?? (values.name || (values.file as unknown as File).name.replace(/\..*/, ""));
  const preview = async (values: Strings) => {
    const modules = await call<Module[]>("GET", "modules");
    const old = modules.find((module) => module.name === moduleOf(values));
    replaced.current = old?.revision ?? null;
    const text = `There is a module ${old?.name}. This becomes its next version, which running streams take at once.`;
    return old && <Notice tone="warning" text={text} />;
  };
  const upload = async (values: Strings, given: Sending) => {
    const file = values.file as unknown as File;
    const module = moduleOf(values);
    const how = name ? given : { ...given, revision: replaced.current };
    const script = /\.(py|js|ts)$/i.test(file.name) ? at`?script=${file.name}` : "";
    const saved = await call<Module>("PUT", at`modules/${module}` + script, file, how);
    onDone?.(saved);
  };
  return (
    <Ask
      verb="Upload"
      title={name ? `Upload a version of ${name}` : "Upload a module"}
      look={{ icon: Icon }}
      revision={revision}
      isAbortable
      preview={name ? undefined : preview}
      act={upload}
    >
      <Field label="File" hint="A built .wasm file, or one script.">
        <input name="file" type="file" accept=".wasm,.py,.js,.ts" required />
      </Field>
      {!name && (
        <Field label="Name" hint="Left empty, it is the file's.">
          <input name="name" />
        </Field>
      )}
    </Ask>
  );
}
