//! What a stream does with messages that it cannot write.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::message::dead_letter::{DeadLetter, Stage};
use crate::message::{Header, Message};

const LIMIT: u64 = 1000;
/// A good message makes up for so many dead letters.
const FORGIVEN: u64 = 9;
/// A letter counts once more for each such time that it took, so timeouts stop a stream sooner.
const EFFORT: Duration = Duration::from_millis(50);
/// Any more may be a host that was frozen.
const MOST_EFFORT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum OnError {
    /// Stop at the message, and name it
    Stop,
    /// Make the message a dead letter, and go on
    DeadLetter,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum OnUnmatched {
    /// Count it, and go on
    Count,
    /// Make its message a dead letter, to be tried again later
    DeadLetter,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum LetterLog {
    /// A line for each transaction that has any
    #[default]
    Summary,
    /// Each one's place and cause
    Each,
    /// The start of its payload too
    Message,
}

/// As every interface takes it. What is left out has its default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct DeadLetterOptions {
    /// What to do about a message that cannot be written [default: stop]
    #[arg(long, value_name = "WHAT")]
    pub on_error: Option<OnError>,
    /// What to do about a statement whose MATCH finds nothing [default: count]
    #[arg(long, value_name = "WHAT")]
    pub on_unmatched: Option<OnUnmatched>,
    /// Also send dead letters to this topic, on the same broker
    #[arg(long, value_name = "TOPIC")]
    pub dead_letter_topic: Option<String>,
    /// What to log of dead letters [default: summary]
    #[arg(long, value_name = "WHAT")]
    pub dead_letter_log: Option<LetterLog>,
    /// Stop after about so many dead letters among few good messages; 0 never stops [default: 1000]
    #[arg(long, value_name = "N")]
    pub dead_letter_limit: Option<u32>,
    /// Keep no bookkeeping in the graph. After a failure, messages may then be written twice
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub at_least_once: Option<bool>,
}

/// Which messages become dead letters. Any other that fails stops the stream.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub errors: bool,
    pub unmatched: bool,
}

#[derive(Clone, Default)]
pub struct DeadLetterPolicy {
    pub tolerance: Tolerance,
    /// The stream's name, for the topic's headers.
    pub stream: String,
    /// On the source's broker.
    pub topic: Option<String>,
    pub log: LetterLog,
    /// The [`Excess`] at which the stream stops.
    pub limit: Option<NonZeroU64>,
}

/// How far dead letters have lately outnumbered good messages. It grows only while more than nine
/// in ten are dead.
#[derive(Clone, Copy, Default)]
pub struct Excess {
    letters: u64,
    /// What those letters count for against the limit.
    weight: u64,
}

impl DeadLetterOptions {
    pub fn or(self, old: Self) -> Self {
        Self {
            on_error: self.on_error.or(old.on_error),
            on_unmatched: self.on_unmatched.or(old.on_unmatched),
            dead_letter_topic: self.dead_letter_topic.or(old.dead_letter_topic),
            dead_letter_log: self.dead_letter_log.or(old.dead_letter_log),
            dead_letter_limit: self.dead_letter_limit.or(old.dead_letter_limit),
            at_least_once: self.at_least_once.or(old.at_least_once),
        }
    }

    pub fn is_at_least_once(&self) -> bool {
        self.at_least_once == Some(true)
    }

    pub fn of(&self, stream: &str) -> DeadLetterPolicy {
        DeadLetterPolicy {
            tolerance: Tolerance {
                errors: self.on_error == Some(OnError::DeadLetter),
                unmatched: self.on_unmatched == Some(OnUnmatched::DeadLetter),
            },
            stream: stream.into(),
            topic: self.dead_letter_topic.clone().filter(|topic| !topic.is_empty()),
            log: self.dead_letter_log.unwrap_or_default(),
            limit: NonZeroU64::new(self.dead_letter_limit.map_or(LIMIT, u64::from)),
        }
    }
}

impl Tolerance {
    pub fn tolerates(self, stage: Stage) -> bool {
        if stage == Stage::Match { self.unmatched } else { self.errors }
    }
}

impl Excess {
    pub fn after(self, messages: u64, letters: &[DeadLetter]) -> Self {
        let weight = |letter: &DeadLetter| {
            1 + letter.effort.min(MOST_EFFORT).div_duration_f32(EFFORT) as u64
        };
        let good = messages - letters.len() as u64;
        let all = self.letters + letters.len() as u64;
        let left = all.saturating_sub(FORGIVEN * good);
        let weight = self.weight + letters.iter().map(weight).sum::<u64>();
        Self { letters: left, weight: (weight * left).checked_div(all).unwrap_or(0) }
    }
}

impl DeadLetterPolicy {
    pub fn is_flooded(&self, excess: Excess) -> bool {
        self.limit.is_some_and(|limit| excess.weight >= limit.get())
    }

    /// For letters that are committed.
    pub fn report(&self, letters: &[DeadLetter]) {
        let shown = if self.log == LetterLog::Summary { 1 } else { letters.len() };
        for DeadLetter { message, verdict, .. } in letters.iter().take(shown) {
            let more = match (self.log, letters.len()) {
                (LetterLog::Message, _) => format!("\nThe message: {}", message.excerpt()),
                (LetterLog::Summary, count @ 2..) => format!("\nAnd {} more.", count - 1),
                _ => String::new(),
            };
            tracing::warn!(
                code = "dead_letter",
                topic = &*message.partition.topic,
                partition = message.partition.number,
                offset = message.offset,
                stage = format!("{:?}", verdict.stage).to_lowercase(),
                "a dead letter, from {}: {}{more}",
                message.place(),
                verdict.cause
            );
        }
    }

    /// As it goes to the topic: the message as it came, with Kafka Connect's error headers.
    pub fn forwarded(&self, DeadLetter { message, verdict, .. }: &DeadLetter) -> Message {
        let stage = match verdict.stage {
            Stage::Decode => "VALUE_CONVERTER",
            Stage::Transform | Stage::Policy => "TRANSFORMATION",
            Stage::Graph | Stage::Match => "TASK_PUT",
        };
        let (first_line, rest) = verdict.cause.split_once('\n').unwrap_or((&verdict.cause, ""));
        let context = [
            ("topic", message.partition.topic.to_string()),
            ("partition", message.partition.number.to_string()),
            ("offset", message.id().unwrap_or(message.offset.to_string())),
            ("connector.name", self.stream.clone()),
            ("task.id", "0".into()),
            ("stage", stage.into()),
            ("class.name", "sluicebox".into()),
            ("exception.class.name", format!("sluicebox.{:?}", verdict.stage)),
            ("exception.message", first_line.into()),
            ("exception.stacktrace", rest.into()),
        ];
        let mut forwarded = message.clone();
        forwarded.headers.extend(context.map(|(name, value)| Header {
            name: format!("__connect.errors.{name}").into(),
            value: Some(value.into()),
        }));
        forwarded
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::dead_letter::Verdict;
    use crate::message::{Identity, Partition, SourceKind};

    /// Whether a stream stops within 1,000 rounds of so many timeouts and good messages.
    fn floods(timeouts: usize, good: u64) -> bool {
        let partition = Partition { kind: SourceKind::Kafka, topic: "t".into(), number: 0 };
        let timeout = DeadLetter {
            message: Message::at(partition.into(), 0, Identity::NONE),
            verdict: Verdict { stage: Stage::Transform, cause: String::new() },
            effort: Duration::from_secs(5),
        };
        let dead_letters = DeadLetterOptions::default().of("s");
        let mut excess = Excess::default();
        (0..1000).any(|_| {
            excess =
                excess.after(good, &[]).after(timeouts as u64, &vec![timeout.clone(); timeouts]);
            dead_letters.is_flooded(excess)
        })
    }

    #[test]
    fn timeouts_stop_a_stream_only_if_fewer_than_one_message_in_ten_is_good() {
        assert!(!floods(1, 9));
        assert!(!floods(9, 1));
        assert!(floods(1, 0));
    }
}
