//! Random statements over a few keys, on a graph with awkward nodes: planned, against one at a time.
//!
//! SLUICEBOX_TEST_BATCHES and SLUICEBOX_TEST_SEED give a longer or another run.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::random::{self, Style, Writer};
use super::{run, summary};
use crate::same_as_neo4j::contents;
use crate::support::*;

/// Batches that share their keys. The next ones get others, so no later write hides a wrong one.
const BATCHES_ON_KEYS: usize = 3;
/// A round ends at this many messages that stop the stream.
const MOST_STOPS: usize = 3;

const SCHEMAS: [&[&str]; 5] = [
    &[],
    &["INDEX a FOR (n:A) ON (n.id)", "INDEX b FOR (n:B) ON (n.id)", "INDEX u FOR (n:U) ON (n.id)"],
    &["INDEX a FOR (n:A) ON (n.id, n.code)", "CONSTRAINT u FOR (n:U) REQUIRE n.id IS UNIQUE"],
    &[
        "CONSTRAINT a FOR (n:A) REQUIRE n.id IS UNIQUE",
        "CONSTRAINT u FOR (n:U) REQUIRE n.id IS UNIQUE",
    ],
    &["CONSTRAINT a FOR (n:A) REQUIRE n.code IS UNIQUE", "INDEX b FOR (n:B) ON (n.id)"],
];

/// One node under two labels and two keys, a float for a key, and parallel relationships.
const AWKWARD: &str = "CREATE (both:A:B {id: k, code: k + 1, c: 5, x: 1}), (float:B {id: k + 1.0, y: 2}), (u:U {id: k, x: 7}), \
    (both)-[:R {w: 0, c: 1}]->(float), (both)-[:R {w: 1}]->(float), (u)-[:R {c: 2}]->(both), (u)-[:S]->(u), \
    (:B {id: k + 2, x: 1}), (:B {id: k + 2, x: 2})";

/// Two writers both run this on one node. In any order it leaves the same graph, unless one of them
/// misses what the other has written.
const SHARED: &str = "MERGE (h:Hot {id: 0}) SET h.c = coalesce(h.c, 0) + 1 \
    WITH h OPTIONAL MATCH (h)-[old:AT]->() DELETE old CREATE (h)-[:AT {c: h.c}]->(h)";

struct Round {
    texts: Vec<String>,
    /// The messages of each writer. They share no key but that of [`SHARED`].
    streams: Vec<Vec<Json>>,
    batch_size: usize,
    key_sets: usize,
}

#[derive(Default)]
struct Outcome {
    /// The lines at which the stream stopped.
    stops: Vec<String>,
    graph: Vec<String>,
    levels: [u64; 3],
    messages: u64,
    unmatched: u64,
}

impl Round {
    fn new(random: &mut StdRng, batches: usize, most_writers: usize, is_recent: bool) -> Self {
        let (batch_size, batches) =
            if random.random_ratio(1, 10) { (300, 4) } else { (12, batches) };
        let style = Style {
            is_write_only: random.random_ratio(2, 5),
            has_hops: random.random_ratio(3, 5),
            is_recent,
        };
        let mut texts: Vec<_> = (0..random.random_range(1..5))
            .map(|_| Writer::statement(random, false, style))
            .collect();
        let plain = texts.len();
        let poisoned = random.random_ratio(1, 5);
        let formatted = random.random_ratio(1, 10);
        // Neo4j plans each of those texts by itself, which would take most of a long run's time.
        let batches = if formatted { batches.min(6) } else { batches };
        if batch_size > 12 || random.random_ratio(1, 6) {
            texts.push(Writer::statement(random, true, style));
        }
        let on_keys = BATCHES_ON_KEYS * 12;
        let message = |number: usize| {
            let rare = texts.len() > plain && (batch_size == 12 || number % 100 < 3);
            let text = texts[..if rare { texts.len() } else { plain }].choose(random).unwrap();
            let is_bad = poisoned && random.random_ratio(2, (batches * batch_size) as u32);
            let parameters = random::parameters(random, (number / on_keys * 10) as i64, is_bad);
            if formatted {
                json!({"query": random::format(text, &parameters)})
            } else {
                json!({"query": text, "parameters": parameters})
            }
        };
        let messages: Vec<_> = (0..batches * batch_size).map(message).collect();

        let mut streams = vec![Vec::new(); random.random_range(1..=most_writers)];
        let writers = streams.len();
        for (set, messages) in messages.chunks(on_keys).enumerate() {
            let stream = &mut streams[set / 2 % writers];
            stream.extend_from_slice(messages);
            stream.extend((writers > 1).then(|| json!({"query": SHARED})));
        }
        Self { texts, key_sets: messages.len().div_ceil(on_keys), streams, batch_size }
    }

    fn play(&self, world: &World, level: &str) -> Outcome {
        // Every other set of keys starts with nothing, as a backfill does.
        world.query(&format!("{WIPE}; UNWIND range(0, {}, 20) AS k {AWKWARD}", self.key_sets * 10));
        let outcomes = std::thread::scope(|scope| {
            let start = |writer| scope.spawn(move || self.write(world, level, writer));
            let writers = Vec::from_iter((0..self.streams.len()).map(start));
            Vec::from_iter(writers.into_iter().map(|writer| writer.join().unwrap()))
        });
        Outcome {
            stops: outcomes.iter().flat_map(|outcome| outcome.stops.clone()).collect(),
            graph: contents(world),
            levels: [0, 1, 2].map(|level| outcomes.iter().map(|it| it.levels[level]).sum()),
            messages: outcomes.iter().map(|outcome| outcome.messages).sum(),
            unmatched: outcomes.iter().map(|outcome| outcome.unmatched).sum(),
        }
    }

    /// Returns the path of a file with all messages, for replaying a round that has failed.
    fn save(&self, seed: u64) -> String {
        let path = format!("{}/differential-{seed}.jsonl", env!("CARGO_TARGET_TMPDIR"));
        let lines = self.streams.iter().flatten().map(|message| format!("{message}\n"));
        std::fs::write(&path, lines.collect::<String>()).unwrap();
        path
    }

    fn write(&self, world: &World, level: &str, writer: usize) -> Outcome {
        let name = format!("statements{writer}");
        let size = self.batch_size.to_string();
        let options = ["--level", level, "--batch-size", &size, "--transaction-size", "1"];
        let mut outcome = Outcome::default();
        while outcome.stops.len() < MOST_STOPS {
            let run = run(world, &name, &self.streams[writer], &options);
            let summary = summary(&run);
            outcome.messages += summary["messages"].as_u64().unwrap();
            outcome.unmatched += summary["unmatched"].as_u64().unwrap();
            (0..3).for_each(|level| {
                outcome.levels[level] += summary["levels"][level].as_u64().unwrap()
            });
            assert!(
                !run.stderr.contains(FAILED_TOGETHER) && !run.stderr.contains("panicked"),
                "{:#?}\n{}",
                self.texts,
                run.stderr
            );
            if !run.stderr.contains("stream skip") {
                run.succeeds();
                break;
            }
            outcome.stops.push(world.sluicebox(&["stream", "skip", &name]).succeeds().stdout);
        }
        outcome
    }
}

/// Returns how many statements got each level.
pub fn compare(world: &World, batches: u64) -> [u64; 3] {
    let wanted = setting("SLUICEBOX_TEST_BATCHES", batches);
    let first = setting("SLUICEBOX_TEST_SEED", 1);
    let _holder = world.hold();
    let accepts = |statement| world.sluicebox(&["query", statement]).code == Some(0);
    let is_recent = accepts("MATCH (n:$('A')) CALL (n) { RETURN 1 AS one } RETURN one");
    let has_writers =
        accepts("CREATE CONSTRAINT FOR (n:Hot) REQUIRE n.id IS UNIQUE") && world.to.is_some();
    let mut schema = SCHEMAS[0];
    let mut batches = 0;
    let mut stops = 0;
    let mut levels = [0; 3];
    let mut seeds = first..;
    while batches < wanted {
        let seed = seeds.next().unwrap();
        let length = if wanted > 1000 { 150 } else { 24 };
        let writers = 1 + usize::from(has_writers);
        let round = Round::new(&mut StdRng::seed_from_u64(seed), length, writers, is_recent);
        // A change makes Neo4j plan everything again, so a few rounds share one.
        let next = SCHEMAS[seed as usize / 4 % SCHEMAS.len()];
        if next != schema {
            let drops =
                schema.iter().map(|rule| format!("DROP {};", rule.split(" FOR").next().unwrap()));
            let changes: String =
                drops.chain(next.iter().map(|rule| format!("CREATE {rule};"))).collect();
            world.query(&format!("{WIPE}; {changes}"));
            schema = next;
        }
        let level = if seed % 5 == 0 { "1" } else { "2" };
        let [singly, planned] = ["0", level].map(|level| round.play(world, level));
        let only = |a: &Outcome, b: &Outcome| {
            let extra = a.graph.iter().filter(|row| b.graph.binary_search(row).is_err());
            extra.take(6).cloned().collect::<Vec<_>>().join("\n")
        };
        let [expected, actual] = [&singly, &planned].map(|it| (&it.stops, it.unmatched));
        assert!(
            expected == actual && singly.graph == planned.graph,
            "seed {seed}: {:#?} {schema:?}\nmessages: {}\nstops and unmatched: {expected:?} and {actual:?}\n\
             one at a time:\n{}\nplanned, at {:?}:\n{}",
            round.texts,
            round.save(seed),
            only(&singly, &planned),
            planned.levels,
            only(&planned, &singly)
        );
        batches += planned.messages / round.batch_size as u64;
        stops += planned.stops.len();
        (0..3).for_each(|level| levels[level] += planned.levels[level]);
    }
    println!(
        "{batches} batches up to seed {}, {stops} stops, statements by level {levels:?}",
        seeds.start - 1
    );
    levels
}

fn compare_all_levels(world: World, batches: u64) {
    let levels = compare(&world, batches);
    assert!(levels[2] > levels[1] && levels[1] > 0, "too little was tested: {levels:?}");
}

#[test]
fn plans_equal_single_statements_on_neo4j() {
    compare_all_levels(World::neo4j(), 250);
}

#[test]
fn plans_equal_single_statements_on_neo4j_5() {
    compare_all_levels(World::neo4j_5(), 100);
}

#[test]
fn plans_equal_single_statements_on_neo4j_4() {
    compare_all_levels(World::neo4j_4(), 100);
}

#[test]
fn plans_equal_single_statements_on_the_embedded_graph() {
    compare_all_levels(World::embedded(), 400);
}
