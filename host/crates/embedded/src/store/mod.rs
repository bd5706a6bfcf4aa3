//! The graph, as one transaction at a time reads and changes it.
//!
//! Changes go straight into Grafeo's store, and into a journal. A commit writes the journal to
//! Grafeo's log; a rollback undoes it. Grafeo's own sessions are not used: their commit succeeds
//! even when the log cannot be written.

mod disk;
mod index;
mod journal;
mod property;
mod schema;
mod write;

use std::cell::{Cell, RefCell};

use grafeo_common::types::{EdgeId, NodeId};
use grafeo_core::graph::lpg::LpgStore;

use crate::cypher::ast::Direction;
use crate::cypher::evaluate::error::{Result, fail};
use crate::data::Folder;
use crate::value::{Map, Node, Relationship, Text, Value};

pub struct Store {
    disk: disk::Disk,
    schema: schema::Schema,
    journal: RefCell<journal::Journal>,
    indexes: RefCell<index::Indexes>,
    /// Something was deleted or undone. Only a new process gets its memory back.
    pub has_waste: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Entity {
    Node(u64),
    Relationship(u64),
}

impl Entity {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Node(node) => Some(Self::Node(node.id)),
            Value::Relationship(relationship) => Some(Self::Relationship(relationship.id)),
            _ => None,
        }
    }
}

impl Store {
    pub fn open(folder: Folder) -> anyhow::Result<Self> {
        let schema = schema::Schema::load(&folder)?;
        Ok(Self {
            disk: disk::Disk::open(folder)?,
            schema,
            journal: RefCell::default(),
            indexes: RefCell::default(),
            has_waste: false.into(),
        })
    }

    pub fn bytes(&self) -> u64 {
        self.disk.folder.bytes()
    }

    /// Shortens the log. Call it between transactions.
    pub fn tidy(&self) {
        self.disk.tidy();
    }

    /// The same, however short the log is.
    pub fn snapshot(&self) {
        self.disk.snapshot_if(|_| 0);
    }

    fn graph(&self) -> &LpgStore {
        self.disk.graph()
    }

    pub fn has_node(&self, id: u64) -> bool {
        self.graph().is_node_visible_at_epoch(NodeId(id), self.graph().current_epoch())
    }

    pub fn is_deleted(&self, entity: Entity) -> bool {
        let journal = self.journal.borrow();
        match entity {
            Entity::Node(id) => journal.deleted_nodes.contains(&id),
            Entity::Relationship(id) => journal.deleted_relationships.contains_key(&id),
        }
    }

    pub fn check_exists(&self, entity: Entity) -> Result<()> {
        if self.is_deleted(entity) {
            return fail(
                "ClientError.Statement.EntityNotFound",
                "the node or relationship was deleted earlier in this transaction",
            );
        }
        Ok(())
    }

    pub fn property(&self, entity: Entity, key: &str) -> Result<Value> {
        self.check_exists(entity)
            .map(|()| self.stored(entity, key).as_ref().map(property::load).into())
    }

    /// Sorted.
    pub fn labels(&self, id: u64) -> Vec<Text> {
        let labels = self.graph().get_node(NodeId(id)).map(|node| node.labels).unwrap_or_default();
        let mut labels: Vec<Text> = labels.iter().map(|label| label.as_str().into()).collect();
        labels.sort();
        labels
    }

    pub fn has_labels(&self, id: u64, wanted: &[Text]) -> bool {
        wanted.is_empty() || {
            let labels = self.labels(id);
            wanted.iter().all(|label| labels.contains(label))
        }
    }

    /// All nodes, or all with this label. Some may be deleted.
    pub fn scan(&self, label: Option<&Text>) -> Vec<u64> {
        #[cfg(test)]
        SCANS.set(SCANS.get() + 1);
        let ids = label
            .map_or_else(|| self.graph().node_ids(), |label| self.graph().nodes_by_label(label));
        ids.into_iter().map(|id| id.0).collect()
    }

    pub fn count(&self, label: &str) -> usize {
        self.graph().nodes_by_label_count(label)
    }

    /// The relationships at a node; `Right` is outgoing. With `others`, only those to such a node.
    pub fn relationships(
        &self,
        id: u64,
        direction: Direction,
        others: Option<&[u64]>,
    ) -> Vec<Relationship> {
        let mut found = Vec::new();
        for (outgoing, side) in [
            (true, grafeo_core::graph::Direction::Outgoing),
            (false, grafeo_core::graph::Direction::Incoming),
        ] {
            let ends = |other| if outgoing { (id, other) } else { (other, id) };
            let mut add = |relationship: u64, other: u64| {
                // A loop is both outgoing and incoming, but counts once.
                let repeated = other == id && !outgoing && direction == Direction::Either;
                if !repeated && !self.is_deleted(Entity::Relationship(relationship)) {
                    let kind = self
                        .graph()
                        .edge_type(EdgeId(relationship))
                        .unwrap_or_default()
                        .as_str()
                        .into();
                    let (start, end) = ends(other);
                    found.push(Relationship {
                        id: relationship,
                        start,
                        end,
                        kind,
                        properties: Map::default(),
                    });
                }
            };
            match others {
                _ if direction == if outgoing { Direction::Left } else { Direction::Right } => {}
                Some(others) => others.iter().for_each(|other| {
                    self.between(ends(*other)).into_iter().for_each(|link| add(link, *other))
                }),
                None => self
                    .graph()
                    .edges_from(NodeId(id), side)
                    .for_each(|(other, link)| add(link.0, other.0)),
            }
        }
        found
    }

    /// A value as a client gets it.
    pub fn fill_in(&self, value: &Value) -> Value {
        let all = |values: &[Value]| values.iter().map(|value| self.fill_in(value)).collect();
        match value {
            Value::Node(node) => Node {
                id: node.id,
                labels: self.labels(node.id),
                properties: self.properties(Entity::Node(node.id)),
            }
            .into(),
            Value::Relationship(link) => Relationship {
                properties: self.properties(Entity::Relationship(link.id)),
                ..(**link).clone()
            }
            .into(),
            Value::List(items) => Value::List(all(items)),
            Value::Path(elements) => Value::Path(all(elements)),
            Value::Map(map) => Value::Map(
                map.iter().map(|(key, value)| (key.clone(), self.fill_in(value))).collect(),
            ),
            plain => plain.clone(),
        }
    }

    fn stored(&self, entity: Entity, key: &str) -> Option<property::Stored> {
        match entity {
            Entity::Node(id) => self.graph().get_node_property(NodeId(id), &key.into()),
            Entity::Relationship(id) => self.graph().get_edge_property(EdgeId(id), &key.into()),
        }
    }

    pub fn properties(&self, entity: Entity) -> Map {
        let stored = match entity {
            _ if self.is_deleted(entity) => None,
            Entity::Node(id) => self.graph().get_node(NodeId(id)).map(|node| node.properties),
            Entity::Relationship(id) => {
                self.graph().get_edge(EdgeId(id)).map(|edge| edge.properties)
            }
        };
        stored
            .iter()
            .flat_map(|stored| stored.iter())
            .map(|(key, value)| (key.as_str(), property::load(value)))
            .collect()
    }
}

#[cfg(test)]
thread_local! {
    pub static SCANS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}
