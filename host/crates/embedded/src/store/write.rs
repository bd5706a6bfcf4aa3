//! Changes to the graph. Each keeps the indexes, the constraints and the journal in step.

use grafeo_common::types::{EdgeId, NodeId};
use grafeo_storage::wal::WalRecord;

use super::index::Touched;
use super::journal::{Change, Undo};
use super::property::{self, Stored};
use super::{Entity, Store};
use crate::cypher::ast::Direction;
use crate::cypher::evaluate::error::Result;
use crate::value::{Map, Relationship, Text};

impl Store {
    pub fn create_node(&self, labels: &[Text], properties: &Map) -> Result<u64> {
        let id = self.graph().create_node(&labels.iter().map(Text::as_str).collect::<Vec<_>>()).0;
        let record = WalRecord::CreateNode {
            id: NodeId(id),
            labels: labels.iter().map(Text::to_string).collect(),
        };
        self.record(record, Some(Undo::CreatedNode(id)));
        self.count_change(Change::NodesCreated, 1);
        self.count_change(Change::LabelsAdded, labels.len());
        self.fill(Entity::Node(id), properties)?;
        self.index_node(id, Touched::Anything, || labels.to_vec(), true);
        self.check_unique(id, Touched::Anything, || labels.to_vec()).map(|()| id)
    }

    pub fn create_relationship(
        &self,
        start: u64,
        end: u64,
        kind: &Text,
        properties: &Map,
    ) -> Result<Relationship> {
        self.check_exists(Entity::Node(start)).and(self.check_exists(Entity::Node(end)))?;
        let id = self.graph().create_edge(NodeId(start), NodeId(end), kind).0;
        let record = WalRecord::CreateEdge {
            id: EdgeId(id),
            src: NodeId(start),
            dst: NodeId(end),
            edge_type: kind.to_string(),
        };
        self.record(record, Some(Undo::CreatedRelationship(start, end, id)));
        self.count_change(Change::RelationshipsCreated, 1);
        self.index_pair((start, end, id), true);
        self.fill(Entity::Relationship(id), properties)?;
        Ok(Relationship { id, start, end, kind: kind.clone(), properties: Map::default() })
    }

    /// A null removes its property.
    pub fn set_properties(&self, entity: Entity, properties: &Map) -> Result<()> {
        self.check_exists(entity)?;
        let mut keys = Vec::new();
        let mut changes = Vec::new();
        for (key, value) in properties.iter() {
            let old = self.stored(entity, key);
            let new = property::store(key, value)?;
            self.count_change(Change::PropertiesSet, usize::from(old.is_some() || new.is_some()));
            if !property::is_same(&old, &new) {
                keys.push(key.as_str());
                changes.push((key, old, new));
            }
        }
        self.reindexing(entity, Touched::Keys(&keys), || {
            for (key, old, new) in changes {
                self.write_property(
                    entity,
                    key,
                    new,
                    Some(Undo::Property(entity, key.clone(), old)),
                );
            }
        });
        let Entity::Node(id) = entity else { return Ok(()) };
        self.check_unique(id, Touched::Keys(&keys), || self.labels(id))
    }

    pub fn set_labels(&self, id: u64, labels: &[Text], add: bool) -> Result<()> {
        self.check_exists(Entity::Node(id))?;
        let changed = self.write_labels(id, labels, add);
        self.count_change(if add { Change::LabelsAdded } else { Change::LabelsRemoved }, changed);
        self.check_unique(id, Touched::Anything, || self.labels(id))
    }

    pub fn delete_relationship(&self, relationship: &Relationship) {
        let ends = (relationship.start, relationship.end);
        let fresh =
            self.journal.borrow_mut().deleted_relationships.insert(relationship.id, ends).is_none();
        self.count_change(Change::RelationshipsDeleted, fresh.into());
    }

    /// The commit fails if the node still has relationships by then.
    pub fn delete_node(&self, id: u64, detach: bool) {
        if detach {
            self.relationships(id, Direction::Either, None)
                .iter()
                .for_each(|link| self.delete_relationship(link));
        }
        // Stripped bare, it leaves every index and constraint, and can be put back.
        let entity = Entity::Node(id);
        self.reindexing(entity, Touched::Anything, || {
            for (key, _) in self.properties(entity).iter() {
                self.write_property(
                    entity,
                    key,
                    None,
                    Some(Undo::Property(entity, key.clone(), self.stored(entity, key))),
                );
            }
        });
        self.write_labels(id, &self.labels(id), false);
        let fresh = self.journal.borrow_mut().deleted_nodes.insert(id);
        self.count_change(Change::NodesDeleted, fresh.into());
    }

    /// Gives a new entity its properties. Undoing its creation undoes these.
    fn fill(&self, entity: Entity, properties: &Map) -> Result<()> {
        for (key, value) in properties.iter().filter(|(_, value)| !value.is_null()) {
            self.write_property(entity, key, property::store(key, value)?, None);
            self.count_change(Change::PropertiesSet, 1);
        }
        Ok(())
    }

    fn write_property(&self, entity: Entity, key: &str, new: Option<Stored>, undo: Option<Undo>) {
        let record = match (entity, key.to_owned(), new.clone()) {
            (Entity::Node(id), key, Some(value)) => {
                WalRecord::SetNodeProperty { id: NodeId(id), key, value }
            }
            (Entity::Node(id), key, None) => WalRecord::RemoveNodeProperty { id: NodeId(id), key },
            (Entity::Relationship(id), key, Some(value)) => {
                WalRecord::SetEdgeProperty { id: EdgeId(id), key, value }
            }
            (Entity::Relationship(id), key, None) => {
                WalRecord::RemoveEdgeProperty { id: EdgeId(id), key }
            }
        };
        self.put_property(entity, key, new);
        self.record(record, undo);
    }

    /// Returns how many labels changed.
    fn write_labels(&self, id: u64, labels: &[Text], add: bool) -> usize {
        let changed: Vec<_> = self.reindexing(Entity::Node(id), Touched::Anything, || {
            labels.iter().filter(|label| self.put_label(id, label, add)).collect()
        });
        for name in &changed {
            let node = NodeId(id);
            let label = name.to_string();
            let record = if add {
                WalRecord::AddNodeLabel { id: node, label }
            } else {
                WalRecord::RemoveNodeLabel { id: node, label }
            };
            self.record(record, Some(Undo::Label(id, Text::clone(name), !add)));
        }
        changed.len()
    }

    pub(super) fn put_property(&self, entity: Entity, key: &str, value: Option<Stored>) {
        match (entity, value) {
            (Entity::Node(id), Some(value)) => {
                self.graph().set_node_property(NodeId(id), key, value)
            }
            (Entity::Node(id), None) => _ = self.graph().remove_node_property(NodeId(id), key),
            (Entity::Relationship(id), Some(value)) => {
                self.graph().set_edge_property(EdgeId(id), key, value)
            }
            (Entity::Relationship(id), None) => {
                _ = self.graph().remove_edge_property(EdgeId(id), key)
            }
        }
    }

    pub(super) fn put_label(&self, id: u64, label: &str, present: bool) -> bool {
        if present {
            self.graph().add_label(NodeId(id), label)
        } else {
            self.graph().remove_label(NodeId(id), label)
        }
    }

    pub(super) fn reindexing<T>(
        &self,
        entity: Entity,
        touched: Touched,
        change: impl FnOnce() -> T,
    ) -> T {
        let Entity::Node(id) = entity else { return change() };
        self.index_node(id, touched, || self.labels(id), false);
        let result = change();
        self.index_node(id, touched, || self.labels(id), true);
        result
    }

    fn record(&self, redo: WalRecord, undo: Option<Undo>) {
        let mut journal = self.journal.borrow_mut();
        journal.redo.push(redo);
        journal.undo.extend(undo);
    }

    fn count_change(&self, change: Change, count: usize) {
        self.journal.borrow_mut().changes[change as usize] += count;
    }
}
