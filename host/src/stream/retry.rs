//! Tries dead letters again. A letter goes in the transaction that writes its message.

use std::sync::Arc;

use super::commit::Committer;
use super::prepare::{Job, Preparer};
use super::{
    Counts, DeadLetterPolicy, Failure, OnUnmatched, Progress, Tolerance, Writing, batch_by_batch,
};
use crate::graph::{CheckpointStore, CheckpointUpdate, Summary};
use crate::limits;
use crate::message::dead_letter::{DeadLetter, Stage};

const BATCH_SIZE: usize = 1000;

/// Cuts letters into batches that fit a transform.
pub fn batches(letters: &[Summary]) -> impl Iterator<Item = &[Summary]> {
    let mut count = 0;
    let mut bytes = 0;
    letters.chunk_by(move |letter, _| {
        count += 1;
        bytes += letter.bytes;
        let has_room = count < BATCH_SIZE && bytes < limits::BATCH_BYTES;
        if !has_room {
            count = 0;
            bytes = 0;
        }
        has_room
    })
}

/// Those that fail again stay, with their new cause, and the first of them is returned. So do
/// those whose statements match nothing, unless `on_unmatched` only counts them.
pub async fn retry(
    store: &mut CheckpointStore,
    mut job: Job,
    letters: &[Summary],
    on_unmatched: OnUnmatched,
) -> Result<(Counts, Option<DeadLetter>), Failure> {
    let unmatched = on_unmatched == OnUnmatched::DeadLetter;
    job.unmatched_are_dead_letters = unmatched
        && (job.unmatched_are_dead_letters
            || letters.iter().any(|letter| letter.stage == Stage::Match));
    let dead_letters = DeadLetterPolicy {
        tolerance: Tolerance { errors: true, unmatched },
        ..DeadLetterPolicy::default()
    };
    let progress = Arc::<Progress>::default();
    let mut preparer = Preparer::new(job.clone());
    let mut first = None;
    let mut committer = Committer::new(
        store,
        None,
        progress.clone(),
        job.allowance,
        Writing::DEFAULT,
        dead_letters,
    );
    for batch in batches(letters) {
        let messages = committer.store.open_letters(batch).await?;
        if messages.is_empty() {
            continue;
        }
        let mut bisector = committer.bisector(&messages);
        while let Some(piece) =
            tokio::task::block_in_place(|| bisector.next(&mut preparer, || true))?
        {
            let entry = CheckpointUpdate {
                letters: piece.letters.clone(),
                retried: piece.messages.into(),
                ..CheckpointUpdate::default()
            };
            let counts = Counts { messages: piece.messages.len() as u64, ..Counts::default() };
            let failed = entry.letters.first().cloned();
            let outcome = batch_by_batch::attempt(
                &mut committer,
                &mut bisector,
                &mut preparer,
                piece,
                entry,
                counts,
            )
            .await?;
            if outcome == batch_by_batch::Attempt::Committed {
                first = first.or(failed);
            }
        }
    }
    Ok((progress.counts(), first))
}
