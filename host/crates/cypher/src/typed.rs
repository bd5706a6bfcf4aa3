//! A statement that a person typed: whether it writes, and what to send for it.

use super::ast::{Clause, Expr, SchemaAction};
use super::bookkeeping::names_bookkeeping;
use super::parser::{self, Notes, Parsed};
use super::print::{Printed, Printer};
use super::{Rules, Token, policy, tokenize};
use crate::value::{Map, Text};

pub struct Typed {
    /// The text to send. It does not see checkpoints, unless it is sent as it was typed.
    pub text: String,
    /// Set if we printed the text.
    pub printing: Option<Printing>,
    /// Whether the statement may write. True too for one that is not understood.
    pub writes: bool,
    /// Why the statement is not understood, if it is not.
    pub puzzle: Option<String>,
    /// Whether the statement deletes every node, so that checkpoints go too and streams start afresh.
    pub wipes: bool,
}

/// What makes a printed statement behave as the typed one would.
pub struct Printing {
    /// The parameters that stand for its strings.
    pub strings: Map,
    /// A column with no alias is named after its text, which printing changes. So it gets an
    /// alias, and this gives the name to put back.
    pub column_names: foldhash::HashMap<Text, Text>,
}

impl Typed {
    /// Prepares a statement of someone who is trusted with the host. It is changed only to hide
    /// checkpoints.
    pub fn trusted(source: &str) -> Self {
        let as_typed = |writes, puzzle| Self {
            text: source.into(),
            printing: None,
            writes,
            puzzle,
            wipes: false,
        };
        let tokens = match tokenize(source) {
            Ok(tokens) => tokens,
            Err(error) => return as_typed(true, Some(error.to_string())),
        };
        if let Some(command) = Self::schema_command(source, &tokens) {
            return as_typed(command.writes, None);
        }
        match parser::parse(source, &tokens) {
            Err(error) => as_typed(true, Some(error.to_string())),
            Ok(parsed) if names_bookkeeping(&tokens) || parsed.notes.open_matches.is_empty() => {
                as_typed(may_write(&parsed.notes), None)
            }
            Ok(parsed) if deletes_all(&parsed) => Self { wipes: true, ..as_typed(true, None) },
            Ok(parsed) => Self::printed(source, &tokens, &parsed.notes),
        }
    }

    /// Anyone else gets what a transform may do, and indexes and constraints.
    pub fn vetted(source: &str) -> Result<Self, String> {
        policy::within_limit(source)?;
        let tokens = tokenize(source).map_err(|error| error.to_string())?;
        match Self::schema_command(source, &tokens) {
            Some(_) if names_bookkeeping(&tokens) => Err(policy::RESERVED.into()),
            Some(command) => Ok(command),
            None => policy::check(source, &tokens, &Rules::default())
                .map(|parsed| Self::printed(source, &tokens, &parsed.notes)),
        }
    }

    fn schema_command(source: &str, tokens: &[Token]) -> Option<Self> {
        let (command, notes) = parser::parse_schema(source, tokens).ok()??;
        let writes = !matches!(command.action, SchemaAction::Show);
        Some(Self { writes, ..Self::printed(source, tokens, &notes) })
    }

    fn printed(source: &str, tokens: &[Token], notes: &Notes) -> Self {
        let mut printer = Printer::new(source, tokens, notes);
        let column_names = printer.name_columns();
        let Printed { text, strings } = printer.print();
        Self {
            text: text.to_string(),
            printing: Some(Printing { strings, column_names }),
            writes: may_write(notes),
            puzzle: None,
            wipes: false,
        }
    }
}

fn may_write(notes: &Notes) -> bool {
    notes.writes || !notes.procedures.is_empty()
}

/// For a statement with a pattern that any node fits.
fn deletes_all(Parsed { query, notes }: &Parsed) -> bool {
    if let [part] = &query.parts[..]
        && let [Clause::Match { patterns, filter: None, .. }, Clause::Delete { targets, .. }] =
            &part[..]
        && let ([pattern], [Expr::Variable(deleted)]) = (&patterns[..], &targets[..])
    {
        return notes.unsupported.is_none()
            && notes.dynamic_labels.is_empty()
            && pattern.variables().eq([*deleted]);
    }
    false
}
