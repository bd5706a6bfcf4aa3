/** Saves a draft with enough in it to ask the broker for its topics. */

import { useState } from "preact/hooks";
import { at, call, useAction } from "../api";
import { Button, Choice, Field, Form } from "../parts/controls";
import { Failure } from "../parts/Failure";
import { Page } from "../parts/Page";
import { go, link } from "../route";
import type { Definition, Strings } from "../types";
import { BrokerFields } from "./Broker";

const DRAFT: Definition = { draft: true, start: "beginning" };

export function NewStream() {
  const [kind, setKind] = useState("Kafka");
  const [definition, define] = useState(DRAFT);
  const save = useAction(async ({ name }: Strings) => {
    await call("POST", at`streams/${name.trim()}`, definition);
    go("streams", name.trim(), "source");
  });
  const choose = (kind: string) => {
    const type = kind === "Pulsar" ? "pulsar" : "kafka";
    setKind(kind);
    if (type !== (definition.type ?? "kafka")) define({ ...DRAFT, type });
  };
  return (
    <Page
      title="Add a stream"
      about="It is a draft until you connect it. Its topics and its transform come next."
    >
      <Form class="card stack narrow" onSubmit={save.run}>
        <Choice
          label="Broker"
          options={["Kafka", "Redpanda", "Pulsar"]}
          value={kind}
          onChange={choose}
        />
        <Field label="Name">
          <input name="name" required pattern=".*[^ .].*" placeholder="orders" />
        </Field>
        <BrokerFields
          definition={definition}
          change={(fields) => define({ ...definition, ...fields })}
        />
        <Failure error={save.error} />
        <div class="row end">
          <a class="button" href={link("streams")}>
            Cancel
          </a>
          <Button primary submit busy={save.isPending}>
            Choose topics
          </Button>
        </div>
      </Form>
    </Page>
  );
}
