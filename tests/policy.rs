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
        ("MERGE (n) SET n = {}", "any node fits"),
        ("WITH 1 AS x WHERE x > 0. MATCH (n) DELETE n", "any node fits"),
        ("MATCH (n:!A) DELETE n", "any node fits"),
        ("MATCH (a:A|B), (n) DELETE n", "any node fits"),
        ("MATCH (n:$('_Sluice' + 'box')) DELETE n", "any node fits"),
        ("MATCH (a:A|B) MATCH set = ((n WHERE true)) DELETE n", "any node fits"),
        ("MATCH (n:%)-[*0..1]-(m) DELETE n", "any node fits"),
        ("MATCH ((a:A)-->(b)){0,2} (n) DELETE n", "any node fits"),
        ("MATCH (a:A|B) UNWIND [(n)-[*0]-(m) | n] AS x DELETE x", "any node fits"),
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
        "MATCH (a:A|B), (k {id: 1}), (x)-[:R*1..3]->(y) WHERE (a.n + 1) * 2 > size(x.list) SET y.n = (a.n)",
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

#[test]
fn rules_widen_and_narrow_what_a_statement_may_do() {
    let world = World::embedded();
    let (labels, procedures) = ("--only-labels=A,B", "--allow-procedures=db.labels,apoc.text.*");
    for (rule, query, cause) in [
        (procedures, "CALL db.labels() YIELD label CREATE (:A {x: apoc.text.slug(label)})", ""),
        (procedures, "CALL db.labels.more()", "procedure"),
        (
            procedures,
            "CALL db.labels() YIELD label CALL dbms.killQuery(label) RETURN 1",
            "procedure",
        ),
        (procedures, "RETURN apoc.textual.x(1)", "calls apoc.textual.x"),
        ("--no-deletes", "MATCH (a:A) REMOVE a.delete", ""),
        ("--no-deletes", "MATCH (a:A) FOREACH (x IN [1] | DETACH DELETE a)", "it deletes"),
        ("--no-deletes", "MATCH (a:A|B) delete a", "it deletes"),
        (
            labels,
            "MERGE (a:A) WITH a AS x MATCH (b:B) CALL (x, b) { MERGE (x)-[:R]->(b) } SET b:A",
            "",
        ),
        (labels, "CREATE (:C)", "the label C"),
        (labels, "MERGE (a:A) ON MATCH SET a:C", "the label C"),
        (labels, "MATCH (a:A)-->(other) SET other.x = 1", "no label"),
        (labels, "MATCH (a:A) WITH 1 AS one MATCH (a) DELETE a", "no label"),
        (labels, "MATCH (a:A) CALL { MATCH (a) SET a.x = 1 }", "no label"),
        (labels, "MATCH (a:A) SET a.x = [(a)-->(other) | other.secret]", "no label"),
        (labels, "MATCH p = (:A)-[*2]-(:B) DELETE p", "variable length"),
        (labels, "MATCH (a:A|C) DELETE a", "cannot be checked"),
    ] {
        let tested =
            world.test(&wasm("statements"), &[&json!({"query": query}).to_string()], &[rule]);
        _ = if cause.is_empty() { tested.succeeds() } else { tested.fails(&["line 1: ", cause]) };
    }
}
