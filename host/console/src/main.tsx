import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { cache } from "./api";
import { App } from "./App";
import { useSession } from "./session";
import { SignIn } from "./SignIn";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/parts.css";

function Console() {
  const { token, ending } = useSession();
  return token ? <App /> : <SignIn ending={ending} />;
}

render(
  <QueryClientProvider client={cache}>
    <Console />
  </QueryClientProvider>,
  document.body.appendChild(document.createElement("div")),
);
