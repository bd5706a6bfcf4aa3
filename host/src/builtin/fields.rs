//! Reads the parts of a record. Every error names the field.

use std::fmt::Display;

use super::writer::Result;
use crate::value::{Map, Text, Value};

/// A map, and the way to it from the record's top.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub map: &'a Map,
    within: Option<(&'a Fields<'a>, &'a str)>,
}

impl<'a> Fields<'a> {
    pub fn of(record: &'a Value) -> Result<Self> {
        match record {
            Value::Map(map) => Ok(Self { map, within: None }),
            Value::Null => Err("the message is a tombstone, which this strategy cannot use".into()),
            other => Err(format!("the value must be a map, not a {}", other.type_name())),
        }
    }

    /// A null counts as missing, as a schema gives one for each field that is left out.
    pub fn has(&self, key: &str) -> bool {
        !self.map.field(key).is_null()
    }

    pub fn wrong<T>(&self, key: &str, cause: impl Display) -> Result<T> {
        let mut path = format!("{key:.100}");
        let mut outer = self.within;
        while let Some((fields, key)) = outer {
            path = format!("{key}.{path}");
            outer = fields.within;
        }
        Err(format!("`{path}` {cause}"))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        what: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        match self.map.field(key) {
            Value::Null => Ok(None),
            value => read(value).map_or_else(
                || self.wrong(key, format_args!("must be {what}")),
                |read| Ok(Some(read)),
            ),
        }
    }

    pub fn required<T>(&self, key: &str, found: Option<T>) -> Result<T> {
        found.map_or_else(|| self.wrong(key, "is missing"), Ok)
    }

    pub fn text(&self, key: &str) -> Result<&'a str> {
        self.required(key, self.optional(key, "text", Value::as_text)?)
    }

    pub fn optional_map(&'a self, key: &'a str) -> Result<Option<Self>> {
        Ok(self
            .optional(key, "a map", Value::as_map)?
            .map(|map| Self { map, within: Some((self, key)) }))
    }

    pub fn inner(&'a self, key: &'a str) -> Result<Self> {
        self.required(key, self.optional_map(key)?)
    }

    /// Empty if it is missing.
    pub fn entries(&self, key: &str) -> Result<Map> {
        Ok(self.optional(key, "a map", Value::as_map)?.cloned().unwrap_or_default())
    }

    /// Empty if it is missing.
    pub fn names(&self, key: &str) -> Result<Vec<Text>> {
        let read = |list: &Value| {
            list.as_list()?.iter().map(|name| name.as_text().map(Into::into)).collect()
        };
        Ok(self.optional(key, "a list of names", read)?.unwrap_or_default())
    }

    /// Each choice is its spellings, in any letter case, with spaces between them.
    pub fn one_of<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.text(key)?;
        match choices
            .iter()
            .find(|(words, _)| words.split(' ').any(|word| word.eq_ignore_ascii_case(given)))
        {
            Some((_, choice)) => Ok(*choice),
            None => {
                let words: Vec<_> =
                    choices.iter().filter_map(|(words, _)| words.split(' ').next()).collect();
                self.wrong(key, format_args!("must be one of: {}", words.join(", ")))
            }
        }
    }

    /// `known` has spaces between its names.
    pub fn only(&self, known: &str) -> Result {
        let is_known = |key: &str| known.split(' ').any(|known| known == key);
        match self.map.iter().find(|(key, value)| !value.is_null() && !is_known(key)) {
            Some((key, _)) => self.wrong(
                key,
                format_args!("does not belong here. These do: {}", known.replace(' ', ", ")),
            ),
            None => Ok(()),
        }
    }
}
