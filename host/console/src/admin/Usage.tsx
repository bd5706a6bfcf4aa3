/** What the tenant has used and may use, and who has changed what. */

import { useRead } from "../api";
import { bytes, number, quotaName, time } from "../format";
import { Loaded } from "../parts/Failure";
import { Badge, type Tone } from "../parts/notices";
import { Card, Figures, Page } from "../parts/Page";
import { type Column, Table } from "../parts/Table";
import { useMe } from "../session";
import type { AuditEntry, Usage } from "../types";

const OUTCOMES: Record<string, Tone> = { done: "good", failed: "warning", refused: "bad" };

const AUDIT_COLUMNS: Column<AuditEntry>[] = [
  { name: "When", look: "extra", cell: (entry) => time(entry.time) },
  { name: "Token", cell: ({ by }) => by },
  { name: "Action", cell: ({ action, target }) => `${action} ${target}` },
  { name: "Outcome", cell: ({ outcome }) => <Badge tone={OUTCOMES[outcome]}>{outcome}</Badge> },
];

export function UsageScreen() {
  const { administers } = useMe();
  const usage = useRead<Usage>("usage", 5000);
  const audit = useRead<AuditEntry[]>("audit?limit=500", 5000, administers);
  return (
    <Page title="Usage" about="Of this tenant, since it was created.">
      <Loaded from={usage}>{(usage) => <Used {...usage} />}</Loaded>
      {administers && (
        <Card title="Latest changes">
          <Loaded from={audit}>
            {(rows) => <Table label="Audit log" rows={rows.toReversed()} columns={AUDIT_COLUMNS} />}
          </Loaded>
        </Card>
      )}
    </Page>
  );
}

function Used(usage: Usage) {
  return (
    <>
      <Figures
        all={{
          Messages: number(usage.messages),
          Read: bytes(usage.bytes_read),
          "CPU in transforms": `${number(usage.cpu_seconds)} s`,
          "CPU in the graph": `${number(usage.graph_cpu_seconds)} s`,
          Storage: bytes(usage.storage_bytes),
          Streams: number(usage.streams),
          Modules: number(usage.modules),
          Requests: number(usage.requests),
        }}
      />
      {usage.allow && (
        <Card title="It may reach" about="Ask the operator for another broker, graph or registry.">
          <p>{usage.allow.join(", ") || "No host yet."}</p>
        </Card>
      )}
      {usage.quotas && (
        <Card title="Quotas" about="The operator sets them.">
          <dl class="totals">
            {Object.entries(usage.quotas).map(([name, value]) => (
              <>
                <dt>{quotaName(name)}</dt>
                <dd>{number(value)}</dd>
              </>
            ))}
          </dl>
        </Card>
      )}
    </>
  );
}
