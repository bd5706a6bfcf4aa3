//! Writes the difference between a draft and the graph.
//!
//! Values are given up before any are taken: deletions come first, then changes, then new nodes.
//! New relationships follow once the graph has said what ids their ends got.

use std::collections::BTreeSet;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Id;
use super::draft::{Draft, Entity};
use super::rows::{self, Rows, only, unexpected};
use crate::cypher::evaluate::compare::order;
use crate::cypher::evaluate::error::{Result, unsupported};
use crate::cypher::{Records, Write};
use crate::value::{Map, Text, Value};

/// New nodes that have more property names than this between them are sent as maps.
const MOST_COLUMNS: usize = 32;

#[derive(Default)]
pub struct Effect {
    flights: usize,
    /// For each write that was sent, how many rows it must report.
    counts: Vec<usize>,
    /// The graph's id for each node and relationship of the draft, once it has one.
    ids: Vec<i64>,
}

type Groups<K> = IndexMap<K, Vec<Id>, RandomState>;

impl Effect {
    /// Checks the `results` of the last writes, and gives the next. None means that it is done.
    pub fn advance(&mut self, draft: &Draft, results: &[Records]) -> Result<Vec<Write>> {
        for (count, records) in std::mem::take(&mut self.counts).into_iter().zip(results) {
            self.check(count, only(records)?).map_or_else(unexpected, Ok)?;
        }
        let mut writes = Vec::new();
        while writes.is_empty() && self.flights < 2 {
            self.flights += 1;
            if self.flights == 1 {
                self.ids = draft.facts.stored.keys().map(|(_, id)| *id).collect();
                self.ids.resize(draft.entities.len(), -1);
                writes = self.changes(draft);
            }
            let links = self.flights == 2;
            writes.extend(
                made(draft, links)?.into_iter().map(|(names, ids)| self.create(draft, names, ids)),
            );
        }
        Ok(writes)
    }

    fn check(&mut self, count: usize, result: &[Value]) -> Option<()> {
        (result.first()?.as_int()? == count as i64).then_some(())?;
        if let [_, Value::List(ours), Value::List(theirs)] = result {
            for (ours, theirs) in ours.iter().zip(theirs.iter()) {
                *self.ids.get_mut(ours.as_int()? as usize)? = theirs.as_int()?;
            }
        }
        Some(())
    }

    /// For what the graph already has.
    fn changes(&mut self, draft: &Draft) -> Vec<Write> {
        let mut groups = Groups::default();
        for ((entity, stored), id) in
            draft.entities.iter().zip(draft.facts.stored.values()).zip(0..)
        {
            let is_changed =
                entity.is_erased || !entity.written.is_empty() || entity.names != stored.names;
            if entity.deletion.is_some() || is_changed && deleted_ends(draft, entity).count() == 0 {
                let labels = Some([&stored.names, &entity.names]).filter(|[old, new]| old != new);
                let change = entity.deletion.ok_or((entity.is_erased, labels));
                groups
                    .entry((change.is_err(), entity.ends.is_none(), change))
                    .or_default()
                    .push(id);
            }
        }
        groups.sort_keys();
        let write = |((_, is_node, change), ids): (_, Vec<Id>)| {
            let action = match change {
                Ok(true) => "DETACH DELETE n".into(),
                Ok(false) => "DELETE n".into(),
                Err((is_erased, labels)) => update(is_erased, labels),
            };
            let row = |id: &Id| {
                let entity = &draft.entities[*id as usize];
                let properties = entity.written.iter().filter(|_| entity.deletion.is_none());
                [Value::Int(self.ids[*id as usize]), properties.cloned().collect::<Map>().into()]
            };
            let (rows, search) = if is_node || draft.facts.dialect.is_neo4j() {
                let rows = Rows::new(ids.iter().map(|id| Value::from_iter(row(id))).collect());
                let pattern = if is_node { "(n)" } else { "()-[n]->()" };
                (rows, format!("{pattern} WHERE id(n) = r[0] WITH n, r[1] AS new"))
            } else {
                // Only Neo4j finds a relationship by its id alone.
                let rows = ids.iter().map(|id| (self.ends(draft, *id), row(id).into_iter()));
                let search = "(a)-[n]->(b) WHERE id(n) = r[2] WITH n, r[3] AS new";
                (Rows::between(draft.facts.dialect, rows), search.into())
            };
            self.counts.push(ids.len());
            rows.then(&format!("MATCH {search} {action} RETURN count(*) AS done"))
        };
        groups.into_iter().map(write).collect()
    }

    fn create(&mut self, draft: &Draft, names: &[Text], mut ids: Vec<Id>) -> Write {
        let entity = |id: &Id| &draft.entities[*id as usize];
        let present = |id: &Id| entity(id).written.iter().filter(|(_, value)| !value.is_null());
        let mut keys = BTreeSet::new();
        let mut latest: &[(Text, Value)] = &[];
        for written in ids.iter().map(|id| &entity(id).written) {
            if !written.iter().map(|(key, _)| key).eq(latest.iter().map(|(key, _)| key)) {
                keys.extend(written.iter().map(|(key, _)| key));
                latest = written;
            }
        }
        let as_maps = keys.len() > MOST_COLUMNS;
        let keys = Vec::from_iter(keys.into_iter().filter(|_| !as_maps));
        let values = |id: Id| {
            let value = move |key: &&Text| {
                present(&id).find(|(known, _)| known == *key).map(|(_, value)| value.clone()).into()
            };
            let map = as_maps.then(|| present(&id).cloned().collect::<Map>().into());
            keys.iter().map(value).chain(map)
        };
        let is_node = entity(&ids[0]).ends.is_none();
        let first = if is_node { 1 } else { 2 };
        let element =
            format!("n{} {}", rows::labels(names), rows::properties(keys.iter().copied(), first));
        let fill = if as_maps { format!("SET n = r[{first}]") } else { String::new() };
        self.counts.push(ids.len());
        if is_node {
            // In the order of their keys, so that streams lock them in one order.
            let key = |id: &Id| entity(id).written.first().map_or(&Value::Null, |(_, value)| value);
            ids.sort_by(|a, b| order(key(a), key(b)));
            let row = |id: &Id| {
                [Value::Int((*id).into())].into_iter().chain(values(*id)).collect::<Value>()
            };
            let has_links = draft.entities[draft.facts.stored.len()..]
                .iter()
                .any(|entity| entity.ends.is_some());
            let report =
                if has_links { ", collect(r[0]) AS ours, collect(id(n)) AS theirs" } else { "" };
            return Rows::new(ids.iter().map(row).collect())
                .then(&format!("CREATE ({element}) {fill} RETURN count(*) AS done{report}"));
        }
        ids.sort_by_cached_key(|id| self.ends(draft, *id));
        Rows::between(
            draft.facts.dialect,
            ids.iter().map(|id| (self.ends(draft, *id), values(*id))),
        )
        .then(&format!("CREATE (a)-[{element}]->(b) {fill} RETURN count(*) AS done"))
    }

    fn ends(&self, draft: &Draft, link: Id) -> [i64; 2] {
        draft.entities[link as usize].ends.unwrap_or_default().map(|end| self.ids[end as usize])
    }
}

/// The new nodes or relationships that are still there at the end, by their labels or type.
fn made<'a>(draft: &'a Draft, links: bool) -> Result<Groups<&'a [Text]>> {
    let mut groups = Groups::default();
    for (entity, id) in draft.entities.iter().zip(0..).skip(draft.facts.stored.len()) {
        match deleted_ends(draft, entity).max() {
            _ if entity.deletion.is_some() || entity.ends.is_some() != links => {}
            Some(true) => {}
            Some(false) => return unsupported("deleting a node that still has relationships"),
            None => groups.entry(&entity.names[..]).or_default().push(id),
        }
    }
    groups.sort_keys();
    Ok(groups)
}

/// For each end that is deleted, whether with DETACH.
fn deleted_ends(draft: &Draft, entity: &Entity) -> impl Iterator<Item = bool> {
    entity.ends.into_iter().flatten().filter_map(|end| draft.entities[end as usize].deletion)
}

/// `labels` are the old and the new. No constraint sees a value that its label never had.
fn update(is_erased: bool, labels: Option<[&std::sync::Arc<[Text]>; 2]>) -> String {
    let clause = |keyword: &str, from: usize| {
        let changed = labels.iter().flat_map(|both| {
            both[from].iter().filter(move |label| !both[1 - from].contains(label))
        });
        let changed = rows::labels(changed);
        if changed.is_empty() { changed } else { format!("{keyword} n{changed}") }
    };
    format!(
        "{} SET n {} new {}",
        clause("REMOVE", 0),
        if is_erased { "=" } else { "+=" },
        clause("SET", 1)
    )
}
