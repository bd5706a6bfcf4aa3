//! Only the guilty messages become dead letters, and nothing of them is lost.

use std::sync::{Arc, Barrier};

use rdkafka::consumer::Consumer;
use rdkafka::message::{Header, Headers, Message, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer};

use crate::support::kafka::{self, Topic, consumer, producer};
use crate::support::proxy::{self, Fate};
use crate::support::pulsar::PulsarTopic;
use crate::support::service::Feed;
use crate::support::*;

const DEAD: [&str; 2] = ["--on-error", "dead-letter"];
const DIVIDE: &str = "query=CREATE (:Item {id: event.id, share: 100 / event.parts})";

fn item(id: usize, parts: u8) -> String {
    json!({"id": id, "parts": parts}).to_string()
}

fn divide(world: &World, from: &str, more: &[&str]) -> Finished {
    world.run(from, "builtin.cypher", &[&["--set", DIVIDE][..], &DEAD, more].concat())
}

fn letters(world: &World, stream: &str, field: &str) -> Json {
    let listed = world.sluicebox(&["dead-letter", "list", stream, "--json", "--limit", "9999"]);
    listed.rows().iter().map(|letter| letter[field].clone()).collect()
}

#[test]
fn each_stage_makes_a_dead_letter_of_only_its_message_and_the_rest_keep_their_order() {
    let count = "query MERGE (c:Count) WITH c, coalesce(c.log, '') AS log SET c.log = log + ";
    let bad = [
        ("reject", "transform"),
        ("panic", "transform"),
        ("loop", "transform"),
        ("query LOAD CSV FROM 'x' AS r CREATE ()", "policy"),
        ("query CREATE ({n: 1 / 0})", "graph"),
        ("query MATCH (h:Hub) DELETE h", "graph"),
    ];
    for world in World::both() {
        for function in ["obey", "obey_all", "twice"] {
            world.query(WIPE);
            world.query("CREATE (:Hub)-[:TO]->(:Spoke)");
            let lines = (0..300)
                .map(|n| if n % 50 == 7 { bad[n / 50].0.into() } else { format!("{count}'{n},'") });
            let more = [&DEAD[..], &["--transform-timeout", "300"]].concat();
            world
                .run(&world.lines("m", lines), &guest(function), &more)
                .succeeds()
                .says(&["6 dead letters"]);

            let repeats = if function == "twice" { 2 } else { 1 };
            let log: String =
                (0..300).filter(|n| n % 50 != 7).map(|n| format!("{n},").repeat(repeats)).collect();
            assert_eq!(world.value("MATCH (c:Count) RETURN c.log"), log);
            assert_eq!(letters(&world, "m", "id"), json!(["8", "58", "108", "158", "208", "258"]));
            assert_eq!(letters(&world, "m", "stage"), json!(bad.map(|(_, stage)| stage)));
            assert_eq!(world.count(), 3);
        }
    }
}

#[test]
fn one_in_ten_thousand_takes_a_few_dozen_tries() {
    let script = "import mgp\n@mgp.transformation\ndef t(all):\n    print('a try')\n    \
        return [mgp.Record(query='CREATE (:N {n: 1 / $n})', parameters={'n': int(all.message_at(i).payload())}) for i in range(all.total_messages())]";
    for bad in ["x", "0"] {
        let world = World::embedded();
        let file = world.lines("m", (0..10_000).map(|n| if n == 6543 { bad } else { "1" }));
        let more = [&DEAD[..], &["--batch-size", "10000", "--batch-interval", "60000"]].concat();
        let log = world.run(&file, &world.file("t.py", script), &more).succeeds().stderr;
        assert!((2..50).contains(&log.matches("a try").count()), "{log}");
        assert_eq!((world.count(), letters(&world, "m", "id")), (9999, json!(["6544"])));
    }
}

#[test]
fn a_cache_in_the_transform_hides_no_write_of_a_dead_letter() {
    let script = "const seen = new Set(); export function t(m) { const [id, bad] = m.text().split(' '); \
        if (seen.has(id)) return; seen.add(id); if (bad) throw Error(bad); return { query: 'MERGE (:N {id: $id})', parameters: { id } }; }";
    let world = World::embedded();
    world
        .run(&world.lines("m", ["a oops", "a", "b"]), &world.file("t.js", script), &DEAD)
        .succeeds();
    assert_eq!(world.count(), 2);
}

#[test]
fn a_letter_keeps_its_message_and_goes_to_the_topic_with_connects_headers() {
    let world = World::neo4j();
    let topic = Topic::with([item(1, 1)]);
    let dead = Topic::new(1);
    let sender = producer(&[]);
    let headers = OwnedHeaders::new().insert(Header { key: "h", value: Some(b"\xff") });
    sender
        .send(
            BaseRecord::to(&topic.name)
                .key("k")
                .payload(b"\xfe{")
                .headers(headers)
                .timestamp(1_700_000_000_000),
        )
        .unwrap();
    sender.flush(kafka::WAIT).unwrap();
    divide(&world, &topic.url, &["--dead-letter-topic", &topic.name])
        .fails(&["come round for ever"]);
    divide(
        &world,
        &topic.url,
        &["--dead-letter-topic", &dead.name, "--dead-letter-log", "message"],
    )
    .succeeds()
    .says(&["a dead letter, from topic", "offset 1: ", "The message: \u{fffd}{"]);

    let shown =
        world.sluicebox(&["dead-letter", "show", &topic.name, "1", "--json"]).rows().remove(0);
    assert_eq!(
        (&shown["id"], &shown["stage"]),
        (&json!(format!("{}:0=1", topic.name)), &json!("decode"))
    );
    assert_eq!(
        shown["message"],
        json!({
            "timestamp": 1_700_000_000_000i64,
            "key": {"text": "k", "base64": "aw=="},
            "payload": {"text": "\u{fffd}{", "base64": "/ns="},
            "headers": [["h", {"text": "\u{fffd}", "base64": "/w=="}]],
        })
    );

    let reader = consumer("nobody");
    reader.assign(&dead.at(0)).unwrap();
    let copy = reader.poll(kafka::WAIT).unwrap().unwrap();
    assert_eq!((copy.key(), copy.payload()), (Some(&b"k"[..]), Some(&b"\xfe{"[..])));
    let header = |name: &str| {
        copy.headers()
            .unwrap()
            .iter()
            .find(|header| header.key.ends_with(name))
            .unwrap()
            .value
            .unwrap()
    };
    assert_eq!(
        ["h", "errors.topic", "errors.offset", "errors.stage"].map(header),
        [&b"\xff"[..], topic.name.as_bytes(), b"1", b"VALUE_CONVERTER"]
    );
}

#[test]
fn pulsar_gets_its_letters_too() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    let dead = PulsarTopic::new(0);
    world.run(&dead.url, &guest("describe"), &[]).succeeds();
    topic.send("", "NONE", 3, [item(1, 1), item(2, 0), item(3, 1)]);
    divide(&world, &topic.url, &["--dead-letter-topic", &dead.name]).succeeds();
    world.run(&dead.url, &guest("describe"), &[]).succeeds();
    assert_eq!(
        world.value("MATCH (m:Message) RETURN [m.key, m.last, size(m.headers)]"),
        json!(["k", "v", 11])
    );
    let id = letters(&world, &topic.name, "id")[0].clone();
    assert!(id.as_str().unwrap().ends_with(":0:1"), "{id}");
    world.sluicebox(&["stream", "seek", &topic.name, "--offset", id.as_str().unwrap()]).succeeds();
    assert_eq!(letters(&world, &topic.name, "id"), json!([id]));
    world.run(&topic.url, &wasm("messages"), &["--name", &topic.name]).succeeds();
    assert_eq!(letters(&world, &topic.name, "id"), json!([]));
}

#[test]
fn a_letter_and_its_position_commit_together_and_a_failing_topic_blocks_both() {
    let mut world = World::neo4j();
    let topic = Topic::with([item(1, 1), "bad".into()]);
    let turn = Arc::new(Barrier::new(2));
    let start = |world: &World, more: &[&str]| {
        world.start(&topic.url, "builtin.cypher", &[&["--set", DIVIDE][..], &DEAD, more].concat())
    };
    let blocked = Topic::too_small();
    let mut running = start(&world, &["--dead-letter-topic", &blocked.name]);
    running.wait_for_log("cannot send dead letters");
    running.interrupt().succeeds();
    assert_eq!(letters(&world, &topic.name, "id"), json!([]));

    let held = turn.clone();
    let direct = world.to.replace(proxy::at(b"_SluiceboxDeadLetter, d", move || {
        held.wait();
        held.wait();
        Fate::Pass
    }));
    let running = start(&world, &[]);
    turn.wait();
    drop(running);
    turn.wait();
    world.to = direct;
    assert_eq!(letters(&world, &topic.name, "id"), json!([]));
    divide(&world, &topic.url, &[]).succeeds();
    assert_eq!((world.count(), letters(&world, &topic.name, "stage")), (1, json!(["decode"])));
}

#[test]
fn retries_apply_each_letter_once_and_keep_those_that_fail_again() {
    for world in World::both() {
        let _graph = world.hold();
        let lines =
            (0..600).map(|id| if id == 5 { "bad".into() } else { item(id, (id % 3) as u8) });
        divide(&world, &world.lines("m", lines), &[]).succeeds();
        assert_eq!(world.count(), 399);
        let retry = |more: &[&str]| {
            let mended =
                ["--transform", "builtin.cypher", "--set", "query=CREATE (:Item {id: event.id})"];
            Running::start(
                world.command(&[&["dead-letter", "retry", "m"][..], more, &mended].concat()),
            )
        };
        let preview =
            retry(&["1", "4", "--preview"]).finish().succeeds().says(&["after any newer messages"]);
        assert!(preview.stdout.contains("nodes-created=2") && world.count() == 399, "{preview:?}");
        let preview =
            retry(&["1", "6", "--preview"]).finish().fails(&["would fail again", "line 6"]);
        assert!(preview.stdout.contains("nodes-created=1"), "{preview:?}");
        assert!(
            retry(&["1"])
                .finish()
                .succeeds()
                .stdout
                .contains("Wrote 1 dead letter, after any newer messages")
        );
        retry(&["1"]).finish().fails(&["there is no dead letter 1"]);

        for racing in [(); 3].map(|()| retry(&[])) {
            racing.finish();
        }
        retry(&[]).finish().fails(&["1 dead letter failed again", "line 6"]);
        assert_eq!(
            world.value("MATCH (i:Item) RETURN [count(i), count(DISTINCT i.id)]"),
            json!([599, 599])
        );
        world.sluicebox(&["dead-letter", "drop", "m"]).fails(&["--all"]);
        assert_eq!(
            world.sluicebox(&["dead-letter", "drop", "m", "--all", "--json"]).rows(),
            [json!({"dropped": 1})]
        );
        assert_eq!(letters(&world, "m", "id"), json!([]));
    }
}

#[test]
fn a_letter_goes_only_when_its_message_is_read_again() {
    for world in World::both() {
        let topic = Topic::with(["bad"; 4]);
        let id = |offset| format!("{}:0={offset}", topic.name);
        divide(&world, &topic.url, &[]).succeeds();
        for place in ["--offset=2", "--end"] {
            world.sluicebox(&["stream", "seek", &topic.name, place]).succeeds();
            assert_eq!(letters(&world, &topic.name, "id"), json!([0, 1, 2, 3].map(id)));
        }
        topic.commit(&topic.group, 1);
        world.run(&topic.url, &wasm("messages"), &["--name", &topic.name]).succeeds();
        assert_eq!((world.count(), letters(&world, &topic.name, "id")), (3, json!([id(0)])));
    }
}

#[test]
fn a_seek_in_a_replaced_file_does_not_pass_the_letters_of_the_old_one() {
    let world = World::embedded();
    divide(&world, &world.lines("log", ["bad"]), &[]).succeeds();
    world.lines("log", [item(1, 1)]);
    world.sluicebox(&["stream", "seek", "log", "--beginning"]).fails(&["Retry or drop them first"]);
    world.sluicebox(&["dead-letter", "drop", "log", "--all"]).succeeds();
    world.sluicebox(&["stream", "seek", "log", "--beginning"]).succeeds();
}

#[test]
fn skip_makes_a_dead_letter_of_just_the_message_that_stopped_the_stream() {
    for world in World::both() {
        let file = world.lines("m", ["a", "reject", "panic", "b"]);
        let skip = || world.sluicebox(&["stream", "skip", "m"]);
        for line in ["line 2", "line 3"] {
            world.run(&file, &guest("obey"), &[]).fails(&[line, "sluicebox stream skip m"]);
            assert!(skip().succeeds().stdout.contains(line));
            skip().fails(&["none to skip"]);
        }
        world.run(&file, &guest("obey"), &[]).succeeds();
        assert_eq!((world.count(), letters(&world, "m", "id")), (2, json!(["2", "3"])));
    }
}

#[test]
fn a_stream_of_nearly_all_dead_letters_stops_and_loses_nothing() {
    for (world, bad) in World::both().zip(["bad".into(), item(0, 0)]) {
        let file = world
            .lines("m", (0..1500).map(|n| if n % 100 == 0 { item(n, 1) } else { bad.clone() }));
        divide(&world, &file, &["--batch-size", "100", "--dead-letter-limit", "500"])
            .fails(&["nearly all", "dead-letter list m"]);
        // A letter that was slow to find counts for more, so a busy machine stops sooner.
        assert!((1..700).contains(&letters(&world, "m", "id").as_array().unwrap().len()));
        divide(&world, &file, &["--dead-letter-limit", "0"]).succeeds();
        assert_eq!(
            (world.count(), letters(&world, "m", "id").as_array().unwrap().len()),
            (15, 1485)
        );
    }
}

#[test]
fn a_match_that_finds_nothing_is_counted_or_a_dead_letter() {
    let link = |id| json!({"query": "MATCH (n:N {id: $id}) CREATE (n)-[:HAS]->(:Part)", "parameters": {"id": id}});
    let node = |id| json!({"query": "MERGE (:N {id: $id})", "parameters": {"id": id}});
    let harmless = [
        "MATCH (n:N {id: 9}) DETACH DELETE n",
        "OPTIONAL MATCH (n:N {id: 9}) SET n.x = 1",
        "MATCH (n:N {id: 1}) WHERE n.id > 5 SET n.x = 1",
    ];
    let messages =
        [&[link(1), node(1), link(1), link(2)][..], &harmless.map(|query| json!({"query": query}))]
            .concat();
    for world in World::both() {
        let file = world.lines("m", &messages);
        let statements = wasm("statements");
        let counted = world
            .run(&file, &statements, &["--json"])
            .says(&["in 2 statements, a MATCH found nothing"]);
        assert_eq!(counted.rows()[0]["unmatched"], 2);
        world.query(WIPE);

        world.run(&file, &statements, &["--on-unmatched", "dead-letter"]).succeeds();
        assert_eq!(
            (letters(&world, "m", "id"), letters(&world, "m", "stage")),
            (json!(["1", "4"]), json!(["match", "match"]))
        );
        world
            .sluicebox(&["dead-letter", "retry", "m", "--transform", &statements])
            .fails(&["line 4", "found nothing"]);
        assert_eq!((world.count(), letters(&world, "m", "id")), (3, json!(["4"])));
    }
}

#[test]
fn the_service_has_it_all() {
    for (service, feed) in Feed::both() {
        let feed = feed();
        let name = feed.name();
        service.query(
            &feed.fill("CREATE BROKER STREAM @ TOPICS @ TRANSFORM guest.obey; START STREAM @"),
        );
        feed.send(["a", "reject", "panic", "b"]);
        wait_until("it stops", || service.status(name)["state"] == "failed");
        service.sluicebox(&["stream", "skip", name]).succeeds();
        service.query(&feed.fill("ALTER STREAM @ ON ERROR DEAD_LETTER ON UNMATCHED COUNT DEAD_LETTER_LOG EACH DEAD_LETTER_LIMIT 0; START STREAM @"));
        wait_until("all is written", || service.status(name)["counts"]["messages"] == 2);
        assert_eq!(service.status(name)["counts"]["dead_letters"], 1);
        let id = letters(&service, name, "id")[1].clone();
        assert!(
            service
                .sluicebox(&["dead-letter", "show", name, id.as_str().unwrap()])
                .succeeds()
                .stdout
                .contains("payload         panic")
        );

        service
            .sluicebox(&["stream", "alter", name, "--group", "other"])
            .fails(&["has dead letters"]);
        service
            .sluicebox(&["stream", "alter", name, "--transform", "messages.messages"])
            .succeeds();
        assert_eq!(
            service.sluicebox(&["dead-letter", "retry", name, "--json"]).rows()[0]["written"],
            2
        );
        assert_eq!(service.payloads(), json!(["panic", "reject"]));
        assert_eq!(letters(&service, name, "id"), json!([]));
    }
}

#[test]
fn at_least_once_keeps_its_checkpoints_in_the_data_folder() {
    let world = World::neo4j();
    let topic = Topic::with([item(1, 1), item(2, 0), item(3, 1)]);
    let file = world.lines("m", [item(4, 1), "bad".into()]);
    for _ in 0..2 {
        for from in [&topic.url, &file] {
            divide(&world, from, &["--at-least-once"]).succeeds();
        }
    }
    let mended = ["--transform", "builtin.cypher", "--set", "query=CREATE (:Item)"];
    world
        .sluicebox(
            &[&["dead-letter", "retry", &topic.name, "--at-least-once"][..], &mended].concat(),
        )
        .succeeds();
    assert_eq!(
        world.sluicebox(&["dead-letter", "list", "m", "--at-least-once", "--json"]).rows().len(),
        1
    );
    assert_eq!(world.value("MATCH (n) WHERE NOT n:_SluiceboxNone RETURN count(n)"), 4);
    assert_eq!(world.query("SHOW CONSTRAINTS"), [] as [Json; 0]);

    // Another host has only the broker to go by.
    topic.send(0, [item(5, 1)]);
    divide(&world, &topic.url, &["--at-least-once", "--data", &world.path("other")]).succeeds();
    divide(&world, &topic.url, &["--at-least-once"]).succeeds();
    assert_eq!(world.count(), 5);
}
