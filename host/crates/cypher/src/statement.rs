//! Statements that have passed the policy, and what we know of each text.

use std::mem::discriminant;
use std::sync::Arc;

use foldhash::HashMap;

use super::ast::Parameters;
use super::bodies::{Bodies, Body};
use super::fold::compile::compile;
use super::fold::compile::program::Program;
use super::lookups::Lookups;
use super::print::{Printed, Printer};
use super::unmatched::Matches;
use super::{Dialect, Kind, Rules, lift, policy, tokenize};
use crate::limits;
use crate::value::{Map, Text, Value};

/// A text that the policy allows.
#[derive(Debug)]
pub struct Query {
    /// The text as the transform wrote it. Of texts that differ only in their literals, the first.
    pub source: Arc<str>,
    /// The text as the graph gets it.
    pub(super) printed: Printed,
    /// For level 0, if it has a MATCH to check: a text that returns a row if it was unmatched.
    pub(super) checked: Option<Arc<str>>,
    /// Why a MATCH of the query can find nothing without that being noticed.
    pub unchecked_match: Option<&'static str>,
    pub(super) parameters: Parameters,
    /// For each parameter, which of the text's literals it stands for, if any.
    literals: Vec<Option<usize>>,
    /// The statement's form at level 1, or why it has none.
    pub(super) bodies: Result<Bodies, &'static str>,
    /// The statement's form at level 2, or why it has none.
    pub(super) program: Result<Program, String>,
    pub(super) lookups: Lookups,
}

/// A query, and the literals of one text that it stands for.
pub struct Template {
    query: Arc<Query>,
    literals: Vec<Value>,
}

/// A query with a value for each of its parameters.
#[derive(Debug)]
pub struct Statement {
    query: Arc<Query>,
    pub(super) values: Box<[Value]>,
    /// The index of the message that it came from, if the transform said.
    pub origin: Option<usize>,
}

impl Query {
    /// A number that no other live query has.
    pub(super) fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(super) fn body(&self, dialect: Dialect) -> Result<&Body, &'static str> {
        self.bodies.as_ref().map_err(|obstacle| *obstacle)?.for_dialect(dialect)
    }

    /// `source` is `text`, unless literals were lifted out of it.
    fn analyse(text: &str, source: &str, rules: &Rules) -> Result<Self, String> {
        let tokens = tokenize(text).map_err(|error| error.to_string())?;
        let parsed = policy::check(text, &tokens, rules)?;
        let printer = Printer::new(text, &tokens, &parsed.notes).with_clearing();
        let parameters = tokens.iter().filter(|token| token.kind == Kind::Parameter);
        let parameters: Parameters = parameters.map(|token| token.name().into()).collect();
        let literal = |name: &Text| lift::number(name).filter(|_| text != source);
        let is_small = text.len() <= limits::ANALYSED_QUERY_BYTES;
        let matches = Matches::of(&tokens, &parsed);
        Ok(Self {
            source: source.into(),
            checked: matches.print_alone(&printer, &tokens, &parsed.notes),
            unchecked_match: matches.obstacle,
            printed: printer.print(),
            literals: parameters.iter().map(literal).collect(),
            bodies: Bodies::new(&printer, &tokens, &parsed, &matches, &parameters, is_small),
            program: match &parsed.notes.unsupported {
                Some(gap) => Err(format!("at level 2, {gap}")),
                None if !is_small => Err(format!(
                    "it is longer than {} bytes; split it up",
                    limits::ANALYSED_QUERY_BYTES
                )),
                None => compile(&parsed, &matches, &parameters),
            },
            lookups: Lookups::of(&parsed, is_small),
            parameters,
        })
    }
}

impl Template {
    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn fill(&self, given: &Map, origin: Option<usize>) -> Result<Statement, String> {
        let mut values = Vec::with_capacity(self.query.parameters.len());
        for (name, literal) in self.query.parameters.iter().zip(&self.query.literals) {
            let value = literal.map_or_else(|| given.get(name), |number| self.literals.get(number));
            values.push(value.cloned().ok_or_else(|| {
                let names: Vec<_> = given.iter().take(20).map(|(name, _)| format!("{name:.100}")).collect();
                format!("the statement uses ${name}, but the transform gave no such parameter. It gave: [{}]", names.join(", "))
            })?);
        }
        Ok(Statement { query: self.query.clone(), values: values.into(), origin })
    }
}

impl Statement {
    pub fn query(&self) -> &Arc<Query> {
        &self.query
    }
}

/// Analyses each text once.
#[derive(Default)]
pub struct QueryCache {
    rules: Rules,
    written: HashMap<Box<str>, Arc<Query>>,
    /// Queries by their lifted text. `None` for a text that gains nothing by having its literals
    /// lifted.
    lifted: HashMap<String, Option<Arc<Query>>>,
    bytes: usize,
}

impl QueryCache {
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    /// The text as it is, so that the graph's errors fit what the user wrote.
    pub fn exact(&mut self, source: &str) -> Result<Template, String> {
        if !self.written.contains_key(source) {
            let query = policy::within_limit(source)
                .and_then(|()| Query::analyse(source, source, &self.rules));
            let query = query.map_err(|cause| {
                format!("the statement is refused: {cause}. It begins: {source:.120}")
            })?;
            self.make_room(source.len());
            self.written.insert(source.into(), query.into());
        }
        Ok(Template { query: self.written[source].clone(), literals: Vec::new() })
    }

    /// One query for all texts that differ only in their literals, where that helps.
    pub fn lifted(&mut self, source: &str) -> Result<Template, String> {
        let tokens = (source.len() <= limits::QUERY_BYTES).then(|| tokenize(source).ok()).flatten();
        let Some((text, literals)) = tokens.as_deref().and_then(lift::lift) else {
            return self.exact(source);
        };
        let query = self.lifted.get(&text).cloned().unwrap_or_else(|| {
            let query = Query::analyse(&text, source, &self.rules).ok();
            let query = query.filter(|query| query.bodies.is_ok() || query.program.is_ok());
            self.make_room(text.len() + source.len());
            self.lifted.entry(text).or_insert(query.map(Arc::new)).clone()
        });
        query.map_or_else(|| self.exact(source), |query| Ok(Template { query, literals }))
    }

    fn make_room(&mut self, bytes: usize) {
        if self.bytes > limits::QUERY_CACHE_BYTES {
            *self = Self::new(std::mem::take(&mut self.rules));
        }
        self.bytes += bytes;
    }
}

/// Adjacent statements with one query.
pub(super) fn runs(statements: &[Statement]) -> impl Iterator<Item = &[Statement]> {
    statements.chunk_by(|a, b| Arc::ptr_eq(&a.query, &b.query))
}

/// The first statement of each query.
pub fn distinct(statements: &[Statement]) -> impl Iterator<Item = &Statement> {
    let mut seen = foldhash::HashSet::default();
    runs(statements).map(|run| &run[0]).filter(move |first| seen.insert(first.query.identity()))
}

/// The first of each query, and each that gives a parameter a new type. Neo4j may refuse a statement
/// for its text or its types, even where no row would get to the mistake.
pub(super) fn samples<'a>(runs: impl Iterator<Item = &'a [Statement]>) -> Vec<&'a Statement> {
    let mut seen = HashMap::default();
    let mut samples = Vec::new();
    for run in runs {
        let mut is_new = false;
        let types = seen.entry(run[0].query.identity()).or_insert_with(|| {
            is_new = true;
            vec![vec![discriminant(&Value::Null)]; run[0].values.len()]
        });
        for statement in run {
            for (value, types) in statement.values.iter().zip(&mut *types) {
                if !types.contains(&discriminant(value)) {
                    types.push(discriminant(value));
                    is_new = true;
                }
            }
            samples.extend(std::mem::take(&mut is_new).then_some(statement));
        }
    }
    samples
}

/// Roughly the bytes that statements take in memory.
pub fn weight(statements: &[Statement]) -> usize {
    // A query keeps several forms of its text, and its program.
    let texts = distinct(statements).map(|statement| 16 * statement.query.source.len());
    let values = statements.iter().flat_map(|statement| &statement.values).map(Value::weight);
    size_of_val(statements) + texts.chain(values).sum::<usize>()
}
