//! A statement as steps that can run on a draft, or the reason why it cannot.

use std::sync::Arc;

use super::scope::{Compiled, Register, Scope};
use super::term::Term;
use crate::ast::{Assignment, Clause, Expr, Operator, Pattern, Projection, without_result};
use crate::parser::Parsed;
use crate::schema::Shape;
use crate::statement::Parameters;
use crate::unmatched::{Analysed, Matches, Role, Split};
use crate::value::Text;

/// Running recurses for each.
const MOST_STEPS: usize = 250;

#[derive(Debug)]
pub struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) registers: usize,
    /// How it finds nodes.
    pub(super) shapes: Vec<Shape>,
    /// The types of the relationships that it finds.
    pub(super) kinds: Vec<Text>,
    /// Whether it needs the graph's time or time zone.
    pub(super) uses_calendar: bool,
}

/// Each passes any number of rows on to the next.
#[derive(Debug)]
pub(super) enum Step {
    Match(Subject),
    Merge {
        subject: Subject,
        on_create: Vec<Change>,
        on_match: Vec<Change>,
    },
    Create(Subject),
    /// The next `length` steps end in a [`Step::Found`]. If no row gets there, one skips them,
    /// with nothing in the `registers`.
    Optional {
        length: usize,
        found: Register,
        registers: std::ops::Range<Register>,
    },
    Found(Register),
    /// These stand before and after a MATCH that is checked, and have its bit.
    Enter(u128),
    Leave(u128),
    Filter(Term),
    /// `LIMIT 1`. Where it would choose among rows, the graph must.
    Single,
    Let(Register, Term),
    Unwind(Register, Term),
    Foreach(Register, Term, Vec<Step>),
    Set(Change),
    Delete {
        target: Register,
        detach: bool,
    },
}

/// A node, or a relationship between two that are known.
#[derive(Debug)]
pub(super) struct Subject {
    pub register: Register,
    pub names: Arc<[Text]>,
    /// Sorted by key.
    pub properties: Vec<(Text, Term)>,
    pub ends: Option<[Register; 2]>,
    pub either_way: bool,
    /// Where it is looked up, its place among the program's shapes or kinds.
    pub lookup: usize,
}

#[derive(Debug)]
pub(super) enum Change {
    Properties(Register, Vec<(Text, Term)>),
    Map { target: Register, map: Term, replace: bool },
    Labels { target: Register, labels: Vec<Text>, add: bool },
}

pub(super) struct Compiler<'a> {
    pub scope: Scope<'a>,
    pub shapes: Vec<Shape>,
    pub kinds: Vec<Text>,
    steps: usize,
}

impl Program {
    pub(crate) fn new(
        parsed: &Parsed,
        matches: &Matches,
        parameters: &Parameters,
    ) -> Compiled<Self> {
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
        let mut compiler = Compiler { scope, shapes: Vec::new(), kinds: Vec::new(), steps: 0 };
        let steps = compiler.clauses(without_result(clauses), &matches.clauses)?;
        let Compiler { scope, shapes, kinds, .. } = compiler;
        let registers = scope.registers;
        let uses_calendar = scope.uses_calendar;
        Ok(Self { steps, registers, shapes, kinds, uses_calendar })
    }
}

impl Compiler<'_> {
    /// `analysed` has the same clauses, or none.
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
        steps.extend(self.search(patterns, &keys)?);
        steps.push(Step::Leave(bit));
        for condition in split.iter().flat_map(|split| &split.filters) {
            steps.push(Step::Filter(self.scope.term(&condition.value)?));
        }
        Ok(steps)
    }

    fn clause(&mut self, clause: &Clause) -> Compiled<Vec<Step>> {
        Ok(match clause {
            Clause::Match { optional: false, patterns, filter } => self.search(patterns, filter)?,
            Clause::Match { patterns, filter, .. } => {
                let found = self.scope.register();
                let mut steps = self.search(patterns, filter)?;
                steps.push(Step::Found(found));
                let registers = found..self.scope.registers;
                steps.insert(0, Step::Optional { length: steps.len(), found, registers });
                steps
            }
            Clause::Merge { pattern, on_create, on_match } => {
                let subject = self.merged(pattern)?;
                let on_create = self.changes(on_create)?;
                let on_match = self.changes(on_match)?;
                vec![Step::Merge { subject, on_create, on_match }]
            }
            Clause::Create(patterns) => self.creation(patterns)?,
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
                    let values = self.terms(values)?;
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

    pub fn terms(&mut self, entries: &[(Text, Expr)]) -> Compiled<Vec<(Text, Term)>> {
        entries.iter().map(|(key, value)| Ok((key.clone(), self.scope.term(value)?))).collect()
    }
}
