/** Runs a statement, and shows its rows or draws them. */

import { Play, Waypoints } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { call, useAction } from "./api";
import { counted, number } from "./format";
import { Button, Choice } from "./parts/controls";
import { Editor } from "./parts/Editor";
import { Graph } from "./parts/graph/Graph";
import { Empty, Failure, Notice } from "./parts/notices";
import { Card, Page } from "./parts/Page";
import { Table } from "./parts/Table";
import type { Answer } from "./types";

const SOME_PATHS = "MATCH p=(n)-[r]-(m) RETURN p LIMIT 100";
const SOME_NODES = "MATCH (n) RETURN n LIMIT 100";
const ROWS = 10_000;

/** Only in memory, as a stream statement may hold a password. */
let latest = SOME_PATHS;

/** With `now`, it draws some of the graph at once. */
export function Query({ now }: { now: boolean }) {
  const [statement, setStatement] = useState(now ? SOME_PATHS : latest);
  useEffect(() => void (latest = statement), [statement]);
  const run = useAction((statement: string) =>
    call<Answer>("POST", "query", { statement, text: true, graph: true, row_limit: ROWS }),
  );
  useEffect(() => void (now && run.mutate(SOME_PATHS)), []);
  const showNodes = () => {
    setStatement(SOME_NODES);
    run.mutate(SOME_NODES);
  };
  return (
    <Page title="Query" about="Cypher on the service's graph, or a stream statement.">
      <div class="card stack">
        <Editor
          label="Statement"
          language="cypher"
          text={statement}
          onChange={setStatement}
          onRun={() => run.mutate(statement)}
          problem={run.error?.message}
        />
        <div class="row">
          <Button primary icon={Play} busy={run.isPending} onClick={() => run.mutate(statement)}>
            Run
          </Button>
          <span class="quiet">or Ctrl+Enter</span>
        </div>
      </div>
      <Failure error={run.error} />
      {run.data && <Result answer={run.data} />}
      {run.data?.rows.length === 0 && run.variables === SOME_PATHS && (
        <Notice title="The graph has no relationship">
          <Button onClick={showNodes}>Show nodes</Button>
        </Notice>
      )}
      {run.isIdle && (
        <Empty icon={Waypoints} title="Run a statement">
          Nodes, relationships and paths in its result are drawn.
        </Empty>
      )}
    </Page>
  );
}

function Result({ answer: { columns, rows, changes, rows_left_out, graph } }: { answer: Answer }) {
  const isDrawn = [graph.nodes, graph.relationships].some((all) => Object.keys(all).length > 0);
  const [view, setView] = useState("Graph");
  const changed = Object.entries(changes)
    .filter(([, count]) => typeof count === "number" && count > 0)
    .map(([name, count]) => `${name.replace("-", " ")}: ${count}`);
  if (columns.length === 0) return <Notice tone="good" title="Done" text={changed.join(", ")} />;
  return (
    <Card
      title={[counted(rows.length, "row"), ...changed].join(", ")}
      actions={
        isDrawn && (
          <Choice label="View" options={["Graph", "Table"]} value={view} onChange={setView} />
        )
      }
    >
      {rows_left_out > 0 && (
        <Notice
          tone="warning"
          text={`${number(rows_left_out)} more are not shown. Narrow the statement, or use \`sluicebox query\`.`}
        />
      )}
      {isDrawn && view === "Graph" ? (
        <Graph drawing={graph} tall />
      ) : (
        <Table
          label="Result"
          rows={rows}
          columns={columns.map((name, index) => ({
            name,
            cell: (row: string[]) => <code>{row[index]}</code>,
          }))}
        />
      )}
    </Card>
  );
}
