import { cache, call, useAction } from "./api";
import { hasEdits } from "./edits";
import { Button, Field, Form } from "./parts/controls";
import { Failure } from "./parts/Failure";
import { Notice } from "./parts/notices";
import { setSession } from "./session";

export function SignIn({ ending }: { ending?: string }) {
  const signIn = useAction(async ({ token: typed }: Record<string, string>) => {
    // Anything that no header can carry is no token either, and the service says so.
    const token = typed.trim().replace(/[^ -~]/g, "?") || "?";
    await call("GET", "me", undefined, { token });
    cache.removeQueries();
    setSession({ token });
  });
  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={signIn.run}>
        <img src="icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Sluicebox</h1>
        {ending && (
          <Notice tone="warning" title="Your session has ended" text={ending}>
            {hasEdits() && (
              <p>Your unsaved changes are kept. Sign in to the same tenant to go on.</p>
            )}
          </Notice>
        )}
        <Field
          label="Token"
          hint="The first one is in the file `admin.token`, in the service's data folder."
        >
          <input name="token" type="password" required ref={(input) => input?.focus()} />
        </Field>
        <Failure error={signIn.error} />
        <Button primary submit busy={signIn.isPending}>
          Sign in
        </Button>
      </Form>
    </main>
  );
}
