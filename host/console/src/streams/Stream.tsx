/** One stream: what can be done to it, and its tabs. */

import { Play, Square, Trash2 } from "lucide-preact";
import { at, call, useAction, useOutcomeOf, useRead } from "../api";
import { edited, forgetEdits } from "../edits";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/controls";
import { Failure, isGone, Loaded } from "../parts/Failure";
import { Notice } from "../parts/notices";
import { Page } from "../parts/Page";
import { go, link } from "../route";
import { useMe } from "../session";
import { StreamTransform } from "../transforms/StreamTransform";
import type { Stream } from "../types";
import { Connect } from "./Connect";
import { History } from "./History";
import { Letters } from "./Letters";
import { Overview } from "./Overview";
import { Seek } from "./Seek";
import { Source } from "./Source";
import { State } from "./State";

const TABS = {
  overview: "Overview",
  source: "Source",
  transform: "Transform",
  connect: "Checks",
  letters: "Dead letters",
  history: "History",
};
const STEPS = {
  source: "1. Source",
  transform: "2. Transform",
  connect: "3. Connect",
  history: "History",
};

export function StreamScreen({ name, tab }: { name: string; tab?: string }) {
  const status = useRead<Stream>(at`streams/${name}?brief=true`, 1000);
  const stream = isGone(status.error) ? undefined : status.data;
  const { operates } = useMe();
  const turn = useAction(async (action: string) => {
    await call("POST", at`streams/${name}/${action}`);
    if (action === "start") go("streams", name, "overview");
  });
  useOutcomeOf(turn, `${stream?.state} ${stream?.revision} ${stream?.owner}`);
  const start = (
    <Button primary icon={Play} busy={turn.isPending} onClick={() => turn.run("start")}>
      Start
    </Button>
  );
  const isDraft = stream?.state === "draft";
  const actions = stream && operates && (
    <>
      {stream.running ? (
        <Button icon={Square} busy={turn.isPending} onClick={() => turn.run("stop")}>
          Stop
        </Button>
      ) : (
        !isDraft && start
      )}
      {!isDraft && <Seek stream={stream} />}
      <Ask
        verb="Delete"
        title={`Delete ${name}?`}
        look={{ danger: true, icon: Trash2 }}
        revision={stream.revision}
        act={(_, how) =>
          call("DELETE", at`streams/${name}`, undefined, how).then(() => {
            forgetEdits((stream) => stream === name);
            go("streams");
          })
        }
      >
        <p>
          It stops, and its definition and history go. What it wrote stays in the graph, and so does
          its position: a new stream of this name carries on from there.
        </p>
      </Ask>
    </>
  );
  const { topics, transform } = stream?.definition ?? {};
  const open = tab ?? (isDraft ? "source" : "overview");
  return (
    <Page
      title={name}
      badge={stream && !status.error && <State of={stream} />}
      about={[topics?.join(", "), transform].filter(Boolean).join(" → ")}
      actions={actions}
    >
      <Failure error={stream && turn.error} />
      <Loaded from={status}>
        {(stream) => (
          <>
            <nav class="tabs" aria-label="This stream">
              {Object.entries(isDraft ? STEPS : TABS).map(([key, words]) => (
                <a
                  key={key}
                  href={link("streams", name, key)}
                  aria-current={key === open && "page"}
                >
                  {words}
                </a>
              ))}
            </nav>
            {edited(name)
              .map((what) => (what === "source" ? what : "transform"))
              .filter((tab) => tab !== open)
              .slice(0, 1)
              .map((tab) => (
                <Notice
                  tone="warning"
                  title="Some changes are not saved, so the stream does not use them"
                >
                  <a href={link("streams", name, tab)}>Back to its {tab}</a>
                </Notice>
              ))}
            {open === "overview" && <Overview stream={stream} readAt={status.dataUpdatedAt} />}
            {open === "source" && <Source stream={stream} />}
            {open === "transform" && <StreamTransform stream={stream} />}
            {open === "connect" && <Connect stream={stream} start={start} />}
            {open === "history" && <History stream={stream} />}
            {open === "letters" && <Letters stream={stream} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
