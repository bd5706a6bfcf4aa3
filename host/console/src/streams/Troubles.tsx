/** What is wrong with a stream, each with the way on. */

import { at, call, useAction } from "../api";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/controls";
import { Message } from "../parts/Message";
import { Advice, Failure } from "../parts/Failure";
import { Notice } from "../parts/notices";
import { link } from "../route";
import { useMe } from "../session";
import type { Stream } from "../types";

const TITLES: Record<string, string> = {
  failed: "The stream has stopped",
  waiting: "Waiting. Nothing is lost, and it goes on by itself",
};

export function Troubles({ stream }: { stream: Stream }) {
  const { name, state, running, explanation, notice, failed_at } = stream;
  const { operates } = useMe();
  const act = (action: string) => call("POST", at`streams/${name}/${action}`);
  const toTransform = (words: string) => (
    <a class="button" href={link("streams", name, "transform")}>
      {words}
    </a>
  );
  return (
    <>
      {explanation && (
        <Notice
          tone={state === "failed" ? "bad" : "warning"}
          title={TITLES[state]}
          text={explanation.cause}
        >
          <Advice next={explanation.next} />
          {failed_at.map((letter) => (
            <Message sample={letter} />
          ))}
          {operates && failed_at.length > 0 && (
            <div class="row">
              {toTransform("Mend the transform")}
              <Ask
                verb="Skip the message"
                title="Skip this message?"
                act={() => act("skip").then(() => act("start"))}
              >
                <p>It becomes a dead letter, which you can retry later, and the stream goes on.</p>
              </Ask>
            </div>
          )}
        </Notice>
      )}
      {notice && (
        <Notice tone="warning" title="Messages arrive, but nothing is written" text={notice}>
          {operates && <div class="row">{toTransform("Test the transform")}</div>}
        </Notice>
      )}
      <MissingIndexes stream={name} commands={running ? stream.missing_indexes : []} />
    </>
  );
}

export function MissingIndexes(props: { stream: string; commands: string[]; onMade?: () => void }) {
  const { stream, commands, onMade } = props;
  const { operates } = useMe();
  const create = useAction(() =>
    call("POST", at`streams/${stream}/indexes`).then(() => onMade?.()),
  );
  if (commands.length === 0) return null;
  const [lack, them] =
    commands.length > 1 ? [`${commands.length} indexes`, "the indexes"] : ["an index", "the index"];
  return (
    <Notice
      tone="warning"
      title={`The graph lacks ${lack}`}
      text="Each lookup scans, so the stream slows down as the graph grows."
    >
      <pre>{commands.join("\n")}</pre>
      <Failure error={create.error} />
      {operates && (
        <Button busy={create.isPending} onClick={create.run}>
          Create {them}
        </Button>
      )}
    </Notice>
  );
}
