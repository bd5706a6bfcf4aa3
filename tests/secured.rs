//! TLS and logins, against the real servers.

use crate::support::kafka::{KAFKA, KAFKA_WITH_SASL_SSL, Topic};
use crate::support::proxy::Gate;
use crate::support::pulsar::{PULSAR, PULSAR_WITH_TLS, PulsarTopic};
use crate::support::registry::Registry;
use crate::support::service::Service;
use crate::support::*;

const KAFKA_WITH_CLIENT_CERTIFICATES: &str = "localhost:19100";
const STORE: [&str; 3] =
    ["--transform=builtin.cypher", "--set=query=CREATE (:Seen {n: event})", "--start=beginning"];

fn run(world: &World, from: &str, more: &[String], variables: &[(&str, &str)]) -> Finished {
    let mut command = world.command(&[
        "run",
        "--from",
        from,
        "--until-end",
        "--name",
        &uuid::Uuid::new_v4().to_string(),
    ]);
    command
        .args(STORE)
        .args(more)
        .env("SSL_CERT_FILE", credential("ca.pem"))
        .envs(variables.iter().copied());
    Running::start(command).finish()
}

fn settings(all: &str) -> Vec<String> {
    all.split(' ').map(|setting| format!("--kafka={setting}")).collect()
}

#[test]
fn each_kafka_login_works_and_each_mistake_is_named() {
    let world = World::embedded();
    let topic = Topic::with([1]);
    let issuer = Registry::start();
    let [sasl, mutual] = [KAFKA_WITH_SASL_SSL, KAFKA_WITH_CLIENT_CERTIFICATES]
        .map(|broker| topic.url.replace(KAFKA, broker));
    let by_password = |mechanism| {
        format!("security.protocol=SASL_SSL sasl.mechanism={mechanism} sasl.username=sluice")
    };
    let by_token = format!(
        "security.protocol=SASL_SSL sasl.mechanism=OAUTHBEARER sasl.oauthbearer.client.id=sluice sasl.oauthbearer.token.endpoint.url={}/token",
        issuer.url
    );
    let by_certificate = format!(
        "security.protocol=SSL ssl.certificate.location={} ssl.key.location={}",
        credential("server.pem"),
        credential("server.key")
    );
    let by_kerberos = "security.protocol=SASL_SSL sasl.mechanism=GSSAPI";
    let kerberos = credential("krb5.conf");
    let cache = world.path("tickets");
    let try_out = |from: &str, given: &str, secret: &str, keytab: &str| {
        let variables = [
            ("SLUICEBOX_KAFKA_SASL_PASSWORD", secret),
            ("SLUICEBOX_KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET", secret),
            ("KRB5_CONFIG", &kerberos),
            ("KRB5CCNAME", &format!("{cache}-{keytab}")),
            ("KRB5_CLIENT_KTNAME", &credential(keytab)),
        ];
        run(&world, from, &settings(given), &variables)
    };

    let logins = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"].map(by_password);
    for login in logins.iter().map(String::as_str).chain([&by_token, by_kerberos]) {
        try_out(&sasl, login, PASSWORD, "client.keytab").succeeds();
    }
    try_out(&mutual, &by_certificate, "", "none").succeeds();
    assert_eq!(world.count(), 6);

    for (from, given, cause) in [
        (&sasl, &*logins[0], "Invalid username or password"),
        (&sasl, &logins[2], "invalid credentials"),
        (&sasl, &by_token, "OAuth"),
        (&sasl, by_kerberos, "Kerberos"),
        (
            &sasl,
            &format!("{} ssl.ca.location={}", logins[0], credential("other.pem")),
            "unknown CA",
        ),
        (&sasl, "security.protocol=SSL", "SASL"),
        (&sasl, "client.rack=a", "may want TLS"),
        (&sasl, "sasl.username=sluice", "needs the Kafka setting security.protocol"),
        (&sasl, "security.protocol=SASL_SSL", "needs the Kafka setting sasl.username"),
        (&mutual, "security.protocol=SSL", "client certificate"),
    ] {
        assert!(!try_out(from, given, "hidden", "none").fails(&[cause]).stderr.contains("hidden"));
    }
}

#[test]
fn pulsar_takes_tls_and_a_token() {
    let world = World::embedded();
    let topic = PulsarTopic::new(0);
    topic.send("", "NONE", 1, [1]);
    let from = topic.url.replace(PULSAR, PULSAR_WITH_TLS);
    let token = std::fs::read_to_string(credential("pulsar.token")).unwrap();
    run(&world, &from, &[], &[("SLUICEBOX_PULSAR_TOKEN", &token)]).succeeds();
    assert_eq!(world.count(), 1);
    run(&world, &from, &[], &[("SLUICEBOX_PULSAR_TOKEN", &format!("{token}x"))])
        .fails(&["refused the login"]);
    run(&world, &from, &[], &[("SSL_CERT_FILE", &credential("other.pem"))]).fails(&["unknown CA"]);
}

#[test]
fn neo4j_takes_tls() {
    let mut world = World::neo4j();
    let other = credential("other.pem");
    let file = world.lines("numbers", [1]);
    let mut try_out = |address: String, variables: &[(&str, &str)]| {
        world.to = Some(address);
        run(&world, &file, &[], variables)
    };
    for scheme in ["neo4j+s", "bolt+s"] {
        try_out(format!("{scheme}://{NEO4J}/neo4j"), &[]).succeeds();
    }
    try_out(format!("neo4j+s://{NEO4J}"), &[("SSL_CERT_FILE", &other)]).fails(&["unknown CA"]);
    try_out(format!("neo4j+s://{NEO4J}"), &[("SLUICEBOX_GRAPH_PASSWORD", "wrong")])
        .fails(&["refused the login"]);
    try_out(format!("neo4j+s://{NEO4J}/absent"), &[]).fails(&["absent"]);
    try_out(format!("neo4j+ssc://{NEO4J}"), &[("SSL_CERT_FILE", &other)]).succeeds();
    assert_eq!(world.count(), 3);
}

#[test]
fn a_routed_address_leads_to_the_writer() {
    let mut world = World::neo4j();
    let writer = Gate::to(NEO4J);
    let (router, statements) = proxy::router(&writer.address);
    world.to = Some(format!("neo4j://{router}"));
    world.query("CREATE (:Seen)");
    assert_eq!(statements.load(std::sync::atomic::Ordering::Relaxed), 0);
    // The member that it asked can forward writes.
    writer.open(false);
    assert_eq!(world.count(), 1);
}

#[test]
fn a_tenant_brings_its_own_certificates_but_names_no_file() {
    let neo4j = World::neo4j();
    let service = Service::start(World::embedded(), &[]);
    let registry = Registry::start();
    let kafka = Topic::with([1]);
    let pulsar = PulsarTopic::new(0);
    let ca = credential("ca.pem");
    pulsar.send("", "NONE", 1, [2]);
    service
        .sluicebox(&[
            "tenant",
            "create",
            "acme",
            "--allow",
            &format!("{KAFKA_WITH_SASL_SSL},127.0.0.1:16651,{NEO4J}"),
        ])
        .succeeds();
    let token = service
        .sluicebox(&["token", "create", "boss", "--role=administer", "--tenant=acme"])
        .succeeds()
        .stdout;
    let tenant = |arguments: &[&str], more: &[String]| {
        let mut command = service.command(arguments);
        command
            .args(more)
            .env("SLUICEBOX_TOKEN", &token)
            .env("SLUICEBOX_KAFKA_SASL_PASSWORD", PASSWORD);
        command.env(
            "SLUICEBOX_PULSAR_TOKEN",
            std::fs::read_to_string(credential("pulsar.token")).unwrap(),
        );
        Running::start(command).finish()
    };
    let broker = format!("kafka://{KAFKA_WITH_SASL_SSL}");
    let login =
        settings("security.protocol=SASL_SSL sasl.mechanism=SCRAM-SHA-256 sasl.username=sluice");
    for (name, address, more) in [
        ("k", &*broker, &login[..]),
        ("p", PULSAR_WITH_TLS, &[]),
        ("g", &format!("neo4j+s://{NEO4J}"), &[]),
    ] {
        tenant(&["connection", "create", name, address, "--ca-file", &ca], more).succeeds();
    }
    for (connection, topic) in [("k", &kafka.name), ("p", &pulsar.name)] {
        tenant(
            &[
                &[
                    "stream",
                    "create",
                    connection,
                    "--connection",
                    connection,
                    "--topics",
                    topic,
                    "--to",
                    "g",
                ],
                &STORE[..],
            ]
            .concat(),
            &[],
        )
        .succeeds();
        tenant(&["stream", "start", connection], &[]).succeeds();
    }
    wait_until("both have written", || neo4j.count() == 2);

    for setting in [
        &*format!("ssl.ca.location={ca}"),
        "sasl.mechanism=gssapi",
        "sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1",
    ] {
        tenant(&["connection", "create", "x", &broker], &settings(setting))
            .fails(&["takes the operator"]);
        tenant(&["stream", "alter", "k"], &settings(setting)).fails(&["takes the operator"]);
    }
    tenant(&["stream", "alter", "k", "--schema-registry", &registry.url], &[]).succeeds();
    kafka.send(0, ["\0\0\0\0\u{1}"]);
    wait_until("it is kept from the registry", || {
        tenant(&["stream", "show", "k"], &[]).stdout.contains("may not connect to")
    });
    assert_eq!(registry.requests(), 0);
}
