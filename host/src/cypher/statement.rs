//! Statements that have passed the policy, and what we know of each text.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::plan::Repeatable;
use super::{Kind, bookkeeping, lexer, parser, policy, tokenize};
use crate::limits;
use crate::value::{Map, Text};

/// A text that the policy allows.
#[derive(Debug)]
pub struct Query {
    /// As the transform wrote it.
    pub source: Arc<str>,
    /// As the graph gets it.
    pub(super) text: Arc<str>,
    /// The same without the filter for checkpoints, where it has one.
    pub(super) unfiltered: Option<Arc<str>>,
    pub(super) parameters: IndexSet<Text>,
    pub(super) repeatable: Option<Repeatable>,
}

/// A query with a value for each of its parameters.
#[derive(Debug)]
pub struct Statement {
    query: Arc<Query>,
    parameters: Map,
    /// The index of the message that it came from, if the transform said.
    pub origin: Option<usize>,
}

impl Query {
    fn analyse(source: Arc<str>) -> Result<Self, String> {
        if source.len() > limits::QUERY_BYTES {
            return Err(format!(
                "it is longer than {} bytes; pass the values as parameters",
                limits::QUERY_BYTES
            ));
        }
        let tokens = tokenize(&source).map_err(|error| error.to_string())?;
        let parsed = parser::parse(&source, &tokens).ok();
        policy::check(&tokens, parsed.is_some())?;
        let parameters = tokens.iter().filter(|token| token.kind == Kind::Parameter);
        let parameters = parameters.map(|token| token.name().into()).collect();
        let text = lexer::render(&source, &tokens, |index, _| {
            bookkeeping::filtered(parsed.as_ref(), &tokens, index)
        });
        let filtered = parsed.as_ref().is_some_and(|parsed| !parsed.notes.bare_nodes.is_empty());
        let unfiltered =
            filtered.then(|| lexer::render(&source, &tokens, |_, token| token.text.into()).into());
        let repeatable =
            parsed.and_then(|parsed| Repeatable::new(&source, &tokens, &parsed, &parameters));
        Ok(Self { source, text: text.into(), unfiltered, parameters, repeatable })
    }
}

impl Statement {
    pub fn new(query: Arc<Query>, parameters: Map, origin: Option<usize>) -> Result<Self, String> {
        match query.parameters.iter().find(|name| parameters.get(name).is_none()) {
            Some(name) => {
                Err(format!("the statement uses ${name}, but the transform gave no such parameter"))
            }
            None => Ok(Self { query, parameters, origin }),
        }
    }

    pub fn query(&self) -> &Arc<Query> {
        &self.query
    }

    pub fn parameters(&self) -> &Map {
        &self.parameters
    }
}

/// Analyses each text once.
#[derive(Default)]
pub struct QueryCache {
    queries: HashMap<Arc<str>, Arc<Query>>,
    bytes: usize,
}

impl QueryCache {
    pub fn get(&mut self, source: &str) -> Result<Arc<Query>, String> {
        if let Some(query) = self.queries.get(source) {
            return Ok(query.clone());
        }
        let query = Query::analyse(source.into()).map_err(|cause| {
            format!("the statement is refused: {cause}. It begins: {source:.120}")
        })?;
        if self.bytes > limits::QUERY_CACHE_BYTES {
            *self = Self::default();
        }
        self.bytes += source.len();
        Ok(self.queries.entry(query.source.clone()).or_insert(query.into()).clone())
    }
}

/// Roughly the bytes that statements take in memory.
pub fn weight(statements: &[Statement]) -> usize {
    let runs = statements.chunk_by(|a, b| Arc::ptr_eq(&a.query, &b.query));
    // A query keeps up to three forms of its text.
    let texts = runs.map(|run| 3 * run[0].query.source.len());
    texts
        .chain(
            statements
                .iter()
                .map(|statement| size_of::<Statement>() + statement.parameters.weight()),
        )
        .sum()
}

/// False also for a statement that we do not understand.
pub fn only_reads(source: &str) -> bool {
    let parsed = tokenize(source).and_then(|tokens| parser::parse(source, &tokens));
    parsed.is_ok_and(|parsed| !parsed.query.parts.iter().flatten().any(|clause| clause.writes()))
}
