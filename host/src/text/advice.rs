//! What to do after an error. Each interface words that in its own way, from a code and its facts.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::printable::argument;

/// It displays as the sentence for the command line, with which its error's text ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum NextStep {
    /// Look up the right name. `what` is `stream`, `module`, `connection`, `token`, `tenant` or
    /// `dead-letter`.
    List {
        what: String,
    },
    UploadModule,
    CreateConnection,
    /// Give a built-in settings like these.
    GiveSettings {
        example: BTreeMap<String, String>,
    },
    /// Mend the cause, or make the message a dead letter.
    Skip {
        stream: String,
    },
    ReviewDeadLetters {
        stream: String,
    },
    /// Give the stream another owner.
    Adopt {
        stream: String,
    },
    /// Move the stream. `to` is `beginning`, `time` or `offset`.
    Seek {
        to: String,
        offset: Option<String>,
    },
    /// Read the definition again, and make the change to that.
    ReadAgain,
}

/// An error that knows its next step.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {next}")]
pub struct Advised {
    pub cause: String,
    pub next: NextStep,
}

/// An error as an interface gets it.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct Explanation {
    /// What is wrong, with no word of the command line's next step.
    pub cause: String,
    pub next: Option<NextStep>,
}

impl NextStep {
    pub fn list(what: &str) -> Self {
        Self::List { what: what.into() }
    }

    pub fn seek(to: &str) -> Self {
        Self::Seek { to: to.into(), offset: None }
    }

    pub fn give_settings(example: &[(&str, &str)]) -> Self {
        let pairs = example.iter().map(|(key, value)| (key.to_string(), value.to_string()));
        Self::GiveSettings { example: pairs.collect() }
    }

    pub fn after(self, cause: impl ToString) -> Advised {
        Advised { cause: cause.to_string(), next: self }
    }
}

impl Explanation {
    /// `text` is an error's whole text, which ends with that of its `next` step.
    pub fn new(text: &str, next: Option<NextStep>) -> Self {
        let cause = next.as_ref().and_then(|next| text.strip_suffix(&next.to_string()));
        Self { cause: cause.unwrap_or(text).trim_end().into(), next }
    }
}

impl fmt::Display for NextStep {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::List { what } => write!(out, "`sluicebox {what} list` shows them"),
            Self::UploadModule => write!(out, "Add it with `sluicebox module upload`"),
            Self::CreateConnection => write!(out, "Add it with `sluicebox connection create`"),
            Self::GiveSettings { example } => {
                write!(out, "For example:")?;
                example
                    .iter()
                    .try_for_each(|(key, value)| write!(out, " --set {key}={}", argument(value)))
            }
            Self::Skip { stream } => write!(
                out,
                "Mend the cause and start the stream again; or first make the message a dead letter, with: sluicebox stream skip {}",
                argument(stream)
            ),
            Self::ReviewDeadLetters { stream } => write!(
                out,
                "See their causes with: sluicebox dead-letter list {}\n\
                 If they are as expected, start the stream again, or raise --dead-letter-limit",
                argument(stream)
            ),
            Self::Adopt { stream } => {
                write!(out, "Take it over with: sluicebox stream adopt {}", argument(stream))
            }
            Self::Seek { to, offset } => {
                let offset = offset.iter().map(|offset| format!(" {offset}")).collect::<String>();
                write!(out, "Use `sluicebox stream seek NAME --{to}{offset}`")
            }
            Self::ReadAgain => write!(out, "Read it again, and make your change to that"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_keeps_its_context_and_loses_only_its_step() {
        let next = NextStep::give_settings(&[("query", "CREATE (:A)")]);
        let text = format!("for topic a: {}", next.clone().after("it needs a query"));
        assert_eq!(text, "for topic a: it needs a query. For example: --set query='CREATE (:A)'");
        assert_eq!(Explanation::new(&text, Some(next)).cause, "for topic a: it needs a query.");
        assert_eq!(Explanation::new(&text, None).cause, text);
    }
}
