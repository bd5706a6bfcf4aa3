/** All of a stream's definition but its transform. */

import { useQuery } from "@tanstack/preact-query";
import { ConnectionField } from "../admin/ConnectionField";
import { at, call, readRevised, remember, type Revised, useAction } from "../api";
import { useEdits } from "../edits";
import { FAILING, READING, RULES, WRITING } from "../options";
import { Conflict } from "../parts/Conflict";
import { Button, Field, Form } from "../parts/controls";
import { Failure, Loaded } from "../parts/Failure";
import { Notice } from "../parts/notices";
import { OptionFields } from "../parts/OptionFields";
import { Card } from "../parts/Page";
import { go } from "../route";
import { useMe } from "../session";
import type { Definition, Stream } from "../types";
import { BrokerFields, type Editing } from "./Broker";
import { Samples, Topics } from "./Topics";

const pathOf = (stream: Stream) => at`streams/${stream.name}/definition`;

export function Source({ stream }: { stream: Stream }) {
  const saved = useQuery({
    queryKey: ["read", pathOf(stream)],
    queryFn: () => readRevised<Definition>(pathOf(stream)),
    refetchInterval: 2000,
  });
  return <Loaded from={saved}>{(saved) => <SourceForm stream={stream} saved={saved} />}</Loaded>;
}

function SourceForm({ stream, saved }: { stream: Stream; saved: Revised<Definition> }) {
  const edits = useEdits(stream.name, "source", saved.value);
  const { operates } = useMe();
  const definition = stream.running ? saved.value : edits.value;
  const editing = { definition, change: edits.change };
  const { revision } = saved;
  const save = useAction(async (goesOn: boolean) => {
    await call("PUT", at`streams/${stream.name}`, definition, { revision });
    remember(pathOf(stream), await readRevised(pathOf(stream)));
    edits.settle(definition);
    if (goesOn) go("streams", stream.name, "transform");
  });
  const isDraft = stream.state === "draft";
  const isLocked = stream.running || !operates;
  const isEdited = edits.changed.length > 0;
  const hasConflict = edits.conflicts.length > 0;
  const hasTopics = !!definition.topics?.length;

  return (
    <Form onSubmit={() => save.run(isDraft && hasTopics)}>
      {stream.running && (
        <Notice text="While a stream runs, only its transform can change. Stop it to change these." />
      )}
      <div class="columns">
        <fieldset class="stack" disabled={isLocked}>
          <Card title="Topics">
            <Topics stream={stream} revision={revision} offers={!isLocked} {...editing} />
          </Card>
          <Card title={definition.type === "pulsar" ? "Pulsar" : "Kafka or Redpanda"}>
            <BrokerFields saved={saved.value} {...editing} />
          </Card>
          <OptionCards usualGroup={stream.definition.group} {...editing} />
        </fieldset>
        {operates && (
          <Samples stream={stream} revision={revision} topics={definition.topics ?? []} />
        )}
      </div>
      {!isLocked && (
        <div class="bar stack tight">
          <Conflict edits={edits} />
          <Failure error={save.error} />
          <div class="row end">
            <span class="good" role="status">
              {save.isSuccess && !isEdited && "Saved."}
            </span>
            {isEdited && (
              <Button
                onClick={() => {
                  edits.discard();
                  save.reset();
                }}
              >
                Discard changes
              </Button>
            )}
            {isDraft && (
              <Button disabled={hasConflict} onClick={() => save.run(false)}>
                Save draft
              </Button>
            )}
            <Button primary submit busy={save.isPending} disabled={!hasTopics || hasConflict}>
              {isDraft ? "Next: transform" : "Save"}
            </Button>
          </div>
        </div>
      )}
    </Form>
  );
}

function OptionCards({ definition, change, usualGroup }: Editing & { usualGroup?: string | null }) {
  const rules = definition.rules ?? {};
  return (
    <>
      <Card title="Reading">
        <Field
          label={definition.type === "pulsar" ? "Subscription" : "Consumer group"}
          hint="It owns the stream's position."
        >
          <input
            placeholder={usualGroup ?? ""}
            value={definition.group ?? ""}
            onInput={(event) => change({ group: event.currentTarget.value || null })}
          />
        </Field>
        <div class="fields">
          <OptionFields options={READING} values={definition} onChange={change} />
          <ConnectionField
            label="Schema registry"
            to="registry"
            none="None"
            value={definition.schema_registry}
            onChange={(schema_registry) => change({ schema_registry })}
          />
        </div>
      </Card>
      <Card title="Messages that cannot be written">
        <div class="fields">
          <OptionFields options={FAILING} values={definition} onChange={change} />
        </div>
      </Card>
      <Card title="Writing">
        <div class="fields">
          <ConnectionField
            label="Graph"
            to="graph"
            none="The service's"
            value={definition.graph}
            onChange={(graph) => change({ graph })}
          />
          <OptionFields options={WRITING} values={definition} onChange={change} />
        </div>
      </Card>
      <Card title="Rules" about="What its statements may do. An administrator sets them.">
        <fieldset class="fields" disabled={!useMe().administers}>
          <OptionFields
            options={RULES}
            values={rules}
            onChange={(fields) => change({ rules: { ...rules, ...fields } })}
          />
        </fieldset>
      </Card>
    </>
  );
}
