//! Each message is a CREATE with its own number, so a loss or a repeat shows.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::kafka::{Topic, consumer};
use crate::support::proxy::{self, Fate};
use crate::support::*;

#[track_caller]
pub fn assert_each_once(world: &World, count: i64) {
    let found = world
        .query("MATCH (m:MESSAGE) RETURN count(m) AS all, count(DISTINCT m.payload) AS different");
    assert_eq!(found, [json!({"all": count, "different": count})]);
}

fn spread(partitions: i32, each: i32) -> Topic {
    let topic = Topic::new(partitions);
    (0..partitions).for_each(|number| topic.send(number, number * each..(number + 1) * each));
    topic
}

#[test]
fn repeated_kills_leave_each_of_200_000_creates_once() {
    let topic = spread(4, 50_000);
    let mut random = StdRng::seed_from_u64(1);
    for (world, name) in World::both().zip(["embedded", "neo4j"]) {
        let name = format!("{}-{name}", topic.name);
        let group = consumer(&name);
        let acknowledged =
            || topic.offsets(&group).iter().map(|offset| offset.max(&0)).sum::<i64>();
        let mut kills = 0;
        while acknowledged() < 170_000 {
            let goal = acknowledged() + random.random_range(1..10_000);
            let mut running = world.start(&topic.url, &wasm("messages"), &["--group", &name]);
            running.wait_until("it writes again", |_| acknowledged() >= goal);
            kills += 1;
        }
        assert!(kills >= 5, "only {kills} kills");
        world.run(&topic.url, &wasm("messages"), &["--group", &name]).succeeds();
        assert_each_once(&world, 200_000);
        assert_eq!(topic.offsets(&group), [50_000; 4]);
    }
}

#[test]
fn a_commit_of_unknown_outcome_is_settled_by_the_checkpoint() {
    let mut world = World::neo4j();
    let commits = Arc::new(AtomicU32::new(0));
    let counted = commits.clone();
    world.to = Some(proxy::start(move || match counted.fetch_add(1, Ordering::Relaxed) {
        0 | 4 => Fate::Drop,
        1 | 2 => Fate::LoseReply,
        _ => Fate::Pass,
    }));
    world
        .run(
            &world.lines("numbers", 0..3000),
            &wasm("messages"),
            &["--batch-size", "10", "--transaction-size", "500"],
        )
        .succeeds()
        .says(&["trying again"]);
    assert!(commits.load(Ordering::Relaxed) > 5);
    assert_each_once(&world, 3000);
}

#[test]
fn a_host_that_was_replaced_writes_nothing_twice() {
    let world = World::neo4j();
    let file = world.lines("numbers", 0..10);
    let mut frozen = world.start(&file, &wasm("messages"), &[]);
    frozen.wait_until("it has written", |_| world.count() == 10);
    frozen.signal("STOP");

    world.lines("numbers", 0..20);
    world.run(&file, &wasm("messages"), &[]).succeeds();
    world.lines("numbers", 0..30);
    frozen.signal("CONT");
    frozen.wait_until("it has caught up", |_| world.count() >= 30);
    assert!(frozen.interrupt().succeeds().stdout.starts_with("Committed 20 messages"));
    assert_each_once(&world, 30);
}

#[test]
fn two_hosts_share_a_topic_and_one_takes_over() {
    let world = World::neo4j();
    let topic = spread(4, 100);
    let start = || world.start(&topic.url, &wasm("messages"), &[]);
    let mut first = start();
    let second = start();
    first.wait_until("both have joined", |_| {
        let groups = rdkafka::consumer::Consumer::fetch_group_list(
            &consumer("nobody"),
            Some(&topic.group),
            kafka::WAIT,
        )
        .unwrap();
        groups.groups().iter().any(|group| group.state() == "Stable" && group.members().len() == 2)
    });
    (0..4).for_each(|number| topic.send(number, [1000 + number]));
    first.wait_until("all is written", |_| world.count() == 404);
    assert!(!second.interrupt().succeeds().stdout.starts_with("Committed 0 "));

    (0..4).for_each(|number| topic.send(number, [2000 + number]));
    first.wait_until("it has taken over", |_| world.count() == 408);
    assert_each_once(&world, 408);
}

#[test]
fn ctrl_c_finishes_the_open_transaction() {
    let mut world = World::neo4j();
    let turn = Arc::new(Barrier::new(2));
    let held = turn.clone();
    world.to = Some(proxy::start(move || {
        held.wait();
        held.wait();
        Fate::Pass
    }));
    let topic = Topic::with(0..500);
    let mut running = world.start(
        &topic.url,
        &wasm("messages"),
        &["--batch-size", "100", "--batch-interval", "60000"],
    );
    turn.wait();
    running.signal("INT");
    running.wait_for_log("Stopping after the open transaction");
    turn.wait();
    assert!(running.finish().succeeds().stdout.starts_with("Committed 100 messages"));
    assert_each_once(&world, 100);
    assert_eq!(topic.offsets(&consumer(&topic.group)), [100]);
}

#[test]
fn the_embedded_graph_is_started_again_when_it_dies() {
    let world = World::embedded();
    let topic = Topic::with(0..30_000);
    let mut running = world.start(&topic.url, &wasm("messages"), &[]);
    let group = consumer(&topic.group);
    running.wait_until("it writes", |_| topic.offsets(&group)[0] > 0);
    assert!(running.kill_children());
    topic.send(0, 30_000..30_010);
    running.wait_until("it has finished", |_| topic.offsets(&group) == [30_010]);
    running.interrupt().succeeds();
    assert_each_once(&world, 30_010);
}

#[test]
fn an_instance_never_remembers_a_write_that_was_rolled_back() {
    let mut world = World::neo4j();
    let commits = AtomicU32::new(0);
    world.to = Some(proxy::start(move || {
        if commits.fetch_add(1, Ordering::Relaxed) == 0 { Fate::Drop } else { Fate::Pass }
    }));
    world.run(&world.lines("words", ["a", "b", "a", "c"]), &guest("once_each"), &[]).succeeds();
    assert_eq!(world.count(), 3);
}

#[test]
fn a_statement_that_matches_every_node_leaves_the_checkpoints() {
    for world in World::both() {
        let file = world.lines(
            "orders",
            ["a", "query MATCH (n) DETACH DELETE n", "b", "query MATCH (n) SET n = {text: 'c'}"],
        );
        world.run(&file, &guest("obey"), &[]).succeeds();
        assert!(
            world
                .run(&file, &guest("obey"), &[])
                .succeeds()
                .stdout
                .starts_with("Committed 0 messages")
        );
        assert_eq!(world.value("MATCH (n) RETURN collect(n.text)"), json!(["c"]));

        let sly = [
            "query MATCH (n WHERE n.text IS NULL) DELETE n",
            "query MATCH p = (WHERE true) FOREACH (n IN nodes(p) | SET n = {})",
            "query MATCH p = ()-[*0..]-(m) WHERE m.text IS NULL OR false DETACH DELETE m",
            "query UNWIND [(a)-[*0]-(b) | a] AS n WITH n WHERE n.text IS NULL DELETE n",
        ];
        let bookkeeping = "MATCH (n:_Sluicebox) WHERE n._sluicebox_key IS NOT NULL RETURN count(n)";
        for (number, statement) in sly.into_iter().enumerate() {
            let before = world.value(bookkeeping).as_u64().unwrap();
            let ran =
                world.run(&world.lines(&format!("sly{number}"), [statement]), &guest("obey"), &[]);
            assert!(ran.code == Some(0) || ran.stderr.contains("any node fits"), "{ran:?}");
            assert_eq!(world.value(bookkeeping), before + 1, "{statement}");
        }
    }
}

#[test]
fn a_dynamic_label_cannot_forge_a_checkpoint() {
    let world = World::neo4j();
    let labelled = ["query CREATE (n:$('A')) SET n:$(['B', 'C'])"];
    world.run(&world.lines("fair", labelled), &guest("obey"), &[]).succeeds();
    assert_eq!(world.value("MATCH (n:A:B:C) RETURN count(n)"), 1);
    let forged = ["query CREATE (:$('_Sluice' + 'box'))"];
    world
        .run(&world.lines("sly", forged), &guest("obey"), &[])
        .fails(&["line 1: the graph refused it"]);
}
