//! Folds beside other writers, and beside the transaction before them.

use super::{each, run, summary};
use crate::support::*;

const UNIQUE: &str = "CREATE CONSTRAINT FOR (n:Page) REQUIRE n.id IS UNIQUE";

#[test]
fn two_streams_lose_no_count_and_merge_nothing_twice() {
    let world = World::neo4j();
    world.query(UNIQUE);
    let visit = "MERGE (a:Page {id: $a}) SET a.hits = coalesce(a.hits, 0) + 1 MERGE (b:Page {id: $b}) \
        MERGE (a)-[r:TO]->(b) ON CREATE SET r.hits = 1 ON MATCH SET r.hits = r.hits + 1";
    let messages = each(visit, (0..6000).map(|n| json!({"a": n % 10, "b": n / 10 % 40})));
    let options =
        ["--until-end", "--json", "--level", "2", "--batch-size", "50", "--transaction-size", "1"];
    let streams = ["one", "two"]
        .map(|name| world.start(&world.lines(name, &messages), &wasm("statements"), &options));
    for stream in streams {
        assert!(summary(&stream.finish().succeeds())["levels"][2].as_u64() > Some(5000));
    }
    assert_eq!(world.value("MATCH (n:Page) RETURN [count(n), sum(n.hits)]"), json!([40, 12_000]));
    assert_eq!(
        world.value("MATCH ()-[r:TO]->() RETURN [count(r), sum(r.hits)]"),
        json!([400, 12_000])
    );
}

#[test]
fn an_old_key_among_new_ones_is_merged() {
    let world = World::neo4j();
    world.query(&format!("{UNIQUE}; CREATE (:Page {{id: 7500, old: true}})"));
    let messages =
        each("MERGE (p:Page {id: $id}) SET p.seen = true", (0..10_000).map(|id| json!({"id": id})));
    let run = run(&world, "pages", &messages, &["--transaction-size", "1000"]).succeeds();
    assert_eq!(summary(&run)["levels"], json!([0, 0, 10_000]));
    assert_eq!(
        world.value("MATCH (p:Page {seen: true}) RETURN [count(p), count(p.old)]"),
        json!([10_000, 1])
    );
}

#[test]
fn a_commit_that_is_lost_takes_the_transaction_behind_it_along() {
    let mut world = World::neo4j();
    world.query(UNIQUE);
    let commits = std::sync::atomic::AtomicU32::new(0);
    world.to = Some(proxy::start(move || {
        match commits.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            1 | 6 => proxy::Fate::Drop,
            3 | 8 => proxy::Fate::LoseReply,
            _ => proxy::Fate::Pass,
        }
    }));
    let chain = "MERGE (a:Page {id: $id}) MERGE (b:Page {id: $id + 1}) CREATE (a)-[:TO]->(b)";
    let messages = each(chain, (0..3000).map(|id| json!({"id": id})));
    run(&world, "chain", &messages, &["--batch-size", "200", "--transaction-size", "1"])
        .succeeds()
        .says(&["trying again"]);
    assert_eq!(
        world.value("MATCH (a)-[r:TO]->() RETURN [count(DISTINCT a), count(r)]"),
        json!([3000, 3000])
    );
}

#[test]
fn a_limited_stream_writes_a_tenth_of_its_rate_at_a_time() {
    let world = World::embedded();
    let messages = each("CREATE (:N {id: $id})", (0..1000).map(|id| json!({"id": id})));
    let run =
        run(&world, "numbers", &messages, &["--max-rate", "1000", "--batch-size", "10"]).succeeds();
    assert!(summary(&run)["transactions"].as_u64() >= Some(10), "{run:?}");
    assert_eq!(world.count(), 1000);
}

#[test]
fn two_streams_take_turns_on_a_key_that_has_no_constraint() {
    let world = World::neo4j();
    world.query("CREATE INDEX FOR (n:Page) ON (n.id)");
    for level in ["1", "2"] {
        world.query(WIPE);
        let messages = each("MERGE (:Page {id: $id})", (0..3000).map(|id| json!({"id": id})));
        let options = ["--until-end", "--level", level, "--batch-size=100", "--transaction-size=1"];
        let start =
            |name| world.start(&world.lines(name, &messages), &wasm("statements"), &options);
        for stream in ["one", "two", "three"].map(start) {
            stream.finish().succeeds();
        }
        assert_eq!(world.count(), 3000);
    }
}
