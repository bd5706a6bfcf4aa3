//! `sluicebox stream`.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::Value as Json;

use super::client::{Client, ServiceOptions, path};
use super::explain;
use super::options::{kafka_settings, key_and_value};
use super::output::{self, plain};
use super::{connection, letters, seek};
use crate::cypher::Rules;
use crate::decode::DecodeOptions;
use crate::printable;
use crate::service::logs::LogLine;
use crate::service::{Broker, Check, Limit, StreamSpec, Strings};
use crate::source::{Address, Start};
use crate::stream::AsideOptions;

pub const PARTITION_COLUMNS: [&str; 4] = ["/topic", "/partition", "/position", "/lag"];

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Create a stream, stopped
    Create(Definition),
    /// Change the options that are given. A running stream goes on with them
    Alter(Definition),
    /// List the streams
    List,
    /// Say whether a stream is working, and if not, why
    Show { name: String },
    /// Transform a stopped stream's next batch, and write nothing
    Check {
        name: String,
        #[command(flatten)]
        check: Check,
    },
    /// Start a stream
    Start {
        name: String,
        #[command(flatten)]
        limit: Limit,
    },
    /// Stop a stream after its open transaction
    Stop { name: String },
    /// Move a stream's position. Messages that it reads again are written again
    Seek(seek::Arguments),
    /// Set aside the message that has stopped a stream, as a dead letter
    Skip(letters::Stream),
    /// Print what a stream and its transform have logged. On a terminal, keep following it
    Logs {
        name: String,
        /// Keep following it, also when not on a terminal
        #[arg(long, short)]
        follow: bool,
    },
    /// Make your token the owner of a stream, which then writes with your rights
    Adopt { name: String },
    /// Stop and remove a stream. Its position stays with its group
    Drop { name: String },
}

#[derive(Args)]
struct Definition {
    name: String,
    /// kafka://host:9092/topic[,topic] or pulsar://host:6650/topic[,topic]
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["connection", "topics"])]
    from: Option<String>,
    /// In place of --from: topics on --connection, or on the service's Kafka
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    topics: Option<Vec<String>>,
    /// A connection to a broker
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
    /// module.function, or a built-in such as builtin.cypher
    #[arg(long, value_name = "T")]
    transform: Option<String>,
    /// A setting for the transform; may be repeated, and replaces all earlier ones
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    settings: Option<Vec<(String, String)>>,
    /// A connection to a graph, or an address, which is saved as the connection NAME-graph [default: the service's graph]
    #[arg(long, value_name = "GRAPH")]
    to: Option<String>,
    /// The consumer group or subscription, which owns the position [default: sluicebox.TENANT.NAME]
    #[arg(long, value_name = "G")]
    group: Option<String>,
    /// Where to start if there is no position yet [default: end]
    #[arg(long)]
    start: Option<Start>,
    /// A connection to a schema registry, or an address, which is saved as the connection NAME-registry
    #[arg(long, value_name = "URL")]
    schema_registry: Option<String>,
    #[command(flatten)]
    decoding: DecodeOptions,
    #[command(flatten)]
    aside: AsideOptions,
    /// The most messages that the transform gets at once [default: 1000]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroU32>,
    /// The longest that a batch waits to fill [default: 100]
    #[arg(long, value_name = "MS")]
    batch_interval: Option<NonZeroU32>,
    /// Write at most this many messages a second; 0 for no limit [default: 0]
    #[arg(long, value_name = "N")]
    max_rate: Option<u32>,
    /// Make the indexes that statements lack, where otherwise they are only named
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    create_indexes: Option<bool>,
    #[command(flatten)]
    rules: Rules,
    /// A Kafka client setting; may be repeated. The password comes from SLUICEBOX_KAFKA_SASL_PASSWORD
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    kafka: Option<Vec<(String, String)>>,
    /// Save it without checking its broker
    #[arg(long)]
    draft: bool,
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    // These also work with no service.
    let command = match command {
        Command::Seek(arguments) => return seek::run(arguments, &service),
        Command::Skip(stream) => return letters::skip(stream, &service),
        other => other,
    };
    let (client, json) = (service.connect()?, service.json);
    let at = |name: &str, action: &str| path("streams", name) + action;
    let changed = |verb: &str, name: &str, answer: Json| {
        output::done(&answer, format_args!("{verb} stream {name}."), json)
    };
    match command {
        Command::Create(definition) => {
            changed("Created", &definition.name.clone(), definition.save(&client, "POST")?)
        }
        Command::Alter(definition) => {
            changed("Altered", &definition.name.clone(), definition.save(&client, "PATCH")?)
        }
        Command::Start { name, limit } => changed(
            if limit.batch_limit.is_some() { "Ran" } else { "Started" },
            &name,
            client.call("POST", &at(&name, "/start"), &limit)?,
        ),
        Command::Stop { name } => {
            changed("Stopped", &name, client.send("POST", &at(&name, "/stop"), Vec::new())?)
        }
        Command::Adopt { name } => {
            changed("Adopted", &name, client.send("POST", &at(&name, "/adopt"), Vec::new())?)
        }
        Command::Drop { name } => {
            changed("Dropped", &name, client.send("DELETE", &at(&name, ""), Vec::new())?)
        }
        Command::List => output::list(
            &client.get("streams")?,
            &[
                "/name",
                "/state",
                "/definition/topics",
                "/definition/transform",
                "/rate",
                "/lag",
                "/error",
            ],
            json,
        ),
        Command::Show { name } if json => output::line(client.get(&at(&name, ""))?),
        Command::Show { name } => show(&client.get(&at(&name, ""))?),
        Command::Check { name, check } => show_check(
            &client.call("POST", &at(&name, "/check"), &check)?,
            json,
            "a message would fail",
        ),
        Command::Logs { name, follow } => logs(
            &client,
            &at(&name, "/logs"),
            follow || std::io::IsTerminal::is_terminal(&std::io::stdout()),
            json,
        ),
        Command::Seek(_) | Command::Skip(_) => unreachable!("it was handled above"),
    }
}

impl Definition {
    fn save(self, client: &Client, method: &str) -> Result<Json> {
        let Self {
            name,
            from,
            topics,
            connection,
            transform,
            settings,
            to,
            group,
            start,
            schema_registry,
            decoding,
            aside,
            batch_size,
            batch_interval,
            max_rate,
            create_indexes,
            rules,
            kafka,
            draft,
        } = self;
        let (broker, servers, topics) = match from.as_deref().map(Address::parse).transpose()? {
            Some(Address::Kafka { brokers, topics }) => {
                (Some(Broker::Kafka), Some(brokers), Some(topics))
            }
            Some(Address::Pulsar { url, topics }) => {
                (Some(Broker::Pulsar), Some(url), Some(topics))
            }
            Some(Address::File(_)) => bail!(
                "the service reads only kafka:// and pulsar:// addresses; for a file, use `sluicebox run`"
            ),
            None => (None, None, topics),
        };
        let graph = connection::named(client, to, format!("{name}-graph"))?;
        let schema_registry =
            connection::named(client, schema_registry, format!("{name}-registry"))?;
        let (settings, configs) =
            (settings.map(Strings::from_iter), kafka.as_deref().map(kafka_settings));
        let draft = draft.then_some(true);
        let spec = StreamSpec {
            broker,
            servers,
            connection,
            topics,
            transform,
            settings,
            graph,
            group,
            start,
            schema_registry,
            decoding,
            aside,
            batch_size,
            batch_interval,
            max_rate,
            create_indexes,
            rules,
            configs,
            credentials: None,
            draft,
        };
        let status: Json = client.call(method, &path("streams", &name), &spec)?;
        if let (Some("stopped"), Some(advice)) =
            (status["state"].as_str(), status["error"].as_str())
        {
            tracing::warn!("{advice}");
        }
        Ok(status)
    }
}

fn show(status: &Json) -> Result<()> {
    let own = ["name", "state", "owner", "error", "notice", "rate", "lag", "counts"]
        .map(|key| (key, &status[key]));
    let defined = status["definition"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value));
    output::fields(own.into_iter().chain(defined).map(|(key, value)| (key, plain(value))))?;
    if !status["partitions"][0].is_null() {
        output::list(&status["partitions"], &PARTITION_COLUMNS, false)?;
    }
    explain::print_plans(&status["statements"])?;
    explain::print_indexes("The graph lacks these indexes", &status["missing_indexes"])
}

/// `outcome` is what a refusal would mean.
pub fn show_check(checked: &Json, json: bool, outcome: &str) -> Result<()> {
    let items = |list: &Json| list.as_array().cloned().unwrap_or_default();
    let batches = items(&checked["batches"]);
    if json {
        output::line(checked)?;
    }
    for (batch, number) in batches.iter().zip(1..).filter(|_| !json) {
        let (messages, queries) = (items(&batch["messages"]), items(&batch["queries"]));
        output::line(format_args!(
            "// batch {number}: {} messages, {} statements",
            messages.len(),
            queries.len()
        ))?;
        for query in queries {
            output::line(format_args!(
                "{}\n  // {}",
                printable::block(&plain(&query["query"])),
                query["parameters"]
            ))?;
        }
    }
    if checked["preview"].is_object() && !json {
        let changes = plain(&checked["preview"]["changes"]);
        output::line(format_args!(
            "It would change: {}",
            if changes.is_empty() { "nothing" } else { &changes }
        ))?;
    }
    match checked["preview"]["refused"]
        .as_str()
        .or(batches.iter().find_map(|batch| batch["rejected"][0].as_str()))
    {
        Some(refusal) => bail!("{outcome}: {refusal}"),
        None => Ok(()),
    }
}

fn logs(client: &Client, path: &str, follow: bool, json: bool) -> Result<()> {
    let mut after = 0;
    loop {
        for line in
            client.send::<Vec<LogLine>>("GET", &format!("{path}?after={after}"), Vec::new())?
        {
            after = line.number;
            output::done(
                &serde_json::to_value(&line)?,
                format_args!("{} {}", line.time, line.text),
                json,
            )?;
        }
        if !follow {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(250));
    }
}
