//! Each topic's sink strategy, as a built-in with its settings.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::config::{Config, items};
use crate::transform::Settings;

/// The name after `builtin.`, and the settings.
pub type Strategy = (&'static str, Settings);

const BINDINGS: [&str; 4] = ["bind-value-as", "bind-key-as", "bind-header-as", "bind-timestamp-as"];

/// By topic.
pub fn read(config: &mut Config, is_old: bool) -> Result<BTreeMap<String, Strategy>> {
    let mut found: Vec<(String, Strategy)> = Vec::new();
    let mut bindings = |prefix: &str, more: &[&str]| -> Settings {
        let given =
            |key: &&str| Some((key.replace('-', "_"), config.take([format!("{prefix}{key}")])?));
        BINDINGS.iter().chain(more).filter_map(given).collect()
    };
    let of_cypher = bindings("neo4j.cypher.", &["bind-value-as-event"]);
    let mut of_patterns = bindings("neo4j.pattern.", &[]);
    // Both generations replace properties unless they are told to merge, and we do the opposite.
    for kind in ["node", "relationship"] {
        let keys = [
            format!("neo4j.pattern.merge-{kind}-properties"),
            format!("neo4j.topic.pattern.merge.{kind}.properties.enabled"),
        ];
        if config.flag(keys) != Some(true) {
            of_patterns.insert(format!("replace_{kind}_properties"), "true".into());
        }
    }
    let names = [("label", "label-name", "labelName"), ("property", "property-name", "idName")];
    let of_source_id: Settings = names
        .into_iter()
        .filter_map(|(ours, current, old)| {
            Some((
                ours.into(),
                config.take([
                    format!("neo4j.cdc.source-id.{current}"),
                    format!("neo4j.topic.cdc.sourceId.{old}"),
                ])?,
            ))
        })
        .collect();

    for (prefix, name, key, shared) in [
        ("neo4j.cypher.topic.", "cypher", "query", &of_cypher),
        ("neo4j.topic.cypher.", "cypher", "query", &of_cypher),
        ("neo4j.pattern.topic.", "pattern", "pattern", &of_patterns),
        ("neo4j.topic.pattern.node.", "pattern", "pattern", &of_patterns),
        ("neo4j.topic.pattern.relationship.", "pattern", "pattern", &of_patterns),
    ] {
        for (topic, text) in config.take_under(prefix) {
            found.push((
                topic,
                (name, shared.clone().into_iter().chain([(key.into(), text)]).collect()),
            ));
        }
    }
    for (keys, name, settings) in [
        (["neo4j.cud.topics", "neo4j.topic.cud"], "cud", Settings::new()),
        (["neo4j.cdc.schema.topics", "neo4j.topic.cdc.schema"], "cdc_schema", Settings::new()),
        (["neo4j.cdc.source-id.topics", "neo4j.topic.cdc.sourceId"], "cdc_source_id", of_source_id),
    ] {
        found.extend(
            items(&config.take(keys).unwrap_or_default())
                .map(|topic| (topic, (name, settings.clone()))),
        );
    }

    let mut strategies = BTreeMap::new();
    for (topic, (name, mut settings)) in found {
        settings.extend(is_old.then(|| ("connector".into(), "old".into())));
        ensure!(
            strategies.insert(topic.clone(), (name, settings)).is_none(),
            "topic {topic} has two strategies; the connector allows one. Remove the other"
        );
    }
    ensure!(
        !strategies.is_empty(),
        "it gives no topic a sink strategy, as neo4j.cypher.topic.NAME or neo4j.cud.topics would. Sluicebox replaces only the sink"
    );
    Ok(strategies)
}

/// One transform for them all, with its settings.
pub fn combine(strategies: BTreeMap<String, Strategy>) -> Strategy {
    if let Some(first) = strategies.values().next()
        && strategies.values().all(|other| other == first)
    {
        return first.clone();
    }
    let prefixed = strategies.into_iter().flat_map(|(topic, (name, settings))| {
        let all = settings.into_iter().chain([("strategy".into(), name.into())]);
        all.map(move |(key, value)| (format!("{topic}.{key}"), value))
    });
    ("by_topic", prefixed.collect())
}
