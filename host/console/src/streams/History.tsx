/** A stream's earlier definitions, and the way back to one. */

import { Undo2 } from "lucide-preact";
import { at, call, useRead } from "../api";
import { time } from "../format";
import { LABELS } from "../options";
import { Ask } from "../parts/Ask";
import { Loaded } from "../parts/Failure";
import { Card } from "../parts/Page";
import { MASK } from "../parts/Secret";
import { Table } from "../parts/Table";
import { useMe } from "../session";
import type { Stream, StreamVersion } from "../types";

type Fields = Record<string, unknown>;

export function History({ stream: { name, revision } }: { stream: Stream }) {
  // Read anew for each revision, so that a dialog describes the one that it acts on.
  const history = useRead<StreamVersion[]>(at`streams/${name}/history?revision=${revision}`);
  const { operates } = useMe();
  const restore = ({ version, definition }: StreamVersion, latest: StreamVersion) => (
    <Ask
      verb="Restore"
      title={`Restore version ${version} of ${name}?`}
      look={{ icon: Undo2 }}
      revision={revision}
      act={(_, how) => call("POST", at`streams/${name}/rollback`, { version }, how)}
    >
      <Differences from={latest.definition} to={withSecretsOf(latest.definition, definition)} />
      <p>It is saved as a new version. It moves no offset.</p>
    </Ask>
  );
  return (
    <Card title="History" about="The latest 20 versions of its definition, each with what it set.">
      <Loaded from={history}>
        {(all) => (
          <Table
            label="History"
            rows={all}
            id={({ version }) => String(version)}
            columns={[
              {
                name: "Version",
                cell: ({ version, saved, by }) => (
                  <>
                    {version} <small>{saved && `${time(saved)}, by ${by}`}</small>
                  </>
                ),
              },
              {
                name: "Changes",
                cell: (one) => (
                  <Differences from={all[all.indexOf(one) + 1]?.definition} to={one.definition} />
                ),
              },
              {
                name: "Actions",
                look: "actions",
                cell: (one) => operates && one !== all[0] && restore(one, all[0]),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

/** As the service restores it: with today's secrets, if the servers are the same. */
function withSecretsOf(latest: Fields, earlier: Fields): Fields {
  const isSame = latest.servers === earlier.servers && latest.connection === earlier.connection;
  return isSame ? { ...earlier, credentials: latest.credentials } : earlier;
}

function Differences({ from = {}, to }: { from?: Fields; to: Fields }) {
  const lines = Object.keys(to)
    .filter((name) => words(from[name]) !== words(to[name]))
    .map((name) => `${LABELS[name] ?? name}: ${words(to[name]) || "the default"}`);
  return <pre>{lines.join("\n") || "Nothing"}</pre>;
}

function words(value: unknown): string {
  if (value === null || value === undefined) return "";
  if (value === MASK) return "a secret";
  if (Array.isArray(value) || typeof value !== "object") return [value].flat().join(", ");
  const given = Object.entries(value).filter(([, inner]) => inner !== null);
  return given.map(([name, inner]) => `\n  ${name} = ${words(inner)}`).join("");
}
