import type { Edits } from "../edits";
import { LABELS } from "../options";
import { Button } from "./controls";
import { Notice } from "./notices";

/** Shows while a field has been changed both here and elsewhere. Nothing is to be saved meanwhile. */
export function Conflict<T extends object>({ edits }: { edits: Edits<T> }) {
  if (edits.conflicts.length === 0) return null;
  const fields = edits.conflicts.map((name) => LABELS[name] ?? name).join(", ");
  return (
    <Notice tone="warning" title={`Changed elsewhere since you began: ${fields}`}>
      <div class="row">
        <Button onClick={() => edits.keep(edits.conflicts)}>Keep mine, to save over that</Button>
        <Button onClick={() => edits.discard(edits.conflicts)}>Discard mine</Button>
      </div>
    </Notice>
  );
}
