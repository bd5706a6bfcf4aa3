/** What a screen says is so, and is about what runs. */

import {
  api,
  begin,
  button,
  confirm,
  create,
  expect,
  field,
  finish,
  given,
  link,
  page,
  script,
  sees,
  template,
  visit,
  write,
} from "./browser.js";

const figure = (name) => page.locator(".figures .card").filter({ hasText: name }).locator("dd");
const state = async (name, tenant) =>
  (await api("GET", `streams/${name}`, undefined, tenant)).state;
const dividing = template("CREATE (:Seen {n: 1 / (event - 2)})");

await create("s", dividing);
await begin("streams/s/transform");
await field("Transform").selectOption("New JavaScript script");
await field("Module name").fill("m");
await write("Code", script("zebra"));
await button("Save").click();
await sees("The code is saved, as version 1");
await write("Code", script("apple") + script("zebra"));
await button("Test").click();
await sees("From the function zebra.");
await button("Add a setting").click();
await field("Name of setting 1").fill("colour");
await button("Save").click();
await sees("The code is saved, as version 2. The function and the settings are a stream's");
await button("Attach").click();
await confirm("Attach");
await sees("Since its start");
expect(await api("GET", "streams/s/definition")).toMatchObject({
  transform: "m.zebra",
  settings: { colour: "" },
});
await sees("It has no position yet");
await link("Streams").click();
await api("DELETE", "streams/s");

await create("failing", dividing);
await create("letters", { ...dividing, on_error: "dead-letter" });
for (const name of ["failing", "letters"]) await api("POST", `streams/${name}/start`);
await expect.poll(() => state("failing")).toBe("failed");
await expect.poll(async () => (await api("GET", "streams/letters")).counts.messages).toBe(3);
for (const action of ["stop", "start"]) await api("POST", `streams/letters/${action}`);
await expect(figure("In trouble")).toHaveText("2");
await expect(figure("Lag")).toHaveText("2");
await link("letters").click();
await expect(page.getByRole("region", { name: "Nodes" })).toContainText("3 in the graph");
await expect(page.getByRole("main")).not.toContainText("move its offset");

await api("PUT", "connections/k", { url: `kafka://${given.broker}` });
await api("PATCH", "streams/failing", { connection: "k" });
await api("PUT", "connections/k", { url: "kafka://127.0.0.1:19096" });
await link("Streams").click();
await link("failing").click();
await expect(page.getByRole("group", { name: "Partitions" })).toContainText("offset 1");
await link("Streams").click();
await expect(figure("Lag")).toHaveText("unknown");
await api("PUT", "connections/k", { url: `kafka://${given.broker}` });
await link("failing").click();
await expect(button("Skip the message")).toBeVisible();
await api("POST", "streams/failing/seek", '"end"');
await expect(page.locator(".badge")).toHaveText("stopped");
await expect(page.getByRole("main")).not.toContainText("The stream has stopped");

await link("Query").click();
await write("Statement", "RETURN 'a   b' AS text, date('2026-03-09') AS day");
await button("Run").click();
await expect.poll(() => page.getByRole("cell").first().innerText()).toBe('"a   b"');
await expect(page.getByRole("cell").last().locator("code")).toHaveCSS("white-space", "pre");

await api("POST", "tenants/acme", { allow: ["127.0.0.1"] });
await create("s", template("CREATE (:Seen)"), "acme");
await api("POST", "streams/s/start", {}, "acme");
await expect.poll(async () => (await api("GET", "usage", undefined, "acme")).messages).toBe(3);
await api("PATCH", "tenants/acme", { suspended: true });
await visit("tenants");
await link("Open").click();
await link("s").click();
await expect(page.locator(".badge")).toHaveText("suspended");
await expect(page.getByRole("group", { name: "Partitions" })).toContainText("offset 3");
await api("PATCH", "tenants/acme", { allow: [] });
await link("Tenants").click();
await button("Remove").click();
await field("Type its name to confirm").fill("acme");
await confirm("Remove");
await sees("group sluicebox.acme.s");
await sees("No tenants yet");
await expect(page.getByRole("alert")).toHaveCount(0);
await finish();
