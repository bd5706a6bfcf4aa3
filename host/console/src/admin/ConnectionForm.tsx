/** The controls for one connection. They give it, as JSON, in the value `connection`. */

import { useState } from "preact/hooks";
import { OPERATORS_RULES, RULES } from "../options";
import { Button, Field } from "../parts/controls";
import { KafkaParameters } from "../parts/KafkaParameters";
import { OptionFields } from "../parts/OptionFields";
import { Secret } from "../parts/Secret";
import { useMe } from "../session";
import type { Connection, Rules } from "../types";
import { SCHEMES } from "./ConnectionField";

const EMPTY: Connection = { url: "", configs: {}, credentials: {}, rules: {} };

export function ConnectionForm({ saved = EMPTY }: { saved?: Connection }) {
  const [connection, setConnection] = useState(saved);
  const { operator } = useMe();
  const change = (fields: Partial<Connection>) => setConnection({ ...connection, ...fields });
  const { url, configs, credentials, rules } = connection;
  const isGraph = SCHEMES.graph.test(url);
  const [savedSecret] = Object.keys(saved.credentials);
  const secret = savedSecret ?? "password";
  const given = { url, configs, credentials, rules: isGraph ? lifting(saved.rules, rules) : {} };
  return (
    <>
      <input type="hidden" name="connection" value={JSON.stringify(given)} />
      <Field
        label="Address"
        hint="Or kafka://host:9092, pulsar://host:6650, or a schema registry's https://user@host:8081."
      >
        <input
          required
          placeholder="neo4j://neo4j@host:7687"
          value={url}
          onInput={(event) => change({ url: event.currentTarget.value.trim() })}
        />
      </Field>
      {SCHEMES.kafka.test(url) ? (
        <KafkaParameters values={connection} saved={saved.credentials} onChange={change} />
      ) : (
        <>
          <Field label="Password or token" hint="It is never shown again.">
            <Secret
              value={credentials[secret] ?? ""}
              isSaved={!!savedSecret && secret in credentials}
              onChange={(value) => change({ credentials: value ? { [secret]: value } : {} })}
            />
          </Field>
          {savedSecret && secret in credentials && (
            <Button onClick={() => change({ credentials: {} })}>Use no {secret}</Button>
          )}
          <Field label="CA certificate" hint="In PEM. Only for a server with a private CA.">
            <textarea
              rows={1}
              value={configs.ca ?? ""}
              onInput={({ currentTarget: { value } }) =>
                change({ configs: value ? { ca: value } : {} })
              }
            />
          </Field>
        </>
      )}
      {isGraph && (
        <div class="fields">
          <OptionFields
            options={{ ...RULES, ...(operator && OPERATORS_RULES) }}
            values={rules}
            onChange={(fields) => change({ rules: { ...rules, ...fields } })}
          />
        </div>
      )}
    </>
  );
}

/** The service keeps a rule that is left out, so one that was cleared is spelled as no rule. */
function lifting(saved: Rules, rules: Rules): Rules {
  const isAsSaved = rules.allow_procedures === saved.allow_procedures;
  return {
    only_labels: rules.only_labels ?? (saved.only_labels && ["*"]),
    no_deletes: rules.no_deletes ?? (saved.no_deletes && false),
    allow_procedures: isAsSaved ? null : (rules.allow_procedures ?? (saved.allow_procedures && [])),
  };
}
