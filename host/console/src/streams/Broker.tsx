/** Where a stream's broker is, and how to log in to it. */

import { ConnectionField } from "../admin/ConnectionField";
import { Field } from "../parts/controls";
import { KafkaParameters } from "../parts/KafkaParameters";
import { link } from "../route";
import { useMe } from "../session";
import type { Definition } from "../types";

export interface Editing {
  definition: Definition;
  change: (fields: Definition) => void;
}

export function BrokerFields({ definition, change, saved }: Editing & { saved?: Definition }) {
  const { servers, connection } = definition;
  const type = definition.type ?? "kafka";
  const me = useMe();
  const usual = type === "kafka" ? me.kafka_servers : me.pulsar_url;
  return (
    <>
      <ConnectionField
        label="Connection"
        to={type}
        none="None: give the server here"
        value={connection}
        onChange={(connection) => change({ connection, servers: null })}
      />
      {!connection && (
        <Field
          label="Server"
          hint={
            usual
              ? "Left empty, it is the service's."
              : type === "kafka" && "Several have commas between them."
          }
        >
          <input
            required={!usual}
            placeholder={usual ?? (type === "kafka" ? "localhost:9092" : "pulsar://localhost:6650")}
            value={servers ?? ""}
            onInput={(event) => change({ servers: event.currentTarget.value.trim() || null })}
          />
        </Field>
      )}
      {type === "kafka" ? (
        <KafkaParameters values={definition} saved={saved?.credentials} onChange={change} />
      ) : (
        <p class="quiet">
          A token for Pulsar goes in a <a href={link("connections")}>connection</a>.
        </p>
      )}
    </>
  );
}
