//! A stream carries on only where it is the same stream, and is not lost by a change of name.

use crate::support::kafka::{KAFKA, Topic};
use crate::support::service::{Feed, Service};
use crate::support::*;

fn run(world: &World, from: &str, label: &str, more: &[&str]) -> Finished {
    let query = format!("--set=query=CREATE (:{label} {{n: 10 / event}})");
    world.run(from, "builtin.cypher", &[&[&*query], more].concat())
}

#[test]
fn another_transform_on_the_same_topic_needs_a_name() {
    let world = World::embedded();
    let topic = Topic::with([1]);
    run(&world, &topic.url, "A", &[]).succeeds();
    topic.send(0, [2]);
    let ways = ["give a new --name", &format!("give --name {}", topic.name)];
    run(&world, &topic.url, "B", &[]).fails(&["other settings"]).says(&ways);
    world.run(&topic.url, &wasm("messages"), &[]).fails(&["another transform, builtin.cypher"]);
    run(&world, &topic.url, "B", &["--name=b"]).succeeds();
    run(&world, &topic.url, "C", &["--name", &topic.name]).succeeds();
    run(&world, &topic.url, "C", &[]).succeeds();
    let labels = "MATCH (n) WITH labels(n)[0] AS label ORDER BY label RETURN collect(label)";
    assert_eq!(world.value(labels), json!(["A", "B", "B", "C"]));
}

#[test]
fn an_edited_module_and_a_template_mended_after_a_failure_carry_on() {
    let world = World::embedded();
    let topic = Topic::with([1, 0]);
    run(&world, &topic.url, "A", &[]).fails(&["offset 1"]);
    world.run(&topic.url, "builtin.cypher", &["--set=query=CREATE (:A)"]).succeeds();
    assert_eq!(world.count(), 2);

    let module = std::fs::read(wasm("messages")).unwrap();
    // A custom section makes it another file.
    for (lines, edit) in [(&["a"][..], &b""[..]), (&["a", "b"], b"\0\x02\x01x")] {
        let edited = world.file("own.wasm", [&module, edit].concat());
        world.run(&world.lines("log", lines), &edited, &[]).succeeds();
    }
    assert_eq!(world.payloads(), json!(["a", "b"]));
}

#[test]
fn adding_a_topic_does_not_write_the_others_again() {
    for make in [Feed::kafka, Feed::pulsar] {
        let world = World::embedded();
        let old = make();
        let new = make();
        old.send([1]);
        new.send([2]);
        let both = format!("{},{}", old.url(), new.name());
        run(&world, old.url(), "A", &[]).succeeds();
        run(&world, &both, "A", &[]).fails(&[&format!("give --name {}.", old.name())]);
        run(&world, &both, "A", &["--name", old.name()]).succeeds();
        assert_eq!(world.count(), 2);
    }
}

#[test]
fn a_renamed_file_carries_on_and_another_starts_afresh() {
    let world = World::embedded();
    let files = [("a", &["1"][..]), ("b", &["1", "2"]), ("a", &["1", "2", "3"]), ("c", &["4"])];
    for (name, lines) in files {
        world.run(&world.lines(name, lines), &wasm("messages"), &["--name=log"]).succeeds();
    }
    assert_eq!(world.payloads(), json!(["1", "2", "3", "4"]));
}

#[test]
fn until_end_starts_a_new_stream_at_the_beginning() {
    for make in [Feed::kafka, Feed::pulsar] {
        let world = World::embedded();
        let feed = make();
        feed.send(["a"]);
        world.run_by_default(feed.url(), &[]).succeeds();
        assert_eq!(world.payloads(), json!(["a"]));
    }
}

#[test]
fn a_stream_that_is_dropped_or_regrouped_keeps_each_topics_position() {
    let service = Service::new();
    let a = Topic::with(["a"]);
    let b = Topic::with(["b"]);
    let name = &a.name;
    let create = |clauses: &str| {
        let topics = format!("TOPICS {}, {}", a.name, b.name);
        service.query(&format!(
            "CREATE STREAM {name} {topics} TRANSFORM messages.messages START AT BEGINNING {clauses}"
        ));
        service.query(&format!("START STREAM {name}"));
    };
    create(&format!("CONSUMER_GROUP own{}", a.name));
    service.await_payloads(&["a", "b"]);
    service.query(&format!("DROP STREAM {name}"));
    a.send(0, ["c"]);
    create("");
    service.await_payloads(&["a", "b", "c"]);

    service.query(&format!("ALTER STREAM {name} TOPICS {0} CONSUMER_GROUP other{0}", a.name));
    b.send(0, ["d"]);
    service.query(&format!("ALTER STREAM {name} TOPICS {}, {}", a.name, b.name));
    service.await_payloads(&["a", "b", "c", "d"]);
}

#[test]
fn a_services_stream_carries_on_after_a_wipe_as_memgraphs_does() {
    let service = Service::new();
    let topic = Topic::new(1);
    let name = &topic.name;
    let create = format!(
        "CREATE STREAM {name} TOPICS {name} TRANSFORM messages.messages BOOTSTRAP_SERVERS '{KAFKA}'"
    );
    let group = kafka::consumer(&topic.group);
    service.query(&format!("{create}; START STREAM {name}"));
    for (offset, restart) in
        [(1, String::new()), (2, format!("; DROP STREAM {name}; {create}; START STREAM {name}"))]
    {
        topic.send(0, ["old"]);
        wait_until("the group has the offset", || topic.offsets(&group) == [2 * offset - 1]);
        service.query(&format!("{WIPE}{restart}"));
        topic.send(0, ["new"]);
        service.await_payloads(&["new"]);
    }
}
