//! From a configuration of Neo4j's Kafka connector, or of its Streams plugin, to a file for `apply`.

mod config;
mod servers;
mod strategies;

use anyhow::Result;
use serde_json::{Value as Json, json};

pub use self::config::Config;
use self::config::items;
use crate::builtin;
use crate::decode::{DecodeOptions, Format, LogicalTypes};
use crate::service::StreamSpec;
use crate::source::Start;
use crate::stream::{DeadLetterOptions, LetterLog, OnError, TransformLimits};

/// Keys that start so say how Kafka Connect or Neo4j itself runs, which is no longer a question.
const NEEDLESS: [&str; 19] = [
    "config.storage.",
    "connector.class",
    "dbms.",
    "db.",
    "errors.deadletterqueue.context.headers.",
    "errors.deadletterqueue.topic.replication.factor",
    "group.id",
    "key.converter",
    "listeners",
    "offset.",
    "plugin.path",
    "producer.",
    "rest.",
    "server.",
    "status.storage.",
    "streams.sink.enabled",
    "tasks.max",
    "kafka.key.deserializer",
    "kafka.enable.auto.commit",
];

/// Gives the file, and what the user must know of it.
pub fn migrate(mut config: Config) -> Result<(String, Vec<String>)> {
    let is_plugin = config.keys().any(|key| key.starts_with("streams.sink."));
    config.rename("streams.sink.topic.", "neo4j.topic.");
    config.rename("streams.sink.errors.", "errors.");
    let is_old = config.keys().any(|key| key.starts_with("neo4j.topic."));
    let name = config.take(["name"]).filter(|name| !name.is_empty()).unwrap_or("neo4j-sink".into());

    let mut strategies = strategies::read(&mut config, is_old)?;
    if let Some(listed) = config.take(["topics"]) {
        let listed: Vec<_> = items(&listed).collect();
        anyhow::ensure!(
            !listed.iter().any(|topic| topic.starts_with(['"', '\''])),
            "the value of `topics` is in quotes, which Kafka Connect takes as part of it. Remove the quotes around the values"
        );
        strategies.retain(|topic, _| listed.contains(topic));
        let unread = listed.iter().filter(|topic| !strategies.contains_key(*topic));
        config.notes.extend(
            unread.map(|topic| format!("Not carried over: topic {topic}, which has no strategy.")),
        );
    }
    let topics = strategies.keys().cloned().collect();
    let (transform, settings) = strategies::combine(strategies);
    let mut is_ready = builtin::load(transform, &settings, &Default::default())
        .inspect_err(|cause| {
            config.notes.push(format!(
                "Mend this before the stream can start: {}",
                format!("{cause:#}").replace(['\n', '\r'], " ")
            ))
        })
        .is_ok();
    if config.take(["transforms"]).is_some_and(|list| !list.is_empty()) {
        config.notes.push("Not carried over: Connect's transforms. Do their work in the query, and then set `running`.".into());
        is_ready = false;
    }
    if config.take(["neo4j.eos-offset-label"]).is_some() {
        config.notes.push("The connector's offset nodes are not read. Stop it in good order, so that its group has the same offsets.".into());
    }

    let mut connections = json!({
        format!("{name}-kafka"): servers::kafka(&mut config),
        format!("{name}-graph"): servers::graph(&mut config),
    });
    let schema_registry = servers::registry(&mut config).map(|registry| {
        connections[format!("{name}-registry")] = json!(registry);
        format!("{name}-registry")
    });
    let group = config.take(["consumer.override.group.id", "kafka.group.id"]);
    let from_end = servers::consumer_setting(&mut config, "auto.offset.reset")
        .is_some_and(|reset| reset == "latest");
    let mut stream = json!(StreamSpec {
        connection: Some(format!("{name}-kafka")),
        graph: Some(format!("{name}-graph")),
        topics: Some(topics),
        transform: Some(format!("builtin.{transform}")),
        settings: Some(settings),
        group: Some(group.unwrap_or(if is_plugin {
            "neo4j".into()
        } else {
            format!("connect-{name}")
        })),
        start: Some(if from_end { Start::End } else { Start::Beginning }),
        schema_registry,
        decoding: decoding(&mut config, is_plugin),
        dead_letters: dead_letters(&mut config),
        limits: TransformLimits {
            batch_size: config
                .take(["neo4j.batch-size", "neo4j.batch.size"])
                .and_then(|size| size.parse().ok()),
            ..TransformLimits::default()
        },
        ..StreamSpec::default()
    });
    stream["running"] = (!is_ready).then_some(false).into();

    let left = config.keys().filter(|key| !NEEDLESS.iter().any(|start| key.starts_with(start)));
    let left: Vec<_> =
        left.map(|key| format!("Not carried over: {}.", key.escape_debug())).collect();
    let file = without_defaults(json!({"connections": connections, "streams": {name: stream}}));
    Ok((toml::to_string(&file)?, [config.notes, left].concat()))
}

fn decoding(config: &mut Config, is_plugin: bool) -> DecodeOptions {
    let converter = config.take(["value.converter", "kafka.value.deserializer"]);
    let has_schemas = config.flag(["value.converter.schemas.enable"]);
    let value_format = match converter.as_deref().and_then(|class| class.rsplit('.').next()) {
        _ if is_plugin => Some(Format::Json),
        Some("JsonConverter") | None if has_schemas == Some(false) => Some(Format::Json),
        Some("JsonConverter") => Some(Format::ConnectJson),
        Some("StringConverter" | "ByteArrayConverter") => Some(Format::Text),
        Some("AvroConverter" | "ProtobufConverter" | "JsonSchemaConverter") | None => None,
        Some(_) => {
            config.notes.push("Not carried over: value.converter. Values are read as JSON.".into());
            None
        }
    };
    DecodeOptions { value_format, key_format: None, logical_types: Some(LogicalTypes::Connector) }
}

fn dead_letters(config: &mut Config) -> DeadLetterOptions {
    let goes_on = config
        .take(["errors.tolerance"])
        .is_some_and(|tolerance| tolerance.eq_ignore_ascii_case("all"));
    let dead_letter_log =
        match ["errors.log.enable", "errors.log.include.messages"].map(|key| config.flag([key])) {
            [Some(true), Some(true)] => Some(LetterLog::Message),
            [Some(true), _] => Some(LetterLog::Each),
            _ => None,
        };
    DeadLetterOptions {
        on_error: goes_on.then_some(OnError::DeadLetter),
        // The connector goes on however many fail.
        dead_letter_limit: goes_on.then_some(0),
        dead_letter_topic: config
            .take(["errors.deadletterqueue.topic.name"])
            .filter(|topic| !topic.is_empty()),
        dead_letter_log,
        ..DeadLetterOptions::default()
    }
}

/// TOML has no null, and an empty table says nothing.
fn without_defaults(json: Json) -> Json {
    let Json::Object(fields) = json else { return json };
    let kept = fields.into_iter().map(|(key, value)| (key, without_defaults(value)));
    kept.filter(|(key, value)| !value.is_null() && *value != json!({}) && key != "locked").collect()
}
