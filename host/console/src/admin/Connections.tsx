/** Named brokers, graphs and schema registries. */

import { Cable, Plus } from "lucide-preact";
import { at, call, type Sending, useRead } from "../api";
import { Ask } from "../parts/Ask";
import { Field } from "../parts/controls";
import { Loaded } from "../parts/Failure";
import { Empty } from "../parts/notices";
import { Page } from "../parts/Page";
import { Table } from "../parts/Table";
import { useMe } from "../session";
import type { Connection, Connections, Stream, Strings } from "../types";
import { ConnectionForm } from "./ConnectionForm";

const save = ({ name, connection }: Strings, how: Sending) =>
  call("PUT", at`connections/${name}`, JSON.parse(connection), how);

function Actions({ name, saved, users }: { name: string; saved: Connection; users: string[] }) {
  const { administers, operator, tenant } = useMe();
  if (saved.locked && !operator) return <small>The operator's</small>;
  if (!administers) return null;
  return (
    <>
      <Ask
        verb="Change"
        title={`Change ${name}`}
        revision={saved.revision}
        act={(values, how) => save({ ...values, name }, how)}
      >
        <ConnectionForm saved={saved} />
        {operator && tenant !== "default" && !saved.locked && (
          <p>
            It becomes the operator's: {tenant} can then no longer change it, or query its graph.
          </p>
        )}
        {users.length > 0 && <p>These streams take it at their next start: {users.join(", ")}.</p>}
      </Ask>
      <Ask
        verb="Remove"
        title={`Remove ${name}?`}
        look={{ danger: true }}
        revision={saved.revision}
        act={(_, how) => call("DELETE", at`connections/${name}`, undefined, how)}
      >
        <p>Its address and its login are forgotten.</p>
      </Ask>
    </>
  );
}

export function ConnectionList() {
  const connections = useRead<Connections>("connections", 10_000);
  const streams = useRead<Stream[]>("streams").data ?? [];
  const usersOf = (wanted: string) =>
    streams
      .filter(({ definition: { connection, graph, schema_registry } }) =>
        [connection, graph, schema_registry].includes(wanted),
      )
      .map(({ name }) => name);
  const add = useMe().administers && (
    <Ask
      verb="Add a connection"
      title="Add a connection"
      look={{ primary: true, icon: Plus }}
      revision={null}
      act={(values, how) => save({ ...values, name: values.name.trim() }, how)}
    >
      <Field label="Name">
        <input name="name" required pattern=".*[^ .].*" />
      </Field>
      <ConnectionForm />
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
                  { name: "Used by", look: "extra", cell: ([name]) => usersOf(name).join(", ") },
                  {
                    name: "Actions",
                    look: "actions",
                    cell: ([name, saved]) => (
                      <Actions name={name} saved={saved} users={usersOf(name)} />
                    ),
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
