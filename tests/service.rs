//! The service: its interfaces, its modules, and what it remembers.

use crate::support::kafka::{KAFKA, KAFKA_WITH_LOGIN, Topic};
use crate::support::proxy::{self, Fate};
use crate::support::service::{Feed, Service};
use crate::support::*;

fn start(service: &Service, topic: &Topic, transform: &str, more: &[&str]) {
    service
        .sluicebox(
            &[
                &[
                    "stream",
                    "create",
                    &topic.name,
                    "--from",
                    &topic.url,
                    "--transform",
                    transform,
                    "--start",
                    "beginning",
                ],
                more,
            ]
            .concat(),
        )
        .succeeds();
    service.sluicebox(&["stream", "start", &topic.name]).succeeds();
}

#[test]
fn unmodified_clients_manage_streams_over_bolt() {
    let service = Service::new();
    let port = service.address("Bolt").rsplit(':').next().unwrap().to_owned();
    for client in ["pymgclient", "neo4j"] {
        python("drive.py", &[client, &port, &service.token(), &Topic::with(["a", "b"]).name], "");
    }
    // GQLAlchemy's own tests expect a service with no default broker.
    let service = Service::start(service.end("TERM").1, &[]);
    let port = service.address("Bolt").rsplit(':').next().unwrap().to_owned();
    python("drive.py", &["gqlalchemy", &port, &service.token(), &Topic::with(["a", "b"]).name], "");
}

#[test]
fn every_http_operation_is_described_and_needs_the_token() {
    let service = Service::start(World::embedded(), &[]);
    let agent = http_client();
    let call = |method: &str, path: &str, token: &str, body: &str| {
        let request = ureq::http::Request::builder()
            .method(&*method.to_uppercase())
            .uri(service.address("HTTP") + path);
        let response = agent
            .run(request.header("Authorization", format!("Bearer {token}")).body(body).unwrap())
            .unwrap();
        (response.status().as_u16(), response.into_body().read_json::<Json>().unwrap_or_default())
    };
    assert_eq!(call("get", "/healthz", "", "").0, 200);
    let description = call("get", "/openapi.json", "", "").1;
    let mut operations = 0;
    for (path, methods) in description["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let path = path.replace("{name}", "x").replace("{id}", "1");
            assert_eq!(
                ["", "wrong"].map(|token| call(method, &path, token, "").0),
                [401; 2],
                "{method} {path}"
            );
            assert!(
                [200, 400, 404].contains(&call(method, &path, &service.token(), "").0),
                "{method} {path}"
            );
            operations += 1;
        }
    }
    assert_eq!(operations, 55);
    let query = |body: &str| call("post", "/v1/query", &service.token(), body);
    assert_eq!(
        query(r#"{"statement": "RETURN $n + 1 AS n", "parameters": {"n": 1}}"#).1["rows"],
        json!([[2]])
    );
    assert_eq!(
        query(r#"{"statement": "RETURN $n", "parameters": {"n": 99999999999999999999}}"#).0,
        400
    );

    let mode = std::os::unix::fs::PermissionsExt::mode(
        &std::fs::metadata(service.path("data/admin.token")).unwrap().permissions(),
    );
    assert_eq!(mode & 0o777, 0o600);
    service
        .sluicebox(&["serve", "--http", "127.0.0.1:0", "--bolt", "127.0.0.1:0"])
        .fails(&["another service is running"]);
    let mut remote =
        World::embedded().command(&["stream", "list", "--url", &service.address("HTTP")]);
    remote.env("SLUICEBOX_TOKEN", service.token()).env("SLUICEBOX_DATA", service.path("elsewhere"));
    Running::start(remote).finish().succeeds();
}

#[test]
fn streams_and_their_secrets_survive_a_restart_encrypted() {
    let service = Service::new();
    let running = Topic::with(["a"]);
    let stopped = Topic::with(["x", "y"]);
    let login = format!(
        "CONFIGS {{'security.protocol': 'SASL_PLAINTEXT', 'sasl.username': 'sluice'}} CREDENTIALS {{'sasl.password': '{PASSWORD}'}}"
    );
    for topic in [&running.name, &stopped.name] {
        service.query(&format!("CREATE KAFKA STREAM {topic} TOPICS {topic} TRANSFORM messages.messages BOOTSTRAP_SERVERS '{KAFKA_WITH_LOGIN}' {login} START AT BEGINNING"));
    }
    service
        .ask(&format!(
            "ALTER STREAM {} {}",
            running.name,
            login.replace(PASSWORD, "stale").replace("} CREDENTIALS {", ", ")
        ))
        .fails(&["Invalid username or password"]);
    service.query(&format!("START STREAM {}", running.name));
    service.sluicebox(&["stream", "seek", &stopped.name, "--offset", "0=1"]).succeeds();
    service.await_payloads(&["a"]);

    let (ended, world) = service.end("TERM");
    assert!(!ended.succeeds().stderr.contains(PASSWORD));
    running.send(0, ["b"]);
    let service = Service::start(world, &[]);
    service.await_payloads(&["a", "b"]);
    let service = Service::start(service.end("KILL").1, &[]);
    assert_eq!(
        [&running, &stopped].map(|topic| service.status(&topic.name)["state"].clone()),
        ["running", "stopped"]
    );
    let status = service.status(&stopped.name);
    assert_eq!((&status["partitions"][0]["offset"], &status["lag"]), (&json!(1), &json!(1)));
    assert!(!status.to_string().contains(PASSWORD));
    service.query("START ALL STREAMS");
    service.await_payloads(&["a", "b", "y"]);

    for file in std::fs::read_dir(service.path("data"))
        .unwrap()
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
    {
        assert!(!String::from_utf8_lossy(&file).contains(PASSWORD));
    }
}

#[test]
fn a_stream_whose_graph_or_broker_is_down_at_boot_waits_and_resumes() {
    let neo4j = World::neo4j();
    let service = Service::new();
    let topic = Topic::with(["a"]);
    let graph = proxy::Gate::to(NEO4J);
    let broker = proxy::Gate::to(KAFKA);
    service
        .sluicebox(&["connection", "create", "k", &format!("kafka://{}", broker.address)])
        .succeeds();
    let to = format!("bolt://{}", graph.address);
    service
        .sluicebox(&[
            "stream",
            "create",
            &topic.name,
            "--connection",
            "k",
            "--topics",
            &topic.name,
            "--to",
            &to,
            "--transform",
            "messages.messages",
            "--start",
            "beginning",
        ])
        .succeeds();
    service.query("START ALL STREAMS");
    wait_until("it writes", || neo4j.count() == 1);
    service.sluicebox(&["connection", "remove", "k"]).fails(&["uses the connection k"]);
    assert!(!service.sluicebox(&["connection", "list"]).succeeds().stdout.contains(PASSWORD));

    let world = service.end("TERM").1;
    [&graph, &broker].iter().for_each(|gate| gate.open(false));
    topic.send(0, ["b"]);
    let service = Service::start(world, &[]);
    for gate in [&graph, &broker] {
        wait_until("it says why", || {
            service.status(&topic.name)["error"]
                .as_str()
                .is_some_and(|error| error.contains(&gate.address))
        });
        assert_eq!(service.status(&topic.name)["state"], "waiting");
        gate.open(true);
    }
    wait_until("it has caught up", || {
        neo4j.count() == 2 && service.status(&topic.name)["lag"] == 0
    });
}

#[test]
fn sigterm_lets_the_open_transaction_finish() {
    let neo4j = World::neo4j();
    let turn = std::sync::Arc::new(std::sync::Barrier::new(2));
    let held = turn.clone();
    let mut service = Service::new();
    let to = proxy::start(move || ([held.wait(), held.wait()], Fate::Pass).1);
    start(&service, &Topic::with(["a"]), "messages.messages", &["--to", &to]);
    turn.wait();
    service.process.signal("TERM");
    service.process.wait_for_log("Stopping after");
    turn.wait();
    service.process.finish().succeeds();
    assert_eq!(neo4j.count(), 1);
}

#[test]
fn a_new_version_takes_over_between_batches_and_can_be_rolled_back() {
    let service = Service::new();
    let topic = Topic::with(0..20_000);
    // The same function, with another statement of the same length.
    let mut other = std::fs::read(wasm("messages")).unwrap();
    let at = other.windows(8).position(|bytes| bytes == b":MESSAGE").unwrap();
    other[at..at + 8].copy_from_slice(b":UPGRADE");
    let upload =
        |file: &str| service.sluicebox(&["module", "upload", file, "--name", "messages", "--json"]);
    let label_of = |payload: &str| {
        topic.send(0, [payload]);
        let query = format!("MATCH (m {{payload: '{payload}'}}) RETURN labels(m)[0]");
        wait_until("it is written", || !service.query(&query).is_empty());
        service.value(&query)
    };
    start(&service, &topic, "messages.messages", &["--batch-size", "100"]);
    assert_eq!(upload(&service.file("other.wasm", other)).rows()[0]["version"], 2);
    upload(&service.file("bad.wasm", "text")).fails(&["it is text"]);
    upload(&wasm("ratings")).fails(&["is running messages.messages"]);
    service.sluicebox(&["module", "remove", "messages"]).fails(&["Stop or alter it first"]);
    assert_eq!(label_of("second"), "UPGRADE");

    assert_eq!(
        service.sluicebox(&["module", "rollback", "messages", "--json"]).rows()[0]["version"],
        1
    );
    service.sluicebox(&["module", "rollback", "messages"]).fails(&["no earlier version"]);
    assert_eq!(label_of("third"), "MESSAGE");
    assert_eq!(
        service.value("MATCH (m) RETURN [count(m), count(DISTINCT m.payload)]"),
        json!([20_002, 20_002])
    );
    service.sluicebox(&["module", "remove", "guest"]).succeeds();
    assert_eq!(service.sluicebox(&["module", "list", "--json"]).rows().len(), 1);
}

#[test]
fn seek_goes_to_an_edge_or_a_time_with_or_without_a_service() {
    for (service, make) in Feed::both() {
        let feed = make();
        feed.send(["a"]);
        let between = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(1);
        wait_until("the clock has moved", || jiff::Timestamp::now() > between);
        feed.send(["b"]);
        service.query(
            &feed.fill(
                "CREATE BROKER STREAM @ TOPICS @ TRANSFORM messages.messages; START STREAM @",
            ),
        );
        service
            .sluicebox(&["stream", "seek", feed.name(), "--time", &between.to_string()])
            .succeeds();
        service.await_payloads(&["b"]);
        service
            .sluicebox(&["stream", "seek", feed.name(), "--offset", "99"])
            .fails(&["has no offset"]);
        service.sluicebox(&["stream", "seek", feed.name(), "--beginning"]).succeeds();
        service.await_payloads(&["a", "b", "b"]);

        let world = service.end("TERM").1;
        let url = match &feed {
            Feed::Kafka(topic) => &topic.url,
            Feed::Pulsar(topic) => &topic.url,
        };
        for (edge, count) in [("--beginning", 5), ("--end", 5)] {
            world.sluicebox(&["stream", "seek", feed.name(), edge]).succeeds();
            world.run(url, &wasm("messages"), &[]).succeeds();
            assert_eq!(world.count(), count);
        }
    }
}

#[test]
fn a_stream_carries_on_where_memgraph_stopped_and_shares_no_group() {
    let service = Service::new();
    let topic = Topic::with(["old", "new"]);
    topic.commit("mg_consumer", 1);
    let create = |name: &str, more: &str| {
        service.ask(&format!(
            "CREATE KAFKA STREAM {name} TOPICS {} TRANSFORM messages.messages {more}",
            topic.name
        ))
    };
    create(&topic.name, "; START ALL STREAMS").succeeds();
    service.await_payloads(&["new"]);
    create("other", &format!("CONSUMER_GROUP {}", topic.group)).fails(&["only part of it"]);
}

#[test]
fn a_preview_reports_changes_and_keeps_none_and_logs_are_kept() {
    let service = Service::new();
    let topic = Topic::with(["print 1", "b"]);
    service
        .sluicebox(&[
            "stream",
            "create",
            "s",
            "--topics",
            &topic.name,
            "--transform",
            "guest.obey",
            "--start",
            "beginning",
            "--group",
            &topic.name,
            "--batch-size",
            "2",
            "--batch-interval",
            "60000",
            "--draft",
        ])
        .succeeds();
    assert_eq!(service.status("s")["state"], "draft");
    let preview = |batches| {
        service.sluicebox(&["stream", "check", "s", "--preview", "--batch-limit", batches])
    };
    assert!(preview("1").succeeds().stdout.contains("nodes-created=2"));
    topic.send(0, ["c", "query CREATE ({n: 1 / 0})"]);
    assert!(preview("2").fails(&["offset 3: / by zero"]).stdout.contains("nodes-created=3"));
    assert_eq!(service.count(), 0);

    service.sluicebox(&["stream", "start", "s", "--batch-limit", "2"]).fails(&["offset 3"]);
    let log = service.sluicebox(&["stream", "logs", "s"]).succeeds().stdout;
    assert!(log.contains("transform: printed 0") && log.contains("error: stopped: topic"), "{log}");
    assert!(
        service
            .sluicebox(&["stream", "show", "s"])
            .succeeds()
            .stdout
            .contains("state           failed")
    );
}

#[test]
fn apply_makes_the_service_match_a_file() {
    let service = Service::start(World::embedded(), &[]);
    let topic = Topic::with(["a"]);
    std::fs::copy(wasm("messages"), service.path("m.wasm")).unwrap();
    let declaration = format!(
        "[modules]\nm = 'm.wasm'\n[connections.k]\nurl = 'kafka://{KAFKA_WITH_LOGIN}'\n\
         configs = {{ 'security.protocol' = 'SASL_PLAINTEXT', 'sasl.username' = 'sluice' }}\n\
         credentials = {{ 'sasl.password' = 'env:SLUICEBOX_GRAPH_PASSWORD' }}\n\
         [streams.{0}]\nconnection = 'k'\ntopics = ['{0}']\ntransform = 'm.messages'\nstart = 'beginning'\n",
        topic.name
    );
    let apply = |text: &str| service.sluicebox(&["apply", &service.file("streams.toml", text)]);
    for text in [declaration.clone(), format!("\u{feff}{}", declaration.replace('\n', "\r\n\r\n"))]
    {
        assert!(apply(&text).succeeds().stdout.contains("version 1"));
        service.await_payloads(&["a"]);
    }
    apply(&format!("{declaration}batch_size = 5")).succeeds();
    topic.send(0, ["b"]);
    service.await_payloads(&["a", "b"]);
    apply(&format!("{declaration}running = false")).succeeds();
    assert_eq!(service.running(), [false]);
    apply(&format!("{declaration}batchsize = 5")).fails(&["unknown field `batchsize`"]);
    for table in ["connections", "streams"] {
        assert!(
            !apply(&format!("[{table}.x]\ncredentials = 'hunter'"))
                .fails(&["expected a map"])
                .stderr
                .contains("hunter")
        );
    }
    apply(&declaration.replace("'beginning'", "'Beginning'")).succeeds();
    apply("").fails(&["declares nothing"]);
    apply("\n[streams").fails(&["line 2"]);
    assert!(service.sluicebox(&["completions", "bash"]).succeeds().stdout.contains("rollback"));
}
