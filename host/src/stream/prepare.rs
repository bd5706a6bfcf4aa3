//! The second stage: the transform, and then the policy.

use std::sync::Arc;

use super::batch::Batching;
use super::{Failure, narrow::Narrowing};
use crate::cypher::{Level, QueryCache, Statement};
use crate::message::Message;
use crate::source::Reader;
use crate::transform::{Emitted, Fault, Instance, Output, Transform};

pub struct Preparer {
    transform: Arc<dyn Transform>,
    instance: Option<Box<dyn Instance>>,
    queries: QueryCache,
    /// At level 0, texts stay as they were written.
    level: Level,
}

impl Preparer {
    pub fn new(transform: Arc<dyn Transform>, level: Level) -> Self {
        Self { transform, instance: None, queries: QueryCache::default(), level }
    }

    /// Call it when a result is thrown away, or the instance would remember a lost write.
    pub fn replace_instance(&mut self) {
        self.instance = None;
    }

    /// Blocks. A fault replaces the instance.
    pub fn prepare(&mut self, messages: &[Message]) -> Result<Vec<Statement>, Fault> {
        self.transform(messages).map(|(_, statements)| statements)
    }

    fn transform(&mut self, messages: &[Message]) -> Result<(Output, Vec<Statement>), Fault> {
        if messages.is_empty() {
            return Ok(Default::default());
        }
        let mut instance = self.instance.take().map_or_else(|| self.transform.instantiate(), Ok)?;
        let output = instance.apply(messages)?;
        if let Some((index, cause)) = output.rejections.iter().min_by_key(|(index, _)| index) {
            return Err(Fault::Messages { suspect: Some(*index), cause: cause.clone() });
        }
        let read = if self.level == Level::Singly { QueryCache::exact } else { QueryCache::lifted };
        let templates: Vec<_> =
            output.queries.iter().map(|text| read(&mut self.queries, text)).collect();
        let mut statements = Vec::with_capacity(output.statements.len());
        for Emitted { query, parameters, origin } in &output.statements {
            let template = templates[*query].as_ref().map_err(String::clone);
            let statement = template.and_then(|template| template.fill(parameters, *origin));
            statements
                .push(statement.map_err(|cause| Fault::Messages { suspect: *origin, cause })?);
        }
        self.instance = Some(instance);
        Ok((output, statements))
    }
}

/// Shows what a stream would write for a reader's messages, with no graph. Blocks.
pub fn dry_run<E: From<Failure>>(
    reader: &mut dyn Reader,
    transform: Arc<dyn Transform>,
    batching: Batching,
    mut show: impl FnMut(&[Message], Output, Vec<Statement>) -> Result<(), E>,
) -> Result<(), E> {
    let mut preparer = Preparer::new(transform, Level::Folded);
    loop {
        let (batch, ending) = batching.gather(reader, || true);
        let mut search = Narrowing::new(&batch.messages);
        while let Some(piece) = search.piece() {
            match preparer.transform(piece).map_err(Failure::from) {
                Ok((output, statements)) => {
                    show(piece, output, statements)?;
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
