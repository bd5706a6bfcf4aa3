//! The three levels at which statements are sent. At each, the graph ends as it would have after
//! running them one by one.

use std::sync::Arc;

use super::{Dialect, Query, Statement};
use crate::value::{Map, Value};

/// Level 2 takes several round trips. So it is used only for this many consecutive statements that
/// could go at level 1, or for this many that could go only at level 0.
const WORTH_A_FOLD: [usize; 2] = [200, 20];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Level {
    /// Level 0: each statement by itself.
    Singly,
    /// Level 1: many statements in one, which the graph runs in order.
    Repeated,
    /// Level 2: only the net effect of many statements.
    Folded,
}

pub type Records = Vec<Arc<[Value]>>;

pub struct Write {
    pub query: Arc<str>,
    pub parameters: Map,
    pub answer: Answer,
}

/// What a write's result is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Ignored,
    Records,
    /// The write runs a transaction's statements from the one with this index on. Each row names
    /// one that was unmatched, counted from there.
    Unmatched(usize),
}

impl Query {
    /// The best level for this text and, if there is a better one, what is in the way.
    pub fn rating(&self, dialect: Dialect) -> (Level, Option<String>) {
        match (&self.program, self.body(dialect)) {
            (Ok(_), _) => (Level::Folded, None),
            (Err(obstacle), Ok(_)) => (Level::Repeated, Some(obstacle.clone())),
            (Err(obstacle), Err(other)) => {
                (Level::Singly, Some(format!("{obstacle}. It cannot get level 1 either: {other}")))
            }
        }
    }
}

impl Statement {
    /// Lets the graph refuse a text that it will not get as it is.
    pub(super) fn explain(&self, dialect: Dialect) -> Write {
        let write = self.write();
        Write { query: dialect.planned_once(&format!("EXPLAIN {}", write.query)), ..write }
    }

    /// At level 0, as the statement with this index in its transaction.
    pub fn checked_write(&self, index: usize) -> Write {
        match self.query().checked.clone() {
            Some(query) => Write { query, answer: Answer::Unmatched(index), ..self.write() },
            None => self.write(),
        }
    }

    fn write(&self) -> Write {
        let query = self.query();
        let given = query.parameters.iter().cloned().zip(self.values.iter().cloned());
        Write {
            query: query.printed.text.clone(),
            parameters: given.chain(query.printed.strings.iter().cloned()).collect(),
            answer: Answer::Ignored,
        }
    }
}

/// Cuts a transaction's statements into segments, each with the level to try. With no `level`
/// given, that is the quickest.
pub fn segments(
    statements: &[Statement],
    dialect: Dialect,
    level: Option<Level>,
) -> Vec<(&[Statement], Level)> {
    let most = level.unwrap_or(Level::Folded);
    let folds = |statement: &Statement| most == Level::Folded && statement.query().program.is_ok();
    let unfolded = if most == Level::Singly { most } else { Level::Repeated };
    let pays = |run: &[Statement]| {
        let [all, single] = WORTH_A_FOLD;
        run.len() >= all
            || run.iter().filter(|statement| statement.query().body(dialect).is_err()).count()
                >= single
    };
    let mut segments = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for run in statements.chunk_by(|a, b| folds(a) == folds(b)) {
        if folds(&run[0]) && (level.is_some() || pays(run)) {
            segments.extend([(&statements[start..end], unfolded), (run, Level::Folded)]);
            start = end + run.len();
        }
        end += run.len();
    }
    segments.push((&statements[start..], unfolded));
    segments.retain(|(statements, _)| !statements.is_empty());
    segments
}
