/** A stream's transform: pick one, upload one, or write one. */

import { useState } from "preact/hooks";
import { at, useLook, useRead } from "../api";
import { edited } from "../edits";
import { Field } from "../parts/controls";
import { ViewOnly, Waiting } from "../parts/notices";
import { useMe } from "../session";
import type { Module, Sample, Stream } from "../types";
import { Bench } from "./Bench";
import { BUILT_INS, KINDS, named, starter, TEMPLATE } from "./draft";
import { Versions } from "./Module";
import { Upload } from "./Upload";
import { Workbench } from "./Workbench";

export function StreamTransform({ stream }: { stream: Stream }) {
  const { transform, settings } = stream.definition;
  const { operates } = useMe();
  const modules = useRead<Module[]>("modules").data ?? [];
  const attached = transform ? named(transform, Object.entries(settings ?? {})) : undefined;
  // As the options below have it.
  const current = attached?.module === "builtin" || !attached ? transform : `${attached.module}.`;
  const [choice, choose] = useState(
    edited(stream.name).find((what) => what !== "source") ?? current ?? TEMPLATE,
  );
  // The module that a new script has become.
  const [created, setCreated] = useState<string>();
  const [choices, setChoices] = useState(0);
  const change = (choice: string) => {
    choose(choice);
    setCreated(undefined);
    setChoices(choices + 1);
  };
  if (!operates) {
    const lines = [transform, ...Object.entries(settings ?? {}).map((pair) => pair.join(" = "))];
    return (
      <>
        <ViewOnly to="read, test or change its code" />
        <pre>{lines.join("\n")}</pre>
      </>
    );
  }

  const draft = choice === current ? attached! : named(choice, []);
  const unused = [1, 2, 3, 4, 5]
    .map((number) => stream.name.replace(/[^\w-]/g, "_") + (number > 1 ? `_${number}` : ""))
    .find((wanted) => !modules.some(({ name }) => name === wanted));
  const options = (all: [string, string][]) =>
    all.map(([value, words]) => <option value={value}>{words}</option>);
  return (
    <>
      <div class="row bottom">
        <Field label="Transform">
          <select
            value={created ? `${created}.` : choice}
            onChange={(event) => change(event.currentTarget.value)}
          >
            <optgroup label="Write one">
              {options([
                [TEMPLATE, KINDS.cypher],
                ["py", `New ${KINDS.py} script`],
                ["js", `New ${KINDS.js} script`],
              ])}
            </optgroup>
            {modules.length > 0 && (
              <optgroup label="Modules">
                {options(modules.map(({ name }) => [`${name}.`, name]))}
              </optgroup>
            )}
            <optgroup label="Built in">{options(Object.entries(BUILT_INS))}</optgroup>
          </select>
        </Field>
        <Upload onDone={({ name }) => change(`${name}.`)} />
      </div>
      <div class="stack" key={`${choice} ${choices}`}>
        {choice in KINDS ? (
          <Bench
            isNew
            place={choice}
            saved={starter(choice, unused ?? "")}
            stream={stream}
            onCreated={setCreated}
          />
        ) : choice === TEMPLATE && current !== TEMPLATE ? (
          <NewTemplate stream={stream} />
        ) : draft.module === "builtin" ? (
          <Workbench place={choice} saved={draft} stream={stream} />
        ) : (
          <>
            <Bench place={choice} saved={draft} stream={stream} />
            <Versions name={draft.module} />
          </>
        )}
      </div>
    </>
  );
}

/** It starts with the fields of the latest message. */
function NewTemplate({ stream }: { stream: Stream }) {
  const samples = useLook<Sample[]>(at`streams/${stream.name}/samples`, null);
  if (samples.isPending) return <Waiting>Reading the latest messages…</Waiting>;
  const latest = samples.data?.at(-1);
  return (
    <Workbench
      place={TEMPLATE}
      saved={starter("cypher", "", latest?.decoded ?? latest?.message?.payload?.text)}
      stream={stream}
    />
  );
}
