/** Named brokers, graphs and schema registries. */

import { Cable, Plus } from "lucide-preact";
import { at, call, useRead } from "../api";
import { Ask } from "../parts/Ask";
import { asOptions, Field, Select } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { Page } from "../parts/Page";
import { Table } from "../parts/Table";
import { useMe } from "../session";
import type { Connections, Strings } from "../types";

const SCHEMES = { kafka: /^kafka/, pulsar: /^pulsar/, graph: /^(bolt|neo4j)/, registry: /^http/ };

/** It shows only if there is a connection of that kind. */
export function ConnectionField(props: {
  label: string;
  to: keyof typeof SCHEMES;
  /** The words for having none. */
  none: string;
  value?: string | null;
  onChange: (name: string | null) => void;
}) {
  const all = Object.entries(useRead<Connections>("connections").data ?? {});
  const names = all.filter(([, { url }]) => SCHEMES[props.to].test(url)).map(([name]) => name);
  if (names.length === 0) return null;
  return (
    <Field label={props.label}>
      <Select
        options={{ "": props.none, ...asOptions(names) }}
        value={props.value}
        onChange={(name) => props.onChange(name || null)}
      />
    </Field>
  );
}

export function ConnectionList() {
  const [connections, { administers }] = [useRead<Connections>("connections"), useMe()];
  const save = ({ name, url, password }: Strings) =>
    call("PUT", at`connections/${name.trim()}`, {
      url: url.trim(),
      credentials: password ? { password } : {},
    });
  const add = administers && (
    <Ask
      verb="Add a connection"
      title="Add or replace a connection"
      look={{ primary: true, icon: Plus }}
      act={save}
    >
      <Field label="Name">
        <input name="name" required pattern=".*[^ .].*" />
      </Field>
      <Field
        label="Address"
        hint="Or pulsar://host:6650, or a schema registry's https://user@host:8081."
      >
        <input name="url" required placeholder="neo4j://neo4j@host:7687" />
      </Field>
      <Field
        label="Password or token"
        hint="It is never shown again. A Kafka login goes in its stream."
      >
        <input name="password" type="password" autocomplete="new-password" />
      </Field>
    </Ask>
  );
  const remove = (name: string) => (
    <Ask
      verb="Remove"
      title={`Remove ${name}?`}
      look={{ danger: true }}
      act={() => call("DELETE", at`connections/${name}`)}
    >
      <p>Its address and its login are forgotten.</p>
    </Ask>
  );
  return (
    <Page title="Connections" about="Servers and logins that streams share." actions={add}>
      <Loaded from={connections}>
        {(all) =>
          Object.keys(all).length ? (
            <div class="card stack">
              <Table
                label="Connections"
                rows={Object.entries(all)}
                id={([name]) => name}
                columns={[
                  { name: "Name", cell: ([name]) => name },
                  { name: "Address", cell: ([, { url }]) => <code>{url}</code> },
                  {
                    name: "Secrets",
                    look: "extra",
                    cell: ([, { credentials }]) => Object.keys(credentials).join(", "),
                  },
                  {
                    name: "Actions",
                    look: "actions",
                    cell: ([name]) => administers && remove(name),
                  },
                ]}
              />
            </div>
          ) : (
            <Empty icon={Cable} title="No connections yet">
              Streams write to the service's own graph. Add a connection to write to another Neo4j
              or Memgraph, to log in to Pulsar, or to use a schema registry.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
