//! The second stage: the transform, and then the policy.

use std::sync::Arc;
use std::time::Instant;

use super::batch::Batching;
use super::sift::{Piece, Sifter};
use super::{Failure, Progress, Stream, Tolerance};
use crate::allowance::{Allowance, thread_cpu};
use crate::cypher::{Level, QueryCache, Rules, Statement};
use crate::decode::Decoder;
use crate::letter::{Stage, Verdict};
use crate::message::Message;
use crate::source::Reader;
use crate::transform::{Emitted, Fault, Instance, Output, Transform};

/// A transform, and the terms on which it runs.
#[derive(Clone)]
pub struct Job {
    pub transform: Arc<dyn Transform>,
    pub decoder: Arc<Decoder>,
    pub rules: Rules,
    pub allowance: Arc<Allowance>,
}

pub struct Preparer {
    job: Job,
    instance: Option<Box<dyn Instance>>,
    queries: QueryCache,
    progress: Arc<Progress>,
}

impl Stream {
    pub(super) fn preparer(&self) -> Preparer {
        Preparer { progress: self.progress.clone(), ..Preparer::new(self.job.clone()) }
    }
}

impl Preparer {
    pub fn new(job: Job) -> Self {
        Self {
            instance: None,
            queries: QueryCache::new(job.rules.clone()),
            job,
            progress: Arc::default(),
        }
    }

    /// Call it when a result is thrown away, or the instance would remember a lost write.
    pub fn replace_instance(&mut self) {
        self.instance = None;
    }

    /// Blocks. At level 0, texts stay as they were written.
    ///
    /// A fault replaces the instance, and a rejection is one: what the transform noted of that
    /// message may have made it leave out writes for the others.
    pub fn prepare(
        &mut self,
        messages: &[Message],
        level: Option<Level>,
    ) -> Result<(Output, Vec<Statement>), Fault> {
        if messages.is_empty() {
            return Ok(Default::default());
        }
        let (began, cpu) = (Instant::now(), thread_cpu());
        let outcome = self.job.allowance.clone().work(|| self.apply(messages, level));
        self.progress.spend(|effort| {
            effort.transforming += began.elapsed();
            effort.transform_cpu += thread_cpu() - cpu;
            effort.transform_memory = self.instance.as_ref().map_or(0, |kept| kept.memory_bytes());
        });
        outcome
    }

    fn apply(
        &mut self,
        messages: &[Message],
        level: Option<Level>,
    ) -> Result<(Output, Vec<Statement>), Fault> {
        let mut instance =
            self.instance.take().map_or_else(|| self.job.transform.instantiate(), Ok)?;
        let mut output = instance.apply(messages, &self.job.decoder)?;
        let mut rejections = std::mem::take(&mut output.rejections);
        let read =
            if level == Some(Level::Singly) { QueryCache::exact } else { QueryCache::lifted };
        let templates: Vec<_> =
            output.queries.iter().map(|text| read(&mut self.queries, text)).collect();
        let mut statements = Vec::with_capacity(output.statements.len());
        for Emitted { query, parameters, origin } in &output.statements {
            let template = templates[*query].as_ref().map_err(String::clone);
            match (template.and_then(|template| template.fill(parameters, *origin)), origin) {
                (Ok(statement), _) => statements.push(statement),
                (Err(cause), Some(origin)) => {
                    rejections.push((*origin, Verdict { stage: Stage::Policy, cause }))
                }
                (Err(cause), None) => {
                    return Err(Fault::Messages {
                        suspect: None,
                        verdict: Verdict { stage: Stage::Policy, cause },
                    });
                }
            }
        }
        if !rejections.is_empty() {
            rejections.sort_by_key(|(index, _)| *index);
            rejections.dedup_by_key(|(index, _)| *index);
            return Err(Fault::Rejected(rejections));
        }
        self.instance = Some(instance);
        Ok((output, statements))
    }
}

/// Shows what a stream would write for a reader's messages, with no graph. Blocks.
pub fn dry_run<E: From<Failure>>(
    reader: &mut dyn Reader,
    job: Job,
    batching: Batching,
    mut show: impl FnMut(&[Message], Output, Vec<Statement>) -> Result<(), E>,
) -> Result<(), E> {
    let mut preparer = Preparer::new(job);
    loop {
        let (batch, ending) = batching.gather(reader, || true);
        let mut sifter = Sifter::new(&batch.messages, Tolerance::default(), None);
        while let Some(Piece { messages, output, statements, .. }) =
            sifter.next(&mut preparer, || true)?
        {
            show(messages, output, statements)?;
        }
        sifter.finish();
        if ending.transpose().map_err(Failure::from)?.is_some() {
            return Ok(());
        }
    }
}
