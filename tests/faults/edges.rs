//! One host reads nodes from one topic and their edges from another, through the same faults.

use std::thread::sleep;
use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::brokers::Broker;
use super::{Fault, assert_sound, schedule, take_turn};
use crate::order::by_topic;
use crate::support::*;

const PARTITIONS: usize = 3;
const EACH: usize = 300;

fn keeps_every_edge(name: &str, broker: fn(i32) -> Broker) {
    let _turn = take_turn(name);
    let mut random = StdRng::seed_from_u64(setting("SLUICEBOX_TEST_SEED", 1));
    let mut nodes = broker(PARTITIONS as i32);
    let edges = nodes.another_topic(PARTITIONS as i32);
    let world = World::embedded();
    let url = format!("{},{}", nodes.url(), edges.name());
    let settings = by_topic(nodes.name(), edges.name());
    let settings = Vec::from_iter(settings.iter().map(String::as_str));
    let start = || world.start(&url, "builtin.by_topic", &settings);
    let written = || {
        let asked = world.sluicebox(&["query", "--json", "MATCH (t:Thing) RETURN count(t) AS n"]);
        serde_json::from_str::<Json>(&asked.stdout).ok()?["n"].as_u64()
    };
    let mut host = start();
    let mut sent = 0;
    for fault in schedule(setting("SLUICEBOX_TEST_FAULTS", 10) as usize, &mut random) {
        // Each edge is in another partition than its node.
        let messages = |key: &str, shift: usize| {
            let of = |partition| {
                (0..EACH).map(move |n| sent + n * PARTITIONS + (partition + shift) % PARTITIONS)
            };
            (0..PARTITIONS)
                .map(|it| of(it).map(|id| json!({key: id}).to_string()).collect())
                .collect()
        };
        nodes.send(messages("id", 0));
        edges.send(messages("of", 1));
        sent += EACH * PARTITIONS;
        sleep(Duration::from_millis(random.random_range(0..120)));
        match fault {
            Fault::Kill | Fault::Leave | Fault::StaleClaim => {
                host.signal(if fault == Fault::Leave { "TERM" } else { "KILL" });
                assert_sound(std::mem::replace(&mut host, start()));
            }
            Fault::Freeze | Fault::LongFreeze => {
                host.signal("STOP");
                sleep(Duration::from_millis(random.random_range(0..400)));
                host.signal("CONT");
            }
            Fault::CutGraph | Fault::DelayGraph | Fault::RestartGraph => _ = host.kill_children(),
            Fault::CutBroker => nodes.cut(),
            Fault::RestartBroker => nodes.restart(),
        }
        // It leaves the latest round unwritten, for the next fault to meet.
        wait_until("the stream gets on", || {
            if host.has_ended() {
                assert_sound(std::mem::replace(&mut host, start()));
            }
            written() >= Some((sent - EACH * PARTITIONS) as u64)
        });
    }
    wait_until("every edge is written", || written() >= Some(sent as u64));
    let counts = world.value("MATCH (p:Person)-[r]->() RETURN [count(DISTINCT p), count(r)]");
    assert_eq!(counts, json!([sent, sent]));
}

#[test]
#[ignore = "restarts servers: make faults"]
fn from_kafka() {
    keeps_every_edge("Kafka", Broker::kafka);
}

#[test]
#[ignore = "restarts servers: make faults"]
fn from_pulsar() {
    keeps_every_edge("Pulsar", Broker::pulsar);
}
