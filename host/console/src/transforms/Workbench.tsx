/** Where a transform is written, tested, saved and attached to a stream. */

import { Link2, Save } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, remember, useAction, useRead } from "../api";
import { useEdits } from "../edits";
import { asOptions, Button, Field, Select } from "../parts/controls";
import { Editor, type Language } from "../parts/Editor";
import { Failure, Notice, Waiting, Words } from "../parts/notices";
import { Pairs, toStrings } from "../parts/Pairs";
import { go } from "../route";
import type { Module, Stream } from "../types";
import { type Draft, named, TEMPLATE } from "./draft";
import { TrialPanel, useTrial } from "./Trial";

export interface BenchProps {
  initial: Draft;
  /** Names its unsaved edits, among those of its stream. */
  place: string;
  /** Its module is not saved yet, so it can still be named. */
  isNew?: boolean;
  /** The one that it is for. Without it, the user chooses. */
  stream?: Stream;
}

export function Workbench({ initial, place, isNew, stream: given }: BenchProps) {
  const [[base, setBase], [picked, pick]] = [useState({ ...initial, isNew }), useState<string>()];
  const [edits, change] = useEdits<Draft>(given?.name ?? "", place);

  const modules = useRead<Module[]>("modules").data;
  const streams = useRead<Stream[]>("streams").data ?? [];
  const users = streams.filter(({ definition }) =>
    definition.transform?.startsWith(`${base.module}.`),
  );
  const stream =
    given ??
    (picked === undefined && !isNew ? users[0] : streams.find(({ name }) => name === picked));

  // A stream that has this module keeps its function and its settings, unless they are edited.
  const held = !given && !base.isNew && users.find((user) => user === stream)?.definition;
  const draft = {
    ...base,
    ...(held && named(held.transform!, Object.entries(held.settings ?? {}))),
    ...edits,
  };
  const { module, script, settings } = draft;
  const isUnnamed = script && base.isNew;
  const isEdited = isUnnamed || script?.text !== base.script?.text;
  const live = isEdited && !isUnnamed ? users.filter(({ running }) => running) : [];
  const stored = modules?.find(({ name }) => name === module);
  const chosen = ({ functions }: Module) =>
    functions.find((name) => name === draft.function) ?? functions[0];
  const name = stored && !isUnnamed ? chosen(stored) : draft.function;
  const trial = useTrial(stream, {
    script: script ?? undefined,
    // An edit may have renamed a script's only function.
    transform: !script
      ? `${module}.${name}`
      : (stored?.functions.length ?? 0) > 1
        ? name
        : undefined,
    settings: toStrings(settings),
  });

  const save = useAction(async (attaches: boolean) => {
    let saved = stored;
    if (script && isEdited) {
      if (isUnnamed && stored)
        throw new Error(`There is a module ${module} already. Choose another name.`);
      saved = await call<Module>(
        "PUT",
        at`modules/${module}?script=${script.name}`,
        new Blob([script.text]),
      );
      setBase({ ...base, module, script, isNew: false });
      if (!edits?.settings) change();
    }
    if (!stream || !attaches)
      return saved && `Version ${saved.version} has: ${saved.functions.join(", ")}`;
    const transform = `${module}.${saved ? chosen(saved) : name}`;
    const changes = { transform, settings: toStrings(settings) };
    const status = await call<Stream>("PATCH", at`streams/${stream.name}`, changes);
    if (status.error && ["draft", "stopped"].includes(status.state)) throw new Error(status.error);
    remember(at`streams/${stream.name}?brief=true`, status);

    change();
    go("streams", stream.name, stream.state === "draft" ? "connect" : "overview");
  });

  const editing = {
    onRun: trial.run,
    problem: save.error?.message ?? trial.problem,
    tall: true,
  };
  const isTemplate = `${module}.${name}` === TEMPLATE;
  const [query, others] = [true, false].map((isQuery) =>
    settings.filter(([key]) => (isTemplate && key === "query") === isQuery),
  );
  return (
    <div class="columns">
      <div class="card stack">
        <div class="fields">
          {isUnnamed && (
            <Field label="Module name">
              <input
                value={module}
                onInput={(event) => change({ module: event.currentTarget.value })}
              />
            </Field>
          )}
          {stored && !isUnnamed && (
            <Field label="Function">
              <Select
                options={asOptions(stored.functions)}
                value={name}
                onChange={(name) => change({ function: name })}
              />
            </Field>
          )}
          {!given && (
            <Field label="Stream">
              <Select
                options={{ "": "None", ...asOptions(streams.map(({ name }) => name)) }}
                value={stream?.name}
                onChange={pick}
              />
            </Field>
          )}
        </div>
        {script && (
          <Editor
            label="Code"
            language={script.name.slice(-2).toLowerCase() as Language}
            text={script.text}
            onChange={(text) => change({ script: { ...script, text } })}
            {...editing}
          />
        )}
        {isTemplate && (
          <Editor
            label="Code"
            language="cypher"
            text={query[0]?.[1] ?? ""}
            onChange={(text) => change({ settings: [["query", text], ...others] })}
            {...editing}
          />
        )}
        {(script || isTemplate) && (
          <small>
            {isTemplate && <Words text="It runs for each message, whose value is `event`. " />}
            Ctrl+Enter tests. Escape and then Tab leaves the editor.
          </small>
        )}
        {!script && stored && (
          <p class="quiet">This module was built elsewhere, so its source is not here.</p>
        )}
        <Pairs
          noun="setting"
          rows={others}
          onChange={(rows) => change({ settings: [...query, ...rows] })}
        />
        {live.length > 0 && (
          <Notice
            tone="warning"
            text={`Saving changes what is running: ${live.map(({ name }) => name).join(", ")}. Test it first.`}
          />
        )}
        <Failure error={save.error} />
        {save.data && !isEdited && <Notice tone="good" title="Saved" text={save.data} />}
        {save.isPending && script && (
          <Waiting>Building. A language's first script takes a few minutes.</Waiting>
        )}
        <div class="row end">
          {edits && <Button onClick={() => change()}>Discard changes</Button>}
          {script && (
            <Button icon={Save} busy={save.isPending} onClick={() => save.mutate(false)}>
              Save
            </Button>
          )}
          <Button
            primary
            icon={Link2}
            disabled={!stream}
            busy={save.isPending}
            onClick={() => save.mutate(true)}
          >
            {isEdited ? "Save and attach" : "Attach"}
          </Button>
        </div>
        {!given && users.length > 0 && (
          <small>Used by {users.map(({ name }) => name).join(", ")}.</small>
        )}
      </div>
      <TrialPanel trial={trial} />
    </div>
  );
}
