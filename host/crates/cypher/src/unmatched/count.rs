//! Prints a statement so that the graph also says whether it was unmatched.
//!
//! Mostly it is enough to count the rows at the end:
//! `MATCH (a {id: $a}) SET a.x = 1 RETURN count(*) = 0`. Where other clauses can drop rows too, the
//! statement is cut into subqueries on both sides of the MATCH. Each hands its rows to the next in
//! a list, whose size then tells where the rows ran out.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Condition, Matches, Role, Split};
use crate::ast::Variable;
use crate::parser::Notes;
use crate::print::Printer;
use crate::{Token, quote};

/// The column that holds the answer.
pub const UNMATCHED: &str = "_sluicebox_unmatched";
const ITEM: &str = "_sluicebox_item";

/// How a subquery gets the variable that holds level 1's parameters.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// At level 0 there is none.
    Alone,
    /// `CALL (row) { ... }`
    Scoped(&'a str),
    /// `CALL { WITH row ... }`
    Importing(&'a str),
}

/// Clauses between two points at which the rows are counted.
#[derive(Default)]
struct Segment {
    text: String,
    /// The variables that it gets.
    scope: IndexSet<Variable>,
    /// Whether the segment's MATCH clauses are checked, and nothing else in it drops rows.
    is_checked: bool,
    filters: bool,
}

impl Matches {
    pub(super) fn can_count(&self) -> bool {
        self.segments(usize::MAX, &|_| String::new()).is_some()
    }

    /// The text for level 0, which returns the row `[0]` if the statement was unmatched, and
    /// otherwise none.
    pub fn print_alone(
        &self,
        printer: &Printer,
        tokens: &[Token],
        notes: &Notes,
    ) -> Option<Arc<str>> {
        let last = self.clauses.last()?.tokens.start;
        let mut printer = printer.clone();
        printer.name_columns();
        // No one reads the statement's own result, but working it out can fail.
        let is_result = |index, token: &Token| index == last && token.is("RETURN");
        let replace = |index, token: &Token| is_result(index, token).then(|| "WITH".into());
        let end = if tokens[last].is("FINISH") { last } else { tokens.len() };
        let print = |range| printer.print_with(range, replace).text.to_string();
        let (clauses, condition) = self.count(end, Form::Alone, notes, &print)?;
        Some(format!("{clauses} WITH {condition} AS {UNMATCHED} WHERE {UNMATCHED} RETURN 0").into())
    }

    /// The clauses before the token `end`, and what to project after them to learn whether they
    /// were unmatched. Nothing if no MATCH is checked. `print` gives the text of a range of tokens.
    pub fn count(
        &self,
        end: usize,
        form: Form,
        notes: &Notes,
        print: &dyn Fn(Range<usize>) -> String,
    ) -> Option<(String, String)> {
        let segments = self.segments(end, print)?;
        if let [only] = &segments[..] {
            return only.is_checked.then(|| (only.text.clone(), "count(*) = 0".into()));
        }
        let name = |variable: &Variable| quote(&notes.variables[*variable]);
        let mut text = String::new();
        let mut misses = Vec::new();
        for (index, segment) in segments.iter().enumerate() {
            let rows = index.checked_sub(1).map(|before| format!("_sluicebox_rows{before}"));
            let own = format!("_sluicebox_rows{index}");
            let (row, kept) = match form {
                Form::Alone => (None, None),
                Form::Scoped(row) => (Some(row), None),
                Form::Importing(row) => (Some(row), Some(row.to_owned())),
            };
            let imports = Vec::from_iter(row.into_iter().chain(rows.as_deref())).join(", ");
            text += &match form {
                Form::Scoped(_) => format!("CALL ({imports}) {{ "),
                _ if imports.is_empty() => "CALL { ".into(),
                _ => format!("CALL {{ WITH {imports} "),
            };
            if let Some(rows) = &rows {
                let unpack = |variable| format!("{ITEM}.{0} AS {0}", name(variable));
                let items =
                    Vec::from_iter(kept.into_iter().chain(segment.scope.iter().map(unpack)));
                let items = if items.is_empty() { ITEM.into() } else { items.join(", ") };
                text += &format!("UNWIND {rows} AS {ITEM} WITH {items} ");
            }
            let scope = segments.get(index + 1).into_iter().flat_map(|next| &next.scope);
            let entries = Vec::from_iter(scope.map(|variable| format!("{0}: {0}", name(variable))));
            text += &format!(
                "{} RETURN collect({{{}}}) AS {own} }} ",
                segment.text,
                entries.join(", ")
            );
            if segment.is_checked {
                let had_rows =
                    rows.map(|rows| format!("size({rows}) > 0 AND ")).unwrap_or_default();
                misses.push(format!("{had_rows}size({own}) = 0"));
            }
        }
        Some((text, misses.join(" OR ")))
    }

    /// Cuts the statement into segments. `None` if a cut is needed where the variables are not known.
    fn segments(&self, end: usize, print: &dyn Fn(Range<usize>) -> String) -> Option<Vec<Segment>> {
        let all = |conditions: &[Condition]| {
            let each = conditions.iter().map(|it| format!("({})", print(it.tokens.clone())));
            format!(" WHERE {} ", Vec::from_iter(each).join(" AND "))
        };
        let mut segments = Vec::new();
        let mut current = Segment::default();
        for clause in self.clauses.iter().take_while(|clause| clause.tokens.start < end) {
            let is_checked = matches!(clause.role, Role::Match(_));
            let filters = matches!(clause.role, Role::Filters);
            if is_checked && current.filters || filters && current.is_checked {
                let next = Segment { scope: clause.scope.clone()?, ..Segment::default() };
                segments.push(std::mem::replace(&mut current, next));
            }
            current.is_checked |= is_checked;
            current.filters |= filters;
            let Role::Match(Some(Split { start, keys, filters, scope })) = &clause.role else {
                current.text += &print(clause.tokens.clone());
                continue;
            };
            current.text += &print(clause.tokens.start..*start);
            current.text += &if keys.is_empty() { String::new() } else { all(keys) };
            let next = Segment {
                text: all(filters),
                scope: scope.clone(),
                filters: true,
                is_checked: false,
            };
            segments.push(std::mem::replace(&mut current, next));
        }
        segments.push(current);
        Some(segments)
    }
}
