/** All that the service has and takes can be reached. */

import {
  api,
  begin,
  button,
  confirm,
  create,
  expect,
  field,
  finish,
  link,
  look,
  page,
  sees,
  signIn,
  template,
  visit,
} from "./browser.js";

await create("s", {
  ...template("CREATE (:A {n: 1 / 0})"),
  on_error: "dead-letter",
  dead_letter_limit: 0,
});
await api("POST", "streams/s/start");
await expect.poll(async () => (await api("GET", "dead-letters")).s).toBe(1150);
await expect
  .poll(() => api("GET", "streams/s/readings"))
  .toContainEqual(expect.objectContaining({ commit_ms: expect.any(Number) }));
await api("POST", "streams/s/stop");
await begin("streams/s");
await expect(page.getByRole("region", { name: "Commit time" })).toContainText(/\d ms/);
await expect(page.getByRole("region", { name: "Lag" })).toContainText("0 messages");

await link("Dead letters").click();
for (let from = 101; from < 1150; from += 100) {
  await button("Next").click();
  await sees(`${from.toLocaleString("en")} to `);
  await sees(`offset ${from - 1}`);
}
await expect(button("Next")).toBeDisabled();
await field("Search dead letters").fill("ITEM 1149");
await button("Search").click();
await expect(page.locator("summary")).toHaveText([/offset 1149/]);
await look("letters-found");

// Each option that the API describes is set here, or by a control of its own.
await link("Source").click();
await expect(field("Batch size")).toBeEditable();
for (const control of await page.locator(".fields :is(input, select)").all()) {
  const [tag, type] = await control.evaluate((it) => [it.tagName, it.type]);
  if (tag === "SELECT") await control.selectOption({ index: 1 });
  else await control.fill(type === "number" ? "8" : "other");
}
await api("POST", "streams/s/dead-letters/drop", { all: true });
await button("Save").click();
await sees("Saved.");
const { rules, ...options } = await api("GET", "streams/s/definition");
const unset = Object.entries({ ...options, ...rules }).filter(([, value]) => value === null);
expect(unset.map(([name]) => name).sort()).toEqual([
  "allow_procedures",
  "configs",
  "connection",
  "credentials",
  "draft",
  "graph",
  "schema_registry",
]);

await link("Transform").click();
await field("Transform").selectOption("builtin.cdc_source_id");
await expect(field("label")).toHaveAttribute("placeholder", "SourceEvent");
await field("Transform").selectOption("builtin.pattern");
await sees("Required. Such as (:Bike{!serial})");
await look("built-in");

await link("Tenants").click();
await button("Create a tenant").click();
await field("Name").fill("acme");
await field("It may reach").fill("broker.example:9092");
await field("Modules").fill("3");
await confirm("Create a tenant");
await link("Open").click();
await expect(page.getByRole("banner")).toContainText("admin in acme");
await api("POST", "tokens/brief", { role: "view", expires: "1s" }, "acme");
await link("Tokens").click();
await expect(page.getByRole("row", { name: /brief/ })).toContainText("expired");
await button("Create a token").click();
await field("Name").fill("viewer");
await confirm("Create a token");
await button("Copy").click();
await expect(button("Copied")).toBeVisible();
const copied = await page.evaluate("navigator.clipboard.readText()");
await visit("usage");
await button("Sign out").click();
await signIn(copied);
await sees("broker.example:9092");
await expect(page.locator(".totals")).toContainText("Modules3");
await finish();
