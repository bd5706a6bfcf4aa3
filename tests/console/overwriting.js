/** A change goes to the tenant on the screen, and undoes no change that its author has not seen. */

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
  given,
  hold,
  link,
  page,
  script,
  sees,
  template,
  visit,
  write,
} from "./browser.js";

const definition = (tenant) => api("GET", "streams/s/definition", undefined, tenant);

await api("POST", "tenants/acme", { allow: ["127.0.0.1", "old.example"] });
await create("s", template("CREATE (:Own)"));
await create("s", template("CREATE (:Acme)"), "acme");
await begin("tenants");
await link("Open").click();
await expect(page).toHaveURL(/\?tenant=acme#/);
await visit("streams/s/transform");
await write("Code", "CREATE (:Edited)");
const prompt = page.waitForEvent("dialog").then((stay) => stay.dismiss());
await link("Leave tenant").click({ noWaitAfter: true });
await prompt;
await button("Attach").click();
await confirm("Attach");
await sees("Since its start");
expect((await definition("acme")).settings.query).toBe("CREATE (:Edited)");
expect((await definition()).settings.query).toBe("CREATE (:Own)");
await link("Leave tenant").click();
await expect(page.getByRole("banner")).toContainText("admin in default");

// Other fields change while the save is on its way, and then the same field does.
await visit("streams/s/source");
await field("Batch size").fill("7");
const release = await hold("PUT", "streams/s");
await button("Save").click();
await api("PATCH", "streams/s", { ...template("CREATE (:Theirs)"), on_error: "dead-letter" });
release();
await sees("has been changed since you read it");
await expect(field("At a bad message")).toHaveValue('"dead-letter"');
await button("Save").click();
await sees("Saved.");
expect(await definition()).toMatchObject({
  ...template("CREATE (:Theirs)"),
  on_error: "dead-letter",
  batch_size: 7,
});
await field("Batch size").fill("8");
await api("PATCH", "streams/s", { batch_size: 9 });
await sees("Changed elsewhere since you began: Batch size");
await expect(button("Save")).toBeDisabled();
await button("Keep mine, to save over that").click();
await button("Save").click();
await expect.poll(async () => (await definition()).batch_size).toBe(8);

await link("Tenants").click();
await button("Change").click();
await api("PATCH", "tenants/acme", { allow: ["127.0.0.1"] });
await field("Streams").fill("5");
await button("Change", dialog).click();
await expect(dialog).toContainText("has been changed since you read it");
await button("Cancel").click();
expect((await api("GET", "tenants/acme")).allow).toEqual(["127.0.0.1"]);

const upload = (name) => api("PUT", "modules/m?script=m.js", script(name));
await upload("one");
await visit("transforms/m");
await write("Code", script("mine"));
await button("Add a setting").click();
await field("Name of setting 1").fill("kept");
await upload("two");
await sees("Changed elsewhere since you began: Code");
await button("Discard mine").click();
await expect(field("Code")).toContainText("function two");
await expect(field("Name of setting 1")).toHaveValue("kept");
await button("Discard changes").click();
await button("Roll back").click();
await upload("three");
await button("Roll back", dialog).click();
await expect(dialog).toContainText("has been changed since you read it");
await button("Cancel").click();
expect((await api("GET", "modules/m"))[0].functions).toEqual(["three"]);

const graph = { url: given.graph, credentials: { password: given.password } };
await api("PUT", "connections/g", graph);
await api("PATCH", "streams/s", { graph: "g" });
await link("Connections").click();
await button("Add a connection").click();
await field("Name").fill("g");
await field("Address").fill("https://127.0.0.1:18081");
await button("Add a connection", dialog).click();
await expect(dialog).toContainText("There is a connection g already");
await button("Cancel").click();
await button("Change").click();
await field("Address").fill("https://127.0.0.1:18081");
await button("Change", dialog).click();
await expect(dialog).toContainText("Stream s uses the connection g");
await field("Address").fill(given.graph);
await field("Deletes").selectOption("Forbidden");
await confirm("Change");
expect((await api("GET", "connections")).g.rules.no_deletes).toBe(true);
expect(await api("GET", "streams/s/graph")).toHaveProperty("nodes");
await finish();
