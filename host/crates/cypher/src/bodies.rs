//! A statement as the body of a level 1 subquery, in each form that a graph may need.

use super::ast::{Parameters, without_result};
use super::memgraph::Names;
use super::parser::Parsed;
use super::print::{Printed, Printer};
use super::unmatched::{Form, Matches, UNMATCHED};
use super::{Dialect, Kind, Token};

/// The policy reserves the name, so no statement uses it.
pub(super) const ROW: &str = "_sluicebox_row";

#[derive(Debug)]
pub(super) struct Bodies {
    scoped: Body,
    /// The body for `CALL { WITH row ... }`, where each later WITH has to pass the row on.
    importing: Option<Body>,
    /// The names that the statement searches by and sets, if Memgraph can run it at level 1.
    pub memgraph: Option<Names>,
}

#[derive(Clone, Debug)]
pub(super) struct Body {
    pub printed: Printed,
    /// Whether the body returns if it was unmatched. Otherwise it returns nothing.
    pub is_checked: bool,
}

impl Bodies {
    /// An error says what is in the way. Only a statement that `is_small` gets a closer look.
    pub(super) fn new(
        printer: &Printer,
        tokens: &[Token],
        Parsed { query, notes }: &Parsed,
        matches: &Matches,
        parameters: &Parameters,
        is_small: bool,
    ) -> Result<Self, &'static str> {
        if notes.is_composed {
            return Err(
                "NEXT, WHEN or braces join its parts; return each as a statement of its own",
            );
        }
        if !notes.procedures.is_empty() {
            return Err("it calls a procedure");
        }
        let [clauses] = &query.parts[..] else {
            return Err("it has a UNION; return each part as a statement of its own");
        };
        let can_analyse = is_small && notes.unsupported.is_none();
        let writing = if can_analyse { without_result(clauses) } else { clauses };
        let has_result = writing.len() < clauses.len();
        let length = match (writing, notes.last_return) {
            _ if notes.fixed_parameter => {
                return Err(
                    "a parameter stands in SKIP, LIMIT, CALL, a WITH with DISTINCT or an aggregate, or for all of a pattern's properties; move it elsewhere",
                );
            }
            _ if notes.reads_clock => {
                return Err("it reads the clock; pass the time as a parameter");
            }
            ([.., last], at) if last.is_update() => {
                at.filter(|_| has_result).unwrap_or(tokens.len())
            }
            _ => return Err("it does not end by writing; leave out what follows the last write"),
        };
        let render = |form, withs: &[usize]| {
            let replace = |index, token: &Token| {
                if token.kind == Kind::Parameter {
                    let column = parameters.get_index_of(&*token.name()).unwrap_or_default();
                    return Some(format!(" {ROW}[{column}]"));
                }
                withs.binary_search(&index).is_ok().then(|| format!("WITH {ROW},"))
            };
            let mut printed = printer.print_with(0..length, replace);
            let print = |range| printer.print_with(range, replace).text.to_string();
            let counted = matches.count(length, form, notes, &print);
            if let Some((clauses, condition)) = &counted {
                printed.text = format!("{clauses} RETURN {condition} AS {UNMATCHED}").into();
            }
            Body { printed, is_checked: counted.is_some() }
        };
        let after_merging = &tokens[notes.first_merging_with.unwrap_or(tokens.len())..];
        let keeps_row = after_merging.iter().all(|token| token.kind != Kind::Parameter);
        Ok(Self {
            scoped: render(Form::Scoped(ROW), &[]),
            memgraph: (can_analyse && notes.dynamic_labels.is_empty())
                .then(|| Names::of(writing))
                .flatten(),
            importing: keeps_row.then(|| render(Form::Importing(ROW), &notes.listing_withs)),
        })
    }

    pub(super) fn for_dialect(&self, dialect: Dialect) -> Result<&Body, &'static str> {
        match dialect {
            Dialect::Neo4j | Dialect::Embedded => Ok(&self.scoped),
            Dialect::EarlierNeo4j => self.importing.as_ref().ok_or(
                "a parameter follows a WITH with DISTINCT or an aggregate, which needs Neo4j 5.23 or later",
            ),
            Dialect::Memgraph => self.memgraph.as_ref().map(|_| &self.scoped).ok_or(
                "on Memgraph that takes only CREATE, MERGE, FOREACH, and a SET of named properties that no MERGE goes by",
            ),
        }
    }
}
