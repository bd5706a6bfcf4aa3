//! What a user of Neo4j's Kafka connector brings: its strategies, its formats and its configuration.

mod cdc;
mod cud;
mod formats;
mod migrate;
mod pattern;
mod template;

use crate::support::kafka::Topic;
use crate::support::*;

/// A stream of one message or more, into a graph that `before` has made.
struct Case {
    settings: Vec<String>,
    before: &'static str,
    messages: Vec<Json>,
    /// The graph as [`picture`] draws it, or a part of the error.
    outcome: Result<String, &'static str>,
}

fn case(
    before: &'static str,
    messages: impl IntoIterator<Item = Json>,
    outcome: Result<&str, &'static str>,
) -> Case {
    Case {
        settings: Vec::new(),
        before,
        messages: messages.into_iter().collect(),
        outcome: outcome.map(String::from),
    }
}

impl Case {
    fn with(mut self, setting: &str) -> Self {
        self.settings.push(format!("--set={setting}"));
        self
    }

    fn old(self) -> Self {
        self.with("connector=old")
    }
}

/// Every node and relationship, sorted, with each value as Cypher writes it. A relationship's ends
/// are drawn whole, and those nodes not again.
fn picture(world: &World) -> String {
    let drawn = |entity: &str, names: &str| {
        format!(
            "{names} AS {entity}_names, [key IN keys({entity}) | [key, {entity}[key]]] AS {entity}"
        )
    };
    let a = drawn("a", "labels(a)");
    let r = drawn("r", "[type(r)]");
    let b = drawn("b", "labels(b)");
    let rows = world.query(&format!(
        "MATCH (a) WHERE NOT (a)--() RETURN {a}; MATCH (a)-[r]->(b) RETURN {a}, {r}, {b}"
    ));
    let sorted = |list: &Json, show: &dyn Fn(&Json) -> String| {
        let mut all: Vec<_> = list.as_array().unwrap().iter().map(show).collect();
        all.sort();
        all
    };
    let text = |json: &Json| json.as_str().map_or_else(|| json.to_string(), String::from);
    let inside = |row: &Json, entity: &str| {
        let names =
            sorted(&row[format!("{entity}_names")], &|name| format!(":{}", text(name))).concat();
        [names]
            .into_iter()
            .chain(sorted(&row[entity], &|pair| format!("{}={}", text(&pair[0]), text(&pair[1]))))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let line = |row: &Json| match row["r"] {
        Json::Null => format!("({})", inside(row, "a")),
        _ => format!("({})-[{}]->({})", inside(row, "a"), inside(row, "r"), inside(row, "b")),
    };
    sorted(&rows.into(), &line).join(" ")
}

/// A message with a `key` field is a whole Kafka message; any other is only its value.
fn check(strategy: &str, cases: &[Case]) {
    for world in World::both() {
        let _graph = world.hold();
        for (number, Case { settings, before, messages, outcome }) in cases.iter().enumerate() {
            // Not `MATCH (n)` alone, which would take the checkpoint of the process that holds the graph.
            world.query(&format!("MATCH (n) WHERE true DETACH DELETE n; {before}"));
            let topic = (messages[0].get("key").is_some()).then(|| Topic::new(1));
            topic.iter().for_each(|topic| topic.send_whole(messages));
            let from = topic.as_ref().map_or_else(
                || world.lines(&number.to_string(), messages),
                |topic| topic.url.clone(),
            );
            let ran = world.run(
                &from,
                &format!("builtin.{strategy}"),
                &settings.iter().map(String::as_str).collect::<Vec<_>>(),
            );
            let what = format!(
                "case {number} on {:?}: {settings:?} {}: {ran:?}",
                world.to,
                json!(messages)
            );
            match outcome {
                Ok(expected) => {
                    assert_eq!((ran.code, &picture(&world)), (Some(0), expected), "{what}")
                }
                Err(cause) => assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{what}"),
            }
        }
    }
}

fn tombstone(key: Json) -> Json {
    json!({"key": key, "payload": null})
}

#[test]
fn each_topic_has_its_own_strategy() {
    let world = World::embedded();
    let bikes = Topic::with([json!({"serial": 7})]);
    let docks = Topic::with([json!({"no": 1})]);
    let settings = [
        format!("--set={}.strategy=pattern", bikes.name),
        format!("--set={}.pattern=(:Bike{{!serial}})", bikes.name),
        format!("--set={}.strategy=cypher", docks.name),
        format!("--set={}.query=CREATE (:Dock {{no: event.no}})", docks.name),
    ];
    let from = format!("{},{}", bikes.url, docks.name);
    let settings = settings.each_ref().map(String::as_str);
    world
        .run(&from, "builtin.by_topic", &settings[..2])
        .fails(&["its topic has no strategy", &docks.name]);
    world.run(&from, "builtin.by_topic", &settings).succeeds();
    assert_eq!(picture(&world), "(:Bike serial=7) (:Dock no=1)");
    world
        .run(&from, "builtin.cud", &["--set", "detach=true"])
        .fails(&["has no setting detach", "connector"]);
}
