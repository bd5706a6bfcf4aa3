//! The console in real Chromium, and the operations that it is built on.

mod operations;
mod revisions;

use std::process::Command;

use crate::support::kafka::{KAFKA, KAFKA_WITH_LOGIN, KAFKA_WITH_SASL_SSL, Topic};
use crate::support::pulsar::{PULSAR_WITH_TLS, PulsarTopic};
use crate::support::registry::{APICURIO, register};
use crate::support::service::Service;
use crate::support::*;

const MARKUP: &str = "<img src=x onerror=alert(1)> #/%?";

fn browse(script: &str, service: &Service, mut given: Json) {
    given["url"] = service.address("HTTP").into();
    given["token"] = service.token().into();
    let script = in_project(&format!("tests/console/{script}"));
    let node = Command::new("node").args([script, given.to_string()]).output().unwrap();
    assert!(node.status.success(), "{}", String::from_utf8_lossy(&node.stderr));
}

/// On an empty service, with a topic that has these messages.
fn browse_with(script: &str, messages: impl IntoIterator<Item = impl ToString>) {
    let service = Service::start(World::embedded(), &[]);
    let topic = Topic::with(messages);
    let given = json!({
        "broker": KAFKA,
        "secured": KAFKA_WITH_LOGIN,
        "topic": topic.name,
        "graph": format!("neo4j://neo4j@{NEO4J}"),
        "password": PASSWORD,
    });
    browse(script, &service, given);
}

#[test]
fn its_types_are_those_of_the_api() {
    browse("types.js", &Service::start(World::embedded(), &[]), json!({}));
}

#[test]
fn a_change_goes_to_its_own_tenant_and_undoes_no_other() {
    browse_with("overwriting.js", 1..=3);
}

#[test]
fn typed_work_is_kept() {
    browse_with("typing.js", 1..=3);
}

#[test]
fn an_action_does_what_it_said_and_does_it_once() {
    browse_with("acting.js", 0..1611);
}

#[test]
fn a_screen_reports_on_what_runs() {
    browse_with("reporting.js", 1..=3);
}

#[test]
fn everything_is_within_reach() {
    browse_with("reaching.js", (0..1150).map(|number| format!("\"item {number}\"")));
}

#[test]
fn errors_have_the_consoles_words() {
    browse_with("wording.js", 1..=3);
}

#[test]
fn servers_that_want_a_login_are_set_up_and_queried() {
    let neo4j = World::neo4j();
    let service = Service::start(World::embedded(), &[]);
    let topic = Topic::new(1);
    let schema =
        json!({"type": "record", "name": "Seen", "fields": [{"name": "n", "type": "long"}]});
    // Confluent's framing, and 7 as Avro writes it.
    topic.send_bytes(
        &[&[0], &register(json!({"schema": schema.to_string()})).to_be_bytes()[..], &[14]].concat(),
    );
    let pulsar_topic = PulsarTopic::new(0);
    pulsar_topic.send("", "NONE", 1, [5]);
    let read = |name| std::fs::read_to_string(credential(name)).unwrap();
    let given = json!({
        "graph": neo4j.to,
        "password": PASSWORD,
        "registry": APICURIO,
        "secured": KAFKA_WITH_SASL_SSL,
        "topic": topic.name,
        "pulsar": PULSAR_WITH_TLS,
        "pulsarToken": read("pulsar.token").trim(),
        "pulsarTopic": pulsar_topic.name,
        "ca": read("ca.pem"),
    });
    browse("secured.js", &service, given);
    assert_eq!(neo4j.value("MATCH (s:Seen) RETURN sum(s.n)"), 12);
}

#[test]
fn a_newcomer_gets_from_nothing_to_a_graph_and_mends_a_transform() {
    let sighting = |n| json!({"bike": format!("Bike {n}"), "dock": format!("Dock {}", n % 3)});
    let service = Service::start(World::embedded(), &[]);
    let topic = Topic::with((1..=6).map(sighting));
    browse(
        "journey.js",
        &service,
        json!({"broker": KAFKA_WITH_LOGIN, "password": PASSWORD, "topic": topic.name}),
    );
    let written = "MATCH (:Bike)-[r]->(:Dock) RETURN type(r) AS type, count(*) AS n ORDER BY type";
    assert_eq!(
        service.query(written),
        [json!({"type": "DOCKED_AT", "n": 6}), json!({"type": "SEEN_AT", "n": 6})]
    );
}

#[test]
fn a_busy_service_shows_each_trouble_and_its_way_on() {
    // It is not the Neo4j that most tests queue for.
    let mut world = World::neo4j_4();
    let to = world.to.take().unwrap();
    let service = Service::start(world, &["--to", &to, "--kafka-bootstrap-servers", KAFKA]);
    let good = Topic::with([1, 2]);
    let bad = Topic::with(["1", MARKUP]);
    let store = "CREATE (:Seen {n: event})";
    for (name, topic, query, on_error) in [
        ("barren", &good, "MATCH (a:Absent {id: event}) SET a.seen = true", "stop"),
        ("healthy", &good, store, "stop"),
        ("letters", &bad, store, "dead-letter"),
        ("orders", &bad, store, "stop"),
        (MARKUP, &bad, store, "stop"),
    ] {
        let from = &topic.url;
        let query = format!("--set=query={query}");
        let rest =
            ["--transform=builtin.cypher", "--start=beginning", &query, "--on-error", on_error];
        service
            .sluicebox(&[&["stream", "create", name, "--from", from], &rest[..]].concat())
            .succeeds();
        service.sluicebox(&["stream", "start", name]).succeeds();
    }
    for number in 1..=495 {
        service.call("POST", &format!("streams/idle-{number}"), json!({"draft": true}));
    }
    service.query(
        "UNWIND range(1, 50) AS h CREATE (hub:Hub {id: h})
        WITH hub UNWIND range(1, 39) AS l CREATE (:Leaf {id: l})-[:OF]->(hub)",
    );
    browse("tour.js", &service, json!({"markup": MARKUP, "wasm": wasm("messages")}));
    assert!(
        service
            .query("SHOW INDEXES")
            .iter()
            .any(|index| index["labelsOrTypes"] == json!(["Absent"]))
    );
}
