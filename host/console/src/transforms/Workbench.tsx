/** Where a transform is written, tested, saved and attached to a stream. */

import { Link2, Save } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, useAction, useRead } from "../api";
import { asOptions, Button, Field, Select } from "../parts/controls";
import { Editor, type Language } from "../parts/Editor";
import { Failure, Notice, Waiting } from "../parts/notices";
import { Pairs, toStrings } from "../parts/Pairs";
import { go } from "../route";
import type { Module, Stream } from "../types";
import { type Draft, TEMPLATE } from "./draft";
import { TrialPanel, useTrial } from "./Trial";

interface Props {
  initial: Draft;
  /** Its module is not saved yet, so it can still be named. */
  isNew?: boolean;
  /** The one that it is for. Without it, the user chooses. */
  stream?: Stream;
}

export function Workbench({ initial, isNew, stream: given }: Props) {
  const [[draft, setDraft], [picked, pick]] = [useState(initial), useState("")];
  const [savedText, setSavedText] = useState(isNew ? undefined : initial.script?.text);
  const modules = useRead<Module[]>("modules").data;
  const streams = useRead<Stream[]>("streams", undefined, !given).data ?? [];
  const stream = given ?? streams.find(({ name }) => name === picked);
  const change = (fields: Partial<Draft>) => setDraft((draft) => ({ ...draft, ...fields }));

  const { module, script, settings } = draft;
  const [isUnnamed, isEdited] = [
    script && savedText === undefined,
    script && script.text !== savedText,
  ];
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
      setSavedText(script.text);
    }
    if (!stream || !attaches)
      return saved && `Version ${saved.version} has: ${saved.functions.join(", ")}`;
    const transform = `${module}.${saved ? chosen(saved) : name}`;
    await call("PATCH", at`streams/${stream.name}`, { transform, settings: toStrings(settings) });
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
                value={picked}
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
            {isTemplate && "It runs for each message, whose value is `event`. "}Ctrl+Enter tests.
            Escape and then Tab leaves the editor.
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
        <Failure error={save.error} />
        {save.data && !isEdited && <Notice tone="good" title="Saved" text={save.data} />}
        {save.isPending && script && (
          <Waiting>Building. A language's first script takes a few minutes.</Waiting>
        )}
        <div class="row end">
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
        {isEdited && !isUnnamed && (
          <small>Every running stream that uses {module} takes a saved version at once.</small>
        )}
      </div>
      <TrialPanel trial={trial} />
    </div>
  );
}
