//! `sluicebox connection`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use crate::cli::common::client::{ServiceOptions, path};
use crate::cli::common::options::{kafka_settings, key_and_value};
use crate::cli::common::output;
use crate::cypher::Rules;
use crate::decode::REGISTRY_PASSWORD_VARIABLE;
use crate::graph;
use crate::service::{Broker, CA, Connection, ServerKind};
use crate::source::PULSAR_TOKEN_VARIABLE;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Create or replace a connection. Its secret comes from SLUICEBOX_GRAPH_PASSWORD, SLUICEBOX_KAFKA_SASL_PASSWORD, SLUICEBOX_PULSAR_TOKEN or SLUICEBOX_SCHEMA_REGISTRY_PASSWORD
    Create {
        /// The connection's name
        name: String,
        /// kafka://host:9092, pulsar://host:6650, neo4j://user@host:7687/database, or a schema registry's https://user@host:8081
        address: String,
        /// A Kafka client setting; may be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
        kafka: Vec<(String, String)>,
        /// Trust the certificates in this PEM file, in place of the system's
        #[arg(long, value_name = "FILE")]
        ca_file: Option<PathBuf>,
        #[command(flatten)]
        rules: Rules,
    },
    /// List the connections, without their secrets
    List,
    /// Remove a connection that no stream uses
    Remove {
        /// The connection's name
        name: String,
    },
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    let client = service.connect()?;
    let json = service.json;
    match command {
        Command::Create { name, address, kafka, ca_file, rules } => {
            let mut connection =
                Connection { configs: kafka_settings(&kafka), rules, ..to(address) };
            if let Some(file) = ca_file {
                let is_kafka = connection.kind() == ServerKind::Broker(Broker::Kafka);
                let key = if is_kafka { "ssl.ca.pem" } else { CA };
                let pem = std::fs::read_to_string(&file)
                    .with_context(|| format!("cannot read {} as PEM", file.display()))?;
                connection.configs.insert(key.into(), pem);
            }
            output::done(
                &client.call("PUT", &path("connections", &name), &connection)?,
                format_args!("Saved connection {name}."),
                json,
            )
        }
        Command::List => {
            let mut all = client.get("connections")?;
            let named = all.as_object_mut().into_iter().flatten().map(|(name, connection)| {
                connection["name"] = name.clone().into();
                for value in connection["configs"]
                    .as_object_mut()
                    .into_iter()
                    .flat_map(|all| all.values_mut())
                {
                    if !json && value.as_str().is_some_and(|text| text.contains("-----BEGIN")) {
                        *value = "(PEM)".into();
                    }
                }
                connection.take()
            });
            output::list(
                &named.collect(),
                &["/name", "/url", "/configs", "/credentials", "/rules"],
                json,
            )
        }
        Command::Remove { name } => output::done(
            &client.send("DELETE", &path("connections", &name), Vec::new())?,
            format_args!("Removed connection {name}."),
            json,
        ),
    }
}

/// A connection to this URL, with the secret that the environment has for such a server.
pub fn to(url: String) -> Connection {
    let connection = Connection { url, ..Connection::default() };
    let (key, variable) = match connection.kind() {
        ServerKind::Broker(Broker::Kafka) => return connection,
        ServerKind::Broker(Broker::Pulsar) => ("token", PULSAR_TOKEN_VARIABLE),
        ServerKind::Graph => ("password", graph::PASSWORD_VARIABLE),
        ServerKind::Registry => ("password", REGISTRY_PASSWORD_VARIABLE),
    };
    let secret = std::env::var(variable).map(|secret| (key.into(), secret));
    Connection { credentials: secret.into_iter().collect(), ..connection }
}
