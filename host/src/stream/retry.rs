//! Tries dead letters again. A letter goes in the transaction that writes its message.

use std::sync::Arc;

use super::commit::Committer;
use super::prepare::{Job, Preparer};
use super::{Aside, Counts, Failure, OnUnmatched, Progress, Tolerance, Writing, careful};
use crate::graph::{Entry, Ledger, Summary};
use crate::letter::{DeadLetter, Stage};
use crate::limits;

const BATCH_SIZE: usize = 1000;

/// Cuts letters into batches that fit a transform.
pub fn batches(letters: &[Summary]) -> impl Iterator<Item = &[Summary]> {
    let (mut count, mut bytes) = (0, 0);
    letters.chunk_by(move |letter, _| {
        (count, bytes) = (count + 1, bytes + letter.bytes);
        let has_room = count < BATCH_SIZE && bytes < limits::BATCH_BYTES;
        if !has_room {
            (count, bytes) = (0, 0);
        }
        has_room
    })
}

/// Those that fail again stay, with their new cause, and the first of them is returned. So do
/// those whose statements match nothing, unless `on_unmatched` only counts them.
pub async fn retry(
    ledger: &mut Ledger,
    mut job: Job,
    letters: &[Summary],
    on_unmatched: OnUnmatched,
) -> Result<(Counts, Option<DeadLetter>), Failure> {
    let unmatched = on_unmatched == OnUnmatched::DeadLetter;
    job.sets_unmatched_aside = unmatched
        && (job.sets_unmatched_aside || letters.iter().any(|letter| letter.stage == Stage::Match));
    let aside = Aside { tolerance: Tolerance { errors: true, unmatched }, ..Aside::default() };
    let (progress, mut preparer, mut first) =
        (Arc::<Progress>::default(), Preparer::new(job.clone()), None);
    let mut committer =
        Committer::new(ledger, None, progress.clone(), job.allowance, Writing::DEFAULT, aside);
    for batch in batches(letters) {
        let messages = committer.ledger.open_letters(batch).await?;
        if messages.is_empty() {
            continue;
        }
        let mut sifter = committer.sifter(&messages);
        while let Some(piece) = tokio::task::block_in_place(|| sifter.next(&mut preparer, || true))?
        {
            let entry = Entry {
                letters: piece.letters.clone(),
                redeemed: piece.messages.into(),
                ..Entry::default()
            };
            let (counts, failed) = (
                Counts { messages: piece.messages.len() as u64, ..Counts::default() },
                entry.letters.first().cloned(),
            );
            if careful::attempt(&mut committer, &mut sifter, &mut preparer, piece, entry, counts)
                .await?
            {
                first = first.or(failed);
            }
        }
    }
    Ok((progress.counts(), first))
}
