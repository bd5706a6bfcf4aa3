//! Memgraph's stream statements and procedures, on both brokers where they apply to both.

use crate::support::kafka::KAFKA;
use crate::support::pulsar::PULSAR;
use crate::support::service::{Feed, Service};
use crate::support::*;

const CREATE: &str = "CREATE BROKER STREAM @ TOPICS @ TRANSFORM messages.messages";
/// Its batches close by size alone.
const IN_PAIRS: &str = "BATCH_SIZE 2 BATCH_INTERVAL 60000 START AT BEGINNING";

fn create(service: &Service, feed: &Feed, clauses: &str) {
    service.query(&feed.fill(&format!("{CREATE} {clauses}")));
}

fn raw_messages(rows: Vec<Json>) -> Json {
    rows.iter().map(|row| row["raw messages"].clone()).collect()
}

#[test]
fn statements_are_read_as_memgraph_reads_them() {
    let service = Service::new();
    service.query("cReAtE kafka Stream MyStream draft consumer_group a.b-c transform m.f batch_size 0x10 topics a.b-c,`d-1`, stream BATCH_INTERVAL 010 /* c */;");
    service.query("CREATE PULSAR STREAM transform TOPICS 'persistent://a/b/c,d' TRANSFORM m.f DRAFT; CREATE STREAM `a``b` TOPICS t TRANSFORM m.f BATCH_SIZE 1 BATCH_INTERVAL 1 DRAFT");
    assert_eq!(
        service.ask("SHOW STREAMS").succeeds().stdout.lines().next().unwrap(),
        r#"{"name":"MyStream","type":"kafka","batch_interval":8,"batch_size":16,"transformation_name":"m.f","owner":"admin","is running":false}"#
    );
    assert_eq!(
        service.query("SHOW STREAMS")[2],
        json!({"name": "transform", "type": "pulsar", "batch_interval": 100, "batch_size": 1000, "transformation_name": "m.f", "owner": "admin", "is running": false})
    );
    assert_eq!(service.value("CALL mg.kafka_stream_info('MyStream') YIELD topics, consumer_group AS g RETURN topics + g"), json!(["a.b-c", "d-1", "stream", "a.b-c"]));
    assert_eq!(
        service.query("CALL mg.pulsar_stream_info('transform') YIELD *"),
        [json!({"service_url": PULSAR, "topics": ["persistent://a/b/c", "d"]})]
    );

    for wrong in [
        "CREATE KAFKA STREAM",
        "CREATE KAFKA STREAM a b TOPICS t TRANSFORM m.f",
        "SHOW STREAM",
        "START ALL STREAM",
        "STOP STREAMS ALL",
        "DROP STREAMS",
        "CHECK STREAM a,b",
        "ALTER STREAM s",
    ] {
        service.ask(wrong).fails(&["expected", "(line 1, column "]);
    }
    for verb in ["CHECK", "START"] {
        for limit in [
            "BATCH_LIMIT 0",
            "BATCH_LIMIT -1",
            "BATCH_LIMIT 1.5",
            "BATCH_LIMIT '1'",
            "BATCH_LIMIT 1 TIMEOUT '1'",
            "BATCH_LIMIT 1 TIMEOUT 0",
        ] {
            service.ask(&format!("{verb} STREAM MyStream {limit}")).fails(&["a whole number"]);
        }
    }
    service.ask("START STREAM MyStream TIMEOUT 5").fails(&["needs a BATCH_LIMIT"]);
    for (clauses, error) in [
        ("TRANSFORM m.f", "Config TOPICS is required."),
        ("TOPICS t", "Config TRANSFORM is required."),
        ("TOPICS t TOPICS u", "TOPICS defined multiple times in the query"),
        ("TRANSFORM m.f TOPICS", "expected"),
        ("TRANSFORM m.f TOPICS a,", "expected a name"),
        ("BATCH_SIZE '1'", "a whole number"),
        ("BATCH_SIZE 0", "a whole number"),
        ("BATCH_INTERVAL -1", "a whole number"),
        ("CONSUMER_GROUP 'g'", "expected a name"),
        ("BOOTSTRAP_SERVERS localhost:9092", "a string in quotes"),
        ("BOOTSTRAP_SERVERS ''", "cannot be empty"),
        ("CONFIGS {key: 'v'}", "a string in quotes"),
        ("CREDENTIALS 'v'", "expected `{`, but found a string"),
        ("CONFIGS {'no.such': 'value'}", "cannot set no.such: "),
        ("CREDENTIALS {'no.such': 'value'}", "cannot set no.such: "),
        ("CONFIGS {'plugin.library.paths': 'x'}", "is not allowed"),
        ("TOPICS absent TRANSFORM m.f", "Kafka consumer s cannot find topic absent"),
    ] {
        service.ask(&format!("CREATE KAFKA STREAM s {clauses}")).fails(&[error]);
    }
    service.ask("CREATE PULSAR STREAM s SERVICE_URL 1").fails(&["a string in quotes"]);
    service.ask("CREATE PULSAR STREAM s BOOTSTRAP_SERVERS 'h:1'").fails(&["only for Kafka"]);
    let closed =
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    service
        .ask(&format!("CREATE KAFKA STREAM s TOPICS t TRANSFORM m.f BOOTSTRAP_SERVERS '{closed}'"))
        .fails(&[
            "Failed to initialize Kafka consumer s : Local: Broker transport failure",
            &closed,
        ]);
    service
        .ask(&format!(
            "CREATE PULSAR STREAM s TOPICS t TRANSFORM m.f SERVICE_URL 'pulsar://{closed}'"
        ))
        .fails(&["Failed to initialize Pulsar consumer s : ConnectError", &closed]);
    assert_eq!(service.running().len(), 3);
}

#[test]
fn streams_are_created_started_stopped_and_dropped() {
    for (service, make) in Feed::both() {
        let feeds = [make(), make(), make()];
        let ask = |feed: &Feed, text: &str| service.ask(&feed.fill(text));
        let feed = &feeds[0];
        ask(feed, "CREATE BROKER STREAM @ TOPICS @ TRANSFORM absent.f").succeeds();
        ask(feed, "START STREAM @").fails(&["there is no module absent"]);
        ask(feed, CREATE).fails(&[&feed.fill("Stream already exists with name '@'")]);
        ask(feed, "CREATE BROKER STREAM IF NOT EXISTS @ TOPICS x TRANSFORM y.z; ALTER STREAM @ TRANSFORM messages.messages").succeeds();
        ask(feed, "DROP STREAM IF EXISTS absent; DROP STREAM absent")
            .fails(&["statement 2: Couldn't find stream 'absent'"]);
        feeds[1..].iter().for_each(|feed| create(&service, feed, ""));

        ask(feed, "STOP STREAM @").fails(&[&feed.fill("BROKER consumer @ is already stopped")]);
        ask(feed, "START STREAM @").succeeds();
        ask(feed, "START STREAM @").fails(&[&feed.fill("BROKER consumer @ is already running")]);
        assert_eq!(service.running().iter().filter(|running| **running == true).count(), 1);
        service.query("START ALL STREAMS");
        feeds.iter().zip(["a", "b", "c"]).for_each(|(feed, message)| feed.send([message]));
        assert_eq!(service.running(), [true; 3]);
        service.await_payloads(&["a", "b", "c"]);

        // A stopped stream holds up no other, and what comes meanwhile waits for it, even past a DROP.
        ask(feed, "STOP STREAM @").succeeds();
        feed.send(["e"]);
        feeds[1].send(["d"]);
        service.await_payloads(&["a", "b", "c", "d"]);
        service.query("STOP ALL STREAMS");
        assert_eq!(service.running(), [false; 3]);
        ask(feed, "DROP STREAM @").succeeds();
        assert_eq!(service.running().len(), 2);
        feed.send(["f"]);
        ask(feed, &format!("{CREATE}; START STREAM @")).succeeds();
        service.await_payloads(&["a", "b", "c", "d", "e", "f"]);
        ask(feed, "DROP STREAM @").succeeds();
    }
}

#[test]
fn one_stream_reads_several_topics_from_its_own_servers() {
    for ((_, make), servers) in Feed::both()
        .zip([format!("BOOTSTRAP_SERVERS '{KAFKA}'"), format!("SERVICE_URL '{PULSAR}'")])
    {
        let service = Service::start(World::embedded(), &[]);
        let feeds = [make(), make(), make()];
        service.sluicebox(&["module", "upload", &wasm("statements")]).succeeds();
        let topics = feeds.each_ref().map(Feed::name).join(", ");
        service.query(&feeds[0].fill(&format!("CREATE BROKER STREAM @ TOPICS {topics} TRANSFORM statements.statements {servers}; START STREAM @")));
        for (feed, n) in feeds.iter().zip(1..) {
            feed.send([json!({"query": format!("CREATE (:MESSAGE {{payload: 'f{n}'}})")}), json!({"query": "CREATE (:MESSAGE {payload: $p})", "parameters": {"p": format!("p{n}")}})]);
        }
        service.await_payloads(&["f1", "f2", "f3", "p1", "p2", "p3"]);
    }
}

#[test]
fn a_pulsar_stream_has_the_messages_since_its_creation() {
    let service = Service::new();
    let feed = Feed::pulsar();
    feed.send(["before"]);
    create(&service, &feed, "");
    feed.send(["after"]);
    service.query(&feed.fill("START STREAM @"));
    service.await_payloads(&["after"]);
}

#[test]
fn batches_close_by_size_or_by_time_and_are_never_empty() {
    let service = Service::new();
    let feed = Feed::kafka();
    feed.send(0..10);
    service.query(&feed.fill("CREATE KAFKA STREAM @ TOPICS @ TRANSFORM guest.sizes BATCH_SIZE 3 BATCH_INTERVAL 1000 START AT BEGINNING; START STREAM @"));
    for count in [10, 11, 12] {
        wait_until("they are written", || service.count() == count);
        feed.send((count < 12).then_some("trickle"));
    }
    service.query("STOP ALL STREAMS");
    assert_eq!(
        service.query("MATCH (b:Batch) RETURN b.size AS size, count(*) AS n ORDER BY size"),
        [json!({"size": 1, "n": 3}), json!({"size": 3, "n": 9})]
    );
    assert_eq!(service.status(feed.name())["counts"]["batches"], 6);
}

#[test]
fn a_failed_stream_says_why_and_skips_nothing() {
    for (service, make) in Feed::both() {
        let feed = make();
        feed.send(["a", "query CREATE ({n: 1 / 0})", "b"]);
        service.query(
            &feed.fill("CREATE BROKER STREAM @ TOPICS @ TRANSFORM guest.obey START AT BEGINNING"),
        );
        for _ in 0..2 {
            service.query(&feed.fill("START STREAM @"));
            wait_until("it stops", || service.running() == [false]);
            let status = service.status(feed.name());
            assert_eq!((&status["state"], service.count()), (&json!("failed"), 1));
            assert!(
                status["error"].as_str().unwrap().contains(&feed.fill("@, partition 0, "))
                    && status["error"].as_str().unwrap().contains("/ by zero")
            );
        }
        let status = service.status(feed.name());
        assert_ne!(status["lag"], 0);
        let advice: Vec<_> = status["error"]
            .as_str()
            .unwrap()
            .split("sluicebox ")
            .last()
            .unwrap()
            .split(' ')
            .collect();
        service.sluicebox(&advice).succeeds();
        service.sluicebox(&["dead-letter", "drop", feed.name(), "--all"]).succeeds();
        service.query(&feed.fill("ALTER STREAM @ TRANSFORM messages.messages; START STREAM @"));
        service.await_payloads(&["b"]);

        // Another group keeps the position.
        service.query(&feed.fill("ALTER STREAM @ CONSUMER_GROUP @"));
        feed.send(["c"]);
        service.await_payloads(&["b", "c"]);
    }
}

#[test]
fn check_shows_batches_and_moves_nothing() {
    for (service, make) in Feed::both() {
        let feed = make();
        feed.send(["a", "query not Cypher", "a", "a", "b", "c"]);
        service.query(&feed.fill(&format!(
            "CREATE BROKER STREAM @ TOPICS @ TRANSFORM guest.once_each {IN_PAIRS}"
        )));
        for _ in 0..2 {
            let rows = service.query(&feed.fill("CHECK STREAM @ BATCH_LIMIT 3"));
            assert_eq!(
                (&rows[0]["queries"][1], &rows[1]["queries"]),
                (&json!({"query": "not Cypher", "parameters": null}), &json!([]))
            );
            assert_eq!(rows[2]["queries"][1]["parameters"], json!({"text": "c"}));
            assert_eq!(
                raw_messages(rows),
                json!([["a", "query not Cypher"], ["a", "a"], ["b", "c"]])
            );
        }
        let rows =
            service.query(&feed.fill("ALTER STREAM @ TRANSFORM guest.twice; CHECK STREAM @"));
        assert_eq!(rows[0]["queries"].as_array().unwrap().len(), 4);
        service.query(&feed.fill("ALTER STREAM @ TRANSFORM messages.messages; START STREAM @"));
        service.await_payloads(&["a", "a", "a", "b", "c", "query not Cypher"]);
        service.ask(&feed.fill("CHECK STREAM @")).fails(&["is already running"]);
    }
}

#[test]
fn others_wait_for_a_check_or_fail_at_once() {
    for (service, make) in Feed::both() {
        let feed = make();
        let later = |text: &str| service.ask_later(&feed.fill(text));
        let checking = |text: &str| {
            (later(text), wait_until("it shows as running", || service.running() == [true])).0
        };
        create(&service, &feed, "BATCH_SIZE 1 START AT BEGINNING");

        let check = checking("CHECK STREAM @ TIMEOUT 3000");
        let start = later("START STREAM @");
        check.finish().fails(&[
            &feed.fill("BROKER consumer @ check failed: timeout reached"),
            "stands at topic",
            "--beginning",
        ]);
        start.finish().succeeds();
        later("START STREAM @ BATCH_LIMIT 1").finish().fails(&["is already running"]);
        later("STOP STREAM @").finish().succeeds();

        let check = checking("CHECK STREAM @ TIMEOUT 120000");
        let mut stop = later("STOP STREAM @");
        later("START STREAM @ BATCH_LIMIT 1").finish().fails(&["is already running"]);
        assert!(!stop.has_ended());
        feed.send(["a"]);
        assert_eq!(raw_messages(check.finish().rows()), json!([["a"]]));
        stop.finish().fails(&["is already stopped"]);
        later("START STREAM @ BATCH_LIMIT 1").finish().succeeds();
        assert_eq!(service.payloads(), json!(["a"]));
    }
}

#[test]
fn a_limited_start_takes_exactly_its_batches() {
    for (service, make) in Feed::both() {
        let feed = make();
        create(&service, &feed, IN_PAIRS);
        let start = service.ask_later(&feed.fill("START STREAM @ BATCH_LIMIT 3 TIMEOUT 120000"));
        feed.send(0..2);
        wait_until("the first is written", || service.count() == 2);
        assert_eq!(service.running(), [true]);
        service.ask(&feed.fill("CHECK STREAM @")).fails(&["is already running"]);
        feed.send(2..10);
        start.finish().succeeds();
        assert_eq!((service.running(), service.count()), (vec![json!(false)], 6));
        service
            .ask(&feed.fill("START STREAM @ BATCH_LIMIT 3 TIMEOUT 4000"))
            .fails(&[&feed.fill("Starting BROKER consumer @ failed: Timeout reached")]);
        assert_eq!((service.running(), service.count()), (vec![json!(false)], 10));
    }
}

#[test]
fn procedures_set_offsets_and_describe_streams() {
    let service = Service::new();
    let feed = Feed::kafka();
    create(
        &service,
        &feed,
        "BATCH_SIZE 10 BATCH_INTERVAL 1000 CONFIGS {'sasl.username': 'u', 'group.id': 'x'} CREDENTIALS {'sasl.password': 'p'}",
    );
    feed.send(0..20);
    let from = |offset, batches| {
        raw_messages(service.query(&feed.fill(&format!(
            "CALL mg.kafka_set_stream_offset('@', {offset}); CHECK STREAM @ BATCH_LIMIT {batches}"
        ))))
    };
    let numbers = |range: std::ops::Range<i32>| range.map(|n| n.to_string()).collect::<Json>();
    assert_eq!(from(10, 1), json!([numbers(10..20)]));
    assert_eq!(from(-1, 2), json!([numbers(0..10), numbers(10..20)]));
    service.query(&feed.fill("CALL mg.kafka_set_stream_offset('@', -2); START STREAM @"));
    feed.send(["later"]);
    service.await_payloads(&["later"]);
    service
        .ask(&feed.fill("CALL mg.kafka_set_stream_offset('@', 0)"))
        .fails(&["is already running"]);
    service
        .ask("CALL mg.kafka_set_stream_offset('absent', 0)")
        .fails(&["Couldn't find stream 'absent'"]);

    let info = json!({"bootstrap_servers": KAFKA, "configs": {"sasl.username": "u"}, "consumer_group": feed.fill("sluicebox.default.@"), "credentials": {"sasl.password": "<REDUCTED>"}, "topics": [feed.name()]});
    assert_eq!(
        service.ask(&feed.fill("CALL mg.kafka_stream_info('@') YIELD *")).stdout.trim(),
        info.to_string()
    );
    assert_eq!(
        service.query(
            "CALL mg.transformations() YIELD * WITH name WHERE name STARTS WITH 'mess' RETURN name"
        ),
        [json!({"name": "messages.messages"})]
    );
    assert_eq!(service.query("CALL mg.load('guest'); CALL mg.load_all(); CALL mg.procedures() YIELD name AS n WHERE n = 'mg.load'"), [json!({"n": "mg.load"})]);
    service.ask("CALL mg.transformations()").fails(&["needs a YIELD"]);
    service.ask("CALL mg.load_all() YIELD *").fails(&["no columns"]);
    service.ask("CALL mg.load(1)").fails(&["do not fit mg.load(module_name"]);
}
