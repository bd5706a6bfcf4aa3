//! A stream's graph: how large it is, and the indexes that the stream needs in it.

use std::sync::Arc;

use super::{Result, Tenant};
use crate::graph::{Graph, Size};
use crate::limits;

impl Tenant {
    pub(super) async fn graph_size(&self, stream: &str) -> Result<Size> {
        let address = self.graph_of(&self.slot(stream)?.spec())?;
        let limit = self.settings.quotas.query_time(limits::TRANSACTION_TIME);
        Ok(Graph::open(address).await?.size(limit).await?)
    }

    /// Those that the stream has named or, if none, those that its latest messages would need.
    /// Gives their commands.
    pub(super) async fn create_indexes(self: &Arc<Self>, stream: &str) -> Result<Vec<String>> {
        let slot = self.slot(stream)?;
        let spec = slot.spec();
        let progress = slot.state().progress.clone();
        let mut store = self.open_store(stream, &spec).await?;
        store.identify().await?;
        let mut missing: Vec<_> = progress.missing_indexes().into_keys().collect();
        if missing.is_empty() {
            let messages = self.latest_messages(stream, &spec).await?;
            let statements =
                self.rehearse(&spec, self.job(&spec), messages).await?.into_statements();
            missing = store.graph().missing_indexes(&statements).await?;
        }
        let mut made = Vec::new();
        for index in &missing {
            made.push(store.graph().create_index(index).await?);
            progress.keep_missing_indexes(|other| *other != index.shape);
        }
        Ok(made)
    }
}
