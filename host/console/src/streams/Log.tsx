/** The latest lines from a stream and its transform. */

import { useQuery } from "@tanstack/preact-query";
import { at, cache, call } from "../api";
import { Loaded } from "../parts/Failure";
import { Card } from "../parts/Page";
import type { LogLine } from "../types";

const KEPT = 300;

export function Log({ stream }: { stream: string }) {
  const queryKey = ["log", stream];
  const queryFn = async () => {
    const known = cache.getQueryData<LogLine[]>(queryKey) ?? [];
    const more = await call<LogLine[]>(
      "GET",
      at`streams/${stream}/logs?after=${known[0]?.number ?? 0}`,
    );
    return [...more.reverse(), ...known].slice(0, KEPT);
  };
  const lines = useQuery({ queryKey, queryFn, refetchInterval: 2000, gcTime: 0 });
  const line = ({ number, time, text }: LogLine) => (
    <div key={number} class={{ error: "bad", warning: "warning" }[text.split(":")[0]]}>
      <time>{new Date(time).toLocaleTimeString("en-GB")}</time> {text}
    </div>
  );
  return (
    <Card title="Log" about="From the stream and its transform. The latest is first.">
      <Loaded from={lines}>
        {(all) =>
          all.length ? (
            <pre class="log" tabIndex={0}>
              {all.map(line)}
            </pre>
          ) : (
            <p class="quiet">Nothing is logged yet.</p>
          )
        }
      </Loaded>
    </Card>
  );
}
