//! What a transform's Cypher may and may not do.

use crate::support::*;

fn check(world: &World, query: &str) -> Finished {
    world.test(&wasm("statements"), &[&json!({"query": query}).to_string()], &[])
}

#[test]
fn a_statement_that_reaches_past_the_graph_is_refused() {
    let world = World::embedded();
    for (query, cause) in [
        ("LOAD CSV FROM 'file:///x' AS r RETURN r", "starts with `LOAD`"),
        ("WITH 1 AS a load/**/CsV FROM 'file:///x' AS r RETURN r", "LOAD reads"),
        ("CALL { LOAD // x\r CSV FROM 'file:///x' AS r RETURN r } RETURN r", "LOAD reads"),
        ("WITH 1 AS a \\u004cOAD CSV FROM 'file:///x' AS r RETURN r", "unexpected"),
        ("WITH 'a\\u0027 AS a LOAD CSV FROM a AS r RETURN r //' AS b RETURN b", "\\u escape"),
        ("WITH 1 AS `a\\u0060 CALL db.labels() //` RETURN 1", "\\u escape"),
        ("CALL db.labels", "procedure"),
        ("MATCH (n) CALL `apoc`.`create`.node([], {}) YIELD node RETURN node", "procedure"),
        (
            "RETURN apoc . cypher.runFirstColumnSingle ('x', {})",
            "calls apoc.cypher.runFirstColumnSingle",
        ),
        ("RETURN `apoc.util.sleep`(1)", "calls apoc.util.sleep"),
        ("USE system MATCH (n) RETURN n", "starts with `USE`"),
        ("CALL { USE other MATCH (n) RETURN n } RETURN n", "another database"),
        ("CREATE USER x SET PASSWORD 'y'", "administration"),
        ("CREATE INDEX FOR (n:A) ON (n.id)", "sluicebox query"),
        ("SHOW SETTINGS", "starts with `SHOW`"),
        ("COMMIT", "starts with `COMMIT`"),
        (
            "UNWIND [1] AS x CALL (x) { CREATE () } IN 2 CONCURRENT TRANSACTIONS",
            "commits by itself",
        ),
        ("CREATE (); CREATE ()", "several statements"),
        ("MATCH (c:`_sluiceboxCheckpoint`) DELETE c", "reserved"),
        ("MATCH (c {_sluicebox_next: 1}) DELETE c", "reserved"),
        ("RETURN 1 /* open", "never closed"),
        (" // nothing", "it is empty"),
        ("CREATE (:A {id: $id})", "uses $id, but the transform gave no such parameter"),
    ] {
        check(&world, query).fails(&["line 1: ", cause]);
    }
}

#[test]
fn ordinary_statements_pass_whatever_their_names_and_strings() {
    let world = World::embedded();
    for query in [
        "MERGE (call:Call {load: 1}) WITH call MATCH (use:Use) SET use.call = call.load RETURN use AS show;",
        "CREATE (:A {text: 'LOAD CSV; CALL db.labels() \\u00e9 \\' // $x'}) // CALL db.labels()",
        "create p = (:A {at: datetime.truncate('day', datetime())})",
        "MATCH p = shortestPath((a:A)-[*]-(b:!B)) SET a.call = length(p) RETURN a.use AS x",
        &format!("RETURN {}1{}", "(".repeat(50_000), ")".repeat(50_000)),
    ] {
        assert_eq!(check(&world, query).rows()[0]["query"], query);
    }
}

#[test]
fn a_parameter_stays_text() {
    for world in World::both() {
        let text = "'}) DETACH DELETE n // `\\u0027 $payload \u{0} 😀";
        world.run(&world.lines("sly", [text, text]), &wasm("messages"), &[]).succeeds();
        assert_eq!(world.payloads(), json!([text, text]));
    }
}
