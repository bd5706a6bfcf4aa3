/** Tests a transform, and shows each message beside its statements. */

import { FlaskConical } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, useAction } from "../api";
import { counted } from "../format";
import { useKept } from "../kept";
import { Button, Choice } from "../parts/controls";
import { Editor } from "../parts/Editor";
import { Graph } from "../parts/graph/Graph";
import { Message } from "../parts/Message";
import { Failure } from "../parts/Failure";
import { Empty, Notice, Waiting } from "../parts/notices";
import { Card } from "../parts/Page";
import type { Stream, Tried } from "../types";

const SHOWN_STATEMENTS = 20;
const EXAMPLES = '{"id": 1, "name": "first"}\n{"id": 2, "name": "second"}';

/** `transform` has those fields of the request that say what to try. */
export function useTrial(stream: Stream | undefined, transform: object) {
  const hasFailed = stream?.state === "failed";
  const sources = stream?.definition.topics?.length
    ? ["Latest", ...(stream.state === "draft" ? [] : ["Failed"]), "Typed"]
    : ["Typed"];
  const place = stream?.name ?? "";
  const [wanted, setSource] = useState(hasFailed ? "Failed" : "Latest");
  const [typed, setTyped] = useKept(`messages for ${place}`, EXAMPLES);
  const source = sources.includes(wanted) ? wanted : "Typed";
  const given = typed.split("\n").filter((line) => line.trim());
  const messages = source === "Typed" ? { given } : source.toLowerCase();
  const request = { ...transform, stream: stream?.name, messages };
  const action = useAction(async () => ({
    request,
    ...(await call<Tried>("POST", "trial", request)),
  }));
  const isStale = action.data && JSON.stringify(action.data.request) !== JSON.stringify(request);
  const failure = isStale ? null : action.data?.messages.find(({ error }) => error)?.error;
  const problem = action.error?.message ?? failure;
  return {
    action,
    isStale,
    run: () => action.run(),
    problem,
    sources,
    source,
    setSource,
    typed,
    setTyped,
  };
}

export function TrialPanel({ trial }: { trial: ReturnType<typeof useTrial> }) {
  const { action, isStale, run, sources, source, setSource, typed, setTyped } = trial;
  const actions = (
    <>
      {sources.length > 1 && (
        <Choice label="Messages" options={sources} value={source} onChange={setSource} />
      )}
      <Button icon={FlaskConical} busy={action.isPending} onClick={run}>
        Test
      </Button>
    </>
  );
  return (
    <Card title="Test" actions={actions}>
      {source === "Typed" && (
        <Editor
          label="Messages, one a line"
          language="text"
          text={typed}
          onChange={setTyped}
          onRun={run}
        />
      )}
      <Failure error={action.error} />
      {action.isPending && (
        <Waiting>Testing. A language's first script takes a few minutes.</Waiting>
      )}
      {isStale && (
        <Notice tone="warning" text="This is from before your last change. Test again." />
      )}
      {action.data && <Outcomes tried={action.data} />}
      {action.isIdle && (
        <Empty icon={FlaskConical} title="Try it on a few messages">
          You see each one's statements, and the graph that they would make. Nothing is written.
        </Empty>
      )}
    </Card>
  );
}

function Outcomes({ tried }: { tried: Tried }) {
  const { messages, graph, log } = tried;
  if (messages.length === 0) {
    return <Empty title="There are no such messages">Choose others, or type some.</Empty>;
  }
  const [failed, passed] = [true, false].map((fails) =>
    messages.filter(({ error }) => !!error === fails),
  );
  const all = counted(messages.length, "message");
  const isDrawn = Object.keys(graph.nodes).length > 0;
  const count = messages.flatMap(({ statements }) => statements).length;
  return (
    <>
      <Notice
        tone={failed.length ? "bad" : isDrawn ? "good" : "warning"}
        title={
          failed.length
            ? `${failed.length} of ${all} would fail`
            : `${all}, ${counted(count, "statement")}`
        }
        text={isDrawn || failed.length ? undefined : "They make nothing in an empty graph."}
      />
      {tried.function && <small>From the function {tried.function}.</small>}
      {isDrawn && <Graph drawing={graph} />}
      {log.length > 0 && (
        <pre class="log" tabIndex={0}>
          {log.join("\n")}
        </pre>
      )}
      <ul class="outcomes" tabIndex={0} aria-label="Messages and their statements">
        {[...failed, ...passed].map(({ statements, error, undrawn, ...sample }) => (
          <li class={error ? "failing" : undefined}>
            <Message sample={sample} />
            <div class="stack tight">
              {error && <Notice tone="bad" text={error} />}
              {undrawn && <Notice title="Not drawn" text={undrawn} />}
              {statements.slice(0, SHOWN_STATEMENTS).map(({ query, parameters }) => (
                <pre>
                  {query.trim()}
                  <small>{parameters}</small>
                </pre>
              ))}
              {statements.length > SHOWN_STATEMENTS && (
                <small>and {statements.length - SHOWN_STATEMENTS} more</small>
              )}
              {!error && statements.length === 0 && <p class="quiet">No statement.</p>}
            </div>
          </li>
        ))}
      </ul>
    </>
  );
}
