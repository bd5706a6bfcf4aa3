/** The broker's own list of topics, and a look at their messages. */

import { Plus, RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, useLook } from "../api";
import { number } from "../format";
import { Button } from "../parts/controls";
import { Message } from "../parts/Message";
import { Failure, Loaded } from "../parts/Failure";
import { Empty, Waiting } from "../parts/notices";
import { Card } from "../parts/Page";
import type { Sample, Stream } from "../types";
import type { Editing } from "./Broker";

const LISTED = 200;

interface Looking {
  stream: Stream;
  /** Of its definition. With another, the broker may be another too. */
  revision: string;
}

export function Topics({
  stream,
  revision,
  offers,
  definition,
  change,
}: Looking & Editing & { offers: boolean }) {
  const offered = useLook<string[]>(at`streams/${stream.name}/topics`, revision, offers);
  const [sought, seek] = useState("");
  const chosen = definition.topics ?? [];
  // One that was chosen stays in the list, though the broker lacks it.
  const [own, setOwn] = useState(chosen);
  const all = [...new Set([...own, ...(offered.data ?? []), ...chosen])];
  const found = all.filter((topic) => topic.toLowerCase().includes(sought.toLowerCase()));
  const toggle = (topic: string) =>
    change({
      topics: chosen.includes(topic)
        ? chosen.filter((other) => other !== topic)
        : [...chosen, topic],
    });
  const add = () => {
    if (!all.includes(sought)) setOwn([sought, ...own]);
    if (!chosen.includes(sought)) toggle(sought);
    seek("");
  };
  return (
    <>
      {offers && (
        <div class="row whole">
          <input
            type="search"
            aria-label="Find or add a topic"
            placeholder="Find or add a topic"
            value={sought}
            onInput={(event) => seek(event.currentTarget.value.trim())}
            onKeyDown={(event) => {
              if (event.key !== "Enter") return;
              event.preventDefault();
              if (found.length === 1) toggle(found[0]);
              else if (sought && found.length === 0) add();
            }}
          />
          {sought && !all.includes(sought) && (
            <Button icon={Plus} onClick={add}>
              Add
            </Button>
          )}
        </div>
      )}
      <div class="topics">
        {found.slice(0, LISTED).map((topic) => (
          <label key={topic}>
            <input
              type="checkbox"
              checked={chosen.includes(topic)}
              onChange={() => toggle(topic)}
            />
            {topic}
            {offered.data?.includes(topic) === false && <small>not in the broker's list</small>}
          </label>
        ))}
        {found.length > LISTED && <small>and {number(found.length - LISTED)} more</small>}
      </div>
      {offered.isFetching && <Waiting>Asking the broker…</Waiting>}
      {offered.data?.length === 0 && (
        <p class="quiet">The broker has no topic that this login may see.</p>
      )}
      <Failure error={offered.error}>
        <p>If the server or the login is wrong, mend it below, and save.</p>
      </Failure>
    </>
  );
}

export function Samples({ stream, revision, topics }: Looking & { topics: string[] }) {
  const path = at`streams/${stream.name}/samples?topics=${topics.join()}`;
  const samples = useLook<Sample[]>(path, revision, topics.length > 0);
  const again = (
    <Button
      icon={RefreshCw}
      label="Read again"
      busy={samples.isFetching}
      onClick={samples.refetch}
    />
  );
  return (
    <Card
      title="Latest messages"
      about="Looking moves no offset."
      actions={topics.length > 0 && again}
    >
      {topics.length === 0 ? (
        <Empty title="Choose a topic to see its messages" />
      ) : (
        <Loaded from={samples}>
          {(all) =>
            all.length ? (
              all.toReversed().map((sample) => <Message sample={sample} />)
            ) : (
              <Empty title="No messages yet" />
            )
          }
        </Loaded>
      )}
    </Card>
  );
}
