//! Misbehaving modules, statements and clients meet their guards, while a neighbour carries on.

use std::cell::Cell;
use std::net::TcpListener;

use super::*;
use crate::support::proxy::{Gate, pulsar_as_in_a_cluster};
use crate::support::pulsar::{PULSAR, PulsarTopic};

pub const ENDLESS: &str =
    "RETURN reduce(a = 0, i IN range(1, 100000) | reduce(b = a, j IN range(1, 100000) | b + 1))";

/// A tenant that misbehaves, beside one whose stream must not notice.
struct Street {
    service: Service,
    operator: User,
    rogue: User,
    neighbour: User,
    topic: Topic,
    sent: Cell<u64>,
}

impl Street {
    fn new(quotas: &[&str]) -> Self {
        let (service, operator) = hosting();
        let topic = Topic::new(1);
        let quotas: Vec<_> = quotas.iter().flat_map(|quota| ["--quota", quota]).collect();
        let rogue = operator.host("rogue", &quotas);
        let neighbour = operator.host("neighbour", &[]);
        neighbour.start("s", &topic.url, &[]);
        Self { service, operator, rogue, neighbour, topic, sent: 0.into() }
    }

    fn grant(&self, settings: &[&str]) {
        self.operator.run(&[&["tenant", "alter", "rogue"], settings].concat()).succeeds();
    }

    #[track_caller]
    fn neighbour_carries_on(&self) {
        self.topic.send(0, [self.sent.replace(self.sent.get() + 1)]);
        self.neighbour.await_seen(self.sent.get());
        assert_eq!(self.neighbour.run(&["stream", "logs", "s"]).succeeds().stdout, "");
    }

    /// Gives the error with which a stream of the module `guest` stops on this message.
    fn fate(&self, message: &str, more: &[&str]) -> String {
        let topic = Topic::with([message]);
        self.rogue.start(&topic.name, &topic.url, &[&["--transform", "guest.obey"], more].concat());
        let error = self.rogue.await_state(&topic.name, "failed");
        self.rogue.run(&["stream", "drop", &topic.name]).succeeds();
        self.neighbour_carries_on();
        error
    }

    fn upload_guest(&self) {
        self.rogue.run(&["module", "upload", &wasm("sdk_guest"), "--name", "guest"]).succeeds();
    }
}

#[test]
fn a_misbehaving_module_stops_only_its_own_stream() {
    let street =
        Street::new(&["guest_time_ms=300", "guest_memory_mib=128", "graph_memory_mib=100"]);
    street.upload_guest();
    for (message, cause) in [
        ("loop", "time limit of 300 ms"),
        ("sleep 100000", "sleep past its time limit"),
        ("grow 200", "memory limit of 128 MiB"),
        ("recurse", "stack"),
        ("return 40", "32 MiB"),
        ("query LOAD CSV FROM 'file:///none' AS row CREATE (:Row)", "starts with `LOAD`"),
        ("query CALL dbms.components()", "procedure"),
        ("query MERGE (n) DELETE n", "any node fits"),
        (
            "query UNWIND range(1, 999) AS i WITH collect(range(1, 300000)) AS all CREATE (:Big {n: size(all)})",
            "graph_memory_mib is 100",
        ),
    ] {
        assert_says(street.fate(message, &[]), cause);
    }
    assert_says(street.fate("query MATCH (s:Seen) DELETE s", &["--no-deletes"]), "it deletes");
    assert_says(street.fate("fair", &["--only-labels", "Other"]), "the label Seen");
    street.rogue.ask("CREATE (:Seen)").succeeds();
}

#[test]
fn a_spinning_stream_gives_way_to_the_tenants_others_and_can_be_stopped() {
    let street = Street::new(&["guest_time_ms=3600000"]);
    let spun = Topic::with(["print 1", "loop"]);
    let fair = Topic::new(1);
    street.upload_guest();
    street.rogue.start(
        "spins",
        &spun.url,
        &["--transform", "guest.obey", "--on-error=dead-letter"],
    );
    wait_until("it spins", || {
        street.rogue.run(&["stream", "logs", "spins"]).stdout.contains("printed")
    });
    street.rogue.start("fair", &fair.url, &[]);
    fair.send(0, [1]);
    wait_until("the other writes", || street.rogue.status("fair")["counts"]["messages"] == 1);
    street.neighbour_carries_on();

    street.rogue.run(&["stream", "stop", "spins"]).succeeds();
    let stopped = street.rogue.status("spins");
    assert_eq!(json!([stopped["state"], stopped["counts"]["dead_letters"]]), json!(["stopped", 0]));
}

#[test]
fn messages_that_wait_on_disk_count_against_the_storage_quota() {
    let street = Street::new(&["storage_mib=20"]);
    let topic = Topic::new(30);
    (0..30).for_each(|partition| topic.send(partition, [json!("x".repeat(900_000))]));
    street.rogue.start("wide", &topic.url, &[]);
    let error = street.rogue.await_state("wide", "failed");
    assert!(error.contains("over 1 MiB") && error.contains("storage_mib"), "{error}");
    street.grant(&["--quota", "storage_mib=2048"]);
    street.rogue.run(&["stream", "start", "wide"]).succeeds();
    street.rogue.await_seen(30);
}

#[test]
fn a_tenant_meets_its_quotas() {
    let quotas = [
        "streams=1",
        "modules=1",
        "module_mib=1",
        "query_time_ms=1000",
        "result_mib=1",
        "request_mib=1",
        "storage_mib=2",
    ];
    let street = Street::new(&quotas);
    let rogue = &street.rogue;
    let past = |name: &str| format!("past the tenant's quota {name}");
    let wordy = json!({"draft": true, "settings": {"x": "x".repeat(300_000)}}).to_string();
    assert_says(rogue.http("POST", "/v1/streams/wordy", &wordy).1, "256 KiB");
    rogue.ask("CREATE STREAM a DRAFT").succeeds();
    rogue.ask("CREATE STREAM b DRAFT").fails(&[&past("streams")]);
    assert_says(
        rogue.http("PUT", "/v1/modules/large", &"x".repeat((1 << 20) + 1)).1,
        &past("module_mib"),
    );
    rogue.run(&["module", "upload", &wasm("messages")]).succeeds();
    rogue.run(&["module", "upload", &wasm("ratings")]).fails(&[&past("modules")]);
    let large = format!("RETURN '{}'", "x".repeat(1 << 20));
    assert_says(
        rogue.http("POST", "/v1/query", &json!({"statement": large}).to_string()).1,
        &past("request_mib"),
    );
    assert_says(&rogue.over_bolt(&[&large])[0], "size limit of 1024 KiB");
    rogue.ask(ENDLESS).fails(&["ran out of time"]);
    street.grant(&["--quota", "query_time_ms=60000"]);
    rogue
        .ask("UNWIND range(1, 100000) AS n RETURN n")
        .fails(&["the result is past the size limit"]);
    street.neighbour_carries_on();

    // A full graph is no message's fault.
    rogue
        .ask("UNWIND range(1, 40000) AS n CREATE (:Bulk {id: randomUUID() + randomUUID()})")
        .succeeds();
    rogue.ask("CREATE (:More)").fails(&["graph is full", "storage_mib is 2"]);
    rogue.ask("DROP STREAM a; MATCH (b:Bulk) DELETE b").succeeds();
    let topic = Topic::with([1]);
    rogue.start("s", &topic.url, &["--on-error", "dead-letter"]);
    rogue.await_seen(1);
    rogue
        .ask("UNWIND range(1, 40000) AS n CREATE (:Bulk {id: randomUUID() + randomUUID()})")
        .succeeds();
    topic.send(0, [2]);
    assert_says(rogue.await_state("s", "waiting"), "graph is full");
    street.grant(&["--quota", "storage_mib=100"]);
    rogue.await_seen(2);

    street.grant(&["--quota", "connections=1"]);
    let second = format!(
        "!SLUICEBOX_TOKEN={} {} usage --url {} 2>&1; true",
        rogue.token,
        binary(),
        rogue.url
    );
    assert_says(&rogue.over_bolt(&["RETURN 1", &second])[1], &past("connections"));
    street.grant(&["--quota", "connections=50", "--quota", "request_rate=1"]);
    wait_until("it is told to wait", || rogue.http("GET", "/v1/usage", "").0 == 429);
    street.neighbour_carries_on();
    street
        .operator
        .run(&["tenant", "alter", "rogue", "--quota", "stream=1"])
        .fails(&["unknown field `stream`", "`streams`"]);
}

#[test]
fn a_graph_that_fills_its_memory_waits_until_data_is_deleted() {
    let street = Street::new(&["graph_memory_mib=30", "query_time_ms=600000"]);
    let topic = Topic::with(0..1000);
    let bulk = "query=UNWIND range(1, 100) AS n CREATE (:Bulk {id: randomUUID() + randomUUID()})";
    let more = [
        "--transform",
        "builtin.cypher",
        "--set",
        bulk,
        "--batch-size",
        "20",
        "--on-error",
        "dead-letter",
    ];
    street.rogue.start("s", &topic.url, &more);
    assert_says(street.rogue.await_state("s", "waiting"), "graph_memory_mib is 30");
    street.neighbour_carries_on();
    wait_until("it has written all", || {
        street.rogue.ask("MATCH (b:Bulk) WITH b LIMIT 5000 DELETE b").succeeds();
        street.rogue.status("s")["counts"]["messages"] == 1000
    });
    assert_eq!(street.rogue.status("s")["counts"]["dead_letters"], 0);
}

#[test]
fn a_tenants_streams_share_its_message_rate() {
    let street = Street::new(&["message_rate=1"]);
    let topic = Topic::with(0..5000);
    street.rogue.start("first", &topic.url, &[]);
    wait_until("its first batch is written", || street.rogue.seen() > 0);
    street.rogue.start("second", &topic.url, &[]);
    street.neighbour_carries_on();
    assert_eq!(street.rogue.status("second")["counts"]["messages"], 0);
    street.grant(&["--quota", "message_rate=100000"]);
    street.rogue.await_seen(10_000);
}

#[test]
fn compiling_is_cut_off_at_its_quota() {
    let street = Street::new(&["compile_seconds=1"]);
    let function = format!(
        "(func (param i32) (result i32) (local.get 0) {})",
        "(i32.div_u (local.get 0))".repeat(500)
    );
    let slow =
        wat::parse_str(format!("(component (core module {}))", function.repeat(1500))).unwrap();
    street
        .rogue
        .run(&["module", "upload", &street.service.file("slow.wasm", slow)])
        .fails(&["limit of 1 s of CPU"]);
    street.neighbour_carries_on();
}

#[test]
fn a_tenant_connects_only_where_the_operator_allows() {
    let street = Street::new(&[]);
    let pulsar = PulsarTopic::new(0);
    let rogue = &street.rogue;
    let untouched = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = untouched.local_addr().unwrap().to_string();
    let denied = |place: &str| format!("this tenant may not connect to {place}");
    for scheme in ["kafka", "pulsar"] {
        rogue.create("s", &format!("{scheme}://{closed}/topic"), &[]).fails(&[&denied(&closed)]);
    }
    rogue.create("s", &street.topic.url, &["--to", &format!("bolt://{closed}")]).succeeds();
    rogue.ask("START STREAM s").fails(&[&denied(&closed)]);
    untouched.set_nonblocking(true).unwrap();
    assert!(untouched.accept().is_err());

    // Through a gate, each broker advertises its own address.
    let gate = Gate::to(KAFKA);
    let pulsar_broker = PULSAR.trim_start_matches("pulsar://");
    for (stream, gate, broker, url) in [
        ("k", &gate.address, KAFKA, &street.topic.url),
        ("p", &pulsar_as_in_a_cluster(), pulsar_broker, &pulsar.url),
    ] {
        let from = url.replace(broker, gate);
        let port = broker.rsplit(':').next().unwrap();
        street.grant(&["--allow", gate]);
        rogue.create(stream, &from, &[]).fails(&[&denied(broker)]);
        street.grant(&["--allow", &format!("{gate},127.0.0.0/8:{port}")]);
        rogue.start(stream, &from, &[]);
    }
    street.grant(&["--allow", "localhost,*.example.com:9092,[::1]:9092,fd00::/8"]);
    rogue.start("named", &pulsar.url, &[]);
    street
        .operator
        .run(&["tenant", "alter", "rogue", "--allow", "kafka://host"])
        .fails(&["cannot allow"]);
    for setting in
        ["sasl.kerberos.keytab=/none", "plugin.library.paths=/none", "sasl.kerberos.kinit.cmd=true"]
    {
        rogue.create("t", &street.topic.url, &["--kafka", setting]).fails(&["is not allowed"]);
    }
    street.neighbour_carries_on();
}

#[test]
fn the_operators_connection_sets_rules_that_a_tenant_cannot_lift() {
    let neo4j = World::neo4j();
    let street = Street::new(&[]);
    let rogue = &street.rogue;
    let to = neo4j.to.as_deref().unwrap();
    street.grant(&["--allow", &format!("{KAFKA},{NEO4J}")]);
    street.upload_guest();
    let create =
        ["connection", "create", "main", to, "--allow-procedures", "db.labels", "--no-deletes"];
    rogue.run(&create).fails(&["may not allow procedures"]);
    street.operator.visiting("rogue").run(&create).succeeds();
    street.operator.visiting("rogue").run(&create[..4]).succeeds();
    rogue.run(&create[..4]).fails(&["connection that the operator made"]);
    rogue.run(&["connection", "remove", "main"]).fails(&["connection that the operator made"]);
    rogue
        .create("s", &street.topic.url, &["--allow-procedures", "db.labels"])
        .fails(&["not on a stream"]);

    let topic =
        Topic::with(["query CALL db.labels() YIELD label WITH count(*) AS n CREATE (:Counted)"]);
    rogue.start("s", &topic.url, &["--transform", "guest.obey", "--to", "main"]);
    wait_until("it has called the procedure", || neo4j.count() == 1);
    assert_says(
        street.fate("query MATCH (c:Counted) DELETE c", &["--to", "main", "--no-deletes=false"]),
        "it deletes",
    );
    assert_says(street.fate("query CALL db.propertyKeys()", &["--to", "main"]), "procedure");
}

#[test]
fn a_graph_starts_on_demand_and_confined() {
    let (service, operator) = hosting();
    let boss = operator.host("acme", &["--quota", "graph_memory_mib=100"]);
    assert!(service.process.children().is_empty());
    boss.ask("RETURN 1").succeeds();
    let [child] = &service.process.children()[..] else { panic!("one graph has started") };
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{child}/{file}")).unwrap();
    for thread in std::fs::read_dir(format!("/proc/{child}/task")).unwrap() {
        let status = std::fs::read_to_string(thread.unwrap().path().join("status")).unwrap();
        ["NoNewPrivs:\t1", "Seccomp:\t2"].iter().for_each(|line| assert_says(&status, line));
    }
    assert_says(
        read("limits").lines().find(|line| line.contains("data size")).unwrap(),
        &(1224u64 << 20).to_string(),
    );
    assert!(!read("environ").contains(PASSWORD));

    // Landlock keeps it from files of its own that a link has moved out of its folder.
    boss.ask("CREATE (:Seen)").succeeds();
    operator.run(&["tenant", "suspend", "acme"]).succeeds();
    let inside = service.path("data/tenants/acme/graphs/default/graph.grafeo.wal");
    let outside = service.path("moved");
    std::fs::rename(&inside, &outside)
        .and_then(|()| std::os::unix::fs::symlink(&outside, &inside))
        .unwrap();
    operator.run(&["tenant", "resume", "acme"]).succeeds();
    let refused = boss.ask("RETURN 1").fails(&["the tenant's embedded graph did not start"]);
    assert!(!refused.stderr.contains(&service.path("")));
    assert_says(service.process.log(), "Permission denied");
}

#[test]
fn a_machine_that_cannot_confine_hosts_no_tenant_by_default() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let without_landlock = || {
        let calls = [(libc::SYS_landlock_create_ruleset, vec![])].into();
        let absent = SeccompAction::Errno(libc::ENOSYS as u32);
        let filter = SeccompFilter::new(
            calls,
            SeccompAction::Allow,
            absent,
            std::env::consts::ARCH.try_into().unwrap(),
        );
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();

        let (service, operator) = hosting();
        operator.ask("CREATE (:Seen)").succeeds();
        operator.run(&["tenant", "create", "acme"]).fails(&[
            "cannot confine",
            "Landlock",
            "--allow-unconfined",
        ]);
        let service = Service::start(service.end("TERM").1, &["--allow-unconfined"]);
        User::operator(&service).host("acme", &[]).ask("RETURN 1").succeeds();
        service
            .end("TERM")
            .1
            .sluicebox(&["serve", "--http=127.0.0.1:0", "--bolt=127.0.0.1:0"])
            .fails(&["cannot confine"]);
    };
    std::thread::spawn(without_landlock).join().unwrap();
}
