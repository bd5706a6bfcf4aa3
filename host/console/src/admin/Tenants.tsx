import { Building2, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, useRead } from "../api";
import { bytes, listed, number, quotaName } from "../format";
import { Ask } from "../parts/Ask";
import { Field } from "../parts/controls";
import { Loaded } from "../parts/Failure";
import { Badge, Empty, Notice } from "../parts/notices";
import { Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { linkInTenant } from "../route";
import { useMe } from "../session";
import type { Removed, Strings, Tenant } from "../types";

type Removal = Removed & { name: string };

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
];

export function Tenants() {
  const tenants = useRead<Tenant[]>("tenants", 10_000);
  const [removed, setRemoved] = useState<Removal>();
  const quotas = useMe().default_quotas;
  const create = ({ name, ...values }: Strings) =>
    call("POST", at`tenants/${name}`, settings(values));
  const actions: Column<Tenant> = {
    name: "Actions",
    look: "actions",
    cell: (tenant) => <Actions tenant={tenant} onRemoved={setRemoved} />,
  };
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
      <SettingsFields allow={[]} any_group={false} quotas={quotas} />
    </Ask>
  );
  return (
    <Page title="Tenants" about="Each has its own streams, graph, tokens and quotas." actions={add}>
      {!!removed?.left_behind.length && (
        <Notice
          tone="warning"
          title={`${removed.name} is removed, but these must be deleted by hand`}
        >
          <pre>{removed.left_behind.join("\n")}</pre>
        </Notice>
      )}
      <Loaded from={tenants}>
        {(rows) =>
          rows.length ? (
            <div class="card stack">
              <Table
                label="Tenants"
                rows={rows}
                columns={[...COLUMNS, actions]}
                id={({ name }) => name}
              />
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

/** From the values of `SettingsFields`. */
function settings({ allow, any_group, ...quotas }: Strings) {
  return {
    allow: listed(allow),
    any_group: any_group === "any",
    quotas: Object.fromEntries(Object.entries(quotas).map(([key, value]) => [key, +value])),
  };
}

function SettingsFields(props: Pick<Tenant, "allow" | "any_group" | "quotas">) {
  // A poll must not change the form under the user's hands.
  const [{ allow, any_group, quotas }] = useState(props);
  return (
    <>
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
      <Field label="Consumer groups">
        <select name="any_group">
          <option value="own">Only those named after it</option>
          <option value="any" selected={any_group}>
            Any
          </option>
        </select>
      </Field>
      <div class="fields">
        {Object.entries(quotas).map(([key, value]) => (
          <Field label={quotaName(key)}>
            <input name={key} type="number" min={1} required defaultValue={String(value)} />
          </Field>
        ))}
      </div>
    </>
  );
}

function Actions({ tenant, onRemoved }: { tenant: Tenant; onRemoved: (it: Removal) => void }) {
  const { name, suspended, revision } = tenant;
  const path = at`tenants/${name}`;
  const preview = async (values: Strings) => {
    const streams = await call<string[]>("POST", `${path}/preview`, settings(values));
    const text = `These streams could no longer reach their servers, and would stop: ${streams.join(", ")}.`;
    return streams.length > 0 && <Notice tone="warning" text={text} />;
  };
  const verb = suspended ? "Resume" : "Suspend";
  return (
    <>
      <a class="button" href={linkInTenant(name, "streams")}>
        Open
      </a>
      <Ask
        verb="Change"
        title={`Change the settings of ${name}`}
        revision={revision}
        preview={preview}
        act={(values, how) => call("PATCH", path, settings(values), how)}
      >
        <SettingsFields {...tenant} />
      </Ask>
      <Ask
        verb={verb}
        title={`${verb} ${name}?`}
        revision={revision}
        act={(_, how) => call("PATCH", path, { suspended: !suspended }, how)}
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
        revision={revision}
        act={async (_, how) =>
          onRemoved({ ...(await call<Removed>("DELETE", path, undefined, how)), name })
        }
      >
        <p>Its streams, modules, tokens and embedded graph are deleted for good.</p>
        <Field label="Type its name to confirm">
          <input required pattern={name.replaceAll("-", "\\-")} />
        </Field>
      </Ask>
    </>
  );
}
