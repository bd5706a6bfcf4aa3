//! The last stage: writes the difference between an overlay and the graph.
//!
//! Values are given up before any are taken: deletions come first, then changes, then new nodes.
//! New relationships follow once the graph has said what ids their ends got.

use std::collections::BTreeSet;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::apply::overlay::{Entity, Overlay};
use super::id::EntityId;
use super::look_up::Stored;
use super::look_up::comparison::Updates;
use super::rows::{self, Rows, only, unexpected};
use crate::evaluate::compare::Key;
use crate::evaluate::error::{Result, unsupported};
use crate::lexer::quote;
use crate::value::{Map, Text, Value};
use crate::{Records, Write};

/// Properties with more names than this between them are sent as maps.
const MOST_COLUMNS: usize = 32;

#[derive(Default)]
pub struct Emitter {
    /// For each node and relationship of the overlay, whether it has been dealt with.
    done: Vec<bool>,
    /// For each write that was sent, how many rows it must report.
    counts: Vec<usize>,
    /// The graph's id for each node and relationship of the overlay, once it has one.
    ids: Vec<i64>,
    /// Those of nodes, and those of relationships.
    pub updates: [Updates; 2],
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Edit<'a> {
    Deletion {
        detach: bool,
    },
    /// `labels` has the old labels and the new, if they differ.
    Update {
        is_erased: bool,
        labels: [&'a [Text]; 2],
    },
}

type Groups<K> = IndexMap<K, Vec<EntityId>, RandomState>;

impl Emitter {
    pub fn has_begun(&self) -> bool {
        !self.done.is_empty()
    }

    /// The next writes, for all that does not touch an `unsettled` node. None if that is all done.
    pub fn writes(
        &mut self,
        overlay: &Overlay,
        unsettled: &HashSet<EntityId>,
    ) -> Result<Vec<Write>> {
        self.done.resize(overlay.entities().len(), false);
        self.ids.resize(overlay.entities().len(), -1);
        let mut is_held = vec![false; overlay.entities().len()];
        unsettled.iter().for_each(|id| is_held[*id] = true);
        let mut old = Vec::new();
        let mut nodes = Vec::new();
        let mut links = Vec::new();
        for (entity, id) in overlay.entities().iter().zip((0..).map(EntityId::new)) {
            let is_held = |id: &EntityId| is_held[*id];
            match (overlay.stored_id(id), entity.ends) {
                _ if self.done[id] || is_held(&id) => {}
                (_, Some(ends)) if ends.iter().any(is_held) => {}
                (Some(place), _) => {
                    self.ids[id] = overlay.facts.graph_id(place);
                    old.push((id, overlay.facts.stored(place)));
                }
                (None, None) => nodes.push(id),
                (None, Some(_)) => links.push(id),
            }
        }
        // Relationships to new nodes have to wait for their ids.
        let has_nodes = !nodes.is_empty();
        let new = if has_nodes { nodes } else { links };
        old.iter().map(|(id, _)| id).chain(&new).for_each(|id| self.done[*id] = true);
        let mut writes = self.changes(overlay, old);
        writes.extend(
            made(overlay, new)?.into_iter().map(|(names, ids)| self.create(overlay, names, ids)),
        );
        if writes.is_empty() && has_nodes { self.writes(overlay, unsettled) } else { Ok(writes) }
    }

    /// Checks the row counts in the `results` of the last writes, and notes the new nodes' ids.
    pub fn check(&mut self, results: &[Records]) -> Result<()> {
        let mut all = std::mem::take(&mut self.counts).into_iter().zip(results);
        all.try_for_each(|(count, records)| {
            self.take(count, only(records)?).map_or_else(unexpected, Ok)
        })
    }

    fn take(&mut self, count: usize, result: &[Value]) -> Option<()> {
        (result.first()?.as_int()? == count as i64).then_some(())?;
        if let [_, Value::List(ours), Value::List(theirs)] = result {
            for (ours, theirs) in ours.iter().zip(theirs.iter()) {
                *self.ids.get_mut(ours.as_int()? as usize)? = theirs.as_int()?;
            }
        }
        Some(())
    }

    /// The writes that change or delete what the graph already has.
    fn changes(&mut self, overlay: &Overlay, old: Vec<(EntityId, &Stored)>) -> Vec<Write> {
        let mut groups = Groups::default();
        for (id, stored) in old {
            let entity = &overlay.entities()[id];
            let Entity { written, is_erased, .. } = entity;
            let has_properties = overlay.facts.has_properties(stored, written, *is_erased);
            if entity.deletion.is_none() && !written.is_empty() {
                let updates = &mut self.updates[usize::from(entity.ends.is_some())];
                updates.note(written, *is_erased, has_properties);
            }
            let is_changed = !has_properties || entity.names != stored.names;
            if entity.deletion.is_some() || is_changed && overlay.deleted_ends(entity).count() == 0
            {
                let labels =
                    Some([&stored.names[..], &entity.names]).filter(|[old, new]| old != new);
                let update = Edit::Update {
                    is_erased: entity.is_erased,
                    labels: labels.unwrap_or_default(),
                };
                let change = entity.deletion.map_or(update, |detach| Edit::Deletion { detach });
                groups
                    .entry((entity.deletion.is_none(), entity.ends.is_none(), change))
                    .or_default()
                    .push(id);
            }
        }
        groups.sort_keys();
        let write = |((_, is_node, change), mut ids): (_, Vec<EntityId>)| {
            ids.sort_unstable_by_key(|id| self.ids[*id]);
            let graph_ids = ids.iter().map(|id| self.ids[*id]);
            let by_id = |mut rows: Rows, pattern: &str| {
                let id = rows.column(graph_ids.clone());
                (rows, format!("MATCH {pattern} WHERE id(n) = {id}"))
            };
            // Only Neo4j finds a relationship by its id alone.
            let (mut rows, search) = match overlay.facts.dialect {
                dialect if is_node => by_id(Rows::new(dialect, ids.len()), "(n)"),
                dialect if dialect.is_neo4j() => {
                    (Rows::of_links(dialect, graph_ids.collect()), String::new())
                }
                _ => by_id(self.between(overlay, &ids), "(a)-[n]->(b)"),
            };
            let action = match change {
                Edit::Deletion { detach } => {
                    // An earlier part of the transaction may have written it. See `clearing`.
                    let needs_clearing = is_node && overlay.facts.dialect.is_neo4j();
                    let clearing = if needs_clearing { "SET n = {} " } else { "" };
                    format!("{clearing}{}DELETE n", if detach { "DETACH " } else { "" })
                }
                Edit::Update { is_erased, labels: [old, new] } => {
                    let entities: Vec<_> = ids.iter().map(|id| &overlay.entities()[*id]).collect();
                    // No constraint sees a value that its label never had.
                    [
                        relabel("REMOVE", old, new),
                        assignment(&mut rows, &entities, is_erased),
                        relabel("SET", new, old),
                    ]
                    .join(" ")
                }
            };
            self.counts.push(ids.len());
            rows.then(&format!("{search} {action} RETURN count(*) AS done"))
        };
        groups.into_iter().map(write).collect()
    }

    fn create(&mut self, overlay: &Overlay, names: &[Text], mut ids: Vec<EntityId>) -> Write {
        let entity = |id: &EntityId| &overlay.entities()[*id];
        let is_node = entity(&ids[0]).ends.is_none();
        let mut rows = if is_node {
            // In the order of their keys, so that streams lock them in one order.
            ids.sort_by_cached_key(|id| {
                Key(entity(id).written.iter().take(1).map(|(_, value)| value.clone()).collect())
            });
            Rows::new(overlay.facts.dialect, ids.len())
        } else {
            self.between(overlay, &ids)
        };
        let entities: Vec<_> = ids.iter().map(entity).collect();
        let (properties, rest) = match keys(&entities) {
            Some((keys, _)) => {
                let entries =
                    keys.into_iter().map(|key| (key, rows.column(values(&entities, key))));
                (rows::properties(entries), String::new())
            }
            None => (String::new(), assignment(&mut rows, &entities, true)),
        };
        let element = format!("n{} {properties}", rows::labels(names));
        self.counts.push(ids.len());
        let mut text = if is_node {
            format!("CREATE ({element})")
        } else {
            format!("CREATE (a)-[{element}]->(b)")
        };
        text += &format!(" {rest} RETURN count(*) AS done");
        if is_node && overlay.entities().iter().any(|entity| entity.ends.is_some()) {
            let ours = rows.column(ids.iter().map(|id| id.index() as i64));
            text += &format!(", collect({ours}) AS ours, collect(id(n)) AS theirs");
        }
        rows.then(&text)
    }

    fn between(&self, overlay: &Overlay, links: &[EntityId]) -> Rows {
        let ends = links.iter().filter_map(|id| overlay.entities()[*id].ends);
        let ends: Vec<_> = ends.map(|ends| ends.map(|end| self.ids[end])).collect();
        Rows::between(overlay.facts.dialect, &ends)
    }
}

/// The new nodes or relationships that are still there at the end, by their labels or type.
fn made<'a>(overlay: &'a Overlay, ids: Vec<EntityId>) -> Result<Groups<&'a [Text]>> {
    let mut groups = Groups::default();
    for id in ids {
        let entity = &overlay.entities()[id];
        match overlay.deleted_ends(entity).max() {
            _ if entity.deletion.is_some() => {}
            Some(true) => {}
            Some(false) => return unsupported("deleting a node that still has relationships"),
            None => groups.entry(&entity.names[..]).or_default().push(id),
        }
    }
    groups.sort_keys();
    Ok(groups)
}

/// The keys that are written, unless there are too many for columns, and whether all have them all.
fn keys<'a>(entities: &[&'a Entity]) -> Option<(BTreeSet<&'a Text>, bool)> {
    let names = |entity: &&'a Entity| entity.written.iter().map(|(key, _)| key);
    let mut keys = BTreeSet::new();
    for alike in entities.chunk_by(|a, b| names(a).eq(names(b))) {
        keys.extend(names(&alike[0]));
    }
    let is_full = entities.iter().all(|entity| entity.written.len() == keys.len());
    (keys.len() <= MOST_COLUMNS).then_some((keys, is_full))
}

fn values(entities: &[&Entity], key: &Text) -> impl Iterator<Item = Value> {
    entities.iter().map(move |entity| entity.written(key).cloned().into())
}

fn assignment(rows: &mut Rows, entities: &[&Entity], is_erased: bool) -> String {
    match keys(entities) {
        Some((keys, true)) if !is_erased && keys.is_empty() => String::new(),
        // A column has no way to leave a property as it is.
        Some((keys, true)) if !is_erased => {
            let item =
                |key: &Text| format!("n.{} = {}", quote(key), rows.column(values(entities, key)));
            format!("SET {}", keys.into_iter().map(item).collect::<Vec<_>>().join(", "))
        }
        _ => {
            let maps = entities.iter().map(|entity| Map::from(entity.written.clone()));
            format!("SET n {} {}", if is_erased { "=" } else { "+=" }, rows.column(maps))
        }
    }
}

/// A clause for the labels that are only in `these`, if there are any.
fn relabel(keyword: &str, these: &[Text], others: &[Text]) -> String {
    let labels = rows::labels(these.iter().filter(|label| !others.contains(label)));
    if labels.is_empty() { labels } else { format!("{keyword} n{labels}") }
}
