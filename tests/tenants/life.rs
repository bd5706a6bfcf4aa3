//! A tenant from its creation to its removal.

use super::*;
use crate::support::kafka::consumer;
use crate::support::pulsar::{PULSAR, PulsarTopic};

#[test]
fn a_tenant_outlasts_a_restart_and_a_suspension_with_its_usage() {
    let (service, operator) = hosting();
    let topic = Topic::with([10, 20]);
    let boss = operator.host("acme", &[]);
    boss.start("s", &topic.url, &[]);
    boss.await_seen(2);
    operator.run(&["tenant", "suspend", "acme"]).succeeds();
    boss.ask("SHOW STREAMS").fails(&["is suspended"]);
    topic.send(0, [30]);

    let service = Service::start(service.end("TERM").1, &[]);
    let operator = operator.at(&service);
    let boss = boss.at(&service);
    assert_eq!(
        (
            operator.visiting("acme").status("s")["running"].clone(),
            operator.visiting("acme").seen()
        ),
        (json!(false), 2)
    );
    operator.run(&["tenant", "resume", "acme"]).succeeds();
    boss.await_seen(3);
    boss.run(&["stream", "stop", "s"]).succeeds();
    let usage = &operator.rows(&["tenant", "list"])[0]["usage"];
    assert_eq!(
        (&usage["messages"], &usage["bytes_read"], &usage["streams"]),
        (&json!(3), &json!(6), &json!(1))
    );
    for spent in ["cpu_seconds", "requests", "storage_bytes"] {
        assert!(usage[spent].as_f64().unwrap() > 0.0, "{usage}");
    }
}

#[test]
fn removing_a_tenant_removes_all_of_it() {
    let neo4j = World::neo4j();
    let (service, operator) = hosting();
    let topic = Topic::with(["1", "bad"]);
    let pulsar = PulsarTopic::new(0);
    let boss = operator.host("acme", &[]);
    let places = format!("{KAFKA},{NEO4J},{}", PULSAR.trim_start_matches("pulsar://"));
    operator.run(&["tenant", "alter", "acme", "--allow", &places]).succeeds();
    boss.start(
        &topic.name,
        &topic.url,
        &["--to", neo4j.to.as_deref().unwrap(), "--on-error", "dead-letter"],
    );
    boss.start("p", &pulsar.url, &[]);
    pulsar.send("", "NONE", 1, [1]);
    boss.await_seen(1);
    let group = format!("sluicebox.acme.{}", topic.name);
    wait_until("the group has its offset", || topic.offsets(&consumer(&group)) == [2]);
    assert!(pulsar.backlog("sluicebox.acme.p").is_number());

    operator.run(&["tenant", "remove", "acme"]).succeeds();
    boss.ask("RETURN 1").fails(&["has been revoked"]);
    assert_eq!(std::fs::read_dir(service.path("data/tenants")).unwrap().count(), 0);
    assert!(service.process.children().is_empty());
    assert_ne!(topic.offsets(&consumer(&group)), [2]);
    assert!(pulsar.backlog("sluicebox.acme.p").is_null());
    assert_eq!(
        neo4j.value("MATCH (n:_Sluicebox) RETURN collect(n._sluicebox_key)"),
        json!(["graph"])
    );

    let heir = operator.host("acme", &[]);
    assert_eq!(
        (heir.seen(), heir.rows(&["stream", "list"]).len(), heir.rows(&["audit"]).len()),
        (0, 0, 1)
    );
    for (name, cause) in [
        ("default", "is taken"),
        ("neo4j", "is taken"),
        ("../up", "lower-case"),
        ("a.b", "lower-case"),
    ] {
        operator.run(&["tenant", "create", name]).fails(&[cause]);
    }
    operator.run(&["tenant", "remove", "default"]).fails(&["the operator's own"]);
}

#[test]
fn the_audit_log_says_who_changed_what() {
    let (_service, operator) = hosting();
    let boss = operator.host("acme", &[]);
    let viewer = boss.issue("viewer", "view", &[]);
    boss.ask("CREATE STREAM s DRAFT; ALTER STREAM s BATCH_SIZE 5; CREATE (:Seen); SHOW STREAMS")
        .succeeds();
    viewer.ask("DROP STREAM s").fails(&["may not drop stream"]);
    boss.run(&["stream", "stop", "s"]).fails(&["already stopped"]);
    let entries = |user: &User| -> Vec<String> {
        let line = |entry: &Json| {
            ["by", "action", "target", "outcome"].map(|key| entry[key].as_str().unwrap()).join("|")
        };
        user.rows(&["audit"]).iter().map(line).collect()
    };
    let expected = [
        "default/admin|create token|boss|done",
        "boss|create token|viewer|done",
        "boss|create stream|s|done",
        "boss|alter stream|s|done",
        "boss|run Cypher that writes||done",
        "viewer|drop stream|s|refused",
        "boss|stop stream|s|failed",
    ];
    assert_eq!(entries(&boss), expected);
    assert_eq!(entries(&operator), ["admin|create tenant|acme|done"]);
}

#[test]
fn a_catalog_of_format_1_opens_with_the_admin_token_as_owner() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use chacha20poly1305::aead::{Aead, KeyInit, Payload};
    let world = World::embedded();
    let topic = Topic::with([1]);
    let key = [7; 32];
    let nonce = [9; 24];
    let spec = json!({
        "type": "kafka", "servers": KAFKA, "topics": [topic.name], "transform": "builtin.cypher",
        "settings": {"query": "CREATE (:Seen)"}, "start": "beginning",
    });
    let record = json!({"spec": spec, "running": true, "error": null}).to_string();
    let payload = Payload { msg: record.as_bytes(), aad: br#"["default","stream","s"]"# };
    let sealed = chacha20poly1305::XChaCha20Poly1305::new(&key.into())
        .encrypt(&nonce.into(), payload)
        .unwrap();
    world.file("data/secret.key", BASE64_STANDARD.encode(key));
    let catalog = rusqlite::Connection::open(world.path("data/catalog.db")).unwrap();
    let tables = "CREATE TABLE definitions (tenant, kind, name, sealed, PRIMARY KEY (tenant, kind, name));
        CREATE TABLE modules (tenant, name, version, functions, uploaded, wasm); PRAGMA user_version = 1";
    catalog.execute_batch(tables).unwrap();
    catalog
        .execute(
            "INSERT INTO definitions VALUES ('default', 'stream', 's', ?)",
            [[&nonce[..], &sealed].concat()],
        )
        .unwrap();

    let service = Service::start(world, &[]);
    User::operator(&service).await_seen(1);
    assert_eq!(service.status("s")["owner"], "admin");
}

#[test]
fn a_stream_that_is_being_changed_outlasts_a_crash() {
    let (service, operator) = hosting();
    let topic = Topic::with([1]);
    operator.start("s", &topic.url, &[]);
    operator.await_seen(1);
    // The change stops the stream, and then waits for the graph.
    let [graph] = &service.process.children()[..] else { panic!("one graph has started") };
    assert!(std::process::Command::new("kill").args(["-STOP", graph]).status().unwrap().success());
    let _change =
        Running::start(operator.command(&["stream", "alter", "s", "--group", &topic.name]));
    operator.await_state("s", "stopped");
    service.process.kill_children();
    let service = Service::start(service.end("KILL").1, &[]);
    topic.send(0, [2]);
    operator.at(&service).await_seen(2);
}

#[test]
fn a_tenant_with_a_damaged_catalog_keeps_no_other_from_starting() {
    let (service, operator) = hosting();
    let _ = operator.host("broken", &[]);
    let other = operator.host("other", &[]);
    let world = service.end("TERM").1;
    world.file("data/tenants/broken/catalog.db", "no database".repeat(100));
    let _ = std::fs::remove_file(world.path("data/tenants/broken/catalog.db-wal"));
    let service = Service::start(world, &[]);
    assert_says(service.process.log(), "Restore tenants/broken");
    other.at(&service).ask("RETURN 1").succeeds();
    service.sluicebox(&["key", "rotate"]).fails(&["would lose its key"]);
    service.sluicebox(&["tenant", "remove", "broken"]).fails(&["the tenant is gone"]);
    service.sluicebox(&["key", "rotate"]).succeeds();
}
