//! The second stage: the transform, and then the policy.

use std::sync::Arc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::{Progress, Stream};
use crate::cypher::{Dialect, Level, QueryCache, Rules, Statement, Template};
use crate::decode::Decoder;
use crate::embedded::{self, Objection};
use crate::limits;
use crate::message::Message;
use crate::message::dead_letter::{Stage, Verdict};
use crate::quota::allowance::{Allowance, thread_cpu};
use crate::text::printable;
use crate::transform::{Emitted, Fault, Instance, Output, Transform};

/// A transform, and the limits and rules under which it runs.
#[derive(Clone)]
pub struct Job {
    pub transform: Arc<dyn Transform>,
    pub decoder: Arc<Decoder>,
    pub rules: Rules,
    /// Unmatched messages become dead letters, so every MATCH must be one that can be checked.
    pub unmatched_are_dead_letters: bool,
    pub allowance: Arc<Allowance>,
    /// How many instances of the transform a stream runs side by side.
    pub workers: usize,
}

pub struct Preparer {
    job: Job,
    instance: Option<Box<dyn Instance>>,
    queries: QueryCache,
    progress: Arc<Progress>,
    /// Interrupts the transform.
    pub(super) stop: CancellationToken,
    /// The graph for which it rejects a statement that is sure to fail. A stream that stops at such
    /// a statement has none, so that it can show the graph's own error.
    foresees_for: Option<Dialect>,
    /// For a dry run: the hashes of the texts in which it has found no mistake.
    sound_texts: Option<foldhash::HashSet<u64>>,
    /// For a dry run that only shows texts: each stands for a statement that does nothing.
    pub(super) ignores_texts: bool,
}

impl Stream {
    pub(super) fn preparer(&self, stop: CancellationToken) -> Preparer {
        Preparer {
            stop,
            progress: self.progress.clone(),
            foresees_for: self
                .dead_letters
                .tolerance
                .errors
                .then(|| self.endpoints.store.dialect()),
            ..Preparer::new(self.job.clone())
        }
    }
}

impl Preparer {
    pub(super) fn new(job: Job) -> Self {
        Self {
            instance: None,
            queries: QueryCache::new(job.rules.clone()),
            job,
            progress: Arc::default(),
            stop: CancellationToken::new(),
            foresees_for: None,
            sound_texts: None,
            ignores_texts: false,
        }
    }

    /// With no graph to ask, it also refuses a statement that every graph would.
    pub(super) fn refusing_mistakes(self) -> Self {
        Self { sound_texts: Some(Default::default()), ..self }
    }

    fn template(&mut self, text: &str, level: Option<Level>) -> Result<Template, Verdict> {
        let read =
            if level == Some(Level::Singly) { QueryCache::exact } else { QueryCache::lifted };
        let text = if self.ignores_texts { "RETURN 1" } else { text };
        let template = read(&mut self.queries, text)
            .map_err(|cause| Verdict { stage: Stage::Policy, cause })?;
        if let Some(sound) = &mut self.sound_texts
            && let source = &template.query().source
            && let hash = xxhash_rust::xxh3::xxh3_64(source.as_bytes())
            && !sound.contains(&hash)
        {
            if let Some(Objection::Mistake(cause)) = embedded::objection(source) {
                return Err(foreseen(&cause));
            }
            sound.insert(hash);
        }
        Ok(template)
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
        let began = Instant::now();
        let cpu = thread_cpu();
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
        let mut output = instance.apply(messages, &self.job.decoder, &self.stop)?;
        let mut rejections = std::mem::take(&mut output.rejections);
        let templates: Vec<_> =
            output.queries.iter().map(|text| self.template(text, level)).collect();
        for query in templates.iter().flatten().map(Template::query) {
            if let Some(obstacle) =
                query.unchecked_match.filter(|_| self.job.unmatched_are_dead_letters)
            {
                return Err(Fault::Setup(format!(
                    "unmatched messages are to become dead letters, but it cannot be told when this statement's MATCH finds nothing, as {obstacle}. \
                     Return that part as a statement of its own, or only count unmatched statements. It begins: {:.120}",
                    query.source
                )));
            }
        }
        let dialect = self.foresees_for.filter(|_| level != Some(Level::Singly));
        let mut statements = Vec::with_capacity(output.statements.len());
        for Emitted { query, parameters, origin } in &output.statements {
            let fill = |template: &Template| {
                let statement = template
                    .fill(parameters, *origin)
                    .map_err(|cause| Verdict { stage: Stage::Policy, cause })?;
                match dialect.and_then(|dialect| statement.sure_failure(dialect)) {
                    Some(cause) => Err(foreseen(&cause)),
                    None => Ok(statement),
                }
            };
            match (templates[*query].as_ref().map_err(Verdict::clone).and_then(fill), origin) {
                (Ok(statement), _) => statements.push(statement),
                (Err(verdict), Some(origin)) => rejections.push((*origin, verdict)),
                (Err(verdict), None) => return Err(Fault::Messages { suspect: None, verdict }),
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

fn foreseen(cause: &str) -> Verdict {
    let cause = format!("the graph would refuse its statement: {cause}");
    Verdict { stage: Stage::Graph, cause: printable::lines(&cause, limits::CAUSE_BYTES) }
}
