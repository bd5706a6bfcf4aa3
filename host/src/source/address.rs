//! What users write after `--from`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

const KAFKA_FORM: &str = "kafka://host:9092/topic[,topic]";

pub enum Address {
    /// The topics are sorted, so their order names the same stream.
    Kafka {
        brokers: String,
        topics: Vec<String>,
    },
    File(PathBuf),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::File(text.into()));
        };
        ensure!(
            scheme.eq_ignore_ascii_case("kafka"),
            "cannot read from {scheme}://; give {KAFKA_FORM} or a file"
        );
        ensure!(
            !rest.contains('@'),
            "a Kafka address takes no login; use --kafka sasl.username=NAME and SLUICEBOX_KAFKA_SASL_PASSWORD"
        );
        let Some((brokers, topics)) = rest
            .split_once('/')
            .filter(|(brokers, topics)| !brokers.is_empty() && !topics.is_empty())
        else {
            bail!("{text} needs a broker and a topic, as in {KAFKA_FORM}");
        };
        let mut topics: Vec<String> = topics.split(',').map(|topic| topic.trim().into()).collect();
        for topic in &topics {
            // The client would read a name that starts with `^` as a regular expression.
            let legal =
                topic.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
            ensure!(
                legal && (1..250).contains(&topic.len()),
                "{topic:?} is not a topic name: use 1 to 249 letters, digits, `.`, `_` or `-`"
            );
        }
        topics.sort();
        topics.dedup();
        Ok(Self::Kafka { brokers: brokers.into(), topics })
    }

    /// What a stream over this source is called, unless the user says.
    pub fn name(&self) -> String {
        match self {
            Self::Kafka { topics, .. } => topics.join(","),
            Self::File(path) => super::file::name(path),
        }
    }
}
