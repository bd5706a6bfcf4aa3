/** The button that makes a transform a stream's. It asks first if that replaces something else. */

import { Link2 } from "lucide-preact";
import { isSame } from "../edits";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/controls";
import type { Stream, Strings } from "../types";

export function Attach(props: {
  verb: string;
  stream?: Stream;
  transform: string;
  settings: Strings;
  busy: boolean;
  disabled: boolean;
  /** Gets the revision of the definition that the user means to replace. */
  onAttach: (revision: string) => void;
}) {
  const { verb, stream, transform, settings, busy, disabled, onAttach } = props;
  const look = { primary: true, icon: Link2, busy, disabled: disabled || !stream };
  const old = stream?.definition;
  const oldSettings = Object.entries(old?.settings ?? {});
  const isKept =
    old?.transform === transform &&
    isSame(oldSettings.toSorted(), Object.entries(settings).toSorted());
  if (!stream || !old?.transform || isKept) {
    return (
      <Button {...look} onClick={() => onAttach(stream!.revision)}>
        {verb}
      </Button>
    );
  }
  return (
    <Ask
      verb={verb}
      title={`Replace the transform of ${stream.name}?`}
      look={look}
      revision={stream.revision}
      act={async (_, { revision }) => onAttach(revision!)}
    >
      <p>It has this now, which stays in its History:</p>
      <pre tabIndex={0}>
        {[old.transform, ...oldSettings.map((pair) => pair.join(" = "))].join("\n")}
      </pre>
      {stream.running && <p>It is running, and changes over at once.</p>}
    </Ask>
  );
}
