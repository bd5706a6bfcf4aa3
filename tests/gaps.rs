//! What a broker has deleted, or holds in another form, is never passed over in silence.

use crate::support::kafka::Topic;
use crate::support::pulsar::PulsarTopic;
use crate::support::*;

fn run(world: &World, url: &str, more: &[&str]) -> Finished {
    world.run(url, &wasm("messages"), more)
}

/// Runs the command that the error names, for this stream.
fn follow_advice(world: &World, failed: Finished, name: &str) {
    let advice = failed.stderr.split("`sluicebox ").last().unwrap().split('`').next().unwrap();
    world.sluicebox(&Vec::from_iter(advice.replace("NAME", name).split(' '))).succeeds();
}

fn restored(world: &World) -> World {
    let restored = World::embedded();
    std::fs::remove_dir_all(restored.path("data")).unwrap();
    restored.sluicebox(&["restore", &world.path("backup")]).succeeds();
    restored
}

#[test]
fn pulsar_messages_that_expired_unread_stop_the_stream_and_a_new_ledger_does_not() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    for round in 0..2 {
        topic.send("", "NONE", 1, round * 5..round * 5 + 5);
        run(&world, &topic.url, &[]).succeeds();
        topic.trim();
    }
    topic.send("", "NONE", 1, 10..20);
    topic.expire(&format!("sluicebox.default.{}", topic.name));
    topic.trim();
    topic.send("", "NONE", 1, 20..30);
    let failed = run(&world, &topic.url, &[]).fails(&["the broker has deleted that message"]);
    assert_eq!(world.count(), 10);

    follow_advice(&world, failed, &topic.name);
    run(&world, &topic.url, &[]).succeeds();
    assert_eq!(world.count(), 20);
}

#[test]
fn a_restored_graph_reads_again_what_pulsar_still_has_and_otherwise_stops() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    topic.send("", "NONE", 1, 0..10);
    run(&world, &topic.url, &[]).succeeds();
    world.sluicebox(&["backup", &world.path("backup")]).succeeds();
    topic.send("", "NONE", 1, 10..20);
    run(&world, &topic.url, &[]).succeeds();
    let in_time = restored(&world);
    run(&in_time, &topic.url, &[]).succeeds();
    assert_eq!(in_time.count(), 20);

    topic.trim();
    topic.send("", "NONE", 1, 20..30);
    run(&world, &topic.url, &[]).succeeds();
    topic.trim();
    run(&restored(&world), &topic.url, &[]).fails(&["restored from a backup"]);
}

#[test]
fn at_least_once_goes_by_its_restored_checkpoint_and_not_by_its_group() {
    let world = World::embedded();
    let topic = Topic::with(0..10);
    run(&world, &topic.url, &["--at-least-once"]).succeeds();
    world.sluicebox(&["backup", &world.path("backup")]).succeeds();
    topic.send(0, 10..20);
    run(&world, &topic.url, &["--at-least-once"]).succeeds();
    let restored = restored(&world);
    run(&restored, &topic.url, &["--at-least-once"]).succeeds().says(&["offset 10"]);
    assert_eq!(restored.count(), 20);
}

#[test]
fn pulsar_gives_tombstones_in_a_batch_and_the_compacted_view() {
    let topic = PulsarTopic::new(0);
    let seen = |world: &World| {
        let store =
            "--set=query=CREATE (:Seen {all: __key + '=' + coalesce(toString(event), 'null')})";
        world.run(&topic.url, "builtin.cypher", &[store, "--value-format=text"]).succeeds();
        world.value("MATCH (s:Seen) WITH s ORDER BY s.all RETURN collect(s.all)")
    };
    topic.send_keyed(&["a=1", "b=2", "a=3", "c=", "d=4", "b"]);
    assert_eq!(seen(&World::embedded()), json!(["a=1", "a=3", "b=2", "b=null", "c=", "d=4"]));

    topic.expire(&format!("sluicebox.default.{}", topic.name));
    topic.compact();
    let late = World::embedded();
    assert_eq!(seen(&late), json!(["a=3", "d=4"]));
    topic.send_keyed(&["d", "e=5"]);
    assert_eq!(seen(&late), json!(["a=3", "d=4", "d=null", "e=5"]));
}
