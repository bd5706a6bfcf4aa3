//! A stream's positions: finding the first ones, and moving them.

use std::sync::Arc;

use super::{Failure, blocking, close};
use crate::graph::{CheckpointStore, Summary};
use crate::message::{Position, Positions, SourceKind, positions_after};
use crate::source::{self, Source, Start, Target};

/// A source, and the graph that keeps its positions.
pub struct Endpoints {
    pub source: Arc<dyn Source>,
    pub store: CheckpointStore,
}

impl Endpoints {
    /// The checkpoints that exist.
    pub async fn positions(&mut self) -> Result<Positions, Failure> {
        let partitions = self.ask(|source| source.partitions()).await?;
        Ok(self.store.read(&partitions).await?)
    }

    /// Gives every partition a checkpoint. Returns those that it already had.
    pub async fn establish(&mut self, start: Option<Start>) -> Result<Positions, Failure> {
        self.store.identify().await?;
        self.ask(|source| source.check_group()).await?;
        let stored = self.positions().await?;
        let known = stored.clone();
        let first = self.ask(move |source| source.first_positions(&known, start)).await?;
        self.store.establish(&first).await?;
        Ok(stored)
    }

    /// Lets a file carry on from the lines that the stream has read under another file name. Of
    /// the group's checkpoints that fit the file, the one that moved last counts.
    pub async fn follow_rename(&mut self) -> Result<(), Failure> {
        let own = self.ask(|source| source.partitions()).await?;
        let mut all = self.store.checkpoints().await?;
        all.retain(|checkpoint| checkpoint.partition.kind == SourceKind::File);
        let is_latest_own = all.first().is_none_or(|latest| own.contains(&latest.partition));
        if is_latest_own {
            return Ok(());
        }
        let positions = Vec::from_iter(all.iter().map(|checkpoint| checkpoint.position));
        let fits = self.contains(positions).await?.unwrap_or_default();
        let found = all.iter().zip(fits).find(|(checkpoint, fits)| {
            // One that has read nothing fits no file, and counts only for its own.
            *fits || own.contains(&checkpoint.partition) && checkpoint.position.next == 1
        });
        if let Some((checkpoint, _)) = found.filter(|(it, _)| !own.contains(&it.partition)) {
            tracing::info!(
                "The stream has read the start of this file as {}.",
                checkpoint.partition
            );
            self.store.seek(&[(own[0].clone(), checkpoint.position)].into()).await?;
        }
        Ok(())
    }

    /// A replay deletes the dead letters of the lines that it passes. So it must not pass those of
    /// an earlier file of the same name, which may be the only copies of their lines.
    async fn check_letters_are_in_file(&mut self, positions: &Positions) -> Result<(), Failure> {
        if !positions.keys().any(|partition| partition.kind == SourceKind::File) {
            return Ok(());
        }
        let is_own = |letter: &Summary| positions.contains_key(&letter.message().partition);
        let letters = self.store.letters(usize::MAX, is_own).await?;
        let after = letters.iter().map(|letter| letter.message().position_after()).collect();
        if self.contains(after).await?.is_some_and(|fits| fits.contains(&false)) {
            return Err(source::Error::Fatal(
                "the stream has dead letters from lines that the file no longer holds. Retry or drop them first".into(),
            )
            .into());
        }
        Ok(())
    }

    async fn contains(&self, positions: Vec<Position>) -> source::Result<Option<Vec<bool>>> {
        self.ask(move |source| source.contains(&positions)).await
    }

    /// Any host that has these partitions writes nothing more from where it was.
    pub async fn seek(
        &mut self,
        target: Target,
        start: Option<Start>,
    ) -> Result<Positions, Failure> {
        let (positions, all) =
            self.ask(move |source| (source.locate(&target), source.partitions())).await;
        let positions = positions?;
        self.check_letters_are_in_file(&positions).await?;
        if positions.len() < all?.len() {
            self.establish(start).await?;
        }
        self.move_to(&positions).await?;
        Ok(positions)
    }

    pub async fn move_to(&mut self, positions: &Positions) -> Result<(), Failure> {
        self.stamp(positions).await?;
        Ok(self.store.seek(positions).await?)
    }

    /// Makes dead letters of the messages at which the group's hosts have stopped, and returns them.
    pub async fn skip(&mut self) -> Result<Vec<Summary>, Failure> {
        let halts = self.store.halts().await?;
        let messages: Vec<_> = halts.iter().map(Summary::message).collect();
        let after = positions_after(&messages);
        self.store.skip(&after).await?;
        self.stamp(&after).await?;
        Ok(halts)
    }

    /// Otherwise an offset that someone else committed earlier would pass for a reset, and win.
    async fn stamp(&mut self, positions: &Positions) -> Result<(), Failure> {
        let graph_id = self.store.identify().await?;
        let positions = positions.clone();
        Ok(self.ask(move |source| source.stamp(&positions, &graph_id)).await?)
    }

    pub async fn close(self) {
        close(self.source).await;
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(Arc<dyn Source>) -> T + Send + 'static,
    ) -> T {
        let source = self.source.clone();
        blocking(move || question(source)).await
    }
}
