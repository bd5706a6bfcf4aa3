//! Memgraph as the target graph.
//!
//! It cannot be installed from a package registry, so a stand-in plays it: Bolt messages pass to
//! the real Neo4j, with Memgraph's name, commands and errors scripted in. Set
//! SLUICEBOX_TEST_MEMGRAPH to a real one's bolt:// address to run the first test on that. The test
//! empties it.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::*;

#[derive(Default)]
struct Script {
    version: &'static str,
    analytical: bool,
    /// Messages for the next COMMITs to fail with, last first, and whether the write succeeds.
    commit_errors: Vec<(&'static str, bool)>,
    /// The same for the next statements that start with some text.
    run_errors: Vec<(&'static str, &'static str)>,
    /// Whether another host has a transaction open.
    has_frozen_host: bool,
    queries: Vec<String>,
}

fn text(text: &str) -> Vec<u8> {
    [&[0xD1][..], &(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

fn failure(message: &str) -> Vec<u8> {
    let code = "Memgraph.ClientError.MemgraphError.MemgraphError";
    [vec![0xB1, 0x7F, 0xA2], text("code"), text(code), text("message"), text(message)].concat()
}

fn receive(socket: &mut TcpStream) -> std::io::Result<Vec<u8>> {
    let mut message = Vec::new();
    let mut length = [0; 2];
    while (socket.read_exact(&mut length)?, length != [0, 0] || message.is_empty()).1 {
        socket.take(u16::from_be_bytes(length).into()).read_to_end(&mut message)?;
    }
    Ok(message)
}

fn send(socket: &mut TcpStream, message: &[u8]) -> std::io::Result<()> {
    let chunks = message
        .chunks(0xFFFF)
        .flat_map(|chunk| [&(chunk.len() as u16).to_be_bytes(), chunk].concat());
    socket.write_all(&chunks.chain([0, 0]).collect::<Vec<_>>())
}

/// What Neo4j runs in place of a statement that only Memgraph has.
fn translate(query: &str, script: &Script) -> Option<String> {
    Some(match query {
        "SHOW VERSION" => format!("RETURN '{}' AS version", script.version),
        "SHOW TRANSACTIONS" => format!(
            "RETURN '1' AS transaction_id, {{{}}} AS metadata",
            if script.has_frozen_host { "sluicebox: true" } else { "" }
        ),
        "SHOW STORAGE INFO" => format!(
            "RETURN 'storage_mode', 'IN_MEMORY_{}'",
            if script.analytical { "ANALYTICAL" } else { "TRANSACTIONAL" }
        ),
        "SHOW CONSTRAINT INFO" => "SHOW CONSTRAINTS YIELD labelsOrTypes, properties \
            RETURN 'unique' AS `constraint type`, labelsOrTypes[0] AS label, properties".into(),
        "SHOW INDEX INFO" => "SHOW RANGE INDEXES YIELD labelsOrTypes, properties \
            RETURN 'label+property' AS `index type`, labelsOrTypes[0] AS label, properties[0] AS property".into(),
        _ => format!(
            "CREATE CONSTRAINT FOR {}",
            query.strip_prefix("CREATE CONSTRAINT ON ")?.replace("ASSERT", "REQUIRE")
        ),
    })
}

fn play(mut client: TcpStream, script: &Mutex<Script>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(NEO4J)?;
    let mut greeting = [0; 20];
    client.read_exact(&mut greeting)?;
    server.write_all(&[&greeting[..4], &[0, 0, 2, 5], &[0; 12]].concat())?;
    std::io::copy(&mut (&server).take(4), &mut client)?;
    loop {
        let mut request = receive(&mut client)?;
        let mut answer = None;
        match request[1] {
            0x01 => {
                answer = Some(
                    [
                        &[0xB1, 0x70, 0xA1][..],
                        &text("server"),
                        &text("Neo4j/v5.11.0 compatible graph database server - Memgraph"),
                    ]
                    .concat(),
                )
            }
            0x10 => {
                let (start, length) = match request[2] {
                    0xD0 => (4, request[3].into()),
                    0xD1 => (5, usize::from(request[3]) << 8 | usize::from(request[4])),
                    tiny => (3, usize::from(tiny & 0xF)),
                };
                let query = String::from_utf8_lossy(&request[start..start + length]).into_owned();
                let mut script = script.lock().unwrap();
                let error = script.run_errors.pop_if(|(start, _)| query.starts_with(*start));
                answer = error.map(|(_, message)| failure(message));
                let broken = error.map(|_| "BROKEN".into());
                if let Some(translated) = broken.or_else(|| translate(&query, &script)) {
                    request.splice(2..start + length, text(&translated));
                }
                script.queries.push(query);
            }
            0x12 if let Some((message, succeeds)) = script.lock().unwrap().commit_errors.pop() => {
                request[1] = if succeeds { 0x12 } else { 0x13 };
                answer = Some(failure(message));
            }
            _ => {}
        }
        send(&mut server, &request)?;
        let mut reply = receive(&mut server)?;
        while reply[1] == 0x71 {
            send(&mut client, &reply)?;
            reply = receive(&mut server)?;
        }
        send(&mut client, &answer.unwrap_or(reply))?;
    }
}

fn stand_in(script: Script) -> (World, Arc<Mutex<Script>>) {
    let mut world = World::neo4j();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = Arc::new(Mutex::new(script));
    world.to = Some(format!("bolt://{}", listener.local_addr().unwrap()));
    let shared = script.clone();
    std::thread::spawn(move || {
        for (client, script) in listener.incoming().flatten().zip(std::iter::repeat(shared)) {
            client.set_nodelay(true).unwrap();
            std::thread::spawn(move || play(client, &script));
        }
    });
    (world, script)
}

#[test]
fn a_stream_writes_once_in_memgraphs_dialect() {
    let (mut world, script) = stand_in(Script { version: "3.2.1", ..Script::default() });
    if let Ok(real) = std::env::var("SLUICEBOX_TEST_MEMGRAPH") {
        world.to = Some(real);
        world.query("MATCH (n) DETACH DELETE n");
    }
    for lines in [&["a", "b"][..], &["a", "b", "c"]] {
        world.run(&world.lines("log", lines), &wasm("messages"), &[]).succeeds();
        assert_eq!(world.payloads(), json!(lines));
    }
    world
        .run(&world.lines("typed", ["a"]), &guest("typed"), &[])
        .fails(&["line 1: ", "bytes holds a value of type BYTES, which Memgraph lacks"]);
    assert!(
        script
            .lock()
            .unwrap()
            .queries
            .iter()
            .all(|query| !query.contains("CALL") && !query.contains("REQUIRE"))
    );
}

#[test]
fn plans_equal_single_statements_in_memgraphs_dialect() {
    let (world, script) = stand_in(Script { version: "3.2.1", ..Script::default() });
    let levels = crate::planner::differential::compare(&world, 120);
    assert!(levels[2] > 0, "{levels:?}");
    let queries = &script.lock().unwrap().queries;
    assert!(queries.iter().all(|query| !query.contains("CYPHER") && !query.contains("$c0[")));
}

#[test]
fn texts_share_a_write_only_where_no_search_goes_by_what_one_sets() {
    let tag = "MERGE (t:Tag {name: toLower($name)}) SET t.uses = coalesce(t.uses, 0) + 1";
    for (other, shared) in [
        ("CREATE (:Use {name: toUpper($name)})", 12),
        ("MERGE (u:Use {id: 1}) SET u.name = toUpper($name)", 0),
    ] {
        let (world, _) = stand_in(Script { version: "3.2.1", ..Script::default() });
        let line = |n: usize| json!({"query": if n.is_multiple_of(2) { tag } else { other }, "parameters": {"name": "Ab"}});
        let run = world.run(
            &world.lines("tags", (0..12).map(line)),
            &wasm("statements"),
            &["--json", "--level", "2"],
        );
        assert_eq!(run.rows()[0]["levels"], json!([12 - shared, shared, 0]));
        assert_eq!(world.value("MATCH (t:Tag {name: 'ab'}) RETURN t.uses"), json!(6));
    }
}

#[test]
fn errors_at_commit_are_told_apart_by_their_text() {
    let commit_errors = vec![
        ("At least one SYNC replica has not confirmed", true),
        ("Write queries are forbidden on the replica", false),
        ("Cannot resolve conflicting transactions", false),
    ];
    let (world, script) =
        stand_in(Script { version: "2.13.0", commit_errors, ..Script::default() });
    world
        .run(&world.lines("log", ["a", "b"]), &wasm("messages"), &[])
        .succeeds()
        .says(&["SYNC replica"]);
    script.lock().unwrap().commit_errors =
        vec![("Unable to commit due to unique constraint violation on :L(p)", false); 3];
    world
        .run(&world.lines("log", ["a", "b", "c"]), &wasm("messages"), &[])
        .fails(&["line 3: the graph refused it: Unable to commit"]);
    assert_eq!(world.payloads(), json!(["a", "b"]));
}

#[test]
fn a_server_without_real_transactions_is_refused() {
    for (version, analytical, cause) in
        [("2.12.1", false, "2.13 or later"), ("3.0.0", true, "analytical mode")]
    {
        let (world, _) = stand_in(Script { version, analytical, ..Script::default() });
        world.run(&world.lines("log", ["a"]), &wasm("messages"), &[]).fails(&[cause]);
    }
}

#[test]
fn a_stream_stops_after_as_many_conflicts_as_the_service_allows() {
    let commit_errors = vec![("Cannot resolve conflicting transactions", false); 4];
    let (world, _) = stand_in(Script { version: "3.2.1", commit_errors, ..Script::default() });
    let to = world.to.clone().unwrap();
    let topic = kafka::Topic::with(["a"]);
    let flags = [
        "--to",
        &to,
        "--stream-transaction-conflict-retries",
        "2",
        "--stream-transaction-retry-interval",
        "1",
    ];
    let service = service::Service::start(World::embedded(), &flags);
    service.sluicebox(&["module", "upload", &wasm("messages")]).succeeds();
    service
        .sluicebox(&[
            "stream",
            "create",
            &topic.name,
            "--from",
            &topic.url,
            "--transform",
            "messages.messages",
            "--start",
            "beginning",
        ])
        .succeeds();
    let start = || service.sluicebox(&["stream", "start", &topic.name, "--batch-limit", "1"]);
    start().fails(&["was rolled back 3 times"]);
    start().succeeds();
    assert_eq!(service.payloads(), json!(["a"]));
}

#[test]
fn a_coordinator_and_a_missing_right_are_no_messages_fault() {
    let unauthorized = "You are not authorized to execute this query!";
    let (world, script) = stand_in(Script { version: "3.2.1", ..Script::default() });
    let run = |name, run_errors| {
        script.lock().unwrap().run_errors = run_errors;
        world.run(&world.lines(name, ["a"]), &wasm("messages"), &["--on-error=dead-letter"])
    };
    run("a", vec![("SHOW VERSION", unauthorized)]).fails(&["the right STATS"]);
    run("b", vec![("CREATE (", unauthorized)]).fails(&["lacks a right"]);
    let coordinator = ("CREATE (", "Coordinator can run only coordinator queries!");
    run("c", vec![coordinator; 3]).succeeds().says(&["trying again"]);
    assert_eq!(world.payloads(), json!(["a"]));
}

#[test]
fn writers_take_turns_on_a_merged_relationship_and_outwait_a_frozen_host() {
    let conflict = "Cannot resolve conflicting transactions";
    let (world, script) = stand_in(Script {
        version: "3.8.0",
        commit_errors: vec![(conflict, false); 3],
        run_errors: vec![("UNWIND $keys AS key MERGE", conflict); 5],
        has_frozen_host: true,
        ..Script::default()
    });
    let merge = "--set=query=MERGE (a:A {id: event}) MERGE (a)-[:R]->(a)";
    let retries =
        ["--stream-transaction-conflict-retries=1", "--stream-transaction-retry-interval=1"];
    world
        .run(&world.lines("log", [1]), "builtin.cypher", &[&[merge][..], &retries].concat())
        .succeeds()
        .says(&["If that host is frozen"]);
    assert!(script.lock().unwrap().run_errors.is_empty());
    assert_eq!(world.query("MATCH (l:_Sluicebox {_sluicebox_key: 'lock [:R]'}) RETURN 1").len(), 1);
}
