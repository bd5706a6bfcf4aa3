//! The embedded graph as a database: durability, indexes, and several processes.

use crate::support::*;

#[test]
fn data_and_constraints_outlive_a_kill_and_a_snapshot() {
    let world = World::embedded();
    world.query("CREATE CONSTRAINT one FOR (n:N) REQUIRE n.id IS UNIQUE");
    let link = "query=MERGE (a:N {id: event}) MERGE (b:N {id: event / 2}) MERGE (a)-[r:UP]->(b) SET r.on = date('2020-01-01'), a:Leaf REMOVE b:Leaf";
    let summary = "MATCH (a:N)-[r:UP]->(b) RETURN [count(r), sum(b.id), count(CASE WHEN a:Leaf THEN 1 END), max(r.on)]";
    let mut running =
        world.start(&world.lines("numbers", 0..100), "builtin.cypher", &["--set", link]);
    running.wait_until("it has written", |_| world.count() == 100);
    assert!(running.kill_children());
    drop(running);
    assert_eq!(world.value(summary), json!([100, 2450, 50, "2020-01-01"]));

    // These are enough for a snapshot.
    world.run(&world.lines("numbers", 0..40_000), "builtin.cypher", &["--set", link]).succeeds();
    assert!(
        std::fs::metadata(world.path("data/graphs/default/graph.grafeo")).unwrap().len() > 1 << 20
    );
    world.query("MATCH (n:N) WHERE n.id >= 39990 DETACH DELETE n");
    world
        .run(
            &world.lines("numbers", 0..40_000),
            "builtin.cypher",
            &["--set", link, "--name", "again"],
        )
        .succeeds();
    assert_eq!(world.value(summary), json!([40_000, 399_980_000, 20_000, "2020-01-01"]));
    world.sluicebox(&["query", "CREATE (:N {id: 7.0})"]).fails(&["constraint `one`"]);
}

#[test]
fn a_failed_transaction_leaves_graph_and_indexes_as_they_were() {
    let world = World::embedded();
    // This keeps one process, and so its indexes, alive for all the queries.
    let mut holder = world.start(&world.file("empty", ""), &wasm("messages"), &[]);
    holder.wait_for_log("waiting for more lines");
    world.query("CREATE (:A {id: 1, x: 1})-[:TO {w: 1}]->(:B {id: 2}), (:A {id: 3})");
    let lookups = "MATCH (a:A {id: 1})-[r:TO]->(b:B {id: 2}) RETURN a, r, b; MATCH (a:A {id: 3}) RETURN a; MATCH (a:A {id: 9}) RETURN a; MATCH p = ()-->() RETURN p";
    let before = world.query(lookups);
    let change = "MATCH (a:A {id: 1})-[r]->(b), (c:A {id: 3}) SET a.id = 9, r.w = 2, c:B REMOVE c:A, a.x \
                  CREATE (a)-[:TO]->(b), (:A {id: 3})-[:TO]->(a) DETACH DELETE b WITH a RETURN 1 / (a.id - 9)";
    world.sluicebox(&["query", change]).fails(&["by zero"]);
    assert_eq!((world.query(lookups), world.count()), (before, 3));
}

#[test]
fn a_stream_goes_on_when_the_process_that_started_the_graph_ends() {
    let world = World::embedded();
    let mut first = world.start(&world.lines("first", ["a"]), &wasm("messages"), &[]);
    first.wait_for_log("waiting for more lines");
    let mut second = world.start(&world.lines("second", ["b"]), &wasm("messages"), &[]);
    second.wait_until("both have written", |_| world.count() == 2);
    first.interrupt().succeeds();
    world.lines("second", ["b", "c"]);
    second.wait_until("it has written again", |_| world.payloads() == json!(["a", "b", "c"]));
}

#[test]
fn a_statement_past_a_limit_is_refused() {
    let world = World::embedded();
    let query = |statement: &str| world.sluicebox(&["query", "--timeout", "300", statement]);
    query("RETURN range(1, 1000000000000)").fails(&["more than 10000000 rows"]);
    query("UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN count(*)")
        .fails(&["ran out of time"]);
    query(&format!("RETURN {}1{}", "[".repeat(300), "]".repeat(300)))
        .fails(&["nests more than 200"]);
    query(&format!("LOAD CSV FROM 'file://{}' AS row RETURN row", world.file("secret", "x")))
        .fails(&["LOAD reads files"]);
    query("RETURN 1 +\n  * 2").fails(&["line 2, column 3"]);
}

#[test]
fn a_long_data_path_works_and_a_later_format_is_refused() {
    let world = World::embedded();
    let data = world.path(&"long".repeat(50));
    assert_eq!(
        world.sluicebox(&["query", "--json", "--data", &data, "RETURN 1 AS n"]).rows(),
        [json!({"n": 1})]
    );
    std::fs::write(format!("{data}/graphs/default/schema.json"), r#"{"format": 2}"#).unwrap();
    world.sluicebox(&["query", "--data", &data, "RETURN 1"]).fails(&["format 2", "Upgrade"]);
}

#[test]
fn queries_that_start_and_end_together_all_succeed_once() {
    let world = World::embedded();
    let script = ["CREATE (:N)"; 10].join(";");
    let all: Vec<_> = (0..12).map(|_| Running::start(world.command(&["query", &script]))).collect();
    all.into_iter().for_each(|running| _ = running.finish().succeeds());
    assert_eq!(world.count(), 120);
}

#[test]
fn it_waits_for_a_process_that_is_still_letting_go_of_its_files() {
    let world = World::embedded();
    world.query("CREATE (:N)");
    let snapshot = std::fs::File::open(world.path("data/graphs/default/graph.grafeo")).unwrap();
    snapshot.lock().unwrap();
    let file = format!(":{} ", std::os::unix::fs::MetadataExt::ino(&snapshot.metadata().unwrap()));
    let mut query = Running::start(world.command(&["query", "MATCH (n) RETURN n"]));
    query.wait_until("it waits for the lock", |_| {
        let locks = std::fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|line| line.contains("->") && line.contains(&file))
    });
    drop(snapshot);
    query.finish().succeeds();
}

#[test]
fn it_starts_again_after_the_programs_file_has_gone() {
    let world = World::embedded();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("sluicebox");
    let file = world.lines("m", ["1"]);
    std::fs::hard_link(binary(), &program).unwrap();
    let mut command = std::process::Command::new(&program);
    command.args(["run", "--data", &world.path("data"), "--from", &file]);
    command.args(["--transform", "builtin.cypher", "--set", "query=CREATE (:N)"]);
    let mut running = Running::start(command);
    running.wait_for_log("waiting for more lines");
    std::fs::remove_file(program).unwrap();
    assert!(running.kill_children());
    running.wait_for_log("trying again");
    running.wait_until("it has a graph again", |running| !running.children().is_empty());
    world.lines("m", ["1", "2"]);
    running.wait_until("it has written", |_| world.count() == 2);
}
