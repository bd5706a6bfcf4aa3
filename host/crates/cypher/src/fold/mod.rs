//! Level 2: runs statements in the host, on an overlay of the part of the graph that they touch,
//! and sends only their net effect. That is called a fold.
//!
//! Take `MERGE (s:Sensor {id: $id}) SET s.t = $t` for the messages `{id: 1, t: 20}`,
//! `{id: 2, t: 5}` and `{id: 1, t: 21}`, and a graph that has only sensor 1. Each stage imports
//! only from those before it.
//!
//! 1. [`compile`] turns the text, once, into a program: merge `:Sensor(id)`, then set `t`.
//! 2. [`look_up`] collects the keys 1 and 2 as the statements use them, and asks for both in one
//!    query. The graph locks and returns sensor 1.
//! 3. [`apply`] makes a pass over the statements. The first pass comes before any answer, and takes
//!    all keys to be absent: it creates `{id: 1, t: 21}` and `{id: 2, t: 5}` in the overlay. The
//!    answer then turns the first into a change to the stored node. Had a statement been able to
//!    tell the difference, as with `ON CREATE`, there would be another pass.
//! 4. [`emit`] writes the difference: `SET n.t = 21` for sensor 1, and a `CREATE` for sensor 2.
//!
//! A hop, as in `MATCH (s)-[:AT]->(site)`, depends on what the graph has, so its first pass would be
//! lost. That pass then only collects keys, and notes the nodes at which hops begin. The graph is
//! asked for those nodes and then for their relationships, and the second pass has both.
//!
//! Where the outcome is uncertain, as when a statement would fail, the fold is given up and the
//! graph gets the statements themselves. Keys that the previous transaction touched are looked up
//! only once it has committed. All that does not depend on them is read and written meanwhile.

mod apply;
pub(crate) mod compile;
mod emit;
mod foresee;
mod id;
mod look_up;
mod order;
mod rows;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::apply::Failures;
use self::apply::overlay::Overlay;
use self::emit::Emitter;
use self::look_up::Facts;
pub use self::look_up::footprint::Footprint;
use self::look_up::question::Question;
use super::evaluate::error::{Error, unsupported};
use super::{Dialect, Records, Schema, Statement, Write};

/// Most folds take one or two passes. Hops, and keys that are read from the graph, take more.
const MOST_PASSES: usize = 8;

type Folded<T> = Result<T, Unfolded>;

pub struct Fold<'a> {
    statements: &'a [Statement],
    before: Option<&'a Footprint>,
    overlay: Overlay<'a>,
    passes: usize,
    /// What the last pass made of the statements, for as long as the graph's answers fit it.
    outcome: Option<Folded<()>>,
    unmatched: Vec<usize>,
    asked: Vec<Question>,
    emitter: Emitter,
}

pub enum Next {
    /// Send these, and come back with their results.
    Send(Vec<Write>),
    /// Come back once the previous transaction has committed.
    Wait,
    /// What was written meanwhile does not fit what the previous transaction did. Roll back, and
    /// start over.
    StartOver,
    /// All is written. Holds the indexes of the statements whose MATCH found nothing.
    Done(Vec<usize>),
}

/// Why statements were not folded after all.
#[derive(Clone)]
pub struct Unfolded {
    /// The indexes of the statements that caused it, if some did. The rest may fold without them.
    pub statements: Vec<usize>,
    /// Of several, that for the first.
    pub reason: String,
}

impl Unfolded {
    pub fn because(reason: String) -> Self {
        Self { statements: Vec::new(), reason }
    }
}

impl From<Error> for Unfolded {
    fn from(error: Error) -> Self {
        let reason = match error {
            Error::Failed(_, message) => format!("a statement may fail: {message}"),
            Error::Unsupported(what) => format!("level 2 does not take {what}"),
            Error::Enough => unreachable!("a fold has no LIMIT"),
        };
        Self::because(reason)
    }
}

impl<'a> Fold<'a> {
    /// Every statement has a program. `before` is from the stream's last fold.
    pub fn new(
        statements: &'a [Statement],
        schema: &'a Schema,
        dialect: Dialect,
        before: Option<&'a Footprint>,
    ) -> Self {
        // A stream mostly reads the same things again, and learning that late costs a pass.
        let watch = before.map(|before| before.watch.clone()).unwrap_or_default();
        let facts = Facts::new(statements, schema, dialect, watch);
        Self {
            statements,
            before,
            overlay: Overlay::new(facts, schema, statements.len()),
            passes: 0,
            outcome: None,
            unmatched: Vec::new(),
            asked: Vec::new(),
            emitter: Emitter::default(),
        }
    }

    /// Takes the `results` of the last writes, and says what to do next. `is_committing` says that
    /// the previous fold has not yet committed. Blocks.
    pub fn advance(&mut self, results: &[Records], is_committing: bool) -> Folded<Next> {
        // A tenant's statement must not be able to end the host.
        catch_unwind(AssertUnwindSafe(|| {
            self.learn(results).and_then(|()| self.next(is_committing))
        }))
        .unwrap_or_else(|_| {
            Err(Unfolded::because("of a fault in Sluicebox; please report it".into()))
        })
    }

    /// Folds against an empty graph, and sends nothing. Blocks.
    pub fn rehearse(&mut self) -> Folded<()> {
        let mut results = Vec::new();
        while let Next::Send(_) = self.advance(&results, false)? {
            results = self.asked.iter().map(Question::empty_answer).collect();
        }
        Ok(())
    }

    /// Whether writes were sent, so that giving up takes a rollback.
    pub fn has_written(&self) -> bool {
        self.emitter.has_begun()
    }

    /// Whether keys were taken to be new without asking. A refusal may then only mean that one is not.
    pub fn has_presumed(&self) -> bool {
        self.overlay.facts.has_presumed()
    }

    pub fn into_footprint(self) -> Footprint {
        let entities = self.overlay.entities().len();
        self.overlay.facts.into_footprint(entities, self.emitter.updates)
    }

    fn learn(&mut self, results: &[Records]) -> Folded<()> {
        self.emitter.check(results)?;
        for (question, records) in std::mem::take(&mut self.asked).into_iter().zip(results) {
            let found = self.overlay.facts.learn(question, records)?;
            if self.overlay.only_collects_keys() {
                found.iter().for_each(|found| self.overlay.want_hops(found));
            }
            let can_adopt = matches!(self.outcome, Some(Ok(())));
            if !found.into_iter().all(|found| can_adopt && self.overlay.adopt(found)) {
                self.outcome = None;
            }
        }
        Ok(())
    }

    fn next(&mut self, is_committing: bool) -> Folded<Next> {
        // Only the clock must be known before the first pass.
        if self.passes == 0 && !self.overlay.facts.wants_clock() {
            self.pass()?;
        }
        loop {
            if self.outcome.is_some() {
                self.overlay.note_pairs();
            }
            let may_presume =
                matches!(self.outcome, Some(Ok(()))) && self.overlay.is_sure_to_create();
            self.overlay.facts.defer_or_presume(self.before, is_committing, may_presume);
            let questions = self.overlay.facts.questions();
            if !questions.is_empty() {
                return Ok(self.ask(questions));
            }
            let Some(unsettled) = self.overlay.unsettled() else { return Ok(Next::Wait) };
            if self.overlay.has_wrong_assumption(&unsettled) {
                self.outcome = None;
            }
            match &self.outcome {
                None if self.has_written() => return Ok(Next::StartOver),
                None => self.pass()?,
                Some(Err(_)) if self.overlay.facts.has_deferred() => return Ok(Next::Wait),
                Some(Err(unfolded)) => return Err(unfolded.clone()),
                Some(Ok(())) => {
                    self.overlay.keep_replaced_links();
                    let writes = self.emitter.writes(&self.overlay, &unsettled)?;
                    return Ok(match (writes.is_empty(), self.overlay.facts.has_deferred()) {
                        (false, _) => Next::Send(writes),
                        (true, true) => Next::Wait,
                        (true, false) => self
                            .overlay
                            .facts
                            .last_question()
                            .map(|last| self.ask(vec![last]))
                            .unwrap_or_else(|| Next::Done(std::mem::take(&mut self.unmatched))),
                    });
                }
            }
        }
    }

    fn ask(&mut self, questions: Vec<(Question, Write)>) -> Next {
        let writes;
        (self.asked, writes) = questions.into_iter().unzip();
        Next::Send(writes)
    }

    fn pass(&mut self) -> Folded<()> {
        let is_first = self.passes == 0;
        let outcome = loop {
            self.passes += 1;
            if self.passes > MOST_PASSES {
                unsupported("a long chain of keys that are read from the graph")?;
            }
            self.overlay.restart(is_first)?;
            self.unmatched.clear();
            let outcome = apply::apply(self.statements, &mut self.overlay, &mut self.unmatched);
            if !self.overlay.has_new_lookup() {
                break outcome;
            }
        };
        let outcome = outcome
            .map_err(|Failures { statements, first }| Unfolded { statements, ..first.into() });
        let is_stale = self.overlay.facts.forget_if_stale();
        self.outcome = (!is_stale && !self.overlay.only_collects_keys()).then_some(outcome);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
