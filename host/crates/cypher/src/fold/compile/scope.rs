//! Compiles a statement's names and expressions.
//!
//! Each binding gets a register of its own, so a row is never changed under an earlier step.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::program::{Items, Operand, Register, Term};
use crate::ast::{Element, Expr, LoopKind, Operator, Parameters, Variable};
use crate::evaluate::functions::{self, Aggregate};
use crate::shape::Shape;
use crate::value::{Text, Value};

/// An error says what keeps the statement from level 2, and what to change.
pub type Compiled<T> = Result<T, String>;

/// Functions that need the graph's ids, or more of it than a fold reads.
const GRAPH_FUNCTIONS: &str =
    "id elementid labels type startnode endnode nodes relationships length";
/// Functions in which Java and Rust could differ in the last digit.
const INEXACT_FUNCTIONS: &str = "exp log log10 sin cos tan tostringlist";

#[derive(Clone)]
pub enum Binding {
    Entity(Register),
    /// A register that holds a list of nodes or relationships.
    Entities(Register),
    /// A register, or something as cheap to read again.
    Value(Expr),
}

impl Binding {
    /// `None` for what is the same in all rows.
    pub fn operand(&self) -> Option<Operand> {
        match self {
            Self::Entity(register) => Some(Operand::Entity(*register)),
            Self::Entities(register) | Self::Value(Expr::Variable(register)) => {
                Some(Operand::Value(*register))
            }
            Self::Value(_) => None,
        }
    }
}

pub struct Scope<'a> {
    names: &'a IndexSet<Text>,
    parameters: &'a Parameters,
    pub bindings: HashMap<Variable, Binding>,
    pub registers: usize,
    pub shapes: Vec<Shape>,
    pub rel_types: Vec<Text>,
    pub uses_calendar: bool,
    pub has_hops: bool,
}

impl<'a> Scope<'a> {
    pub fn new(names: &'a IndexSet<Text>, parameters: &'a Parameters) -> Self {
        Self {
            names,
            parameters,
            bindings: HashMap::default(),
            registers: 0,
            shapes: Vec::new(),
            rel_types: Vec::new(),
            uses_calendar: false,
            has_hops: false,
        }
    }

    pub fn register(&mut self) -> Register {
        self.registers += 1;
        self.registers - 1
    }

    pub fn bind_value(&mut self, variable: Variable) -> Register {
        let register = self.register();
        self.bindings.insert(variable, Binding::Value(Expr::Variable(register)));
        register
    }

    pub fn bind_entity(&mut self, variable: Option<Variable>) -> Register {
        let register = self.register();
        self.bindings.extend(variable.map(|variable| (variable, Binding::Entity(register))));
        register
    }

    /// What a WITH binds for `value`, and the register that it must fill for that.
    pub fn name(&mut self, value: &Expr) -> Compiled<(Binding, Option<(Register, Term)>)> {
        if let Expr::Variable(variable) = value {
            return Ok((self.binding(*variable)?.clone(), None));
        }
        let term = self.term(value)?;
        if let Expr::Parameter(_) = value {
            return Ok((Binding::Value(term.expr), None));
        }
        let register = self.register();
        Ok((Binding::Value(Expr::Variable(register)), Some((register, term))))
    }

    /// Binds `variable` to the items of `list`.
    pub fn items(&mut self, list: &Expr, variable: Variable) -> Compiled<Items> {
        let holds_entities = self.holds_entities(list) == Some(true);
        let list = match list {
            Expr::Variable(name) if let Binding::Entities(register) = self.binding(*name)? => {
                Term::of_register(*register)
            }
            other => self.term(other)?,
        };
        let item = match holds_entities {
            true => Operand::Entity(self.bind_entity(Some(variable))),
            false => Operand::Value(self.bind_value(variable)),
        };
        Ok(Items { list, item })
    }

    /// Whether a list surely holds only nodes or relationships. `None` for an empty one.
    fn holds_entities(&self, list: &Expr) -> Option<bool> {
        let binding = |expr: &Expr| match expr {
            Expr::Variable(variable) => self.bindings.get(variable),
            _ => None,
        };
        let all = |a, b| a && b;
        match list {
            Expr::Operation(Operator::List, items) => items
                .iter()
                .map(|item| matches!(binding(item), Some(Binding::Entity(_))))
                .reduce(all),
            Expr::Operation(Operator::Case, parts) => {
                let results = parts.chunks(2).filter_map(<[_]>::last);
                results.filter_map(|result| self.holds_entities(result)).reduce(all)
            }
            Expr::Literal(Value::Null) => None,
            other => Some(matches!(binding(other), Some(Binding::Entities(_)))),
        }
    }

    /// The element's register, if an earlier pattern has bound it.
    pub fn known(&self, element: &Element) -> Compiled<Option<Register>> {
        let bound = element.variable.filter(|variable| self.bindings.contains_key(variable));
        bound.map(|variable| self.entity(&Expr::Variable(variable))).transpose()
    }

    pub fn entity(&self, target: &Expr) -> Compiled<Register> {
        if let Expr::Variable(variable) = target
            && let Binding::Entity(register) = self.binding(*variable)?
        {
            return Ok(*register);
        }
        Err("it takes a node or a relationship from an expression; use the variable of a MATCH, MERGE or CREATE".into())
    }

    pub fn describe(&self, node: &Element) -> String {
        let name = node.variable.map_or("", |variable| &self.names[variable]);
        let labels: String = node.names.iter().map(|label| format!(":{label}")).collect();
        format!("({name}{labels})")
    }

    pub fn term(&mut self, expr: &Expr) -> Compiled<Term> {
        let mut expr = expr.clone();
        let mut term = Term::EMPTY;
        self.rewrite(&mut expr, &mut term)?;
        if term.has_loop && !term.entities.is_empty() {
            // The loop's variable may hold one of those nodes or relationships.
            term.reads.push(None);
        }
        term.reads_entities |= !term.reads.is_empty();
        Ok(Term { path: self.path(&expr), expr, ..term })
    }

    pub fn terms(&mut self, entries: &[(Text, Expr)]) -> Compiled<Vec<(Text, Term)>> {
        entries.iter().map(|(key, value)| Ok((key.clone(), self.term(value)?))).collect()
    }

    pub fn dynamic_names(&mut self, names: &[Expr]) -> Compiled<Vec<Term>> {
        names.iter().map(|name| self.term(name)).collect()
    }

    fn path(&self, expr: &Expr) -> Option<(usize, Vec<Text>)> {
        match expr {
            Expr::Parameter(name) => Some((self.parameters.get_index_of(name)?, Vec::new())),
            Expr::Property(subject, key) => {
                let (parameter, keys) = self.path(subject)?;
                Some((parameter, [keys, vec![key.clone()]].concat()))
            }
            _ => None,
        }
    }

    fn binding(&self, variable: Variable) -> Compiled<&Binding> {
        self.bindings.get(&variable).ok_or_else(|| {
            format!("it uses `{}` before that is defined, or in the CREATE that defines it; define it in an earlier clause", self.names[variable])
        })
    }

    /// Turns variables into registers, and notes in `term` what the expression needs.
    fn rewrite(&mut self, expr: &mut Expr, term: &mut Term) -> Compiled<()> {
        let in_transform =
            |what: &str| Err(format!("it uses {what}; work that out in the transform"));
        term.size += 1;
        match expr {
            Expr::Variable(variable) => {
                *expr = match self.binding(*variable)? {
                    Binding::Value(value) => value.clone(),
                    Binding::Entities(_) => {
                        return Err("it uses a list of nodes or relationships in an expression; \
                                    go through that with FOREACH or UNWIND"
                            .into());
                    }
                    Binding::Entity(register) => {
                        term.entities.push(*register);
                        Expr::Variable(*register)
                    }
                };
                if let Expr::Variable(register) = expr {
                    term.registers.push(*register);
                }
                return Ok(());
            }
            Expr::Subquery(..) => {
                return Err(
                    "it searches the graph inside an expression; use OPTIONAL MATCH by key".into(),
                );
            }
            Expr::Operation(Operator::Matches, _) => return in_transform("`=~`"),
            Expr::Operation(Operator::Power, _) => return in_transform("`^`"),
            Expr::Function { name, .. }
                if GRAPH_FUNCTIONS.split(' ').any(|known| known == name) =>
            {
                return Err(format!(
                    "it uses {name}(), which only the graph can work out; keep that in a property"
                ));
            }
            Expr::Function { name, .. } if Aggregate::new(name).is_some() => {
                return Err(format!(
                    "it aggregates with {name}(), and not by a count() or collect() that is a whole item of a WITH; do that in the transform"
                ));
            }
            Expr::Function { name, distinct, arguments } => {
                if functions::check(name, *distinct, arguments.len()).is_err()
                    || INEXACT_FUNCTIONS.split(' ').any(|known| known == name)
                {
                    return in_transform(&format!("{name}()"));
                }
                term.is_deterministic &= !name.starts_with("rand");
                self.uses_calendar |= ["date", "time", "local", "duration."]
                    .iter()
                    .any(|start| name.starts_with(start));
            }
            Expr::Loop(repeat) if matches!(repeat.kind, LoopKind::Reduce(..)) => {
                return in_transform("reduce()");
            }
            Expr::Loop(repeat) => {
                term.has_loop = true;
                let outer = self.bindings.clone();
                repeat.variable = self.bind_value(repeat.variable);
                let mut inner = repeat.filter.iter_mut().chain(&mut repeat.result);
                let rewritten = inner.try_for_each(|part| self.rewrite(part, term));
                self.bindings = outer;
                rewritten?;
            }
            _ => {}
        }
        let mentioned = term.entities.len();
        expr.operands_mut().into_iter().try_for_each(|operand| self.rewrite(operand, term))?;
        let reads_all =
            Err("it reads a whole node or relationship; name each property, as in n.key".into());
        let is_entity = |operand: &Expr| matches!(operand, Expr::Variable(register) if term.entities.contains(register));
        match expr {
            _ if term.entities.len() == mentioned => {}
            Expr::MapProjection { subject, .. } if is_entity(subject) => return reads_all,
            Expr::Function { name, arguments, .. }
                if ["keys", "properties"].contains(&&**name) && is_entity(&arguments[0]) =>
            {
                return reads_all;
            }
            Expr::Operation(Operator::Index, _) => term.reads.push(None),
            Expr::Property(_, key) => term.reads.push(Some(key.clone())),
            Expr::HasLabels(..) => term.reads_entities = true,
            _ => {}
        }
        Ok(())
    }
}

impl Term {
    const EMPTY: Self = Self {
        expr: Expr::Literal(Value::Null),
        path: None,
        entities: Vec::new(),
        registers: Vec::new(),
        size: 0,
        has_loop: false,
        reads: Vec::new(),
        reads_entities: false,
        is_deterministic: true,
    };

    /// Reads a register that holds a value.
    pub(super) fn of_register(register: Register) -> Self {
        Self { expr: Expr::Variable(register), registers: vec![register], size: 1, ..Self::EMPTY }
    }
}
