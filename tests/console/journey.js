/** From an empty service to a drawn graph. Then the transform is broken, and mended. */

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

const SCRIPT = `from sluicebox import Message, Statement, transform

QUERY = "MERGE (b:Bike {name: $bike}) MERGE (d:Dock {name: $dock}) MERGE (b)-[:SEEN_AT]->(d)"

@transform
def sightings(message: Message) -> Statement:
    seen = message.json()
    print("saw", seen["bike"])
    return Statement(QUERY, bike=seen["bike"], dock=seen["dock"])
`;
const BROKEN = SCRIPT.replace('seen["dock"]', 'seen["station"]');
const problem = page.locator("[data-problem]");
const check = (name) =>
  page.getByRole("listitem").filter({ has: page.getByText(name, { exact: true }) });
const drawn = page.getByRole("img", { name: "A graph of 9 nodes and 6 relationships" });

await page.goto(given.url);
await signIn("wrong");
await sees("The token is missing or wrong");
await look("sign-in");
await signIn(given.token);
await sees("No streams yet");
await look("streams-empty");

await link("Add a stream").click();
await field("Name").fill("bikes");
await field("Server").fill(given.broker);
await button("Add a SASL login").click();
await field("Value of security.protocol").fill("SASL_PLAINTEXT");
await field("Value of sasl.username").fill("sluice");
await field("Value of sasl.password").fill("wrong");
await expect(field("Value of sasl.password")).toHaveAttribute("type", "password");
await look("new-stream");
await button("Choose topics").click();
await sees("Invalid username or password");
await look("source-failing");

await link("3. Connect").click();
await button("Connect").click();
await expect(check("login").getByRole("img")).toHaveAccessibleName("failed");
await expect(check("broker").getByRole("img")).toHaveAccessibleName("passed");
await look("connect-failing");
await check("login").getByRole("link").click();
await expect(field("Value of sasl.password")).toHaveValue("");
await field("Value of sasl.password").fill(given.password);
await button("Save draft").click();
await field("Find or add a topic").fill(given.topic.slice(0, -1));
await field(given.topic).check();
await sees('"bike":"Bike 6"');
await field("Batch size").fill("500");
await look("source");
await link("2. Transform").click();
await link("Back to its source").click();
await expect(field("Batch size")).toHaveValue("500");
await button("Next: transform").click();

await expect(field("Code")).toContainText("e.dock = event.dock");
await button("Test").click();
await sees("6 messages, 6 statements");
await look("template");
await write("Code", "LOAD CSV FROM 'x' AS row RETURN row");
await sees("This is from before your last change");
await button("Attach").click();
await sees("The statement is refused");
await button("Discard changes").click();
await expect(field("Code")).toContainText("event.dock");
await expect(button("Discard changes")).toBeHidden();
await field("Transform").selectOption("New Python script");
await expect(field("Code")).toContainText("def messages");
await write("Code", SCRIPT.replace("-> Statement:", "-> Statement"));
await button("Save").click();
await expect(problem).toHaveText("def sightings(message: Message) -> Statement");
await write("Code", SCRIPT);
await link("1. Source").click();
await link("Back to its transform").click();
await button("Save").click();
await sees("The code is saved, as version 1");
await button("Test").click();
await expect(drawn).toBeVisible();
await sees("saw Bike 6");
await look("transform");
await button("Attach").click();

await button("Connect").click();
await sees("Connected");
await expect(page.getByRole("img", { name: "passed" })).toHaveCount(6);
await look("connect");
await button("Start").last().click();
await expect(page.getByRole("region", { name: "Nodes" })).toContainText("9 in the graph");
await expect(page.getByRole("region", { name: "Relationships" })).toContainText("6 in the graph");
await sees("transform: saw Bike 6");
await look("stream");
await link("Source").click();
await expect(field("Batch size")).toHaveValue("500");
await expect(field("Batch size")).toBeDisabled();

await link("Query").click();
await look("query-empty");
await button("Run").click();
await drawn.focus();
await page.keyboard.press("ArrowRight");
await expect(page.getByRole("group", { name: "The chosen node" })).toContainText("SEEN_AT");
await look("query");

await link("Streams").click();
await link("bikes").click();
await link("Transform").click();
await expect(field("Code")).toContainText("def sightings");
await write("Code", BROKEN);
await sees("Saving changes what is running: bikes");
await button("Save and attach").click();
await sees("Since its start");
await button("Move offset").click();
await button("Show what changes").click();
await confirm("Move offset");
await sees("The stream has stopped");
await sees("KeyError: 'station'");
await sees(`topic ${given.topic}, partition 0, offset 0`);
await sees('"bike":"Bike 1"');
await look("stream-failing");

await link("Mend the transform").click();
await expect(field("Code")).toContainText('seen["station"]');
await button("Test").click();
await expect(problem).toContainText('dock=seen["station"]');
await expect(problem).toHaveAttribute("data-problem", "KeyError: 'station'");
await look("transform-failing");
await write("Code", SCRIPT.replace("SEEN_AT", "DOCKED_AT"));
await page.keyboard.press("ControlOrMeta+Enter");
await sees("1 message, 1 statement");
await button("Save and attach").click();
await sees("Since its start");
await button("Start").click();
await expect(page.getByRole("region", { name: "Relationships" })).toContainText("12 in the graph");

await link("Transforms").click();
await link("bikes").click();
await expect(field("Code")).toContainText("DOCKED_AT");
await look("module");
await button("Roll back").click();
await confirm("Roll back");
await expect(field("Code")).toContainText('seen["station"]');

await link("Streams").click();
await link("bikes").click();
await button("Stop").click();
await button("Delete").click();
await confirm("Delete");
await sees("No streams yet");
await finish();
