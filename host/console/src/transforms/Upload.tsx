import { Upload as Icon } from "lucide-preact";
import { at, call, type Sending } from "../api";
import { Ask } from "../parts/Ask";
import { Field } from "../parts/controls";
import type { Module, Strings } from "../types";

/** Into the module of this `name`, if one is given. */
export function Upload(props: {
  name?: string;
  revision?: string;
  onDone?: (module: Module) => void;
}) {
  const { name, revision, onDone } = props;
  const upload = async (values: Strings, how: Sending) => {
    const file = values.file as unknown as File;
    const module = name ?? (values.name || file.name.replace(/\..*/, ""));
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
      act={upload}
    >
      <Field label="File" hint="A built .wasm file, or one script.">
        <input name="file" type="file" accept=".wasm,.py,.js,.ts" required />
      </Field>
      {!name && (
        <Field
          label="Name"
          hint="Left empty, it is the file's. A module of that name gets a new version."
        >
          <input name="name" />
        </Field>
      )}
    </Ask>
  );
}
