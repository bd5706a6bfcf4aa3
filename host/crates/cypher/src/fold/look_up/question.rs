//! Asks the graph what a fold wants to know, and takes in the answers.

use std::sync::Arc;
use std::time::Instant;

use super::{Facts, Found, Knowledge, Stored, Table};
use crate::evaluate::compare::Key;
use crate::evaluate::error::{Result, unsupported};
use crate::fold::id::{RelTypeId, StoredId};
use crate::fold::rows::{self, Rows, only, unexpected};
use crate::lexer::quote;
use crate::shape::sorted;
use crate::value::{Map, Temporal, Text, Value, Zone};
use crate::{Records, Write};

/// Setting an absent property to null changes nothing, but takes Neo4j's write lock. The lock keeps
/// what a fold has read true until it commits.
const LOCK: &str = "SET n._sluicebox_owner = null";

pub enum Question {
    /// Whether the graph would run a text.
    Text,
    Clock,
    /// Whether the constraints that the fold relies on, this many, still exist.
    Constraints(usize),
    Nodes {
        table: usize,
        slots: Vec<usize>,
    },
    Links {
        rel_type: RelTypeId,
        count: usize,
    },
}

impl Question {
    /// The answer that an empty graph would give.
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
    /// All that can be asked now.
    pub fn questions(&mut self) -> Vec<(Question, Write)> {
        let mut questions =
            Vec::from_iter(self.explains.drain(..).map(|explain| (Question::Text, explain)));
        if std::mem::take(&mut self.wants_clock) {
            questions.push((
                Question::Clock,
                rows::statement("RETURN datetime() AS now", Map::default()),
            ));
        }
        // One lock order for all streams.
        let mut tables = Vec::from_iter(0..self.tables.len());
        tables.sort_by_key(|table| &self.tables[*table].shape.labels);
        for table in tables {
            let Table { slots, wanted, .. } = &mut self.tables[table];
            let is_free = |slot: &mut usize| slots[*slot].knowledge == Knowledge::Wanted;
            let free: Vec<_> = wanted.extract_if(.., is_free).collect();
            if !free.is_empty() {
                questions.push(self.ask_nodes(table, free));
            }
        }
        // Both ends are locked by now, so no other transaction has a relationship under way.
        let asked = std::mem::replace(&mut self.pairs_asked, self.pairs.len());
        questions.extend(
            (0..self.rel_types.len())
                .map(RelTypeId::new)
                .filter_map(|rel_type| self.ask_links(rel_type, asked)),
        );
        questions
    }

    /// Once the transaction has written nodes with a label, no constraint on it can be dropped.
    pub fn last_question(&mut self) -> Option<(Question, Write)> {
        let relied_on = self.tables.iter_mut().filter_map(|table| {
            std::mem::take(&mut table.relies_on_constraint)
                .then(|| table.constraint.clone())
                .flatten()
        });
        let names = Some(sorted(relied_on)).filter(|names| !names.is_empty())?;
        let question = Question::Constraints(names.len());
        let query = "SHOW CONSTRAINTS YIELD name WHERE name IN $names";
        Some((question, rows::statement(query, [("names", names.into_iter().collect())].into())))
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
        let column = |place: usize| keys.iter().map(move |key| key.0[place].clone());
        let (rows, search) = if *is_indexed || !self.dialect.is_neo4j() || columns.is_empty() {
            let mut rows = Rows::new(self.dialect, keys.len());
            let entries =
                shape.keys.iter().enumerate().map(|(place, key)| (key, rows.column(column(place))));
            let search = format!("(n{labels} {})", rows::properties(entries));
            (rows, search)
        } else {
            // With no index, this goes through the label once, and not once for each key.
            let tests =
                columns.iter().enumerate().map(|(place, key)| format!("{key} IN $keys[{place}]"));
            let search = format!("(n{labels}) WHERE {}", tests.collect::<Vec<_>>().join(" AND "));
            let all = (0..columns.len()).map(|place| column(place).collect::<Value>());
            (Rows::new(self.dialect, 1).with("keys", all.collect()), search)
        };
        columns.extend(self.watch.labels.then(|| "labels(n)".into()));
        let write = self.ask(rows, &search, wanted.len(), columns, false);
        (Question::Nodes { table, slots: wanted }, write)
    }

    fn ask_links(&self, rel_type: RelTypeId, from: usize) -> Option<(Question, Write)> {
        let pairs = self.pairs[from..].keys().filter(|(other, _)| *other == rel_type);
        let ends: Vec<_> = pairs.map(|(_, ends)| ends.map(|end| self.graph_id(end))).collect();

        let count = Some(ends.len()).filter(|count| *count > 0)?;
        let rows = Rows::between(self.dialect, &ends);
        let search = format!("(a)-[n{}]->(b)", rows::labels([&self.rel_types[rel_type.index()]]));
        let columns = vec!["id(startNode(n))".into(), "id(endNode(n))".into()];
        Some((Question::Links { rel_type, count }, self.ask(rows, &search, count, columns, true)))
    }

    /// Each node or relationship that is found gives its id, the `columns`, and the watched properties.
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
             UNWIND found AS n RETURN collect([id(n){}]) AS found",
            columns.iter().map(|column| format!(", {column}")).collect::<String>()
        ))
    }

    pub fn learn(&mut self, question: Question, records: &Records) -> Result<Vec<Found>> {
        match question {
            Question::Constraints(count) if records.len() == count => Ok(Vec::new()),
            Question::Constraints(_) => unsupported("nodes whose constraint was just dropped"),
            Question::Text => Ok(Vec::new()),
            Question::Clock => match only(records)? {
                [Value::Temporal(now)]
                    if let Temporal::DateTime(now, zone) = &**now
                        && *zone == Zone::UTC =>
                {
                    self.clock = Some((*now, Instant::now()));
                    Ok(Vec::new())
                }
                _ => unsupported(
                    "dates and times where the graph's zone is not Z. Pass them as parameters",
                ),
            },
            Question::Nodes { table, mut slots } => {
                for node in found(records, slots.len())? {
                    self.learn_node(table, node).map_or_else(unexpected, Ok)?;
                }
                let known = &mut self.tables[table];
                slots.retain(|slot| {
                    known.slots[*slot].knowledge = Knowledge::Known;
                    !known.slots[*slot].stored.is_empty()
                });
                known.has_found |= !slots.is_empty();
                Ok(slots.into_iter().map(|slot| Found::Node { table, slot }).collect())
            }
            Question::Links { rel_type, count } => {
                let names: Arc<[Text]> = [self.rel_types[rel_type.index()].clone()].into();
                let learn =
                    |link| self.learn_link(rel_type, &names, link).map_or_else(unexpected, Ok);
                found(records, count)?.iter().map(learn).collect()
            }
        }
    }

    fn learn_node(&mut self, table: usize, node: &Value) -> Option<()> {
        let table = &mut self.tables[table];
        let (id, rest) = node.as_list()?.split_first()?;
        let (key, rest) = rest.split_at_checked(table.shape.keys.len())?;
        let (labels, values) = rest.split_at_checked(self.watch.labels.into())?;
        // A search with no index may also find other mixtures of the keys' parts.
        let slot = table.slots.get_mut(&Key(key.into()));
        let Some(slot) = slot.filter(|slot| slot.knowledge == Knowledge::Asked) else {
            return (!table.is_indexed && key.len() > 1).then_some(());
        };
        let labels = labels.iter().filter_map(Value::as_list).flatten();
        let labels = labels.filter_map(|label| label.as_text().map(Text::from));
        let entry = self.stored.entry((false, id.as_int()?));
        // Twice would mean that the graph takes two of our keys for one.
        (slot.stored.first() != Some(&StoredId::new(entry.index()))).then_some(())?;
        slot.stored.push(StoredId::new(entry.index()));
        let names = if self.watch.labels { sorted(labels).into() } else { Arc::default() };
        entry.or_insert(Stored { names, ends: None, values: values.into() });
        Some(())
    }

    fn learn_link(
        &mut self,
        rel_type: RelTypeId,
        names: &Arc<[Text]>,
        link: &Value,
    ) -> Option<Found> {
        let [id, start, end, values @ ..] = link.as_list()? else { return None };
        let place =
            |end: &Value| self.stored.get_index_of(&(false, end.as_int()?)).map(StoredId::new);
        let ends = [place(start)?, place(end)?];
        let stored = Stored { names: names.clone(), ends: Some(ends), values: values.into() };
        let (place, _) = self.stored.insert_full((true, id.as_int()?), stored);
        let (pair, _, stored) = self.pairs.get_full_mut(&(rel_type, ends))?;
        stored.push(StoredId::new(place));
        Some(Found::Link(pair))
    }
}

fn found(records: &Records, asked: usize) -> Result<&[Value]> {
    match only(records)? {
        [Value::List(found)] if found.len() < most_found(asked) => Ok(found),
        _ => unsupported("keys that each find many nodes or relationships"),
    }
}
