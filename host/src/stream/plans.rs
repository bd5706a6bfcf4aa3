//! Which level each of a stream's statements gets, and why not a better one.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::cypher::{self, Dialect, Level, Statement, Unfolded};
use crate::limits;

#[derive(Clone, serde::Serialize, utoipa::ToSchema)]
pub struct StatementPlan {
    /// As the transform wrote it. Of texts that differ only in their values, the first.
    pub statement: String,
    /// 0: each is sent by itself. 1: many share a write. 2: only their net effect is sent.
    pub level: u8,
    /// What is in the way of a better level, always or at times.
    pub reason: Option<String>,
}

/// The latest texts.
#[derive(Default)]
pub struct Plans(IndexMap<Arc<str>, (Level, Option<String>)>);

impl Plans {
    pub fn note(&mut self, statements: &[Statement], dialect: Dialect) {
        for statement in cypher::distinct(statements).take(limits::SHOWN_PLANS) {
            let query = statement.query();
            if !self.0.contains_key(&query.source) {
                if self.0.len() == limits::SHOWN_PLANS {
                    self.0.shift_remove_index(0);
                }
                self.0.insert(query.source.clone(), query.rating(dialect));
            }
        }
    }

    /// For statements that were to be folded together.
    pub fn note_unfolded(
        &mut self,
        statements: &[Statement],
        Unfolded { statement, reason }: &Unfolded,
    ) {
        let query = statement.map(|index| statements[index].query());
        let all = cypher::distinct(statements).map(Statement::query);
        for query in all.filter(|other| query.is_none_or(|query| Arc::ptr_eq(query, other))) {
            if let Some((_, noted)) = self.0.get_mut(&query.source) {
                *noted = Some(format!("some went down a level, because {reason:.500}"));
            }
        }
    }

    pub fn list(&self) -> Vec<StatementPlan> {
        let plan =
            |(source, (level, reason)): (&Arc<str>, &(Level, Option<String>))| StatementPlan {
                statement: format!("{source:.2000}"),
                level: *level as u8,
                reason: reason.clone(),
            };
        self.0.iter().map(plan).collect()
    }
}
