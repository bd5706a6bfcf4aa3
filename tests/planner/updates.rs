//! Statements that move, replace or restate, and what keeps level 2 from being the slow choice.

use super::{each, run, summary};
use crate::same_as_neo4j::contents;
use crate::support::*;

const MERGE: &str = "MERGE (a:A {id: $a})";
const RELINK: &str = "FOREACH (id IN $list | MERGE (b:B {id: id}) MERGE (a)-[:R]->(b))";

/// Runs the messages at level 0, and then with the options. Both must leave one graph.
fn compared(world: &World, start: &str, messages: &[Json], options: &[&str]) -> Json {
    let [(expected, _), (graph, summary)] = [&["--level", "0"], options].map(|options| {
        world.query(&format!("{WIPE}; {start}"));
        let run = run(world, "updates", messages, options).succeeds();
        (contents(world), summary(&run))
    });
    assert_eq!(graph, expected, "{}", messages[0]);
    summary
}

#[test]
fn the_ways_to_write_an_update_are_all_folded() {
    let statements = [
        format!("{MERGE} MERGE (b:B {{id: $b}}) WITH a, b OPTIONAL MATCH (a)-[old:R]->() DELETE old MERGE (a)-[:R]->(b)"),
        format!("{MERGE} WITH a OPTIONAL MATCH (:B)<-[old:R]-(a) DELETE old WITH DISTINCT a UNWIND $list AS id MERGE (b:B {{id: id}}) SET b.last = id MERGE (a)-[:R]->(b)"),
        format!("{MERGE} WITH a CALL {{ WITH a MATCH (a)-[old:R]-() DELETE old }} {RELINK}"),
        format!("{MERGE} WITH a CALL (a) {{ MATCH (a)-[old:R]->(b) WHERE NOT b.id IN $list DELETE old }} {RELINK}"),
        format!("{MERGE} WITH a OPTIONAL MATCH (a)-[r:R]->() WITH a, collect(r) AS old FOREACH (r IN old | DELETE r) {RELINK}"),
        format!("{MERGE} {RELINK} WITH a MATCH (a)-[r:R]->(b) WHERE b.id > $b WITH collect(r) AS old UNWIND old AS r DELETE r"),
        format!("{MERGE} WITH a OPTIONAL MATCH (a)-[last:LAST]->(before) DELETE last CREATE (a)-[:LAST]->(new:Reading {{n: $n, step: $n - before.n}}) \
            FOREACH (it IN CASE WHEN before IS NULL THEN [] ELSE [before] END | CREATE (new)-[:AFTER]->(it))"),
        format!("{MERGE} {RELINK} WITH a UNWIND [$b, $b + 1] AS id MATCH (b:B {{id: id}}) DETACH DELETE b"),
        format!("{MERGE} WITH a MATCH (b:B) WHERE b.id IN $list MERGE (b)-[r:SEEN]->(a) SET r.n = $n"),
        format!("{MERGE} MERGE (a)-[:HAS]->(p:Part {{id: $b}}) ON MATCH SET p.again = $n"),
        "MERGE (a:$($label) {id: $a}) MERGE (b:B {id: $b}) MERGE (a)-[:$($label)]->(b) SET b:$('Of' + $label)".into(),
    ];
    let start = "CREATE (a:A {id: 0})-[:R {old: true}]->(:B {id: 0}), (a)-[:R]->(:B {id: 1})";
    let parameters = |n: i64| {
        let list = Vec::from_iter((0..4).filter(|bit| (n * 7) & (1 << bit) != 0));
        json!({"n": n, "a": n % 3, "b": n % 4, "list": list, "label": (["A", "B"][n as usize % 2])})
    };
    for world in World::both() {
        for statement in &statements {
            let options = ["--batch-size=10", "--transaction-size=1"];
            let summary =
                compared(&world, start, &each(statement, (0..30).map(parameters)), &options);
            assert_eq!(summary["levels"], json!([0, 0, 30]), "{statement}");
        }
    }
}

#[test]
fn a_relationship_that_is_deleted_and_made_again_is_kept_without_its_properties() {
    let replace = "MATCH (a:A {id: $a})-[old:R]->(b) DELETE old CREATE (a)-[:R]->(b)";
    let world = World::embedded();
    world.query("CREATE (:A {id: 0})-[:R]->(:B), (:A {id: 1})-[:R {old: true}]->(:B)");
    let ids = || world.query("MATCH (a)-[r]->() RETURN id(r) ORDER BY a.id");
    let before = ids();
    run(&world, "same", &each(replace, (0..6).map(|n| json!({"a": n % 2}))), &[]).succeeds();
    assert_eq!(ids(), before);
    assert_eq!(world.value("MATCH ()-[r]->() RETURN collect(properties(r))"), json!([{}, {}]));
}

#[test]
fn a_hub_is_left_to_the_graph_and_the_statements_around_it_are_folded() {
    let start =
        "CREATE (hub:A {id: 7}) FOREACH (n IN range(1, 1200) | CREATE (hub)-[:R {n: n}]->(:B))";
    let trim = format!("{MERGE} WITH a OPTIONAL MATCH (a)-[r:R]->() WHERE r.n > 5 DELETE r");
    let messages = each(&trim, (0..20).map(|n| json!({"a": n})));
    for world in World::both() {
        assert_eq!(compared(&world, start, &messages, &[])["levels"], json!([1, 0, 19]));
    }
}

#[test]
fn an_order_that_only_the_graph_knows_is_left_to_the_graph() {
    let world = World::embedded();
    let start = "CREATE (a:A {id: 0}) FOREACH (n IN [3, 1, 2] | CREATE (a)-[:R]->(:B {id: n}))";
    for rest in [
        "SET a.last = b.id",
        "WITH a, collect(b.id) AS all SET a.all = all",
        "MATCH (a)-[:R]->(c) MERGE (b)-[:S]-(c)",
        "MATCH (a)-[:R]->(c {id: b.id + 1}) SET b.role = 'from' SET c.role = 'to'",
        "CALL (a, b) { WITH a, b WHERE a.taken IS NULL SET a.taken = true CREATE (a)-[:FIRST]->(b) }",
        "WITH a, collect(b) AS all FOREACH (b IN all | SET a.id = a.id + 1 CREATE (b)-[:S {n: a.id}]->(a))",
    ] {
        let messages =
            each(&format!("{MERGE} WITH a MATCH (a)-[:R]->(b) {rest}"), [json!({"a": 0})]);
        assert_eq!(compared(&world, start, &messages, &[])["levels"], json!([1, 0, 0]), "{rest}");
    }
}

#[test]
fn all_rows_are_found_before_a_subquery_deletes() {
    let twice =
        "UNWIND [$a, $a] AS id MATCH (a:A {id: id}) CALL (a) { DETACH DELETE a } CREATE (:Log)";
    for world in World::both() {
        compared(&world, "CREATE (:A {id: 0})", &each(twice, [json!({"a": 0})]), &[]);
        assert_eq!(world.count(), 2);
    }
}

#[test]
fn a_node_that_is_changed_deleted_and_merged_again_in_one_transaction_is_there() {
    let upsert = "MERGE (a:A {id: $a}) SET a = {id: $a, n: $n}";
    let texts = [
        "MATCH (a:A {id: $a + 10}) SET a.id = $a",
        upsert,
        // Level 2 does not take this, so it ends one fold.
        "MATCH (b:B) SET b.n = $n",
        "MATCH (a:A {id: $a}) DETACH DELETE a",
        "MATCH (b:B) SET b.n = $n",
        upsert,
    ];
    let of_text = |(text, n)| each(text, (0..2).map(|a| json!({"a": a, "n": n})));
    let messages = Vec::from_iter(texts.into_iter().zip(0..).flat_map(of_text));
    for world in World::all() {
        world.query("CREATE CONSTRAINT FOR (a:A) REQUIRE a.id IS UNIQUE");
        for level in ["0", "1", "2"] {
            world.query(&format!("{WIPE}; CREATE (:A {{id: 0}}), (:A {{id: 11}})"));
            let run = run(&world, "mirror", &messages, &["--level", level]).succeeds();
            assert_eq!(summary(&run)["transactions"], 1);
            assert_eq!(world.value("MATCH (a:A) RETURN collect(a.n)"), json!([5, 5]), "{level}");
        }
    }
}

#[test]
fn a_zero_keeps_the_sign_that_it_would_get_alone() {
    let sequences: [&[f64]; _] =
        [&[-0.0, 0.0], &[0.0, -0.0], &[1.0, 0.0], &[1.0, -0.0], &[0.0], &[-0.0]];
    let start = "UNWIND range(0, 11) AS id WITH id, [0.0, -0.0][id % 2] AS zero CREATE (:A {id: id, z: zero, all: [zero]})";
    let set = format!("{MERGE} SET a.z = $z, a.all = [$z]");
    let on_node = |id: usize| sequences[id / 2 % 6].iter().map(move |z| json!({"a": id, "z": z}));
    let messages = each(&set, (0..24).flat_map(on_node));
    for world in World::all() {
        compared(&world, start, &messages, &["--batch-size=2", "--transaction-size=1"]);
        compared(&world, start, &messages, &[]);
    }
}

#[test]
fn a_few_statements_are_folded_where_each_would_scan_a_large_label() {
    let world = World::neo4j();
    world.query("UNWIND range(1, 20000) AS id CREATE (:A {id: id})");
    let messages = each(MERGE, (0..10).map(|n| json!({"a": n})));
    let levels = |name| {
        summary(&run(&world, name, &messages, &["--level", "auto"]).succeeds())["levels"].clone()
    };
    assert_eq!(levels("scanning"), json!([0, 0, 10]));
    world.query("CREATE INDEX FOR (n:A) ON (n.id); CALL db.awaitIndexes()");
    assert_eq!(levels("indexed"), json!([0, 10, 0]));
}

#[test]
fn a_statement_that_is_sure_to_fail_becomes_a_dead_letter_and_costs_no_transaction() {
    let bad = [
        json!({"a": null, "v": 1}),
        json!({"a": 1, "v": {}}),
        json!({"a": 1, "v": [1, null]}),
        json!({"a": 1, "v": [[1]]}),
    ];
    let parameters =
        |n: usize| if n % 10 == 5 { bad[n / 10].clone() } else { json!({"a": n, "v": n}) };
    let messages = each(&format!("{MERGE} SET a.v = $v"), (0..40).map(parameters));
    for world in World::all() {
        let [by_graph, foreseen] = ["0", "2"].map(|level| {
            world.query(WIPE);
            let run = run(&world, "bad", &messages, &["--level", level, "--on-error=dead-letter"]);
            (summary(&run.succeeds()), contents(&world))
        });
        assert_eq!(foreseen.1, by_graph.1);
        assert_eq!([&by_graph.0["dead_letters"], &foreseen.0["dead_letters"]], [4, 4]);
        assert_eq!(
            (&foreseen.0["transactions"], &foreseen.0["levels"]),
            (&json!(1), &json!([0, 0, 36]))
        );
    }
}

#[test]
fn workers_keep_the_order_and_stop_at_the_first_bad_message() {
    let world = World::embedded();
    let append = "MERGE (a:A) SET a.all = coalesce(a.all, []) + $n";
    let mut messages = each(append, (0..600).map(|n| json!({"n": n})));
    // It takes the first worker longer than the others.
    messages[0]["parameters"]["ballast"] = json!(Vec::from_iter(0..100_000));
    messages[403] = json!("bad");
    messages[411] = json!("bad");
    let options = ["--workers=4", "--batch-size=5"];
    run(&world, "ordered", &messages, &options).fails(&["line 404: "]);
    assert_eq!(world.value("MATCH (a:A) RETURN a.all"), json!(Vec::from_iter(0..403)));
    run(&world, "ordered", &messages, &[&options[..], &["--on-error=dead-letter"]].concat())
        .succeeds();
    let good = (0..600).filter(|n| ![403, 411].contains(n));
    assert_eq!(world.value("MATCH (a:A) RETURN a.all"), json!(Vec::from_iter(good)));
    run(&world, "ordered", &messages, &["--workers=17"]).fails(&["at most 16 workers"]);
}
