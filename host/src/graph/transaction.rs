//! A stream's open transaction, on a connection of its own.

use std::time::Instant;

use super::{Error, Graph, Result};
use crate::bolt::client::{Flight, Most, Reply};
use crate::bolt::{Portion, Request};
use crate::cypher::{Answer, Records, Write};
use crate::limits::{FOLD_ANSWER_BYTES, TRANSACTION_TIME};
use crate::value::Map;

/// After an error it is rolled back. Dropping it rolls it back too.
pub struct Transaction {
    graph: Graph,
    is_open: bool,
    /// Writes that leave with the next flight.
    queued: Vec<Write>,
    /// Whether the graph counted a change for a write whose result is not asked for.
    pub has_changed: bool,
    /// The indexes of the statements that the graph has reported as unmatched.
    pub unmatched: Vec<usize>,
}

impl Transaction {
    pub(super) fn new(graph: Graph) -> Self {
        Self {
            graph,
            is_open: false,
            queued: Vec::new(),
            has_changed: false,
            unmatched: Vec::new(),
        }
    }

    pub fn queue(&mut self, writes: Vec<Write>) {
        self.queued.extend(writes);
    }

    /// Gives a result for each of `writes`. An error counts writes from the first that was queued.
    pub async fn send(&mut self, writes: Vec<Write>) -> Result<Vec<Records>> {
        let wanted = writes.len();
        let began = Instant::now();
        self.queued.extend(writes);
        self.graph.learn_language().await?;
        let begin = Request::Begin(self.graph.stream_transaction_options());
        let mut requests = Vec::from_iter((!self.is_open).then_some(begin));
        // Some versions make a transaction read-only if it starts with an EXPLAIN.
        if !self.is_open && self.graph.dialect.is_neo4j() {
            let (parameters, extra) = Default::default();
            requests.extend([
                Request::Run { query: "RETURN 1".into(), parameters, extra },
                Request::Discard(Portion::ALL),
            ]);
        }
        let head = requests.len();
        let answers = Vec::from_iter(self.queued.iter().map(|write| write.answer));
        for (index, Write { query, parameters, answer }) in self.queued.drain(..).enumerate() {
            self.graph.check_values(&parameters, Some(index))?;
            let end = if answer == Answer::Ignored { Request::Discard } else { Request::Pull };
            let query = self.graph.in_language(query);
            requests.extend([
                Request::Run { query, parameters, extra: Map::default() },
                end(Portion::ALL),
            ]);
        }
        self.is_open = false;
        let Flight { replies, failure } =
            self.graph.send(&requests, TRANSACTION_TIME, Most::each(FOLD_ANSWER_BYTES)).await?;
        trace_wait(format_args!("{} writes", requests.len() / 2), began);
        match (failure, replies.len().checked_sub(head)) {
            (Some(failure), None) => Err(Error::classify(failure, None).in_bookkeeping()),
            (Some(failure), Some(answered)) => Err(Error::classify(failure, Some(answered / 2))),
            (None, _) => {
                self.is_open = true;
                let mut results = Vec::new();
                for (answer, reply) in
                    answers.iter().zip(replies.into_iter().skip(head + 1).step_by(2))
                {
                    self.has_changed |= *answer != Answer::Records && counts_a_change(&reply);
                    if let Answer::Unmatched(first) = answer {
                        let indexes = reply.records.iter().filter_map(|row| row.first()?.as_int());
                        self.unmatched.extend(indexes.map(|index| first + index as usize));
                    }
                    results.push(reply.records);
                }
                Ok(results.split_off(results.len() - wanted))
            }
        }
    }

    pub(super) fn queued(&self) -> usize {
        self.queued.len()
    }

    /// If the answer is lost, it may have succeeded.
    pub(super) async fn commit(mut self) -> Result<Graph> {
        let began = Instant::now();
        self.graph.commit().await?;
        trace_wait(format_args!("the commit"), began);
        Ok(self.graph)
    }

    pub(super) async fn roll_back(mut self) -> Result<Graph> {
        if self.is_open {
            self.graph.exchange(&[Request::Reset], TRANSACTION_TIME).await?;
        }
        Ok(self.graph)
    }
}

fn trace_wait(what: std::fmt::Arguments, began: Instant) {
    let time = began.elapsed();
    tracing::trace!(waited_micros = time.as_micros() as i64, "{what} took {time:.1?}");
}

fn counts_a_change(reply: &Reply) -> bool {
    let counts = reply.metadata.field("stats").as_map();
    counts.is_some_and(|counts| counts.iter().any(|(_, count)| count.as_int() > Some(0)))
}
