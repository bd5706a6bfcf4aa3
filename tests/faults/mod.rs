//! Two hosts run one stream through a seeded schedule of faults, and a checker judges the graph.
//!
//! These restart the servers, so they run by themselves: `make faults`.

mod brokers;
mod checker;
mod edges;
mod truncation;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use self::brokers::{Broker, servers};
use self::checker::{Findings, History};
use crate::support::proxy::Gate;
use crate::support::*;

/// CREATE shows a repeat, where MERGE would hide it. The counter shows the order.
const QUERY: &str = "query=MERGE (c:Counter {p: event.p}) WITH c, event, coalesce(c.turn, 0) + 1 AS turn SET c.turn = turn \
    CREATE (:Item {p: event.p, n: event.n, turn: turn / event.one})";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Leave,
    Freeze,
    /// For longer than Kafka waits for a member.
    LongFreeze,
    /// A host that has lost its partitions claims their checkpoints late.
    StaleClaim,
    CutGraph,
    DelayGraph,
    CutBroker,
    RestartGraph,
    RestartBroker,
}

struct Rig {
    world: World,
    broker: Broker,
    /// In front of Neo4j.
    gate: Option<Gate>,
    /// The first is never ended, so that its memory can be watched.
    hosts: Vec<Running>,
    histories: Vec<History>,
    random: StdRng,
}

/// Each kind comes at least once. The slow ones are rare.
fn schedule(count: usize, random: &mut StdRng) -> Vec<Fault> {
    use Fault::*;
    let slow = [LongFreeze, RestartGraph, RestartBroker].repeat(1 + count / 100);
    let quick =
        [Kill, Freeze, CutGraph, DelayGraph, Leave, CutBroker, StaleClaim, Kill, CutGraph, Freeze];
    let mut faults: Vec<_> =
        slow.into_iter().chain(quick.into_iter().cycle()).take(count).collect();
    faults.shuffle(random);
    faults
}

/// A host gives up on a server that is down as it starts. Once its stream has begun, which its
/// summary shows, it must not fail.
fn assert_sound(host: Running) {
    let Finished { code, stdout, stderr } = host.finish();
    assert!(
        code != Some(1) || stdout.is_empty(),
        "{}",
        &stderr[stderr.rfind("error:").unwrap_or(0)..]
    );
    assert!(!stderr.contains("panicked"), "{stderr}");
}

impl Rig {
    fn start_host(&self, more: &[&str]) -> Running {
        let url = self.broker.url();
        let options =
            ["--transform", "builtin.cypher", "--set", QUERY, "--on-error", "dead-letter"];
        let stream = ["run", "--from", &url, "--start", "beginning"];
        let mut command = self.world.plain_command(&[&stream[..], &options, more].concat());
        command.args(
            self.gate.iter().flat_map(|gate| ["--to".into(), format!("bolt://{}", gate.address)]),
        );
        // All but the first hold their batches for long, so that faults meet them with one in hand.
        command.args(["--batch-interval", if self.hosts.is_empty() { "100" } else { "1000" }]);
        Running::start(command)
    }

    /// One in 3,000 is no JSON, and the graph refuses one in 20,000.
    fn send(&mut self, count: usize) {
        let each = count.div_ceil(self.histories.len()) as u64;
        let slices = self.histories.iter_mut().enumerate().map(|(p, history)| {
            history.sent += each;
            let message = |n| {
                let is_broken = self.random.random_ratio(1, 3000);
                let is_refused = self.random.random_ratio(1, 20_000);
                history.bad.extend((is_broken || is_refused).then_some(n));
                format!(
                    r#"{{"p":{p},"n":{n},"one":{}{}"#,
                    u8::from(!is_refused),
                    if is_broken { "" } else { "}" }
                )
            };
            (history.sent - each..history.sent).map(message).collect()
        });
        self.broker.send(slices.collect());
    }

    /// Nothing while the graph is away.
    fn written(&self) -> Option<u64> {
        let asked =
            self.world.sluicebox(&["query", "--json", "MATCH (c:Counter) RETURN sum(c.turn) AS n"]);
        serde_json::from_str::<Json>(&asked.stdout).ok()?["n"].as_u64()
    }

    /// Meanwhile it starts hosts again, as a supervisor would.
    fn await_written(&mut self, least: u64) -> u64 {
        let mut written = 0;
        wait_until("the stream drains", || {
            if let Some(index) = self.hosts.iter_mut().position(Running::has_ended) {
                let host = self.start_host(&[]);
                assert_sound(std::mem::replace(&mut self.hosts[index], host));
            }
            written = self.written().unwrap_or(0);
            written >= least
        });
        written
    }

    fn inject(&mut self, fault: Fault) {
        let host = self.random.random_range(0..2);
        let moment = Duration::from_millis(self.random.random_range(0..400));
        match (fault, &self.gate) {
            (Fault::Kill | Fault::Leave, _) => {
                let ended = self.hosts.pop().unwrap();

                ended.signal(if fault == Fault::Kill { "KILL" } else { "TERM" });
                assert_sound(ended);
                self.hosts.push(self.start_host(&[]));
            }
            (Fault::Freeze, _) => self.freeze(host, moment),
            // It freezes as a batch fills. When it wakes, the other has written that batch, and
            // only the fence keeps it from doing so again.
            (Fault::LongFreeze, _) => {
                wait_until("the second host holds a batch", || {
                    self.hosts[1].signal("CONT");
                    self.await_written(self.good());
                    self.send(30);
                    self.hosts[1].signal("STOP");
                    sleep(Duration::from_millis(400));
                    self.written() < Some(self.good())
                });
                self.freeze(1, moment + Duration::from_secs(14));
            }
            (Fault::StaleClaim, _) => {
                let claim = "MATCH (c:_SluiceboxCheckpoint) SET c._sluicebox_owner = 'stale'";
                self.world.sluicebox(&["query", claim]);
            }
            (Fault::CutGraph, Some(gate)) => gate.open(true),
            (Fault::DelayGraph, Some(gate)) => {
                // What was sent before the cut arrives after it, as a late COMMIT would.
                gate.delay(moment);
                sleep(moment * 2);
                gate.open(true);
                gate.delay(Duration::ZERO);
            }
            (Fault::RestartGraph, Some(_)) => servers("restart", "neo4j:17687"),
            (Fault::CutGraph | Fault::DelayGraph | Fault::RestartGraph, None) => {
                self.hosts.iter().for_each(|host| _ = host.kill_children())
            }
            (Fault::CutBroker, _) => self.broker.cut(),
            (Fault::RestartBroker, _) => self.broker.restart(),
        }
    }

    fn freeze(&self, host: usize, time: Duration) {
        self.hosts[host].signal("STOP");
        sleep(time);
        self.hosts[host].signal("CONT");
    }

    fn good(&self) -> u64 {
        self.histories.iter().map(|history| history.sent - history.bad.len() as u64).sum()
    }

    fn findings(mut self) -> Findings {
        self.hosts.iter().for_each(|host| host.signal("TERM"));
        self.hosts.drain(..).for_each(assert_sound);
        // This takes any bad messages at the very end, and any that the counters hide.
        wait_until("a last host gets to the end", || {
            self.start_host(&["--until-end"]).finish().code == Some(0)
        });
        let _graph = self.world.hold();
        for letter in self
            .world
            .query("MATCH (d:_SluiceboxDeadLetter) RETURN d._sluicebox_content AS content")
        {
            let content: Json = serde_json::from_str(letter["content"].as_str().unwrap()).unwrap();
            let payload = String::from_utf8(
                BASE64_STANDARD.decode(content["payload"].as_str().unwrap()).unwrap(),
            )
            .unwrap();
            let message: Json =
                serde_json::from_str(&format!("{}}}", payload.trim_end_matches('}'))).unwrap();
            self.histories[message["p"].as_u64().unwrap() as usize]
                .dead
                .push(message["n"].as_u64().unwrap());
        }
        for (p, history) in self.histories.iter_mut().enumerate() {
            let items = self
                .world
                .value(&format!("MATCH (i:Item {{p: {p}}}) RETURN collect([i.n, i.turn])"));
            history.written = serde_json::from_value(items).unwrap();
        }
        checker::check(self.histories)
    }
}

/// Runs that restart one broker take turns, as those on Neo4j do.
fn take_turn(name: &str) -> impl Sized + use<> {
    static TURNS: [Mutex<()>; 2] = [Mutex::new(()), Mutex::new(())];
    TURNS[usize::from(name.starts_with("Pulsar"))].lock()
}

fn survives(name: &str, world: World, broker: fn(i32) -> Broker) {
    let seed = setting("SLUICEBOX_TEST_SEED", 1);
    let count = setting("SLUICEBOX_TEST_FAULTS", 10) as usize;
    let _turn = take_turn(name);
    let mut rig = Rig {
        gate: world.to.as_ref().map(|_| Gate::to(NEO4J)),
        world,
        broker: broker(3),
        hosts: Vec::new(),
        histories: (0..3).map(|_| History::default()).collect(),
        random: StdRng::seed_from_u64(seed ^ xxhash_rust::xxh3::xxh3_64(name.as_bytes())),
    };
    rig.world.query("CREATE CONSTRAINT FOR (c:Counter) REQUIRE c.p IS UNIQUE");
    let mut tally = BTreeMap::<_, u32>::new();
    let mut memory = Vec::new();
    let mut written = 0;
    for (number, fault) in schedule(count, &mut rig.random).into_iter().enumerate() {
        if number == count / 2 {
            rig.broker.grow(5);
            rig.histories.resize_with(5, History::default);
        }
        rig.send(2500);
        while rig.hosts.len() < 2 {
            rig.hosts.push(rig.start_host(&[]));
            rig.await_written(1);
        }
        // Each fault meets a stream that has got going again, and has more to do.
        written = rig.await_written(written + 1);
        rig.send(2500);
        sleep(Duration::from_millis(rig.random.random_range(0..120)));
        rig.inject(fault);
        *tally.entry(fault).or_default() += 1;
        memory.extend(((number + 1) % count.div_ceil(5) == 0).then(|| rig.hosts[0].megabytes()));
    }
    rig.await_written(rig.good());
    let sent: u64 = rig.histories.iter().map(|history| history.sent).sum();
    let bad = sent - rig.good();
    let findings = rig.findings();
    println!(
        "{name}, seed {seed}: {sent} messages, {bad} bad; {tally:?}; one host's MB {memory:?}; {findings:?}"
    );
    assert_eq!(findings, Findings::default());
}

#[test]
#[ignore = "restarts servers: make faults"]
fn kafka_into_neo4j() {
    survives("Kafka into Neo4j", World::neo4j(), Broker::kafka);
}

#[test]
#[ignore = "restarts servers: make faults"]
fn kafka_into_the_embedded_graph() {
    survives("Kafka into embedded", World::embedded(), Broker::kafka);
}

#[test]
#[ignore = "restarts servers: make faults"]
fn pulsar_into_neo4j() {
    survives("Pulsar into Neo4j", World::neo4j(), Broker::pulsar);
}

#[test]
#[ignore = "restarts servers: make faults"]
fn pulsar_into_the_embedded_graph() {
    survives("Pulsar into embedded", World::embedded(), Broker::pulsar);
}

#[test]
#[ignore = "restarts servers: make faults"]
fn three_kafka_brokers_lose_their_leader() {
    survives("Three Kafka brokers into Neo4j", World::neo4j(), Broker::cluster);
}
