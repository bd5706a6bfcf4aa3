//! A configuration's keys. Each is taken once, so those that are left were not carried over.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

#[derive(Default)]
pub struct Config {
    entries: BTreeMap<String, String>,
    /// What the user must know or do. None holds a value, which may be a secret.
    pub notes: Vec<String>,
}

impl Config {
    /// JSON, with or without Connect's `{"name", "config"}` around it, or Java properties. A later
    /// file overrules an earlier one.
    pub fn add(&mut self, text: &str) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        ensure!(!text.contains('\0'), "it is in UTF-16 or another encoding; save it as UTF-8");
        if !text.starts_with('{') {
            ensure!(
                text.lines().all(|line| line.trim_end() != "{"),
                "it has something before its JSON; remove all that is outside the braces"
            );
            let mut lines = java_properties::PropertiesIter::new_with_encoding(
                text.as_bytes(),
                encoding_rs::UTF_8,
            );
            return Ok(lines
                .read_into(|key, value| _ = self.entries.insert(key, value.trim_end().into()))?);
        }
        let mut json: Json = serde_json::from_str(text)?;
        self.entries.extend(json["name"].as_str().map(|name| ("name".into(), name.into())));
        let config = if json["config"].is_object() { json["config"].take() } else { json };
        for (key, value) in config.as_object().context("it is not a JSON object")? {
            self.entries
                .insert(key.clone(), value.as_str().map_or_else(|| value.to_string(), Into::into));
        }
        Ok(())
    }

    /// The first of these that is given. All of them count as taken.
    pub fn take<S: AsRef<str>>(&mut self, keys: impl IntoIterator<Item = S>) -> Option<String> {
        keys.into_iter().map(|key| self.entries.remove(key.as_ref())).fold(None, Option::or)
    }

    pub fn flag<S: AsRef<str>>(&mut self, keys: impl IntoIterator<Item = S>) -> Option<bool> {
        self.take(keys).map(|value| value.eq_ignore_ascii_case("true"))
    }

    /// By the rest of their keys.
    pub fn take_under(&mut self, prefix: &str) -> Vec<(String, String)> {
        let found = self.entries.extract_if(.., |key, _| key.starts_with(prefix));
        found.map(|(key, value)| (key[prefix.len()..].into(), value)).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Gives all keys under one prefix another.
    pub fn rename(&mut self, old: &str, new: &str) {
        let moved = self.take_under(old);
        self.entries.extend(moved.into_iter().map(|(rest, value)| (format!("{new}{rest}"), value)));
    }

    /// What stands in the file for a secret, which is never printed.
    pub fn secret(&mut self, variable: &str, what: &str) -> String {
        self.notes.push(format!("Put {what} in the variable {variable} before you apply this."));
        format!("env:{variable}")
    }
}

/// Either generation's lists.
pub fn items(list: &str) -> impl Iterator<Item = String> {
    list.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(String::from)
}
