//! Keeps up with the graph's schema, and names or makes the indexes that statements lack.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;

use super::commit::Committer;
use crate::cypher::{Dialect, Schema, Shape, Statement};
use crate::{graph, limits};

/// A constraint that is made meanwhile counts as made this much later.
const FRESH: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Indexes {
    /// An error says why the graph would not show it.
    schema: Option<(Result<Arc<Schema>, String>, Instant)>,
    /// Each is named or made once.
    noticed: IndexSet<Shape>,
}

impl Committer<'_> {
    /// Call it while the stream has no transaction open.
    pub async fn schema(&mut self) -> graph::Result<Result<Arc<Schema>, String>> {
        if let Some((schema, _)) =
            self.indexes.schema.as_ref().filter(|(_, read)| read.elapsed() < FRESH)
        {
            return Ok(schema.clone());
        }
        let schema = match self.read_schema().await {
            Ok(schema) => Ok(Arc::new(schema)),
            Err(error @ graph::Error::Unavailable(_)) => return Err(error),
            Err(error) => {
                Err(format!("the graph does not list its indexes and constraints: {error}"))
            }
        };
        if let Ok(schema) = &schema {
            self.progress.keep_missing_indexes(|shape| !schema.has_index(shape));
        }
        Ok(self.indexes.schema.insert((schema, Instant::now())).0.clone())
    }

    async fn read_schema(&mut self) -> graph::Result<Schema> {
        let is_neo4j = self.store.dialect().is_neo4j();
        let mut schema = self.store.graph().schema().await?;
        // Elsewhere a fold scans the label for each key too, so its size changes no level.
        for shape in self.indexes.noticed.iter().filter(|_| is_neo4j) {
            if !schema.has_index(shape) {
                let label = &shape.labels[0];
                let size = self.store.graph().label_size(label).await?;
                schema.label_sizes.insert(label.clone(), size);
            }
        }
        Ok(schema)
    }

    pub(super) async fn provide_indexes(&mut self, statements: &[Statement]) -> graph::Result<()> {
        let dialect = self.store.dialect();
        let (Ok(schema), false) = (self.schema().await?, dialect == Dialect::Embedded) else {
            return Ok(());
        };
        for index in schema.missing(statements) {
            let shape = &index.shape;
            if self.indexes.noticed.len() == limits::NOTICED_INDEXES
                || !self.indexes.noticed.insert(shape.clone())
            {
                continue;
            }
            let command = index.script(dialect);
            self.indexes.schema = None;
            let advice = if self.writing.creates_indexes {
                match self.store.graph().create_index(&index).await {
                    Ok(made) => {
                        tracing::info!("Made an index: {made}");
                        continue;
                    }
                    Err(error) => {
                        format!("The graph would not make it ({error}). As its administrator")
                    }
                }
            } else {
                "Give the stream --create-indexes, or".into()
            };
            tracing::warn!(
                code = "missing_index",
                "the graph has no index for {shape}, so the stream will slow down as the graph grows. {advice} run: {command}"
            );
            self.progress.misses_index(index, command);
        }
        Ok(())
    }
}
