/** Where a stream's broker is, and how to log in to it. */

import { KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { ConnectionField } from "../admin/Connections";
import { Button, Field } from "../parts/controls";
import { type Pair, Pairs, toStrings } from "../parts/Pairs";
import { link } from "../route";
import { useMe } from "../session";
import type { Definition } from "../types";

const SASL_PLAIN: Pair[] = [
  ["security.protocol", "SASL_SSL"],
  ["sasl.mechanism", "PLAIN"],
  ["sasl.username", ""],
  ["sasl.password", ""],
];

export interface Editing {
  definition: Definition;
  change: (fields: Definition) => void;
}

export function BrokerFields({ definition, change }: Editing) {
  const [{ type = "kafka", servers, connection }, me] = [definition, useMe()];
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
        <Parameters definition={definition} change={change} />
      ) : (
        <p class="quiet">
          A token for Pulsar goes in a <a href={link("connections")}>connection</a>.
        </p>
      )}
    </>
  );
}

/** A saved secret comes as a mask, and going back as that keeps it. */
function Parameters({ definition: { configs, credentials }, change }: Editing) {
  const [rows, setRows] = useState(Object.entries({ ...configs, ...credentials }));
  const [saved] = useState(credentials ?? {});
  const isSecret = (name: string) => name in saved || /password|secret|\.key/.test(name);
  const update = (rows: Pair[]) => {
    setRows(rows);
    change({
      configs: toStrings(rows.filter(([name]) => !isSecret(name))),
      credentials: toStrings(rows.filter(([name]) => isSecret(name))),
    });
  };
  const lacking = SASL_PLAIN.filter(([name]) => !rows.some(([given]) => given === name));
  return (
    <fieldset class="field">
      <legend>Kafka parameters</legend>
      <Pairs noun="parameter" rows={rows} onChange={update} isSecret={isSecret}>
        {lacking.length > 1 && (
          <Button icon={KeyRound} onClick={() => update([...rows, ...lacking])}>
            Add a SASL login
          </Button>
        )}
      </Pairs>
      {rows.length > 0 && (
        <small>
          Secrets are never shown again. For a login with no TLS, set security.protocol to
          SASL_PLAINTEXT.
        </small>
      )}
    </fieldset>
  );
}
