import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { cache } from "./api";
import { App } from "./App";
import { login } from "./session";
import { SignIn } from "./SignIn";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/parts.css";

render(
  <QueryClientProvider client={cache}>{login() ? <App /> : <SignIn />}</QueryClientProvider>,
  document.body.appendChild(document.createElement("div")),
);
