import { call, useAction } from "./api";
import { Button, Field, Form } from "./parts/controls";
import { Failure } from "./parts/notices";
import { setLogin } from "./session";

export function SignIn() {
  const signIn = useAction(async ({ token: typed }: Record<string, string>) => {
    // Anything that no header can carry is no token either, and the service says so.
    const login = { token: typed.trim().replace(/[^ -~]/g, "?") };
    await call("GET", "me", undefined, login);
    setLogin(login);
  });
  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={signIn.mutate}>
        <img src="icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Sluicebox</h1>
        <Field
          label="Token"
          hint="The first one is in `admin.token`. `sluicebox serve` prints where that file is."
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
