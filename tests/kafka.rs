//! Kafka as a source: what is read, and from where.

use rdkafka::consumer::Consumer;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer};

use crate::support::kafka::*;
use crate::support::*;

#[test]
fn a_message_arrives_whole() {
    let world = World::embedded();
    let topic = Topic::new(2);
    let producer = producer(&[]);
    let headers = [Some(&b"1"[..]), None, Some(b"\xff")]
        .into_iter()
        .fold(OwnedHeaders::new(), |all, value| all.insert(Header { key: "h", value }));
    let record =
        || BaseRecord::<[u8], [u8]>::to(&topic.name).partition(1).timestamp(1_700_000_000_000);
    producer.send(record().key(b"k\0").payload(b"\xfe").headers(headers)).unwrap();
    producer.send(record().key(b"")).unwrap();
    producer.send(record().payload(b"")).unwrap();
    producer.flush(WAIT).unwrap();

    world.run(&topic.url, &guest("describe"), &[]).succeeds();
    let all = world.query("MATCH (m) RETURN m.key AS key, m.payload AS payload, size(m.headers) AS headers, m.last AS last ORDER BY m.offset");
    assert_eq!(
        all,
        [
            json!({"key": "k\\x00", "payload": "\\xfe", "headers": 3, "last": "\\xff"}),
            json!({"key": "", "payload": null, "headers": 0, "last": null}),
            json!({"key": null, "payload": "", "headers": 0, "last": null}),
        ]
    );
    let first = world.value(
        "MATCH (m {offset: 0}) RETURN [m.source, m.topic, m.partition, m.timestamp, m.headers[1]]",
    );
    assert_eq!(first, json!(["kafka", topic.name, 1, 1_700_000_000_000i64, "Some(\"h\")=None"]));
}

#[test]
fn several_topics_are_read_in_partition_order_with_every_codec() {
    let world = World::embedded();
    let first = Topic::new(5);
    let second = Topic::new(1);
    let messages = |log: String| (0..300).map(move |n| json!({"log": log, "n": n}));
    for (number, codec) in (0..).zip(["none", "gzip", "snappy", "lz4", "zstd"]) {
        first.send_with(&producer(&[("compression.type", codec)]), number, messages(codec.into()));
    }
    second.send(0, messages("other".into()));
    let append = "query=MERGE (l:Log {id: event.log}) SET l.all = coalesce(l.all, []) + event.n";
    world
        .run(
            &format!("{},{}", first.url, second.name),
            "builtin.cypher",
            &["--set", append, "--batch-size", "70"],
        )
        .succeeds();
    assert_eq!(
        world.value("MATCH (l:Log) RETURN collect(l.all = range(0, 299))"),
        json!(vec![true; 6])
    );
}

#[test]
fn only_committed_transactions_are_read_and_their_markers_are_passed() {
    let world = World::embedded();
    let topic = Topic::new(1);
    let producer = producer(&[("transactional.id", &topic.name)]);
    producer.init_transactions(WAIT).unwrap();
    for (message, keep) in [("a", true), ("aborted", false), ("b", true), ("aborted", false)] {
        producer.begin_transaction().unwrap();
        topic.send_with(&producer, 0, [message]);
        if keep { producer.commit_transaction(WAIT) } else { producer.abort_transaction(WAIT) }
            .unwrap();
    }
    producer.begin_transaction().unwrap();
    topic.send_with(&producer, 0, ["c"]);
    world.run(&topic.url, &wasm("messages"), &[]).succeeds();
    assert_eq!(world.payloads(), json!(["a", "b"]));
    assert_eq!(topic.offsets(&consumer(&topic.group)), [8]);

    topic.delete_before(8);
    producer.commit_transaction(WAIT).unwrap();
    let mut running = world.start(&topic.url, &wasm("messages"), &[]);
    running.wait_until("the last one is written", |_| world.payloads() == json!(["a", "b", "c"]));
}

#[test]
fn a_new_stream_starts_at_the_end_and_says_so() {
    let world = World::embedded();
    let topic = Topic::with(["old"]);
    let endless = ["run", "--from", &topic.url, "--transform", &wasm("messages")];
    let mut running = Running::start(world.command(&endless));
    running.wait_for_log("about 1 older");
    running.interrupt().succeeds().says(&["--beginning"]);
    topic.send(0, ["new"]);
    world
        .run_by_default(&topic.url, &["--start", "beginning"])
        .succeeds()
        .says(&["--start is only for a new stream"]);
    assert_eq!(world.payloads(), json!(["new"]));

    world
        .run_by_default(
            &topic.url,
            &["--name", &format!("{}2", topic.name), "--kafka", "auto.offset.reset=earliest"],
        )
        .succeeds();
    assert_eq!(world.payloads(), json!(["new", "new", "old"]));
}

#[test]
fn a_group_carries_on_from_another_consumer() {
    let world = World::embedded();
    let topic = Topic::with(["a", "b", "c"]);
    topic.commit(&topic.name, 2);
    world.run(&topic.url, &wasm("messages"), &["--group", &topic.name]).succeeds();
    assert_eq!(world.payloads(), json!(["c"]));
}

#[test]
fn a_wiped_graph_is_noticed_and_filled_only_when_asked() {
    let world = World::embedded();
    let topic = Topic::with(["a", "b"]);
    world.run(&topic.url, &wasm("messages"), &[]).succeeds();
    world.query("MATCH (n) DETACH DELETE n");
    world.run_by_default(&topic.url, &[]).fails(&["wiped", "--start beginning", "--start end"]);
    world.run_by_default(&topic.url, &["--start", "beginning"]).succeeds();
    assert_eq!(world.payloads(), json!(["a", "b"]));
}

#[test]
fn a_partition_that_is_added_starts_at_its_beginning() {
    let world = World::embedded();
    let mut topic = Topic::with(["old"]);
    world.run_by_default(&topic.url, &["--start", "end"]).succeeds();
    topic.grow(2);
    topic.send(1, ["a"]);
    let mut running = Running::start(world.command(&[
        "run",
        "--from",
        &topic.url,
        "--transform",
        &wasm("messages"),
        "--start",
        "end",
    ]));
    running.wait_until("it has read the second", |_| world.count() == 1);
    topic.grow(3);
    topic.send(2, ["b"]);
    running.wait_until("it has read the third", |_| world.payloads() == json!(["a", "b"]));
}

#[test]
fn messages_that_are_gone_stop_the_stream() {
    let world = World::embedded();
    let topic = Topic::with(0..2);
    world.run(&topic.url, &wasm("messages"), &[]).succeeds();
    topic.send(0, 2..9);
    topic.delete_before(5);
    world
        .run(&topic.url, &wasm("messages"), &[])
        .fails(&["partition 0, offset 2: ", "deleted offsets 2 to 4"]);

    topic.recreate();
    for more in [1, 20] {
        topic.send(0, 0..more);
        world.run(&topic.url, &wasm("messages"), &[]).fails(&["created again", "stream seek"]);
    }
    assert_eq!(world.count(), 2);
    world.sluicebox(&["stream", "seek", &topic.name, "--beginning"]).succeeds();
    world.run(&topic.url, &wasm("messages"), &[]).succeeds();
    assert_eq!(world.count(), 23);
}

#[test]
fn two_different_streams_never_split_a_topic() {
    let world = World::embedded();
    let topic = Topic::with(["a"]);
    let mut running = world.start(&topic.url, &wasm("messages"), &[]);
    running.wait_until("it has joined", |_| world.count() == 1);
    let named = ["--name", &topic.name];
    world.run(&topic.url, &guest("describe"), &named).fails(&["only part of the topic"]);
    World::embedded().run(&topic.url, &wasm("messages"), &[]).fails(&["only part of the topic"]);
    running.interrupt().succeeds();
    // It has left the group, so there is no one to wait for.
    World::embedded().run(&topic.url, &wasm("messages"), &[]).succeeds();
}

#[test]
fn a_login_takes_its_password_from_the_environment() {
    let world = World::embedded();
    let topic = Topic::with(["a"]);
    let run = |password| {
        let mut command = world.command(&[
            "run",
            "--from",
            &topic.url.replace(KAFKA, KAFKA_WITH_LOGIN),
            "--transform",
            &wasm("messages"),
        ]);
        command.args([
            "--start=beginning",
            "--until-end",
            "--kafka=security.protocol=SASL_PLAINTEXT",
            "--kafka=sasl.username=sluice",
        ]);
        command.env("SLUICEBOX_KAFKA_SASL_PASSWORD", password);
        Running::start(command).finish()
    };
    assert!(!run("guessed").fails(&["Invalid username or password"]).stderr.contains("guessed"));
    run(PASSWORD).succeeds();
    assert_eq!(world.count(), 1);
}

#[test]
fn a_source_that_cannot_be_used_is_explained() {
    let world = World::embedded();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run = |from: &str, more: &[&str]| world.run(from, &wasm("messages"), more);
    run(&format!("kafka://{closed}/t"), &[]).fails(&[&closed.to_string(), "Connection refused"]);
    run(&format!("kafka://{KAFKA}/absent"), &[]).fails(&["has no topic absent"]);
    run(&format!("kafka://{KAFKA}"), &[]).fails(&["needs a broker and a topic"]);
    run(&format!("kafka://{KAFKA}/^.*"), &[]).fails(&["is not a topic name"]);
    for setting in [
        "plugin.library.paths=x",
        "group.id=x",
        "enable.auto.commit=true",
        "sasl.kerberos.kinit.cmd=x",
    ] {
        run(&format!("kafka://{KAFKA}/t"), &["--kafka", setting]).fails(&["is not allowed"]);
    }
    run(&format!("kafka://{KAFKA}/t"), &["--kafka", "sasl.mechanism=NTLM"])
        .fails(&["must be PLAIN"]);
}

#[test]
fn a_seek_reaches_a_stream_that_is_idle() {
    let world = World::embedded();
    let topic = Topic::with(["a", "b"]);
    let mut running = world.start(&topic.url, &wasm("messages"), &[]);
    running.wait_until("it has written", |_| world.count() == 2);
    world.sluicebox(&["stream", "seek", &topic.name, "--offset", "1"]).succeeds();
    running.wait_until("it has written again", |_| world.payloads() == json!(["a", "b", "b"]));
}

#[test]
fn an_advertised_address_that_cannot_be_reached_is_named() {
    let from = format!("kafka://127.0.0.1:19095/{}", Topic::new(1).name);
    World::embedded().run(&from, &wasm("messages"), &[]).fails(&["127.0.0.1:19096", "advertise"]);
}

#[test]
fn a_running_stream_resumes_after_an_outage_that_outlasts_its_membership() {
    let world = World::embedded();
    let topic = Topic::with(["before"]);
    let broker = proxy::Gate::at("127.0.0.1:19098", "127.0.0.1:19097");
    let from = format!("kafka://{}/{}", broker.address, topic.name);
    let mut run = Running::start(world.command(&[
        "run",
        "--from",
        &from,
        "--transform",
        &wasm("messages"),
        "--start",
        "beginning",
    ]));
    let group = consumer(&topic.group);
    run.wait_until("it writes", |_| topic.offsets(&group) == [1]);

    broker.open(false);
    run.wait_for_log("cannot use Kafka");
    run.wait_until("the broker gives up on it", |_| {
        group.fetch_group_list(Some(&topic.group), WAIT).unwrap().groups()[0].state() == "Empty"
    });
    topic.send(0, ["after"]);
    broker.open(true);
    run.wait_until("it writes again", |_| topic.offsets(&group) == [2]);
    run.interrupt().succeeds();
    assert_eq!(world.count(), 2);
}

#[test]
fn a_host_goes_on_after_the_broker_has_fenced_its_static_member() {
    let world = World::embedded();
    let topic = Topic::with(["a"]);
    let mut running = world.start(&topic.url, &wasm("messages"), &[]);
    running.wait_until("it has written", |_| world.count() == 1);
    let twin = World::embedded();
    std::os::unix::fs::symlink(world.path("data/graphs"), twin.path("data/graphs")).unwrap();
    let copy = ["-r".into(), world.path("data/seats"), twin.path("data")];
    assert!(std::process::Command::new("cp").args(copy).status().unwrap().success());
    let other = twin.start(&topic.url, &wasm("messages"), &[]);
    running.wait_for_log("delete `seats`");
    drop(other);
    topic.send(0, ["b"]);
    running.wait_until("it writes again", |_| world.payloads() == json!(["a", "b"]));
}
