//! The first stage: turns a statement into a program, or says why it cannot be folded.

mod pattern;
pub mod program;
mod scope;

use self::program::{Change, Program, Step};
use self::scope::{Compiled, Scope};
use crate::ast::{
    Assignment, Clause, Expr, Operator, Parameters, Pattern, Projection, without_result,
};
use crate::parser::Parsed;
use crate::unmatched::{Analysed, Matches, Role, Split};

/// Running a program takes a stack frame for each step.
const MOST_STEPS: usize = 250;

struct Compiler<'a> {
    scope: Scope<'a>,
    steps: usize,
}

pub fn compile(parsed: &Parsed, matches: &Matches, parameters: &Parameters) -> Compiled<Program> {
    let [clauses] = &parsed.query.parts[..] else {
        return Err("it has a UNION; return each part as a statement of its own".into());
    };
    if !clauses.iter().any(Clause::writes) {
        return Err("it writes nothing".into());
    }
    if !parsed.notes.dynamic_labels.is_empty() {
        return Err("it has a dynamic label or type; write that into the text".into());
    }
    let scope = Scope::new(&parsed.notes.variables, parameters);
    let mut compiler = Compiler { scope, steps: 0 };
    let steps = compiler.clauses(without_result(clauses), &matches.clauses)?;
    let Scope { registers, shapes, rel_types, uses_calendar, .. } = compiler.scope;
    Ok(Program { steps, registers, shapes, rel_types, uses_calendar })
}

impl Compiler<'_> {
    /// `analysed` has an entry for each clause, or is empty inside a FOREACH.
    fn clauses(&mut self, clauses: &[Clause], analysed: &[Analysed]) -> Compiled<Vec<Step>> {
        let mut steps = Vec::new();
        let mut bit = 1;
        for (index, clause) in clauses.iter().enumerate() {
            let more = match (clause, analysed.get(index).map(|analysed| &analysed.role)) {
                (Clause::Match { patterns, filter, .. }, Some(Role::Match(split))) => {
                    bit <<= 1;
                    self.checked_search(patterns, filter, split.as_ref(), bit)?
                }
                _ => self.clause(clause)?,
            };
            self.steps += more.len();
            if self.steps > MOST_STEPS {
                return Err(format!("it has more than {MOST_STEPS} steps; split it up"));
            }
            steps.extend(more);
        }
        Ok(steps)
    }

    fn checked_search(
        &mut self,
        patterns: &[Pattern],
        filter: &Option<Expr>,
        split: Option<&Split>,
        bit: u128,
    ) -> Compiled<Vec<Step>> {
        let keys = split.map(|split| split.keys.iter().map(|key| key.value.clone()).collect());
        let keys = keys.map(|keys| Expr::Operation(Operator::And, keys)).or(filter.clone());
        let mut steps = vec![Step::Enter(bit)];
        steps.extend(self.scope.search(patterns, &keys)?);
        steps.push(Step::Leave(bit));
        for condition in split.iter().flat_map(|split| &split.filters) {
            steps.push(Step::Filter(self.scope.term(&condition.value)?));
        }
        Ok(steps)
    }

    fn clause(&mut self, clause: &Clause) -> Compiled<Vec<Step>> {
        Ok(match clause {
            Clause::Match { optional: false, patterns, filter } => {
                self.scope.search(patterns, filter)?
            }
            Clause::Match { patterns, filter, .. } => {
                let found = self.scope.register();
                let mut steps = self.scope.search(patterns, filter)?;
                steps.push(Step::Found(found));
                let registers = found..self.scope.registers;
                steps.insert(0, Step::Optional { length: steps.len(), found, registers });
                steps
            }
            Clause::Merge { pattern, on_create, on_match } => {
                let subject = self.scope.merged(pattern)?;
                let on_create = self.changes(on_create)?;
                let on_match = self.changes(on_match)?;
                vec![Step::Merge { subject, on_create, on_match }]
            }
            Clause::Create(patterns) => self.scope.creation(patterns)?,
            Clause::Set(assignments) => {
                self.changes(assignments)?.into_iter().map(Step::Set).collect()
            }
            Clause::Delete { detach, targets } => {
                let step = |target| {
                    Ok(Step::Delete { target: self.scope.entity(target)?, detach: *detach })
                };
                targets.iter().map(step).collect::<Compiled<_>>()?
            }
            Clause::Unwind { list, variable } => {
                let list = self.scope.term(list)?;
                vec![Step::Unwind(self.scope.bind_value(*variable), list)]
            }
            Clause::Foreach { variable, list, body } => {
                let list = self.scope.term(list)?;
                let outer = self.scope.bindings.clone();
                let step =
                    Step::Foreach(self.scope.bind_value(*variable), list, self.clauses(body, &[])?);
                self.scope.bindings = outer;
                vec![step]
            }

            Clause::Return(_) => {
                return Err("it returns values that no one reads; leave out the RETURN".into());
            }
            Clause::With(projection) => self.projection(projection)?,
            Clause::Finish => Vec::new(),
            Clause::Call { .. } => {
                return Err("it has a CALL subquery; use FOREACH, or return its parts as statements of their own".into());
            }
        })
    }

    fn projection(&mut self, projection: &Projection) -> Compiled<Vec<Step>> {
        let Projection { star, items, order, limit, filter, .. } = projection;
        if projection.distinct
            || projection.skip.is_some()
            || limit.as_ref().is_some_and(|limit| *limit != Expr::Literal(1.into()))
        {
            return Err(
                "a WITH has DISTINCT, SKIP or a LIMIT other than 1; do that in the transform"
                    .into(),
            );
        }
        if !order.is_empty() {
            return Err("a WITH has ORDER BY; sort in the transform".into());
        }
        let mut steps = Vec::new();
        let mut named = Vec::new();
        for (value, variable) in items {
            let (binding, step) = self.scope.name(value)?;
            steps.extend(step.map(|(register, term)| Step::Let(register, term)));
            named.push((*variable, binding));
        }
        steps.extend(limit.as_ref().map(|_| Step::Single));
        // The WHERE still sees what the WITH drops.
        self.scope.bindings.extend(named.clone());
        steps.extend(
            filter.as_ref().map(|filter| self.scope.term(filter)).transpose()?.map(Step::Filter),
        );
        if !star {
            self.scope.bindings = named.into_iter().collect();
        }
        Ok(steps)
    }

    fn changes(&mut self, assignments: &[Assignment]) -> Compiled<Vec<Change>> {
        let change = |assignment: &Assignment| {
            Ok(match assignment {
                Assignment::Properties { target, values } => {
                    let values = self.scope.terms(values)?;
                    // Graphs differ in whether it would see the old value or the new.
                    for (place, (key, _)) in values.iter().enumerate() {
                        if values[place + 1..].iter().any(|(_, later)| later.may_read(key)) {
                            return Err(format!(
                                "one SET writes `{key}` and then reads it; use a SET for each, or read it first in a WITH"
                            ));
                        }
                    }
                    Change::Properties(self.scope.entity(target)?, values)
                }
                Assignment::Map { target, map, replace } => Change::Map {
                    target: self.scope.entity(target)?,
                    map: self.scope.term(map)?,
                    replace: *replace,
                },
                Assignment::Labels { target, labels, add, .. } => Change::Labels {
                    target: self.scope.entity(target)?,
                    labels: labels.clone(),
                    add: *add,
                },
            })
        };
        assignments.iter().map(change).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::QueryCache;

    /// The shapes and relationship types that a statement looks up, or why it does not fold.
    fn looked_up(statement: &str) -> Result<String, String> {
        let template = QueryCache::default().exact(statement).unwrap();
        let program = template.query().program.as_ref().map_err(String::clone)?;
        let shapes = program.shapes.iter().map(ToString::to_string);
        let rel_types = program.rel_types.iter().map(|name| format!("[:{name}]"));
        Ok(shapes.chain(rel_types).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn statements_that_find_their_nodes_by_key_fold() {
        for (statement, expected) in [
            ("CREATE (:A {id: $a})-[:R]->(:B)", ""),
            ("MERGE (n:A {id: $a}) ON MATCH SET n.hits = n.hits + 1", ":A(id)"),
            ("MERGE (n:B:A {y: $y, x: $x}) SET n += $row", ":A:B(x, y)"),
            ("MATCH (n:A) WHERE n.id = $a DETACH DELETE n", ":A(id)"),
            ("OPTIONAL MATCH (n:A {id: $a}) SET n:Seen", ":A(id)"),
            ("UNWIND $ids AS id MERGE (:A {id: id})", ":A(id)"),
            ("FOREACH (id IN $ids | MERGE (:A {id: id}))", ":A(id)"),
            ("MERGE (a:A {id: $a}) MERGE (b:A {id: $b}) MERGE (a)-[:R]->(b)", ":A(id) [:R]"),
            ("MATCH (:A {id: $a})-[r:R]->(:B {id: $b}) DELETE r", ":A(id) :B(id) [:R]"),
        ] {
            assert_eq!(looked_up(statement).as_deref(), Ok(expected), "{statement}");
        }
    }

    #[test]
    fn other_statements_say_why_they_do_not_fold() {
        let long = "CREATE (:A) ".repeat(251);
        for (statement, expected) in [
            ("MATCH (n:A) SET n.v = 1", "searches for (n:A) without a key"),
            ("MERGE (a:A {id: $a}) MERGE (a)-[:R]->(:B {id: $b})", "merges a whole path"),
            ("MATCH (:A {id: 1})-[r]->(:A {id: 2}) DELETE r", "not exactly one type"),
            ("CREATE p = (:A)-[:R]->(:B)", "names a path"),
            ("MERGE (n:A {id: 1}) SET n.a = 1, n.b = n.a", "writes `a` and then reads it"),
            ("MERGE (n:A {id: 1}) SET n.v = id(n)", "only the graph can work out"),
            ("MERGE (n:A {id: 1}) SET n.v = keys(n)", "reads a whole node"),
            ("CREATE (:A {v: sin($x)})", "uses sin()"),
            ("UNWIND $xs AS x WITH count(x) AS c CREATE (:A {v: c})", "aggregates with count()"),
            ("UNWIND $xs AS x WITH DISTINCT x CREATE (:A {v: x})", "has DISTINCT"),
            ("UNWIND $xs AS x WITH x ORDER BY x CREATE (:A {v: x})", "has ORDER BY"),
            ("CALL { CREATE (:A) } CREATE (:B)", "has a CALL subquery"),
            (&long, "more than 250 steps"),
        ] {
            let reason = looked_up(statement).expect_err(statement);
            assert!(reason.contains(expected), "{statement}: {reason}");
        }
    }
}
