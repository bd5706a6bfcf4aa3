//! Where folding could go wrong, each with the graph that it must give.

use super::{each, run, summary};
use crate::same_as_neo4j::contents;
use crate::support::*;

const COUNT: i64 = 12;

fn numbered(query: &str) -> Vec<Json> {
    each(query, (0..COUNT).map(|n| json!({"n": n})))
}

#[track_caller]
fn fold(world: &World, name: &str, messages: &[Json]) {
    let run = run(world, name, messages, &[]).succeeds();
    assert_eq!(summary(&run)["levels"], json!([0, 0, messages.len()]), "{run:?}");
}

#[test]
fn an_overwritten_value_still_stops_the_stream() {
    for world in World::both() {
        world.query("CREATE CONSTRAINT FOR (u:User) REQUIRE u.mail IS UNIQUE; CREATE (:User {id: 0, mail: 'taken'})");
        let mut bad = vec![json!({"a": 1}), json!([1, "b"]), json!("taken")];
        // The embedded graph's indexes take any length.
        bad.extend(world.to.is_some().then(|| json!("x".repeat(9000))));
        for (id, bad) in (1..).zip(bad) {
            let mails =
                (0..COUNT).map(|n| if n == 5 { bad.clone() } else { json!(format!("{id} {n}")) });
            let messages = each(
                "MERGE (u:User {id: $id}) SET u.mail = $mail",
                mails.map(|mail| json!({"id": id, "mail": mail})),
            );
            run(&world, &format!("mails{id}"), &messages, &[])
                .fails(&["line 6: the graph refused it"]);
            assert_eq!(
                world.value(&format!("MATCH (u:User {{id: {id}}}) RETURN u.mail")),
                json!(format!("{id} 4"))
            );
        }
    }
}

#[test]
fn a_statement_that_the_graph_would_refuse_is_not_folded_past_it() {
    for world in World::both() {
        run(&world, "twice", &numbered("MERGE (a:A {id: $n}) CREATE (a:B)-[:R]->(:C)"), &[])
            .fails(&["line 1: ", "already declared"]);
        for level in ["1", "2"] {
            run(&world, "typo", &numbered("CREATE (a:A {id: $n}) RETURN b"), &["--level", level])
                .fails(&["line 1: ", "`b`"]);
        }
        assert_eq!(world.count(), 0);
        fold(&world, "result", &numbered("MERGE (a:A {id: $n}) RETURN a.id, id(a), 1 AS one"));
    }
}

#[test]
fn a_parameter_of_the_wrong_type_stops_the_stream_although_no_row_gets_to_it() {
    let world = World::neo4j();
    let mut messages = each(
        "MERGE (a:A {id: 1}) ON CREATE SET a.name = toUpper($name)",
        vec![json!({"name": "a"}); 5],
    );
    messages[3]["parameters"]["name"] = json!(7);
    for level in ["0", "1", "2"] {
        run(&world, level, &messages, &["--level", level]).fails(&["line 4: ", "Type mismatch"]);
    }
}

#[test]
fn a_bad_value_in_the_branch_that_a_merge_skips_stops_the_stream_as_it_would_alone() {
    let world = World::neo4j();
    world.query("CREATE CONSTRAINT FOR (a:A) REQUIRE a.id IS UNIQUE");
    for (statement, bad) in [
        ("MERGE (a:A {id: 0}) ON CREATE SET a.x = $x", json!([1, "b"])),
        ("MERGE (a:A {id: $n}) ON MATCH SET a.x = 1 / $x", json!(0)),
    ] {
        let mut messages = each(statement, (1..=5).map(|n| json!({"n": n, "x": 1})));
        messages[3]["parameters"]["x"] = bad;
        for level in ["0", "1", "2"] {
            world.query(WIPE);
            run(&world, level, &messages, &["--level", level]).fails(&["line 4: "]);
        }
    }
}

#[test]
fn a_match_finds_earlier_nodes_and_misses_later_ones() {
    for world in World::both() {
        let mut messages = each("CREATE (:Post {id: 0})", [json!({})]);
        // 2 names a later post, so it is not made, and nor is 3.
        let parents = [0, 4, 2, 1, 4, 5, 6, 7, 8];
        let replies = (1..).zip(parents).map(|(id, parent)| json!({"id": id, "parent": parent}));
        messages.extend(each(
            "MATCH (p:Post {id: $parent}) CREATE (:Post {id: $id})-[:TO]->(p)",
            replies,
        ));
        fold(&world, "posts", &messages);
        assert_eq!(
            world.value("MATCH (p:Post) WITH p ORDER BY p.id RETURN collect(p.id)"),
            json!([0, 1, 4, 5, 6, 7, 8, 9])
        );
    }
}

#[test]
fn a_search_that_finds_a_new_node_also_finds_the_old_one() {
    for world in World::both() {
        world.query("CREATE (:Pending {id: 1, old: true})");
        let steps = [
            "CREATE (:Pending {id: $n})",
            "MATCH (a:Pending {id: $n}) REMOVE a:Pending SET a:Done",
            "MERGE (:Pending {id: $n})",
        ];
        run(&world, "steps", &steps.map(numbered).concat(), &[]).succeeds();
        assert_eq!(world.value("MATCH (n {old: true}) RETURN labels(n)"), json!(["Done"]));
        assert_eq!(world.value("MATCH (n:Pending) RETURN count(n)"), json!(COUNT));
    }
}

#[test]
fn two_keys_can_be_one_node_and_one_key_two() {
    for world in World::both() {
        world.query("CREATE (:A:B {id: 1.0, code: 7, hits: 0}), (:Twin {id: 1, hits: 0}), (:Twin {id: 1, hits: 100})");
        let count = "MERGE (a:A {id: 1}) SET a.hits = a.hits + 1 MERGE (b:B {code: 7}) SET b.hits = b.hits * 2 % 1000 \
            MERGE (t:Twin {id: 1}) ON MATCH SET t.hits = t.hits + $n";
        fold(&world, "counts", &numbered(count));
        let hits =
            world.query("MATCH (n) RETURN toString(n.id) AS id, n.hits AS hits ORDER BY hits");
        assert_eq!(
            json!(hits),
            json!([{"id": "1", "hits": 66}, {"id": "1", "hits": 166}, {"id": "1.0", "hits": 190}])
        );
    }
}

#[test]
fn a_key_that_is_found_by_a_float_reads_as_it_would_alone() {
    let world = World::neo4j();
    world.query("CREATE CONSTRAINT FOR (u:U) REQUIRE u.id IS UNIQUE");
    let graphs = ["0", "2"].map(|level| {
        world.query(&format!("{WIPE}; CREATE (:U {{id: 1}})"));
        let copy = "MERGE (u:U {id: toFloat($n)}) CREATE (:Copy {id: u.id})";
        run(&world, "copies", &numbered(copy), &["--level", level]).succeeds();
        contents(&world)
    });
    assert_eq!(graphs[0], graphs[1]);
}

#[test]
fn names_from_a_message_stay_names() {
    for world in World::both() {
        let names = ["a`}) DETACH DELETE n //", "r[0]", "$rows", "end"];
        let maps = (0..COUNT).map(|n| json!({"n": n % 5, "map": {names[n as usize % 4]: n}}));
        let mut messages = each("MERGE (n:`Odd``Label` {id: $n}) SET n += $map", maps);
        fold(&world, "plain", &messages);
        fold(&world, "again", &messages);
        messages[0]["parameters"]["map"] = json!({"b\\u0060": 1});
        run(&world, "escape", &messages, &[]).succeeds();
        let expected = json!({"id": 0, names[0]: 0, names[1]: 5, names[2]: 10, "b\\u0060": 1});
        assert_eq!(world.value("MATCH (n {id: 0}) RETURN properties(n)"), expected);
    }
}

#[test]
fn lifted_literals_keep_their_values() {
    let literals = [
        "-0.0",
        "1 * -0.0",
        "0 - 0.0",
        "-9223372036854775808",
        "0x1F",
        "1e3",
        "5 -1",
        r"'it\'s \\ \u00e9 \q'",
        r#""$n // no""#,
        "[1, -2]",
        "[]",
        "['a'][0]",
        "[1, 2, 3][1..2]",
        "true",
        "NULL",
        "size([x IN [1, 2] WHERE x > 1])",
    ];
    let statement =
        |(n, literal)| json!({"query": format!("CREATE (:V {{n: {n}, v: {literal}}}) // {n}")});
    let messages: Vec<_> = literals.iter().enumerate().map(statement).collect();
    for world in World::both() {
        run(&world, "singly", &messages, &["--level", "0"]).succeeds();
        let expected = contents(&world);
        world.query(WIPE);
        fold(&world, "lifted", &messages);
        assert_eq!(contents(&world), expected);
    }
}

#[test]
fn each_statement_reads_the_graphs_clock() {
    for world in World::both() {
        world.query("CREATE (:Mark {at: datetime()})");
        fold(&world, "ticks", &numbered("CREATE (:Tick {n: $n, at: datetime(), ms: timestamp()})"));
        let in_order = "MATCH (m:Mark), (a:Tick) MATCH (b:Tick {n: a.n + 1}) \
            WHERE m.at <= a.at <= b.at AND b.at <= datetime() AND a.ms = a.at.epochMillis RETURN count(*)";
        assert_eq!(world.value(in_order), json!(COUNT - 1));
    }
}

#[test]
fn what_would_exhaust_the_host_is_left_to_the_graph() {
    let doubled =
        |step: &str| format!("WITH [$n] AS a {} CREATE (:Big {{size: size(a)}})", step.repeat(40));
    let queries = [
        doubled("WITH [a, a] AS a "),
        doubled("WITH a + a AS a "),
        "UNWIND range(0, 9000000000 + $n) AS i CREATE (:Big)".into(),
        "CREATE (:Big) WITH range($n, 300000) AS a UNWIND a AS i UNWIND a AS j FINISH".into(),
        "CREATE (a:A), (b:B) FOREACH (i IN range($n, 300000) | MERGE (a)-[:R {i: i}]->(b))".into(),
        format!("UNWIND range($n, 2000000) AS i MERGE (:Big {{key: '{}'}})", "x".repeat(500_000)),
        "WITH range(0, 9000 + $n) AS a UNWIND a AS i UNWIND a AS j UNWIND a AS k CREATE (:Big)"
            .into(),
    ];
    let world = World::embedded();
    for query in queries {
        let file = world.lines("input", numbered(&query));
        let explained = world
            .sluicebox(&["test", &wasm("statements"), "--input", &file, "--explain"])
            .succeeds();
        assert!(explained.stdout.contains("this much work at once"), "{explained:?}");
    }
}
