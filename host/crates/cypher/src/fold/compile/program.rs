//! A compiled statement: the steps that run on an overlay.

use std::sync::Arc;

use crate::ast::Expr;
use crate::shape::Shape;
use crate::value::Text;

pub type Register = usize;

#[derive(Debug)]
pub struct Program {
    pub steps: Vec<Step>,
    pub registers: usize,
    /// The labels and keys by which the statement finds nodes.
    pub shapes: Vec<Shape>,
    /// The types of the relationships that the statement finds.
    pub rel_types: Vec<Text>,
    /// Whether the statement needs the graph's time or time zone.
    pub uses_calendar: bool,
}

/// A step passes any number of rows on to the next.
#[derive(Debug)]
pub enum Step {
    Match(Subject),
    Merge {
        subject: Subject,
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
    Unwind(Register, Term),
    Foreach(Register, Term, Vec<Step>),
    Set(Change),
    Delete {
        target: Register,
        detach: bool,
    },
}

/// A node, or a relationship between two that are known.
#[derive(Debug)]
pub struct Subject {
    pub register: Register,
    pub names: Arc<[Text]>,
    /// Sorted by key.
    pub properties: Vec<(Text, Term)>,
    pub ends: Option<[Register; 2]>,
    pub either_way: bool,
    /// For a MATCH or a MERGE, an index into the program's `shapes` or `rel_types`.
    pub lookup: usize,
}

#[derive(Debug)]
pub enum Change {
    Properties(Register, Vec<(Text, Term)>),
    Map { target: Register, map: Term, replace: bool },
    Labels { target: Register, labels: Vec<Text>, add: bool },
}

#[derive(Debug)]
pub struct Term {
    /// The expression, with registers for variables.
    pub expr: Expr,
    /// A parameter and the fields to follow in it, if the expression is only that.
    pub path: Option<(usize, Vec<Text>)>,
    /// The nodes and relationships that the expression mentions.
    pub entities: Vec<Register>,
    /// The number of subexpressions.
    pub size: usize,
    pub has_loop: bool,
    /// The properties that the expression reads. `None` may be any.
    pub reads: Vec<Option<Text>>,
    /// Whether evaluating the expression twice is sure to give one value.
    pub is_deterministic: bool,
}

impl Term {
    pub fn may_read(&self, key: &Text) -> bool {
        self.reads.iter().any(|read| read.as_ref().is_none_or(|read| read == key))
    }
}
