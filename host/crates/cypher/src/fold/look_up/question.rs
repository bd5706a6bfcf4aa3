//! Asks the graph what a fold wants to know, and takes in the answers.

use std::sync::Arc;
use std::time::Instant;

use super::{Facts, Found, Knowledge, MOST_DEGREE, Stored, Table};
use crate::evaluate::compare::Key;
use crate::evaluate::error::{Result, unsupported};
use crate::fold::id::{End, RelTypeId, StoredId};
use crate::fold::rows::{self, Rows, only, unexpected};
use crate::lexer::quote;
use crate::shape::sorted;
use crate::value::{Map, Temporal, Text, Value, Zone};
use crate::{Records, Write};

/// Setting an absent property to null changes nothing, but takes Neo4j's write lock. The lock keeps
/// what a fold has read true until it commits.
const LOCK: &str = "_sluicebox_owner = null";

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
    Hops {
        rel_type: RelTypeId,
        end: End,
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

/// Beyond this, reading the relationships costs more than a fold could save.
fn most_followed(hops: usize) -> usize {
    (20 * hops + 10_000).min(200_000)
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
        let pairs_asked = std::mem::replace(&mut self.pairs_asked, self.pairs.len());
        let hops_asked = std::mem::replace(&mut self.hops_asked, self.hops.len());
        for rel_type in (0..self.rel_types.len()).map(RelTypeId::new) {
            questions.extend(self.ask_links(rel_type, pairs_asked));
            questions
                .extend(End::BOTH.iter().flat_map(|end| self.ask_hops(rel_type, *end, hops_asked)));
        }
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
        let mut columns: Vec<_> = shape.keys.iter().map(|key| read("n", key)).collect();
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
        columns.extend(self.node_columns("n"));
        let write = self.ask(rows, &search, most_found(wanted.len()), &columns, None);
        (Question::Nodes { table, slots: wanted }, write)
    }

    fn ask_links(&self, rel_type: RelTypeId, from: usize) -> Option<(Question, Write)> {
        let pairs = self.pairs[from..].iter().filter(|(other, _)| *other == rel_type);
        let ends: Vec<_> = pairs.map(|(_, ends)| ends.map(|end| self.graph_id(end))).collect();

        let count = Some(ends.len()).filter(|count| *count > 0)?;
        let rows = Rows::between(self.dialect, &ends);
        let search = format!("(a)-[n{}]->(b)", rows::labels([&self.rel_types[rel_type.index()]]));
        let write = self.ask(rows, &search, most_found(count), &self.link_columns(), None);
        Some((Question::Links { rel_type, count }, write))
    }

    fn ask_hops(&self, rel_type: RelTypeId, end: End, from: usize) -> Option<(Question, Write)> {
        let hops = self.hops[from..].keys().filter(|hop| (hop.0, hop.1) == (rel_type, end));
        let mut nodes = Vec::from_iter(hops.map(|(.., node)| self.graph_id(*node)));
        nodes.sort_unstable();
        let count = Some(nodes.len()).filter(|count| *count > 0)?;
        let mut rows = Rows::new(self.dialect, count);
        let id = rows.column(nodes.into_iter());
        let link = format!("[n{}]", rows::labels([&self.rel_types[rel_type.index()]]));
        let (pattern, far) = match end {
            End::Source => (format!("(a)-{link}->()"), "endNode(n)"),
            End::Target => (format!("(a)<-{link}-()"), "startNode(n)"),
        };
        // One more than is allowed shows that the node is a hub, and the rest stay unread.
        let search = format!(
            "(a) WHERE id(a) = {id} CALL {{ WITH a MATCH {pattern} RETURN n LIMIT {} }}",
            MOST_DEGREE + 1
        );
        let mut columns = self.link_columns();
        columns.extend(self.node_columns(far));
        let write = self.ask(rows, &search, most_followed(count), &columns, Some(far));
        Some((Question::Hops { rel_type, end, count }, write))
    }

    /// What is watched of a node.
    fn node_columns(&self, node: &str) -> Vec<String> {
        let labels = self.watch.labels.then(|| format!("labels({node})"));
        labels.into_iter().chain(self.property_columns(node, false)).collect()
    }

    /// A relationship's ends, and what is watched of it.
    fn link_columns(&self) -> Vec<String> {
        let ends = ["id(startNode(n))".into(), "id(endNode(n))".into()];
        ends.into_iter().chain(self.property_columns("n", true)).collect()
    }

    fn property_columns(&self, entity: &str, is_link: bool) -> impl Iterator<Item = String> {
        let count = self.watches_count(is_link).then(|| format!("size(keys({entity}))"));
        let keys = self.watch.properties[usize::from(is_link)].keys();
        count.into_iter().chain(keys.map(move |key| read(entity, key)))
    }

    /// Takes the answer to [`Self::property_columns`].
    fn stored_from(
        &self,
        names: Arc<[Text]>,
        ends: Option<[StoredId; 2]>,
        columns: &[Value],
    ) -> Option<Stored> {
        let (count, values) =
            columns.split_at_checked(self.watches_count(ends.is_some()).into())?;
        let property_count = count.first().and_then(Value::as_int).map(|count| count as u32);
        Some(Stored { names, ends, values: values.into(), property_count })
    }

    /// Each `n` that is found gives its id and the `columns`. `far` is a node to lock with it.
    fn ask(
        &self,
        rows: Rows,
        search: &str,
        most: usize,
        columns: &[String],
        far: Option<&str>,
    ) -> Write {
        let lock = match far {
            // Memgraph fails the later of two writers instead, and the embedded graph has only one.
            _ if !self.dialect.is_neo4j() => String::new(),
            Some(far) => format!("WITH n, {far} AS far SET n.{LOCK}, far.{LOCK}"),
            None => format!("SET n.{LOCK}"),
        };
        // Collecting first keeps Neo4j from reading a property before it has the lock.
        rows.with("most", Value::Int(most as i64)).then(&format!(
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
                for node in found(records, most_found(slots.len()))? {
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
                let learn = |link: &Value| {
                    let learnt =
                        link.as_list().and_then(|link| self.learn_link(rel_type, &names, link));
                    learnt.map_or_else(unexpected, |(_, ends)| Ok(Found::Link((rel_type, ends))))
                };
                found(records, most_found(count))?.iter().map(learn).collect()
            }
            Question::Hops { rel_type, end, count } => {
                let names: Arc<[Text]> = [self.rel_types[rel_type.index()].clone()].into();
                let links = found(records, most_followed(count))?;
                for link in links {
                    self.learn_hop(rel_type, end, &names, link).map_or_else(unexpected, Ok)?;
                }
                Ok(Vec::from_iter(links.first().map(|_| Found::Hop)))
            }
        }
    }

    fn learn_node(&mut self, table: usize, node: &Value) -> Option<()> {
        let (id, rest) = node.as_list()?.split_first()?;
        let known = &self.tables[table];
        let (key, watched) = rest.split_at_checked(known.shape.keys.len())?;
        // A search with no index may also find other mixtures of the keys' parts.
        let slot = known.slots.get_full(&Key(key.into()));
        let Some((slot, ..)) = slot.filter(|(.., slot)| slot.knowledge == Knowledge::Asked) else {
            return (!known.is_indexed && key.len() > 1).then_some(());
        };
        let node = self.store_node(id, watched)?;
        let stored = &mut self.tables[table].slots[slot].stored;
        // Twice would mean that the graph takes two of our keys for one.
        (stored.first() != Some(&node)).then(|| stored.push(node))
    }

    /// `watched` answers [`Self::node_columns`].
    fn store_node(&mut self, id: &Value, watched: &[Value]) -> Option<StoredId> {
        let (labels, values) = watched.split_at_checked(self.watch.labels.into())?;
        let labels = labels.iter().filter_map(Value::as_list).flatten();
        let labels = labels.filter_map(|label| label.as_text().map(Text::from));
        let names = if self.watch.labels { sorted(labels).into() } else { Arc::default() };
        let stored = self.stored_from(names, None, values)?;
        let entry = self.stored.entry((false, id.as_int()?));
        let node = StoredId::new(entry.index());
        entry.or_insert(stored);
        Some(node)
    }

    /// `link` is an id, and the answer to [`Self::link_columns`].
    fn learn_link(
        &mut self,
        rel_type: RelTypeId,
        names: &Arc<[Text]>,
        link: &[Value],
    ) -> Option<(StoredId, [StoredId; 2])> {
        let [id, start, end, values @ ..] = link else { return None };
        let place =
            |end: &Value| self.stored.get_index_of(&(false, end.as_int()?)).map(StoredId::new);
        let ends = [place(start)?, place(end)?];
        let stored = self.stored_from(names.clone(), Some(ends), values)?;
        let entry = self.stored.entry((true, id.as_int()?));
        let link = StoredId::new(entry.index());
        entry.or_insert_with(|| {
            self.between.entry((rel_type, ends)).or_default().push(link);
            stored
        });
        Some((link, ends))
    }

    fn learn_hop(
        &mut self,
        rel_type: RelTypeId,
        end: End,
        names: &Arc<[Text]>,
        row: &Value,
    ) -> Option<()> {
        let link_columns =
            3 + usize::from(self.watches_count(true)) + self.watch.properties[1].len();
        let (link, far) = row.as_list()?.split_at_checked(link_columns)?;
        self.store_node(end.other().of([&link[1], &link[2]]), far)?;
        let (link, ends) = self.learn_link(rel_type, names, link)?;
        self.hops.get_mut(&(rel_type, end, end.of(ends))).map(|links| links.push(link))
    }
}

fn read(entity: &str, key: &Text) -> String {
    format!("{entity}.{}", quote(key))
}

fn found(records: &Records, most: usize) -> Result<&[Value]> {
    match only(records)? {
        [Value::List(found)] if found.len() < most => Ok(found),
        _ => unsupported("keys that each find many nodes or relationships"),
    }
}
