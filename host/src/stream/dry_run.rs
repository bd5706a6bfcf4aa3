//! What a stream would write for some messages. `test`, `stream check`, the console's test and the
//! preview of a retry all go through here, and through the stream's own transform and policy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::{Bisector, Failure, Job, Preparer, Tolerance};
use crate::cypher::{Level, Statement};
use crate::graph::{self, Graph};
use crate::message::Message;
use crate::message::dead_letter::DeadLetter;
use crate::value::Map;

pub struct DryRun {
    preparer: Preparer,
    /// Whether it goes on after a message that fails.
    pub goes_on: bool,
    pub level: Option<Level>,
    pub deadline: Option<Instant>,
}

/// What a batch has come to.
#[derive(Default)]
pub struct Transformed {
    pub statements: Vec<Planned>,
    /// The messages that a stream would stop at, or make dead letters.
    pub letters: Vec<DeadLetter>,
    /// The deadline came before the last message.
    pub is_cut_short: bool,
}

pub struct Planned {
    /// As the transform gave it.
    pub text: Arc<str>,
    pub parameters: Map,
    /// The index of its message in the batch, if the transform said.
    pub origin: Option<usize>,
    pub statement: Statement,
}

/// What statements have done to a graph.
#[derive(Default)]
pub struct Effects {
    /// Counts such as `nodes-created`.
    pub changes: BTreeMap<String, i64>,
    /// The statements whose MATCH found nothing.
    pub unmatched: u64,
}

impl DryRun {
    pub fn new(job: Job) -> Self {
        let preparer = Preparer::new(job).refusing_mistakes();
        Self { preparer, goes_on: true, level: Some(Level::Singly), deadline: None }
    }

    /// Its statements' texts are then not read, so none is refused.
    pub fn ignore_texts(&mut self) {
        self.preparer.ignores_texts = true;
    }

    /// Blocks. It fails only where no message is to blame.
    pub fn transform(&mut self, batch: &[Message]) -> Result<Transformed, Failure> {
        let tolerance = Tolerance { errors: self.goes_on, unmatched: false };
        let mut bisector = Bisector::new(batch, tolerance, self.level);
        let mut transformed = Transformed::default();
        let is_in_time = || self.deadline.is_none_or(|deadline| Instant::now() < deadline);
        loop {
            let piece = match bisector.next(&mut self.preparer, is_in_time) {
                Ok(Some(piece)) => piece,
                Ok(None) => return Ok(Transformed { is_cut_short: true, ..transformed }),
                Err(Failure::Message(letter)) => {
                    transformed.letters.push(*letter);
                    return Ok(transformed);
                }
                Err(failure) => return Err(failure),
            };
            let origins = bisector.origins(&piece);
            let texts = Vec::from_iter(piece.output.queries.into_iter().map(Arc::<str>::from));
            for (emitted, statement) in piece.output.statements.into_iter().zip(piece.statements) {
                transformed.statements.push(Planned {
                    text: texts[emitted.query].clone(),
                    parameters: emitted.parameters,
                    origin: emitted.origin.map(|origin| origins[origin]),
                    statement,
                });
            }
            transformed.letters.extend(piece.letters);
            if piece.is_last {
                bisector.finish();
                return Ok(transformed);
            }
        }
    }
}

impl Transformed {
    /// About how large it is with each statement's text written out.
    pub fn shown_bytes(&self) -> usize {
        self.statements.iter().map(|one| one.text.len() + one.parameters.weight()).sum()
    }

    /// Runs the statements one by one in the graph's open transaction. An [`graph::Error::Statement`]
    /// has the index of the one that failed.
    pub async fn apply(&self, graph: &mut Graph, effects: &mut Effects) -> graph::Result<()> {
        for (index, planned) in self.statements.iter().enumerate() {
            let (changes, is_unmatched) = match graph.try_out(&planned.statement).await {
                Err(graph::Error::Statement { failure, .. }) => {
                    return Err(graph::Error::Statement { failure, write: Some(index) });
                }
                other => other?,
            };
            effects.unmatched += u64::from(is_unmatched);
            for (name, count) in changes.iter().filter_map(|(name, it)| Some((name, it.as_int()?)))
            {
                *effects.changes.entry(name.to_string()).or_default() += count;
            }
        }
        Ok(())
    }
}
