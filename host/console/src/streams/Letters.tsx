/** The messages that a stream has set aside. */

import { MailCheck, RotateCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, useAction, useRead } from "../api";
import { counted, number, sentence, time } from "../format";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Failure, Loaded, Notice, Said } from "../parts/notices";
import { Card } from "../parts/Page";
import { Table } from "../parts/Table";
import { useMe } from "../session";
import type { Letter, Stream } from "../types";

interface Retried {
  written: number;
  failed: number;
  first_failure: string | null;
}

export function Letters({ stream }: { stream: Stream }) {
  const [path, { operates }] = [at`streams/${stream.name}/dead-letters`, useMe()];
  const listed = useRead<{ count: number; letters: Letter[] }>(`${path}?limit=1000`, 5000);
  const retry = useAction((ids: string[]) => call<Retried>("POST", `${path}/retry`, { ids }));
  const actions = (ids: string[], which: string) =>
    operates && (
      <>
        <Button
          icon={RotateCw}
          busy={retry.isPending && retry.variables[0] === ids[0]}
          onClick={() => retry.mutate(ids)}
        >
          Retry{which}
        </Button>
        <Ask
          verb={`Drop${which}`}
          title={ids.length ? "Drop this dead letter?" : "Drop all dead letters?"}
          look={{ danger: true }}
          act={() => call("POST", `${path}/drop`, { ids, all: ids.length === 0 })}
        >
          <p>What is dropped is never written, and cannot be brought back.</p>
        </Ask>
      </>
    );
  return (
    <>
      <Failure error={retry.error} />
      {retry.data && (
        <Notice
          tone={retry.data.failed ? "warning" : "good"}
          title={`${number(retry.data.written)} written, ${number(retry.data.failed)} failed again`}
          text={retry.data.first_failure ?? undefined}
        />
      )}
      <Loaded from={listed}>
        {({ count, letters }) =>
          count === 0 ? (
            <Empty icon={MailCheck} title="No dead letters">
              A message that cannot be written comes here if you skip it, or if the stream is set to
              make dead letters.
            </Empty>
          ) : (
            <Card
              title={counted(count, "dead letter")}
              about="A retry uses the transform as it is now, and lands after any newer messages."
              actions={actions([], " all")}
            >
              <Table
                label="Dead letters"
                rows={letters}
                id={({ id }) => id}
                columns={[
                  { name: "Cause", cell: (letter) => <Cause path={path} letter={letter} /> },
                  { name: "Stage", look: "extra", cell: ({ stage }) => stage },
                  { name: "Set aside", look: "extra", cell: ({ at }) => time(at) },
                  { name: "Actions", look: "actions", cell: ({ id }) => actions([id], "") },
                ]}
              />
            </Card>
          )
        }
      </Loaded>
    </>
  );
}

function Cause({ path, letter: { id, place, cause } }: { path: string; letter: Letter }) {
  const [isOpen, setOpen] = useState(false);
  const whole = useRead<Letter[]>(path + at`/${id}`, undefined, isOpen);
  const [first, ...trace] = cause.split("\n");
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {sentence(first)} <small>{place}</small>
      </summary>
      <Said text={trace.join("\n")} />
      {isOpen && <Loaded from={whole}>{([letter]) => <Message sample={letter} />}</Loaded>}
    </details>
  );
}
