//! The first stage: turns a statement into a program, or says why it cannot be folded.

mod pattern;
pub mod program;
mod projection;
mod scope;

use foldhash::HashMap;

use self::program::{Assigned, Change, Program, Stage, Step};
use self::scope::{Binding, Compiled, Scope};
use crate::ast::{
    Assignment, Clause, Expr, Imports, Operator, Parameters, Pattern, Query, Variable,
    without_result,
};
use crate::parser::Parsed;
use crate::unmatched::{Analysed, Matches, Role, Split};

/// Running a program takes a stack frame for each step.
const MOST_STEPS: usize = 250;

struct Compiler<'a> {
    scope: Scope<'a>,
    /// The variables that the current subquery has imported for good, so that no WITH drops them.
    imported: HashMap<Variable, Binding>,
    assigned: Assigned,
    steps: usize,
    /// Whether the clause at hand only deletes, in a stage of its own.
    is_deleting: bool,
}

/// Stages under construction. Steps go into the last.
struct Stages(Vec<Stage>);

impl Stages {
    fn extend(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.0.last_mut().expect("there is always one").steps.extend(steps);
    }

    /// Makes all rows get this far before any goes on. Returns the stage that ends here.
    fn hold(&mut self) -> &mut Stage {
        self.extend([Step::Hold]);
        self.0.push(Stage::default());
        let [.., ended, _] = &mut self.0[..] else { unreachable!("one was added") };
        ended
    }

    fn steps(&self) -> usize {
        self.0.iter().map(|stage| stage.steps.len()).sum()
    }
}

pub fn compile(parsed: &Parsed, matches: &Matches, parameters: &Parameters) -> Compiled<Program> {
    let clauses = only_part(&parsed.query)?;
    if !clauses.iter().any(Clause::writes) {
        return Err("it writes nothing".into());
    }
    let mut compiler = Compiler {
        scope: Scope::new(&parsed.notes.variables, parameters),
        imported: HashMap::default(),
        assigned: Assigned::default(),
        steps: 0,
        is_deleting: false,
    };
    let stages = compiler.stages(without_result(clauses), &matches.clauses)?;
    let Scope { registers, shapes, rel_types, uses_calendar, has_hops, .. } = compiler.scope;
    let assigned = compiler.assigned.into();
    Ok(Program { stages, registers, shapes, rel_types, uses_calendar, has_hops, assigned })
}

fn only_part(query: &Query) -> Compiled<&[Clause]> {
    match &query.parts[..] {
        [clauses] => Ok(clauses),
        _ => Err("it has a UNION; return each part as a statement of its own".into()),
    }
}

fn only_deletes(clause: &Clause) -> bool {
    match clause {
        Clause::Foreach { body, .. } => body.iter().all(only_deletes),
        other => matches!(other, Clause::Delete { .. }),
    }
}

impl Compiler<'_> {
    /// `analysed` has an entry for each clause, or is empty.
    fn stages(&mut self, clauses: &[Clause], analysed: &[Analysed]) -> Compiled<Vec<Stage>> {
        let mut stages = Stages(vec![Stage::default()]);
        let mut bit = 1;
        for (index, clause) in clauses.iter().enumerate() {
            let before = stages.steps();
            match (clause, analysed.get(index).map(|analysed| &analysed.role)) {
                (Clause::Match { patterns, filter, .. }, Some(Role::Match(split))) => {
                    bit <<= 1;
                    stages.extend(self.checked_search(patterns, filter, split.as_ref(), bit)?);
                }
                (Clause::With(projection), _) => self.projection(projection, &mut stages)?,
                _ if only_deletes(clause) => {
                    stages.hold();
                    self.is_deleting = true;
                    stages.extend(self.clause(clause)?);
                    self.is_deleting = false;
                    if index + 1 < clauses.len() {
                        stages.hold();
                    }
                }
                _ => stages.extend(self.clause(clause)?),
            }
            self.count(stages.steps() - before)?;
        }
        Ok(stages.0)
    }

    fn count(&mut self, steps: usize) -> Compiled<()> {
        self.steps += steps;
        if self.steps > MOST_STEPS {
            return Err(format!("it has more than {MOST_STEPS} steps; split it up"));
        }
        Ok(())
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
                let search = self.scope.merged(pattern)?;
                let on_create = self.changes(on_create)?;
                let on_match = self.changes(on_match)?;
                vec![Step::Merge { search, on_create, on_match }]
            }
            Clause::Create(patterns) => self.scope.creation(patterns)?,
            Clause::Set(assignments) => {
                self.changes(assignments)?.into_iter().map(Step::Set).collect()
            }
            Clause::Delete { detach, targets } => {
                let step = |target| {
                    let target = self.scope.entity(target)?;
                    Ok(Step::Delete { target, detach: *detach, is_alone: self.is_deleting })
                };
                targets.iter().map(step).collect::<Compiled<_>>()?
            }
            Clause::Unwind { list, variable } => {
                vec![Step::Unwind(self.scope.items(list, *variable)?)]
            }
            Clause::Foreach { variable, list, body } => {
                let outer = self.scope.bindings.clone();
                let items = self.scope.items(list, *variable)?;
                let mut steps = Vec::new();
                for clause in body {
                    let more = self.clause(clause)?;
                    self.count(more.len())?;
                    steps.extend(more);
                }
                self.scope.bindings = outer;
                vec![Step::Foreach(items, steps)]
            }
            Clause::Call { imports, query } if clause.is_update() => {
                vec![Step::Call(self.subquery(imports, only_part(query)?)?)]
            }
            Clause::Call { .. } => {
                return Err("a CALL subquery returns rows; end it with its last write".into());
            }
            Clause::Return(_) => {
                return Err("it returns values that no one reads; leave out the RETURN".into());
            }
            Clause::With(_) => return Err("it has a WITH inside a FOREACH; use CALL".into()),
            Clause::Finish => Vec::new(),
        })
    }

    fn subquery(&mut self, imports: &Imports, clauses: &[Clause]) -> Compiled<Vec<Stage>> {
        let outer = self.scope.bindings.clone();
        let mut imported = outer.clone();
        imported.retain(|variable, _| match imports {
            Imports::All => true,
            Imports::Listed(listed) => listed.contains(variable),
            Imports::ByWith => false,
        });
        if !matches!((imports, clauses), (Imports::ByWith, [Clause::With(_), ..])) {
            self.scope.bindings = imported.clone();
        }
        let imported_before = std::mem::replace(&mut self.imported, imported);
        let stages = self.stages(clauses, &[])?;
        self.imported = imported_before;
        self.scope.bindings = outer;
        Ok(stages)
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
                    self.assigned.keys.extend(values.iter().map(|(key, _)| key.clone()));
                    Change::Properties(self.scope.entity(target)?, values)
                }
                Assignment::Map { target, map, replace } => {
                    self.assigned.any_key = true;
                    Change::Map {
                        target: self.scope.entity(target)?,
                        map: self.scope.term(map)?,
                        replace: *replace,
                    }
                }
                Assignment::Labels { target, labels, dynamic, add } => {
                    self.assigned.labels = true;
                    Change::Labels {
                        target: self.scope.entity(target)?,
                        labels: labels.clone(),
                        dynamic: self.scope.dynamic_names(dynamic)?,
                        add: *add,
                    }
                }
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
            ("MATCH (:A {id: $a})-[r:R]->(:B) DELETE r", ":A(id) [:R]"),
            ("MATCH ({x: 1})-[r:R]-(:A {id: $a}) DELETE r", ":A(id) [:R]"),
            ("MERGE (a:A {id: $a}) MERGE (a)-[:R]->(:B {id: $b})", ":A(id) [:R]"),
            ("MATCH (n:A) WHERE n.id IN $ids SET n:Seen", ":A(id)"),
            ("MATCH (n:A) WHERE n.id = $a AND n.x IN $ids SET n:Seen", ":A(id)"),
            ("UNWIND $xs AS x WITH DISTINCT x WITH count(x) AS c CREATE (:A {v: c})", ""),
            (
                "MATCH (a:A {id: 1})-[r:R]->() WITH collect(r) AS rs FOREACH (r IN rs | DELETE r)",
                ":A(id) [:R]",
            ),
            (
                "MATCH (a:A {id: 1}) CALL (a) { WITH 1 AS one MATCH (a)<-[r:R]-() DELETE r }",
                ":A(id) [:R]",
            ),
            ("MERGE (:$($label) {id: $a})", ""),
        ] {
            assert_eq!(looked_up(statement).as_deref(), Ok(expected), "{statement}");
        }
    }

    #[test]
    fn other_statements_say_why_they_do_not_fold() {
        let long = "CREATE (:A) ".repeat(251);
        for (statement, expected) in [
            ("MATCH (n:A) SET n.v = 1", "searches for (n:A) without a key"),
            ("MERGE (:A {id: $a})-[:R]->(:B {id: $b})", "merges a whole path"),
            ("MATCH (:A)-[r:R]->() DELETE r", "searches for (:A) without a key"),
            ("MATCH (a:A {id: 1}) CALL { MATCH (a)-[r:R]->() DELETE r }", "searches for (a)"),
            ("MATCH (:A {id: 1})-[r:R]->()-[:R]->() DELETE r", "two relationships of a type"),
            ("MATCH (:A {id: 1})-[r]->(:A {id: 2}) DELETE r", "not exactly one type"),
            ("CREATE p = (:A)-[:R]->(:B)", "names a path"),
            ("MERGE (n:A {id: 1}) SET n.a = 1, n.b = n.a", "writes `a` and then reads it"),
            ("MERGE (n:A {id: 1}) SET n.v = id(n)", "only the graph can work out"),
            ("MERGE (n:A {id: 1}) SET n.v = keys(n)", "reads a whole node"),
            ("CREATE (:A {v: sin($x)})", "uses sin()"),
            ("UNWIND $xs AS x WITH sum(x) AS c CREATE (:A {v: c})", "aggregates with sum()"),
            ("UNWIND $xs AS x WITH x ORDER BY x CREATE (:A {v: x})", "has ORDER BY"),
            ("CALL { CREATE (a:A) RETURN a } CREATE (:B)", "returns rows"),
            (&long, "more than 250 steps"),
        ] {
            let reason = looked_up(statement).expect_err(statement);
            assert!(reason.contains(expected), "{statement}: {reason}");
        }
    }
}
