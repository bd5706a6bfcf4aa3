//! What users are told about levels and indexes.

use super::{each, run};
use crate::support::*;

const BIKE: &str = "MERGE (b:Bike {serial: $n}) MERGE (b)-[:AT]->(:Dock {no: $n})-[:IN]->(:Town)";
const INDEX: &str = "CREATE CONSTRAINT IF NOT EXISTS FOR (n:Bike) REQUIRE (n.serial) IS UNIQUE";

#[test]
fn explain_gives_each_text_its_level_and_what_to_change() {
    let cases = [
        ("MERGE (b:Bike {serial: 7}) SET b.rides = coalesce(b.rides, 0) + 1", 2, None),
        (
            "MATCH (b:Bike {serial: $n})-[r:AT]->(d) DELETE r",
            1,
            Some("too few statements in a row"),
        ),
        ("MERGE (:Bike {serial: [$n]})", 1, Some("a key that is this LIST")),
        (BIKE, 1, Some("MERGE each by itself")),
        ("MATCH (b:Bike)-[r:AT]->(d) DELETE r", 1, Some("(b:Bike) without a key")),
        (
            "MATCH (b:Bike) WITH b LIMIT $n SET b.free = true",
            0,
            Some("a parameter stands in SKIP, LIMIT"),
        ),
    ];
    let mut messages: Vec<_> =
        cases.iter().flat_map(|(query, ..)| each(query, [json!({"n": 1})])).collect();
    messages.extend((0..200).map(|n| json!({"query": cases[0].0.replace('7', &n.to_string())})));
    let messages: Vec<_> = messages.iter().map(Json::to_string).collect();
    let messages: Vec<_> = messages.iter().map(String::as_str).collect();
    let explained =
        World::embedded().test(&wasm("statements"), &messages, &["--explain"]).rows().remove(0);
    assert_eq!(explained["indexes"], json!([INDEX]));
    let plans = explained["statements"].as_array().unwrap();
    assert_eq!(plans.len(), cases.len());
    for (plan, (query, level, advice)) in plans.iter().zip(cases) {
        assert_eq!((&plan["statement"], &plan["level"]), (&json!(query), &json!(level)));
        assert_eq!(
            plan["reason"].as_str().map(|reason| reason.contains(advice.unwrap())),
            advice.map(|_| true),
            "{plan}"
        );
    }
}

#[test]
fn a_missing_index_is_named_or_made() {
    for world in [World::neo4j, World::neo4j_4].into_iter().map(|make| make()) {
        let messages = each(BIKE, [json!({"n": 1})]);
        run(&world, "named", &messages, &[])
            .succeeds()
            .says(&["no index for :Bike(serial)", INDEX]);
        run(&world, "made", &messages, &["--create-indexes"]).succeeds().says(&["Made an index"]);
        assert!(!run(&world, "quiet", &messages, &[]).succeeds().stderr.contains("index"));
    }
}

#[test]
fn a_key_that_is_not_unique_gets_a_plain_index() {
    let world = World::neo4j();
    world.query("CREATE (:Bike {serial: 2}), (:Bike {serial: 2})");
    let texts = [BIKE, "MATCH (r:Rider {id: $n}) SET r.x = 1", "MERGE (:A:B {id: $n})"];
    let messages = texts.map(|text| each(text, [json!({"n": 1})])).concat();
    run(&world, "made", &messages, &["--create-indexes"]).succeeds();
    let indexes = world.query("SHOW RANGE INDEXES WHERE owningConstraint IS NULL");
    assert_eq!(indexes.len(), 3);
}

#[test]
fn stream_show_has_levels_and_missing_indexes() {
    let world = World::neo4j();
    let topic = kafka::Topic::with(each(BIKE, [json!({"n": 1})]));
    let service = service::Service::start(World::embedded(), &["--to", world.to.as_ref().unwrap()]);
    service.sluicebox(&["module", "upload", &wasm("statements")]).succeeds();
    let name = &topic.name;
    let source =
        ["--from", &topic.url, "--transform", "statements.statements", "--start", "beginning"];
    service
        .sluicebox(&[&["stream", "create", name, "--max-rate", "500"][..], &source].concat())
        .succeeds();
    service.sluicebox(&["stream", "start", name, "--batch-limit", "1"]).succeeds();
    let shown = service.sluicebox(&["stream", "show", name]).succeeds().stdout;
    for part in
        ["max_rate        500", "Level 1", BIKE, "Not level 2, as it merges a whole path", INDEX]
    {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }

    service.query(&format!("ALTER STREAM `{name}` MAX_RATE 0 CREATE_INDEXES"));
    topic.send(0, each(BIKE, [json!({"n": 2})]));
    service.sluicebox(&["stream", "start", name, "--batch-limit", "1"]).succeeds();
    let status = service.sluicebox(&["stream", "show", name, "--json"]).rows().remove(0);
    assert_eq!(
        (&status["missing_indexes"], &status["definition"]["max_rate"]),
        (&json!([]), &json!(0))
    );
    assert_eq!(world.query("SHOW INDEXES WHERE labelsOrTypes = ['Bike']").len(), 1);
}
