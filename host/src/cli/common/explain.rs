//! `sluicebox test --explain`: which level each statement gets, and why not a better one.

use anyhow::Result;
use indexmap::IndexSet;
use serde_json::Value as Json;

use super::output;
use crate::cypher::{self, Dialect, Fold, Level, Plan, Schema, Segment, Statement};
use crate::limits;
use crate::stream::Plans;
use crate::text::printable;

/// The embedded graph gives every statement the same level as this does.
const DIALECT: Dialect = Dialect::Neo4j;

/// Plans statements in transactions as large as a stream's, for a graph that is empty.
#[derive(Default)]
pub struct Explanation {
    plans: Plans,
    indexes: IndexSet<String>,
    transaction: Vec<Statement>,
    weight: usize,
}

impl Explanation {
    pub fn add(&mut self, statements: Vec<Statement>) {
        self.weight += cypher::weight(&statements);
        self.transaction.extend(statements);
        if self.weight >= limits::TRANSACTION_BYTES
            || self.transaction.len() >= limits::UNFOLDED_MESSAGES
        {
            self.plan();
        }
    }

    pub fn print(mut self, json: bool) -> Result<()> {
        self.plan();
        let indexes = Vec::from_iter(self.indexes);
        let explanation = serde_json::json!({"statements": self.plans.list(), "indexes": indexes});
        if json {
            return output::line(explanation);
        }
        print_plans(&explanation["statements"])?;
        print_indexes("Neo4j needs these constraints and indexes", &explanation["indexes"])
    }

    fn plan(&mut self) {
        let statements = std::mem::take(&mut self.transaction);
        let schema = Schema::default();
        self.weight = 0;
        self.indexes.extend(schema.missing(&statements).iter().map(|index| index.script(DIALECT)));
        self.indexes.truncate(limits::NOTICED_INDEXES);
        let mut plan = Plan::new(&statements, DIALECT, &schema, None);
        // A short sample is rehearsed too, as a stream with a backlog would fold it.
        let mut rehearsal = Plan::new(&statements, DIALECT, &schema, Some(Level::Folded));
        let mut start = 0;
        while let Some(Segment { range, level }) = rehearsal.segment_at(start) {
            let mut fold = (level == Level::Folded)
                .then(|| Fold::new(&statements[range.clone()], &schema, DIALECT, None));
            match fold.as_mut().map_or(Ok(()), Fold::rehearse) {
                Ok(()) => start = range.end,
                Err(unfolded) => {
                    plan.give_up(range.clone(), &unfolded);
                    rehearsal.give_up(range, &unfolded);
                }
            }
        }
        self.plans.note(&plan);
    }
}

/// A list of `StatementPlan`s.
pub fn print_plans(plans: &Json) -> Result<()> {
    for plan in plans.as_array().into_iter().flatten() {
        let meaning = match plan["level"].as_u64() {
            Some(2) => "only the net effect is sent",
            Some(1) => "many share one write",
            _ => "each is sent by itself",
        };
        let text = |key| printable::block(&output::plain(&plan[key]));
        output::line(format_args!(
            "Level {} ({meaning}):\n  {}",
            plan["level"],
            text("statement")
        ))?;
        if !plan["reason"].is_null() {
            let lead = if plan["level"] == 2 { "But" } else { "Not level 2, as" };
            output::line(format_args!("  // {lead} {}.", text("reason")))?;
        }
    }
    Ok(())
}

/// A list of commands, under a heading if there are any.
pub fn print_indexes(heading: &str, commands: &Json) -> Result<()> {
    for (number, command) in commands.as_array().into_iter().flatten().enumerate() {
        if number == 0 {
            output::line(format_args!("{heading}:"))?;
        }
        output::line(format_args!("  {};", printable::block(&output::plain(command))))?;
    }
    Ok(())
}
