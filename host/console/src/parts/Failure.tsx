/** Errors, each with its next step in the console's words. */

import type { ComponentChildren } from "preact";
import { at, call, Refusal, useAction } from "../api";
import { go, link } from "../route";
import { useMe } from "../session";
import type { NextStep } from "../types";
import { Button } from "./controls";
import { Notice, Waiting } from "./notices";

const SCREENS: Record<string, string> = {
  stream: "Streams",
  module: "Transforms",
  connection: "Connections",
  token: "Tokens",
};

export function Failure(props: {
  error?: Error | null;
  inDialog?: boolean;
  children?: ComponentChildren;
}) {
  const { error, inDialog, children } = props;
  if (!error) return null;
  return (
    <Notice tone="bad" text={error.message}>
      {error instanceof Refusal && <Advice next={error.next} inDialog={inDialog} />}
      {children}
    </Notice>
  );
}

export function Advice({ next, inDialog }: { next?: NextStep | null; inDialog?: boolean }) {
  const to = (screen: string) => <a href={link(screen.toLowerCase())}>{screen}</a>;
  switch (next?.code) {
    case "list":
      return SCREENS[next.what] ? <p>{to(SCREENS[next.what])} has those that there are.</p> : null;
    case "upload_module":
      return <p>Write or upload it under {to("Transforms")}.</p>;
    case "create_connection":
      return <p>Add it under {to("Connections")}.</p>;
    case "give_settings":
      return (
        <>
          <p>Give it settings such as these:</p>
          <pre>{Object.entries(next.example).map((pair) => `${pair.join(" = ")}\n`)}</pre>
        </>
      );
    case "skip":
      return <p>Mend the cause and start the stream again, or skip the message.</p>;
    case "review_dead_letters":
      return (
        <p>
          See <a href={link("streams", next.stream, "letters")}>their causes</a>. If they are as
          expected, start the stream again, or raise its dead-letter limit under Source.
        </p>
      );
    case "adopt":
      return <Adopt stream={next.stream} />;
    case "seek":
      return (
        <p>
          Choose Move offset, and there the {next.to} <code>{next.offset}</code>
        </p>
      );
    case "read_again":
      return (
        <p>
          {inDialog
            ? "Cancel, and open this again to see it as it is now."
            : "This screen now has it as it is, under your changes. Check it, and try again."}
        </p>
      );
    default:
      return null;
  }
}

function Adopt({ stream }: { stream: string }) {
  const adopt = useAction(async () => {
    await call("POST", at`streams/${stream}/adopt`);
    await call("POST", at`streams/${stream}/start`);
    go("streams", stream, "overview");
  });
  if (!useMe().operates) return <p>Someone who may operate it can take it over.</p>;
  return (
    <>
      <Button busy={adopt.isPending} onClick={adopt.run}>
        Take it over and start it
      </Button>
      <Failure error={adopt.error} />
    </>
  );
}

export function isGone(error: Error | null): boolean {
  return error instanceof Refusal && error.code === "not_found";
}

/** After an error, what was read before stays, with its dialogs and its typed text, under a notice. */
export function Loaded<T>(props: {
  from: { data?: T; error: Error | null };
  children: (data: T) => ComponentChildren;
}) {
  const { data, error } = props.from;
  if (data === undefined || isGone(error)) {
    return error ? <Failure error={error} /> : <Waiting>Loading…</Waiting>;
  }
  return (
    <>
      <Failure error={error}>
        <p>What follows is from before, and may no longer be so.</p>
      </Failure>
      {props.children(data)}
    </>
  );
}
