//! What the graph has told a fold, and what the fold still wants to know. It outlasts runs.

use std::hash::BuildHasher;
use std::sync::Arc;

use std::time::Instant;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;

use super::order::Stamp;
use super::{Id, Ids};
use crate::evaluate::compare::Key;
use crate::statement::{runs, samples};
use crate::value::{Text, Value};
use crate::{Dialect, Schema, Shape, Statement, Write, distinct};

/// A wrong presumption costs a transaction, so it takes this many new keys in a row.
const NEW_KEYS_TO_PRESUME: usize = 1000;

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
    pub has_presumed: bool,
    /// The graph must get the chance to refuse the statements.
    pub explains: Vec<Write>,
}

/// A program's shapes and kinds, as places in [`Facts`].
pub struct Plan {
    pub tables: Vec<usize>,
    pub kinds: Vec<u32>,
}

pub struct Table {
    pub shape: Shape,
    pub is_indexed: bool,
    /// The name of a constraint that allows one node for a key.
    pub constraint: Option<Text>,
    /// Whether the constraint has stood in for a question.
    pub relies_on_constraint: bool,
    pub slots: IndexMap<Key, Slot, RandomState>,
    /// The slots that are still to be asked for.
    pub wanted: Vec<usize>,
    /// Whether the graph had any of its keys.
    pub has_found: bool,
    /// How many of its keys the fold before had too.
    pub repeats: usize,
}

#[derive(Default)]
pub struct Slot {
    pub knowledge: Knowledge,
    /// What the key found before the first statement.
    pub stored: Ids,
    pub members: Members,
}

/// What a key or a pair of nodes finds in the draft.
#[derive(Default)]
pub struct Members {
    pub ids: Ids,
    pub stamp: Stamp,
    pub was_searched: bool,
    /// Whether the first search found nothing, and every later one something.
    pub missed_first: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Knowledge {
    #[default]
    Unneeded,
    Wanted,
    /// Until the transaction before has committed. It holds a lock even on a key that it missed.
    Deferred {
        is_expected: bool,
    },
    /// To be absent. If it is not, a constraint refuses the node that the draft makes.
    Presumed,
    Asked,
    Known,
}

/// An answer that is not empty.
pub enum Found {
    Node { table: usize, slot: usize },
    Link(usize),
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
    tables: Vec<Touched>,
    watch: Watch,
    /// Whether the next fold may presume that keys are new, where this one's all were.
    pub may_presume: bool,
    /// Its nodes and relationships.
    pub entities: usize,
    /// About how many lookups, for each entity, it would have saved by joining the fold before.
    pub repetition: f64,
}

/// The keys of a table. Two that hash alike only cost a wait.
struct Touched {
    shape: Shape,
    hasher: RandomState,
    /// Whether each found a node in the end.
    keys: HashMap<u64, bool>,
    is_all_new: bool,
}

impl Facts {
    pub fn new(
        statements: &[Statement],
        schema: &Schema,
        dialect: Dialect,
        before: Option<&Footprint>,
    ) -> Self {
        let mut shapes = IndexSet::new();
        let mut kinds = IndexSet::default();
        let mut plans = HashMap::default();
        let mut wants_clock = false;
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
        }
        let table = |shape: &Shape| Table {
            shape: shape.clone(),
            is_indexed: schema.serves(shape),
            // Only Neo4j can say within a transaction that the constraint is still there.
            constraint: schema.uniqueness(shape).filter(|_| dialect.is_neo4j()).cloned(),
            relies_on_constraint: false,
            has_found: false,
            repeats: 0,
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
            has_presumed: false,
            wants_clock,
            explains: samples(runs(statements))
                .iter()
                .map(|sample| sample.explain(dialect))
                .collect(),
        }
    }

    /// Defers the keys that the fold `before` has touched, while it `is_committing`. Where a
    /// stream brings only new keys, it presumes the same of these.
    pub fn sort_out(&mut self, before: Option<&Footprint>, is_committing: bool, may_presume: bool) {
        for table in self.tables.iter_mut().filter(|table| !table.wanted.is_empty()) {
            let earlier = before
                .and_then(|before| before.tables.iter().find(|other| other.shape == table.shape));
            for place in &table.wanted {
                let (key, slot) = table.slots.get_index_mut(*place).expect("it was noted");
                let touched =
                    earlier.map(|earlier| earlier.keys.get(&earlier.hasher.hash_one(key)));
                table.repeats +=
                    usize::from(touched.flatten().is_some() && slot.knowledge == Knowledge::Wanted);
                slot.knowledge = match touched {
                    Some(Some(&is_expected)) if is_committing => {
                        Knowledge::Deferred { is_expected }
                    }
                    // A fold notes its nodes only under the shapes that it looks up itself.
                    None if is_committing => Knowledge::Deferred { is_expected: true },
                    _ => Knowledge::Wanted,
                };
            }
            if may_presume
                && before.is_some_and(|before| before.may_presume)
                && earlier.is_some_and(|earlier| {
                    earlier.is_all_new && earlier.keys.len() >= NEW_KEYS_TO_PRESUME
                })
                && (table.constraint.is_some() && table.is_all_new())
            {
                let is_made = |place: &mut usize| !table.slots[*place].members.ids.is_empty();
                for place in Vec::from_iter(table.wanted.extract_if(.., is_made)) {
                    table.slots[place].knowledge = Knowledge::Presumed;
                    table.relies_on_constraint = true;
                    self.has_presumed = true;
                }
            }
        }
    }

    /// Once all else is asked for.
    pub fn has_deferred(&self) -> bool {
        self.tables.iter().any(|table| !table.wanted.is_empty())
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

    pub fn into_footprint(self, entities: usize) -> Footprint {
        let repeats = self.tables.iter().map(|table| table.repeats).sum::<usize>() as f64;
        let found = self.stored.keys().filter(|(is_link, _)| !is_link).count() as f64;
        let pairs = self.pairs.len() as f64 * (repeats / found.max(1.0)).min(1.0);
        let repetition = (repeats + pairs) / entities.max(1) as f64;
        Footprint {
            tables: self.tables.into_iter().map(Table::into_touched).collect(),
            watch: self.watch,
            may_presume: true,
            entities,
            repetition,
        }
    }
}

impl Table {
    fn into_touched(self) -> Touched {
        let hasher = RandomState::default();
        let keys = self
            .slots
            .iter()
            .map(|(key, slot)| (hasher.hash_one(key), !slot.members.ids.is_empty()));
        Touched { keys: keys.collect(), is_all_new: self.is_all_new(), hasher, shape: self.shape }
    }

    fn is_all_new(&self) -> bool {
        !self.has_found && self.repeats == 0
    }
}
