//! Finds patterns. It starts at the node that is easiest to find, and walks out from there.

use indexmap::IndexSet;

use super::{Execution, Sink};
use crate::cypher::ast::{Direction, Pattern, Variable};
use crate::cypher::evaluate::compare::equal;
use crate::cypher::evaluate::error::{Result, wrong_types};
use crate::cypher::evaluate::{Context, Row};
use crate::store::Entity;
use crate::value::{Map, Relationship, Value};

/// If a key finds no more nodes than this, looking for relationships to each of them beats going
/// through all of the other end's.
const FEW: usize = 8;

/// The relationships in the match so far. One MATCH uses each at most once.
type Used = IndexSet<u64, foldhash::fast::RandomState>;
type Found<'a> = dyn FnMut(&mut Row, &mut Used) -> Result<()> + 'a;

struct Walk<'a> {
    execution: &'a Execution<'a>,
    pattern: &'a Pattern,
    /// The values of the nodes' properties, and then of the links'.
    properties: &'a [Map],
    start: usize,
    nodes: Vec<u64>,
    /// For each link, its relationships in the order walked.
    trails: Vec<Vec<Relationship>>,
    found: &'a mut Found<'a>,
}

impl Execution<'_> {
    pub(super) fn search(
        &self,
        patterns: &[Pattern],
        row: &mut Row,
        sink: &mut Sink,
    ) -> Result<()> {
        self.search_rest(patterns, row, &mut Used::default(), sink)
    }

    /// Finds one pattern, whose [`Self::properties`] are known.
    pub(super) fn find(
        &self,
        pattern: &Pattern,
        properties: &[Map],
        row: &mut Row,
        sink: &mut Sink,
    ) -> Result<()> {
        Walk::begin(self, pattern, properties, row, &mut Used::default(), &mut |row, _| sink(row))
    }

    /// The properties of each of [`Pattern::elements`].
    pub(super) fn properties(&self, pattern: &Pattern, row: &Row) -> Result<Vec<Map>> {
        let properties = pattern.elements().map(|element| match &element.parameter {
            Some(name) => self.context().as_map(&self.parameter(name)?),
            None => self.context().map(&element.properties, row),
        });
        properties.collect()
    }

    fn search_rest(
        &self,
        patterns: &[Pattern],
        row: &mut Row,
        used: &mut Used,
        sink: &mut Sink,
    ) -> Result<()> {
        let [pattern, rest @ ..] = patterns else { return sink(row) };
        let pattern = &self.resolve(pattern, row)?;
        let properties = self.properties(pattern, row)?;
        Walk::begin(self, pattern, &properties, row, used, &mut |row, used| {
            self.search_rest(rest, row, used, sink)
        })
    }
}

fn bound(variable: Option<Variable>, row: &Row) -> Option<&Value> {
    row[variable?].as_ref()
}

/// Gives a variable a value while `inner` runs, unless it has one.
fn binding(
    variable: Option<Variable>,
    value: impl FnOnce() -> Value,
    row: &mut Row,
    inner: impl FnOnce(&mut Row) -> Result<()>,
) -> Result<()> {
    let Some(variable) = variable.filter(|variable| row[*variable].is_none()) else {
        return inner(row);
    };
    row[variable] = Some(value());
    inner(row)?;
    row[variable] = None;
    Ok(())
}

impl<'a> Walk<'a> {
    fn begin(
        execution: &'a Execution,
        pattern: &'a Pattern,
        properties: &'a [Map],
        row: &mut Row,
        used: &mut Used,
        found: &'a mut Found<'a>,
    ) -> Result<()> {
        let nodes = vec![0; pattern.nodes.len()];
        let trails = vec![Vec::new(); pattern.links.len()];
        let mut walk = Self { execution, pattern, properties, start: 0, nodes, trails, found };
        walk.start =
            (0..pattern.nodes.len()).min_by_key(|index| walk.cost(*index, row)).unwrap_or(0);
        let candidates = match walk.known(walk.start, row, usize::MAX)? {
            Some(known) => known,
            None => execution.store.scan(pattern.nodes[walk.start].names.first()),
        };
        candidates.into_iter().try_for_each(|id| walk.visit(walk.start, id, 0, row, used))
    }

    fn cost(&self, index: usize, row: &Row) -> (u8, usize) {
        let element = &self.pattern.nodes[index];
        match element.names.first() {
            _ if self.pattern.links.is_empty() || bound(element.variable, row).is_some() => (0, 0),
            _ if self.bound_link(index, row).is_some() => (1, 0),
            _ if !element.properties.is_empty() => (
                2,
                self.execution
                    .store
                    .seek(element.names.first(), &self.properties[index], FEW + 1)
                    .len(),
            ),
            Some(label) => (3, self.execution.store.count(label)),
            None => (4, 0),
        }
    }

    fn bound_link<'r>(&self, index: usize, row: &'r Row) -> Option<&'r Value> {
        bound(self.pattern.links.get(index)?.element.variable, row)
    }

    /// All that node `index` could be, if a variable or an index says so and they are at most `most`.
    fn known(&self, index: usize, row: &Row, most: usize) -> Result<Option<Vec<u64>>> {
        let element = &self.pattern.nodes[index];
        Ok(match (bound(element.variable, row), self.bound_link(index, row)) {
            (Some(Value::Node(node)), _) => Some(vec![node.id]),
            (Some(Value::Null), _) | (None, Some(Value::Null)) => Some(Vec::new()),
            (None, Some(Value::Relationship(link))) if link.start == link.end => {
                Some(vec![link.start])
            }
            (None, Some(Value::Relationship(link))) => Some(vec![link.start, link.end]),
            (Some(other), _) | (None, Some(other)) => {
                return wrong_types("a pattern", std::slice::from_ref(other));
            }
            _ if let Some(Value::Int(id)) = self.required_id(index, row)? => Some(Vec::from_iter(
                Some(id as u64).filter(|id| self.execution.store.has_node(*id)),
            )),
            _ if element.properties.is_empty() => None,
            _ => Some(self.execution.store.seek(
                element.names.first(),
                &self.properties[index],
                most.saturating_add(1),
            ))
            .filter(|found| found.len() <= most),
        })
    }

    fn required_id(&self, index: usize, row: &Row) -> Result<Option<Value>> {
        let id = self.pattern.nodes[index].id.as_ref();
        id.map(|id| self.execution.context().evaluate(id, row)).transpose()
    }

    /// Tries `id` as node `index`, with `walked` links done.
    fn visit(
        &mut self,
        index: usize,
        id: u64,
        walked: usize,
        row: &mut Row,
        used: &mut Used,
    ) -> Result<()> {
        self.execution.step()?;
        let element = &self.pattern.nodes[index];
        let store = self.execution.store;
        let known = bound(element.variable, row);
        // The first node came from its first label's index, unless a variable or an id gave it.
        let indexed = walked == 0
            && known.is_none()
            && element.id.is_none()
            && self.bound_link(index, row).is_none();
        let fits = known.is_none_or(|known| Entity::of(known) == Some(Entity::Node(id)))
            && !store.is_deleted(Entity::Node(id))
            && store.has_labels(id, element.names.get(usize::from(indexed)..).unwrap_or_default())
            && (indexed || self.has_properties(Entity::Node(id), index)?);
        if !fits {
            return Ok(());
        }
        self.nodes[index] = id;
        binding(element.variable, || Value::node(id), row, |row| self.extend(walked, row, used))
    }

    /// Walks the next link: first those to the right of the start, then those to its left.
    fn extend(&mut self, walked: usize, row: &mut Row, used: &mut Used) -> Result<()> {
        let links = &self.pattern.links;
        if walked == links.len() {
            let path = self.pattern.path.map(|_| self.path());
            return binding(self.pattern.path, || path.into(), row, |row| (self.found)(row, used));
        }
        let index = if self.start + walked < links.len() {
            self.start + walked
        } else {
            links.len() - 1 - walked
        };
        let (from, to) = if index >= self.start { (index, index + 1) } else { (index + 1, index) };
        let link = &links[index];
        let Some((least, most)) = link.steps else {
            let ends = self.known(to, row, FEW)?;
            for (relationship, next) in self.hops(index, self.nodes[from], ends.as_deref(), row)? {
                if used.insert(relationship.id) {
                    self.trails[index].push(relationship.clone());
                    binding(
                        link.element.variable,
                        || relationship.into(),
                        row,
                        |row| self.visit(to, next, walked + 1, row, used),
                    )?;
                    self.trails[index].pop();
                    used.pop();
                }
            }
            return Ok(());
        };

        // Depth first, on a stack of its own, as a chain can be any length.
        let mut untried = Vec::new();
        let mut here = Some(self.nodes[from]);
        loop {
            if let Some(id) = here.take() {
                if (least..=most).contains(&untried.len()) {
                    let trail = link
                        .element
                        .variable
                        .map(|_| self.trail(index).into_iter().collect::<Value>());
                    binding(
                        link.element.variable,
                        || trail.into(),
                        row,
                        |row| self.visit(to, id, walked + 1, row, used),
                    )?;
                }
                untried.push(
                    if untried.len() < most {
                        self.hops(index, id, None, row)?
                    } else {
                        Vec::new()
                    }
                    .into_iter(),
                );
            }
            self.execution.step()?;
            let Some(hops) = untried.last_mut() else { return Ok(()) };
            if let Some((relationship, next)) =
                hops.find(|(relationship, _)| used.insert(relationship.id))
            {
                self.trails[index].push(relationship);
                here = Some(next);
            } else {
                untried.pop();
                if self.trails[index].pop().is_some() {
                    used.pop();
                }
            }
        }
    }

    /// The relationships at node `from` that fit link `index`, each with its other end.
    fn hops(
        &self,
        index: usize,
        from: u64,
        ends: Option<&[u64]>,
        row: &Row,
    ) -> Result<Vec<(Relationship, u64)>> {
        let link = &self.pattern.links[index];
        let direction = match (link.direction, index >= self.start) {
            (Direction::Left, false) => Direction::Right,
            (Direction::Right, false) => Direction::Left,
            (direction, _) => direction,
        };
        let mut hops = Vec::new();
        for relationship in self.execution.store.relationships(from, direction, ends) {
            let entity = Entity::Relationship(relationship.id);
            if (link.element.names.is_empty() || link.element.names.contains(&relationship.kind))
                && self.bound_link(index, row).is_none_or(|known| Entity::of(known) == Some(entity))
                && self.has_properties(entity, self.nodes.len() + index)?
            {
                let other =
                    if relationship.start == from { relationship.end } else { relationship.start };
                hops.push((relationship, other));
            }
        }
        Ok(hops)
    }

    fn has_properties(&self, entity: Entity, element: usize) -> Result<bool> {
        for (key, wanted) in self.properties[element].iter() {
            if equal(&self.execution.store.property(entity, key)?, wanted) != Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A link's relationships from left to right.
    fn trail(&self, index: usize) -> Vec<Relationship> {
        let mut trail = self.trails[index].clone();
        if index < self.start {
            trail.reverse();
        }
        trail
    }

    fn path(&self) -> Value {
        path(self.nodes[0], (0..self.trails.len()).flat_map(|index| self.trail(index)))
    }
}

pub(super) fn path(first: u64, relationships: impl IntoIterator<Item = Relationship>) -> Value {
    let mut here = first;
    let mut elements = vec![Value::node(first)];
    for relationship in relationships {
        here = if relationship.start == here { relationship.end } else { relationship.start };
        elements.extend([relationship.into(), Value::node(here)]);
    }
    Value::Path(elements.into())
}
