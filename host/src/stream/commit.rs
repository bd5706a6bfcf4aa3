//! Takes one transaction's statements to the graph, at the best level that works, while the
//! transaction before it may still be committing.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::Instrument;

use super::bisect::Bisector;
use super::dead_letters::Excess;
use super::indexes::Indexes;
use super::overlap::Overlap;
use super::{Counts, DeadLetterPolicy, Failure, Progress, Writing, blocking};
use crate::cypher::{Fold, Level, Next, Plan, Repeater, Schema, Segment, Statement, Unfolded};
use crate::graph::{self, CheckpointStore, CheckpointUpdate, Closed, Error, Transaction};
use crate::message::Message;
use crate::quota::allowance::Allowance;
use crate::source::Source;

/// How long a transaction goes on trying for a lock that Memgraph will not wait for.
const LOCK_TIME: Duration = Duration::from_secs(5);

pub struct Committer<'a> {
    pub store: &'a mut CheckpointStore,
    /// Told of positions and dead letters. A retry of dead letters has none.
    source: Option<Arc<dyn Source>>,
    pub progress: Arc<Progress>,
    allowance: Arc<Allowance>,
    pub writing: Writing,
    pub dead_letters: DeadLetterPolicy,
    pub indexes: Indexes,
    /// Whether a statement that level 2 cannot take fails the transaction, so that the bisector can
    /// isolate its message. Otherwise that statement goes down a level.
    reports_unfoldable: bool,
    repeater: Repeater,
    overlap: Overlap,
}

/// What the writes of a transaction have come to.
#[derive(Default)]
pub struct Written {
    /// Statements by their level.
    pub levels: [u64; 3],
    /// If it was one fold, the entities and the repetition of that.
    pub fold: Option<(usize, f64)>,
    /// The indexes of the statements whose MATCH found nothing.
    unmatched: Vec<usize>,
}

/// Why a try at a transaction was rolled back.
enum Rollback {
    Graph(Error),
    /// The transaction is to be tried with other messages.
    Other(Failure),
    /// A fold was given up after it had begun to write. Or it relied on the footprint of the
    /// previous one, and was wrong; the next try has none.
    Replanned,
}

impl From<Error> for Rollback {
    fn from(error: Error) -> Self {
        Self::Graph(error)
    }
}

impl<'a> Committer<'a> {
    pub fn new(
        store: &'a mut CheckpointStore,
        source: Option<Arc<dyn Source>>,
        progress: Arc<Progress>,
        allowance: Arc<Allowance>,
        writing: Writing,
        dead_letters: DeadLetterPolicy,
    ) -> Self {
        let repeater = Repeater::new(store.dialect());
        Self {
            store,
            source,
            progress,
            allowance,
            writing,
            dead_letters,
            reports_unfoldable: false,
            indexes: Indexes::default(),
            repeater,
            overlap: Overlap::new(),
        }
    }

    /// Whether a transaction that begins now can get on before the last one has committed.
    pub fn can_overlap(&self) -> bool {
        self.overlap.is_possible()
    }

    pub fn bisector<'m>(&self, messages: &'m [Message]) -> Bisector<'m> {
        Bisector::new(messages, self.dead_letters.tolerance, self.writing.level)
    }

    pub fn check_excess(&self, excess: Excess) -> Result<Excess, Failure> {
        if self.dead_letters.is_flooded(excess) { Err(Failure::Flood) } else { Ok(excess) }
    }

    /// Returns once the COMMIT is on its way. `counts` are added to the progress when it is done.
    pub async fn commit(
        &mut self,
        statements: &[Statement],
        entry: CheckpointUpdate,
        counts: Counts,
        level: Option<Level>,
    ) -> Result<Written, Failure> {
        tracing::trace!("a transaction of {} statements begins", statements.len());
        self.provide_indexes(statements).await?;
        let schema = self.schema().await?;
        let unknown = Schema::default();
        let known = schema.as_deref().unwrap_or(&unknown);
        let mut plan = Plan::new(statements, self.store.dialect(), known, level);
        self.progress.with_plans(|plans| plans.note(&plan));
        if let Err(reason) = &schema {
            self.give_up(&mut plan, 0..statements.len(), Unfolded::because(reason.clone()));
        }
        let (transaction, (written, closed)) = loop {
            let began = Instant::now();
            let mut transaction = self.begin(statements, known).await?;
            let outcome = self.write(&mut transaction, &mut plan, &entry, known).await;
            self.progress.spend(|effort| effort.writing += began.elapsed());
            let rollback = match outcome {
                Ok(written) => break (transaction, written),
                Err(rollback) => rollback,
            };
            self.store.roll_back(transaction).await?;
            self.settle().await?;
            let folded = plan.segments().any(|segment| segment.level == Level::Folded);
            match rollback {
                Rollback::Replanned => {}
                Rollback::Other(failure) => return Err(failure),
                // Another writer may have made a node that the fold took for missing.
                Rollback::Graph(error @ (Error::Statement { .. } | Error::Fatal(_))) if folded => {
                    let reason = format!("the graph refused the combined level 2 write: {error}");
                    self.give_up(&mut plan, 0..statements.len(), Unfolded::because(reason));
                }
                Rollback::Graph(error) => {
                    return Err(self.store.attribute(error, &entry).await.into());
                }
            }
        };

        let source = self.source.clone();
        let progress = self.progress.clone();
        let dead_letters = self.dead_letters.clone();
        if let (Some(source), Some(topic), [_, ..]) =
            (source.clone(), dead_letters.topic.clone(), &entry.letters[..])
        {
            // Before the COMMIT, so the topic has each at least once.
            let messages: Vec<_> =
                entry.letters.iter().map(|letter| dead_letters.forwarded(letter)).collect();
            blocking(move || source.forward(&topic, &messages)).await?;
        }
        let has_changed = transaction.has_changed;
        let committing = self.store.commit(transaction, closed);
        let began = Instant::now();
        let counts = Counts {
            statements: statements.len() as u64,
            transactions: 1,
            levels: written.levels,
            dead_letters: entry.letters.len() as u64,
            unmatched: written.unmatched.len() as u64,
            ..counts
        };
        let allowance = self.allowance.clone();
        let task = async move {
            // If the process dies from here on, the next one finds the new positions in the graph.
            let committed = committing.await?;
            progress.spend(|effort| effort.committing += began.elapsed());
            if let Some(source) = source {
                super::acknowledge(&*source, &progress, &committed);
                dead_letters.report(&entry.letters);
            }
            allowance.spend(|spent| spent.messages += counts.messages);
            progress.add(counts, has_changed);
            Ok(committed)
        };
        self.overlap.began_commit(tokio::spawn(task.in_current_span()));
        Ok(written)
    }

    /// For a piece that can be split. It also waits for the COMMIT, whose failure then concerns
    /// no later transaction.
    pub async fn commit_now(
        &mut self,
        statements: &[Statement],
        entry: CheckpointUpdate,
        counts: Counts,
        level: Option<Level>,
    ) -> Result<(), Failure> {
        self.reports_unfoldable = true;
        self.commit(statements, entry, counts, level).await?;
        Ok(self.settle().await.inspect_err(|_| self.overlap.forget_failure())?)
    }

    /// Waits for the last COMMIT.
    pub async fn settle(&mut self) -> graph::Result<()> {
        if let Some(committed) = self.overlap.settle().await? {
            self.store.accept(committed);
        }
        Ok(())
    }

    /// A transaction that holds the locks which these statements need.
    async fn begin(
        &mut self,
        statements: &[Statement],
        schema: &Schema,
    ) -> graph::Result<Transaction> {
        let locks = self.store.locks_for(statements, schema);
        let began = Instant::now();
        loop {
            let mut transaction = self.store.begin();
            let Err(error) = self.store.take_locks(&mut transaction, &locks).await else {
                return Ok(transaction);
            };
            self.store.roll_back(transaction).await?;
            self.settle().await?;
            if !matches!(error, Error::Conflict(_)) {
                return Err(error);
            }
            if began.elapsed() > LOCK_TIME {
                let locks = Vec::from_iter(locks).join(", ");
                return Err(Error::Unavailable(format!(
                    "another stream or host is merging {locks}, and writers take turns on that"
                )));
            }
            tokio::time::sleep(Duration::from_millis(rand::random_range(1..20))).await;
        }
    }

    /// All but the COMMIT.
    async fn write(
        &mut self,
        transaction: &mut Transaction,
        plan: &mut Plan<'_>,
        entry: &CheckpointUpdate,
        schema: &Schema,
    ) -> Result<(Written, Closed), Rollback> {
        let mut written = Written::default();
        let may_overlap = self.overlap.is_possible() && plan.segments().nth(1).is_none();
        self.overlap.set_possible(false);
        if !may_overlap {
            self.settle().await?;
        }
        let mut start = 0;
        while let Some(Segment { range, level }) = plan.segment_at(start) {
            let statements = &plan.statements()[range.clone()];
            if level == Level::Folded {
                let Some(unmatched) = self.fold(transaction, plan, range, schema).await? else {
                    self.settle().await?;
                    continue;
                };
                written.levels[2] += statements.len() as u64;
                written.unmatched.extend(unmatched.iter().map(|index| start + index));
                self.check_unmatched(&mut written, transaction)?;
            } else {
                self.settle().await?;
                let (writes, shared) =
                    self.allowance.work(|| self.repeater.writes(statements, start, level));
                transaction.queue(writes);
                written.levels[0] += (statements.len() - shared) as u64;
                written.levels[1] += shared as u64;
            }
            start += statements.len();
        }
        // The checkpoint is locked last, so a transaction commits only after the one before has.
        self.settle().await?;
        let closed = self.store.close(transaction, entry).await?;
        self.check_unmatched(&mut written, transaction)?;
        let is_one_fold = written.levels[2] > 0 && plan.segments().nth(1).is_none();
        self.overlap.set_possible(is_one_fold && self.store.dialect().is_neo4j());
        let footprint = self.overlap.footprint().filter(|_| is_one_fold);
        written.fold = footprint.map(|footprint| (footprint.entities, footprint.repetition));
        Ok((written, closed))
    }

    /// Adds those that the graph has reported, and fails if their messages are to become dead letters.
    fn check_unmatched(
        &self,
        written: &mut Written,
        transaction: &mut Transaction,
    ) -> Result<(), Rollback> {
        written.unmatched.append(&mut transaction.unmatched);
        if self.dead_letters.tolerance.unmatched && !written.unmatched.is_empty() {
            written.unmatched.sort_unstable();
            return Err(Rollback::Other(Failure::Unmatched(std::mem::take(
                &mut written.unmatched,
            ))));
        }
        Ok(())
    }

    /// Gives the statements whose MATCH found nothing; or nothing, if it was given up with nothing
    /// written. The plan then has other levels for them.
    async fn fold(
        &mut self,
        transaction: &mut Transaction,
        plan: &mut Plan<'_>,
        range: Range<usize>,
        schema: &Schema,
    ) -> Result<Option<Vec<usize>>, Rollback> {
        let statements = &plan.statements()[range.clone()];
        let before = self.overlap.take_footprint();
        let mut fold = Fold::new(statements, schema, self.store.dialect(), before.as_ref());
        let mut results = Vec::new();
        loop {
            match self
                .allowance
                .work(|| fold.advance(&std::mem::take(&mut results), self.overlap.is_committing()))
            {
                Ok(Next::Send(writes)) => match transaction.send(writes).await {
                    Err(Error::Statement { .. }) if fold.has_presumed() => {
                        self.overlap.stop_presuming();
                        return Err(Rollback::Replanned);
                    }
                    answers => results = answers?,
                },
                Ok(Next::Wait) => self.settle().await?,
                Ok(Next::StartOver) => return Err(Rollback::Replanned),
                Ok(Next::Done(unmatched)) => {
                    transaction.has_changed |= fold.has_written();
                    self.overlap.keep_footprint(fold.into_footprint());
                    return Ok(Some(unmatched));
                }
                Err(Unfolded { statements, .. })
                    if self.reports_unfoldable
                        && let [first, ..] = statements[..] =>
                {
                    return Err(Rollback::Other(Failure::Unfoldable(range.start + first)));
                }
                Err(unfolded) => {
                    self.give_up(plan, range, unfolded);
                    return if fold.has_written() { Err(Rollback::Replanned) } else { Ok(None) };
                }
            }
        }
    }

    fn give_up(&self, plan: &mut Plan, range: Range<usize>, unfolded: Unfolded) {
        let count = range.len();
        tracing::debug!("a fold of {count} statements is given up, because {}", unfolded.reason);
        plan.give_up(range, &unfolded);
        self.progress.with_plans(|plans| plans.note(plan));
    }
}
