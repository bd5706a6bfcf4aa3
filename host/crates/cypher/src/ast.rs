//! The structure of the Cypher that we understand: the subset that the embedded graph runs.

use crate::value::{Text, Value};

/// The names of a statement's parameters, in the order of their values.
pub(crate) type Parameters = indexmap::IndexSet<Text, foldhash::fast::RandomState>;

/// Each name in a statement has one number, which is its place in a row.
pub type Variable = usize;

/// One list of clauses, or several joined by UNION.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub parts: Vec<Vec<Clause>>,
    /// UNION rather than UNION ALL.
    pub distinct: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    Match {
        optional: bool,
        patterns: Vec<Pattern>,
        filter: Option<Expr>,
    },
    Unwind {
        list: Expr,
        variable: Variable,
    },
    With(Projection),
    Return(Projection),
    Finish,
    Create(Vec<Pattern>),
    Merge {
        pattern: Pattern,
        on_create: Vec<Assignment>,
        on_match: Vec<Assignment>,
    },
    /// SET or REMOVE.
    Set(Vec<Assignment>),
    Delete {
        detach: bool,
        targets: Vec<Expr>,
    },
    Foreach {
        variable: Variable,
        list: Expr,
        body: Vec<Clause>,
    },
    Call {
        imports: Imports,
        query: Query,
    },
}

/// The variables that a subquery sees.
#[derive(Clone, Debug, PartialEq)]
pub enum Imports {
    /// `CALL { WITH a ... }`
    ByWith,
    /// `CALL (*) { ... }`
    All,
    /// `CALL (a) { ... }`: no WITH drops them.
    Listed(Vec<Variable>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Assignment {
    /// Adjacent `n.key = value` items on one target. Neo4j reads all before it writes any.
    Properties { target: Expr, values: Vec<(Text, Expr)> },
    /// `n = map` if `replace`, else `n += map`.
    Map { target: Expr, map: Expr, replace: bool },
    Labels {
        target: Expr,
        labels: Vec<Text>,
        /// Each gives a further label, or a list of them.
        dynamic: Vec<Expr>,
        add: bool,
    },
}

/// `links[n]` joins `nodes[n]` and `nodes[n + 1]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pattern {
    pub path: Option<Variable>,
    pub nodes: Vec<Element>,
    pub links: Vec<Link>,
}

/// What stands in a node's parentheses or a relationship's brackets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Element {
    pub variable: Option<Variable>,
    /// All of these labels, or any of these relationship types.
    pub names: Vec<Text>,
    /// As in `:$(name)`. Each gives a further name, or a list of them.
    pub dynamic: Vec<Expr>,
    pub properties: Vec<(Text, Expr)>,
    /// As in `CREATE (n $map)`.
    pub parameter: Option<Text>,
    /// Empty as parsed. The embedded graph's check puts here the id that a WHERE requires.
    pub id: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub element: Element,
    pub direction: Direction,
    /// The least and most steps of a variable-length relationship.
    pub steps: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Right,
    Left,
    Either,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Projection {
    pub distinct: bool,
    pub star: bool,
    /// Whether the clause is a LET, whose names must be new and whose items cannot aggregate.
    pub declares: bool,
    pub items: Vec<(Expr, Variable)>,
    /// Each key, and whether it descends.
    pub order: Vec<(Expr, bool)>,
    pub skip: Option<Expr>,
    pub limit: Option<Expr>,
    pub filter: Option<Expr>,
    /// Empty as parsed. The embedded graph's check moves each aggregate function here, and
    /// lists the items that held one.
    pub aggregates: Vec<(Expr, Variable)>,
    pub aggregating: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    Parameter(Text),
    Variable(Variable),
    Property(Box<Expr>, Text),
    HasLabels(Box<Expr>, Vec<Text>),
    Operation(Operator, Vec<Expr>),
    /// The name is in lower case. `count(*)` has no arguments.
    Function {
        name: Text,
        distinct: bool,
        arguments: Vec<Expr>,
    },
    Map(Vec<(Text, Expr)>),
    /// `subject {.*, key: value}`
    MapProjection {
        subject: Box<Expr>,
        all: bool,
        entries: Vec<(Text, Expr)>,
    },
    Loop(Box<Loop>),
    /// A subquery, a pattern predicate or a pattern comprehension.
    Subquery(Summary, Query),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    Xor,
    And,
    Not,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    IsNull,
    In,
    StartsWith,
    EndsWith,
    Contains,
    Matches,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    Negate,
    Index,
    /// The list, from, and to.
    Slice,
    List,
    /// Conditions and results in turn, and last the ELSE.
    Case,
    /// A subject, and then as `Case` with values in place of conditions.
    CaseOf,
}

/// `variable IN list WHERE filter | result`
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub kind: LoopKind,
    pub variable: Variable,
    pub list: Expr,
    pub filter: Option<Expr>,
    pub result: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LoopKind {
    Comprehension,
    All,
    Any,
    None,
    Single,
    /// The accumulator and its first value.
    Reduce(Variable, Expr),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summary {
    Exists,
    Count,
    Collect,
}

/// A command about indexes, or about uniqueness constraints if `unique`.
#[derive(Debug)]
pub struct SchemaCommand {
    pub unique: bool,
    pub action: SchemaAction,
}

#[derive(Debug)]
pub enum SchemaAction {
    Create { name: Option<Text>, if_missing: bool, label: Text, keys: Vec<Text> },
    Drop { name: Text, if_present: bool },
    Show,
}

impl Query {
    pub fn single(clauses: Vec<Clause>) -> Self {
        Self { parts: vec![clauses], distinct: false }
    }

    /// What the first part returns, if it does.
    pub fn returned(&self) -> Option<&Projection> {
        match self.parts[0].last() {
            Some(Clause::Return(projection)) => Some(projection),
            _ => None,
        }
    }
}

impl Clause {
    pub fn writes(&self) -> bool {
        match self {
            Self::Call { query, .. } => query.parts.iter().flatten().any(Self::writes),
            other => other.is_update(),
        }
    }

    /// Whether a statement may end with this clause and return nothing.
    pub fn is_update(&self) -> bool {
        match self {
            Self::Match { .. }
            | Self::Unwind { .. }
            | Self::With(_)
            | Self::Return(_)
            | Self::Finish => false,
            Self::Call { query, .. } => query.returned().is_none(),
            _ => true,
        }
    }
}

/// No one reads a stream's results, so a final RETURN can be left out if no row could fail it.
/// The graph must still get to check its names.
pub fn without_result(clauses: &[Clause]) -> &[Clause] {
    let [rest @ .., Clause::Return(Projection { items, order, skip: None, limit: None, .. })] =
        clauses
    else {
        return clauses;
    };
    // The variables that surely hold a node or a relationship which is still there.
    let mut alive = Vec::new();
    for clause in rest {
        let patterns = match clause {
            Clause::Match { patterns, .. } | Clause::Create(patterns) => &patterns[..],
            Clause::Merge { pattern, .. } => std::slice::from_ref(pattern),
            Clause::Set(_) => &[],
            Clause::With(Projection { items, .. }) => {
                alive.retain(|old| {
                    items.iter().all(|(value, name)| name != old || *value == Expr::Variable(*old))
                });
                &[]
            }
            Clause::Unwind { variable, .. } => {
                alive.retain(|old| old != variable);
                &[]
            }
            _ => {
                alive.clear();
                break;
            }
        };
        let plain =
            patterns.iter().filter(|pattern| pattern.links.iter().all(|link| link.steps.is_none()));
        alive.extend(plain.flat_map(Pattern::elements).filter_map(|element| element.variable));
    }
    let is_alive =
        |value: &Expr| matches!(value, Expr::Variable(variable) if alive.contains(variable));
    let is_plain =
        |value: &Expr| matches!(value, Expr::Variable(_) | Expr::Literal(_) | Expr::Parameter(_));
    let is_safe = |item: &Expr| match item {
        Expr::Function { name, arguments, .. } if name == "count" => arguments.iter().all(is_plain),
        Expr::Function { name, arguments, .. } if name == "id" || name == "elementid" => {
            arguments.iter().all(is_alive)
        }
        Expr::Property(subject, _) => is_alive(subject),
        _ => is_plain(item),
    };
    if order.is_empty() && items.iter().all(|(item, _)| is_safe(item)) { rest } else { clauses }
}

impl Projection {
    /// `WITH *`
    pub fn all() -> Self {
        Self { star: true, ..Self::default() }
    }
}

impl Pattern {
    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.nodes.iter().chain(self.links.iter().map(|link| &link.element))
    }

    pub fn elements_mut(&mut self) -> impl Iterator<Item = &mut Element> {
        self.nodes.iter_mut().chain(self.links.iter_mut().map(|link| &mut link.element))
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.elements().filter_map(|element| element.variable).chain(self.path)
    }
}

impl Expr {
    /// The conditions that must all hold for this one to.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match self {
            Self::Operation(Operator::And, parts) => {
                parts.iter().flat_map(Self::conjuncts).collect()
            }
            other => vec![other],
        }
    }

    /// The key and the value, if this is `variable.key = value` or its mirror image.
    pub fn as_key(&self, variable: Variable) -> Option<(&Text, &Expr)> {
        self.equated().find_map(|(side, value)| match side {
            Self::Property(subject, key) if **subject == Self::Variable(variable) => {
                Some((key, value))
            }
            _ => None,
        })
    }

    /// The key and the list, if this is `variable.key IN list`.
    pub fn as_listed_key(&self, variable: Variable) -> Option<(&Text, &Expr)> {
        if let Self::Operation(Operator::In, sides) = self
            && let [Self::Property(subject, key), list] = &sides[..]
            && **subject == Self::Variable(variable)
        {
            return Some((key, list));
        }
        None
    }

    /// The two sides of `=`, both ways round.
    pub fn equated(&self) -> impl Iterator<Item = (&Expr, &Expr)> {
        let sides = match self {
            Self::Operation(Operator::Equal, sides) => &sides[..],
            _ => &[],
        };
        sides.iter().zip(sides.iter().rev())
    }

    /// The expressions directly inside that see the same variables as this one.
    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        fn values(entries: &mut [(Text, Expr)]) -> impl Iterator<Item = &mut Expr> {
            entries.iter_mut().map(|(_, value)| value)
        }
        match self {
            Self::Literal(_) | Self::Parameter(_) | Self::Variable(_) | Self::Subquery(..) => {
                vec![]
            }
            Self::Property(subject, _) | Self::HasLabels(subject, _) => vec![subject],
            Self::Operation(_, arguments) | Self::Function { arguments, .. } => {
                arguments.iter_mut().collect()
            }
            Self::Map(entries) => values(entries).collect(),
            Self::MapProjection { subject, entries, .. } => {
                values(entries).chain([&mut **subject]).collect()
            }
            Self::Loop(repeat) => match &mut repeat.kind {
                LoopKind::Reduce(_, first) => vec![first, &mut repeat.list],
                _ => vec![&mut repeat.list],
            },
        }
    }
}
