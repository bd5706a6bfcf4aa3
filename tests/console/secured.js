/** Servers that want a login: Neo4j, Kafka with SASL over TLS, Pulsar, and a schema registry. */

import {
  api,
  begin,
  button,
  confirm,
  dialog,
  expect,
  field,
  finish,
  given,
  link,
  page,
  sees,
  visit,
  write,
} from "./browser.js";

const result = (name) =>
  page
    .getByRole("listitem")
    .filter({ has: page.getByText(name, { exact: true }) })
    .getByRole("img");

async function addConnection(name, address, fill = () => {}) {
  await link("Connections").click();
  await button("Add a connection").click();
  await field("Name").fill(name);
  await field("Address").fill(address);
  await fill();
  await confirm("Add a connection");
}

async function finishDraft(topic, query) {
  await field("Find or add a topic").fill(topic.slice(0, -1));
  await field(topic).check();
  await field("Graph").selectOption("neo4j");
  await button("Next: transform").click();
  await write("Code", query);
  await button("Test").click();
  await sees("1 message, 1 statement");
  await button("Attach").click();
  await button("Connect").click();
}

await begin("streams");
await addConnection("neo4j", given.graph, () => field("Password or token").fill("wrong"));
await addConnection("registry", given.registry);
await addConnection("pulsar", given.pulsar, async () => {
  await field("Password or token").fill(given.pulsarToken);
  await field("CA certificate").fill(given.ca);
});

await visit("new-stream");
await field("Name").fill("avro");
await field("Server").fill(given.secured);
await button("Add a SASL login").click();
await field("Value of sasl.username").fill("sluice");
await field("Value of sasl.password").fill(given.password);
await button("Add a parameter").click();
await field("Name of parameter 5").fill("ssl.ca.pem");
await field("Value of ssl.ca.pem").fill(given.ca);
await button("Choose topics").click();
await field("Schema registry").selectOption("registry");
await finishDraft(given.topic, "CREATE (:Seen {n: event.n})");
await expect(result("login")).toHaveAccessibleName("passed");
await expect(result("graph")).toHaveAccessibleName("failed");
await sees("and the password in the connection");

await link("Connections").click();
await button("Change", page.getByRole("row", { name: /^neo4j/ })).click();
await expect(dialog).toContainText("at their next start: avro");
await field("Password or token").fill(given.password);
await confirm("Change");
await visit("streams/avro/connect");
await button("Connect").click();
await sees("Connected");
await button("Start").last().click();
await expect(page.getByRole("region", { name: "Nodes" })).toContainText("1 in the graph");

await visit("new-stream");
await field("Pulsar").check();
await field("Name").fill("tokens");
await field("Connection").selectOption("pulsar");
await button("Choose topics").click();
await finishDraft(given.pulsarTopic, "CREATE (:Seen {n: event})-[:FROM]->(:Pulsar)");
await sees("Connected");
await button("Start").last().click();
await expect(page.getByRole("region", { name: "Nodes" })).toContainText("3 in the graph");

await link("See the graph").click();
await expect(page.getByRole("img", { name: "2 nodes and 1 relationship" })).toBeVisible();
await write("Statement", "MATCH (s:Seen) RETURN s.n ORDER BY s.n");
await button("Run").click();
await expect(page.getByRole("cell")).toHaveText(["5", "7"]);
const own = await api("POST", "query", { statement: "MATCH (s:Seen) RETURN s" });
expect(own.rows).toEqual([]);
await finish();
