//! The open transaction: what it has done, and its commit or rollback.

use std::collections::{BTreeMap, BTreeSet};

use grafeo_common::types::{EdgeId, NodeId};
use grafeo_storage::wal::WalRecord;

use super::index::Touched;
use super::property::Stored;
use super::{Entity, Store};
use crate::cypher::ast::Direction;
use crate::cypher::evaluate::error::{Result, fail};
use crate::value::{Map, Text, Value};

#[derive(Default)]
pub struct Journal {
    pub redo: Vec<WalRecord>,
    pub undo: Vec<Undo>,
    /// Grafeo cannot take a deletion back, so these stay in its store until the commit.
    pub deleted_nodes: BTreeSet<u64>,
    /// With their ends.
    pub deleted_relationships: BTreeMap<u64, (u64, u64)>,
    pub changes: [usize; CHANGE_NAMES.len()],
}

pub enum Undo {
    Property(Entity, Text, Option<Stored>),
    Label(u64, Text, bool),
    CreatedNode(u64),
    /// Its start, end and id.
    CreatedRelationship(u64, u64, u64),
}

/// Indexes into [`CHANGE_NAMES`].
pub enum Change {
    NodesCreated,
    NodesDeleted,
    RelationshipsCreated,
    RelationshipsDeleted,
    PropertiesSet,
    LabelsAdded,
    LabelsRemoved,
}

const CHANGE_NAMES: [&str; 7] = [
    "nodes-created",
    "nodes-deleted",
    "relationships-created",
    "relationships-deleted",
    "properties-set",
    "labels-added",
    "labels-removed",
];

impl Store {
    /// The counts since this was last called.
    pub fn take_changes(&self) -> Map {
        let counts =
            CHANGE_NAMES.into_iter().zip(std::mem::take(&mut self.journal.borrow_mut().changes));
        counts
            .filter(|(_, count)| *count > 0)
            .map(|(name, count)| (name, Value::Int(count as i64)))
            .collect()
    }

    /// Durable when it returns. After an error, roll back.
    pub fn commit(&self) -> Result<()> {
        if self
            .journal
            .borrow()
            .deleted_nodes
            .iter()
            .any(|id| !self.relationships(*id, Direction::Either, None).is_empty())
        {
            return fail(
                "ClientError.Schema.ConstraintValidationFailed",
                "cannot delete a node that still has relationships; use DETACH DELETE",
            );
        }
        let Journal { mut redo, deleted_nodes, deleted_relationships, .. } = self.journal.take();
        self.note_waste(deleted_nodes.len() + deleted_relationships.len());
        for (id, (start, end)) in deleted_relationships {
            self.drop_relationship(start, end, id);
            redo.push(WalRecord::DeleteEdge { id: EdgeId(id) });
        }
        for id in deleted_nodes.into_iter().map(NodeId) {
            self.graph().delete_node(id);
            redo.push(WalRecord::DeleteNode { id });
        }
        self.disk.commit(redo);
        Ok(())
    }

    pub fn rollback(&self) {
        let undos = self.journal.take().undo;
        self.note_waste(undos.len());
        for undo in undos.into_iter().rev() {
            match undo {
                Undo::Property(entity, key, old) => {
                    self.reindexing(entity, Touched::Keys(&[&key]), || {
                        self.put_property(entity, &key, old)
                    })
                }
                Undo::Label(id, label, had) => {
                    _ = self.reindexing(Entity::Node(id), Touched::Anything, || {
                        self.put_label(id, &label, had)
                    })
                }
                Undo::CreatedNode(id) => {
                    _ = self.reindexing(Entity::Node(id), Touched::Anything, || {
                        self.graph().delete_node(NodeId(id))
                    })
                }
                Undo::CreatedRelationship(start, end, id) => self.drop_relationship(start, end, id),
            }
        }
    }

    fn note_waste(&self, entries: usize) {
        self.has_waste.update(|had| had || entries > 0);
    }

    fn drop_relationship(&self, start: u64, end: u64, id: u64) {
        self.index_pair((start, end, id), false);
        self.graph().delete_edge(EdgeId(id));
    }
}
