//! The steps for patterns: MATCH, MERGE and CREATE.

use std::borrow::Cow;
use std::sync::Arc;

use super::overlay::Origin;
use super::{Number, Runner, STEP_BYTES, Values, keys};
use crate::Shape;
use crate::evaluate::error::{Result, unsupported};
use crate::fold::compile::program::{Change, Register, Search, Step, Subject};
use crate::fold::id::{End, EntityId, EntityIds, RelTypeId};
use crate::value::{Text, Value};

/// A subject, with its names and property values for the current row.
struct Wanted<'s> {
    subject: &'s Subject,
    names: Cow<'s, Arc<[Text]>>,
    values: Values,
}

impl Wanted<'_> {
    fn has_null(&self) -> bool {
        self.values.iter().any(Value::is_null)
    }
}

impl Runner<'_, '_> {
    /// The nodes or relationships that a MATCH finds.
    pub(super) fn matched(&mut self, search: &Search) -> Result<EntityIds> {
        match search {
            Search::ByKey(subject) => {
                let wanted = self.wanted(subject)?;
                if wanted.has_null() {
                    return Ok(EntityIds::new());
                }
                let (mut found, table, is_likely) = self.find(&wanted)?;
                if found.is_empty() && is_likely {
                    found.push(self.create(wanted, Origin::Match(table))?);
                }
                Ok(found)
            }
            Search::Hop { link, far } => match [self.wanted(link)?, self.wanted(far)?] {
                [link, far] if link.has_null() || far.has_null() => Ok(EntityIds::new()),
                [link, far] => self.follow(&link, &far),
            },
        }
    }

    /// The nodes or relationships that a MERGE finds or makes, and whether it made one.
    pub(super) fn merged(
        &mut self,
        search: &Search,
        has_actions: bool,
    ) -> Result<(EntityIds, bool)> {
        let made = match search {
            Search::ByKey(subject) => {
                let wanted = self.wanted(subject)?;
                match self.find(&wanted)? {
                    (found, table, _) if found.is_empty() => {
                        self.create(wanted, Origin::Merge(table, has_actions))?
                    }
                    (found, ..) => return Ok((found, false)),
                }
            }
            Search::Hop { link, far } => {
                let link = self.wanted(link)?;
                let far = self.wanted(far)?;
                let found = self.follow(&link, &far)?;
                if !found.is_empty() {
                    return Ok((found, false));
                }
                self.create(far, Origin::Create)?;
                self.create(link, Origin::Create)?
            }
        };
        Ok((EntityIds::from([made]), true))
    }

    /// For the changes of a MERGE that do not apply. Where a node's key has a constraint, Neo4j
    /// 2026 still works out their values, and fails if it could not store one.
    pub(super) fn check_skipped(&mut self, search: &Search, changes: &[Change]) -> Result<()> {
        if changes.is_empty()
            || !matches!(search, Search::ByKey(Subject { ends: None, .. }))
            || !self.overlay.facts.dialect.is_neo4j()
        {
            return Ok(());
        }
        for change in changes {
            let Change::Properties(_, entries) = change else { continue };
            for (key, term) in entries.iter().filter(|(_, term)| term.entities.is_empty()) {
                let value = self.value(term)?;
                self.overlay.admit(key, &value)?;
            }
        }
        Ok(())
    }

    pub(super) fn created(&mut self, subject: &Subject) -> Result<()> {
        let wanted = self.wanted(subject)?;
        self.create(wanted, Origin::Create).map(drop)
    }

    /// Continues with a row for each node or relationship that was found.
    pub(super) fn each(
        &mut self,
        search: &Search,
        found: &[EntityId],
        changes: &[Change],
        rest: &[Step],
        number: Number,
    ) -> Result<()> {
        self.multiply(found.len(), number)?;
        self.overlay.position.found_rows(found.len());
        for &id in found {
            self.at(number);
            self.begin_row(found.len());
            match search {
                Search::ByKey(subject) => self.bound[subject.register] = Some(id),
                Search::Hop { link, far } => {
                    let near = self.bound[near_end(link, far).1];
                    let ends = End::BOTH.map(|end| self.overlay.end(id, end));
                    self.bound[link.register] = Some(id);
                    self.bound[far.register] = Some(ends[usize::from(Some(ends[0]) == near)]);
                }
            }
            for change in changes {
                // The order of the rows decides which one creates, and which ones match.
                if self.overlay.position.is_unordered && change.differs_by_row() {
                    self.overlay.position.require_known_order()?;
                }
                self.change(change)?;
            }
            self.steps(rest, number.map(|number| number + 1))?;
        }
        Ok(())
    }

    fn wanted<'s>(&mut self, subject: &'s Subject) -> Result<Wanted<'s>> {
        let names = match &subject.dynamic[..] {
            [] => Cow::Borrowed(&subject.names),
            dynamic => match self.names(&subject.names, dynamic)? {
                names if names.is_empty() || subject.ends.is_some() && names.len() > 1 => {
                    return unsupported(
                        "a dynamic label or type that gives no name, or several types",
                    );
                }
                names => Cow::Owned(names),
            },
        };
        Ok(Wanted { subject, names, values: self.values(&subject.properties)? })
    }

    fn table(&mut self, Wanted { subject, names, .. }: &Wanted) -> Result<usize> {
        if subject.dynamic.is_empty() {
            return Ok(self.mapping.tables[subject.lookup]);
        }
        self.overlay.table_for(Shape::new(names.to_vec(), keys(&subject.properties).cloned()))
    }

    fn rel_type(&mut self, Wanted { subject, names, .. }: &Wanted) -> Result<RelTypeId> {
        if subject.dynamic.is_empty() {
            return Ok(self.mapping.rel_types[subject.lookup]);
        }
        self.overlay.rel_type_for(&names[0]).map(RelTypeId::new)
    }

    /// What a key or a pair finds; its table, or 0 for a relationship; and whether the graph is
    /// likely to have a node that is not yet known.
    fn find(&mut self, wanted: &Wanted) -> Result<(EntityIds, usize, bool)> {
        self.check_keys(wanted)?;
        let Some(ends) = wanted.subject.ends else {
            let table = self.table(wanted)?;
            let (found, is_likely) = self.overlay.find_nodes(table, &wanted.values)?;
            return Ok((found, table, is_likely));
        };
        let mut found = EntityIds::new();
        if let [Some(start), Some(end)] = ends.map(|end| self.bound[end]) {
            let rel_type = self.rel_type(wanted)?;
            let mut between = self.overlay.find_links(rel_type, [start, end])?;
            if wanted.subject.either_way && start != end {
                between.extend(self.overlay.find_links(rel_type, [end, start])?);
            }
            for id in between {
                if self.has_values(id, wanted)? {
                    found.push(id);
                }
            }
        }
        Ok((found, 0, false))
    }

    /// The relationships from a known node that fit `link`, and lead to a node that fits `far`.
    fn follow(&mut self, link: &Wanted, far: &Wanted) -> Result<EntityIds> {
        self.check_keys(link)?;
        self.check_keys(far)?;
        let mut found = EntityIds::new();
        let (written_end, near) = near_end(link.subject, far.subject);
        let Some(near) = self.bound[near] else { return Ok(found) };
        let rel_type = self.rel_type(link)?;
        let other_end = link.subject.either_way.then(|| written_end.other());
        for end in [written_end].into_iter().chain(other_end) {
            for id in self.overlay.follow(rel_type, end, near)? {
                let node = self.overlay.end(id, end.other());
                // A loop has the node at both ends, and counts once.
                if (end == written_end || node != near)
                    && self.has_values(id, link)?
                    && self.overlay.test_labels(node, &far.names)?
                    && self.has_values(node, far)?
                {
                    found.push(id);
                }
            }
        }
        Ok(found)
    }

    fn check_keys(&mut self, Wanted { values, .. }: &Wanted) -> Result<()> {
        values.iter().try_for_each(|value| self.overlay.check_key(value))?;
        self.overlay.spend(search_bytes(values))
    }

    fn has_values(
        &mut self,
        id: EntityId,
        Wanted { subject, values, .. }: &Wanted,
    ) -> Result<bool> {
        self.overlay.spend(search_bytes(values))?;
        self.overlay.has_properties(id, keys(&subject.properties).zip(values))
    }

    /// Also binds what it has made.
    fn create(&mut self, wanted: Wanted, origin: Origin) -> Result<EntityId> {
        let Wanted { subject, names, values } = wanted;
        // The first row gives a relationship its direction.
        if subject.either_way {
            self.overlay.position.require_known_order()?;
        }
        let ends = match subject.ends.map(|ends| ends.map(|end| self.bound[end])) {
            Some([Some(start), Some(end)]) => Some([start, end]),
            Some(_) => return unsupported("a new relationship to a node that was not found"),
            None => None,
        };
        let properties = keys(&subject.properties).cloned().zip(values);
        let id = self.overlay.create(&names, ends, properties, origin)?;
        self.bound[subject.register] = Some(id);
        Ok(id)
    }
}

fn search_bytes(values: &Values) -> usize {
    STEP_BYTES + values.iter().map(Value::weight).sum::<usize>()
}

/// The end of a hop's relationship at which the known node is written, and that node.
fn near_end(link: &Subject, far: &Subject) -> (End, Register) {
    match link.ends.expect("it is a relationship") {
        [source, target] if target == far.register => (End::Source, source),
        [_, target] => (End::Target, target),
    }
}
