/** One module, and its versions. */

import { Trash2, Undo2 } from "lucide-preact";
import { at, call, useRead } from "../api";
import { forgetEdits } from "../edits";
import { bytes, time } from "../format";
import { Ask } from "../parts/Ask";
import { Loaded } from "../parts/Failure";
import { Card, Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { go } from "../route";
import { useMe } from "../session";
import type { Module } from "../types";
import { Bench } from "./Bench";
import { KINDS, starter } from "./draft";
import { Upload } from "./Upload";

export const VERSION_COLUMNS: Column<Module>[] = [
  { name: "Version", cell: ({ version }) => version },
  { name: "Functions", cell: ({ functions }) => <code>{functions.join(", ")}</code> },
  { name: "Size", look: "number extra", cell: (module) => bytes(module.bytes) },
  { name: "Saved", look: "extra", cell: ({ uploaded }) => time(uploaded) },
];

export function NewTransform({ kind }: { kind: string }) {
  return (
    <Page
      title={`New transform: ${KINDS[kind as keyof typeof KINDS] ?? KINDS.cypher}`}
      about="Choose a stream to test on its messages, and to attach this to it."
    >
      <Bench isNew place={kind} saved={starter(kind, "my_transform")} />
    </Page>
  );
}

export function ModuleScreen({ name }: { name: string }) {
  const { operates } = useMe();
  const latest = useVersions(name).data?.[0];
  const actions = operates && (
    <>
      <Upload name={name} revision={latest?.revision} />
      <Ask
        verb="Delete"
        title={`Delete ${name}?`}
        look={{ danger: true, icon: Trash2 }}
        revision={latest?.revision}
        act={async (_, how) => {
          await call("DELETE", at`modules/${name}`, undefined, how);
          forgetEdits((_, what) => what === `${name}.`);
          go("transforms");
        }}
      >
        <p>
          All its versions go. Streams that use it cannot start until they have another transform.
        </p>
      </Ask>
    </>
  );
  return (
    <Page title={name} actions={actions}>
      {operates && <Bench place={`${name}.`} saved={{ module: name, settings: [] }} />}
      <Versions name={name} />
    </Page>
  );
}

function useVersions(name: string) {
  return useRead<Module[]>(at`modules/${name}`, 5000);
}

export function Versions({ name }: { name: string }) {
  const versions = useVersions(name);
  const [latest, earlier] = versions.data ?? [];
  const rollBack = useMe().operates && earlier && (
    <Ask
      verb="Roll back"
      title={`Roll ${name} back to version ${earlier.version}?`}
      look={{ icon: Undo2 }}
      revision={latest.revision}
      act={(_, how) => call("POST", at`modules/${name}/rollback`, undefined, how)}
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
