/** Gives the workbench what the service has of a transform. */

import { useState } from "preact/hooks";
import { edited } from "../edits";
import { isGone, Loaded } from "../parts/Failure";
import { type Stored, useStored } from "./modules";
import { type BenchProps, Workbench } from "./Workbench";

/**
 * With `isNew`, it is for no saved module until its first save. The workbench stays the same one
 * then, with its cursor, its test and its errors.
 */
export function Bench({ isNew, onCreated, ...props }: BenchProps & { isNew?: boolean }) {
  const [created, setCreated] = useState<string>();
  const module = isNew ? created : props.saved.module;
  const stored = useStored(module);
  // The edits of a module that someone has deleted can still be saved, as a new one.
  const isOrphan = isGone(stored.error) && edited(props.stream?.name ?? "").includes(`${module}.`);
  const create = (name: string) => {
    setCreated(name);
    onCreated?.(name);
  };
  return (
    <Loaded<Stored | null> from={module && !isOrphan ? stored : { data: null, error: null }}>
      {(stored) => (
        <Workbench
          {...props}
          place={module ? `${module}.` : props.place}
          {...(stored && {
            saved: { ...props.saved, module: stored.latest.name, script: stored.script },
            stored: stored.latest,
          })}
          onCreated={create}
        />
      )}
    </Loaded>
  );
}
