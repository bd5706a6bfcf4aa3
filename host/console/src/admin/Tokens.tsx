import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, useRead } from "../api";
import { time } from "../format";
import { Ask } from "../parts/Ask";
import { Field } from "../parts/controls";
import { Loaded, Notice } from "../parts/notices";
import { Page } from "../parts/Page";
import { Table } from "../parts/Table";
import type { Strings, Token } from "../types";

export function Tokens() {
  const [tokens, [issued, setIssued]] = [useRead<Token[]>("tokens"), useState<Strings>()];
  const create = async ({ name, role, expires }: Strings) =>
    setIssued(await call<Strings>("POST", at`tokens/${name}`, { role, expires: expires || null }));
  const add = (
    <Ask
      verb="Create a token"
      title="Create a token"
      look={{ primary: true, icon: Plus }}
      act={create}
    >
      <Field label="Name" hint="Lower-case letters, digits, _ and -.">
        <input name="name" required />
      </Field>
      <Field label="Role">
        <select name="role">
          <option value="view">View: see streams, and read the graph</option>
          <option value="operate">Operate: also change streams, and write</option>
          <option value="administer">Administer: also tokens and connections</option>
        </select>
      </Field>
      <Field label="Expires after" hint="Such as 90d or 12h. Left empty, never.">
        <input name="expires" />
      </Field>
    </Ask>
  );
  const revoke = ({ name }: Token) => (
    <Ask
      verb="Revoke"
      title={`Revoke ${name}?`}
      look={{ danger: true }}
      act={() => call("DELETE", at`tokens/${name}`)}
    >
      <p>Its open connections end, and the streams that it owns stop.</p>
    </Ask>
  );
  return (
    <Page
      title="Tokens"
      about="Each signs in to this tenant: here, over HTTP and over Bolt."
      actions={add}
    >
      {issued && (
        <Notice tone="good" title={`Copy the token ${issued.name} now. It is never shown again.`}>
          <pre class="secret">{issued.secret}</pre>
        </Notice>
      )}
      <Loaded from={tokens}>
        {(rows) => (
          <div class="card stack">
            <Table
              label="Tokens"
              rows={rows}
              id={({ name }) => name}
              columns={[
                { name: "Name", cell: ({ name }) => name },
                { name: "Role", cell: ({ role }) => role },
                { name: "Expires", cell: ({ expires }) => (expires ? time(expires) : "never") },
                { name: "Actions", look: "actions", cell: revoke },
              ]}
            />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
