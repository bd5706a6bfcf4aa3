//! Asks the graph what a fold wants to know, and takes in the answers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::Id;
use super::facts::{Facts, Footprint, Knowledge, Stored, Table};
use super::rows::{self, Rows, only, unexpected};
use crate::cypher::evaluate::compare::Key;
use crate::cypher::evaluate::error::{Result, unsupported};
use crate::cypher::lexer::quote;
use crate::cypher::schema::sorted;
use crate::cypher::{Query, Records, Write};
use crate::value::{Map, Temporal, Text, Value, Zone};

/// Removing a property locks its owner, even where it has none. Locks keep what a fold has read
/// true until it commits.
const LOCK: &str = "SET n._sluicebox_owner = null";

pub enum Question {
    /// Whether the graph would run a text.
    Text(Arc<Query>),
    Clock,
    Nodes {
        table: usize,
        slots: Vec<usize>,
    },
    Links {
        kind: u32,
        count: usize,
    },
}

impl Question {
    /// From a graph that has nothing.
    pub fn empty_answer(&self) -> Records {
        let now = Temporal::DateTime(jiff::Timestamp::now(), Zone::UTC);
        vec![[if let Self::Clock = self { now.into() } else { Vec::new().into() }].into()]
    }
}

/// A key that finds very many nodes is no key.
fn most_found(asked: usize) -> usize {
    2 * asked + 10_000
}

impl Facts {
    /// Also says whether they must wait for the transaction that is `committing`. Those that need
    /// not come first.
    pub fn questions(&mut self, committing: Option<&Footprint>) -> (Vec<(Question, Write)>, bool) {
        let mut questions = Vec::new();
        for (query, write) in self.unseen.drain(..) {
            let explain = Write { query: format!("EXPLAIN {}", write.query).into(), ..write };
            questions.push((Question::Text(query), explain));
        }
        if std::mem::take(&mut self.wants_clock) {
            let query = "RETURN datetime() AS now".into();
            questions.push((
                Question::Clock,
                Write { query, parameters: Map::default(), returns: true },
            ));
        }
        // One lock order for all streams.
        let mut tables = Vec::from_iter(0..self.tables.len());
        tables.sort_by_key(|table| &self.tables[*table].shape.labels);
        for table in tables {
            let Table { shape, slots, wanted, .. } = &mut self.tables[table];
            let touched = committing.map(|committing| committing.keys(shape));
            let is_free = |slot: &mut usize| match (touched, slots.get_index(*slot)) {
                (Some(Some(touched)), Some((key, _))) => !touched.contains_key(key),
                _ => touched.is_none(),
            };
            let free: Vec<_> = wanted.extract_if(.., is_free).collect();
            if !free.is_empty() {
                questions.push(self.ask_nodes(table, free));
            }
        }
        // Both ends are locked by now, so no other transaction has a relationship under way.
        let asked = std::mem::replace(&mut self.pairs_asked, self.pairs.len());
        questions
            .extend((0..self.kinds.len() as u32).filter_map(|kind| self.ask_links(kind, asked)));
        if questions.is_empty() { (self.questions(None).0, true) } else { (questions, false) }
    }

    fn ask_nodes(&mut self, table: usize, wanted: Vec<usize>) -> (Question, Write) {
        let Table { shape, slots, is_indexed, .. } = &mut self.tables[table];
        wanted.iter().for_each(|slot| slots[*slot].knowledge = Knowledge::Asked);
        let mut keys: Vec<_> =
            wanted.iter().filter_map(|slot| Some(slots.get_index(*slot)?.0)).collect();
        keys.sort_unstable();
        let labels = rows::labels(&shape.labels);
        let mut columns: Vec<_> =
            shape.keys.iter().map(|key| format!("n.{}", quote(key))).collect();
        let (rows, search) = if *is_indexed || !self.dialect.is_neo4j() || columns.is_empty() {
            let rows = keys.iter().map(|key| key.0.iter().cloned().collect::<Value>());
            (Rows::new(rows.collect()), format!("(n{labels} {})", rows::properties(&shape.keys, 0)))
        } else {
            // With no index, this goes through the label once, and not once for each key.
            let column =
                |place: usize| keys.iter().map(|key| key.0[place].clone()).collect::<Value>();
            let tests =
                columns.iter().enumerate().map(|(place, key)| format!("{key} IN $rows[{place}]"));
            let search = format!("(n{labels}) WHERE {}", tests.collect::<Vec<_>>().join(" AND "));
            (Rows::bare((0..columns.len()).map(column).collect()), search)
        };
        columns.push(if self.watch.labels { "labels(n)" } else { "null" }.into());
        let write = self.ask(rows, &search, wanted.len(), columns, false);

        (Question::Nodes { table, slots: wanted }, write)
    }

    fn ask_links(&self, kind: u32, from: usize) -> Option<(Question, Write)> {
        let pairs = self.pairs[from..].keys().filter(|(other, _)| *other == kind);
        let mut ends: Vec<_> = pairs.map(|(_, ends)| ends.map(|end| self.graph_id(end))).collect();
        ends.sort_unstable();
        let count = Some(ends.len()).filter(|count| *count > 0)?;
        let rows =
            Rows::between(self.dialect, ends.into_iter().map(|ends| (ends, std::iter::empty())));
        let search = format!("(a)-[n{}]->(b)", rows::labels([&self.kinds[kind as usize]]));
        let columns = vec!["id(startNode(n))".into(), "id(endNode(n))".into()];
        Some((Question::Links { kind, count }, self.ask(rows, &search, count, columns, true)))
    }

    /// Each that is found gives its id, the `columns`, and the watched properties.
    fn ask(
        &self,
        rows: Rows,
        search: &str,
        count: usize,
        mut columns: Vec<String>,
        links: bool,
    ) -> Write {
        let watched = &self.watch.properties[usize::from(links)];
        columns.extend(watched.iter().map(|key| format!("n.{}", quote(key))));
        // Memgraph fails the later of two writers instead, and the embedded graph has only one.
        let lock = if self.dialect.is_neo4j() { LOCK } else { "" };
        // Collecting first keeps Neo4j from reading a property before it has the lock.
        rows.with("most", Value::Int(most_found(count) as i64)).then(&format!(
            "MATCH {search} WITH n LIMIT $most {lock} WITH collect(n) AS found \
             UNWIND found AS n RETURN collect([id(n), {}]) AS found",
            columns.join(", ")
        ))
    }

    /// Whether the answer is what the last run assumed.
    pub fn learn(&mut self, question: Question, records: &Records) -> Result<bool> {
        match question {
            Question::Text(query) => {
                query.accepted.store(true, Relaxed);
                Ok(true)
            }
            Question::Clock => match only(records)? {
                [Value::Temporal(now)]
                    if let Temporal::DateTime(now, zone) = &**now
                        && *zone == Zone::UTC =>
                {
                    self.clock = Some((*now, Instant::now()));
                    Ok(true)
                }
                _ => unsupported(
                    "dates and times, as its time zone is not Z. Pass them as parameters",
                ),
            },
            Question::Nodes { table, slots } => {
                let found = found(records, slots.len())?;
                found.iter().try_for_each(|node| {
                    self.learn_node(table, node).map_or_else(unexpected, Ok)
                })?;
                let table = &mut self.tables[table];
                slots.into_iter().for_each(|slot| table.slots[slot].knowledge = Knowledge::Known);
                Ok(found.is_empty())
            }
            Question::Links { kind, count } => {
                let found = found(records, count)?;
                let names: Arc<[Text]> = [self.kinds[kind as usize].clone()].into();
                found.iter().try_for_each(|link| {
                    self.learn_link(kind, &names, link).map_or_else(unexpected, Ok)
                })?;
                Ok(found.is_empty())
            }
        }
    }

    fn learn_node(&mut self, table: usize, node: &Value) -> Option<()> {
        let table = &mut self.tables[table];
        let (id, rest) = node.as_list()?.split_first()?;
        let (key, [labels, values @ ..]) = rest.split_at_checked(table.shape.keys.len())? else {
            return None;
        };
        // A search with no index may also find other mixtures of the keys' parts.
        let slot = table.slots.get_mut(&Key(key.into()));
        let Some(slot) = slot.filter(|slot| slot.knowledge == Knowledge::Asked) else {
            return (!table.is_indexed && key.len() > 1).then_some(());
        };
        let labels = labels.as_list().unwrap_or_default().iter();
        let labels = labels.filter_map(|label| label.as_text().map(Text::from));
        let entry = self.stored.entry((false, id.as_int()?));
        // Twice would mean that the graph takes two of our keys for one.
        (slot.stored.first() != Some(&(entry.index() as Id))).then_some(())?;
        slot.stored.push(entry.index() as Id);
        let names = if self.watch.labels { sorted(labels).into() } else { Arc::default() };
        entry.or_insert(Stored { names, ends: None, values: values.into() });
        Some(())
    }

    fn learn_link(&mut self, kind: u32, names: &Arc<[Text]>, link: &Value) -> Option<()> {
        let [id, start, end, values @ ..] = link.as_list()? else { return None };
        let place = |end: &Value| Some(self.stored.get_index_of(&(false, end.as_int()?))? as Id);
        let ends = [place(start)?, place(end)?];
        let stored = Stored { names: names.clone(), ends: Some(ends), values: values.into() };
        let (place, _) = self.stored.insert_full((true, id.as_int()?), stored);
        self.pairs.get_mut(&(kind, ends))?.push(place as Id);
        Some(())
    }

    /// Of something that the graph has.
    pub fn graph_id(&self, id: Id) -> i64 {
        self.stored.keys()[id as usize].1
    }
}

fn found(records: &Records, asked: usize) -> Result<&[Value]> {
    match only(records)? {
        [Value::List(found)] if found.len() < most_found(asked) => Ok(found),
        _ => unsupported("keys that each find many nodes or relationships"),
    }
}
