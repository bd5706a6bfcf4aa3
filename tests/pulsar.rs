//! Pulsar as a source.

use std::time::Duration;

use crate::support::proxy::Gate;
use crate::support::pulsar::{PULSAR, PulsarTopic};
use crate::support::*;

#[test]
fn partitions_and_topics_are_read_in_order_with_every_codec() {
    let world = World::embedded();
    let first = PulsarTopic::new(5);
    let second = PulsarTopic::new(0);
    let messages = |log: String| (0..300).map(move |n| json!({"log": log, "n": n}));
    for (number, codec) in ["NONE", "LZ4", "ZLib", "ZSTD", "SNAPPY"].into_iter().enumerate() {
        first.send(&format!("-partition-{number}"), codec, 40, messages(codec.into()));
    }
    second.send("", "SNAPPY", 1, messages("single".into()));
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
fn a_stream_that_stops_inside_a_producers_batch_carries_on_there() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    let subscription = format!("sluicebox.default.{}", topic.name);
    topic.send("", "LZ4", 3, ["a", "b", "c", "d", "reject", "e"]);
    world.run(&topic.url, &guest("obey"), &[]).fails(&[
        &format!("topic persistent://public/default/{}, partition 0, message ", topic.name),
        ":1:1: ",
    ]);
    assert_eq!(world.count(), 4);
    wait_until("only the first batch is acknowledged", || topic.backlog(&subscription) == 1);

    world.run(&topic.url, &guest("describe"), &[]).succeeds();
    let rest = world.query("MATCH (m:Message) RETURN [m.source, m.payload, m.key, m.last, m.offset, m.timestamp > 0] AS m ORDER BY m[4]");
    assert_eq!(
        rest,
        [
            json!({"m": ["pulsar", "reject", "k", "v", 4, true]}),
            json!({"m": ["pulsar", "e", "k", "v", 5, true]})
        ]
    );
    assert_eq!(topic.backlog(&subscription), 1, "the last entry is held");
}

#[test]
fn repeated_kills_leave_each_create_once() {
    let topic = PulsarTopic::new(2);
    (0..2).for_each(|number| {
        topic.send(
            &format!("-partition-{number}"),
            "ZSTD",
            333,
            number * 20_000..(number + 1) * 20_000,
        )
    });
    let world = World::neo4j();
    let written = || world.value("MATCH (m:MESSAGE) RETURN count(m)").as_u64().unwrap();
    for _ in 0..5 {
        let before = written();
        // The limit on the rate keeps a run from getting to the end before its kill.
        world
            .start(&topic.url, &wasm("messages"), &["--batch-size", "250", "--max-rate", "500"])
            .wait_until("it writes again", |_| written() > before);
    }
    assert!(written() < 40_000, "a kill came after the last message");
    world.run(&topic.url, &wasm("messages"), &[]).succeeds();
    assert_eq!(
        world.value("MATCH (m:MESSAGE) RETURN [count(m), count(DISTINCT m.payload)]"),
        json!([40_000, 40_000])
    );
}

#[test]
fn an_empty_topic_ends_at_once_and_later_messages_follow() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    let run = || world.run_by_default(&topic.url, &[]).succeeds();
    run();
    topic.send("", "NONE", 1, ["a"]);
    run();
    run();
    assert_eq!(world.payloads(), json!(["a"]));
}

#[test]
fn a_wiped_graph_does_not_pass_over_unread_messages() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    let run = || world.run_by_default(&topic.url, &[]).succeeds();
    run();
    topic.send("", "NONE", 1, ["earlier", "a"]);
    run();
    topic.send("", "NONE", 2, ["b", "c", "d"]);
    world.query("MATCH (n) DETACH DELETE n");
    run().says(&["carries on from the subscription"]);
    assert_eq!(world.payloads(), json!(["a", "b", "c", "d"]));
}

#[test]
fn a_bad_message_inside_or_at_the_end_of_a_batch_can_be_passed_over() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    topic.send("", "NONE", 4, ["a", "reject", "b", "reject"]);
    for _ in 0..2 {
        let error = world.run(&topic.url, &guest("obey"), &[]).fails(&["stream skip"]).stderr;
        world
            .sluicebox(
                &error.split("sluicebox ").last().unwrap().split_whitespace().collect::<Vec<_>>(),
            )
            .succeeds();
    }
    world.run(&topic.url, &guest("obey"), &[]).succeeds();
    assert_eq!(world.count(), 2);
}

#[test]
fn a_stream_goes_on_after_a_broker_that_is_starting_has_left_it_without_an_answer() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    let gate = Gate::to(PULSAR.trim_start_matches("pulsar://"));
    topic.send("", "NONE", 1, ["before"]);
    let from = format!("pulsar://{}/{}", gate.address, topic.name);
    let mut host = world.start(&from, &wasm("messages"), &[]);
    host.wait_until("the first is written", |_| world.count() == 1);

    gate.open(false);
    host.wait_for_log("cannot use Pulsar");
    gate.delay(Duration::from_secs(3600));
    gate.open(true);
    host.wait_for_log("no answer");
    gate.delay(Duration::ZERO);
    gate.open(true);
    topic.send("", "NONE", 1, ["after"]);
    host.wait_until("the second is written", |_| world.count() == 2);
}
