//! Level 2: runs statements here, on a draft of the part of the graph that they touch, and sends
//! only their net effect.
//!
//! A run takes whatever it has not yet been told to be absent, and notes the question. The graph
//! answers, and locks what it finds. If that changes what the statements would have done, they run
//! again. Wherever the outcome is in doubt, as when a statement would fail, the fold is given up
//! and the graph gets the statements themselves.
//!
//! Keys that the transaction before has touched are out of sight until it has committed. All that
//! does not depend on them is read and written meanwhile.

mod adopt;
mod change;
mod draft;
mod effect;
mod facts;
mod guard;
mod order;
mod pattern;
mod program;
mod question;
mod rows;
mod run;
mod scope;
mod term;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use facts::Footprint;
pub(super) use program::Program;

use self::draft::Draft;
use self::effect::Effect;
use self::facts::Facts;
use self::question::Question;
use super::evaluate::error::{Error, unsupported};
use super::{Dialect, Records, Schema, Statement, Write};

/// Most folds take one or two. Keys that are read from the graph take more.
const MOST_RUNS: usize = 8;

/// A node or a relationship of the draft, or a place among those that the graph has.
type Id = u32;
type Ids = smallvec::SmallVec<Id, 2>;
type Folded<T> = Result<T, Unfolded>;

pub struct Fold<'a> {
    statements: &'a [Statement],
    before: Option<&'a Footprint>,
    draft: Draft<'a>,
    runs: usize,
    /// What the last run made of the statements, for as long as the graph's answers fit it.
    outcome: Option<Folded<()>>,
    unmatched: Vec<usize>,
    asked: Vec<Question>,
    effect: Effect,
}

pub enum Next {
    /// Come back with the results of these.
    Send(Vec<Write>),
    /// Come back once the transaction before has committed.
    Wait,
    /// What was written meanwhile does not fit what that transaction did. Roll back, and start over.
    StartOver,
    /// With the indexes of the statements whose MATCH found nothing.
    Done(Vec<usize>),
}

/// Why statements were not folded after all.
#[derive(Clone)]
pub struct Unfolded {
    /// The index of the one to blame, if one is.
    pub statement: Option<usize>,
    pub reason: String,
}

impl Unfolded {
    pub fn because(reason: String) -> Self {
        Self { statement: None, reason }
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
        let draft =
            Draft::new(Facts::new(statements, schema, dialect, before), schema, statements.len());
        let (unmatched, asked, effect) = Default::default();
        Self { statements, before, draft, runs: 0, outcome: None, unmatched, asked, effect }
    }

    /// Blocks. `results` are those of the last writes, and `is_committing` is about the fold before.
    pub fn advance(&mut self, results: &[Records], is_committing: bool) -> Folded<Next> {
        // A tenant's statement must not be able to end the host.
        catch_unwind(AssertUnwindSafe(|| {
            self.learn(results).and_then(|()| self.next(is_committing))
        }))
        .unwrap_or_else(|_| {
            Err(Unfolded::because("of a fault in Sluicebox; please report it".into()))
        })
    }

    /// Blocks. Does all that it would for a graph that is empty.
    pub fn rehearse(&mut self) -> Folded<()> {
        let mut results = Vec::new();
        while let Next::Send(_) = self.advance(&results, false)? {
            results = self.asked.iter().map(Question::empty_answer).collect();
        }
        Ok(())
    }

    /// If so, giving up takes a rollback.
    pub fn has_written(&self) -> bool {
        self.effect.has_begun()
    }

    /// If so, a refusal may only mean that a key is not new.
    pub fn has_presumed(&self) -> bool {
        self.draft.facts.has_presumed
    }

    pub fn into_footprint(self) -> Footprint {
        self.draft.facts.into_footprint(self.draft.entities.len())
    }

    fn learn(&mut self, results: &[Records]) -> Folded<()> {
        self.effect.check(results)?;
        for (question, records) in std::mem::take(&mut self.asked).into_iter().zip(results) {
            let found = self.draft.facts.learn(question, records)?;
            let can_adopt = matches!(self.outcome, Some(Ok(())));
            if !found.into_iter().all(|found| can_adopt && self.draft.adopt(found)) {
                self.outcome = None;
            }
        }
        Ok(())
    }

    fn next(&mut self, is_committing: bool) -> Folded<Next> {
        // Only the clock must be known before the first run.
        if self.runs == 0 && !self.draft.facts.wants_clock {
            self.run()?;
        }
        loop {
            if self.outcome.is_some() {
                self.draft.note_pairs();
            }
            let may_presume =
                matches!(self.outcome, Some(Ok(()))) && self.draft.is_sure_to_create();
            self.draft.facts.sort_out(self.before, is_committing, may_presume);
            let questions = self.draft.facts.questions();
            if !questions.is_empty() {
                return Ok(self.ask(questions));
            }
            let Some(unsettled) = self.draft.unsettled() else { return Ok(Next::Wait) };
            if self.draft.has_other_phantoms(&unsettled) {
                self.outcome = None;
            }
            match &self.outcome {
                None if self.has_written() => return Ok(Next::StartOver),
                None => self.run()?,
                Some(Err(_)) if self.draft.facts.has_deferred() => return Ok(Next::Wait),
                Some(Err(unfolded)) => return Err(unfolded.clone()),
                Some(Ok(())) => {
                    let writes = self.effect.writes(&self.draft, &unsettled)?;
                    return Ok(match (writes.is_empty(), self.draft.facts.has_deferred()) {
                        (false, _) => Next::Send(writes),
                        (true, true) => Next::Wait,
                        (true, false) => self
                            .draft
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

    fn run(&mut self) -> Folded<()> {
        self.runs += 1;
        if self.runs > MOST_RUNS {
            unsupported("a long chain of keys that are read from the graph")?;
        }
        self.draft.restart(self.runs == 1)?;
        self.unmatched.clear();
        let outcome = run::all(self.statements, &mut self.draft, &mut self.unmatched);
        self.outcome = (!self.draft.facts.is_stale).then_some(outcome);
        self.draft.facts.forget_if_stale();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::QueryCache;
    use crate::value::{Map, Value};

    /// Folds a statement over a graph whose one node has `id: 1`, and this value as `v`.
    fn fold_over(stored: Value, statement: &str) -> Folded<()> {
        let template = QueryCache::default().exact(statement).unwrap();
        let statements = [template.fill(&Map::default(), None).unwrap()];
        let schema = Schema::default();
        let mut fold = Fold::new(&statements, &schema, Dialect::Neo4j, None);
        let node = Value::from(vec![7.into(), 1.into(), stored]);
        let mut results = Vec::new();
        while let Next::Send(_) = fold.advance(&results, false)?
            && !fold.has_written()
        {
            let answer = |question: &Question| match question {
                Question::Nodes { .. } => vec![[vec![node.clone()].into()].into()],
                other => other.empty_answer(),
            };
            results = fold.asked.iter().map(answer).collect();
        }
        Ok(())
    }

    #[test]
    fn what_neo4j_sends_in_place_of_a_vector_is_never_compared_or_copied() {
        let vector =
            Map::from([("originalType", "VECTOR".into()), ("reason", "UNKNOWN_TYPE".into())]);
        for statement in [
            "MATCH (n:A {id: 1}) SET n.kind = n.v.originalType",
            "MATCH (n:A {id: 1}) WHERE n.v <> 1 SET n.other = true",
        ] {
            let unfolded = fold_over(vector.clone().into(), statement).err();
            assert!(
                unfolded.is_some_and(|unfolded| unfolded.reason.contains("a vector")),
                "{statement}"
            );
            assert!(fold_over(Value::Null, statement).is_ok(), "{statement}");
        }
    }
}
