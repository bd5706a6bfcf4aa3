//! Pulsar as a source.
//!
//! Messages come through cursors that start where the graph says and that the broker forgets. The
//! durable subscription only makes the broker keep what is not committed yet. It lets one host at a
//! time have a partition, which also keeps another stream out of the group.

mod client;
mod connection;
mod consumers;
mod entry;
mod executor;
mod forward;
mod gaps;
mod group;
mod link;
mod reader;
mod start;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pulsar::proto::command_get_topics_of_namespace::Mode;

use self::client::Client;
use self::connection::{Connection, Consumer, wire_id};
use super::{Error, Options, Reader, Result, Source, Start, Target};
use crate::message::{Message, Partition, Positions, SourceKind};

pub struct Pulsar {
    client: Client,
    /// For consumers, by their brokers' addresses.
    connections: Mutex<BTreeMap<String, Connection>>,
    /// Full names.
    topics: Vec<String>,
    subscription: String,
    /// The subscription through which this stream's hosts share its partitions.
    hosts: String,
    /// With the number of its changes that this host has acted on.
    membership: Mutex<Option<(group::Membership, u64)>>,
    /// With `until_end`: where each partition ended at the start.
    ends: Option<Positions>,
    /// The broker's name for each partition.
    names: Mutex<BTreeMap<Arc<Partition>, String>>,
    subscribed: Mutex<BTreeMap<Arc<Partition>, Arc<Consumer>>>,
    /// For a partition with no checkpoint and no subscription.
    default_start: Start,
}

pub fn full_name(topic: &str) -> String {
    match topic.matches('/').count() {
        _ if topic.contains("://") => topic.into(),
        0 => format!("persistent://public/default/{topic}"),
        _ => format!("persistent://{topic}"),
    }
}

impl Pulsar {
    pub fn open(url: String, topics: &[String], options: Options) -> Result<Self> {
        let mut pulsar = Self {
            client: Client::connect(url, options.client_options)?,
            topics: topics.iter().map(|topic| full_name(topic)).collect(),
            hosts: format!("{}-hosts-{}", options.group, options.stream_id),
            membership: Mutex::default(),
            subscription: options.group,
            ends: None,
            names: Mutex::default(),
            subscribed: Mutex::default(),
            connections: Mutex::default(),
            default_start: if options.until_end { Start::Beginning } else { Start::End },
        };
        if let Some(topic) = pulsar.topics.iter().find(|topic| !topic.starts_with("persistent://"))
        {
            return Err(Error::Fatal(format!(
                "{topic} keeps no messages, so it cannot be read exactly once; use a persistent topic"
            )));
        }
        pulsar.topics.iter().for_each(|topic| pulsar.warn_if_new(topic));
        pulsar.partitions()?;
        pulsar.ends =
            options.until_end.then(|| pulsar.locate(&Target::Edge(Start::End))).transpose()?;
        Ok(pulsar)
    }

    /// A broker usually creates a topic that someone subscribes to, and scripts rely on that.
    fn warn_if_new(&self, topic: &str) {
        let namespace = topic
            .trim_start_matches("persistent://")
            .rsplit_once('/')
            .map_or("", |(namespace, _)| namespace);
        if self.topics_in(namespace).is_ok_and(|known| !known.contains(topic)) {
            tracing::warn!(
                "Pulsar has no topic {topic} yet, and may now create it. Check its name"
            );
        }
    }

    /// Full names. A topic with partitions is there once.
    fn topics_in(&self, namespace: &str) -> Result<BTreeSet<String>> {
        let all = async {
            self.client
                .get()
                .await?
                .get_topics_of_namespace(namespace.into(), Mode::Persistent)
                .await
        };
        let whole = |name: &String| {
            name.rsplit_once("-partition-").map_or(&**name, |(topic, _)| topic).to_owned()
        };
        Ok(self.client.wait(all)?.iter().map(whole).collect())
    }

    /// Whether the broker has changed this host's share since it was last asked for.
    fn is_reassigned(&self) -> bool {
        self.membership
            .lock()
            .unwrap()
            .as_ref()
            .is_some_and(|(member, seen)| member.state.changes() != *seen)
    }

    /// Lets go of the durable subscription, once the broker has the last acknowledgements.
    fn release(&self) {
        let subscribed = std::mem::take(&mut *self.subscribed.lock().unwrap());
        let closing = subscribed.values().map(|consumer| consumer.close());
        let _ = self.client.wait(futures_util::future::try_join_all(closing));
    }

    /// How many partitions the topics had when this host joined the group, if it has.
    fn joined_partitions(&self) -> Option<usize> {
        self.membership.lock().unwrap().as_ref().map(|(member, _)| member.state.size())
    }

    /// This host's partitions, if the broker has said.
    fn share(&self) -> Result<Option<Vec<Arc<Partition>>>> {
        let partitions = self.partitions()?;
        let mut membership = self.membership.lock().unwrap();
        if let Some((lost, _)) =
            membership.take_if(|(member, _)| member.state.loss.lock().unwrap().is_some())
        {
            let cause = lost.state.loss.lock().unwrap().take().unwrap_or_default();
            return Err(Error::Unavailable(format!(
                "lost the connection to Pulsar at {}: {cause}",
                self.client.url
            )));
        }
        membership.take_if(|(member, _)| member.state.size() != partitions.len());
        let (member, seen) = match &mut *membership {
            Some(joined) => joined,
            none => none.insert((self.join(&partitions)?, 0)),
        };
        *seen = member.state.changes();
        Ok(member.state.share())
    }
}

impl Source for Pulsar {
    fn partitions(&self) -> Result<Vec<Arc<Partition>>> {
        let mut names = BTreeMap::new();
        for topic in &self.topics {
            let count = self.client.wait(async {
                self.client.get().await?.lookup_partitioned_topic_number(topic).await
            })?;
            for number in 0..count.max(1) {
                let name =
                    if count == 0 { topic.clone() } else { format!("{topic}-partition-{number}") };
                names.insert(
                    Arc::new(Partition {
                        kind: SourceKind::Pulsar,
                        topic: topic.into(),
                        number: number as i32,
                    }),
                    name,
                );
            }
        }
        let partitions = names.keys().cloned().collect();
        self.names.lock().unwrap().extend(names);
        Ok(partitions)
    }

    /// Those that go by a short name.
    fn offered_topics(&self) -> Result<Vec<String>> {
        let all = self.topics_in("public/default")?;
        let names = all.iter().filter_map(|name| name.rsplit('/').next());
        Ok(names.filter(|name| !name.starts_with("__")).map(String::from).collect())
    }

    fn first_positions(&self, stored: &Positions, start: Option<Start>) -> Result<Positions> {
        start::first_positions(self, stored, start)
    }

    fn locate(&self, target: &Target) -> Result<Positions> {
        let mut partitions = self.partitions()?;
        if let Target::Offsets(all) = target {
            partitions.retain(|partition| all.iter().any(|wanted| wanted.fits(partition)));
            if partitions.len() != all.len() {
                return Err(Error::Fatal("give each message id its own partition, as TOPIC:PARTITION=ID, with the topic's full name".into()));
            }
        }
        partitions
            .into_iter()
            .map(|partition| Ok((partition.clone(), start::locate(self, &partition, target)?)))
            .collect()
    }

    fn stay(&self) {
        if self.is_reassigned() {
            self.release();
        }
    }

    fn assignment(&self, wait: Duration) -> Result<Option<Vec<Arc<Partition>>>> {
        self.release();
        let Some(share) = self.share()? else {
            std::thread::sleep(wait);
            return Ok(None);
        };
        for partition in &share {
            let consumer =
                self.subscribe(partition, Start::Beginning).inspect_err(|_| self.release());
            match consumer {
                Err(_) if self.is_reassigned() => return Ok(None),
                consumer => self.subscribed.lock().unwrap().insert(partition.clone(), consumer?),
            };
        }
        Ok(Some(share))
    }

    fn shared_ends(&self) -> Positions {
        self.ends.clone().unwrap_or_default()
    }

    fn forward(&self, topic: &str, messages: &[Message]) -> Result<()> {
        self.produce(topic, messages).map_err(|cause| {
            Error::Unavailable(format!("cannot send dead letters to topic {topic}: {cause}"))
        })
    }

    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>> {
        Ok(Box::new(reader::PulsarReader::start(self, from)?))
    }

    /// The entry of each position stays unacknowledged, so that [`gaps`] can tell a loss.
    fn acknowledge(&self, positions: &Positions, _: &str) {
        let subscribed = self.subscribed.lock().unwrap();
        for (partition, position) in positions {
            let id = position.identity.pulsar_id();
            if let (Some(consumer), 0..) = (subscribed.get(partition), id.entry()) {
                consumer.acknowledge(wire_id(id.ledger(), id.entry() - 1));
            }
        }
    }

    fn delete_group(&self) -> Result<()> {
        let delete = |partition: &Arc<Partition>| {
            self.client.wait(self.subscribe(partition, Start::End)?.unsubscribe())
        };
        self.partitions()?.iter().try_for_each(delete)
    }

    fn close(&self) {
        self.release();
        *self.membership.lock().unwrap() = None;
    }
}
