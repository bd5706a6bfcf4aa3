//! A statement whose MATCH finds nothing is noticed alike at every level, on every graph.

use crate::support::*;

const NODES: &str = "CREATE (:N {id: 1, v: 5})-[:AT]->(:Dock {id: 1})";

/// Each is unmatched for `id: 9`, and not for `id: 1`.
const CHECKED: [&str; 11] = [
    "MATCH (n:N {id: $id}) CREATE (n)-[:HAS]->(:Part)",
    "MATCH (n:N {id: $id}) MERGE (n)-[:HAS]->(:Tag {name: 'a'}) RETURN count(*)",
    "MATCH (n:N), (d:Dock) WHERE n.id = $id AND d.id = 1 AND n.v > 7 SET n.v = 0 RETURN n.v + 1",
    "MATCH (n:N {id: $id}) WHERE n.v = 7 OR n.v = 8 SET n.v = 0",
    "MATCH (n:N {id: 1}) OPTIONAL MATCH (n)-[r:AT]->() DELETE r WITH DISTINCT n MATCH (d:Dock {id: $id}) MERGE (n)-[:AT]->(d)",
    "MERGE (o:Order {id: $id}) WITH o, [$id, 9] AS ids UNWIND ids AS id MATCH (n:N {id: id}) MERGE (o)-[:OF]->(n)",
    "MATCH (n:N {id: $id}) UNWIND [] AS x SET n.x = x",
    "WITH $id AS id WHERE id > 0 MATCH (n:N {id: id}) WITH n, id WHERE id < 0 SET n.x = 1",
    "MATCH (n:N {id: $id}) SET n.at = datetime({year: 2020, timezone: 'Europe/Paris'})",
    "MATCH (n:N {id: $id}) SET n.seen = timestamp() > 0",
    "MATCH (n:N) WHERE n.id IN [$id] FOREACH (x IN [1] | SET n.x = x)",
];

/// None is unmatched.
const HARMLESS: [&str; 6] = [
    "MATCH (n:N {id: $id + 10}) DETACH DELETE n",
    "OPTIONAL MATCH (n:N {id: $id}) SET n.x = 1",
    "WITH $id AS id WHERE id < 0 MATCH (n:N {id: id}) SET n.x = 1",
    "UNWIND [] AS x MATCH (n:N {id: $id}) SET n.x = x",
    "MATCH (n:N {id: $id}) WITH count(n) AS found MERGE (:Total {found: found})",
    "MERGE (o:Order {id: $id}) WITH o MATCH (o)-[r:GONE]->() DELETE r",
];

fn message(query: &str, id: i64) -> Json {
    json!({"query": query, "parameters": {"id": id}})
}

fn letters(world: &World, stream: &str) -> Vec<u64> {
    let listed = world.sluicebox(&["dead-letter", "list", stream, "--json", "--limit=999"]).rows();
    listed.iter().map(|letter| letter["id"].as_str().unwrap().parse().unwrap()).collect()
}

#[test]
fn each_level_makes_the_same_dead_letters() {
    let all = || {
        CHECKED.iter().map(|query| (query, true)).chain(HARMLESS.iter().map(|query| (query, false)))
    };
    let in_runs = all().flat_map(|statement| [1, 9, 1].map(|id| (statement, id)));
    // These share one write at level 1.
    let alternating = [1, 9, 1, 9]
        .into_iter()
        .flat_map(|id| all().skip(4).take(3).chain(all().skip(13).take(1)).map(move |it| (it, id)));
    let cases = Vec::from_iter(in_runs.chain(alternating));
    let expected =
        cases.iter().zip(1..).filter(|(((_, is_checked), id), _)| *is_checked && *id == 9);
    let expected = Vec::from_iter(expected.map(|(_, line)| line));
    for world in World::all() {
        let _graph = world.hold();
        let file = world.lines("m", cases.iter().map(|((query, _), id)| message(query, *id)));
        for level in ["0", "1", "2"] {
            world.query(&format!("{WIPE}; {NODES}"));
            let counted = world.run(&file, &wasm("statements"), &["--level", level, "--json"]);
            assert_eq!(counted.rows()[0]["unmatched"], expected.len(), "{:?} at {level}", world.to);
            world.query(&format!("{WIPE}; {NODES}"));
            world
                .run(&file, &wasm("statements"), &["--level", level, "--on-unmatched=dead-letter"])
                .succeeds();
            assert_eq!(letters(&world, "m"), expected, "{:?} at {level}", world.to);
        }
    }
}

#[test]
fn a_message_that_level_2_cannot_take_hides_no_other() {
    let world = World::embedded();
    world.query(NODES);
    let messages = (0..999).map(|_| message(CHECKED[0], 9)).chain([message(CHECKED[8], 1)]);
    world
        .run(&world.lines("m", messages), &wasm("statements"), &["--on-unmatched=dead-letter"])
        .succeeds();
    assert_eq!(letters(&world, "m").len(), 999);
}

#[test]
fn the_option_is_refused_for_a_match_that_cannot_be_checked() {
    let world = World::embedded();
    let file = world.lines("m", [message("CALL { MATCH (n:N {id: $id}) SET n.x = 1 }", 9)]);
    let options = ["--on-unmatched=dead-letter", "--on-error=dead-letter"];
    world.run(&file, &wasm("statements"), &options).fails(&["its MATCH is in a CALL subquery"]);
    assert_eq!(world.run(&file, &wasm("statements"), &["--json"]).rows()[0]["messages"], 1);
}

#[test]
fn a_retry_keeps_a_letter_whose_statement_matches_nothing() {
    let world = World::embedded();
    let failing = ["--set=query=CREATE (:N {id: 1 / event.zero})", "--on-error=dead-letter"];
    world.run(&world.lines("m", [r#"{"zero": 0}"#]), "builtin.cypher", &failing).succeeds();
    let mended = "--set=query=MATCH (n:N {id: event.zero}) MERGE (n)-[:HAS]->(:Tag {a: 1})";
    let retry = |more: &[&str]| {
        world.sluicebox(
            &[&["dead-letter", "retry", "m", "--transform=builtin.cypher", mended], more].concat(),
        )
    };
    assert!(retry(&["--preview"]).succeeds().stdout.contains("a MATCH would find nothing"));
    retry(&[]).fails(&["line 1", "found nothing"]);
    assert_eq!(letters(&world, "m"), [1]);
    retry(&["--allow-unmatched"]).succeeds();
    assert_eq!(letters(&world, "m"), [0; 0]);
}
