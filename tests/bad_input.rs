//! A bad message stops its stream by name. All before it is committed, and nothing after.

use crate::support::kafka::{Topic, consumer};
use crate::support::*;

const CREATE: &str = "query=CREATE (:Item {id: event.id, share: 100 / event.parts})";

fn items(bad_at: usize, bad: &str) -> Vec<String> {
    (0..2500)
        .map(|id| if id == bad_at { bad.into() } else { json!({"id": id, "parts": 1}).to_string() })
        .collect()
}

#[test]
fn each_stage_names_the_message_and_commits_up_to_it() {
    for world in World::both() {
        world.query("CREATE CONSTRAINT FOR (i:Item) REQUIRE i.id IS UNIQUE");
        for (offset, bad, cause) in [
            (17, "{\"id\": ", "cannot read the payload as JSON"),
            (0, r#"{"id": 9223372036854775808, "parts": 1}"#, "does not fit 64 bits"),
            (1999, r#"{"id": -1, "parts": 0}"#, "the graph refused it: / by zero"),
            (1000, r#"{"id": {"a": 1}, "parts": 1}"#, "the graph refused it"),
            (2499, r#"{"id": 5, "parts": 1}"#, "the graph refused it"),
        ] {
            let topic = Topic::with(items(offset, bad));
            // Running it again skips nothing.
            for _ in 0..2 {
                let place = format!("topic {}, partition 0, offset {offset}: ", topic.name);
                world.run(&topic.url, "builtin.cypher", &["--set", CREATE]).fails(&[&place, cause]);
                assert_eq!(world.count(), offset as u64);
            }
            assert_eq!(topic.offsets(&consumer(&topic.group)), [offset as i64]);
            world.query("MATCH (i:Item) DELETE i");
        }
    }
}

#[test]
fn a_mended_file_carries_on_from_the_bad_line() {
    let world = World::embedded();
    let run = |bad| {
        world.run(&world.lines("items", items(1200, bad)), "builtin.cypher", &["--set", CREATE])
    };
    run("oops").fails(&["file items, line 1201: "]);
    run(r#"{"id": 1200, "parts": 1}"#).succeeds();
    assert_eq!(
        world.query("MATCH (i) RETURN count(i) AS all, count(DISTINCT i.id) AS ids"),
        [json!({"all": 2500, "ids": 2500})]
    );
}

#[test]
fn the_earliest_bad_message_is_the_one_named() {
    for world in World::both() {
        let file = world.lines("mixed", ["a", "query CREATE ({n: 1 / 0})", "b", "reject"]);
        world.run(&file, &guest("obey"), &[]).fails(&["line 2: the graph refused it"]);
        assert_eq!(world.count(), 1);
    }
}

#[test]
fn a_failure_at_commit_or_with_no_origin_is_traced_by_halving() {
    for world in World::both() {
        let mut lines = vec!["fine"; 40];
        lines[3] = "query CREATE (:Hub)-[:TO]->(:Spoke)";
        lines[29] = "query MATCH (h:Hub) DELETE h";
        world
            .run(&world.lines("hub", lines), &guest("obey_all"), &[])
            .fails(&["line 30: the graph refused it", "relationships"]);
        assert_eq!(world.count(), 30);
    }
}

#[test]
fn a_value_too_large_for_an_index_is_the_fault_of_its_message() {
    let world = World::neo4j();
    world.query("CREATE INDEX FOR (m:MESSAGE) ON (m.payload); CALL db.awaitIndexes()");
    let file = world.lines("long", ["a".into(), "x".repeat(20_000), "b".into()]);
    world.run(&file, &wasm("messages"), &[]).fails(&["line 2: the graph refused it", "too large"]);
    assert_eq!(world.payloads(), json!(["a"]));
}

#[test]
fn an_integer_arrives_exactly_or_not_at_all() {
    for world in World::both() {
        let statement = |n: &str| {
            format!(r#"{{"query": "CREATE (:N {{n: $n}})", "parameters": {{"n": {n}}}}}"#)
        };
        let file = world.lines(
            "numbers",
            [
                "9223372036854775807",
                "-9223372036854775808",
                "9007199254740993",
                "1e30",
                "18446744073709551616",
            ]
            .map(statement),
        );
        world.run(&file, &wasm("statements"), &[]).fails(&["line 5: ", "number out of range"]);
        let stored = world.value("MATCH (n:N) WITH n ORDER BY n.n RETURN collect(n.n)");
        assert_eq!(stored, json!([i64::MIN, 9007199254740993i64, i64::MAX, 1e30]));
    }
}

#[test]
fn a_template_minds_only_the_fields_that_it_reads() {
    let world = World::embedded();
    let message = r#"{"id": 1, "price": 100000000000000000000}"#;
    let rows = world
        .test("builtin.cypher", &[message], &["--set", "query=CREATE (:A {id: event.id})"])
        .rows();
    assert_eq!(rows[0]["parameters"], json!({"event": {"id": 1}}));
    world
        .test("builtin.cypher", &[message], &["--set", "query=CREATE (a:A) SET a += event"])
        .fails(&["line 1: ", "send it as text"]);
    world
        .test("builtin.cypher", &[&"[".repeat(100)], &["--set", "query=RETURN event"])
        .fails(&["line 1: ", "nested more than 64"]);
}
