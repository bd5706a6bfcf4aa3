//! One session: while a transaction commits, the next is transformed and the one after fetched.

use std::sync::Arc;

use tokio::runtime::Handle;

use tokio_util::sync::CancellationToken;

use super::batch::{Batch, Batching, Ending};
use super::idle_trim::IdleTrim;
use super::writer::{Experience, WriteEnd};
use super::{Failure, POLL, Progress, Stream, joined, queue, spawn_blocking};
use crate::limits;
use crate::message::{Message, Position};
use crate::quota::allowance::Allowance;
use crate::quota::throttle::Throttle;
use crate::source::{self, Reader, Start};

pub enum SessionEnd {
    Finished,
    Stopped,
    Restart,
}

impl Stream {
    pub(super) async fn session(
        &mut self,
        experience: &mut Experience,
    ) -> Result<SessionEnd, Failure> {
        let stop = self.stop.clone();
        let Some(reader) = stop.run_until_cancelled(self.take_over()).await.transpose()? else {
            return Ok(SessionEnd::Stopped);
        };

        let (fetched, to_prepare) = queue::bounded(limits::FETCHED_QUEUE_BYTES);

        let progress = self.progress.clone();
        let over = stop.child_token();
        let rate = self.writing.most_rate;
        // No batch holds more than a second of a limited stream.
        let size = self.batching.size.min(rate.map_or(usize::MAX, |rate| rate.get() as usize));
        let batching = Batching { size, ..self.batching };
        let left = self
            .batch_limit
            .map_or(u64::MAX, |limit| limit.saturating_sub(progress.counts().batches));

        let fetching = spawn_blocking({
            let over = over.clone();
            let allowance = self.job.allowance.clone();
            move || {
                fetch(
                    reader,
                    batching,
                    left,
                    (&Throttle::new(rate), &allowance),
                    &fetched,
                    &progress,
                    &over,
                )
            }
        });
        let written = if experience.suspects > 0 {
            self.write_batch_by_batch(to_prepare, experience).await
        } else {
            self.write_pipelined(to_prepare, experience, &over).await
        };
        over.cancel();
        let ending = joined(fetching).await;
        if stop.is_cancelled() {
            return written.map(|_| SessionEnd::Stopped);
        }
        if written? == WriteEnd::Interrupted {
            return Ok(SessionEnd::Restart);
        }
        match ending? {
            Ending::Changed => return Ok(SessionEnd::Restart),
            Ending::Limit => return Ok(SessionEnd::Finished),
            Ending::SourceEnd => {}
        }
        // Other hosts may still be working on their partitions.
        let ends = self.endpoints.source.shared_ends();
        let stored = self.endpoints.store.read(&ends.keys().cloned().collect::<Vec<_>>()).await?;
        let finished = ends.iter().all(|(partition, end)| {
            stored.get(partition).is_some_and(|at| partition.has_reached(*at, *end))
        });
        Ok(if finished { SessionEnd::Finished } else { SessionEnd::Restart })
    }

    /// Transforms ahead of the writes.
    async fn write_pipelined(
        &mut self,
        input: queue::Receiver<Batch>,
        experience: &mut Experience,
        over: &CancellationToken,
    ) -> Result<WriteEnd, Failure> {
        let (prepared, to_write) = queue::bounded(limits::PREPARED_QUEUE_BYTES);
        let preparing = self.spawn_workers(input, prepared, over);
        let written = self.write_all(to_write, experience).await;
        over.cancel();
        // The transform's failure counts only once all before it is committed.
        match (written?, preparing.await) {
            (WriteEnd::Drained, Err(failure)) if !self.stop.is_cancelled() => Err(failure),
            (written, _) => Ok(written),
        }
    }

    /// Waits for this host's partitions, claims them, and reads from where the graph says.
    async fn take_over(&mut self) -> Result<Box<dyn Reader>, Failure> {
        let partitions = loop {
            if let Some(partitions) = self.endpoints.ask(|source| source.assignment(POLL)).await? {
                break partitions;
            }
        };
        // If the graph was wiped meanwhile, only a start at the beginning is sure to skip nothing.
        self.endpoints.establish(self.start.filter(|start| *start == Start::Beginning)).await?;
        // In this order, a host that froze meanwhile cannot honour a reset a second time.
        let claimed = self.endpoints.store.claim(&partitions).await?;
        let resets = self.endpoints.ask(move |source| source.resets(&claimed)).await?;
        let claim = self.endpoints.store.reset(&resets).await?;
        let from = claim.positions().clone();
        let graph_id = claim.graph_id().to_owned();
        let stamped = from.clone();
        self.endpoints.ask(move |source| source.stamp(&stamped, &graph_id)).await?;
        let reader = self.endpoints.ask(move |source| source.read(&from)).await?;
        // This mends the broker's offsets if the last host died before it told them.
        self.progress.began_session();
        super::acknowledge(&*self.endpoints.source, &self.progress, &claim);
        Ok(reader)
    }
}

fn fetch(
    mut reader: Box<dyn Reader>,
    batching: Batching,
    mut batches_left: u64,
    (throttle, allowance): (&Throttle, &Allowance),
    output: &queue::Sender<Batch>,
    progress: &Arc<Progress>,
    over: &CancellationToken,
) -> source::Result<Ending> {
    let mut idle_trim = IdleTrim::new();
    while batches_left > 0 {
        let (mut batch, ending) = batching.gather(&mut *reader, || !over.is_cancelled());
        idle_trim.note(!batch.messages.is_empty());
        let ends = reader.ends();
        let lag =
            |(partition, at): (_, &Position)| usize::try_from(ends.get(partition)? - at.next).ok();
        batch.lag = batch.positions.iter().filter_map(lag).sum();
        progress.saw_ends(ends);
        batches_left -= u64::from(!batch.messages.is_empty());
        // The writer keeps the rate too. This keeps the queues from holding hours of work.
        for throttle in [throttle, &allowance.messages] {
            Handle::current().block_on(throttle.admit(batch.messages.len() as u64, over));
        }
        let bytes = |message: &Message| {
            [&message.key, &message.payload].into_iter().flatten().map(Vec::len).sum::<usize>()
        };
        let bytes = batch.messages.iter().map(bytes).sum::<usize>() as u64;
        allowance.spend(|spent| spent.bytes_read += bytes);
        progress.spend(|effort| effort.bytes_read += bytes);
        let weight = batch.weight;
        let unwanted = !batch.positions.is_empty() && !output.send(batch, weight);
        if let Some(ending) =
            ending.or((unwanted || over.is_cancelled()).then_some(Ok(Ending::Changed)))
        {
            return ending;
        }
    }
    Ok(Ending::Limit)
}
