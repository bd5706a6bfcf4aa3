//! Reads a built-in's settings, and refuses those that it never asked for.

use anyhow::{Result, bail};

use crate::transform::Settings;

pub struct Options<'a> {
    strategy: &'a str,
    settings: &'a Settings,
    known: Vec<&'static str>,
    /// The first that has a wrong value. It is reported last, so that all are known by then.
    mistake: Option<String>,
}

/// The names by which a template or a pattern reaches a message's parts. An empty one is not bound.
pub struct Bindings {
    pub value: String,
    pub key: String,
    pub header: String,
    pub timestamp: String,
}

impl<'a> Options<'a> {
    pub fn new(strategy: &'a str, settings: &'a Settings) -> Self {
        Self { strategy, settings, known: Vec::new(), mistake: None }
    }

    pub fn text(&mut self, key: &'static str) -> Option<&'a str> {
        self.known.push(key);
        self.settings.get(key).map(String::as_str)
    }

    pub fn flag(&mut self, key: &'static str, default: bool) -> bool {
        self.either(key, ["false", "true"]).unwrap_or(default)
    }

    /// Whether to do as the connector did up to 5.0, and the Neo4j Streams plugin.
    pub fn is_old(&mut self) -> bool {
        self.either("connector", ["current", "old"]).unwrap_or(false)
    }

    pub fn bindings(&mut self) -> Bindings {
        let mut name = |key, default| self.text(key).unwrap_or(default).to_owned();
        Bindings {
            value: name("bind_value_as", "__value"),
            key: name("bind_key_as", "__key"),
            header: name("bind_header_as", "__header"),
            timestamp: name("bind_timestamp_as", "__timestamp"),
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Some(key) = self.settings.keys().find(|key| !self.known.contains(&key.as_str())) {
            bail!(
                "builtin.{} has no setting {key}; it takes only: {}",
                self.strategy,
                self.known.join(", ")
            );
        }
        self.mistake.map_or(Ok(()), |mistake| bail!(mistake))
    }

    /// Whether it is the second.
    fn either(&mut self, key: &'static str, choices: [&str; 2]) -> Option<bool> {
        let given = self.text(key)?;
        let index = choices.iter().position(|choice| choice.eq_ignore_ascii_case(given));
        if index.is_none() {
            self.mistake
                .get_or_insert(format!("the setting {key} must be {}", choices.join(" or ")));
        }
        index.map(|index| index == 1)
    }
}
