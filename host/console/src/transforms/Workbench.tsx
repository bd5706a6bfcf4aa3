/** Where a transform is written, tested, saved and attached to a stream. */

import { Save } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { at, call, remember, useAction, useOutcomeOf, useRead } from "../api";
import { settleEdits, useEdits } from "../edits";
import { Conflict } from "../parts/Conflict";
import { asOptions, Button, Field, Select } from "../parts/controls";
import { Editor, type Language } from "../parts/Editor";
import { Failure } from "../parts/Failure";
import { Notice, Waiting, Words } from "../parts/notices";
import { toStrings } from "../parts/Pairs";
import { go } from "../route";
import type { Module, Stream } from "../types";
import { Attach } from "./Attach";
import { type Draft, named, TEMPLATE } from "./draft";
import { saveScript } from "./modules";
import { Settings, withSetting } from "./Settings";
import { TrialPanel, useTrial } from "./Trial";

export interface BenchProps {
  /** As the service has it now, or as a new one starts. The user's edits lie over it. */
  saved: Draft;
  /** Names its unsaved edits, among those of its stream. */
  place: string;
  /** The latest version of its module, if that is saved. */
  stored?: Module;
  /** The one that it is for. Without it, the user chooses. */
  stream?: Stream;
  /** After the first save of a script, from when its edits are under the place `MODULE.`. */
  onCreated?: (module: string) => void;
}

export function Workbench({ saved, place, stored, stream: given, onCreated }: BenchProps) {
  const streams = useRead<Stream[]>("streams", 5000).data ?? [];
  const users = streams.filter(
    ({ definition }) => stored && definition.transform?.startsWith(`${stored.name}.`),
  );
  const [picked, pick] = useState<string>();
  const stream =
    given ?? (picked === undefined ? users[0] : streams.find(({ name }) => name === picked));

  // A stream that has this module keeps its function and its settings, unless they are edited.
  const held = !given && users.find((user) => user === stream)?.definition;
  const edits = useEdits<Draft>(given?.name ?? "", place, {
    ...saved,
    ...(held && named(held.transform!, Object.entries(held.settings ?? {}))),
  });
  // What another stream has is no change by someone else.
  useEffect(() => void (given || edits.keep(["function", "settings"])), [stream?.name]);
  const { module, script, settings } = edits.value;
  const isNew = !!script && !stored;
  const isCodeEdited = isNew || script?.text !== saved.script?.text;

  // A function that is added above the first one does not take its place.
  const first = useRef<string>(undefined);
  first.current ??= stored?.functions[0];
  const wanted = edits.value.function || first.current;
  const chosenOf = (functions: string[]) => (functions.length > 1 && wanted) || functions[0];
  const trial = useTrial(stream, {
    script: script ?? undefined,
    transform: script ? wanted : `${module}.${stored ? chosenOf(stored.functions) : wanted}`,
    settings: toStrings(settings),
  });
  const functions =
    (isCodeEdited && !trial.isStale && trial.action.data?.functions) || stored?.functions;
  const name = functions ? chosenOf(functions) : wanted;

  const attach = async (
    stream: Stream,
    revision: string,
    latest: Module | undefined,
    place: string,
  ) => {
    const name = latest ? chosenOf(latest.functions) : wanted!;
    const changes = { transform: `${module}.${name}`, settings: toStrings(settings) };
    // With no message, a test only loads it. So one that cannot start replaces nothing.
    await call("POST", "trial", { ...changes, stream: stream.name, messages: { given: [] } });
    const status = await call("PATCH", at`streams/${stream.name}`, changes, { revision });
    remember(at`streams/${stream.name}?brief=true`, status);
    settleEdits(given?.name ?? "", place, { function: edits.value.function, settings });
  };
  /** With the `revision` of the stream's definition, it also attaches. */
  const save = useAction(async (revision: string | null) => {
    // One may have come while a dialog was open.
    if (edits.conflicts.length > 0) return;
    const screen = location.hash;
    const latest = script && isCodeEdited ? await saveScript(module, script, stored) : stored;
    const placeNow = isNew ? `${module}.` : place;
    if (script) edits.settle({ module, script }, placeNow);
    if (isNew) onCreated?.(module);
    if (!revision || !stream) return;
    await attach(stream, revision, latest, placeNow);
    // During a long build, the user may have begun something else.
    if (location.hash === screen)
      go("streams", stream.name, stream.state === "draft" ? "connect" : "overview");
  });
  useOutcomeOf(save, JSON.stringify([module, script, settings, wanted]));

  const editing = { onRun: trial.run, problem: save.error?.message ?? trial.problem, tall: true };
  const isTemplate = `${module}.${name}` === TEMPLATE;
  const hasConflict = edits.conflicts.length > 0;
  const live = isCodeEdited ? users.filter(({ running }) => running) : [];
  return (
    <div class="columns">
      <div class="card stack">
        <div class="fields">
          {isNew && (
            <Field label="Module name">
              <input
                value={module}
                readOnly={save.isPending}
                onInput={(event) => edits.change({ module: event.currentTarget.value })}
              />
            </Field>
          )}
          {functions && (
            <Field label="Function">
              <Select
                options={asOptions([...new Set([...functions, name!])])}
                value={name}
                onChange={(name) => edits.change({ function: name })}
              />
            </Field>
          )}
          {!given && (
            <Field label="Stream">
              <Select
                options={asOptions(
                  streams.map(({ name }) => name),
                  "None",
                )}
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
            onChange={(text) => edits.change({ script: { ...script, text } })}
            {...editing}
          />
        )}
        {isTemplate && (
          <Editor
            label="Code"
            language="cypher"
            text={toStrings(settings).query ?? ""}
            onChange={(text) => edits.change({ settings: withSetting(settings, "query", text) })}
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
        <Settings
          transform={`${module}.${name}`}
          settings={settings}
          onChange={(settings) => edits.change({ settings })}
        />
        {live.length > 0 && (
          <Notice
            tone="warning"
            text={`Saving changes what is running: ${live.map(({ name }) => name).join(", ")}. Test it first.`}
          />
        )}
        <Conflict edits={edits} />
        <Failure error={save.error} />
        {stored && script && !isCodeEdited && (
          <small role="status">
            The code is saved, as version {stored.version}.
            {edits.changed.some((field) => field !== "script") &&
              " The function and the settings are a stream's, and only Attach stores them."}
          </small>
        )}
        {save.isPending && script && (
          <Waiting>Building. A language's first script takes a few minutes.</Waiting>
        )}
        <div class="row end">
          {edits.changed.length > 0 && (
            <Button onClick={() => edits.discard()}>Discard changes</Button>
          )}
          {script && (
            <Button
              icon={Save}
              busy={save.isPending}
              disabled={hasConflict}
              onClick={() => save.run(null)}
            >
              Save
            </Button>
          )}
          <Attach
            verb={isCodeEdited ? "Save and attach" : "Attach"}
            stream={stream}
            transform={`${module}.${name}`}
            settings={toStrings(settings)}
            busy={save.isPending}
            disabled={hasConflict}
            onAttach={save.run}
          />
        </div>
        {!given && users.length > 0 && (
          <small>Used by {users.map(({ name }) => name).join(", ")}.</small>
        )}
      </div>
      <TrialPanel trial={trial} />
    </div>
  );
}
