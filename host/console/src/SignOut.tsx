import { LogOut } from "lucide-preact";
import { useState } from "preact/hooks";
import { forgetEdits, hasEdits } from "./edits";
import { forgetKept } from "./kept";
import { Dialog } from "./parts/Ask";
import { Button } from "./parts/controls";
import { setSession } from "./session";

async function signOut() {
  forgetEdits();
  forgetKept();
  setSession({ token: null });
}

export function SignOut() {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button icon={LogOut} onClick={() => (hasEdits() ? setAsking(true) : signOut())}>
        Sign out
      </Button>
      {isAsking && (
        <Dialog verb="Sign out" title="Sign out?" act={signOut} onClose={() => setAsking(false)}>
          <p>Some changes are not saved, and would be lost.</p>
        </Dialog>
      )}
    </>
  );
}
