//! `builtin.pattern`: a message's fields as a node, or as a relationship and its ends.

mod parse;

use anyhow::Context;

use self::parse::{Element, Field, Pattern};
use super::fields::Fields;
use super::options::Bindings;
use super::writer::Verb;
use super::{Options, Strategy, Writer, cypher};
use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::value::{Map, Text, Value};

const EXAMPLE: &str = "(:Bike{!serial})";

/// Values by their dotted paths.
type Leaves = Vec<(Text, Value)>;

pub struct Patterns {
    all: Vec<Pattern>,
    names: Bindings,
    replaces_nodes: bool,
    replaces_links: bool,
    is_old: bool,
}

/// One message.
struct Record<'a> {
    message: &'a Message,
    decoder: &'a Decoder,
    names: &'a Bindings,
    /// Nothing for a tombstone.
    value: Option<Leaves>,
}

impl Patterns {
    pub fn new(options: &mut Options) -> anyhow::Result<Self> {
        let text = options.required("pattern", EXAMPLE);
        let is_old = options.is_old();
        let names = options.bindings();
        let [replaces_nodes, replaces_links] =
            ["replace_node_properties", "replace_relationship_properties"]
                .map(|key| options.flag(key, false));
        let all = parse::patterns(text?, is_old);
        Ok(Self {
            all: all.context("cannot read the pattern")?,
            names,
            replaces_nodes,
            replaces_links,
            is_old,
        })
    }

    fn merge(
        &self,
        record: &Record,
        variable: &str,
        node: &Element,
        others: Option<&[Element]>,
        writer: &mut Writer,
    ) -> decode::Result<()> {
        let keys = record.keys(node)?;
        writer.node(Verb::Merge, variable, &node.names, &keys)?;
        Ok(writer.set(
            variable,
            record.properties(node, &keys, others, self.replaces_nodes)?,
            self.replaces_nodes,
        )?)
    }

    fn apply(&self, pattern: &Pattern, record: &Record, writer: &mut Writer) -> decode::Result<()> {
        match (pattern, record.value.is_some()) {
            (Pattern::Node(node), true) => {
                self.merge(record, "n", node, Some(std::slice::from_ref(node)), writer)?
            }
            (Pattern::Node(node), false) => {
                writer.node(Verb::Match, "n", &node.names, &record.keys(node)?)?;
                writer.delete("n", true);
            }
            (Pattern::Link(all), true) => {
                let [start, link, end] = &**all;
                self.merge(record, "a", start, None, writer)?;
                self.merge(record, "b", end, None, writer)?;
                let keys = record.keys(link)?;
                writer.link(Verb::Merge, &link.names[0], &keys)?;
                let properties =
                    record.properties(link, &keys, Some(&all[..]), self.replaces_links)?;
                writer.set_link(
                    properties,
                    self.replaces_links,
                    keys.is_empty() && !self.is_old,
                )?;
            }
            (Pattern::Link(all), false) => {
                let [start, link, end] = &**all;
                writer.node(Verb::Match, "a", &start.names, &record.keys(start)?)?;
                writer.node(Verb::Match, "b", &end.names, &record.keys(end)?)?;
                writer.link(Verb::Match, &link.names[0], &record.keys(link)?)?;
                writer.delete_link(link.keys.is_empty() && !self.is_old);
            }
        }
        writer.finish();
        Ok(())
    }
}

impl Strategy for Patterns {
    fn write(
        &self,
        message: &Message,
        decoder: &Decoder,
        writer: &mut Writer,
    ) -> decode::Result<()> {
        let value = match decoder.value(message, None)? {
            Value::Null => None,
            value => Some(Fields::of(&value).map(|_| leaves(value.clone()))?),
        };
        let record = Record { message, decoder, names: &self.names, value };
        self.all.iter().try_for_each(|pattern| self.apply(pattern, &record, writer))
    }
}

impl Record<'_> {
    fn keys(&self, element: &Element) -> decode::Result<Map> {
        let mut keys = Vec::with_capacity(element.keys.len());
        for field in &element.keys {
            let before = keys.len();
            self.select(field, true, &mut keys)?;
            if keys.len() == before {
                let place = if self.value.is_some() { "message" } else { "tombstone's key" };
                return Err(format!(
                    "the {place} has no `{}`, which the pattern has as a key",
                    field.path
                )
                .into());
            }
        }
        Ok(keys.into())
    }

    /// Given the pattern's `elements`, it may also take the fields that none of them uses.
    fn properties(
        &self,
        element: &Element,
        keys: &Map,
        elements: Option<&[Element]>,
        replaces: bool,
    ) -> decode::Result<Map> {
        let mut properties = Vec::new();
        if let Some(elements) = elements.filter(|_| element.has_star || element.included.is_empty())
        {
            let ends = elements.iter().filter(|other| !std::ptr::eq(*other, element));
            let used = elements
                .iter()
                .flat_map(|other| &other.keys)
                .chain(ends.flat_map(|end| &end.included));
            let left_out = used.map(|field| &field.path).chain(&element.excluded);
            let left_out = left_out.map(|path| below(&self.names.value, path).unwrap_or(path));
            let is_kept =
                |(path, _): &&(Text, _)| left_out.clone().all(|start| below(start, path).is_none());
            properties.extend(self.value.iter().flatten().filter(is_kept).cloned());
        }
        element.included.iter().try_for_each(|field| self.select(field, false, &mut properties))?;
        // A field with the name of a key must not move the node.
        properties.retain(|(name, _)| keys.get(name).is_none());
        properties.extend(keys.iter().filter(|_| replaces).cloned());
        Ok(properties.into())
    }

    /// Adds each value at or below the field's path.
    fn select(&self, field: &Field, is_key: bool, found: &mut Leaves) -> decode::Result<()> {
        let names = self.names;
        let before = found.len();
        let mut take = |leaves: &[(Text, Value)], path: &str| {
            let property = field
                .property
                .as_deref()
                .or(Some(path).filter(|path| !path.is_empty()))
                .unwrap_or(&field.path);
            let below = leaves.iter().filter_map(|(leaf, value)| {
                Some((if path.is_empty() { leaf.as_str() } else { below(path, leaf)? }, value))
            });
            found.extend(below.map(|(rest, value)| (joined(property, rest), value.clone())));
            found.len() > before
        };
        let key = || self.decoder.key(self.message).map(leaves);
        if let Some(path) = below(&names.key, &field.path) {
            take(&key()?, path);
        } else if let Some(path) = below(&names.header, &field.path) {
            take(&leaves(Decoder::headers(self.message).into()), path);
        } else if field.path == names.timestamp {
            take(&leaves(cypher::timestamp(self.message)?), "");
        } else {
            let prefixed = below(&names.value, &field.path);
            let path = prefixed.unwrap_or(&field.path);
            let is_in_value = self.value.as_ref().is_some_and(|value| take(value, path));
            if is_key && !is_in_value && (prefixed.is_none() || self.value.is_none()) {
                take(&key()?, path);
            }
        }
        Ok(())
    }
}

/// The rest of `path`, if it is `start` or is inside that.
fn below<'a>(start: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(start).filter(|_| !start.is_empty())?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

fn joined(start: &str, rest: &str) -> Text {
    if start.is_empty() || rest.is_empty() {
        start.max(rest).into()
    } else {
        smol_str::format_smolstr!("{start}.{rest}")
    }
}

/// Lists stay whole, and empty maps vanish. What is no map has the empty path.
fn leaves(value: Value) -> Leaves {
    fn add(path: Text, value: &Value, leaves: &mut Leaves) {
        match value {
            Value::Map(map) => {
                map.iter().for_each(|(key, value)| add(joined(&path, key), value, leaves))
            }
            _ => leaves.push((path, value.clone())),
        }
    }
    let mut leaves = Vec::new();
    if !value.is_null() {
        add(Text::default(), &value, &mut leaves);
    }
    leaves
}
