//! The second stage: what a fold needs to ask the graph, and what the graph has answered.

pub mod comparison;
pub mod footprint;
pub mod question;

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;

use self::comparison::Comparison;
use super::id::{End, EntityIds, Hop, Pair, RelTypeId, StoredId, StoredIds};
use super::order::Accesses;
use super::rows;
use crate::evaluate::compare::Key;
use crate::evaluate::error::{Result, unsupported};
use crate::statement::{runs, samples};
use crate::value::{Text, Value};
use crate::{Dialect, Schema, Shape, Statement, Write, distinct};

/// Every watched property is read from every node or relationship that is found.
const MOST_WATCHED: usize = 64;
/// A hop from a node with more relationships than this is left to the graph.
const MOST_DEGREE: usize = 1000;

/// The questions and answers of one fold, which outlast its passes.
pub struct Facts {
    pub dialect: Dialect,
    /// Each query's mapping, by the query's identity.
    pub mappings: Arc<HashMap<usize, Mapping>>,
    /// The nodes that each key finds, for each way of finding nodes.
    pub tables: Vec<Table>,
    /// The relationship types that are looked up.
    pub rel_types: IndexSet<Text, RandomState>,
    /// The pairs that are looked up. Those past `pairs_asked` are still to be asked for.
    pub pairs: IndexSet<Pair<StoredId>, RandomState>,
    pairs_asked: usize,
    /// The relationships that the graph has returned, for a pair or for a hop, by their ends.
    between: HashMap<Pair<StoredId>, StoredIds>,
    /// The relationships that each hop finds. Hops past `hops_asked` are still to be asked for.
    hops: IndexMap<Hop<StoredId>, StoredIds, RandomState>,
    hops_asked: usize,
    /// Whether any statement has a hop, and so can reach nodes by no key.
    pub has_hops: bool,
    /// All that the graph has returned, keyed by whether it is a relationship and by the graph's id.
    stored: IndexMap<(bool, i64), Stored, RandomState>,
    watch: Watch,
    /// The watch has grown since something in `stored` was read.
    is_stale: bool,
    /// The graph's time at a moment of ours, which is never ahead of its clock.
    clock: Option<(Timestamp, Instant)>,
    wants_clock: bool,
    has_presumed: bool,
    /// EXPLAINs still to be sent, so that the graph can refuse a statement that it will never run.
    explains: Vec<Write>,
}

/// A program's shapes and relationship types, as ids in [`Facts`].
pub struct Mapping {
    pub tables: Vec<usize>,
    pub rel_types: Vec<RelTypeId>,
}

/// The nodes of one shape, by key.
#[derive(Default)]
pub struct Table {
    pub shape: Shape,
    is_indexed: bool,
    /// The name of a constraint that allows one node for a key.
    constraint: Option<Text>,
    /// Whether the constraint was trusted in place of a question.
    relies_on_constraint: bool,
    pub slots: IndexMap<Key, Slot, RandomState>,
    /// The slots that are still to be asked for.
    wanted: Vec<usize>,
    /// Whether the graph had any of its keys.
    has_found: bool,
    /// How many of its keys the previous fold had too.
    repeats: usize,
}

/// One key of a table.
#[derive(Default)]
pub struct Slot {
    pub knowledge: Knowledge,
    /// What the key found before the first statement.
    pub stored: StoredIds,
    pub members: Members,
}

/// What a key or a pair of nodes finds in the overlay.
#[derive(Default)]
pub struct Members {
    pub ids: EntityIds,
    pub accesses: Accesses,
    pub was_searched: bool,
    /// Whether the first search found nothing, and every later one something.
    pub missed_first: bool,
}

/// How far the lookup of a key has got.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Knowledge {
    #[default]
    Unneeded,
    Wanted,
    /// Waits for the previous transaction, which locks even a key that it missed. `is_expected`
    /// says that it probably leaves a node with this key.
    Deferred {
        is_expected: bool,
    },
    /// Taken to be absent without asking. If it is not, a constraint refuses the node that the
    /// overlay makes.
    Presumed,
    Asked,
    Known,
}

/// An answer that is not empty.
pub enum Found {
    Node { table: usize, slot: usize },
    Link(Pair<StoredId>),
    Hop,
}

/// A node or a relationship, as the graph has it.
pub struct Stored {
    /// A relationship's type, or a node's labels if they are watched.
    pub names: Arc<[Text]>,
    pub ends: Option<[StoredId; 2]>,
    /// The values of the watched properties.
    pub values: Box<[Value]>,
    /// How many properties it has, if that is watched.
    pub property_count: Option<u32>,
}

/// What every lookup returns of the nodes and relationships that it finds.
#[derive(Clone, Default)]
pub struct Watch {
    labels: bool,
    /// The property names for nodes, then those for relationships. Each says whether a statement
    /// reads it. The others are only compared.
    properties: [IndexMap<Text, bool, RandomState>; 2],
    comparisons: [Comparison; 2],
}

impl Facts {
    pub fn new(
        statements: &[Statement],
        schema: &Schema,
        dialect: Dialect,
        mut watch: Watch,
    ) -> Self {
        for (properties, comparison) in watch.properties.iter_mut().zip(&watch.comparisons) {
            properties.retain(|_, is_read| *is_read);
            comparison.keys.iter().for_each(|key| _ = properties.entry(key.clone()).or_default());
        }
        let mut shapes = IndexSet::new();
        let mut rel_types = IndexSet::default();
        let mut mappings = HashMap::default();
        let mut wants_clock = false;
        let mut has_hops = false;
        for statement in distinct(statements) {
            let query = statement.query();
            let Ok(program) = &query.program else { continue };
            let mapping = Mapping {
                tables: program.shapes.iter().map(|shape| shapes.insert_full(shape).0).collect(),
                rel_types: program
                    .rel_types
                    .iter()
                    .map(|rel_type| RelTypeId::new(rel_types.insert_full(rel_type.clone()).0))
                    .collect(),
            };
            mappings.insert(query.identity(), mapping);
            wants_clock |= program.uses_calendar && dialect != Dialect::Memgraph;
            has_hops |= program.has_hops;
        }
        let table = |shape: &Shape| Table::new(shape.clone(), schema, dialect);
        Self {
            dialect,
            mappings: mappings.into(),
            tables: shapes.into_iter().map(table).collect(),
            rel_types,
            pairs: IndexSet::default(),
            pairs_asked: 0,
            between: HashMap::default(),
            hops: IndexMap::default(),
            hops_asked: 0,
            has_hops,
            stored: IndexMap::default(),
            watch,
            is_stale: false,
            clock: None,
            has_presumed: false,
            wants_clock,
            explains: samples(runs(statements))
                .iter()
                .map(|sample| sample.explain(dialect))
                .collect(),
        }
    }

    /// Whether keys wait for the previous transaction. Valid once all other keys are asked for.
    pub fn has_deferred(&self) -> bool {
        self.tables.iter().any(|table| !table.wanted.is_empty())
    }

    /// If the answers lack something that is now watched, drops them to ask again, and returns true.
    pub fn forget_if_stale(&mut self) -> bool {
        if !std::mem::take(&mut self.is_stale) {
            return false;
        }
        self.stored = IndexMap::default();
        self.pairs = IndexSet::default();
        self.pairs_asked = 0;
        self.between = HashMap::default();
        self.hops = IndexMap::default();
        self.hops_asked = 0;
        for table in &mut self.tables {
            for (place, slot) in table.slots.values_mut().enumerate() {
                if slot.knowledge == Knowledge::Known {
                    *slot = Slot { knowledge: Knowledge::Wanted, ..Slot::default() };
                    table.wanted.push(place);
                }
            }
        }
        true
    }

    pub fn stored(&self, id: StoredId) -> &Stored {
        &self.stored[id.index()]
    }

    pub fn between(&self, pair: Pair<StoredId>) -> &[StoredId] {
        self.between.get(&pair).map_or(&[], |links| links)
    }

    /// Has the graph asked for a pair, unless a hop from one of its ends finds all of it.
    pub fn want_pair(&mut self, (rel_type, ends): Pair<StoredId>) {
        let covers = |end: End| {
            let links = self.hops.get(&(rel_type, end, end.of(ends)));
            links.is_some_and(|links| links.len() <= MOST_DEGREE)
        };
        if !self.has_hops || !End::BOTH.into_iter().any(covers) {
            self.pairs.insert((rel_type, ends));
        }
    }

    /// The relationships that the graph has for a hop. There are none until it has been asked.
    pub fn hop(&mut self, hop: Hop<StoredId>) -> Result<&[StoredId]> {
        match self.hops.entry(hop).or_default() {
            links if links.len() <= MOST_DEGREE => Ok(links),
            _ => unsupported(format_args!(
                "following more than {MOST_DEGREE} relationships from one node"
            )),
        }
    }

    /// In the order of their ids.
    pub fn all_stored(&self) -> impl ExactSizeIterator<Item = &Stored> {
        self.stored.values()
    }

    pub fn graph_id(&self, id: StoredId) -> i64 {
        self.stored.keys()[id.index()].1
    }

    /// The graph's time, which is known before the first pass.
    pub fn now(&self) -> Timestamp {
        let (then, since) = self.clock.expect("the clock is asked for before the first pass");
        then + since.elapsed()
    }

    /// Adds a property to those that are read from the graph, and returns its index in
    /// [`Stored::values`].
    pub fn watch_property(&mut self, is_link: bool, key: &Text) -> Result<usize> {
        let watched = &mut self.watch.properties[usize::from(is_link)];
        if let Some((place, _, is_read)) = watched.get_full_mut(key) {
            *is_read = true;
            return Ok(place);
        }
        if watched.values().filter(|is_read| **is_read).count() >= MOST_WATCHED {
            return unsupported("reading very many properties");
        }
        rows::check_name(key).map(|()| watched.insert_full(key.clone(), true).0)
    }

    /// A deleted relationship that a hop has found may be kept in the place of a new one.
    fn watches_count(&self, is_link: bool) -> bool {
        self.watch.comparisons[usize::from(is_link)].counts_properties || is_link && self.has_hops
    }

    /// A watched property. If it was not read with the rest, this is null and the facts are stale.
    pub fn stored_value(&mut self, id: StoredId, place: usize) -> &Value {
        let value = self.stored[id.index()].values.get(place);
        self.is_stale |= value.is_none();
        value.unwrap_or(&Value::Null)
    }

    /// Whether the graph is known to have these properties already, and if `is_erased`, no others.
    pub fn has_properties(
        &self,
        stored: &Stored,
        written: &[(Text, Value)],
        is_erased: bool,
    ) -> bool {
        let watched = &self.watch.properties[usize::from(stored.ends.is_some())];
        let has = |(key, value): &(Text, Value)| {
            let old = watched.get_index_of(key).and_then(|place| stored.values.get(place));
            old.is_some_and(|old| rows::is_same(old, value))
        };
        let count = || written.iter().filter(|(_, value)| !value.is_null()).count() as u32;
        written.iter().all(has) && (!is_erased || stored.property_count == Some(count()))
    }

    pub fn watch_labels(&mut self) {
        self.is_stale |= !self.watch.labels && !self.stored.is_empty();
        self.watch.labels = true;
    }

    pub fn watches_labels(&self) -> bool {
        self.watch.labels
    }

    pub fn wants_clock(&self) -> bool {
        self.wants_clock
    }

    pub fn has_presumed(&self) -> bool {
        self.has_presumed
    }
}

impl Table {
    pub fn new(shape: Shape, schema: &Schema, dialect: Dialect) -> Self {
        Self {
            is_indexed: schema.serves(&shape),
            // Only Neo4j can say within a transaction that the constraint is still there.
            constraint: schema.uniqueness(&shape).filter(|_| dialect.is_neo4j()).cloned(),
            shape,
            ..Self::default()
        }
    }

    /// Notes that a statement has searched by a slot's key, so the graph may have to be asked.
    pub fn note_search(&mut self, place: usize, has_found: bool) {
        let slot = &mut self.slots[place];
        match slot.knowledge {
            // If the graph had another node, its constraint would refuse the one that was made here.
            Knowledge::Unneeded if self.constraint.is_some() && has_found => {
                self.relies_on_constraint = true
            }
            Knowledge::Unneeded => {
                slot.knowledge = Knowledge::Wanted;
                self.wanted.push(place);
            }
            _ => {}
        }
    }

    pub fn wanted(&self) -> impl Iterator<Item = &Slot> {
        self.wanted.iter().map(|place| &self.slots[*place])
    }
}
