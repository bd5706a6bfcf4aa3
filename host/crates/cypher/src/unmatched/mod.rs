//! Finds the MATCH clauses of a statement that cost a write when they find nothing.
//!
//! A statement is unmatched if rows reach such a clause and none leaves it. A WHERE that only
//! filters what was found by its key does not count, as in
//! `MATCH (n:Bike {id: $id}) WHERE n.version < $version SET ...`. Every level goes by this one
//! analysis: level 2 watches the rows itself, and the others have the graph count them.

mod count;

use std::ops::Range;

use indexmap::IndexSet;

pub(super) use self::count::{Form, UNMATCHED};
use super::ast::{Clause, Expr, Operator, Pattern, Projection, Variable};
use super::parser::{Notes, Parsed};
use super::{Token, built_in};

const MOST_CLAUSES: usize = 1000;

/// A statement's clauses, in order. There are none if no MATCH is checked.
#[derive(Default)]
pub(super) struct Matches {
    pub clauses: Vec<Analysed>,
    /// Why some MATCH that can cost a write is not checked.
    pub obstacle: Option<&'static str>,
}

pub(super) struct Analysed {
    pub role: Role,
    tokens: Range<usize>,
    /// The variables that it gets. Nothing where they are not known.
    scope: Option<IndexSet<Variable>>,
}

pub(super) enum Role {
    /// A MATCH that is checked. Where its WHERE also filters, that is given in two parts.
    Match(Option<Split>),
    /// The clause may drop all its rows, or make a row where there was none.
    Filters,
    KeepsRows,
}

pub(super) struct Split {
    /// The token of the WHERE.
    start: usize,
    /// The variables after the MATCH.
    scope: IndexSet<Variable>,
    /// The conditions by which the MATCH finds its nodes.
    pub keys: Vec<Condition>,
    pub filters: Vec<Condition>,
}

pub(super) struct Condition {
    pub value: Expr,
    tokens: Range<usize>,
}

impl Matches {
    pub fn of(tokens: &[Token], Parsed { query, notes }: &Parsed) -> Self {
        let unchecked = |obstacle| Self { clauses: Vec::new(), obstacle };
        let clauses = &query.parts[0];
        if notes.is_composed || query.parts.len() > 1 {
            let has_match = |(token, is_keyword): (&Token, &bool)| *is_keyword && token.is("MATCH");
            let can_miss = notes.writes && tokens.iter().zip(&notes.is_keyword).any(has_match);
            return unchecked(can_miss.then_some("UNION, NEXT, WHEN or braces join its parts"));
        }
        let ends = notes.clause_starts.iter().skip(1).copied().chain([tokens.len()]);
        let ranges: Vec<_> =
            notes.clause_starts.iter().zip(ends).map(|(at, end)| *at..end).collect();
        // The tree has a WITH in the place of a procedure's call.
        let is_procedure = |index: usize| {
            let start = &tokens[ranges[index].start];
            matches!(clauses[index], Clause::With(_)) && (start.is("CALL") || start.is("OPTIONAL"))
        };
        let (is_checked, is_in_subquery) = costly_matches(clauses, false, &is_procedure);
        let mut matches = unchecked(is_in_subquery.then_some("its MATCH is in a CALL subquery"));
        let last = clauses.len() - 1;
        let is_whole = matches!(clauses[last], Clause::Return(_) | Clause::Finish)
            || clauses[last].is_update()
            || is_procedure(last);
        if !is_checked.contains(&true) || !is_whole {
            return matches;
        }
        // Each clause keeps its variables, which takes quadratic memory.
        if clauses.len() > MOST_CLAUSES {
            return unchecked(Some("it has too many clauses"));
        }
        let first_gap = notes.unsupported.as_ref().map_or(usize::MAX, |gap| gap.offset);
        let mut scope = Some(IndexSet::new());
        for (index, clause) in clauses.iter().enumerate() {
            let range = ranges[index].clone();
            let role = match clause {
                Clause::Match { patterns, filter, .. } if is_checked[index] => {
                    let has_gap = first_gap < tokens[range.end - 1].end();
                    let parts = scope.as_ref().zip(filter.as_ref()).filter(|_| !has_gap);
                    Role::Match(parts.and_then(|(bound, filter)| {
                        split(patterns, filter, bound, range.end, notes)
                    }))
                }
                _ if is_procedure(index) || may_filter(clause) => Role::Filters,
                _ => Role::KeepsRows,
            };
            let is_before_gap = tokens[range.end - 1].end() <= first_gap;
            let after = scope.clone().filter(|_| is_before_gap).and_then(|old| bind(clause, old));
            let scope = std::mem::replace(&mut scope, after);
            matches.clauses.push(Analysed { role, tokens: range, scope });
        }
        if !matches.can_count() {
            return unchecked(Some(
                "it has Cypher between whose clauses the rows cannot be counted",
            ));
        }
        matches
    }
}

/// For each clause, whether it is a MATCH on which a later write depends; and whether a subquery
/// has one. A delete of what is not there is no loss, so deletes do not count.
fn costly_matches(
    clauses: &[Clause],
    mut writes_later: bool,
    is_procedure: &dyn Fn(usize) -> bool,
) -> (Vec<bool>, bool) {
    let mut is_costly = vec![false; clauses.len()];
    let mut is_in_subquery = false;
    for (index, clause) in clauses.iter().enumerate().rev() {
        match clause {
            Clause::Match { optional: false, .. } => is_costly[index] = writes_later,
            Clause::With(projection) | Clause::Return(projection) => {
                writes_later &= !always_gives_a_row(projection);
            }
            Clause::Call { query, .. } => {
                for part in &query.parts {
                    let passes_rows = writes_later && !clause.is_update();
                    let (own, deeper) = costly_matches(part, passes_rows, &|_| false);
                    is_in_subquery |= deeper || own.contains(&true);
                }
            }
            _ => {}
        }
        writes_later |= is_procedure(index) || adds_or_changes(clause);
    }
    (is_costly, is_in_subquery)
}

fn adds_or_changes(clause: &Clause) -> bool {
    match clause {
        Clause::Foreach { body, .. } => body.iter().any(adds_or_changes),
        Clause::Call { query, .. } => query.parts.iter().flatten().any(adds_or_changes),
        other => matches!(other, Clause::Create(_) | Clause::Merge { .. } | Clause::Set(_)),
    }
}

fn may_filter(clause: &Clause) -> bool {
    match clause {
        Clause::Match { optional, .. } => !optional,
        Clause::Unwind { .. } => true,
        Clause::Call { .. } => !clause.is_update(),
        Clause::With(projection) | Clause::Return(projection) => {
            let Projection { filter, skip, limit, .. } = projection;
            let keeps_a_row =
                |limit: &Expr| matches!(limit, Expr::Literal(count) if count.as_int() > Some(0));
            filter.is_some()
                || skip.is_some()
                || !limit.as_ref().is_none_or(keeps_a_row)
                || only_aggregates(projection, &|name| match name.rsplit_once('.') {
                    Some((_, last_part)) => built_in::may_aggregate(last_part, true),
                    None => built_in::may_aggregate(name, false),
                })
        }
        _ => false,
    }
}

fn always_gives_a_row(projection: &Projection) -> bool {
    only_aggregates(projection, &|name| built_in::may_aggregate(name, false))
}

fn only_aggregates(projection: &Projection, is_aggregate: &dyn Fn(&str) -> bool) -> bool {
    fn has(value: &mut Expr, is_aggregate: &dyn Fn(&str) -> bool) -> bool {
        matches!(value, Expr::Function { name, .. } if is_aggregate(name))
            || value.operands_mut().into_iter().any(|operand| has(operand, is_aggregate))
    }
    !projection.star
        && projection.items.iter().all(|(value, _)| has(&mut value.clone(), is_aggregate))
}

/// The variables after a clause, if they are known.
fn bind(clause: &Clause, mut scope: IndexSet<Variable>) -> Option<IndexSet<Variable>> {
    let names =
        |projection: &Projection| Vec::from_iter(projection.items.iter().map(|item| item.1));
    match clause {
        Clause::Match { patterns, .. } | Clause::Create(patterns) => {
            scope.extend(patterns.iter().flat_map(Pattern::variables));
        }
        Clause::Merge { pattern, .. } => scope.extend(pattern.variables()),
        Clause::Unwind { variable, .. } => _ = scope.insert(*variable),
        Clause::With(projection) => {
            scope.retain(|_| projection.star);
            scope.extend(names(projection));
        }
        Clause::Call { query, .. } => match query.returned() {
            Some(projection) if projection.star => return None,
            returned => scope.extend(returned.into_iter().flat_map(names)),
        },
        _ => {}
    }
    Some(scope)
}

/// Splits a WHERE into keys and filters. `None` if all of it is part of the search. `end` is the
/// token after the clause.
fn split(
    patterns: &[Pattern],
    mut filter: &Expr,
    bound: &IndexSet<Variable>,
    mut end: usize,
    notes: &Notes,
) -> Option<Split> {
    let starts = notes.condition_starts.get(&(end - 1))?;
    if patterns.iter().map(|pattern| pattern.nodes.len()).sum::<usize>() > MOST_CLAUSES {
        return None;
    }
    let mut conditions = Vec::new();
    for start in starts.iter().rev() {
        let mut value = filter;
        if let (Expr::Operation(Operator::And, sides), true) = (filter, *start != starts[0]) {
            filter = &sides[0];
            value = &sides[1];
        }
        conditions.insert(0, Condition { value: value.clone(), tokens: start + 1..end });
        end = *start;
    }
    let is_known = |variable: Option<Variable>| variable.is_some_and(|it| bound.contains(&it));
    let keyless = |pattern: &Pattern| {
        let nodes = pattern.nodes.iter().filter(|node| node.properties.is_empty());
        Vec::from_iter(nodes.filter(|node| !is_known(node.variable)).map(|node| node.variable))
    };
    let finds_part_of = |pattern: &Pattern, condition: &Condition| {
        let identifies = |side: &Expr| match side {
            Expr::Property(subject, _) => {
                matches!(**subject, Expr::Variable(it) if keyless(pattern).contains(&Some(it)))
            }
            Expr::Function { name, arguments, .. } if name == "id" || name == "elementid" => {
                pattern.variables().any(|it| arguments[..] == [Expr::Variable(it)])
            }
            _ => false,
        };
        condition.value.conjuncts().into_iter().any(|part| match part {
            Expr::Operation(Operator::In, sides) => identifies(&sides[0]),
            _ => part.equated().any(|(side, _)| identifies(side)),
        })
    };
    let (keys, filters): (Vec<_>, Vec<_>) = conditions
        .into_iter()
        .partition(|condition| patterns.iter().any(|pattern| finds_part_of(pattern, condition)));
    let has_key = |pattern: &Pattern| {
        keyless(pattern).len() < pattern.nodes.len()
            || keys.iter().any(|key| finds_part_of(pattern, key))
    };
    (!filters.is_empty() && patterns.iter().all(has_key)).then_some(Split {
        start: starts[0],
        scope: bound.iter().copied().chain(patterns.iter().flat_map(Pattern::variables)).collect(),
        keys,
        filters,
    })
}

#[cfg(test)]
mod tests {
    use crate::QueryCache;
    use crate::value::Map;

    /// Into how many subqueries level 0 cuts a statement that it checks, and what it cannot check.
    fn analyse(statement: &str) -> (Option<usize>, bool) {
        let statement = QueryCache::default().exact(statement).unwrap().fill(&Map::default(), None);
        let query = statement.unwrap().query().clone();
        let cuts = query.checked.as_ref().map(|text| text.matches("RETURN collect({").count());
        (cuts, query.unchecked_match.is_some())
    }

    #[test]
    fn a_match_is_checked_where_a_write_depends_on_it() {
        for (statement, subqueries, has_obstacle) in [
            ("MATCH (a:A {id: 1}) SET a.x = 1", Some(0), false),
            (
                "MATCH (a:A), (b:B) WHERE a.id = 1 AND b.id IN [2] MERGE (a)-[:R]->(b)",
                Some(0),
                false,
            ),
            ("MATCH (a:A) WHERE a.x > 1 SET a.x = 1 RETURN a.x", Some(0), false),
            ("MATCH (a:A {id: 1}) WITH a LIMIT 1 SET a.x = 1", Some(0), false),
            ("MATCH (a:A {id: 1}) WHERE a.x < 1 SET a.x = 1", Some(2), false),
            (
                "UNWIND [1] AS id MATCH (a:A {id: id}) WITH a WHERE a.x < 1 SET a.x = 1",
                Some(3),
                false,
            ),
            ("MATCH (a:A {id: 1}) DETACH DELETE a", None, false),
            ("OPTIONAL MATCH (a:A {id: 1}) SET a.x = 1", None, false),
            ("MERGE (a:A {id: 1}) WITH a MATCH (a)-[r]->() DELETE r", None, false),
            ("MATCH (a:A) WITH count(a) AS n CREATE (:Total {n: n})", None, false),
            ("CALL { MATCH (a:A) RETURN count(a) AS n } CREATE (:Total {n: n})", None, false),
            ("CALL { MATCH (a:A {id: 1}) SET a.x = 1 }", None, true),
            ("MATCH (a:A) SET a.x = 1 UNION MATCH (b:B) SET b.x = 1", None, true),
            ("MATCH ((a:A)-->(b)){1,2} UNWIND a AS x SET x.y = 1", None, true),
        ] {
            assert_eq!(analyse(statement), (subqueries, has_obstacle), "{statement}");
        }
    }
}
