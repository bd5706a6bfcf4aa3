//! Finds the messages behind failures, by trying fewer and fewer at a time, in order.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::prepare::Preparer;
use super::{Failure, Tolerance};
use crate::cypher::{Level, Statement};
use crate::graph;
use crate::message::Message;
use crate::message::dead_letter::{DeadLetter, Verdict};
use crate::transform::Output;

/// A range of at most this many messages is sent at level 0, where an error names its statement.
const FEW: usize = 16;
/// A letter that took this long to find is handed on without waiting for the messages after it.
const SLOW: Duration = Duration::from_secs(1);
/// A message alone may meet a graph that is short of memory or time for other reasons.
const TRIES_WHEN_TOO_LARGE: u32 = 3;

pub struct Bisector<'a> {
    messages: &'a [Message],
    tolerance: Tolerance,
    level: Option<Level>,
    /// What is still to do, last first.
    spans: Vec<Span>,
    verdicts: BTreeMap<usize, (Verdict, Duration)>,
    /// The splits made because level 2 foresaw a failure that the graph had not confirmed.
    unfoldable_splits: usize,
    /// The first real failure that made it split.
    cause: Option<String>,
}

#[derive(Default)]
struct Span {
    range: Range<usize>,
    /// How often these very messages have failed.
    failures: u32,
    singly: bool,
}

/// Adjacent messages, each with its statements or as a dead letter.
pub struct Piece<'a> {
    pub messages: &'a [Message],
    pub letters: Vec<DeadLetter>,
    pub output: Output,
    /// An origin counts only the messages that are not dead letters.
    pub statements: Vec<Statement>,
    pub level: Option<Level>,
    pub is_last: bool,
    span: Span,
}

impl<'a> Bisector<'a> {
    /// `level` is the one that the user gave.
    pub fn new(messages: &'a [Message], tolerance: Tolerance, level: Option<Level>) -> Self {
        let spans = vec![Span { range: 0..messages.len(), ..Span::default() }];
        Self {
            messages,
            tolerance,
            level,
            spans,
            verdicts: BTreeMap::new(),
            unfoldable_splits: 0,
            cause: None,
        }
    }

    /// The next piece that the transform takes. Blocks, and gives nothing once it is not `wanted` or
    /// the preparer is stopped. An error names a message only when all before it has been given out.
    pub fn next(
        &mut self,
        preparer: &mut Preparer,
        wanted: impl Fn() -> bool,
    ) -> Result<Option<Piece<'a>>, Failure> {
        while let Some(span) =
            self.spans.pop().filter(|_| wanted() && !preparer.stop.is_cancelled())
        {
            let messages = &self.messages[span.range.clone()];
            let began = Instant::now();
            let verdicts = self.verdicts.range(span.range.clone());
            let kept: Cow<_> = match verdicts.clone().next() {
                None => messages.into(),
                Some(_) => {
                    self.kept(&span).into_iter().map(|index| self.messages[index].clone()).collect()
                }
            };
            let level = if span.singly { Some(Level::Singly) } else { self.level };
            match preparer.prepare(&kept, level) {
                Ok((output, statements)) => {
                    let letters = verdicts.map(|(index, (verdict, effort))| DeadLetter {
                        message: self.messages[*index].clone(),
                        verdict: verdict.clone(),
                        effort: *effort,
                    });
                    let letters = letters.collect();
                    let is_last = self.spans.is_empty();
                    return Ok(Some(Piece {
                        messages,
                        letters,
                        output,
                        statements,
                        level,
                        is_last,
                        span,
                    }));
                }
                Err(_) if preparer.stop.is_cancelled() => break,
                Err(fault) => {
                    let failure = Failure::from(fault);
                    let suspect = failure.suspect();
                    let named = failure.named();
                    self.failed(span, failure, suspect, named, began.elapsed())?;
                }
            }
        }
        Ok(None)
    }

    /// Takes back a piece that the graph would not write.
    pub fn refused(
        &mut self,
        piece: Piece,
        failure: Failure,
        time: Duration,
    ) -> Result<(), Failure> {
        let Piece { statements, mut span, level, .. } = piece;
        let mut named = Vec::new();
        let is_alone = self.kept(&span).len() == 1;
        let suspect = match &failure {
            Failure::Unmatched(missed) => {
                let origins = missed.iter().filter_map(|index| statements[*index].origin);
                named.extend(origins.map(|origin| (origin, failure.verdict())));
                None
            }
            // Where a fold merely lacks a feature, its refusals would split the batch into single messages.
            Failure::Unfoldable(index)
                if !is_alone
                    && statements[*index].origin.is_some()
                    && self.unfoldable_splits <= self.verdicts.len() + 1 =>
            {
                self.unfoldable_splits += 1;
                statements[*index].origin
            }
            // The failure may be the plan's. And only at level 0 does the graph say where it is.
            Failure::Unfoldable(_) | Failure::Graph(graph::Error::Statement { .. })
                if level != Some(Level::Singly) =>
            {
                self.spans.push(Span { singly: true, ..span });
                return Ok(());
            }
            Failure::Graph(graph::Error::Statement { write: Some(write), .. }) => {
                // With nothing of another message before it, it has failed as it would alone.
                if statements[..=*write].iter().all(|statement| statement.origin == Some(0)) {
                    named.push((0, failure.verdict()));
                }
                statements[*write].origin
            }
            Failure::Graph(graph::Error::TooLarge(_))
                if is_alone && span.failures < TRIES_WHEN_TOO_LARGE =>
            {
                span.failures += 1;
                self.spans.push(span);
                return Ok(());
            }
            _ => None,
        };
        self.failed(span, failure, suspect, named, time)
    }

    /// For each origin that a statement of this piece can have, the index of its message.
    pub fn origins(&self, piece: &Piece) -> Vec<usize> {
        self.kept(&piece.span)
    }

    /// Call it when all is given out.
    pub fn finish(self) {
        if let (Some(cause), true) = (self.cause, self.verdicts.is_empty()) {
            tracing::warn!(
                code = "failed_together",
                "{} messages failed together, but not in smaller steps; a lower --batch-size may avoid that. The cause was: {cause}",
                self.messages.len()
            );
        }
    }

    fn kept(&self, span: &Span) -> Vec<usize> {
        span.range.clone().filter(|index| !self.verdicts.contains_key(index)).collect()
    }

    /// `suspect` may be to blame, and those `named` are. Both count only the messages that were tried.
    fn failed(
        &mut self,
        span: Span,
        failure: Failure,
        suspect: Option<usize>,
        mut named: Vec<(usize, Verdict)>,
        effort: Duration,
    ) -> Result<(), Failure> {
        let kept = self.kept(&span);
        let Range { start, end } = span.range;
        if !failure.may_be_a_message() || kept.is_empty() {
            return Err(failure);
        }
        if !matches!(failure, Failure::Unfoldable(_)) {
            self.cause.get_or_insert_with(|| failure.to_string());
        }
        if named.is_empty() && kept.len() == 1 {
            named.push((0, failure.verdict()));
        }
        let mut cuts = vec![start, end];
        match named.iter().find(|(_, verdict)| !self.tolerance.tolerates(verdict.stage)) {
            Some((_, verdict)) if end - start == 1 => {
                let message = self.messages[start].clone();
                let verdict = verdict.clone();
                return Err(Failure::Message(DeadLetter { message, verdict, effort }.into()));
            }
            None if !named.is_empty() => {
                let count = named.len() as u32;
                let is_all = named.len() == kept.len();
                for (index, verdict) in named {
                    self.verdicts.entry(kept[index]).or_insert((verdict, effort / count));
                }
                if let Some(next) = self.spans.last_mut().filter(|_| is_all && effort < SLOW) {
                    next.range.start = start;
                    return Ok(());
                }
                // Where each try shows only one more, halving keeps the work from growing as a square.
                if span.failures == 0 || kept.len() <= FEW {
                    self.spans.push(Span { range: start..end, failures: 1, ..span });
                    return Ok(());
                }
                cuts.push(kept[kept.len() / 2]);
            }
            first => {
                let suspect = first.map(|(index, _)| *index).or(suspect);
                cuts.extend(suspect.into_iter().flat_map(|index| [kept[index], kept[index] + 1]));
                // Also halve if the suspect is near an end. Otherwise a transform that blames the
                // wrong message each time would make the search quadratic.
                let is_at_an_end =
                    |index: usize| index.min(kept.len() - 1 - index) <= kept.len() / 16;
                cuts.extend(suspect.is_none_or(is_at_an_end).then_some(kept[kept.len() / 2]));
            }
        }
        cuts.sort_unstable();
        cuts.dedup();
        let is_graphs = !matches!(failure, Failure::Transform(_));
        let span = |cut: &[usize]| Span {
            range: cut[0]..cut[1],
            failures: 0,
            singly: is_graphs && cut[1] - cut[0] <= FEW,
        };
        self.spans.extend(cuts.windows(2).rev().map(span));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::decode::Decoder;
    use crate::message::dead_letter::Stage;
    use crate::message::{Identity, Partition, SourceKind};
    use crate::stream::Job;
    use crate::transform::{Fault, Instance, Transform};

    /// It fails on any batch that has one of the `bad` offsets, and does not say which.
    #[derive(Clone)]
    struct Trap {
        bad: Vec<i64>,
        calls: Arc<AtomicUsize>,
    }

    impl Transform for Trap {
        fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
            Ok(Box::new(self.clone()))
        }
    }

    impl Instance for Trap {
        fn apply(
            &mut self,
            messages: &[Message],
            _: &Decoder,
            _: &CancellationToken,
        ) -> Result<Output, Fault> {
            self.calls.fetch_add(1, Ordering::Relaxed);
            if messages.iter().any(|message| self.bad.contains(&message.offset)) {
                let verdict = Verdict { stage: Stage::Transform, cause: "it trapped".into() };
                return Err(Fault::Messages { suspect: None, verdict });
            }
            Ok(Output::default())
        }
    }

    #[derive(Default)]
    struct Found {
        given_out: Vec<i64>,
        letters: Vec<i64>,
        stopped_at: Option<i64>,
        calls: usize,
    }

    fn bisect(bad: &[i64], tolerance: Tolerance) -> Found {
        let partition =
            Arc::new(Partition { kind: SourceKind::Kafka, topic: "t".into(), number: 0 });
        let messages =
            Vec::from_iter((0..1000).map(|at| Message::at(partition.clone(), at, Identity::NONE)));
        let trap = Trap { bad: bad.into(), calls: Arc::default() };
        let mut preparer = Preparer::new(Job {
            transform: Arc::new(trap.clone()),
            decoder: Arc::default(),
            rules: Default::default(),
            unmatched_are_dead_letters: false,
            allowance: Arc::default(),
            workers: 1,
        });
        let mut bisector = Bisector::new(&messages, tolerance, None);
        let mut found = Found::default();
        found.stopped_at = loop {
            match bisector.next(&mut preparer, || true) {
                Ok(Some(piece)) => {
                    found.given_out.extend(piece.messages.iter().map(|message| message.offset));
                    found.letters.extend(piece.letters.iter().map(|letter| letter.message.offset));
                }
                Ok(None) => break None,
                Err(Failure::Message(letter)) => break Some(letter.message.offset),
                Err(other) => panic!("{other}"),
            }
        };
        Found { calls: trap.calls.load(Ordering::Relaxed), ..found }
    }

    const CASES: [&[i64]; 5] = [&[], &[0], &[999], &[499, 500], &[3, 250, 251, 998]];

    #[test]
    fn just_the_bad_messages_become_dead_letters_in_a_few_tries_each() {
        for bad in CASES {
            let found = bisect(bad, Tolerance { errors: true, unmatched: false });
            assert_eq!(found.given_out, Vec::from_iter(0..1000), "{bad:?}");
            assert_eq!(found.letters, bad);
            assert!(found.calls <= 1 + 25 * bad.len(), "{} calls for {bad:?}", found.calls);
        }
    }

    #[test]
    fn it_stops_at_the_first_bad_message_after_giving_out_all_before_it() {
        for bad in CASES {
            let found = bisect(bad, Tolerance::default());
            assert_eq!(found.stopped_at.as_ref(), bad.first());
            assert_eq!(found.given_out, Vec::from_iter(0..found.stopped_at.unwrap_or(1000)));
        }
    }
}
