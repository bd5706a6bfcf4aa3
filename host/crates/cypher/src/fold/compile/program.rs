//! A compiled statement: the steps that run on an overlay.

use std::sync::Arc;

use crate::ast::Expr;
use crate::shape::Shape;
use crate::value::{Text, Value};

pub type Register = usize;

#[derive(Debug)]
pub struct Program {
    pub stages: Vec<Stage>,
    pub registers: usize,
    /// The labels and keys by which the statement finds nodes.
    pub shapes: Vec<Shape>,
    /// The types of the relationships that the statement finds.
    pub rel_types: Vec<Text>,
    /// Whether the statement needs the graph's time or time zone.
    pub uses_calendar: bool,
    pub has_hops: bool,
    pub assigned: Arc<Assigned>,
}

/// What the SET and REMOVE clauses of a statement may change.
#[derive(Debug, Default)]
pub struct Assigned {
    pub keys: Vec<Text>,
    /// Whether a map gives the keys.
    pub any_key: bool,
    pub labels: bool,
}

/// Steps that all rows finish before any row goes on. Each but the last ends in a [`Step::Hold`].
#[derive(Debug, Default)]
pub struct Stage {
    pub steps: Vec<Step>,
    pub grouping: Option<Grouping>,
}

/// DISTINCT or an aggregation: one row goes on for each combination of the keys.
#[derive(Debug, Default)]
pub struct Grouping {
    /// Without those that are the same in all rows.
    pub keys: Vec<Operand>,
    pub aggregations: Vec<Aggregation>,
    /// Whether there are only aggregations, which give a row even if they get none.
    pub always_gives_a_row: bool,
}

/// `count()` or `collect()`.
#[derive(Debug)]
pub struct Aggregation {
    pub register: Register,
    pub collects: bool,
    pub distinct: bool,
    /// `None` for `count(*)`.
    pub argument: Option<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Entity(Register),
    Value(Register),
}

/// A step passes any number of rows on to the next.
#[derive(Debug)]
pub enum Step {
    Match(Search),
    Merge {
        search: Search,
        on_create: Vec<Change>,
        on_match: Vec<Change>,
    },
    Create(Subject),
    /// The next `length` steps end in a [`Step::Found`]. If no row gets there, one skips them,
    /// with nothing in the `registers`.
    Optional {
        length: usize,
        found: Register,
        registers: std::ops::Range<Register>,
    },
    Found(Register),
    /// `Enter` and `Leave` surround a MATCH whose misses are reported, and carry its bit.
    Enter(u128),
    Leave(u128),
    Filter(Term),
    /// `LIMIT 1`. Where it would choose among rows, the graph must.
    Single,
    Let(Register, Term),
    Unwind(Items),
    /// For `n.key IN list`: a row for each different item of the list.
    Among(Register, Term),
    Foreach(Items, Vec<Step>),
    /// A subquery that returns nothing.
    Call(Vec<Stage>),
    /// Keeps the row for the next stage.
    Hold,
    Set(Change),
    Delete {
        target: Register,
        detach: bool,
        /// Whether its stage only deletes, so that no row can see what another has deleted.
        is_alone: bool,
    },
}

/// A list to go through.
#[derive(Debug)]
pub struct Items {
    pub list: Term,
    /// The register for each item.
    pub item: Operand,
}

#[derive(Debug)]
pub enum Search {
    ByKey(Subject),
    /// Follows the relationships of one known node. `far` is the other end of `link`.
    Hop {
        link: Box<Subject>,
        far: Subject,
    },
}

/// A node or a relationship of a pattern.
#[derive(Debug)]
pub struct Subject {
    pub register: Register,
    pub names: Arc<[Text]>,
    /// Each gives a further name, or a list of them.
    pub dynamic: Vec<Term>,
    /// Sorted by key.
    pub properties: Vec<(Text, Term)>,
    pub ends: Option<[Register; 2]>,
    pub either_way: bool,
    /// If it is looked up by names that are not dynamic, an index into the program's `shapes` or
    /// `rel_types`.
    pub lookup: usize,
}

#[derive(Debug)]
pub enum Change {
    Properties(Register, Vec<(Text, Term)>),
    Map { target: Register, map: Term, replace: bool },
    Labels { target: Register, labels: Vec<Text>, dynamic: Vec<Term>, add: bool },
}

#[derive(Debug)]
pub struct Term {
    /// The expression, with registers for variables.
    pub expr: Expr,
    /// A parameter and the fields to follow in it, if the expression is only that.
    pub path: Option<(usize, Vec<Text>)>,
    /// The nodes and relationships that the expression mentions.
    pub entities: Vec<Register>,
    /// All registers that the expression mentions.
    pub registers: Vec<Register>,
    /// The number of subexpressions.
    pub size: usize,
    pub has_loop: bool,
    /// The properties that the expression reads. `None` may be any.
    pub reads: Vec<Option<Text>>,
    /// Whether the expression reads any property or label of a node or a relationship.
    pub reads_entities: bool,
    /// Whether evaluating the expression twice is sure to give one value.
    pub is_deterministic: bool,
}

impl Step {
    /// Whether the step writes, passes each row on, and finds or makes no node.
    pub fn is_keyless_write(&self) -> bool {
        match self {
            Self::Create(subject) | Self::Merge { search: Search::ByKey(subject), .. } => {
                subject.ends.is_some()
            }
            other => matches!(other, Self::Set(_) | Self::Delete { .. }),
        }
    }
}

impl Subject {
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.properties.iter().map(|(_, term)| term).chain(&self.dynamic)
    }
}

impl Change {
    pub fn target(&self) -> Register {
        let (Self::Properties(target, _) | Self::Map { target, .. } | Self::Labels { target, .. }) =
            self;
        *target
    }

    /// Whether two rows with the same target can write different values.
    pub fn differs_by_row(&self) -> bool {
        let differs = |term: &Term| term.registers.iter().any(|other| *other != self.target());
        match self {
            Self::Properties(_, values) => values.iter().any(|(_, term)| differs(term)),
            Self::Map { map, .. } => differs(map),
            Self::Labels { dynamic, .. } => dynamic.iter().any(differs),
        }
    }
}

impl Term {
    /// The term's value, if it is only a parameter or a field of one.
    pub fn given<'a>(&self, parameters: &'a [Value]) -> Option<&'a Value> {
        let (parameter, keys) = self.path.as_ref()?;
        keys.iter().try_fold(&parameters[*parameter], |value, key| Some(value.as_map()?.field(key)))
    }

    pub fn may_read(&self, key: &Text) -> bool {
        self.reads.iter().any(|read| read.as_ref().is_none_or(|read| read == key))
    }
}
