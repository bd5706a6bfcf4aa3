/** Runs a statement, and shows its rows or draws them. */

import { Play, Waypoints } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { call, useAction, useRead } from "./api";
import { counted, number } from "./format";
import { useKept } from "./kept";
import { Button, Choice, Field, Select } from "./parts/controls";
import { Editor } from "./parts/Editor";
import { Graph } from "./parts/graph/Graph";
import { Failure } from "./parts/Failure";
import { Empty, Notice } from "./parts/notices";
import { Card, Page } from "./parts/Page";
import { Table } from "./parts/Table";
import type { Answer, Stream } from "./types";

const SOME_PATHS = "MATCH p=(n)-[r]-(m) RETURN p LIMIT 100";
const SOME_NODES = "MATCH (n) RETURN n LIMIT 100";
const ROWS = 10_000;

/** Longer values may wrap. */
const WHOLE_CHARACTERS = 60;

/** With `drawn`, it draws some of that stream's graph at once, or for "" of the service's. */
export function Query({ drawn }: { drawn?: string }) {
  const [statement, setStatement] = useKept("statement", SOME_PATHS);
  const [stream, setStream] = useKept("statement's stream", "");
  const streams = useRead<Stream[]>("streams").data ?? [];
  const query = useAction((asked: { statement: string; stream: string }) =>
    call<Answer>("POST", "query", {
      statement: asked.statement,
      stream: asked.stream || null,
      text: true,
      graph: true,
      row_limit: ROWS,
    }),
  );
  useEffect(() => {
    if (drawn === undefined) return;
    setStream(drawn);
    query.run({ statement: SOME_PATHS, stream: drawn });
  }, []);

  const asked = query.variables;
  const isCurrent = asked?.statement === statement && asked.stream === stream;
  const hasWritten = isCurrent && !!query.data && changesOf(query.data).length > 0;
  const run = () => query.run({ statement, stream });
  const graphs = new Map([["", "The service's"]]);
  if (stream) graphs.set(stream, `That of ${stream}`);
  for (const { name, definition } of streams) {
    if (definition.graph) graphs.set(name, `That of ${name}: ${definition.graph}`);
  }
  return (
    <Page title="Query" about="Cypher, or a stream statement.">
      <div class="card stack">
        {graphs.size > 1 && (
          <Field label="Run it on this graph">
            <Select options={[...graphs]} value={stream} onChange={setStream} />
          </Field>
        )}
        <Editor
          label="Statement"
          language="cypher"
          text={statement}
          onChange={setStatement}
          onRun={() => hasWritten || run()}
          problem={isCurrent ? query.error?.message : null}
        />
        <div class="row">
          <Button primary icon={Play} busy={query.isPending} onClick={run}>
            {hasWritten ? "Run again" : "Run"}
          </Button>
          <span class="quiet">{hasWritten ? "It has changed the graph." : "or Ctrl+Enter"}</span>
        </div>
      </div>
      {asked && !isCurrent && (
        <small class="clipped">
          What follows is from {graphs.size > 1 && `${asked.stream || "the service"}'s graph and `}
          <code>{asked.statement}</code>
        </small>
      )}
      <Failure error={query.error} />
      {query.data && <Result answer={query.data} />}
      {query.data?.rows.length === 0 && asked?.statement === SOME_PATHS && (
        <Notice title="The graph has no relationship">
          <Button onClick={() => query.run({ ...asked, statement: SOME_NODES })}>Show nodes</Button>
        </Notice>
      )}
      {query.isIdle && (
        <Empty icon={Waypoints} title="Run a statement">
          Nodes, relationships and paths in its result are drawn.
        </Empty>
      )}
    </Page>
  );
}

function changesOf({ changes }: Answer): string[] {
  return Object.entries(changes)
    .filter(([, count]) => typeof count === "number" && count > 0)
    .map(([name, count]) => `${name.replace("-", " ")}: ${count}`);
}

function Result({ answer }: { answer: Answer }) {
  const { columns, rows, rows_left_out, graph } = answer;
  const isDrawn = [graph.nodes, graph.relationships].some((all) => Object.keys(all).length > 0);
  const [view, setView] = useState("Graph");
  const changed = changesOf(answer);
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
          text={`${number(rows_left_out)} more are not shown. Narrow the statement, or page it with SKIP and LIMIT.`}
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
            cell: (row: string[]) => (
              <code class={row[index].length > WHOLE_CHARACTERS ? "value" : "value whole"}>
                {row[index]}
              </code>
            ),
          }))}
        />
      )}
    </Card>
  );
}
