//! Writes messages of which the graph may refuse some: each piece is transformed only once the one
//! before has committed, so that a refusal wastes nothing but that piece.

use std::time::Instant;

use super::batch::Batch;
use super::bisect::{Bisector, Piece};
use super::commit::Committer;
use super::prepare::Preparer;
use super::writer::{Experience, Prepared, WriteEnd, await_next};
use super::{Counts, Failure, Stream, queue};
use crate::graph::CheckpointUpdate;
use crate::message::dead_letter::Stage;

/// After the graph has refused a message, a stream commits batch by batch for this many full
/// batches' worth of messages.
const ISOLATED_BATCHES: usize = 20;

impl Stream {
    /// It interrupts itself once no suspect message is left, so that pipelining can resume.
    pub(super) async fn write_batch_by_batch(
        &mut self,
        mut input: queue::Receiver<Batch>,
        experience: &mut Experience,
    ) -> Result<WriteEnd, Failure> {
        let stop = self.stop.clone();
        let size = self.batching.size;
        let mut preparer = self.preparer(stop.clone());
        let mut committer = self.committer();
        while let Some(batch) = await_next(&mut input, &mut committer, &stop).await? {
            let mut bisector = committer.bisector(&batch.messages);
            // A dead letter that was foreseen, and never sent, is no reason to go on like this.
            let mut has_failed = false;
            while let Some(piece) =
                tokio::task::block_in_place(|| bisector.next(&mut preparer, || true))?
            {
                let Prepared { entry, counts, .. } = Prepared::new(&piece, &batch, Vec::new());
                let excess = experience.excess.after(counts.messages, &entry.letters);
                let was_refused = has_failed
                    && entry
                        .letters
                        .iter()
                        .any(|letter| matches!(letter.verdict.stage, Stage::Graph | Stage::Match));
                let outcome =
                    attempt(&mut committer, &mut bisector, &mut preparer, piece, entry, counts)
                        .await?;
                has_failed |= outcome == Attempt::Refused;
                if outcome == Attempt::Committed {
                    let left = experience.suspects.saturating_sub(counts.messages as usize);
                    experience.suspects =
                        left.max(usize::from(was_refused) * ISOLATED_BATCHES * size);
                    experience.excess = committer.check_excess(excess)?;
                }
            }
            if stop.is_cancelled() {
                break;
            }
            bisector.finish();
            if experience.suspects == 0 {
                return Ok(WriteEnd::Interrupted);
            }
        }
        Ok(WriteEnd::Drained)
    }
}

#[derive(PartialEq)]
pub enum Attempt {
    Committed,
    /// The graph refused the piece, and the bisector has taken it back.
    Refused,
}

pub async fn attempt(
    committer: &mut Committer<'_>,
    bisector: &mut Bisector<'_>,
    preparer: &mut Preparer,
    piece: Piece<'_>,
    entry: CheckpointUpdate,
    counts: Counts,
) -> Result<Attempt, Failure> {
    let began = Instant::now();
    let Err(failure) = committer.commit_now(&piece.statements, entry, counts, piece.level).await
    else {
        return Ok(Attempt::Committed);
    };
    preparer.replace_instance();
    bisector.refused(piece, failure, began.elapsed()).map(|()| Attempt::Refused)
}
