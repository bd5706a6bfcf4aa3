//! The second stage: the transform, and then the policy.

use std::sync::Arc;

use super::batch::Batching;
use super::{Failure, narrow::Narrowing};
use crate::cypher::{QueryCache, Statement};
use crate::message::Message;
use crate::source::Reader;
use crate::transform::{Fault, Instance, Transform};

pub struct Preparer {
    transform: Arc<dyn Transform>,
    instance: Option<Box<dyn Instance>>,
    queries: QueryCache,
}

impl Preparer {
    pub fn new(transform: Arc<dyn Transform>) -> Self {
        Self { transform, instance: None, queries: QueryCache::default() }
    }

    /// Call it when a result is thrown away, or the instance would remember a lost write.
    pub fn replace_instance(&mut self) {
        self.instance = None;
    }

    /// Blocks. A fault replaces the instance.
    pub fn prepare(&mut self, messages: &[Message]) -> Result<Vec<Statement>, Fault> {
        if messages.is_empty() {
            return Ok(Vec::new());
        }
        let mut instance = self.instance.take().map_or_else(|| self.transform.instantiate(), Ok)?;
        let output = instance.apply(messages)?;
        if let Some((index, cause)) = output.rejections.into_iter().min() {
            return Err(Fault::Messages { suspect: Some(index), cause });
        }
        let queries: Vec<_> = output.queries.iter().map(|text| self.queries.get(text)).collect();
        let statements = output.statements.into_iter().map(|emitted| {
            let statement = queries[emitted.query]
                .clone()
                .and_then(|query| Statement::new(query, emitted.parameters, emitted.origin));
            statement.map_err(|cause| Fault::Messages { suspect: emitted.origin, cause })
        });
        let statements = statements.collect::<Result<_, _>>()?;
        self.instance = Some(instance);
        Ok(statements)
    }
}

/// Shows what a stream would write for a reader's messages, with no graph. Blocks.
pub fn dry_run<E: From<Failure>>(
    reader: &mut dyn Reader,
    transform: Arc<dyn Transform>,
    batching: Batching,
    mut show: impl FnMut(&Statement, Option<&Message>) -> Result<(), E>,
) -> Result<(), E> {
    let mut preparer = Preparer::new(transform);
    loop {
        let (batch, ending) = batching.gather(reader, || true);
        let mut search = Narrowing::new(&batch.messages, batching.size);
        while let Some(piece) = search.piece() {
            match preparer.prepare(piece).map_err(Failure::from) {
                Ok(statements) => {
                    statements.iter().try_for_each(|statement| {
                        show(statement, statement.origin.map(|index| &piece[index]))
                    })?;
                    search.succeeded();
                }
                Err(failure) => {
                    let suspect = failure.suspect();
                    search.failed(failure, suspect)?;
                }
            }
        }
        if ending.transpose().map_err(Failure::from)?.is_some() {
            return Ok(());
        }
    }
}
