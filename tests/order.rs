//! A host takes its partitions' messages in timestamp order.

use rdkafka::producer::{BaseRecord, Producer};

use crate::support::kafka::{Topic, WAIT, producer};
use crate::support::service::Feed;
use crate::support::*;

/// A message with `of` is an edge, which is lost if it comes before its node.
const NODES_AND_EDGES: [&str; 2] = [
    "CREATE (:Person {id: event.id})",
    "MATCH (p:Person {id: event.of}) CREATE (p)-[:OWNS]->(:Thing)",
];

pub fn by_topic(nodes: &str, edges: &str) -> Vec<String> {
    let settings = |(topic, query)| {
        [format!("--set={topic}.strategy=cypher"), format!("--set={topic}.query={query}")]
    };
    [nodes, edges].into_iter().zip(NODES_AND_EDGES).flat_map(settings).collect()
}

fn start(world: &World, nodes: &Feed, edges: &Feed, more: &[&str]) -> Running {
    let settings = by_topic(nodes.name(), edges.name());
    let options = Vec::from_iter(settings.iter().map(String::as_str).chain(more.iter().copied()));
    world.start(&format!("{},{}", nodes.url(), edges.name()), "builtin.by_topic", &options)
}

fn edge_count(world: &World) -> Json {
    world.value("MATCH ()-[r:OWNS]->() RETURN count(r)")
}

#[test]
fn edges_that_were_produced_after_their_nodes_find_them() {
    for (make, count) in [(Feed::kafka as fn() -> Feed, 20_000), (Feed::pulsar, 3000)] {
        let mut feeds = [make(), make()];
        feeds.sort_by_key(|feed| feed.name().to_owned());
        let [edges, nodes] = feeds;
        nodes.send((0..count).map(|id| json!({"id": id})));
        edges.send((0..count).rev().map(|id| json!({"of": id})));
        let world = World::embedded();
        start(&world, &nodes, &edges, &["--until-end"]).finish().succeeds();
        assert_eq!(edge_count(&world), count);
    }
}

#[test]
fn an_idle_topic_holds_nothing_up_and_takes_its_turn_when_it_wakes() {
    for make in [Feed::kafka, Feed::pulsar] {
        let world = World::embedded();
        let nodes = make();
        let edges = make();
        nodes.send([json!({"id": -1})]);
        let mut host = start(&world, &nodes, &edges, &[]);
        host.wait_until("the first is written", |_| world.count() == 1);
        nodes.send((0..3000).map(|id| json!({"id": id})));
        edges.send((0..3000).rev().map(|id| json!({"of": id})));
        host.wait_until("all edges are written", |_| edge_count(&world) == 3000);
    }
}

#[test]
fn an_open_transaction_in_one_topic_does_not_hold_up_another() {
    let world = World::embedded();
    let open = Topic::new(1);
    let busy = Topic::with(["first"]);
    let mut host = world.start(&format!("{},{}", open.url, busy.name), &wasm("messages"), &[]);
    host.wait_until("the first is written", |_| world.count() == 1);
    let writer =
        producer(&[("transactional.id", &open.name), ("transaction.timeout.ms", "800000")]);
    writer.init_transactions(WAIT).unwrap();
    writer.begin_transaction().unwrap();
    for count in 2..5 {
        open.send_with(&writer, 0, ["held"]);
        busy.send(0, ["more"]);
        host.wait_until("the other topic is written", |_| world.count() == count);
    }
    writer.commit_transaction(WAIT).unwrap();
    host.wait_until("the transaction is written", |_| world.count() == 7);
}

/// It is more than a host keeps in memory, so messages wait in the spill file. In the last spread,
/// three partitions have it all, and are paused until their turn.
#[test]
fn many_partitions_keep_the_order_whether_they_interleave_or_follow_each_other() {
    const COUNT: usize = 24_000;
    let began = jiff::Timestamp::now().as_millisecond();
    let padding = "x".repeat(4000);
    let spreads: [fn(usize) -> usize; _] =
        [|n| n * 7 % 120, |n| n / 200 * 7 % 120, |n| 2 - n / 4000 % 3];
    for partition_of in spreads {
        let world = World::embedded();
        let topic = Topic::new(120);
        let writer = producer(&[("linger.ms", "500"), ("compression.type", "lz4")]);
        for n in 0..COUNT {
            let payload = json!({"n": n, "padding": padding}).to_string();
            let record = BaseRecord::<(), _>::to(&topic.name).payload(&payload);
            let time = began + n as i64;
            writer.send(record.partition(partition_of(n) as i32).timestamp(time)).unwrap();
        }
        writer.flush(WAIT).unwrap();
        let count = "--set=query=MERGE (c:Count {id: 0}) ON CREATE SET c.next = 0 \
            WITH c, event WHERE c.next = event.n SET c.next = event.n + 1";
        let summary = world.run(&topic.url, "builtin.cypher", &[count, "--json"]).rows().remove(0);
        assert_eq!(summary["messages"], COUNT);
        assert_eq!(world.value("MATCH (c:Count) RETURN c.next"), COUNT);
    }
}
