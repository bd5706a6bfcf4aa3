//! What a transform's Cypher may and may not do.

mod differential;

use crate::same_as_neo4j::contents;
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
        ("CREATE INDEX FOR (n:A) ON (n.id)", "run it once yourself"),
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
        ("WITH 1 AS x WHERE x > 0. MATCH (n) DELETE n", "only Cypher that it can read"),
        ("CREATE (:A {id: 1}", "line 1, column 19"),
        (r#"CREATE (:A {text: s"Hello {$name}"})"#, "interpolated strings are not supported"),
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
    ] {
        assert_eq!(check(&world, query).rows()[0]["query"], query);
    }
}

#[test]
fn a_printed_statement_does_what_the_written_one_does() {
    let cases = include_str!("../cypher/printed.cypher");
    let (for_both, for_cypher_25) = cases.split_once("// Cypher 25").unwrap();
    let worlds: [(fn() -> World, _); 2] = [
        (World::neo4j_5, for_both.to_owned()),
        (World::neo4j, format!("{for_both}//{for_cypher_25}")),
    ];
    for (world, cases) in worlds {
        let world = world();
        // Only a statement that repeats can get level 1.
        let cases = cases.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
        let cases: Vec<_> = cases.flat_map(|case| [case, case]).collect();
        world.query(&cases.join(";\n"));
        let expected = contents(&world);
        let messages = world.lines("cases", cases.iter().map(|query| json!({"query": query})));
        for level in ["0", "2"] {
            world.query(WIPE);
            let run = world.run(&messages, &wasm("statements"), &["--level", level]).succeeds();
            assert!(!run.stderr.contains(FAILED_TOGETHER), "a shared write failed: {}", run.stderr);
            assert_eq!(contents(&world), expected, "at level {level}");
        }
    }
}

#[test]
fn a_dynamic_label_works_unless_it_is_reserved() {
    for world in World::all().take(3) {
        let query = "MERGE (n:Base:$($kind) {id: $id})";
        let kinds = [json!("Car"), json!(["Van", "Red"]), json!("_sluiceBOX"), json!("Car")];
        let messages =
            kinds.map(|kind| json!({"query": query, "parameters": {"kind": kind, "id": 1}}));
        let options = ["--on-error", "dead-letter"];
        let run = world.run(&world.lines("kinds", messages), &wasm("statements"), &options);
        run.succeeds().says(&["line 3", "_sluiceBOX is a reserved label"]);
        let labels = "MATCH (n:Base) UNWIND labels(n) AS label WITH label ORDER BY label RETURN collect(label)";
        assert_eq!(world.value(labels), json!(["Base", "Base", "Car", "Red", "Van"]));
    }
}

#[test]
fn each_statement_names_the_version_of_cypher_that_the_database_has_by_default() {
    let world = World::neo4j();
    let query = "CREATE (:A {list: coll.sort([2, 1])})";
    let (sender, seen) = std::sync::mpsc::channel();
    let to = proxy::at(b"CYPHER 25 CREATE (:`A`", move || {
        sender.send(()).unwrap();
        proxy::Fate::Pass
    });
    let from = world.lines("one", [json!({"query": query})]);
    let arguments =
        ["run", "--from", &from, "--transform", &wasm("statements"), "--until-end", "--to", &to];
    Running::start(world.plain_command(&arguments)).finish().succeeds();
    assert_eq!(seen.try_iter().count(), 1);
    assert_eq!(world.value("MATCH (a:A) RETURN a.list"), json!([1, 2]));
}

#[test]
fn a_value_that_the_store_cannot_hold_names_its_message() {
    let world = World::neo4j();
    let queries = ["CREATE (:A)", "CREATE (:A {v: vector([1.0], 1, FLOAT)})"];
    let from = world.lines("vectors", queries.map(|query| json!({"query": query})));
    world.run(&from, &wasm("statements"), &[]).fails(&["line 2", "store format"]);
    assert_eq!(world.count(), 1);
}

#[test]
fn a_column_is_named_after_its_text_as_it_was_typed() {
    for world in World::all() {
        world.query("CREATE (:A {id: 1})");
        let rows = world.query("MATCH (n) RETURN n.id, 'a' + n.id ORDER BY 'a' + n.id");
        assert_eq!(rows, [json!({"n.id": 1, "'a' + n.id": "a1"})]);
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
    let labels = "--only-labels=A,B";
    let procedures = "--allow-procedures=db.labels,apoc.text.*";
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
