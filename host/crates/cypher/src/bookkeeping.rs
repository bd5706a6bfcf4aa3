//! Keeps checkpoints out of the reach of users' statements.
//!
//! A bookkeeping node has reserved labels and keys, and no relationship. So only a pattern such
//! as `MATCH (n)`, or a label that is worked out as the statement runs, can find one. The first
//! gets a filter, and the second a check.

use super::parser::{Notes, OpenMatch};
use super::{Token, quote};

const PREFIX: &str = "_Sluicebox";

pub(super) fn is_reserved(name: &str) -> bool {
    name.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
}

/// Whether it is a statement about the bookkeeping itself.
pub fn names_bookkeeping(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is_name() && is_reserved(&token.name()))
}

/// Texts to print, each with the index of the token that it follows. Where several follow one
/// token, they are in the order to print them.
pub(super) fn guards(notes: &Notes) -> Vec<(usize, String)> {
    let mut guards = Vec::new();
    notes.open_matches.iter().for_each(|open| filter(open, notes, &mut guards));
    for &(open, close) in &notes.dynamic_labels {
        let is_reserved = format!("toLower({PREFIX}) STARTS WITH toLower('{PREFIX}')");
        // Cypher cannot raise an error, but this is no date, and the graph's error quotes it.
        let failure = format!("toString(date({PREFIX} + ' is a reserved label'))");
        guards.push((open, format!("[{PREFIX} IN [] + (")));
        guards.push((
            close - 1,
            format!(") | CASE WHEN {is_reserved} THEN {failure} ELSE {PREFIX} END]"),
        ));
    }
    guards
}

fn filter(open: &OpenMatch, notes: &Notes, guards: &mut Vec<(usize, String)>) {
    let mut conditions = Vec::new();
    for node in &open.nodes {
        let variable = match node.variable {
            Some(variable) => quote(&notes.variables[variable]).to_string(),
            None => {
                let variable = format!("{PREFIX}{}", node.start);
                guards.push((node.start, format!("{variable} ")));
                variable
            }
        };
        conditions.push(format!("(NOT {variable}:{PREFIX})"));
    }
    let conditions = conditions.join(" AND ");
    match open.filter {
        Some(filter) => {
            guards.push((filter, format!(" {conditions} AND (")));
            guards.push((open.last, ")".into()));
        }
        None => guards.push((open.last, format!(" WHERE {conditions} "))),
    }
}
