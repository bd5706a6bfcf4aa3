//! `sluicebox connection`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value as Json;

use super::client::{Client, ServiceOptions, path};
use super::options::{graph_password, kafka_settings, key_and_value};
use super::output;
use crate::cypher::Rules;
use crate::service::Connection;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Create or replace a connection. Passwords come from SLUICEBOX_GRAPH_PASSWORD and SLUICEBOX_KAFKA_SASL_PASSWORD
    Create {
        name: String,
        /// kafka://host:9092, pulsar://host:6650, or neo4j://user@host:7687/database
        address: String,
        /// A Kafka client setting; may be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
        kafka: Vec<(String, String)>,
        #[command(flatten)]
        rules: Rules,
    },
    /// List the connections, without their secrets
    List,
    /// Remove a connection that no stream uses
    Remove { name: String },
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    let (client, json) = (service.connect()?, service.json);
    match command {
        Command::Create { name, address, kafka, rules } => output::done(
            &create(&client, &name, address, &kafka, rules)?,
            format_args!("Saved connection {name}."),
            json,
        ),
        Command::List => {
            let mut all = client.get("connections")?;
            let named = all.as_object_mut().into_iter().flatten().map(|(name, connection)| {
                connection["name"] = name.clone().into();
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

pub fn create(
    client: &Client,
    name: &str,
    url: String,
    kafka: &[(String, String)],
    rules: Rules,
) -> Result<Json> {
    let password = graph_password().filter(|_| url.starts_with("bolt") || url.starts_with("neo4j"));
    let credentials = password.map(|password| ("password".into(), password)).into_iter().collect();
    client.call(
        "PUT",
        &path("connections", name),
        &Connection { url, configs: kafka_settings(kafka), credentials, rules, locked: false },
    )
}
