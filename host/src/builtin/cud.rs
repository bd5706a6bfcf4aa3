//! `builtin.cud`: each record creates, updates, merges or deletes a node or a relationship.

use super::fields::Fields;
use super::writer::{Result, Verb};
use super::{Options, Strategy, Writer};
use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::value::{Map, Value};

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Create,
    Update,
    Merge,
    Delete,
}

const OPS: [(&str, Op); 4] =
    [("merge", Op::Merge), ("create", Op::Create), ("update", Op::Update), ("delete", Op::Delete)];
const END_OPS: [(&str, Verb); 3] =
    [("match", Verb::Match), ("merge", Verb::Merge), ("create", Verb::Create)];

pub struct Cud {
    is_old: bool,
}

impl Op {
    fn verb(self) -> Verb {
        match self {
            Self::Create => Verb::Create,
            Self::Merge => Verb::Merge,
            Self::Update | Self::Delete => Verb::Match,
        }
    }
}

impl Strategy for Cud {
    fn write(
        &self,
        message: &Message,
        decoder: &Decoder,
        writer: &mut Writer,
    ) -> decode::Result<()> {
        let value = decoder.value(message, None)?;
        if self.is_old && value.is_null() {
            return Ok(());
        }
        let record = Fields::of(&value)?;
        match (
            record.one_of("type", &[("node", true), ("relationship", false)])?,
            record.one_of("op", &OPS)?,
        ) {
            (true, op) => self.node(&record, op, writer)?,
            (false, op) => self.relationship(&record, op, writer)?,
        }
        writer.finish();
        Ok(())
    }
}

impl Cud {
    pub fn new(options: &mut Options) -> anyhow::Result<Self> {
        Ok(Self { is_old: options.is_old() })
    }

    fn node(&self, record: &Fields, op: Op, writer: &mut Writer) -> Result {
        self.only(
            record,
            match op {
                Op::Create => "type op labels properties",
                Op::Delete => "type op labels ids detach",
                _ => "type op labels ids properties",
            },
        )?;
        match op {
            Op::Create => {
                writer.node(Verb::Create, "n", &record.names("labels")?, &Map::default())?
            }
            _ => self.find(record, op.verb(), "n", writer)?,
        }
        if op == Op::Delete {
            let flag =
                |value: &Value| if let Value::Bool(flag) = value { Some(*flag) } else { None };
            writer.delete(
                "n",
                record.optional("detach", "true or false", flag)?.unwrap_or(self.is_old),
            );
            return Ok(());
        }
        writer.set("n", record.inner("properties")?.map.clone(), false)
    }

    fn relationship(&self, record: &Fields, op: Op, writer: &mut Writer) -> Result {
        self.only(
            record,
            match op {
                Op::Create => "type op rel_type from to properties",
                Op::Delete => "type op rel_type from to ids",
                _ => "type op rel_type from to ids properties",
            },
        )?;
        for (key, variable) in [("from", "a"), ("to", "b")] {
            let end = record.inner(key)?;
            self.only(&end, "ids labels op")?;
            let verb = match (
                if end.has("op") { end.one_of("op", &END_OPS)? } else { Verb::Match },
                op.verb(),
            ) {
                (Verb::Merge | Verb::Create, Verb::Match) if !self.is_old => {
                    return end.wrong("op", "must be match, for an update or a delete");
                }
                (_, Verb::Match) => Verb::Match,
                (verb, _) => verb,
            };
            if verb != Verb::Match && end.names("labels")?.is_empty() {
                return end.wrong("labels", "is needed to merge or create an end");
            }
            self.find(&end, verb, variable, writer)?;
        }
        let kind = record.text("rel_type")?.into();
        let ids = if self.is_old { Map::default() } else { record.entries("ids")? };
        match (internal_id(&ids), op.verb()) {
            (None, verb) => writer.link(verb, &kind, &ids)?,
            (Some((function, id)), _) => {
                writer.link(Verb::Match, &kind, &Map::default())?;
                writer.with_id("r", function, id);
            }
        }
        let only_one = !self.is_old && ids.is_empty() && op != Op::Create;
        match op {
            Op::Delete => writer.delete_link(only_one),
            _ => writer.set_link(record.entries("properties")?, false, only_one)?,
        }
        Ok(())
    }

    /// By its `labels` and `ids`.
    fn find(&self, node: &Fields, verb: Verb, variable: &str, writer: &mut Writer) -> Result {
        let ids = node.inner("ids")?.map;
        match internal_id(ids) {
            _ if ids.is_empty() => node.wrong("ids", "must not be empty"),
            Some(_) if verb != Verb::Match && !self.is_old => {
                node.wrong("ids", "has an internal id, by which a node cannot be merged")
            }
            Some((function, id)) => {
                writer.node_by_id(variable, function, id);
                Ok(())
            }
            None => writer.node(verb, variable, &node.names("labels")?, ids),
        }
    }

    fn only(&self, fields: &Fields, known: &str) -> Result {
        if self.is_old { Ok(()) } else { fields.only(known) }
    }
}

/// With the function that gives it.
fn internal_id(ids: &Map) -> Option<(&'static str, Value)> {
    [("_id", "id"), ("_elementId", "elementId")]
        .into_iter()
        .find_map(|(key, function)| Some((function, ids.get(key)?.clone())))
}
