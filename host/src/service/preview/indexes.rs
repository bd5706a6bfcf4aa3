//! Creates the indexes that a stream needs in its graph.

use super::Previewer;
use crate::service::error::Result;

impl Previewer {
    /// Creates the indexes that the stream has reported missing or, if none, those that its latest
    /// messages would need. Returns their commands.
    pub async fn create_indexes(&self, stream: &str) -> Result<Vec<String>> {
        let handle = self.streams.get(stream)?;
        let spec = handle.spec();
        let progress = handle.state().progress.clone();
        let mut store = self.streams.open_store(stream, &spec).await?;
        store.identify().await?;
        let mut missing: Vec<_> = progress.missing_indexes().into_keys().collect();
        if missing.is_empty() {
            let messages = self.latest_messages(stream, &spec).await?;
            let statements =
                self.run_test(&spec, self.streams.job(&spec), messages).await?.into_statements();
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
