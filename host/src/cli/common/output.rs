//! Results on standard output.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{ContentArrangement, Table, presets};
use indicatif::HumanCount;
use serde_json::Value as Json;

use crate::text::printable;

pub fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn table(
    header: impl IntoIterator<Item = impl AsRef<str>>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<()> {
    let cell = |text: &str| printable::line(text, usize::MAX);
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(header.into_iter().map(|column| cell(column.as_ref())));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|text| cell(&text))));
    line(table)
}

/// A list from the service: a table with these JSON pointers as columns, or one object a line.
pub fn list(items: &Json, pointers: &[&str], json: bool) -> Result<()> {
    let mut items = items.as_array().into_iter().flatten();
    if json {
        return items.try_for_each(line);
    }
    let row = |item: &Json| {
        pointers
            .iter()
            .map(|pointer| item.pointer(pointer).map(plain).unwrap_or_default())
            .collect()
    };
    table(pointers.iter().filter_map(|pointer| pointer.rsplit('/').next()), items.map(row))
}

/// Names and values, a line each. An empty value is left out.
pub fn fields<'a>(all: impl IntoIterator<Item = (&'a str, String)>) -> Result<()> {
    let mut given = all.into_iter().filter(|(_, text)| !text.is_empty());
    given.try_for_each(|(key, text)| line(format_args!("{key:<15} {}", printable::block(&text))))
}

/// The result of a change: the service's answer, or a few words.
pub fn done(answer: &Json, words: impl Display, json: bool) -> Result<()> {
    if json { line(answer) } else { line(words) }
}

pub fn plain(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Json::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| format!("{key}={}", plain(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

/// Such as `1 message` or `12,000 messages`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
