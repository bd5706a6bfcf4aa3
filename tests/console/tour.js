/** The other screens, on a service that is busy and in trouble, and whose texts look like markup. */

import {
  button,
  confirm,
  expect,
  field,
  finish,
  given,
  link,
  look,
  page,
  sees,
  signIn,
  write,
} from "./browser.js";

async function open(stream) {
  await link("Streams").click();
  await field("Find a stream").fill(stream);
  await link(stream).click();
}

/** Uses a control as one does with no pointer. */
async function tabTo(control, key = "Enter") {
  await expect(control).toBeVisible();
  for (
    let presses = 0;
    !(await control.evaluate((element) => element.matches(":focus")));
    presses++
  ) {
    expect(presses).toBeLessThan(40);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press(key);
}

const policy = (await page.goto(given.url)).headers()["content-security-policy"];
expect(policy).toMatch(/^default-src 'none'/);
expect(policy).not.toContain("unsafe");
await signIn(given.token);
await sees("1 to 100 of 500");
await look("streams-busy");
await field("In trouble").check();
await expect(page.getByRole("row")).toHaveCount(1 + 4);
await look("streams-failing");

await open("barren");
await sees("Messages arrive, but nothing is written");
await sees("CREATE INDEX IF NOT EXISTS FOR (n:Absent) ON (n.id)");
await look("stream-barren");
await tabTo(button("Create the index"));
await expect(button("Create the index")).toBeHidden();

await open(given.markup);
await expect(page.getByRole("heading", { level: 1 })).toHaveText(given.markup);
await expect(page.locator(".message pre")).toHaveText(given.markup);
await tabTo(button("Skip the message"));
await tabTo(button("Skip the message", page.getByRole("dialog")));
await expect(page.locator(".badge")).toHaveText("running");

await open("letters");
await tabTo(link("Dead letters"));
await tabTo(page.locator("summary"));
await expect(page.locator(".message pre")).toHaveText(given.markup);
await button("Retry").click();
await sees("0 written, 1 failed again");
await look("letters");
await link("Transform").click();
await field("Transform").selectOption({ label: "New JavaScript script" });
await button("Save and attach").click();
await confirm("Save and attach");
await sees("Since its start");
await link("Dead letters").click();
await button("Retry all").click();
await sees("No dead letters");
await look("letters-empty");

await link("Query").click();
await write("Statement", "MATCH (m:Message)\nRETURN m.text, 9007199254740993 AS n,");
await tabTo(button("Run"));
await expect(page.locator("[data-problem]")).toContainText("RETURN");
await look("query-failing");
await write("Statement", "MATCH (m:Message) RETURN m.text, 9007199254740993 AS n");
await button("Run").click();
await expect(page.getByRole("cell")).toHaveText([JSON.stringify(given.markup), "9007199254740993"]);
await write("Statement", "MATCH p = (:Leaf)-->() RETURN p");
await button("Run").click();
await expect(page.getByRole("img", { name: "2,000 nodes and 1,950 relationships" })).toBeVisible();
await look("query-busy");
await field("Table").check();
await sees("1 to 100 of 1,950");
await look("query-table");

await link("Transforms").click();
await button("Upload").click();
await field("File").setInputFiles(given.wasm);
await confirm("Upload");
await sees("built elsewhere");
await field("Stream").selectOption("idle-1");
await button("Test").click();
await sees("2 messages, 2 statements");
await button("Attach").click();
await sees("messages.messages");
await link("Transforms").click();
await look("transforms");

await link("Connections").click();
await look("connections-empty");
await button("Add a connection").click();
await field("Name").fill("archive");
await field("Address").fill("neo4j://neo4j@127.0.0.1:17687");
await confirm("Add a connection");
await sees("archive");
await look("connections");
await link("Usage").click();
await sees("retry dead letters");
await look("usage");

await link("Tenants").click();
await look("tenants-empty");
await button("Create a tenant").click();
await field("Name").fill("acme");
await confirm("Create a tenant");
await sees("may reach nothing");
await button("Change").click();
await field("It may reach").fill("broker:9092");
await look("settings");
await confirm("Change");
await sees("may reach broker:9092");
await look("tenants");
await link("Open").click();
await expect(page.getByRole("banner")).toContainText("admin in acme");
await sees("No streams yet");
await link("Transforms").click();
await look("transforms-empty");
await link("Tokens").click();
await button("Create a token").click();
await field("Name").fill("viewer");
await confirm("Create a token");
const viewer = await page.locator(".secret").textContent();
await look("tokens");

await link("Streams").click();
await button("Sign out").click();
await signIn(viewer);
await sees("No streams yet");
await expect(page.getByRole("link", { name: /Add a stream|Tokens|Tenants/ })).toHaveCount(0);
await finish();
