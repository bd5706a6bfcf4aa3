/** One module, and its versions. */

import { Trash2, Undo2 } from "lucide-preact";
import { at, cache, call, useLook, useRead } from "../api";
import { bytes, time } from "../format";
import { Ask } from "../parts/Ask";
import { Loaded } from "../parts/notices";
import { Card, Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { go } from "../route";
import { useMe } from "../session";
import type { Module, Script } from "../types";
import { KINDS, starter } from "./draft";
import { Upload } from "./Upload";
import { type BenchProps, Workbench } from "./Workbench";

export const VERSION_COLUMNS: Column<Module>[] = [
  { name: "Version", cell: ({ version }) => version },
  { name: "Functions", cell: ({ functions }) => <code>{functions.join(", ")}</code> },
  { name: "Size", look: "number extra", cell: (module) => bytes(module.bytes) },
  { name: "Saved", look: "extra", cell: ({ uploaded }) => time(uploaded) },
];

const scriptPath = (name: string) => at`modules/${name}/script`;

/** For when the latest version is no longer what the editor holds. */
const reopen = (name: string) => cache.resetQueries({ queryKey: ["look", scriptPath(name)] });

export function NewTransform({ kind }: { kind: string }) {
  return (
    <Page
      title={`New transform: ${KINDS[kind as keyof typeof KINDS] ?? KINDS.cypher}`}
      about="Choose a stream to test on its messages, and to attach this to it."
    >
      <Workbench isNew place={kind} initial={starter(kind, "my_transform")} />
    </Page>
  );
}

export function ModuleScreen({ name }: { name: string }) {
  const { operates } = useMe();
  const actions = operates && (
    <>
      <Upload name={name} onDone={() => reopen(name)} />
      <Ask
        verb="Delete"
        title={`Delete ${name}?`}
        look={{ danger: true, icon: Trash2 }}
        act={() => call("DELETE", at`modules/${name}`).then(() => go("transforms"))}
      >
        <p>
          All its versions go. Streams that use it cannot start until they have another transform.
        </p>
      </Ask>
    </>
  );
  return (
    <Page title={name} actions={actions}>
      {operates && <SavedModule place={`${name}.`} initial={{ module: name, settings: [] }} />}
      <Versions name={name} />
    </Page>
  );
}

export function SavedModule(props: BenchProps) {
  const script = useLook<Script | null>(scriptPath(props.initial.module), null);
  return (
    <Loaded from={script}>
      {(script) => (
        <Workbench key={script?.text} {...props} initial={{ ...props.initial, script }} />
      )}
    </Loaded>
  );
}

export function Versions({ name }: { name: string }) {
  const versions = useRead<Module[]>(at`modules/${name}`);
  const [latest, earlier] = versions.data ?? [];
  const rollBack = useMe().operates && earlier && (
    <Ask
      verb="Roll back"
      title={`Roll ${name} back to version ${earlier.version}?`}
      look={{ icon: Undo2 }}
      act={() => call("POST", at`modules/${name}/rollback`).then(() => reopen(name))}
    >
      <p>Version {latest.version} is forgotten. Running streams change over between batches.</p>
    </Ask>
  );
  return (
    <Card title="Versions" actions={rollBack}>
      <Loaded from={versions}>
        {(rows) => <Table label="Versions" rows={rows} columns={VERSION_COLUMNS} />}
      </Loaded>
    </Card>
  );
}
