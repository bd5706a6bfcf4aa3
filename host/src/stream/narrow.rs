//! Finds the message behind a failure, by trying fewer and fewer at a time, in order.

use std::ops::Range;

use super::Failure;
use crate::message::Message;

pub struct Narrowing<'a> {
    messages: &'a [Message],
    /// What is still to do, last first.
    pieces: Vec<Range<usize>>,
}

impl<'a> Narrowing<'a> {
    pub fn new(messages: &'a [Message]) -> Self {
        Self {
            messages,
            pieces: Vec::from_iter(Some(0..messages.len()).filter(|all| !all.is_empty())),
        }
    }

    /// The messages to try next.
    pub fn piece(&self) -> Option<&'a [Message]> {
        self.pieces.last().map(|range| &self.messages[range.clone()])
    }

    pub fn succeeded(&mut self) {
        self.pieces.pop();
    }

    /// Splits the piece around `suspect`, or in half. An error ends the search.
    pub fn failed(&mut self, failure: Failure, suspect: Option<usize>) -> Result<(), Failure> {
        let Some(Range { start, end }) = self.pieces.pop().filter(|_| failure.may_be_a_message())
        else {
            return Err(failure);
        };
        if end - start == 1 {
            return Err(failure.blame(&self.messages[start]));
        }
        // A guest could name an innocent message at one end each time. Halving the rest as well
        // keeps the number of tries that fail logarithmic.
        let mut cuts = vec![start, start.midpoint(end), end];
        cuts.extend(suspect.into_iter().flat_map(|index| [start + index, start + index + 1]));
        cuts.sort_unstable();
        cuts.dedup();
        self.pieces.extend(cuts.windows(2).rev().map(|cut| cut[0]..cut[1]));
        Ok(())
    }
}
