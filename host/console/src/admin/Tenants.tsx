import { Building2, Plus } from "lucide-preact";
import { at, call, useRead } from "../api";
import { bytes, number, quotaName } from "../format";
import { Ask } from "../parts/Ask";
import { Button, Field } from "../parts/controls";
import { Badge, Empty, Loaded } from "../parts/notices";
import { Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { go } from "../route";
import { login, setLogin } from "../session";
import type { Strings, Tenant } from "../types";

/** As the operator in their own tenant, since a change of terms closes the one that it is about. */
const change = (method: string, name: string, terms?: object) =>
  call(method, at`tenants/${name}`, terms, { token: login()!.token });

const COLUMNS: Column<Tenant>[] = [
  {
    name: "Tenant",
    cell: ({ name, allow }) => (
      <>
        {name} <small>may reach {allow.join(", ") || "nothing"}</small>
      </>
    ),
  },
  {
    name: "State",
    cell: ({ suspended }) =>
      suspended ? <Badge tone="warning">suspended</Badge> : <Badge tone="good">active</Badge>,
  },
  { name: "Streams", look: "number extra", cell: ({ usage }) => number(usage.streams) },
  { name: "Messages", look: "number extra", cell: ({ usage }) => number(usage.messages) },
  { name: "Storage", look: "number extra", cell: ({ usage }) => bytes(usage.storage_bytes) },
  { name: "Actions", look: "actions", cell: (tenant) => <Actions {...tenant} /> },
];

export function Tenants() {
  const tenants = useRead<Tenant[]>("tenants", 10_000);
  const create = ({ name, allow }: Strings) => change("POST", name, { allow: listed(allow) });
  const add = (
    <Ask
      verb="Create a tenant"
      title="Create a tenant"
      look={{ primary: true, icon: Plus }}
      act={create}
    >
      <Field label="Name" hint="Lower-case letters, digits, _ and -.">
        <input name="name" required />
      </Field>
      <Reach allow={[]} />
    </Ask>
  );
  return (
    <Page title="Tenants" about="Each has its own streams, graph, tokens and quotas." actions={add}>
      <Loaded from={tenants}>
        {(rows) =>
          rows.length ? (
            <div class="card stack">
              <Table label="Tenants" rows={rows} columns={COLUMNS} id={({ name }) => name} />
            </div>
          ) : (
            <Empty icon={Building2} title="No tenants yet">
              Create one to host another team's streams. Then open it, and give it a token.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

const listed = (text: string) => text.split(/[\s,]+/).filter(Boolean);

function Reach({ allow }: { allow: string[] }) {
  return (
    <Field
      label="It may reach"
      hint="Its brokers and graphs: hosts, *.domains or networks. It reaches nothing else."
    >
      <input
        name="allow"
        defaultValue={allow.join(", ")}
        placeholder="broker:9092, *.example.com:9093"
      />
    </Field>
  );
}

function Actions({ name, suspended, allow, quotas }: Tenant) {
  const save = ({ allow, ...given }: Strings) =>
    change("PATCH", name, {
      allow: listed(allow),
      quotas: Object.fromEntries(Object.entries(given).map(([key, value]) => [key, +value])),
    });
  const open = () => {
    go("streams");
    setLogin({ token: login()!.token, tenant: name });
  };
  const verb = suspended ? "Resume" : "Suspend";
  return (
    <>
      <Button onClick={open}>Open</Button>
      <Ask verb="Change" title={`Change the terms of ${name}`} act={save}>
        <Reach allow={allow} />
        <div class="fields">
          {Object.entries(quotas).map(([key, value]) => (
            <Field label={quotaName(key)}>
              <input name={key} type="number" min={1} required defaultValue={String(value)} />
            </Field>
          ))}
        </div>
      </Ask>
      <Ask
        verb={verb}
        title={`${verb} ${name}?`}
        act={() => change("PATCH", name, { suspended: !suspended })}
      >
        <p>
          While it is suspended, its streams stand still and its tokens are refused. Nothing is
          lost.
        </p>
      </Ask>
      <Ask
        verb="Remove"
        title={`Remove ${name}?`}
        look={{ danger: true }}
        act={() => change("DELETE", name)}
      >
        <p>Its streams, modules, tokens and embedded graph are deleted for good.</p>
        <Field label="Type its name to confirm">
          <input required pattern={name.replaceAll("-", "\\-")} />
        </Field>
      </Ask>
    </>
  );
}
