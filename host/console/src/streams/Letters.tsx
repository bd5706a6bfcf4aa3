/** A stream's dead letters. */

import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { MailCheck, RotateCw, Search } from "lucide-preact";
import { useState } from "preact/hooks";
import { at, call, useAction, useOutcomeOf, useRead } from "../api";
import { counted, number, sentence, time } from "../format";
import { withLabels } from "../options";
import { Ask } from "../parts/Ask";
import { Button, Form } from "../parts/controls";
import { Message } from "../parts/Message";
import { Failure, Loaded } from "../parts/Failure";
import { Empty, Notice, Said } from "../parts/notices";
import { Card } from "../parts/Page";
import { PAGE, Pager, Table } from "../parts/Table";
import { useMe } from "../session";
import type { Letter, Listed, Retried, Stream } from "../types";

export function Letters({ stream }: { stream: Stream }) {
  const path = at`streams/${stream.name}/dead-letters`;
  const { operates } = useMe();
  const [search, setSearch] = useState("");
  const [skip, setSkip] = useState(0);
  const page = path + at`?limit=${PAGE}&skip=${skip}&search=${search}`;
  const listed = useQuery({
    queryKey: ["read", page],
    queryFn: () => call<Listed>("GET", page),
    // A search reads every letter's message.
    refetchInterval: search ? false : 5000,
    placeholderData: keepPreviousData,
  });
  const retry = useAction((ids: string[]) => call<Retried>("POST", `${path}/retry`, { ids }));
  useOutcomeOf(retry, stream.revision);
  const actions = (ids: string[], which: string) =>
    operates && (
      <>
        <Button
          icon={RotateCw}
          busy={retry.isPending && retry.variables?.[0] === ids[0]}
          onClick={() => retry.run(ids)}
        >
          Retry{which}
        </Button>
        <Ask
          verb={`Drop${which}`}
          title={ids.length ? "Drop this dead letter?" : "Drop all dead letters?"}
          look={{ danger: true }}
          act={() => call("POST", `${path}/drop`, { ids, all: ids.length === 0 }).then(retry.reset)}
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
        {({ count, letters, more }) =>
          count === 0 ? (
            <Empty icon={MailCheck} title="No dead letters">
              A message that cannot be written comes here if you skip it, or if the stream is set to
              make dead letters.
            </Empty>
          ) : (
            <Card
              title={counted(count, "dead letter")}
              about="A retry uses the transform as it is now, and lands after any newer messages."
              actions={!search && actions([], " all")}
            >
              <Form
                class="row whole"
                onSubmit={(values) => {
                  setSearch(values.search);
                  setSkip(0);
                }}
              >
                <input
                  type="search"
                  name="search"
                  aria-label="Search dead letters"
                  placeholder="Text in a cause, an id, a key or a payload"
                />
                <Button submit icon={Search} busy={listed.isPlaceholderData}>
                  Search
                </Button>
              </Form>
              <Table
                label="Dead letters"
                rows={letters}
                id={({ id }) => id}
                columns={[
                  { name: "Cause", cell: (letter) => <Cause path={path} letter={letter} /> },
                  { name: "Stage", look: "extra", cell: ({ stage }) => stage },
                  { name: "Since", look: "extra", cell: ({ at }) => time(at) },
                  { name: "Actions", look: "actions", cell: ({ id }) => actions([id], "") },
                ]}
              />
              {letters.length === 0 && (
                <p class="quiet">No {skip > 0 && "further "}dead letter fits.</p>
              )}
              {(skip > 0 || more) && (
                <Pager
                  from={skip}
                  count={letters.length}
                  of={search ? undefined : count}
                  hasMore={more}
                  onMove={setSkip}
                />
              )}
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
        {withLabels(sentence(first))} <small>{place}</small>
      </summary>
      <Said text={trace.join("\n")} />
      {isOpen && <Loaded from={whole}>{([letter]) => <Message sample={letter} />}</Loaded>}
    </details>
  );
}
