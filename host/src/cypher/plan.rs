//! The three levels at which statements are sent. At each, the graph ends as it would have after
//! running them one by one.

use std::sync::Arc;

use super::{Query, Statement};
use crate::value::{Map, Value};

/// A fold takes several round trips. They pay from so many statements at level 1, or at level 0.
const WORTH_A_FOLD: [usize; 2] = [200, 20];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, clap::ValueEnum)]
pub enum Level {
    /// Each statement by itself
    #[value(name = "0")]
    Singly,
    /// Many statements in one, which the graph runs in order
    #[value(name = "1")]
    Repeated,
    /// Only the net effect of many statements
    #[value(name = "2")]
    Folded,
}

/// What the graph's Cypher can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// From 5.23 on.
    Neo4j,
    /// It has no `CALL (row) { ... }`.
    EarlierNeo4j,
    Memgraph,
    Embedded,
}

impl Dialect {
    /// Transactions run side by side, under locks, and each read sees the latest commit.
    pub fn is_neo4j(self) -> bool {
        matches!(self, Self::Neo4j | Self::EarlierNeo4j)
    }

    /// For a statement whose best plan does not depend on the graph's size. Neo4j would plan it
    /// again as the graph grows, which takes as long as a few thousand messages.
    pub fn planned_once(self, text: &str) -> Arc<str> {
        if self.is_neo4j() { format!("CYPHER replan=skip {text}").into() } else { text.into() }
    }
}

pub type Records = Vec<Arc<[Value]>>;

pub struct Write {
    pub query: Arc<str>,
    pub parameters: Map,
    /// Whether anyone reads its result.
    pub returns: bool,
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

    /// At level 0.
    pub fn write(&self) -> Write {
        let query = self.query();
        let given = query.parameters.iter().cloned().zip(self.values.iter().cloned());
        Write {
            query: query.printed.text.clone(),
            parameters: given.chain(query.printed.strings.iter().cloned()).collect(),
            returns: false,
        }
    }
}

/// Cuts a transaction's statements into stretches, each with the level to try. With no `level`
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
        // Only a fold can count the statements that find nothing.
        let can_miss = |statement: &Statement| {
            statement.query().program.as_ref().is_ok_and(|program| program.can_miss)
        };
        run.len() >= all
            || run.iter().any(can_miss)
            || run.iter().filter(|statement| statement.query().body(dialect).is_err()).count()
                >= single
    };
    let (mut segments, mut start, mut end) = (Vec::new(), 0, 0);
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
