//! `builtin.cdc_schema` and `builtin.cdc_source_id`: another graph's changes, applied to this one.

mod event;

use self::event::{Event, Link, Node, Op, Subject};
use super::writer::{Result, Verb};
use super::{Options, Strategy, Writer};
use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::value::{Map, Text};

/// Finds things by the keys that they have in the source.
pub struct BySchema {
    is_old: bool,
}

/// Finds things by their id in the source, which it keeps in a property.
pub struct BySourceId {
    is_old: bool,
    label: Text,
    property: Text,
}

/// How things are found. What then happens to them is the same for both strategies.
trait Identity: Send + Sync {
    fn is_old(&self) -> bool;
    /// The labels and the properties to find a node by, if it has any.
    fn of_node(&self, node: &Node) -> Option<(Vec<Text>, Map)>;
    /// Writes the clauses that find `r`. Gives its keys, and whether only one of those found is meant.
    fn find_link(&self, event: &Event, link: &Link, writer: &mut Writer) -> Result<(Map, bool)>;
}

impl BySchema {
    pub fn new(options: &mut Options) -> anyhow::Result<Self> {
        Ok(Self { is_old: options.is_old() })
    }
}

impl BySourceId {
    pub fn new(options: &mut Options) -> anyhow::Result<Self> {
        let label = options.text("label", "SourceEvent");
        let property = options.text("property", "sourceId");
        anyhow::ensure!(
            !label.is_empty() && !property.is_empty(),
            "the label and the property need names; leave those settings out for their defaults"
        );
        Ok(Self { is_old: options.is_old(), label: label.into(), property: property.into() })
    }

    fn key(&self, id: &Text) -> Map {
        [(&*self.property, id.clone().into())].into()
    }
}

fn verb(op: Op) -> Verb {
    if op == Op::Delete { Verb::Match } else { Verb::Merge }
}

impl Identity for BySchema {
    fn is_old(&self) -> bool {
        self.is_old
    }

    fn of_node(&self, Node { keys, .. }: &Node) -> Option<(Vec<Text>, Map)> {
        let rank = |(label, key): &&(Text, Map)| {
            (key.len(), label.clone(), key.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())
        };
        let chosen =
            if self.is_old { std::slice::from_ref(keys.iter().min_by_key(rank)?) } else { keys };
        let mut labels: Vec<_> = chosen.iter().map(|(label, _)| label.clone()).collect();
        labels.sort();
        labels.dedup();
        (!labels.is_empty())
            .then(|| (labels, chosen.iter().flat_map(|(_, key)| key.iter().cloned()).collect()))
    }

    fn find_link(&self, event: &Event, link: &Link, writer: &mut Writer) -> Result<(Map, bool)> {
        let is_keyed = !self.is_old && !link.keys.is_empty();
        let mut link_verb = verb(event.op);
        for ((end, variable), name) in link.ends.iter().zip(["a", "b"]).zip(["start", "end"]) {
            match self.of_node(end) {
                Some((labels, key)) => writer.node(
                    if self.is_old { verb(event.op) } else { Verb::Match },
                    variable,
                    &labels,
                    &key,
                )?,
                None if is_keyed && event.op != Op::Create => link_verb = Verb::Match,
                None => {
                    return Err(format!(
                        "its `{name}` has no key. Give that label a key constraint in the source, or use builtin.cdc_source_id"
                    ));
                }
            }
        }
        let keys = match event.op {
            _ if self.is_old => &Map::default(),
            _ if is_keyed => &link.keys,
            Op::Create => &event.after.properties,
            _ => &event.before.properties,
        };
        writer.link(link_verb, &link.kind, keys)?;
        Ok((keys.clone(), !self.is_old && !is_keyed))
    }
}

impl Identity for BySourceId {
    fn is_old(&self) -> bool {
        self.is_old
    }

    fn of_node(&self, node: &Node) -> Option<(Vec<Text>, Map)> {
        Some((vec![self.label.clone()], self.key(&node.id)))
    }

    fn find_link(&self, event: &Event, link: &Link, writer: &mut Writer) -> Result<(Map, bool)> {
        for (end, variable) in link.ends.iter().zip(["a", "b"]) {
            writer.node(
                verb(event.op),
                variable,
                std::slice::from_ref(&self.label),
                &self.key(&end.id),
            )?;
        }
        let key = self.key(&link.id);
        writer.link(verb(event.op), &link.kind, &key).map(|()| (key, false))
    }
}

impl<T: Identity> Strategy for T {
    fn write(
        &self,
        message: &Message,
        decoder: &Decoder,
        writer: &mut Writer,
    ) -> decode::Result<()> {
        let value = decoder.value(message, None)?;
        let is_old = self.is_old();
        // It only lets a compacted topic forget a delete that came before it.
        if value.is_null() {
            return Ok(());
        }
        let event = Event::read(&value, is_old)?;
        let properties = |keys: &Map| match is_old {
            true => keys.iter().chain(event.after.properties.iter()).cloned().collect(),
            false => event.difference(),
        };
        match &event.subject {
            Subject::Node(node) => {
                let no_key = "the node has no key. Give its label a key constraint in the source, or use builtin.cdc_source_id";
                let (labels, keys) = self.of_node(node).ok_or_else(|| no_key.to_owned())?;
                writer.node(verb(event.op), "n", &labels, &keys)?;
                if event.op == Op::Delete {
                    writer.delete("n", is_old);
                } else {
                    let [added, removed] = event.relabelling(&labels);
                    writer.set("n", properties(&keys), is_old)?;
                    writer.relabel("n", &added, &removed)?;
                }
            }
            Subject::Link(link) => match self.find_link(&event, link, writer)? {
                (_, only_one) if event.op == Op::Delete => writer.delete_link(only_one),
                (keys, only_one) => writer.set_link(properties(&keys), is_old, only_one)?,
            },
        }
        writer.finish();
        Ok(())
    }
}
