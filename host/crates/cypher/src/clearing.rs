//! Keeps Neo4j from finding what the same transaction has deleted.
//!
//! If a transaction writes an indexed property or label of a node and then deletes the node, Neo4j's
//! index still returns it until the commit. A later MERGE of that key then makes nothing. Removing
//! the properties first takes the node out of its indexes, so `DELETE n` is printed with a
//! `SET n = {}` before it. A parameter turns that on, as no other graph needs it.

use super::parser::Notes;
use super::{Token, Write, quote};
use crate::value::Value;

/// An empty list, or a list of one item.
pub(super) const PARAMETER: &str = "_sluicebox_clears";

/// Clauses to print, each with the index of the token that it goes before.
pub(super) fn clauses(tokens: &[Token], notes: &Notes) -> Vec<(usize, String)> {
    // A path has no properties to set, and any variable may have been given one.
    if notes.deleted_variables.is_empty() || notes.names_a_path {
        return Vec::new();
    }
    let last_reads =
        tokens.windows(2).enumerate().filter(|(_, pair)| pair[0].is_name() && pair[1].is("."));
    let last_reads: foldhash::HashMap<_, _> =
        last_reads.map(|(at, pair)| (pair[0].name(), at)).collect();
    let clause = |&(at, variable): &(usize, usize)| {
        let name = &notes.variables[variable];
        // Neo4j may answer a later read from what it has cached, and that must stay as it is.
        last_reads.get(name.as_str()).is_none_or(|read| *read < at).then(|| {
            (at, format!("FOREACH (_sluicebox_once IN ${PARAMETER} | SET {} = {{}}) ", quote(name)))
        })
    };
    notes.deleted_variables.iter().filter_map(clause).collect()
}

impl Write {
    pub(super) fn turn_clearing_on(&mut self) {
        if self.parameters.get(PARAMETER).is_some() {
            let on = (PARAMETER.into(), Value::from(vec![true.into()]));
            self.parameters = self.parameters.iter().cloned().chain([on]).collect();
        }
    }
}
