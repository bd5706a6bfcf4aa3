//! Secrets at rest and on the wire.

use super::*;
use crate::support::kafka::KAFKA_WITH_LOGIN;

fn assert_nowhere_in(folder: &str, secret: &str) {
    for file in walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let content = std::fs::read(file.path()).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains(secret), "{file:?}");
    }
}

#[test]
fn a_secret_shows_nowhere_and_outlasts_a_change_of_key() {
    let world = World::embedded();
    let topic = Topic::with([1]);
    let key_file = world.path("elsewhere/key");
    let service = Service::start(world, &["--key-file", &key_file]);
    let operator = User::operator(&service);
    let key = || std::fs::read_to_string(&key_file).unwrap();
    let boss = operator.host("acme", &["--allow", KAFKA_WITH_LOGIN]);
    let first_key = key();
    let create = format!(
        "CREATE STREAM s TOPICS {0} TRANSFORM builtin.cypher SETTINGS {{'query': 'CREATE (:Seen)'}} START AT BEGINNING \
         CONSUMER_GROUP `sluicebox.acme.{0}` BOOTSTRAP_SERVERS '{KAFKA_WITH_LOGIN}' \
         CONFIGS {{'security.protocol': 'SASL_PLAINTEXT', 'sasl.username': 'sluice', 'sasl.password': '{PASSWORD}'}}",
        topic.name
    );
    boss.ask(&create).succeeds();
    boss.run(&["connection", "create", "g", &format!("neo4j://neo4j@{NEO4J}")]).succeeds();
    boss.ask(&format!("ALTER STREAM s BOOTSTRAP_SERVERS '{KAFKA}'"))
        .fails(&["credentials go only to"]);
    operator.run(&["key", "rotate"]).succeeds();
    assert!(key() != first_key && key().lines().count() == 1);

    let mut said = vec![
        boss.http(
            "PUT",
            "/v1/connections/x",
            &json!({"url": "x", "credentials": PASSWORD}).to_string(),
        )
        .1
        .to_string(),
    ];
    for command in [
        "stream show s",
        "stream list",
        "stream logs s",
        "connection list",
        "token list",
        "audit",
        "usage",
    ] {
        said.push(json!(boss.rows(&command.split(' ').collect::<Vec<_>>())).to_string());
    }
    for statement in [
        "CALL mg.kafka_stream_info('s') YIELD *",
        &create,
        &create.replace(": '", " '"),
        &create.replace("sasl.password", "x.password"),
    ] {
        said.push(format!("{:?}", boss.ask(statement)));
    }
    let (ended, world) = service.end("TERM");
    said.push(ended.stderr);
    for secret in [PASSWORD, &boss.token] {
        assert!(!said.concat().contains(secret), "{said:?}");
        assert_nowhere_in(&world.path("data"), secret);
    }

    let serve = ["serve", "--http=127.0.0.1:0", "--bolt=127.0.0.1:0", "--key-file"];
    world.sluicebox(&serve[..3]).fails(&["cannot read the catalog's key", "--key-file"]);
    world
        .sluicebox(&[&serve[..], &[&world.file("old", &first_key)]].concat())
        .fails(&["does not open"]);
    // By hand: a new key goes first, and after one start the other can go.
    let world = Service::start(world_with(world, format!("\u{feff}{first_key}\r\n{}", key())), &[])
        .end("TERM")
        .1;
    let service = Service::start(world_with(world, first_key), &[]);
    boss.at(&service).ask("START STREAM s").succeeds();
    boss.at(&service).await_seen(1);
}

fn world_with(world: World, keys: String) -> World {
    world.file("data/secret.key", keys);
    world
}

#[test]
fn both_interfaces_speak_tls() {
    let world = World::embedded();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let certificate = world.file("cert.pem", made.cert.pem());
    let key = world.file("key.pem", made.signing_key.serialize_pem());
    world
        .sluicebox(&["serve", "--tls-cert", &certificate, "--tls-key", &certificate])
        .fails(&["as a private key"]);
    world
        .sluicebox(&["serve", "--tls-cert", &key, "--tls-key", &key])
        .fails(&["must start with the certificate"]);
    let service = Service::start(world, &["--tls-cert", &certificate, "--tls-key", &key]);
    let operator = User::operator(&service);
    operator.ask("RETURN 1").fails(&["SSL_CERT_FILE"]);
    let mut trusting = operator.command(&["query", "CREATE (:Seen)"]);
    trusting.env("SSL_CERT_FILE", &certificate);
    Running::start(trusting).finish().succeeds();
    assert_eq!(service.count(), 1);

    let with = |scheme| User { bolt: operator.bolt.replace("bolt+s", scheme), ..operator.clone() };
    let long = "UNWIND range(1, 50000) AS n RETURN n";
    assert_eq!(with("neo4j+ssc").over_bolt(&[long])[0].as_array().unwrap().len(), 50_000);
    assert_says(&with("bolt").over_bolt(&["RETURN 1"])[0], "error");
}

#[test]
fn plaintext_beyond_loopback_needs_a_flag() {
    let world = World::embedded();
    for [http, bolt] in [["0.0.0.0:0", "127.0.0.1:0"], ["127.0.0.1:0", "0.0.0.0:0"]] {
        let serve = ["serve", "--http", http, "--bolt", bolt];
        world.sluicebox(&serve).fails(&["unencrypted", "--allow-plaintext"]);
        let mut allowed =
            Running::start(world.command(&[&serve[..], &["--allow-plaintext"]].concat()));
        allowed.wait_until("it listens", |process| process.output().contains("0.0.0.0"));
    }
}
