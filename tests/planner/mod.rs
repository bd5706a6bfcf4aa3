//! Planned statements leave the graph that they would have left one at a time.

mod advice;
pub mod differential;
mod random;
mod traps;
mod updates;
mod writers;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::same_as_neo4j::contents;
use crate::support::*;

/// Most of these give another graph under a flat UNWIND.
const STATEMENTS: [&str; 21] = [
    "MATCH (t:Tally) WHERE t.id = $a + 9 WITH count(t) AS none MERGE (n:None {none: none}) WITH n WHERE $b > 1 SET n.a = $a",
    "MERGE (:T {name: $a})",
    "MATCH (t:T {name: $a}) SET t.name = $b",
    "OPTIONAL MATCH (p:Lap {n: $a - 1}) WITH count(p) AS before CREATE (:Lap {n: $a, before: before})",
    "MERGE (c:Tally {id: $a}) WITH c, coalesce(c.n, 0) AS was SET c.n = was + 1",
    "MATCH (:T {name: $a}) MERGE (:T {name: $b})",
    "MATCH (l:Lap) WITH l.n AS n ORDER BY n DESC LIMIT 1 MERGE (t:Top {n: n}) ON MATCH SET t.again = $a",
    "MERGE (a:A {id: $a}) WITH a MERGE (b:A {id: $b}) MERGE (a)-[r:TO]-(b) ON CREATE SET r.n = 1 ON MATCH SET r.n = r.n + 1",
    "MATCH (a:A {id: $a}) DETACH DELETE a",
    "MATCH (:A {id: $a})-[r:TO]->() DELETE r",
    "MERGE (a:A {id: $a}) SET a += $map RETURN a",
    "MERGE (a:A {id: $b}) FOREACH (x IN $list | MERGE (a)-[:HAS]->(:Part {x: x}));",
    "UNWIND $list AS x MERGE (c:Tally {id: x}) SET c.last = $a // $b",
    "MATCH (t:Tally) WITH sum(t.n) + $a AS total CREATE (:Sum {total: total})",
    "MATCH (t:Tally {id: $a + 9}) WITH count(t) AS none CREATE (:None {none: none, b: $b})",
    "MATCH (t:Tally) WITH t ORDER BY t.id LIMIT $a SET t.low = $b",
    "CREATE (:Whole $map)",
    "MERGE (a:A {id: $`odd name`}) SET a:Odd, a.zero = $0, a.row = '$a'",
    "MATCH (a:Odd {id: $a}) REMOVE a:Odd, a.zero",
    "MERGE (a:A {id: $a}) WITH * CALL { WITH a MATCH (a)--(b) RETURN count(b) + $b AS degree } SET a.degree = degree",
    "MATCH (n) WITH count(n) AS nodes MERGE (c:Census {id: $a}) SET c.nodes = nodes",
];

/// Messages for the `statements` example, each with this query.
fn each(query: &str, parameters: impl IntoIterator<Item = Json>) -> Vec<Json> {
    parameters
        .into_iter()
        .map(|parameters| json!({"query": query, "parameters": parameters}))
        .collect()
}

/// Runs messages for the `statements` example, as the stream of this name, at level 2 unless told.
fn run(world: &World, name: &str, messages: &[Json], more: &[&str]) -> Finished {
    let level = if more.contains(&"--level") { &[][..] } else { &["--level", "2"] };
    let options = [&["--json", "--batch-interval", "60000"], level, more].concat();
    world.run(&world.lines(name, messages), &wasm("statements"), &options)
}

/// What `run --json` prints, also when it stops at a message.
fn summary(run: &Finished) -> Json {
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

#[test]
fn shared_writes_equal_single_ones_on_all_graphs() {
    let mut random = StdRng::seed_from_u64(3);
    let mut messages = Vec::new();
    for _ in 0..300 {
        let query = STATEMENTS[random.random_range(..STATEMENTS.len())];
        for _ in 0..random.random_range(1..4) {
            let [a, b, c] = [(); 3].map(|()| random.random_range(0..4));
            let map = json!({"p": a, "q": (b > 1).then_some(c)});
            let parameters =
                json!({"a": a, "b": b, "0": c, "odd name": b, "list": [c, a], "map": map});
            messages.extend(each(query, [parameters]));
        }
    }
    let mut graphs = Vec::new();
    for world in World::all() {
        for level in ["0", "1", "2"] {
            let run = run(&world, "statements", &messages, &["--level", level]).succeeds();
            assert_eq!(summary(&run)["levels"][0].as_u64() < Some(300), level != "0", "{run:?}");
            assert!(!run.stderr.contains(FAILED_TOGETHER), "a shared write failed: {}", run.stderr);
            graphs.push(contents(&world));
            world.query(WIPE);
        }
    }
    assert!(graphs[0].len() > 50);
    graphs.iter().for_each(|graph| assert_eq!(*graph, graphs[0]));
}

#[test]
fn text_that_only_some_versions_read_as_a_number_is_left_to_the_graph() {
    let query = "CREATE (:A {text: $text, whole: toInteger($text), float: toFloatOrNull($text)})";
    for world in [World::neo4j, World::neo4j_5].into_iter().map(|make| make()) {
        for text in [" 1", "1_000", "0x10", "0o17"] {
            run(&world, text, &each(query, [json!({"text": text})]), &[]).succeeds();
        }
        let differing = "MATCH (a:A) WHERE coalesce(a.whole, -1) <> coalesce(toInteger(a.text), -1)
            OR coalesce(a.float, -1) <> coalesce(toFloat(a.text), -1) RETURN collect(a.text)";
        assert_eq!((world.count(), world.value(differing)), (4, json!([])));
    }
}
