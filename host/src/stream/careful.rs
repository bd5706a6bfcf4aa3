//! Writes a batch that may hold a bad message.

use super::commit::Committer;
use super::narrow::Narrowing;
use super::prepare::Preparer;
use super::{Counts, Failure};
use crate::cypher::{Level, Statement};
use crate::graph;
use crate::message::{Message, Positions, positions_after};
use crate::transform::Fault;

/// Commits the messages up to the one that is to blame, if any is. False if that took another
/// instance of the transform, so the session must end.
pub async fn write(
    committer: &mut Committer<'_>,
    messages: &[Message],
    statements: Result<Vec<Statement>, Fault>,
    positions: Positions,
    counts: Counts,
) -> Result<bool, Failure> {
    committer.settle().await?;
    let level = committer.stream.writing.level;
    let failure = match statements {
        Ok(statements) => match committer.commit_now(&statements, positions, counts, level).await {
            Ok(()) => return Ok(true),
            Err(error) => Failure::from(error),
        },
        Err(fault) => fault.into(),
    };
    if !failure.may_be_a_message() || messages.is_empty() {
        return Err(failure);
    }

    let (cause, mut search) = (failure.to_string(), Narrowing::new(messages));
    let mut preparer = Preparer::new(committer.stream.transform.clone(), Level::Singly);
    // The graph's failure may be the plan's, so there the whole batch gets a try at level 0 first.
    if let Failure::Transform(_) = failure {
        let suspect = failure.suspect();
        search.failed(failure, suspect)?;
    }
    while let Some(piece) = search.piece() {
        if committer.stream.stop.is_cancelled() {
            return Ok(false);
        }
        let counts = Counts { messages: piece.len() as u64, ..Counts::default() };
        let (failure, suspect) =
            match tokio::task::block_in_place(|| preparer.prepare(piece)).map_err(Failure::from) {
                Ok(statements) => match committer
                    .commit_now(&statements, positions_after(piece), counts, Some(Level::Singly))
                    .await
                {
                    Ok(()) => {
                        search.succeeded();
                        continue;
                    }
                    Err(error @ graph::Error::Statement { write: Some(write), .. }) => {
                        (error.into(), statements[write].origin)
                    }
                    Err(error) => (error.into(), None),
                },
                Err(failure) => {
                    let suspect = failure.suspect();
                    (failure, suspect)
                }
            };
        preparer.replace_instance();
        search.failed(failure, suspect)?;
    }
    committer.stream.progress.add(Counts { batches: 1, ..Counts::default() });
    tracing::warn!(
        "{} messages failed together, but were written in smaller steps; a lower --batch-size may avoid that. The cause was: {cause}",
        messages.len()
    );
    Ok(false)
}
