//! Level 2: runs statements here, on a draft of the part of the graph that they touch, and sends
//! only their net effect.
//!
//! A run takes whatever it has not yet been told to be absent, and notes the question. Once the
//! graph has answered, and locked what it found, the statements run again. A run that asks
//! nothing new is exact. Wherever the outcome is in doubt, as when a statement would fail, the
//! fold is given up and the graph gets the statements themselves.

mod draft;
mod effect;
mod facts;
mod guard;
mod order;
mod program;
mod question;
mod rows;
mod run;
mod scope;
mod term;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use facts::Footprint;
pub(super) use program::Program;

use self::draft::Draft;
use self::effect::Effect;
use self::facts::Facts;
use self::question::Question;
use super::evaluate::error::{Error, Result, unsupported};
use super::{Dialect, Query, Records, Schema, Statement, Write};

/// Nodes, relationships and a last run take three. Keys that are read from the graph take more.
const MOST_RUNS: usize = 8;

/// A node or a relationship of the draft. Those that the graph has come first.
type Id = u32;
type Ids = smallvec::SmallVec<[Id; 2]>;

pub struct Fold<'a> {
    statements: &'a [Statement],
    draft: Draft<'a>,
    runs: usize,
    /// What the last run made of the statements. It holds if the graph answers as was assumed.
    outcome: Option<std::result::Result<(), Unfolded>>,
    asked: Vec<Question>,
    effect: Option<Effect>,
}

pub enum Next {
    /// Send these, and come back with their results. If `waits`, the transaction before must have
    /// committed first.
    Send {
        writes: Vec<Write>,
        waits: bool,
    },
    Done,
}

/// Why statements were not folded after all.
pub struct Unfolded {
    /// The text to blame, if one is.
    pub query: Option<Arc<Query>>,
    pub reason: String,
}

impl From<Error> for Unfolded {
    fn from(error: Error) -> Self {
        let reason = match error {
            Error::Failed(_, message) => format!("a statement may fail: {message}"),
            Error::Unsupported(what) => format!("the planner leaves this to the graph: {what}"),
            Error::Enough => unreachable!("a fold has no LIMIT"),
        };
        Self { query: None, reason }
    }
}

impl<'a> Fold<'a> {
    /// Every statement has a program. `before` is from the stream's last fold.
    pub fn new(
        statements: &'a [Statement],
        schema: &'a Schema,
        dialect: Dialect,
        before: Option<&Footprint>,
    ) -> Self {
        let draft = Draft::new(Facts::new(statements, schema, dialect, before), schema);
        Self { statements, draft, runs: 0, outcome: None, asked: Vec::new(), effect: None }
    }

    /// Blocks. `results` are those of the last writes, and `committing` is what the transaction
    /// before touched, for as long as that may be out of sight.
    pub fn advance(
        &mut self,
        results: &[Records],
        committing: Option<&Footprint>,
    ) -> std::result::Result<Next, Unfolded> {
        // A tenant's statement must not be able to end the host.
        catch_unwind(AssertUnwindSafe(|| self.step(results, committing)))
            .unwrap_or_else(|_| Ok(unsupported("a fault in Sluicebox; please report it")?))
    }

    /// Blocks. Does all that it would for a graph that is empty.
    pub fn rehearse(&mut self) -> std::result::Result<(), Unfolded> {
        let mut results = Vec::new();
        while let Next::Send { .. } = self.advance(&results, None)? {
            results = self.asked.iter().map(Question::empty_answer).collect();
        }
        Ok(())
    }

    /// If so, giving up takes a rollback.
    pub fn has_written(&self) -> bool {
        self.effect.is_some()
    }

    pub fn into_footprint(self) -> Footprint {
        self.draft.facts.into_footprint()
    }

    fn step(
        &mut self,
        results: &[Records],
        committing: Option<&Footprint>,
    ) -> std::result::Result<Next, Unfolded> {
        for (question, records) in std::mem::take(&mut self.asked).into_iter().zip(results) {
            if !self.draft.facts.learn(question, records)? {
                self.outcome = None;
            }
        }
        let mut results = results;
        while self.effect.is_none() {
            if self.draft.facts.has_questions() {
                let (questions, waits) = self.draft.facts.questions(committing);
                let writes;
                (self.asked, writes) = questions.into_iter().unzip();
                return Ok(Next::Send { writes, waits });
            }
            match self.outcome.take() {
                Some(outcome) => {
                    (self.effect, results) = (Some(outcome.map(|()| Effect::default())?), &[])
                }
                None => self.run()?,
            }
        }
        let writes = self.effect.get_or_insert_default().advance(&self.draft, results)?;
        Ok(if writes.is_empty() { Next::Done } else { Next::Send { writes, waits: false } })
    }

    fn run(&mut self) -> Result<()> {
        self.runs += 1;
        if self.runs > MOST_RUNS {
            return unsupported("a long chain of keys that are read from the graph");
        }
        self.draft.restart()?;
        let outcome = run::all(self.statements, &mut self.draft);
        self.outcome = Some(outcome).filter(|_| !self.draft.guessed);
        self.draft.facts.forget_if_stale();
        Ok(())
    }
}
