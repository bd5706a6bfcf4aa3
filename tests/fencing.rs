//! Hosts that freeze, race or die at the worst moment, and graphs and groups that change under them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};

use crate::exactly_once::assert_each_once;
use crate::support::kafka::{Topic, consumer};
use crate::support::proxy::{self, COMMIT, Fate, Gate};
use crate::support::pulsar::PulsarTopic;
use crate::support::*;

const FENCE: &[u8] = b"p.from";
const CLAIM: &[u8] = b"_sluicebox_epoch + 1";

/// A host whose first request with these bytes is held back. It is there once this returns, and
/// meets its fate when the barrier is passed.
fn held(world: &World, from: &str, needle: &'static [u8], fate: Fate) -> (Running, Arc<Barrier>) {
    let turn = Arc::new(Barrier::new(2));
    let is_first = AtomicBool::new(true);
    let holding = turn.clone();
    let address = proxy::at(needle, move || {
        if !is_first.swap(false, Ordering::Relaxed) {
            return Fate::Pass;
        }
        holding.wait();
        holding.wait();
        fate
    });
    let mut command = world.plain_command(&[
        "run",
        "--from",
        from,
        "--transform",
        &wasm("messages"),
        "--start",
        "beginning",
        "--to",
        &address,
    ]);
    command.env("SLUICEBOX_LOG", "sluicebox=debug");
    let running = Running::start(command);
    turn.wait();
    (running, turn)
}

#[test]
fn a_zombie_fails_whole_whether_or_not_its_successor_has_written() {
    for has_written in [false, true] {
        let world = World::neo4j();
        let file = world.lines("numbers", 0..100);
        let (mut zombie, thaw) = held(&world, &file, FENCE, Fate::Pass);
        let (mut successor, write) = held(&world, &file, FENCE, Fate::Pass);
        if has_written {
            write.wait();
            successor.wait_until("it has written", |_| world.count() == 100);
        }
        thaw.wait();
        zombie.wait_for_log("checkpoint has changed");
        zombie.wait_until("all is written", |_| world.count() >= 100);
        if !has_written {
            write.wait();
            successor.wait_for_log("checkpoint has changed");
        }
        assert_each_once(&world, 100);
    }
}

#[test]
fn a_late_claim_only_makes_the_owner_claim_again() {
    let world = World::neo4j();
    let topic = Topic::with(0..100);
    let (late, claim) = held(&world, &topic.url, CLAIM, Fate::Pass);
    late.signal("STOP");
    let mut owner = world.start(&topic.url, &wasm("messages"), &[]);
    owner.wait_until("it has taken over", |_| world.count() == 100);
    let epoch = || world.value("MATCH (c:_SluiceboxCheckpoint) RETURN c._sluicebox_epoch");
    let before = epoch();
    claim.wait();
    wait_until("the claim lands", || epoch() != before);
    topic.send(0, 100..200);
    owner.wait_until("it goes on", |_| world.count() >= 200);
    late.signal("CONT");
    topic.send(0, 200..300);
    owner.wait_until("all is written", |_| world.count() >= 300);
    assert_each_once(&world, 300);
}

#[test]
fn a_commit_that_arrives_after_the_host_has_come_back_counts_once() {
    let world = World::neo4j();
    let file = world.lines("numbers", 0..100);
    let (mut host, commit) = held(&world, &file, &COMMIT, Fate::LoseReply);
    let mut next = world.start(&file, &wasm("messages"), &["--until-end"]);
    next.wait_until("its claim waits for the open transaction", |_| {
        world
            .query("SHOW TRANSACTIONS")
            .iter()
            .any(|row| row["status"].as_str().unwrap().starts_with("Blocked"))
    });
    commit.wait();
    assert!(next.finish().succeeds().stdout.starts_with("Committed 0 messages"));
    host.wait_for_log("trying again");
    assert_each_once(&world, 100);
}

#[test]
fn a_broker_offset_that_lags_is_no_reset() {
    let world = World::neo4j();
    let topic = Topic::with(0..100);
    let (host, commit) = held(&world, &topic.url, &COMMIT, Fate::LoseReply);
    wait_until("it has told the broker where it began", || {
        topic.offsets(&consumer(&topic.group)) == [0]
    });
    drop(host);
    commit.wait();
    wait_until("the commit lands", || world.count() > 0);
    world.run(&topic.url, &wasm("messages"), &[]).succeeds();
    assert_each_once(&world, 100);
}

#[test]
fn a_reset_of_the_group_is_honoured_once_unless_a_seek_follows_it() {
    let world = World::embedded();
    let topic = Topic::with(0..10);
    let run = || world.run(&topic.url, &wasm("messages"), &["--json"]);
    run().succeeds();
    for _ in 0..2 {
        topic.reset_with_kafkas_tool("--to-offset 6");
        assert_eq!(run().says(&["from offset 10 to 6"]).rows()[0]["messages"], 4);
        assert_eq!(run().rows()[0]["messages"], 0);
    }
    topic.commit(&topic.group, 0);
    world.sluicebox(&["stream", "seek", &topic.name, "--offset", "9"]).succeeds();
    assert_eq!(run().rows()[0]["messages"], 1);
}

#[test]
fn hosts_that_start_together_make_one_checkpoint() {
    let world = World::neo4j();
    let file = world.lines("numbers", 0..500);
    let hosts = [(); 4]
        .map(|()| world.start(&file, &wasm("messages"), &["--until-end", "--batch-size", "50"]));
    for host in hosts {
        host.finish().succeeds();
    }
    assert_eq!(world.value("MATCH (c:_SluiceboxCheckpoint) RETURN count(c)"), 1);
    assert_each_once(&world, 500);
}

#[test]
fn a_restored_graph_is_filled_again_or_stops_the_stream_if_the_messages_are_gone() {
    let world = World::neo4j();
    let topic = Topic::with(0..100);
    let restore = || {
        world.query(
            "MATCH (c:_SluiceboxCheckpoint) SET c._sluicebox_next = 40 \
             WITH c MATCH (m:MESSAGE) WHERE toInteger(m.payload) >= 40 DELETE m",
        )
    };
    let mut host = world.start(&topic.url, &wasm("messages"), &[]);
    host.wait_until("it has written", |_| world.count() == 100);
    restore();
    topic.send(0, 100..110);
    host.wait_until("it has replayed", |_| world.count() >= 110);
    assert_each_once(&world, 110);
    topic.delete_before(70);
    restore();
    host.finish().fails(&["deleted offsets 40 to 69"]);
}

#[test]
fn a_batch_with_no_statement_moves_the_position() {
    let world = World::neo4j();
    let topic = Topic::with(0..10);
    world.run(&topic.url, &world.file("t.js", "export function t() {}"), &[]).succeeds();
    assert_eq!(world.value("MATCH (c:_SluiceboxCheckpoint) RETURN c._sluicebox_next"), 10);
}

#[test]
fn an_outage_or_a_changed_password_makes_no_dead_letter() {
    let mut world = World::neo4j();
    let topic = Topic::with(0..10);
    let gate = Gate::to(NEO4J);
    let user = |password: &str| {
        format!("CREATE OR REPLACE USER changing SET PASSWORD '{password}' CHANGE NOT REQUIRED")
    };
    world.query(&user(PASSWORD));
    let direct = world.to.replace(format!("bolt://changing@{}", gate.address));
    let mut host = world.start(&topic.url, &wasm("messages"), &["--on-error", "dead-letter"]);
    world.to = direct;
    host.wait_until("it has written", |_| world.count() == 10);
    gate.open(false);
    topic.send(0, 10..20);
    host.wait_for_log("cannot reach");
    world.query("ALTER USER changing SET PASSWORD CHANGE REQUIRED");
    gate.open(true);
    host.wait_for_log("CredentialsExpired");
    world.query("ALTER USER changing SET PASSWORD CHANGE NOT REQUIRED");
    host.wait_until("it resumes", |_| world.count() == 20);
    host.interrupt().succeeds();
}

#[test]
fn a_full_disk_makes_no_dead_letter() {
    let world = World::embedded();
    let topic = Topic::with(0..10);
    let mut host = world.start(&topic.url, &wasm("messages"), &["--on-error", "dead-letter"]);
    host.wait_until("it has written", |_| topic.offsets(&consumer(&topic.group)) == [10]);
    // A limit on file size stands in for the disk. Each new process of the graph inherits it.
    host.limit_file_size("20000");
    assert!(host.kill_children());
    topic.send(0, (10..2000).map(|number| format!("{number:100}")));
    host.wait_until("it has failed twice", |host| host.log().matches("trying again").count() > 2);
    host.limit_file_size("unlimited");
    host.wait_until("it resumes", |_| topic.offsets(&consumer(&topic.group)) == [2000]);
    host.interrupt().succeeds();
    assert_each_once(&world, 2000);
}

#[test]
fn conflicts_stop_the_stream_as_the_flags_say_and_make_no_dead_letter() {
    let mut world = World::neo4j();
    let direct = world.to.replace(proxy::at(&COMMIT, || Fate::Deadlock));
    let flags = [
        "--on-error",
        "dead-letter",
        "--stream-transaction-conflict-retries",
        "2",
        "--stream-transaction-retry-interval",
        "1",
    ];
    world
        .run(&world.lines("m", 0..10), &wasm("messages"), &flags)
        .fails(&["was rolled back 3 times"]);
    world.to = direct;
    assert_eq!(
        world.value("MATCH (n) WHERE NOT n:_Sluicebox OR n:_SluiceboxDeadLetter RETURN count(n)"),
        0
    );
}

#[test]
fn hosts_share_a_pulsar_topic_and_one_takes_over_from_another_that_froze() {
    let world = World::embedded();
    let mut topic = PulsarTopic::new(2);
    let mut sent = 0;
    let mut send = |topic: &PulsarTopic, partitions: i32| {
        for number in 0..partitions {
            topic.send(&format!("-partition-{number}"), "NONE", 1, [sent]);
            sent += 1;
        }
        wait_until("all is written", || world.count() >= sent);
        sent
    };
    let owners =
        || world.value("MATCH (c:_SluiceboxCheckpoint) RETURN count(DISTINCT c._sluicebox_owner)");
    let first = world.start(&topic.url, &wasm("messages"), &[]);
    send(&topic, 2);
    let second = world.start(&topic.url, &wasm("messages"), &[]);
    wait_until("they share it", || owners() == 2);
    topic.grow(4);
    send(&topic, 4);
    second.signal("STOP");
    send(&topic, 4);
    second.signal("CONT");
    wait_until("they share it again", || owners() == 2);
    first.interrupt().succeeds();
    assert_each_once(&world, send(&topic, 4) as i64);
}
