//! Looking at a broker, trying a transform and connecting a draft, over HTTP.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use crate::support::kafka::{KAFKA, KAFKA_WITH_LOGIN, Topic};
use crate::support::pulsar::PULSAR;
use crate::support::service::{Feed, Service};
use crate::support::*;

fn each(list: &Json, pointer: &str) -> Vec<Json> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

fn template(query: &str) -> Json {
    json!({"transform": "builtin.cypher", "settings": {"query": query}})
}

fn with(mut first: Json, more: Json) -> Json {
    first.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    first
}

#[test]
fn a_draft_shows_its_brokers_topics_and_latest_messages_and_moves_nothing() {
    for (service, make) in Feed::both() {
        let feed = make();
        feed.send(1..=25);
        let kind = feed.fill("BROKER").to_lowercase();
        service.call(
            "POST",
            "streams/s",
            json!({"type": kind, "draft": true, "start": "beginning"}),
        );
        let topics = service.call("GET", "streams/s/topics", Json::Null);
        assert!(topics.as_array().unwrap().contains(&json!(feed.name())), "{topics}");
        let samples = service.call("GET", &feed.fill("streams/s/samples?topics=@"), Json::Null);
        let latest: Vec<_> = (16..=25).map(|n| n.to_string()).collect();
        assert_eq!(each(&samples, "/message/payload/text"), latest);

        let rest = json!({"topics": [feed.name()], "transform": "messages.messages"});
        service.call("PATCH", "streams/s", rest);
        let connected = service.call("POST", "streams/s/connect", Json::Null);
        assert_eq!(each(&connected["checks"], "/result"), ["passed"; 6], "{connected}");
        assert_eq!((service.status("s")["state"].clone(), service.count()), (json!("stopped"), 0));
        service.call("POST", "streams/s/start", Json::Null);
        wait_until("all is written", || service.count() == 25);
        assert_eq!(each(&service.call("GET", "streams/s/samples", Json::Null), "/place").len(), 10);
        let size = service.call("GET", "streams/s/graph", Json::Null);
        assert_eq!(size, json!({"nodes": 25, "relationships": 0}));
    }
}

#[test]
fn connecting_names_the_part_that_fails() {
    let service = Service::start(World::embedded(), &[]);
    let topic = Topic::with(["not JSON"]);
    service.call("PUT", "connections/p", json!({"url": PULSAR, "credentials": {"token": "wrong"}}));
    service.call("PUT", "connections/g", json!({"url": format!("bolt://neo4j@{NEO4J}")}));
    let good = with(
        template("CREATE (:A {n: event})"),
        json!({"draft": true, "servers": KAFKA, "topics": [topic.name]}),
    );
    for (change, expected) in [
        (json!({"servers": "127.0.0.1:19096"}), "failed skipped skipped passed passed passed"),
        (
            json!({"type": "pulsar", "servers": null, "connection": "p"}),
            "passed failed skipped passed passed passed",
        ),
        (json!({"topics": ["absent"]}), "passed passed failed passed passed passed"),
        (json!({"transform": "no.such"}), "passed passed passed failed passed passed"),
        (
            json!({"transform": "no.such", "configs": {"sasl.password": "unused"}}),
            "passed warning passed failed passed passed",
        ),
        (json!({"graph": "g"}), "passed passed passed warning failed skipped"),
    ] {
        service.call("PUT", "streams/s", with(good.clone(), change));
        let connected = service.call("POST", "streams/s/connect", Json::Null);
        assert_eq!(
            each(&connected["checks"], "/result"),
            Vec::from_iter(expected.split(' ')),
            "{connected}"
        );
        assert_eq!(service.status("s")["state"], "draft");
    }
}

#[test]
fn a_mask_keeps_a_secret_for_the_same_servers_alone() {
    let service = Service::start(World::embedded(), &[]);
    let configs = json!({"security.protocol": "SASL_PLAINTEXT", "sasl.username": "sluice", "sasl.password": PASSWORD});
    service.call(
        "POST",
        "streams/s",
        json!({"draft": true, "servers": KAFKA_WITH_LOGIN, "configs": configs}),
    );
    let shown = service.call("GET", "streams/s/definition", Json::Null);
    assert!(!shown.to_string().contains(PASSWORD) && shown["group"].is_null(), "{shown}");
    service.call("PUT", "streams/s", with(shown.clone(), json!({"batch_size": 5})));
    assert!(service.call("GET", "streams/s/topics", Json::Null).is_array());
    let (status, refusal) =
        service.http("PUT", "streams/s", with(shown, json!({"servers": KAFKA})));
    assert!(status == 400 && refusal.to_string().contains("Give them again"), "{refusal}");
}

#[test]
fn a_trial_blames_each_message_and_writes_nothing() {
    let service = Service::start(World::embedded(), &[]);
    let trial = |query, given: Json| with(template(query), json!({"messages": {"given": given}}));
    let query = "MERGE (a:A {n: 6 / event}) MERGE (b:B) MERGE (a)-[:TO]->(b)";
    for _ in 0..2 {
        let tried = service.call("POST", "trial", trial(query, json!(["1", "{", "0", "2"])));
        let errors = each(&tried["messages"], "/error");
        assert!(errors[0].is_null() && errors[3].is_null(), "{tried}");
        assert!(
            errors[1].to_string().contains("JSON") && errors[2].to_string().contains("by zero")
        );
        let count = |kind: &str| tried["graph"][kind].as_object().unwrap().len();
        assert_eq!((count("nodes"), count("relationships"), service.count()), (3, 2, 0));
    }
    let long = format!("CREATE (:A {{n: event}}) /* {} */", "x".repeat(900_000));
    let tried = service.call("POST", "trial", trial(&long, json!(vec!["1"; 40])));
    assert!(tried["messages"][39]["error"].as_str().unwrap().contains("too large to show"));
    let topic = Topic::with(0..40);
    let rest = json!({"servers": KAFKA, "topics": [topic.name], "group": topic.group, "start": "beginning", "batch_size": 40, "batch_interval": 60_000});
    service.call("POST", "streams/s", with(template(&long), rest));
    service.sluicebox(&["stream", "check", "s"]).fails(&["too much to show"]);

    let refused = |trial| service.http("POST", "trial", trial).1["error"].to_string();
    assert!(refused(trial(query, json!(vec!["1"; 101]))).contains("at most 100"));
    assert!(
        refused(trial("LOAD CSV FROM 'file:///x' AS row CREATE (:A)", json!(["1"])))
            .contains("LOAD")
    );
}

#[test]
fn a_stream_that_writes_nothing_says_so_until_it_does() {
    for mut world in World::both() {
        let to = world.to.take().map(|to| format!("--to={to}"));
        let service = Service::start(world, &Vec::from_iter(to.as_deref()));
        let topic = Topic::with(["1"]);
        let rest = json!({"servers": KAFKA, "topics": [topic.name], "start": "beginning"});
        service.call(
            "POST",
            "streams/s",
            with(template("MATCH (a:A {id: event}) CREATE (a)-[:R]->(:B)"), rest),
        );
        if to.is_some() {
            let command = json!(["CREATE INDEX IF NOT EXISTS FOR (n:A) ON (n.id)"]);
            assert_eq!(
                service.call("POST", "streams/s/connect", Json::Null)["missing_indexes"],
                command
            );
            assert_eq!(service.call("POST", "streams/s/indexes", Json::Null), command);
            assert_eq!(service.call("POST", "streams/s/indexes", Json::Null), json!([]));
        }
        service.call("POST", "streams/s/start", Json::Null);
        let notice_after = |messages: u64| {
            wait_until("it has read them", || {
                service.status("s")["counts"]["messages"] == messages
            });
            service.status("s")["notice"].as_str().map(String::from)
        };
        assert!(notice_after(1).unwrap().contains("a MATCH finds nothing"));
        service.query("CREATE (:A {id: 1})");
        // One is written by itself, and many are folded.
        let mut sent = 1;
        for (id, count, says_so) in [(1, 1, false), (2, 900, true), (1, 900, false)] {
            topic.send(0, vec![id; count]);
            sent += count as u64;
            assert_eq!(notice_after(sent).is_some(), says_so, "{count} of {id}");
        }
    }
}

#[test]
fn an_upload_is_given_up_when_its_client_leaves_during_the_build() {
    let service = Service::start(World::embedded(), &[]);
    let script = "export function f() { return { query: 'CREATE (:Seen)' }; }";
    let address = service.address("HTTP").replace("http://", "");
    let mut client = TcpStream::connect(&address).unwrap();
    let head = format!(
        "PUT /v1/modules/m?script=m.js HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {}\r\n\
         Content-Length: {}\r\nExpect: 100-continue\r\n\r\n",
        service.token(),
        script.len()
    );
    client.write_all(head.as_bytes()).unwrap();
    // This answer shows that the upload has begun.
    let answer = BufReader::new(&client).lines().next().unwrap().unwrap();
    assert_eq!(answer, "HTTP/1.1 100 Continue");
    client.write_all(script.as_bytes()).unwrap();
    drop(client);

    let last_entry = || service.call("GET", "audit", Json::Null).as_array()?.last().cloned();
    wait_until("it has ended", || last_entry().is_some_and(|it| it["action"] == "upload module"));
    assert_eq!(last_entry().unwrap()["outcome"], "failed");
    assert_eq!(service.call("GET", "modules", Json::Null), json!([]));
}
