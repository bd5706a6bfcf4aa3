//! Which level each of a stream's statements gets, and why not a better one.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::cypher::{Level, Plan, Rating};
use crate::limits;

#[derive(Clone, serde::Serialize, utoipa::ToSchema)]
pub struct StatementPlan {
    /// As the transform wrote it. Of texts that differ only in their values, the first.
    pub statement: String,
    /// The level that most of its statements get. 0: each is sent by itself.
    /// 1: many share a write. 2: only their net effect is sent.
    pub level: u8,
    /// What is in the way of a better level, always or at times.
    pub reason: Option<String>,
}

/// The latest texts.
#[derive(Default)]
pub struct Plans(IndexMap<Arc<str>, (Level, Option<String>)>);

impl Plans {
    pub fn note(&mut self, plan: &Plan) {
        for Rating { query, level, reason } in plan.ratings().take(limits::SHOWN_PLANS) {
            if self.0.len() == limits::SHOWN_PLANS && !self.0.contains_key(&query.source) {
                self.0.shift_remove_index(0);
            }
            let noted = self.0.entry(query.source.clone()).or_insert((level, None));
            // Why some statements once went down a level stays in sight.
            if level != noted.0 || reason.is_some() {
                *noted = (level, reason);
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
