//! One session: while a transaction commits, the next is transformed and the one after fetched.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::batch::{Batch, Batching, Ending};
use super::prepare::Preparer;
use super::writer::Prepared;
use super::{Failure, POLL, Progress, Stream, joined, queue};
use crate::limits;
use crate::source::{self, Reader};

pub enum End {
    Finished,
    Again,
}

impl Stream<'_> {
    pub(super) async fn session(&mut self) -> Result<End, Failure> {
        let stop = self.stop.clone();
        let Some(reader) = stop.run_until_cancelled(self.take_over()).await.transpose()? else {
            return Ok(End::Finished);
        };

        let (fetched, to_prepare) = queue::bounded(limits::FETCHED_QUEUE_BYTES);
        let (prepared, to_write) = queue::bounded(limits::PREPARED_QUEUE_BYTES);
        let (batching, progress, over) = (self.batching, self.progress.clone(), stop.child_token());
        let preparer = Preparer::new(self.transform.clone());
        let fetching = spawn_blocking({
            let over = over.clone();
            move || fetch(reader, batching, &fetched, &progress, &over)
        });
        let preparing = spawn_blocking({
            let over = over.clone();
            move || prepare(preparer, to_prepare, &prepared, &over)
        });

        let drained = self.write_all(to_write).await;
        over.cancel();
        joined(preparing).await;
        let ending = joined(fetching).await;
        if stop.is_cancelled() {
            return drained.map(|_| End::Finished);
        }
        if !drained? {
            return Ok(End::Again);
        }
        if let Ending::Changed = ending? {
            return Ok(End::Again);
        }
        // Other hosts may still be working on their partitions.
        let ends = self.source.shared_ends();
        let stored = self.ledger.read(&ends.keys().cloned().collect::<Vec<_>>()).await?;
        let finished = ends
            .iter()
            .all(|(partition, end)| stored.get(partition).is_some_and(|at| at.next >= end.next));
        Ok(if finished { End::Finished } else { End::Again })
    }

    /// Waits for this host's partitions, claims them, and reads from where the graph says.
    async fn take_over(&mut self) -> Result<Box<dyn Reader>, Failure> {
        let partitions = loop {
            if let Some(partitions) = self.ask(|source| source.assignment(POLL)).await? {
                break partitions;
            }
        };
        self.ledger.identify().await?;
        // A start position is for the first start only. If the graph is wiped later, the source
        // decides whether it is safe to go on.
        self.establish(None).await?;
        let claim = self.ledger.claim(&partitions).await?;
        let from = claim.positions().clone();
        let reader = self.ask(move |source| source.read(&from)).await?;
        // This mends the broker's offsets if the last host died before it told them.
        self.acknowledge(&claim);
        self.progress.began_session();
        Ok(reader)
    }
}

fn fetch(
    mut reader: Box<dyn Reader>,
    batching: Batching,
    output: &queue::Sender<Batch>,
    progress: &Arc<Progress>,
    over: &CancellationToken,
) -> source::Result<Ending> {
    loop {
        let (batch, ending) = batching.gather(&mut *reader, || !over.is_cancelled());
        progress.fetched(batch.messages.len(), batch.lag);
        let weight = batch.weight;
        let unwanted = !batch.positions.is_empty() && !output.send(batch, weight);
        if let Some(ending) =
            ending.or((unwanted || over.is_cancelled()).then_some(Ok(Ending::Changed)))
        {
            return ending;
        }
    }
}

fn prepare(
    mut preparer: Preparer,
    mut input: queue::Receiver<Batch>,
    output: &queue::Sender<Prepared>,
    over: &CancellationToken,
) {
    while let Some(Some(batch)) = Handle::current().block_on(over.run_until_cancelled(input.next()))
    {
        let prepared = Prepared::new(preparer.prepare(&batch.messages), batch);
        let (weight, failed) = (prepared.weight, prepared.statements.is_err());
        if !output.send(prepared, weight) || failed {
            return;
        }
    }
}
