/** An action does what it has said it would, and does it once. */

import { Buffer } from "node:buffer";
import {
  api,
  begin,
  button,
  confirm,
  create,
  dialog,
  expect,
  field,
  finish,
  hold,
  link,
  look,
  page,
  script,
  sees,
  template,
  visit,
  write,
} from "./browser.js";

const count = async (label) =>
  (await api("POST", "query", { statement: `MATCH (n:${label}) RETURN count(n)` })).rows[0][0];

await api("POST", "tenants/acme", { allow: ["127.0.0.1"] });
for (const tenant of [undefined, "acme"]) {
  await create("s", template("CREATE (:Seen)"), tenant);
  await api("POST", "streams/s/start", {}, tenant);
}
await expect.poll(() => count("Seen")).toBe(1611);
await begin("streams/s");
await button("Move offset").click();
await field("Offset").check();
await field("The next to read").fill("1,600");
await button("Show what changes").click();
await expect(dialog).toContainText('"1,600" is not an offset');
await field("The next to read").fill("1600");
await button("Show what changes").click();
await expect(dialog).toContainText("Messages written again: 11. Never written: 0.");
await expect(dialog.getByRole("cell")).toContainText(["offset 1611", "offset 1600"]);
await look("move-offset");
await button("Move offset", dialog).dblclick();
await expect.poll(() => count("Seen")).toBe(1622);

await link("Transform").click();
await write("Code", "CREATE (:Seen {n: evnt})");
await button("Attach").click();
await confirm("Attach");
await sees("evnt is not defined");
expect(await api("GET", "streams/s")).toMatchObject({
  state: "running",
  definition: template("CREATE (:Seen)"),
});
await button("Discard changes").click();

await link("Query").click();
await write("Statement", "CREATE (:Once)");
const release = await hold("POST", "query");
await page.keyboard.press("ControlOrMeta+Enter");
await page.keyboard.press("ControlOrMeta+Enter");
release();
await sees("nodes created: 1");
await page.keyboard.press("ControlOrMeta+Enter");
await button("Run again").dblclick();
await write("Statement", "MATCH (n:Once) RETURN count(n)");
await expect(button("Run")).not.toHaveAttribute("aria-busy", "true");
await button("Run").click();
await expect(page.getByRole("cell")).toHaveText("2");

// Cancel ends the request, and the service gives up an upload whose request has ended.
await link("Transforms").click();
await button("Upload").click();
const buffer = Buffer.from(script("cancelled"));
await field("File").setInputFiles({ name: "m.js", mimeType: "text/javascript", buffer });
await hold("PUT", "modules/m?*");
const isUpload = (request) => request.method() === "PUT";
await Promise.all([page.waitForRequest(isUpload), button("Upload", dialog).click()]);
await Promise.all([page.waitForEvent("requestfailed", isUpload), button("Cancel").click()]);

await link("Tokens").click();
await button("Create a token").click();
await expect(field("Role")).toContainText("an operator, with all rights in all tenants");
await button("Cancel").click();
await button("Revoke").click();
await expect(dialog).toContainText("until someone takes them over: s, acme/s.");
await button("Cancel").click();
await visit("tenants");
await button("Change").click();
await field("It may reach").fill("elsewhere.example");
await button("Change", dialog).click();
await expect(dialog).toContainText("and would stop: s.");
expect((await api("GET", "tenants/acme")).allow).toEqual(["127.0.0.1"]);
await confirm("Change");
await sees("may reach elsewhere.example");
expect(await count("Seen")).toBe(1622);
await finish();
