//! The Kafka client's configuration, and the part of it that users may set.
//!
//! Some keys load a library as soon as they are set, run a command, or break a promise, and keys
//! have aliases. So only exact names from a list get through.

use anyhow::{Result, bail, ensure};
use rdkafka::ClientConfig;

use super::oauth::{self, Issuer};
use crate::limits::{MERGE_BYTES, MIB};
use crate::source::Start;

enum Allowed {
    Any,
    OneOf(&'static [&'static str]),
    UpTo(u64),
    /// It names a file or a URL, or gives up a check.
    ForOperator,
}

const MECHANISMS: Allowed =
    Allowed::OneOf(&["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI"]);

const ALLOWED: &[(&str, Allowed)] = &[
    (
        "auto.offset.reset",
        Allowed::OneOf(&["earliest", "latest", "smallest", "largest", "beginning", "end"]),
    ),
    ("client.rack", Allowed::Any),
    ("enable.ssl.certificate.verification", Allowed::ForOperator),
    ("fetch.max.bytes", Allowed::UpTo(64 << 20)),
    ("fetch.min.bytes", Allowed::UpTo(64 << 20)),
    ("fetch.wait.max.ms", Allowed::UpTo(5000)),
    ("heartbeat.interval.ms", Allowed::UpTo(60_000)),
    ("isolation.level", Allowed::OneOf(&["read_committed", "read_uncommitted"])),
    ("max.partition.fetch.bytes", Allowed::UpTo(64 << 20)),
    ("queued.max.messages.kbytes", Allowed::UpTo(256 << 10)),
    ("sasl.kerberos.service.name", Allowed::ForOperator),
    ("sasl.mechanism", MECHANISMS),
    ("sasl.mechanisms", MECHANISMS),
    ("sasl.oauthbearer.client.id", Allowed::Any),
    ("sasl.oauthbearer.client.secret", Allowed::Any),
    ("sasl.oauthbearer.method", Allowed::OneOf(&["oidc"])),
    ("sasl.oauthbearer.scope", Allowed::Any),
    ("sasl.oauthbearer.token.endpoint.url", Allowed::ForOperator),
    ("sasl.password", Allowed::Any),
    ("sasl.username", Allowed::Any),
    ("security.protocol", Allowed::OneOf(&["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"])),
    ("session.timeout.ms", Allowed::UpTo(300_000)),
    ("ssl.ca.location", Allowed::ForOperator),
    ("ssl.ca.pem", Allowed::Any),
    ("ssl.certificate.location", Allowed::ForOperator),
    ("ssl.certificate.pem", Allowed::Any),
    ("ssl.endpoint.identification.algorithm", Allowed::ForOperator),
    ("ssl.key.location", Allowed::ForOperator),
    ("ssl.key.password", Allowed::Any),
    ("ssl.key.pem", Allowed::Any),
    ("ssl.keystore.location", Allowed::ForOperator),
    ("ssl.keystore.password", Allowed::Any),
];

const NO_PROTOCOL: &str =
    "a SASL login needs the Kafka setting security.protocol=SASL_SSL, or SASL_PLAINTEXT";

const DEFAULTS: [(&str, &str); 21] = [
    // Positions come from the graph. An offset that is gone is an error, never a jump.
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
    ("isolation.level", "read_committed"),
    ("check.crcs", "true"),
    // Eager rebalances: each one ends the reader, which then starts again from the graph.
    ("group.protocol", "classic"),
    ("partition.assignment.strategy", "roundrobin,range"),
    ("session.timeout.ms", "10000"),
    ("heartbeat.interval.ms", "1000"),
    ("topic.metadata.refresh.interval.ms", "10000"),
    // The client waits half of this between its first connections.
    ("reconnect.backoff.ms", "20"),
    ("reconnect.backoff.max.ms", "2000"),
    // A small prefetch that refills at once. The client's default idles for a second.
    ("fetch.queue.backoff.ms", "10"),
    ("queued.max.messages.kbytes", "16384"),
    ("queued.min.messages", "30000"),
    ("fetch.max.bytes", "4194304"),
    // Other requests to a broker wait behind an idle fetch.
    ("fetch.wait.max.ms", "100"),
    ("socket.nagle.disable", "true"),
    ("sasl.mechanism", "PLAIN"),
    // Otherwise the client renews tickets by running a command. Kerberos's own library does that.
    ("sasl.kerberos.min.time.before.relogin", "0"),
];

/// Holds secrets, so it has no `Debug`.
pub struct Settings {
    pub(super) config: ClientConfig,
    pub(super) issuer: Issuer,
    /// From `auto.offset.reset`.
    pub(super) fallback_start: Option<Start>,
}

impl Settings {
    pub fn new<'a>(given: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<Self> {
        let mut settings =
            Self { config: ClientConfig::new(), issuer: Issuer::default(), fallback_start: None };
        settings.config.extend(DEFAULTS.map(|(key, value)| (key.to_owned(), value.to_owned())));

        for (key, value) in given {
            let Some((_, allowed)) = ALLOWED.iter().find(|(known, _)| known == key) else {
                bail!(
                    "the Kafka setting {key} is not allowed. These are: {}",
                    ALLOWED.iter().map(|(key, _)| *key).collect::<Vec<_>>().join(", ")
                );
            };
            match allowed {
                Allowed::Any | Allowed::ForOperator => {}
                Allowed::OneOf(values) => {
                    let known = values.iter().any(|known| known.eq_ignore_ascii_case(value));
                    ensure!(known, "the Kafka setting {key} must be {}", values.join(" or "));
                }
                Allowed::UpTo(most) => {
                    ensure!(
                        value.parse().is_ok_and(|number: u64| number <= *most),
                        "the Kafka setting {key} must be a whole number up to {most}"
                    );
                }
            }
            match key.as_str() {
                "auto.offset.reset"
                    if ["earliest", "smallest", "beginning"].contains(&&*value.to_lowercase()) =>
                {
                    settings.fallback_start = Some(Start::Beginning)
                }
                "auto.offset.reset" => settings.fallback_start = Some(Start::End),
                // Two spellings of one key would apply in random order.
                "sasl.mechanism" | "sasl.mechanisms" => {
                    _ = settings.config.set("sasl.mechanism", value.to_uppercase())
                }
                _ if key.starts_with(oauth::PREFIX) => {
                    _ = settings.issuer.0.insert(key.clone(), value.clone())
                }
                _ => _ = settings.config.set(key, value),
            }
        }
        Ok(settings)
    }

    /// Whether it uses the host's files, network or identity.
    pub fn is_for_operator((key, value): (&String, &String)) -> bool {
        ALLOWED
            .iter()
            .any(|(known, allowed)| known == key && matches!(allowed, Allowed::ForOperator))
            || key.starts_with("sasl.mechanism") && value.eq_ignore_ascii_case("GSSAPI")
    }

    /// Names what a login lacks. Gives a warning if it is not used.
    pub fn check_login(&self) -> Result<Option<String>, String> {
        let config = &self.config;
        let has = |key: &&str| self.config.get(key).is_some() || self.issuer.0.contains_key(*key);
        let protocol = config.get("security.protocol").unwrap_or("PLAINTEXT").to_ascii_uppercase();
        let mechanism = config.get("sasl.mechanism").unwrap_or_default();
        let needed: &[_] = match mechanism {
            "GSSAPI" => &[],
            "OAUTHBEARER" => &oauth::NEEDED,
            _ => &["sasl.username", "sasl.password"],
        };
        let warning = match (protocol.starts_with("SASL"), needed.iter().find(|key| !has(key))) {
            (true, Some(key)) => {
                return Err(format!("a {mechanism} login needs the Kafka setting {key}"));
            }
            (false, _) if mechanism != "PLAIN" => return Err(NO_PROTOCOL.into()),
            // Memgraph's streams take this, and an open broker lets them in.
            (false, _) if needed.iter().any(has) => {
                Some(format!("Connecting without the password, as {NO_PROTOCOL}"))
            }
            _ => None,
        };
        if !protocol.ends_with("SSL")
            && config.config_map().keys().any(|key| key.starts_with("ssl."))
        {
            return Err(
                "the ssl settings need the Kafka setting security.protocol=SSL, or SASL_SSL".into(),
            );
        }
        Ok(warning)
    }
}

/// Timestamp order needs a fetch of every partition at once. So where there are many, each fetch is
/// made smaller, unless the user has set its size. Whether it was.
pub(super) fn share_fetches(config: &mut ClientConfig, partitions: usize) -> bool {
    const KEY: &str = "max.partition.fetch.bytes";
    let bytes = (MERGE_BYTES / 8 / partitions.max(1)).max(64 * 1024);
    let is_smaller = bytes < MIB && config.get(KEY).is_none();
    if is_smaller {
        config.set(KEY, bytes.to_string());
    }
    is_smaller
}
