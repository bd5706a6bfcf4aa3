/** Runs a stream's checks, and shows each result. */

import { Plug } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { at, call, useAction } from "../api";
import { Button } from "../parts/controls";
import { Failure } from "../parts/Failure";
import { Notice, Said, TONES, ViewOnly } from "../parts/notices";
import { Card } from "../parts/Page";
import { link } from "../route";
import { useMe } from "../session";
import type { Connected, Stream } from "../types";
import { MissingIndexes } from "./Troubles";

const RESULTS = { passed: "good", warning: "warning", failed: "bad", skipped: "plain" } as const;
const CHECKS = ["broker", "login", "topics", "transform", "graph", "indexes"];

export function Connect({ stream, start }: { stream: Stream; start: ComponentChildren }) {
  const connect = useAction(() => call<Connected>("POST", at`streams/${stream.name}/connect`));
  const { operates } = useMe();
  const unchecked = CHECKS.map((check) => ({
    check,
    result: "skipped" as const,
    detail: "Not checked yet.",
  }));
  const { connected, checks = unchecked, missing_indexes = [] } = connect.data ?? {};
  if (!operates) return <ViewOnly to="run the checks" />;
  const button = (
    <Button primary={!connected} icon={Plug} busy={connect.isPending} onClick={connect.run}>
      {stream.state === "draft" ? "Connect" : "Run the checks"}
    </Button>
  );
  return (
    <div class="narrow stack">
      <Card title="Checks" about="They write no message, and move no offset." actions={button}>
        <ul class="checks" aria-live="polite">
          {checks.map(({ check, result, detail }) => {
            const Icon = TONES[RESULTS[result]];
            const tab = check === "transform" ? "transform" : "source";
            return (
              <li>
                <Icon class={RESULTS[result]} size={18} role="img" aria-label={result} />
                <strong>{check}</strong>
                <Said text={detail} />
                {result === "failed" && <a href={link("streams", stream.name, tab)}>Change it</a>}
              </li>
            );
          })}
        </ul>
      </Card>
      <Failure error={connect.error} />
      <MissingIndexes stream={stream.name} commands={missing_indexes} onMade={connect.run} />
      {connected && !stream.running && (
        <Notice tone="good" title="Connected">
          <div class="row">{start}</div>
        </Notice>
      )}
    </div>
  );
}
