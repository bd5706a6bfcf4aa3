//! Which source a stream reads, and opening it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::{Source, file, kafka, pulsar};
use crate::data::Folder;
use crate::message::{Partition, SourceKind};
use crate::net::ClientOptions;

pub const PULSAR_TOKEN_VARIABLE: &str = "SLUICEBOX_PULSAR_TOKEN";
const FORMS: &str = "kafka://host:9092/topic[,topic] or pulsar://host:6650/topic[,topic]";

/// Topics are sorted, so their order names the same stream. With none, it is only the broker.
#[derive(Clone)]
pub enum Address {
    Kafka { brokers: String, topics: Vec<String> },
    Pulsar { url: String, topics: Vec<String> },
    File(PathBuf),
}

pub struct Options {
    /// Kafka's consumer group, or Pulsar's subscription.
    pub group: String,
    /// A Kafka group whose offsets a new stream takes over.
    pub forerunner: Option<&'static str>,
    /// Equal on exactly those hosts that run one stream into one graph.
    pub stream_id: String,
    pub settings: kafka::Settings,
    pub until_end: bool,
    /// The limit of the file in which Kafka's messages wait for other partitions.
    pub spill_bytes: usize,
    pub delivery: Delivery,
    pub after_wipe: AfterWipe,
    /// Of this, Kafka takes no secret.
    pub client_options: ClientOptions,
}

/// Where a stream's checkpoints are, which decides what Kafka's own offsets count for.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    /// In the target graph.
    ExactlyOnce,
    /// In the data folder, beside the embedded graph that they are for.
    AtLeastOnceOnOneHost,
    /// In each host's data folder, so the hosts share only the group's offsets.
    AtLeastOnce,
}

/// What a Kafka stream with no start position does if its group has read on, and the graph has no
/// checkpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum AfterWipe {
    Stop,
    /// As Memgraph's streams do.
    FollowGroup,
}

impl Address {
    /// What users write after `--from`.
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::File(std::path::absolute(text)?));
        };
        let scheme = scheme.to_ascii_lowercase();
        let new = |servers: &str, topics: &[String]| match &*scheme {
            "kafka" => Self::kafka(servers, topics),
            _ => Self::pulsar(&format!("{scheme}://{servers}"), topics),
        };
        ensure!(
            ["kafka", "pulsar", "pulsar+ssl"].contains(&&*scheme),
            "cannot read from {scheme}://; give a file, or {FORMS}"
        );
        match rest
            .split_once('/')
            .filter(|(servers, topics)| !servers.is_empty() && !topics.is_empty())
        {
            Some((servers, topics)) => {
                new(servers, &topics.split(',').map(String::from).collect::<Vec<_>>())
            }
            None => bail!("the address needs a broker and a topic, as in {FORMS}"),
        }
    }

    pub fn kafka(brokers: &str, topics: &[String]) -> Result<Self> {
        ensure!(
            !brokers.contains('@'),
            "a Kafka address takes no login; give the settings sasl.username and sasl.password"
        );
        // The client would read a name that starts with `^` as a regular expression.
        Ok(Self::Kafka { brokers: brokers.into(), topics: checked(topics, b"._-")? })
    }

    pub fn pulsar(url: &str, topics: &[String]) -> Result<Self> {
        let (scheme, broker) =
            url.trim_end_matches('/').split_once("://").unwrap_or(("pulsar", url));
        ensure!(
            ["pulsar", "pulsar+ssl"].contains(&scheme) && !broker.contains(['/', '@']),
            "write Pulsar's address as pulsar://host:6650 or pulsar+ssl://host:6651, with no token in it"
        );
        Ok(Self::Pulsar {
            url: format!("{scheme}://{broker}"),
            topics: checked(topics, b"._-=:/")?,
        })
    }

    /// What a stream over this source is called, unless the user says.
    pub fn name(&self) -> String {
        match self {
            Self::Kafka { topics, .. } | Self::Pulsar { topics, .. } => topics.join(","),
            Self::File(path) => file::name(path),
        }
    }

    pub fn kind(&self) -> SourceKind {
        match self {
            Self::Kafka { .. } => SourceKind::Kafka,
            Self::Pulsar { .. } => SourceKind::Pulsar,
            Self::File(_) => SourceKind::File,
        }
    }

    /// Kafka's bootstrap servers, or Pulsar's service URL.
    pub fn servers(&self) -> Option<&str> {
        match self {
            Self::Kafka { brokers: servers, .. } | Self::Pulsar { url: servers, .. } => {
                Some(servers)
            }
            Self::File(_) => None,
        }
    }

    /// A file has none.
    pub fn topics(&self) -> &[String] {
        match self {
            Self::Kafka { topics, .. } | Self::Pulsar { topics, .. } => topics,
            Self::File(_) => &[],
        }
    }

    /// Whether the partition is of one of its topics.
    pub fn reads(&self, partition: &Partition) -> bool {
        let topic = &*partition.topic;
        match (self, partition.kind) {
            (Self::Kafka { topics, .. }, SourceKind::Kafka) => {
                topics.iter().any(|own| own == topic)
            }
            (Self::Pulsar { topics, .. }, SourceKind::Pulsar) => {
                topics.iter().any(|own| pulsar::full_name(own) == topic)
            }
            (Self::File(path), SourceKind::File) => file::name(path) == topic,
            _ => false,
        }
    }

    /// Fails unless dead letters can go to this topic.
    pub fn check_letter_topic(&self, topic: &str) -> Result<()> {
        let is_read = match self {
            Self::Kafka { topics, .. } => topics.contains(&checked(&[topic.into()], b"._-")?[0]),
            Self::Pulsar { topics, .. } => {
                topics.iter().any(|own| pulsar::full_name(own) == pulsar::full_name(topic))
            }
            Self::File(_) => bail!(
                "a dead-letter topic needs a kafka:// or pulsar:// source; leave --dead-letter-topic out"
            ),
        };
        ensure!(
            !is_read,
            "the stream reads {topic}, so its dead letters would come round for ever; give them another topic"
        );
        Ok(())
    }

    /// Blocks while it checks that the source is there.
    pub fn open(self, options: Options, data: &Folder) -> super::Result<Arc<dyn Source>> {
        Ok(match self {
            Self::Kafka { brokers, topics } => {
                Arc::new(kafka::Kafka::open(brokers, topics, options, data)?)
            }
            Self::Pulsar { url, topics } => Arc::new(pulsar::Pulsar::open(url, &topics, options)?),
            Self::File(path) => Arc::new(file::FileSource::open(&path, options.until_end)?),
        })
    }
}

fn checked(topics: &[String], symbols: &[u8]) -> Result<Vec<String>> {
    let mut topics: Vec<String> = topics.iter().map(|topic| topic.trim().into()).collect();
    for topic in &topics {
        let legal =
            topic.bytes().all(|byte| byte.is_ascii_alphanumeric() || symbols.contains(&byte));
        ensure!(
            legal && (1..250).contains(&topic.len()),
            "{topic:?} is not a topic name: use 1 to 249 letters, digits or `{}`",
            symbols.escape_ascii()
        );
    }
    topics.sort();
    topics.dedup();
    Ok(topics)
}

/// As [`Address::parse`] reads it.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Kafka { brokers, .. } => write!(formatter, "kafka://{brokers}/{}", self.name()),
            Self::Pulsar { url, .. } => write!(formatter, "{url}/{}", self.name()),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}
