//! Keeps up with the graph's schema, and names or makes the indexes that statements lack.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;

use super::Stream;
use crate::cypher::{self, Dialect, Schema, Shape, Statement};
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

impl Indexes {
    /// Call it while the stream has no transaction open.
    pub async fn schema(
        &mut self,
        stream: &mut Stream,
    ) -> graph::Result<Result<Arc<Schema>, String>> {
        if let Some((schema, _)) = self.schema.as_ref().filter(|(_, read)| read.elapsed() < FRESH) {
            return Ok(schema.clone());
        }
        let schema = match stream.ends.ledger.graph().schema().await {
            Ok(schema) => Ok(Arc::new(schema)),
            Err(error @ graph::Error::Unavailable(_)) => return Err(error),
            Err(error) => {
                Err(format!("the graph does not list its indexes and constraints: {error}"))
            }
        };
        if let Ok(schema) = &schema {
            stream.progress.keep_missing_indexes(|shape| !schema.has_index(shape));
        }
        Ok(self.schema.insert((schema, Instant::now())).0.clone())
    }

    pub async fn provide(
        &mut self,
        stream: &mut Stream,
        statements: &[Statement],
    ) -> graph::Result<()> {
        let dialect = stream.ends.ledger.dialect();
        let (Ok(schema), false) = (self.schema(stream).await?, dialect == Dialect::Embedded) else {
            return Ok(());
        };
        let missing =
            cypher::distinct(statements).flat_map(|statement| schema.missing(statement.query()));
        for shape in Vec::from_iter(missing) {
            if self.noticed.len() == limits::NOTICED_INDEXES || !self.noticed.insert(shape.clone())
            {
                continue;
            }
            let command = shape.index_command(dialect);
            let advice = if stream.writing.creates_indexes {
                self.schema = None;
                match stream.ends.ledger.graph().create_index(shape).await {
                    Ok(()) => {
                        tracing::info!("Made an index: {command}");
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
                "the graph has no index for {shape}, so the stream will slow down as the graph grows. {advice} run: {command}"
            );
            stream.progress.misses_index(shape.clone(), command);
        }
        Ok(())
    }
}
