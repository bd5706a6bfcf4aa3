//! The examples, and what `run`, `test` and `query` print.

use crate::support::*;

#[test]
fn the_ratings_and_sales_examples_make_their_graphs() {
    let sale = |id, seller| json!({"project_id": "p", "sale_id": id, "token_id": "t", "seller_id": seller, "buyer_id": "b", "payment_token": "0x0", "price": "100000000000000000000", "block_number": "1", "datetime": "2020-11-27 23:48:24"});
    for world in World::both() {
        let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../transforms/ratings/sample.jsonl");
        let summary = world.run(sample, &wasm("ratings"), &["--json"]).rows();
        assert_eq!((&summary[0]["messages"], &summary[0]["statements"]), (&json!(10), &json!(10)));
        world
            .run(
                &world.lines("sales", [sale("1", "a"), sale("1", "a"), sale("2", "b")]),
                &wasm("sales"),
                &[],
            )
            .succeeds();

        let nodes = world.value("MATCH (n) WITH labels(n)[0] AS label, count(*) AS n ORDER BY label RETURN collect(label + ' ' + n)");
        assert_eq!(
            nodes,
            json!(["Account 2", "Genre 4", "Movie 4", "Project 1", "Sale 3", "Token 1", "User 5"])
        );
        assert_eq!(
            world.value("MATCH ()-[r]->() RETURN [count(r), sum(r.rating)]"),
            json!([9 + 5 + 12, 33.0])
        );
    }
}

#[test]
fn test_compares_statements_with_an_expected_file() {
    let world = World::embedded();
    let transform = wasm("messages");
    let printed = world.test(&transform, &["a", "b"], &[]).succeeds().stdout;
    let expect = |content: &str| {
        world.sluicebox(&[
            "test",
            &transform,
            "--input",
            &world.path("input"),
            "--expect",
            &world.file("expected", content),
        ])
    };
    expect(&printed).succeeds().says(&["2 statements, as expected"]);
    expect(&format!("\u{feff}{}", printed.replace('\n', "\r\n\r\n").replace("\":", "\" : ")))
        .succeeds();
    expect(&printed.replace("\"b\"", "\"c\"")).fails(&[
        "-{",
        "\"payload\":\"c\"",
        "+{",
        "\"payload\":\"b\"",
    ]);
    expect("{}").fails(&["file expected, line 1: it has no text named query"]);

    let readable =
        world.sluicebox(&["test", &transform, "--input", &world.path("input")]).succeeds().stdout;
    assert!(
        readable.contains("// line 2\n  CREATE (:MESSAGE") && readable.contains(r#"payload: "b""#),
        "{readable}"
    );
}

#[test]
fn query_prints_a_table_and_what_changed() {
    for world in World::both() {
        let created = world
            .sluicebox(&["query", "CREATE p = (:A {s: 'x\\u001b'})<-[:R {w: 1.0}]-() RETURN p"])
            .succeeds();
        let table = created.says(&["nodes created: 2", "relationships created: 1"]).stdout;
        assert!(
            table.contains(r#"(:A {s: "x\u{1b}"})<-[:R {w: 1.0}]-()"#)
                && table.ends_with("1 row\n"),
            "{table}"
        );
        assert_eq!(
            world.sluicebox(&["query", "--json", "RETURN 2 AS z, 1 AS a"]).stdout,
            "{\"z\":2,\"a\":1}\n"
        );
        world
            .sluicebox(&["query", "RETURN 1; RETURN nothing"])
            .fails(&["statement 2: ", "nothing"]);
    }
}

#[test]
fn query_leaves_checkpoints_out_unless_it_names_or_wipes_them() {
    for world in World::both() {
        world.run(&world.lines("one", ["a"]), &wasm("messages"), &[]).succeeds();
        assert_eq!(world.value("MATCH () RETURN count(*)"), 1);
        world.query("MATCH (n) WHERE NOT (n)--() DELETE n");
        assert_eq!(world.value("MATCH (n:_Sluicebox) RETURN count(n)"), 2);
        world
            .sluicebox(&["query", "MATCH (n) DETACH DELETE n"])
            .succeeds()
            .says(&["fill it again"]);
        assert_eq!(world.value("MATCH (n:_Sluicebox) RETURN count(n)"), 0);
    }
}

#[test]
fn a_graph_that_cannot_be_used_is_explained_without_its_password() {
    let world = World::embedded();
    let query = |to: &str, password: &str| {
        let mut command = world.command(&["query", "--to", to, "RETURN 1"]);
        command.env("SLUICEBOX_GRAPH_PASSWORD", password);
        let finished = Running::start(command).finish();
        assert!(!finished.stderr.contains("hunter"), "{finished:?}");
        finished
    };
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    query(&format!("bolt://nobody@{NEO4J}"), "hunter")
        .fails(&["refused the login", "SLUICEBOX_GRAPH_PASSWORD"]);
    query(&format!("bolt://{NEO4J}"), "").fails(&["refused the login"]);
    query(&format!("bolt://neo4j:hunter@{NEO4J}"), "")
        .fails(&["put it in SLUICEBOX_GRAPH_PASSWORD"]);
    query(&format!("bolt://{NEO4J}/absent"), PASSWORD).fails(&["absent"]);
    query(&format!("bolt://{closed}"), "hunter").fails(&["cannot reach", &closed.to_string()]);
    query("localhost", "").fails(&["such as neo4j://"]);
}

#[test]
fn a_wrong_template_is_explained_before_any_message_is_read() {
    let world = World::embedded();
    let test = |more| world.test("builtin.cypher", &[], more);
    test(&["--set", "query=MERGE (:A {id: evnt.id})"]).fails(&["`evnt` is not defined"]);
    test(&[]).fails(&["needs the setting query", "--set query="]);
    test(&["--set", "querry=x"]).fails(&["no setting querry"]);
    test(&["--set", "query=CREATE (:A {id: $id})"]).fails(&["uses $id", "`event`"]);
    test(&["--set", "query=CALL db.labels()"]).fails(&["procedure"]);
}
