/** An error sends people to the console's own controls, and a saved secret is not shown as text. */

import {
  api,
  begin,
  button,
  create,
  expect,
  field,
  finish,
  given,
  page,
  sees,
  template,
  visit,
  write,
} from "./browser.js";

const TERMINAL = /--[a-z]|sluicebox [a-z]|SLUICEBOX_|SSL_CERT_FILE|REDUCTED/;
async function says(text) {
  await sees(text);
  await expect(page.getByRole("main")).not.toContainText(TERMINAL);
}

await create("s", template("CREATE (:A {n: 1 / (event - 2)})"));
await api("POST", "streams/s/start");
await begin("streams/s");
await expect(page.locator(".log")).toContainText("stopped");
await says("or skip the message");
await visit("streams/absent");
await says("Streams has those that there are");

await visit("streams/s/transform");
await field("Transform").selectOption("builtin.pattern");
await button("Test").click();
await says("pattern = (:Bike{!serial})");

// Chromium styles what replaces highlighted text, unless the editor types it.
await field("Transform").selectOption("builtin.cypher");
await write("Code", "CREATE (:A {n: 'text'})");
await page.keyboard.press("ControlOrMeta+a");
await page.keyboard.type("RETURN 1");
await expect(field("Code")).toHaveText("RETURN 1");
await button("Discard changes").click();

await api("PATCH", "streams/s", {
  ...template("CREATE (:A {n: event})"),
  value_format: "connect-json",
});
await expect(field("Code")).toHaveText("CREATE (:A {n: event})");
await button("Test").click();
await says("try “Value format” json");

await api("PATCH", "streams/s", { transform: "absent.function" });
await button("Start").click();
await says("Write or upload it under Transforms");

const login = { "security.protocol": "SASL_PLAINTEXT", "sasl.username": "sluice" };
const configs = { ...login, "sasl.password": "wrong" };
await api("POST", "streams/d", { draft: true, servers: given.secured, configs });
await visit("streams/d/source");
const password = field("Value of sasl.password");
await expect(password).toHaveValue("");
await expect(password).toHaveAttribute("placeholder", /Saved/);
await password.pressSequentially(given.password);
await button("Save draft").click();
await field("Find or add a topic").fill(given.topic.slice(0, -1));
await expect(field(given.topic)).toBeVisible();
await finish();
