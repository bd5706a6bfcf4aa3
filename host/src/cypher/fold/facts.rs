//! What the graph has told a fold, and what the fold still wants to know. It outlasts runs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;

use super::order::Stamp;
use super::{Id, Ids};
use crate::cypher::evaluate::compare::Key;
use crate::cypher::{Dialect, Query, Schema, Shape, Statement, Write, distinct};
use crate::value::{Text, Value};

pub struct Facts {
    pub dialect: Dialect,
    /// By the identity of their queries.
    pub plans: Arc<HashMap<usize, Plan>>,
    /// The nodes that each key finds, for each way of finding nodes.
    pub tables: Vec<Table>,
    /// The relationship types that are looked up.
    pub kinds: IndexSet<Text, RandomState>,
    /// The relationships of a kind from one of the graph's nodes to another. Those past
    /// `pairs_asked` are still to be asked for.
    pub pairs: IndexMap<(u32, [Id; 2]), Ids, RandomState>,
    pub pairs_asked: usize,
    /// By whether it is a relationship, and the graph's id.
    pub stored: IndexMap<(bool, i64), Stored, RandomState>,
    pub watch: Watch,
    /// The watch has grown since something in `stored` was read.
    pub is_stale: bool,
    /// The graph's time at a moment of ours, which is never ahead of its clock.
    pub clock: Option<(Timestamp, Instant)>,
    pub wants_clock: bool,
    /// Texts that the graph has not seen. It must get the chance to refuse them.
    pub unseen: Vec<(Arc<Query>, Write)>,
}

/// A program's shapes and kinds, as places in [`Facts`].
pub struct Plan {
    pub tables: Vec<usize>,
    pub kinds: Vec<u32>,
}

pub struct Table {
    pub shape: Shape,
    pub is_indexed: bool,
    pub is_unique: bool,
    pub slots: IndexMap<Key, Slot, RandomState>,
    /// The slots to ask for next.
    pub wanted: Vec<usize>,
}

#[derive(Default)]
pub struct Slot {
    pub knowledge: Knowledge,
    /// Before the first statement, and now.
    pub stored: Ids,
    pub members: Ids,
    pub stamp: Stamp,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Knowledge {
    #[default]
    Unneeded,
    Wanted,
    Asked,
    Known,
}

/// A node or a relationship, as the graph has it.
pub struct Stored {
    /// A relationship's type, or a node's labels if they are watched.
    pub names: Arc<[Text]>,
    pub ends: Option<[Id; 2]>,
    /// Of the watched properties.
    pub values: Box<[Value]>,
}

/// What is read of all that is found.
#[derive(Clone, Default)]
pub struct Watch {
    pub labels: bool,
    /// Of nodes, and of relationships.
    pub properties: [IndexSet<Text, RandomState>; 2],
}

/// What a fold touched, for the one after it.
pub struct Footprint {
    tables: Vec<Table>,
    watch: Watch,
    /// Whether it found nothing that was already there.
    pub is_all_new: bool,
}

impl Facts {
    pub fn new(
        statements: &[Statement],
        schema: &Schema,
        dialect: Dialect,
        before: Option<&Footprint>,
    ) -> Self {
        let (mut shapes, mut kinds) = (IndexSet::new(), IndexSet::default());
        let (mut plans, mut unseen, mut wants_clock) = (HashMap::default(), Vec::new(), false);
        for statement in distinct(statements) {
            let query = statement.query();
            let Ok(program) = &query.program else { continue };
            let plan = Plan {
                tables: program.shapes.iter().map(|shape| shapes.insert_full(shape).0).collect(),
                kinds: program
                    .kinds
                    .iter()
                    .map(|kind| kinds.insert_full(kind.clone()).0 as u32)
                    .collect(),
            };
            plans.insert(query.identity(), plan);
            wants_clock |= program.uses_calendar && dialect != Dialect::Memgraph;
            if !query.accepted.load(Relaxed) {
                unseen.push((query.clone(), statement.write(dialect)));
            }
        }
        let table = |shape: &Shape| Table {
            shape: shape.clone(),
            is_indexed: schema.serves(shape),
            is_unique: schema.is_unique(shape),
            slots: IndexMap::default(),
            wanted: Vec::new(),
        };
        Self {
            dialect,
            plans: plans.into(),
            tables: shapes.into_iter().map(table).collect(),
            kinds,
            pairs: IndexMap::default(),
            pairs_asked: 0,
            stored: IndexMap::default(),
            // A stream mostly reads the same things again, and learning that late costs a run.
            watch: before.map(|before| before.watch.clone()).unwrap_or_default(),
            is_stale: false,
            clock: None,
            wants_clock,
            unseen,
        }
    }

    pub fn has_questions(&self) -> bool {
        self.tables.iter().any(|table| !table.wanted.is_empty())
            || self.pairs_asked < self.pairs.len()
            || self.wants_clock
            || !self.unseen.is_empty()
    }

    /// Afterwards all is asked for again, with all that is now watched.
    pub fn forget_if_stale(&mut self) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        (self.stored, self.pairs, self.pairs_asked) = Default::default();
        for table in &mut self.tables {
            for (place, slot) in table.slots.values_mut().enumerate() {
                if slot.knowledge == Knowledge::Known {
                    *slot = Slot { knowledge: Knowledge::Wanted, ..Slot::default() };
                    table.wanted.push(place);
                }
            }
        }
    }

    pub fn into_footprint(self) -> Footprint {
        Footprint { tables: self.tables, watch: self.watch, is_all_new: self.stored.is_empty() }
    }
}

impl Footprint {
    /// The keys of this shape whose nodes the fold may have made or changed. Nothing if any may be.
    pub(super) fn keys(&self, shape: &Shape) -> Option<&IndexMap<Key, Slot, RandomState>> {
        self.tables.iter().find(|table| table.shape == *shape).map(|table| &table.slots)
    }
}
