//! A statement that a person typed: whether it writes, and what to send for it.

use super::ast::{Clause, Expr, SchemaAction};
use super::bookkeeping::{Filters, names_bookkeeping};
use super::parser::{self, Parsed};
use super::{Rules, policy, tokenize};

pub struct Typed {
    /// It does not see checkpoints, unless it names them or we do not understand it.
    pub text: String,
    /// Also if we do not understand it.
    pub writes: bool,
    /// Why we do not understand it.
    pub puzzle: Option<String>,
    /// It deletes every node, so checkpoints go too and streams start afresh.
    pub wipes: bool,
}

impl Typed {
    /// For someone who is trusted with the host.
    pub fn trusted(source: &str) -> Self {
        Self::read(source, true).unwrap_or_else(|cause| Self {
            text: source.into(),
            writes: true,
            puzzle: Some(cause),
            wipes: false,
        })
    }

    /// Anyone else gets what a transform may do, and indexes and constraints.
    pub fn vetted(source: &str) -> Result<Self, String> {
        policy::within_limit(source).and_then(|()| Self::read(source, false))
    }

    fn read(source: &str, is_trusted: bool) -> Result<Self, String> {
        let tokens = tokenize(source).map_err(|error| error.to_string())?;
        let (schema, outcome) =
            (parser::parse_schema(source, &tokens).ok().flatten(), parser::parse(source, &tokens));
        let (parsed, is_ours) = (outcome.as_ref().ok(), names_bookkeeping(&tokens));
        if !is_trusted && (schema.is_none() || is_ours) {
            policy::check(&tokens, parsed, &Rules::default())?;
        }
        let wipes = is_trusted && !is_ours && parsed.is_some_and(deletes_all);
        let is_as_typed = is_trusted
            && (is_ours
                || wipes
                || parsed.is_none_or(|parsed| parsed.notes.open_matches.is_empty()));
        Ok(Self {
            text: if is_as_typed {
                source.into()
            } else {
                Filters::new(&tokens, parsed).render(source, &tokens)
            },
            writes: match &schema {
                Some(command) => !matches!(command.action, SchemaAction::Show),
                None => parsed
                    .is_none_or(|parsed| parsed.query.parts.iter().flatten().any(Clause::writes)),
            },
            puzzle: outcome.as_ref().err().filter(|_| schema.is_none()).map(ToString::to_string),
            wipes,
        })
    }
}

fn deletes_all(Parsed { query, .. }: &Parsed) -> bool {
    if let [part] = &query.parts[..]
        && let [Clause::Match { patterns, filter: None, .. }, Clause::Delete { targets, .. }] =
            &part[..]
        && let ([pattern], [Expr::Variable(deleted)]) = (&patterns[..], &targets[..])
    {
        return pattern.is_open() && pattern.variables().eq([*deleted]);
    }
    false
}
