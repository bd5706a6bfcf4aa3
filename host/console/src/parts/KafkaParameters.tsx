/** The settings of a Kafka client, for a stream or a connection. */

import { KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { isSame } from "../edits";
import type { Strings } from "../types";
import { Button } from "./controls";
import { type Pair, Pairs, toStrings } from "./Pairs";

const SASL_PLAIN: Pair[] = [
  ["security.protocol", "SASL_SSL"],
  ["sasl.mechanism", "PLAIN"],
  ["sasl.username", ""],
  ["sasl.password", ""],
];

export function KafkaParameters(props: {
  values: { configs?: Strings | null; credentials?: Strings | null };
  /** The credentials that the service has. */
  saved?: Strings | null;
  onChange: (values: { configs: Strings; credentials: Strings }) => void;
}) {
  const values = {
    configs: props.values.configs ?? {},
    credentials: props.values.credentials ?? {},
  };
  const savedSecrets = Object.keys(props.saved ?? {});
  const isSecret = (name: string) =>
    savedSecrets.includes(name) || /password|secret|\.key/.test(name);
  const split = (rows: Pair[]) => ({
    configs: toStrings(rows.filter(([name]) => !isSecret(name))),
    credentials: toStrings(rows.filter(([name]) => isSecret(name))),
  });
  // Unlike the values, these keep their order and their empty rows.
  const [typed, setTyped] = useState<Pair[]>([]);
  const rows = isSame(split(typed), values)
    ? typed
    : Object.entries({ ...values.configs, ...values.credentials });
  const update = (rows: Pair[]) => {
    setTyped(rows);
    props.onChange(split(rows));
  };
  const lacking = SASL_PLAIN.filter(([name]) => !rows.some(([given]) => given === name));
  return (
    <fieldset class="field">
      <legend>Kafka parameters</legend>
      <Pairs
        noun="parameter"
        rows={rows}
        onChange={update}
        isSecret={isSecret}
        savedSecrets={savedSecrets}
      >
        {lacking.length > 1 && (
          <Button icon={KeyRound} onClick={() => update([...rows, ...lacking])}>
            Add a SASL login
          </Button>
        )}
      </Pairs>
      {rows.length > 0 && (
        <small>
          Secrets are never shown again. For a login with no TLS, set security.protocol to
          SASL_PLAINTEXT. A private CA's certificate goes in ssl.ca.pem.
        </small>
      )}
    </fieldset>
  );
}
