//! All the checkpoints of a group or a tenant, whichever partitions they are for.

use std::sync::Arc;

use super::{CheckpointStore, POSITION, damaged, position, tenant_prefix};
use crate::graph::Result;
use crate::message::{Partition, Position};
use crate::value::Value;

const ALL: &str = "MATCH (c:_SluiceboxCheckpoint) WHERE c._sluicebox_key STARTS WITH $prefix";

pub struct Checkpoint {
    pub group: String,
    pub partition: Arc<Partition>,
    pub position: Position,
    /// The address of the source that it was last made or moved for.
    pub source: String,
    /// What [`CheckpointStore::note_transform`] has stored.
    pub transform: Option<String>,
}

impl CheckpointStore {
    /// The group's. The one that moved last comes first.
    pub async fn checkpoints(&mut self) -> Result<Vec<Checkpoint>> {
        self.list_checkpoints(self.prefix()).await
    }

    pub async fn checkpoints_of_tenant(&mut self) -> Result<Vec<Checkpoint>> {
        self.list_checkpoints(tenant_prefix(&self.tenant)).await
    }

    /// The source that this group's checkpoints were last made or moved for. It becomes this
    /// store's own.
    pub async fn recall_source(&mut self) -> Result<Option<String>> {
        let source = self.checkpoints().await?.into_iter().next().map(|latest| latest.source);
        self.source = source.clone().unwrap_or_default();
        Ok(source)
    }

    /// Stores with the group's checkpoints which transform they are for.
    pub async fn note_transform(&mut self, transform: Option<String>) -> Result<()> {
        let parameters = [("prefix", self.prefix()), ("transform", transform.into())];
        let query = format!("{ALL} SET c._sluicebox_transform = $transform");
        self.run(&query, parameters.into()).await.map(drop)
    }

    async fn list_checkpoints(&mut self, prefix: Value) -> Result<Vec<Checkpoint>> {
        let query = format!(
            "{ALL} RETURN c._sluicebox_key, c._sluicebox_source, c._sluicebox_transform, {POSITION}
            ORDER BY coalesce(c._sluicebox_at, 0) DESC"
        );
        let rows = self.run(&query, [("prefix", prefix)].into()).await?;
        let checkpoint = |row: &Arc<[Value]>| {
            let (_tenant, group, kind, topic, number): (String, _, _, _, _) =
                serde_json::from_str(row[0].as_text()?).ok()?;
            Some(Checkpoint {
                group,
                partition: Partition { kind, topic, number }.into(),
                position: position(&row[3..])?,
                source: row[1].as_text().unwrap_or_default().into(),
                transform: row[2].as_text().map(String::from),
            })
        };
        rows.iter().map(checkpoint).collect::<Option<_>>().ok_or_else(|| damaged("a checkpoint"))
    }
}
