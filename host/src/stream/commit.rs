//! Takes one transaction's statements to the graph, at the best level that works, while the
//! transaction before it may still be committing.

use tokio::task::{JoinHandle, block_in_place};
use tracing::Instrument;

use super::indexes::Indexes;
use super::{Counts, Stream, joined};
use crate::cypher::{self, Fold, Footprint, Level, Next, Repeater, Schema, Statement, Unfolded};
use crate::graph::{self, Committed, Error, Transaction};
use crate::message::Positions;

pub struct Committer<'a> {
    pub stream: &'a mut Stream,
    pub indexes: Indexes,
    repeater: Repeater,
    /// The transaction before, whose COMMIT is sent.
    committing: Option<JoinHandle<graph::Result<Committed>>>,
    /// Its failure, which also fails all that follows it.
    failure: Option<Error>,
    /// Of the latest fold.
    footprint: Option<Footprint>,
    /// Whether that was all of its transaction, so the next can tell what it must wait for.
    can_overlap: bool,
    /// Until a key that was presumed to be new was not.
    may_presume: bool,
}

/// What the writes of a transaction have come to.
#[derive(Default)]
pub struct Written {
    /// Statements by their level.
    pub levels: [u64; 3],
    /// If it was one fold, the entities and the repetition of that.
    pub fold: Option<(usize, f64)>,
}

enum Setback {
    Graph(Error),
    /// A fold was given up after it had begun to write.
    Fold,
    /// A fold went by the one before it, and was wrong. The next try has none to go by.
    Guess,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Graph(error)
    }
}

impl<'a> Committer<'a> {
    pub fn new(stream: &'a mut Stream) -> Self {
        let repeater = Repeater::new(stream.ends.ledger.dialect());
        Self {
            stream,
            indexes: Indexes::default(),
            repeater,
            committing: None,
            failure: None,
            footprint: None,
            can_overlap: false,
            may_presume: true,
        }
    }

    /// Whether a transaction that begins now can get on before the last one has committed.
    pub fn can_overlap(&self) -> bool {
        self.can_overlap
    }

    /// Returns once the COMMIT is on its way. `counts` are added to the progress when it is done.
    pub async fn commit(
        &mut self,
        statements: &[Statement],
        positions: Positions,
        counts: Counts,
        mut level: Option<Level>,
    ) -> graph::Result<Written> {
        tracing::trace!("a transaction of {} statements begins", statements.len());
        let dialect = self.stream.ends.ledger.dialect();
        self.stream.progress.with_plans(|plans| plans.note(statements, dialect));
        self.indexes.provide(self.stream, statements).await?;
        let schema = self.indexes.schema(self.stream).await?;
        let (transaction, written) = loop {
            let mut transaction = self.stream.ends.ledger.begin();
            let outcome = self
                .write(&mut transaction, statements, &positions, level, schema.as_deref())
                .await;
            let setback = match outcome {
                Ok(written) => break (transaction, written),
                Err(setback) => setback,
            };
            self.stream.ends.ledger.roll_back(transaction).await?;
            self.settle().await?;
            let folded = cypher::segments(statements, dialect, level)
                .iter()
                .any(|(_, level)| *level == Level::Folded);
            match setback {
                Setback::Guess => continue,
                Setback::Fold => {}
                // Another writer may have made a node that the fold took for missing.
                Setback::Graph(error @ (Error::Statement { .. } | Error::Fatal(_))) if folded => {
                    self.note(
                        statements,
                        Unfolded {
                            query: None,
                            reason: format!("the graph refused its fold: {error}"),
                        },
                    );
                }
                Setback::Graph(error) => {
                    return Err(self.stream.ends.ledger.attribute(error).await);
                }
            }
            level = Some(Level::Repeated);
        };

        let committing = self.stream.ends.ledger.commit(transaction, positions);
        let (source, progress) = (self.stream.ends.source.clone(), self.stream.progress.clone());
        let counts = Counts {
            statements: statements.len() as u64,
            transactions: 1,
            levels: written.levels,
            ..counts
        };
        let task = async move {
            // If the process dies from here on, the next one finds the new positions in the graph.
            let committed = committing.await?;
            super::acknowledge(&*source, &progress, &committed);
            progress.add(counts);
            Ok(committed)
        };
        self.committing = Some(tokio::spawn(task.in_current_span()));
        Ok(written)
    }

    /// Also waits for the COMMIT, whose failure then concerns no later transaction. Settle first.
    pub async fn commit_now(
        &mut self,
        statements: &[Statement],
        positions: Positions,
        counts: Counts,
        level: Option<Level>,
    ) -> graph::Result<()> {
        self.commit(statements, positions, counts, level).await?;
        self.settle().await.inspect_err(|_| self.failure = None)
    }

    /// Waits for the last COMMIT.
    pub async fn settle(&mut self) -> graph::Result<()> {
        if let Some(committing) = self.committing.take() {
            match joined(committing).await {
                Ok(committed) => self.stream.ends.ledger.accept(committed),
                Err(error) => self.failure = Some(error),
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// All but the COMMIT.
    async fn write(
        &mut self,
        transaction: &mut Transaction,
        statements: &[Statement],
        positions: &Positions,
        level: Option<Level>,
        schema: Result<&Schema, &String>,
    ) -> Result<Written, Setback> {
        let (segments, mut written) = (
            cypher::segments(statements, self.stream.ends.ledger.dialect(), level),
            Written::default(),
        );
        if !std::mem::take(&mut self.can_overlap) || segments.len() > 1 {
            self.settle().await?;
        }
        for (statements, level) in &segments {
            if *level == Level::Folded && self.fold(transaction, statements, schema).await? {
                written.levels[2] += statements.len() as u64;
                continue;
            }
            self.settle().await?;
            let (writes, shared) = block_in_place(|| self.repeater.writes(statements, *level));
            transaction.queue(writes);
            written.levels[0] += (statements.len() - shared) as u64;
            written.levels[1] += shared as u64;
        }
        // The checkpoint is locked last, so a transaction commits only after the one before has.
        self.settle().await?;
        self.stream.ends.ledger.advance(transaction, positions).await?;
        let is_one_fold = segments.len() == 1 && written.levels[2] > 0;
        self.can_overlap = is_one_fold && self.stream.ends.ledger.dialect().is_neo4j();
        let footprint = self.footprint.as_ref().filter(|_| is_one_fold);
        written.fold = footprint.map(|footprint| (footprint.entities, footprint.repetition));
        Ok(written)
    }

    /// False if it was given up with nothing written.
    async fn fold(
        &mut self,
        transaction: &mut Transaction,
        statements: &[Statement],
        schema: Result<&Schema, &String>,
    ) -> Result<bool, Setback> {
        let schema = match schema {
            Ok(schema) => schema,
            Err(reason) => {
                self.note(statements, Unfolded { query: None, reason: reason.clone() });
                return Ok(false);
            }
        };
        let before = self.footprint.take();
        let mut fold =
            Fold::new(statements, schema, self.stream.ends.ledger.dialect(), before.as_ref());
        let mut results = Vec::new();
        loop {
            match block_in_place(|| {
                fold.advance(&std::mem::take(&mut results), self.committing.is_some())
            }) {
                Ok(Next::Send(writes)) => match transaction.send(writes).await {
                    Err(Error::Statement { .. }) if fold.has_presumed() => {
                        self.may_presume = false;
                        return Err(Setback::Guess);
                    }
                    answers => results = answers?,
                },
                Ok(Next::Wait) => self.settle().await?,
                Ok(Next::StartOver) => return Err(Setback::Guess),
                Ok(Next::Done) => {
                    self.footprint.insert(fold.into_footprint()).may_presume = self.may_presume;
                    return Ok(true);
                }
                Err(unfolded) => {
                    self.note(statements, unfolded);
                    return if fold.has_written() { Err(Setback::Fold) } else { Ok(false) };
                }
            }
        }
    }

    fn note(&self, statements: &[Statement], unfolded: Unfolded) {
        tracing::debug!(
            "{} statements go down a level, because {}",
            statements.len(),
            unfolded.reason
        );
        self.stream.progress.with_plans(|plans| plans.note_unfolded(statements, &unfolded));
    }
}
