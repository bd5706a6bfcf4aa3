/** What was typed outlasts a build, a reload, a failed poll and the end of a session. */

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
  given,
  hold,
  link,
  look,
  page,
  script,
  sees,
  signIn,
  template,
  visit,
  write,
} from "./browser.js";

await create("s", template("CREATE (:First)"));
await begin("query");
await write("Statement", "RETURN 'kept'");
await visit("streams/s/transform");
await field("Typed").check();
await write("Messages, one a line", "17");
await page.reload();
await field("Typed").check();
await expect(field("Messages, one a line")).toHaveText("17");
await link("Query").click();
await expect(field("Statement")).toHaveText("RETURN 'kept'");
await write("Statement", "ALTER STREAM s CREDENTIALS {'sasl.password': 'hush'}");
expect(await page.evaluate("JSON.stringify(sessionStorage)")).not.toContain("hush");
await write("Statement", "RETURN 1");

await visit("streams/s/transform");
await write("Code", "CREATE (:Second");
await button("Attach").click();
await expect(dialog).toContainText("CREATE (:First)");
await confirm("Attach");
await sees("The statement is refused");
expect((await api("GET", "streams/s/history")).length).toBe(1);
await write("Code", "CREATE (:Second)");
await button("Attach").click();
await confirm("Attach");
await sees("Since its start");
await link("History").click();
await sees("query = CREATE (:Second)");
await look("history");
await button("Restore").click();
await confirm("Restore");
expect((await api("GET", "streams/s/definition")).settings.query).toBe("CREATE (:First)");

await link("Transform").click();
await field("Transform").selectOption("New JavaScript script");
await write("Code", script("one"));
const release = await hold("PUT", "modules/s?*");
await button("Save").click();
await write("Code", script("one") + "// typed meanwhile");
release();
await expect(field("Transform")).toHaveValue("s.");
await expect(field("Code")).toContainText("typed meanwhile");
await link("Overview").click();
await link("Back to its transform").click();
await expect(field("Transform")).toHaveValue("s.");
await expect(field("Code")).toContainText("typed meanwhile");
await button("Discard changes").click();

await button("Upload").click();
const buffer = Buffer.from(script("uploaded"));
await field("File").setInputFiles({ name: "s.js", mimeType: "text/javascript", buffer });
await button("Upload", dialog).click();
await expect(dialog).toContainText("There is a module s.");
await confirm("Upload");
await expect(field("Code")).toContainText("function uploaded");
await write("Code", script("rescued"));
await api("DELETE", "modules/s");
await expect(field("Module name")).toHaveValue("s");
await button("Keep mine, to save over that").click();
await button("Save").click();
await sees("The code is saved, as version 1");
await write("Code", "// left over");
await visit("transforms/s");
await button("Delete").click();
await confirm("Delete");
await sees("No modules yet");
await visit("streams/s/transform");
await expect(field("Transform")).toHaveValue("builtin.cypher");

await button("Move offset").click();
await page.route("**/v1/streams/s?brief=true", (route) => route.abort());
await sees("The service does not answer");
await page.unrouteAll();
await button("Cancel", dialog).click();

const { secret } = await api("POST", "tokens/worker", { role: "operate" });
await button("Sign out").click();
await signIn(secret);
await write("Code", "CREATE (:Unsaved)");
await button("Sign out").click();
await button("Cancel", dialog).click();
await button("Test").click();
await sees("3 messages, 3 statements");
await api("DELETE", "tokens/worker");
await sees("The token worker has been revoked");
await look("session-ended");
await signIn(given.token);
await expect(field("Code")).toHaveText("CREATE (:Unsaved)");
await button("Discard changes").click();
await finish();
