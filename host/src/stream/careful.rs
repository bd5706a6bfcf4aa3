//! Writes messages of which the graph may refuse some: each piece is transformed only once the one
//! before has committed, so that a refusal wastes nothing but that piece.

use std::time::Instant;

use super::batch::Batch;
use super::commit::Committer;
use super::prepare::Preparer;
use super::sift::{Piece, Sifter};
use super::writer::{Experience, Prepared, await_next};
use super::{Counts, Failure, Stream, queue};
use crate::graph::Entry;
use crate::letter::Stage;

/// After the graph has refused a message, a stream stays careful for so many batches.
const WARY_BATCHES: usize = 20;

impl Stream {
    /// Whether it committed all that came. It ends sooner once there are no more suspects.
    pub(super) async fn write_carefully(
        &mut self,
        mut input: queue::Receiver<Batch>,
        experience: &mut Experience,
    ) -> Result<bool, Failure> {
        let (stop, size, mut preparer) = (self.stop.clone(), self.batching.size, self.preparer());
        let mut committer = self.committer();
        while let Some(batch) = await_next(&mut input, &mut committer, &stop).await? {
            let mut sifter = committer.sifter(&batch.messages);
            while let Some(piece) =
                tokio::task::block_in_place(|| sifter.next(&mut preparer, || !stop.is_cancelled()))?
            {
                let Prepared { entry, counts, .. } = Prepared::new(&piece, &batch, Vec::new());
                let excess = experience.excess.after(counts.messages, &entry.letters);
                let was_refused = entry
                    .letters
                    .iter()
                    .any(|letter| matches!(letter.verdict.stage, Stage::Graph | Stage::Match));
                if attempt(&mut committer, &mut sifter, &mut preparer, piece, entry, counts).await?
                {
                    let left = experience.suspects.saturating_sub(counts.messages as usize);
                    experience.suspects = left.max(usize::from(was_refused) * WARY_BATCHES * size);
                    experience.excess = committer.check_excess(excess)?;
                }
            }
            if stop.is_cancelled() {
                break;
            }
            sifter.finish();
            if experience.suspects == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Commits a piece, or else gives it back to the sifter. Whether it committed.
pub async fn attempt(
    committer: &mut Committer<'_>,
    sifter: &mut Sifter<'_>,
    preparer: &mut Preparer,
    piece: Piece<'_>,
    entry: Entry,
    counts: Counts,
) -> Result<bool, Failure> {
    let began = Instant::now();
    let Err(failure) = committer.commit_now(&piece.statements, entry, counts, piece.level).await
    else {
        return Ok(true);
    };
    preparer.replace_instance();
    sifter.refused(piece, failure, began.elapsed()).map(|()| false)
}
