//! The broker, the graph and the schema registry that a configuration names.

use regex_lite::Regex;
use url::Url;

use super::config::{Config, items};
use crate::service::Connection;

/// A connector's own settings overrule the worker's. The plugin's start with `kafka.`.
const PREFIXES: [&str; 4] = ["consumer.override.", "kafka.", "consumer.", ""];
/// Java's client and ours mean the same by these.
const SHARED: [&str; 13] = [
    "client.rack",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "heartbeat.interval.ms",
    "isolation.level",
    "max.partition.fetch.bytes",
    "sasl.kerberos.service.name",
    "sasl.mechanism",
    "sasl.oauthbearer.token.endpoint.url",
    "security.protocol",
    "session.timeout.ms",
    "ssl.ca.location",
    "ssl.ca.pem",
];

pub fn consumer_setting(config: &mut Config, key: &str) -> Option<String> {
    config.take(PREFIXES.map(|prefix| format!("{prefix}{key}")))
}

pub fn kafka(config: &mut Config) -> Connection {
    let servers = consumer_setting(config, "bootstrap.servers").unwrap_or_else(|| {
        config.notes.push("It names no broker, so this has localhost:9092. Give the worker's configuration too, or edit the address.".into());
        "localhost:9092".into()
    });
    let servers: Vec<_> = items(&servers)
        .map(|server| server.rsplit("://").next().unwrap_or_default().to_owned())
        .collect();
    let mut connection =
        Connection { url: format!("kafka://{}", servers.join(",")), ..Connection::default() };
    for key in SHARED {
        connection.configs.extend(consumer_setting(config, key).map(|value| (key.into(), value)));
    }
    if consumer_setting(config, "ssl.truststore.type").is_some_and(|kind| kind == "PEM") {
        for (theirs, ours) in [
            ("ssl.truststore.location", "ssl.ca.location"),
            ("ssl.truststore.certificates", "ssl.ca.pem"),
        ] {
            connection
                .configs
                .extend(consumer_setting(config, theirs).map(|value| (ours.into(), value)));
        }
    }
    let login = consumer_setting(config, "sasl.jaas.config").unwrap_or_default();
    let option = |name: &str| {
        let form = Regex::new(&format!(r#"\b{name}\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]+))"#))
            .expect("the name is a word");
        Some(form.captures(&login)?.iter().skip(1).flatten().next()?.as_str().to_owned())
    };
    for (theirs, ours) in [
        ("username", "sasl.username"),
        ("clientId", "sasl.oauthbearer.client.id"),
        ("scope", "sasl.oauthbearer.scope"),
    ] {
        connection.configs.extend(option(theirs).map(|value| (ours.into(), value)));
    }
    for (theirs, ours) in
        [("password", "sasl.password"), ("clientSecret", "sasl.oauthbearer.client.secret")]
    {
        connection.credentials.extend(option(theirs).map(|_| {
            (ours.into(), config.secret("KAFKA_SECRET", "Kafka's password or client secret"))
        }));
    }
    if login.contains("Krb5LoginModule") {
        connection.configs.entry("sasl.mechanism".into()).or_insert("GSSAPI".into());
        config.notes.push(
            "For Kerberos, start the service with the keytab's path in KRB5_CLIENT_KTNAME.".into(),
        );
    }
    connection
}

pub fn graph(config: &mut Config) -> Connection {
    let given = config.take(["neo4j.uri", "neo4j.server.uri"]);
    let mut url = given.and_then(|list| Url::parse(&items(&list).next()?).ok()).unwrap_or_else(|| {
        config.notes.push("It names no graph server, so this has neo4j://localhost:7687. Edit the address if that is wrong.".into());
        Url::parse("neo4j://localhost:7687").expect("it is an address")
    });
    if url.query().is_some() {
        config.notes.push("Not carried over: what follows `?` in the graph's address.".into());
    }
    let is_encrypted =
        config.flag(["neo4j.security.encrypted", "neo4j.encryption.enabled"]) == Some(true);
    let trusts_any = config
        .take(["neo4j.security.trust-strategy", "neo4j.encryption.trust.strategy"])
        .is_some_and(|trust| trust == "TRUST_ALL_CERTIFICATES");
    // None of these fails for an address with a host.
    if is_encrypted && !url.scheme().contains('+') {
        let _ =
            url.set_scheme(&format!("{}+{}", url.scheme(), if trusts_any { "ssc" } else { "s" }));
    }
    let _ = url.set_password(None);
    let _ =
        url.set_username(&config.take(["neo4j.authentication.basic.username"]).unwrap_or_default());
    url.set_query(None);
    url.set_path(&config.take(["neo4j.database"]).unwrap_or_default());

    let kind =
        config.take(["neo4j.authentication.type"]).unwrap_or("BASIC".into()).to_ascii_uppercase();
    config.take(["neo4j.authentication.basic.password"]);
    if !["BASIC", "NONE"].contains(&&*kind) {
        config.notes.push(
            "Not carried over: neo4j.authentication.type. The graph takes a user and a password."
                .into(),
        );
    }
    let credentials = (kind != "NONE")
        .then(|| ("password".into(), config.secret("GRAPH_PASSWORD", "the graph's password")));
    Connection {
        url: url.into(),
        credentials: credentials.into_iter().collect(),
        ..Connection::default()
    }
}

pub fn registry(config: &mut Config) -> Option<Connection> {
    let mut take = |key: &str| {
        config.take(
            ["value.converter.", "key.converter.", "kafka."].map(|prefix| format!("{prefix}{key}")),
        )
    };
    let mut url = Url::parse(&items(&take("schema.registry.url")?).next()?).ok()?;
    let login = take("basic.auth.user.info").or(take("schema.registry.basic.auth.user.info"));
    let has_secret =
        login.is_some() | take("bearer.auth.token").is_some() | url.password().is_some();
    take("basic.auth.credentials.source");
    take("bearer.auth.credentials.source");
    url.set_password(None).ok()?;
    if let Some((user, _)) = login.as_deref().and_then(|login| login.split_once(':')) {
        url.set_username(user).ok()?;
    }
    let credentials = has_secret.then(|| {
        ("password".into(), config.secret("REGISTRY_PASSWORD", "the registry's password or token"))
    });
    Some(Connection {
        url: url.into(),
        credentials: credentials.into_iter().collect(),
        ..Connection::default()
    })
}
