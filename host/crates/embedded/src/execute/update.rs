//! The clauses that write, for one row.

use super::{Execution, push, search};
use crate::cypher::ast::{Assignment, Direction, Pattern};
use crate::cypher::evaluate::error::{Result, fail, wrong_types};
use crate::cypher::evaluate::{Context, Row};
use crate::store::Entity;
use crate::value::{Map, Value};

impl Execution<'_> {
    pub(super) fn create(
        &self,
        pattern: &Pattern,
        properties: &[Map],
        row: &mut Row,
    ) -> Result<()> {
        self.step()?;
        let mut ids = Vec::new();
        let mut created = Vec::new();
        for (element, properties) in pattern.nodes.iter().zip(properties) {
            let id = match element.variable.and_then(|variable| row[variable].as_ref()) {
                Some(Value::Node(node)) => node.id,
                Some(other) => {
                    return wrong_types(
                        "the end of a new relationship",
                        std::slice::from_ref(other),
                    );
                }
                None => self.store.create_node(&element.names, properties)?,
            };
            element
                .variable
                .into_iter()
                .for_each(|variable| _ = row[variable].get_or_insert_with(|| Value::node(id)));
            ids.push(id);
        }
        for ((link, ends), properties) in
            pattern.links.iter().zip(ids.windows(2)).zip(&properties[ids.len()..])
        {
            let (start, end) = if link.direction == Direction::Left {
                (ends[1], ends[0])
            } else {
                (ends[0], ends[1])
            };
            let relationship =
                self.store.create_relationship(start, end, &link.element.names[0], properties)?;
            link.element
                .variable
                .into_iter()
                .for_each(|variable| row[variable] = Some(relationship.clone().into()));
            created.push(relationship);
        }
        if let Some(variable) = pattern.path {
            row[variable] = Some(search::path(ids[0], created));
        }
        Ok(())
    }

    /// Adds a row to `rows` for each match, or for what it created if there was none.
    pub(super) fn merge(
        &self,
        pattern: &Pattern,
        on_create: &[Assignment],
        on_match: &[Assignment],
        mut row: Row,
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let properties = self.properties(pattern, &row)?;
        let mut keys = properties.iter().flat_map(|properties| properties.iter());
        if let Some((key, value)) =
            keys.find(|(_, value)| value.is_null() || value.as_float().is_some_and(f64::is_nan))
        {
            return fail(
                "ClientError.Statement.SemanticError",
                format_args!("cannot MERGE on the property `{key}`, because its value is {value}"),
            );
        }
        let before = rows.len();
        self.find(pattern, &properties, &mut row, &mut |found| push(rows, found.clone()))?;
        let assignments = if rows.len() > before {
            on_match
        } else {
            self.create(pattern, &properties, &mut row)?;
            rows.push(row);
            on_create
        };
        rows[before..].iter().try_for_each(|row| {
            assignments.iter().try_for_each(|assignment| self.assign(assignment, row))
        })
    }

    pub(super) fn assign(&self, assignment: &Assignment, row: &Row) -> Result<()> {
        self.step()?;
        let (Assignment::Properties { target, .. }
        | Assignment::Map { target, .. }
        | Assignment::Labels { target, .. }) = assignment;
        let target = self.context().evaluate(target, row)?;
        match (assignment, Entity::of(&target)) {
            _ if target.is_null() => Ok(()),
            (Assignment::Properties { values, .. }, Some(entity)) => {
                self.store.set_properties(entity, &self.context().map(values, row)?)
            }
            (Assignment::Map { map, replace, .. }, Some(entity)) => {
                let new = self.context().as_map(&self.context().evaluate(map, row)?)?;
                let old = if *replace { self.context().as_map(&target)? } else { Map::default() };
                let erased = old.iter().map(|(key, _)| (key.clone(), Value::Null));
                self.store.set_properties(entity, &erased.chain(new.iter().cloned()).collect())
            }
            (Assignment::Labels { labels, dynamic, add, .. }, Some(Entity::Node(id))) => {
                self.store.set_labels(id, labels, *add)?;
                self.store.set_labels(id, &self.names(dynamic, row)?, *add)
            }
            _ => wrong_types("SET or REMOVE", &[target]),
        }
    }

    pub(super) fn delete(&self, target: &Value, detach: bool) -> Result<()> {
        self.step()?;
        match target {
            Value::Null => {}
            Value::Relationship(relationship) => self.store.delete_relationship(relationship),
            Value::Node(node) => self.store.delete_node(node.id, detach),
            Value::Path(elements) => {
                elements.iter().try_for_each(|element| self.delete(element, detach))?
            }
            _ => return wrong_types("DELETE", std::slice::from_ref(target)),
        }
        Ok(())
    }
}
