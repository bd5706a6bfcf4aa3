import { Copy, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, useAction, useRead } from "../api";
import { time } from "../format";
import { Ask } from "../parts/Ask";
import { Button, Field } from "../parts/controls";
import { Loaded } from "../parts/Failure";
import { Badge, Notice } from "../parts/notices";
import { Page } from "../parts/Page";
import { Table } from "../parts/Table";
import { useMe } from "../session";
import type { IssuedToken, Strings, TokenStatus } from "../types";

export function Tokens() {
  const tokens = useRead<TokenStatus[]>("tokens", 5000);
  const [issued, setIssued] = useState<IssuedToken>();
  const makesOperators = useMe().tenant === "default";
  const create = async ({ name, role, expires }: Strings) =>
    setIssued(
      await call<IssuedToken>("POST", at`tokens/${name}`, { role, expires: expires || null }),
    );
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
          <option value="administer">
            {makesOperators
              ? "Administer: an operator, with all rights in all tenants"
              : "Administer: also tokens and connections"}
          </option>
        </select>
      </Field>
      <Field label="Expires after" hint="Such as 90d or 12h. Left empty, never.">
        <input name="expires" />
      </Field>
    </Ask>
  );
  const revoke = ({ name, streams }: TokenStatus) => (
    <Ask
      verb="Revoke"
      title={`Revoke ${name}?`}
      look={{ danger: true }}
      act={async () => {
        await call("DELETE", at`tokens/${name}`);
        if (issued?.name === name) setIssued(undefined);
      }}
    >
      <p>
        Its open connections end.{" "}
        {streams.length > 0
          ? `These streams stop, until someone takes them over: ${streams.join(", ")}.`
          : "It owns no running stream."}
      </p>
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
          <CopyButton key={issued.secret} text={issued.secret} />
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
                {
                  name: "Expires",
                  cell: ({ expires, expired }) => (
                    <>
                      {expires ? time(expires) : "never"}{" "}
                      {expired && <Badge tone="warning">expired</Badge>}
                    </>
                  ),
                },
                { name: "Actions", look: "actions", cell: revoke },
              ]}
            />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

/** A browser has the clipboard only over TLS and on localhost. */
function CopyButton({ text }: { text: string }) {
  const copy = useAction(() => navigator.clipboard.writeText(text));
  if (!navigator.clipboard || copy.error) return <p>Click it, and press Ctrl+C.</p>;
  return (
    <Button icon={Copy} onClick={copy.run}>
      {copy.isSuccess ? "Copied" : "Copy"}
    </Button>
  );
}
