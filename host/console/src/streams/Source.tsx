/** All of a stream's definition but its transform. */

import { useState } from "preact/hooks";
import { ConnectionField } from "../admin/Connections";
import { at, call, remember, useAction, useRead } from "../api";
import { useEdits } from "../edits";
import { Button, Field, Form, Select } from "../parts/controls";
import { Failure, Loaded, Notice } from "../parts/notices";
import { Card } from "../parts/Page";
import { go } from "../route";
import { useMe } from "../session";
import type { Definition, Stream } from "../types";
import { BrokerFields, type Editing } from "./Broker";
import { Samples, Topics } from "./Topics";

export function Source({ stream }: { stream: Stream }) {
  const saved = useRead<Definition>(at`streams/${stream.name}/definition`);
  return <Loaded from={saved}>{(saved) => <SourceForm stream={stream} saved={saved} />}</Loaded>;
}

function SourceForm({ stream, saved }: { stream: Stream; saved: Definition }) {
  const [[edits, setEdits], [saves, setSaves]] = [
    useEdits<Definition>(stream.name, "source"),
    useState(0),
  ];
  const definition = { ...saved, ...(!stream.running && edits) };
  const editing = { definition, change: setEdits };
  const [{ operates }, isDraft] = [useMe(), stream.state === "draft"];
  const path = at`streams/${stream.name}/definition`;
  const discard = () => {
    setEdits();
    setSaves(saves + 1);
  };
  const save = useAction(async (goesOn: boolean) => {
    await call("PUT", at`streams/${stream.name}`, definition);
    remember(path, await call("GET", path));
    discard();
    if (goesOn) go("streams", stream.name, "transform");
  });
  const isLocked = stream.running || !operates;

  return (
    <Form onSubmit={() => save.mutate(isDraft && !!definition.topics?.length)}>
      {stream.running && (
        <Notice text="While a stream runs, only its transform can change. Stop it to change these." />
      )}
      <div class="columns">
        <fieldset class="stack" disabled={isLocked}>
          <Card title="Topics">
            <Topics stream={stream} saves={saves} offers={!isLocked} {...editing} />
          </Card>
          <Card title={definition.type === "pulsar" ? "Pulsar" : "Kafka or Redpanda"}>
            <BrokerFields key={saves} {...editing} />
          </Card>
          <Card title="Reading and writing">
            <Options usual={stream.definition} {...editing} />
          </Card>
        </fieldset>
        {operates && <Samples stream={stream} saves={saves} topics={definition.topics ?? []} />}
      </div>
      {!isLocked && (
        <div class="bar stack tight">
          <Failure error={save.error} />
          <div class="row end">
            <span class="good" role="status">
              {save.isSuccess && !edits && "Saved."}
            </span>
            {edits && <Button onClick={discard}>Discard changes</Button>}
            {isDraft && <Button onClick={() => save.mutate(false)}>Save draft</Button>}
            <Button primary submit busy={save.isPending} disabled={!definition.topics?.length}>
              {isDraft ? "Next: transform" : "Save"}
            </Button>
          </div>
        </div>
      )}
    </Form>
  );
}

/** `usual` has the service's defaults filled in. */
function Options({ definition, change, usual }: Editing & { usual: Definition }) {
  const count = (key: "batch_size" | "batch_interval") => (
    <input
      type="number"
      min={1}
      max={2 ** 32 - 1}
      placeholder={String(usual[key])}
      value={definition[key] ?? ""}
      onInput={({ currentTarget }) =>
        change({ [key]: currentTarget.value ? +currentTarget.value : null })
      }
    />
  );
  return (
    <>
      <Field
        label={definition.type === "pulsar" ? "Subscription" : "Consumer group"}
        hint="It owns the stream's position."
      >
        <input
          placeholder={usual.group ?? ""}
          value={definition.group ?? ""}
          onInput={(event) => change({ group: event.currentTarget.value || null })}
        />
      </Field>
      <div class="fields">
        <Field label="Batch size">{count("batch_size")}</Field>
        <Field label="Batch interval, ms">{count("batch_interval")}</Field>
        <Field label="First start">
          <Select
            options={{
              beginning: "At the oldest message",
              end: "With new messages",
              "": "As the group has it",
            }}
            value={definition.start}
            onChange={(start) => change({ start: start || null })}
          />
        </Field>
        <Field label="At a bad message">
          <Select
            options={{ stop: "Stop", "dead-letter": "Make it a dead letter" }}
            value={definition.on_error ?? "stop"}
            onChange={(on_error) => change({ on_error })}
          />
        </Field>
        <ConnectionField
          label="Graph"
          to="graph"
          none="The service's"
          value={definition.graph}
          onChange={(graph) => change({ graph })}
        />
        <ConnectionField
          label="Schema registry"
          to="registry"
          none="None"
          value={definition.schema_registry}
          onChange={(schema_registry) => change({ schema_registry })}
        />
      </div>
    </>
  );
}
