//! Reads a built-in's settings, and refuses those that it never asked for.

use anyhow::{Result, bail};

use crate::text::advice::NextStep;
use crate::transform::Settings;

/// One that a built-in takes.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Setting {
    name: &'static str,
    /// Nothing if it is required.
    default: Option<&'static str>,
    /// For one that is required.
    example: Option<&'static str>,
    /// Empty if it takes any text.
    choices: Vec<&'static str>,
}

pub struct Options<'a> {
    strategy: &'a str,
    settings: &'a Settings,
    /// Those that the built-in has asked for.
    pub known: Vec<Setting>,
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

    pub fn required(&mut self, name: &'static str, example: &'static str) -> Result<&'a str> {
        let setting = Setting { name, default: None, example: Some(example), choices: Vec::new() };
        self.ask(setting).ok_or_else(|| {
            let cause = format!("builtin.{} needs the setting {name}", self.strategy);
            NextStep::give_settings(&[(name, example)]).after(cause).into()
        })
    }

    pub fn text(&mut self, name: &'static str, default: &'static str) -> &'a str {
        let setting = Setting { name, default: Some(default), example: None, choices: Vec::new() };
        self.ask(setting).unwrap_or(default)
    }

    pub fn flag(&mut self, name: &'static str, default: bool) -> bool {
        self.either(name, ["false", "true"], default)
    }

    /// Whether to do as the connector did up to 5.0, and the Neo4j Streams plugin.
    pub fn is_old(&mut self) -> bool {
        self.either("connector", ["current", "old"], false)
    }

    pub fn bindings(&mut self) -> Bindings {
        let mut name = |key, default| self.text(key, default).to_owned();
        Bindings {
            value: name("bind_value_as", "__value"),
            key: name("bind_key_as", "__key"),
            header: name("bind_header_as", "__header"),
            timestamp: name("bind_timestamp_as", "__timestamp"),
        }
    }

    pub fn finish(self) -> Result<()> {
        let known = Vec::from_iter(self.known.iter().map(|setting| setting.name));
        if let Some(key) = self.settings.keys().find(|key| !known.contains(&key.as_str())) {
            bail!(
                "builtin.{} has no setting {key}; it takes only: {}",
                self.strategy,
                known.join(", ")
            );
        }
        self.mistake.map_or(Ok(()), |mistake| bail!(mistake))
    }

    fn ask(&mut self, setting: Setting) -> Option<&'a str> {
        let given = self.settings.get(setting.name);
        self.known.push(setting);
        given.map(String::as_str)
    }

    /// Whether it is the second.
    fn either(&mut self, name: &'static str, choices: [&'static str; 2], default: bool) -> bool {
        let default = choices[usize::from(default)];
        let setting =
            Setting { name, default: Some(default), example: None, choices: choices.into() };
        let given = self.ask(setting).unwrap_or(default);
        let index = choices.iter().position(|choice| choice.eq_ignore_ascii_case(given));
        if index.is_none() {
            self.mistake
                .get_or_insert(format!("the setting {name} must be {}", choices.join(" or ")));
        }
        index == Some(1)
    }
}
