//! A service's stream has the options of `run`, and a change of them is all or nothing.

use crate::support::kafka::Topic;
use crate::support::service::Service;
use crate::support::*;

fn create(service: &Service, topic: &Topic, transform: &str, more: &[&str]) -> Finished {
    let stream = ["stream", "create", &topic.name, "--from", &topic.url, "--start=beginning"];
    service.sluicebox(&[&stream[..], &["--transform", transform], more].concat())
}

#[test]
fn a_new_graph_takes_effect_at_once_and_a_refused_one_never() {
    let first = World::neo4j_5();
    let second = World::neo4j_4();
    let service = Service::new();
    let topic = Topic::with(["a"]);
    let to = |world: &World| format!("--to={}", world.to.as_ref().unwrap());
    let alter =
        |more: &[&str]| service.sluicebox(&[&["stream", "alter", &topic.name], more].concat());
    create(&service, &topic, "messages.messages", &[&to(&first)]).succeeds();
    service.sluicebox(&["stream", "start", &topic.name]).succeeds();
    wait_until("the first graph has it", || first.count() == 1);

    let connections = service.call("GET", "connections", Json::Null);
    create(&service, &topic, "messages.messages", &[&to(&second)]).fails(&["already exists"]);
    alter(&[&to(&second), "--topics=absent"]).fails(&["cannot find topic"]);
    assert_eq!(service.call("GET", "connections", Json::Null), connections);

    alter(&[&to(&second)]).succeeds();
    topic.send(0, ["b"]);
    wait_until("the second graph has both", || second.count() == 2);
    assert_eq!(first.count(), 1);
}

#[test]
fn a_stream_takes_a_level_a_transaction_size_and_limits_of_its_own() {
    let service = Service::new();
    let topic = Topic::with(["grow 300", "b", "c"]);
    let name = &topic.name;
    let options = ["--level=0", "--transaction-size=1", "--batch-size=1"];
    create(&service, &topic, "guest.obey", &options).succeeds();
    let start = || service.sluicebox(&["stream", "start", name, "--batch-limit=3"]);
    start().fails(&["memory limit of 256 MiB"]);
    service.ask(&format!("ALTER STREAM {name} TRANSFORM_MEMORY 5000")).fails(&["at most"]);
    service.ask(&format!("ALTER STREAM {name} WORKERS 17")).fails(&["at most 16 workers"]);
    service.query(&format!(
        "ALTER STREAM {name} TRANSFORM_MEMORY 512 TRANSFORM_TIMEOUT 20000 LEVEL 2 WORKERS 2"
    ));
    start().succeeds();
    let counts = &service.status(name)["counts"];
    assert_eq!((&counts["levels"], &counts["transactions"]), (&json!([0, 0, 3]), &json!(3)));
}

#[test]
fn a_check_applies_the_policy_and_a_test_refuses_a_mistake() {
    for (statement, cause) in [
        ("LOAD CSV FROM 'file:///x' AS row CREATE (:Row)", "the statement is refused"),
        ("CREATE (:A {id: missing})", "`missing`"),
        ("CREATE (:A", "the statement ends"),
    ] {
        let message = format!("query {statement}");
        let service = Service::new();
        let topic = Topic::with([&message]);
        create(&service, &topic, "guest.obey", &[]).succeeds();
        service.sluicebox(&["stream", "check", &topic.name]).fails(&["offset 0", cause]);
        service.test(&guest("obey"), &[&message], &[]).fails(&["line 1", cause]);
    }
}

#[test]
fn a_refused_kafka_setting_is_named_without_its_value() {
    let service = Service::new();
    let topic = Topic::new(1);
    for key in ["sasl.jaas.config", "sasl.pasword", "security.protocol"] {
        let setting = format!("--kafka={key}=hunter2");
        for refused in [
            create(&service, &topic, "messages.messages", &[&setting]),
            service.sluicebox(&["connection", "create", "k", "kafka://127.0.0.1:19092", &setting]),
            service.run(&topic.url, &wasm("messages"), &[&setting]),
        ] {
            assert!(!refused.fails(&[key]).stderr.contains("hunter2"));
        }
    }
}
