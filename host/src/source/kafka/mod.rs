//! Kafka as a source.

mod client;
mod cluster;
mod fetch;
mod forward;
mod gaps;
mod group;
mod native;
mod oauth;
mod offsets;
mod reader;
mod settings;
mod spill;
mod start;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};
pub use settings::Settings;

use self::client::Maker;
use super::{AfterWipe, Delivery, Error, Options, Reader, Result, Source, Start, Target};
use crate::data::{Folder, StaticMember};
use crate::message::{Message, Partition, Positions, SourceKind};

pub struct Kafka {
    /// Replaced in an outage.
    consumer: Mutex<Arc<group::Consumer>>,
    maker: Maker,
    topics: Vec<String>,
    group: String,
    client_id: String,
    static_member: StaticMember,
    spill_folder: PathBuf,
    spill_bytes: usize,
    fallback_start: Option<Start>,
    /// For a group whose offsets a new stream takes over.
    forerunner: Option<Maker>,
    /// With `until_end`: where each partition ended at the start.
    ends: Option<Positions>,
    subscribed: AtomicBool,
    delivery: Delivery,
    after_wipe: AfterWipe,
    producer: Mutex<Option<forward::Producer>>,

    /// Since the reader began, and for which graph.
    acknowledged: Mutex<(Positions, String)>,
}

impl Kafka {
    /// Checks the brokers and the topics, without joining the group.
    pub fn open(
        brokers: String,
        topics: Vec<String>,
        options: Options,
        data: &Folder,
    ) -> Result<Self> {
        let Options { group, stream_id, settings, until_end, forerunner, client_options, .. } =
            options;
        settings
            .check_login()
            .map_err(Error::Fatal)?
            .inspect(|warning| tracing::warn!("{warning}"));
        // A process that takes a killed one's static member id gets its partitions at once. A stranger would
        // wait for the broker to give up on it.
        let membership = format!("{group} {}", topics.join(" "));
        let static_member = data
            .static_member(&format!("{:016x}", xxhash_rust::xxh3::xxh3_64(membership.as_bytes())));
        let static_member = static_member.map_err(|error| Error::Fatal(error.to_string()))?;
        let client_id = format!("sluicebox-{stream_id}");
        let mut maker =
            Maker { config: settings.config, brokers, issuer: settings.issuer, client_options };
        let forerunner = forerunner.map(|group| {
            maker.config.set("group.id", group);
            maker.clone()
        });
        maker
            .config
            .set("group.id", &group)
            .set("group.instance.id", &static_member.id)
            .set("client.id", &client_id)
            .set_log_level(rdkafka::config::RDKafkaLogLevel::Info);
        let mut kafka = Self {
            consumer: connect(&maker)?.into(),
            maker,
            topics,
            group,
            client_id,
            static_member,
            spill_folder: data.path.clone(),
            spill_bytes: options.spill_bytes,
            fallback_start: settings.fallback_start.or(until_end.then_some(Start::Beginning)),
            forerunner,
            ends: None,
            subscribed: false.into(),
            delivery: options.delivery,
            after_wipe: options.after_wipe,
            producer: Mutex::default(),

            acknowledged: Mutex::default(),
        };
        kafka.await_brokers()?;
        let partitions = kafka.partitions()?;
        if settings::share_fetches(&mut kafka.maker.config, partitions.len()) {
            kafka.replace_client()?;
        }
        // This also tries the addresses that the brokers advertise.
        let ends = kafka.edge(&partitions, Start::End)?;
        kafka.ends = until_end.then_some(ends);
        Ok(kafka)
    }

    fn consumer(&self) -> Arc<group::Consumer> {
        self.consumer.lock().unwrap().clone()
    }

    /// An outage queues many errors, which outlast it, so only a new request can tell if it is on.
    /// If so, the client is replaced: one that lasts through it can be fenced by its own rejoining.
    fn check_outage(&self, error: KafkaError, wait: Duration) -> Result<()> {
        if self.ping(wait).is_ok() {
            return Ok(());
        }
        let error = self.unavailable(error);
        self.replace_client().and(Err(error))
    }

    fn replace_client(&self) -> Result<()> {
        let old = std::mem::replace(&mut *self.consumer.lock().unwrap(), connect(&self.maker)?);
        self.subscribed.store(false, Ordering::Relaxed);
        // Closing can wait for the brokers.
        std::thread::spawn(move || drop(old));
        Ok(())
    }

    /// Whatever the reader had is of no more use after this.
    fn unavailable(&self, error: KafkaError) -> Error {
        // The client's log comes through polls.
        let consumer = self.consumer();
        (0..100).map_while(|_| consumer.poll(Duration::from_millis(10))).for_each(drop);
        if let Some(denied) = consumer.context().denied.lock().unwrap().take() {
            return Error::Fatal(denied.to_string());
        }
        // A host that wakes from a freeze can be fenced by its own rejoining, which ends its client.
        if let Some((_, cause)) = consumer.client().fatal_error() {
            return self.replace_client().err().unwrap_or(Error::Unavailable(format!(
                "the Kafka client had to start afresh ({cause}). If that goes on, two hosts may have copies of one data folder; delete `seats` in one"
            )));
        }
        let trouble = consumer.context().trouble.lock().unwrap().take();
        Error::Unavailable(format!(
            "cannot use Kafka at {}: {}. Check the address, security.protocol and the login, and that the addresses which the brokers advertise can be reached",
            self.maker.brokers,
            trouble.unwrap_or_else(|| error.to_string())
        ))
    }

    /// Judges an error from a poll. The client reconnects by itself, but may step over data that
    /// it cannot read, so any other error ends the reader.
    fn tolerate(&self, error: KafkaError) -> Result<()> {
        let topics = || self.topics.join(", ");
        match error.rdkafka_error_code() {
            Some(Code::OperationTimedOut | Code::Authentication) => Ok(()),
            // The client does not always say when that was its last broker.
            Some(Code::BrokerTransportFailure | Code::Resolve) => {
                self.check_outage(error, crate::limits::CONNECT_TIME)
            }
            Some(Code::AllBrokersDown) => self.check_outage(error, Duration::from_secs(1)),
            Some(
                Code::BadMessage
                | Code::BadCompression
                | Code::InvalidMessage
                | Code::NotImplemented,
            ) => Err(Error::Fatal(format!(
                "Kafka sent a batch of {} that cannot be read ({error}). Check the broker's log and disks",
                topics()
            ))),
            Some(Code::TopicAuthorizationFailed | Code::GroupAuthorizationFailed) => {
                Err(Error::Fatal(format!(
                    "{error}. Allow this login to read {} and group {}",
                    topics(),
                    self.group
                )))
            }
            _ if matches!(error, KafkaError::MessageConsumptionFatal(_)) => {
                Err(self.unavailable(error))
            }
            _ => Err(Error::Unavailable(format!("reading {} was interrupted: {error}", topics()))),
        }
    }

    fn leave(&self) {
        let (positions, graph_id) = std::mem::take(&mut *self.acknowledged.lock().unwrap());
        self.tell(&positions, &graph_id, CommitMode::Sync);
        // A static member leaves the group only if it unsubscribes before it closes.
        self.consumer().unsubscribe();
        while self.consumer().context().membership.share.lock().unwrap().is_some() {
            self.consumer().poll(Duration::from_millis(10));
        }
        // The coordinator answers in order, so after this it has seen us leave.
        let _ =
            self.consumer().committed_offsets(offset_list(&positions), crate::limits::CONNECT_TIME);
    }

    /// The graph has them already, so a failure loses nothing.
    fn tell(&self, positions: &Positions, graph_id: &str, mode: CommitMode) {
        if let Err(error) = self.commit(positions, graph_id, mode) {
            tracing::debug!("Kafka did not take the group's offsets: {error}");
        }
    }
}

fn connect(maker: &Maker) -> Result<Arc<group::Consumer>> {
    maker.make(group::Consumer::client).map(Arc::new).map_err(|error| match error {
        KafkaError::ClientCreation(cause) if cause.contains("OAuth") => Error::Unavailable(cause),
        _ => Error::Fatal(format!("check the Kafka settings: {error}")),
    })
}

fn partition(topic: &str, number: i32) -> Arc<Partition> {
    Arc::new(Partition { kind: SourceKind::Kafka, topic: topic.into(), number })
}

fn list<'a>(entries: impl IntoIterator<Item = (&'a Arc<Partition>, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in entries {
        // Fails only for a negative offset, which the reader's range check then reports.
        let _ = list.add_partition(&partition.topic, partition.number).set_offset(offset);
    }
    list
}

fn offset_list(positions: &Positions) -> TopicPartitionList {
    list(positions.iter().map(|(partition, position)| (partition, Offset::Offset(position.next))))
}

impl Source for Kafka {
    fn partitions(&self) -> Result<Vec<Arc<Partition>>> {
        Ok(self
            .topics
            .iter()
            .map(|topic| self.partitions_of(topic))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn offered_topics(&self) -> Result<Vec<String>> {
        self.all_topics()
    }

    fn first_positions(&self, stored: &Positions, start: Option<Start>) -> Result<Positions> {
        start::first_positions(self, stored, start)
    }

    fn locate(&self, target: &Target) -> Result<Positions> {
        start::locate(self, target)
    }

    fn check_group(&self) -> Result<()> {
        self.check_members()
    }

    fn stay(&self) {
        self.consumer().poll(Duration::ZERO);
    }

    fn assignment(&self, wait: Duration) -> Result<Option<Vec<Arc<Partition>>>> {
        if !self.subscribed.swap(true, Ordering::Relaxed) {
            let topics: Vec<_> = self.topics.iter().map(String::as_str).collect();
            self.consumer().subscribe(&topics).map_err(|error| Error::Fatal(error.to_string()))?;
        }
        let consumer = self.consumer();
        let share = &consumer.context().membership.share;
        let wait = if share.lock().unwrap().is_some() { Duration::ZERO } else { wait };
        if let Some(Err(error)) = consumer.poll(wait) {
            self.tolerate(error)?;
        }
        let share = share.lock().unwrap();
        Ok(share
            .as_ref()
            .map(|share| share.iter().map(|(topic, number)| partition(topic, *number)).collect()))
    }

    fn resets(&self, claimed: &Positions) -> Result<Positions> {
        self.find_resets(claimed)
    }

    fn stamp(&self, positions: &Positions, graph_id: &str) -> Result<()> {
        self.overrule(positions, graph_id)
    }

    fn forward(&self, topic: &str, messages: &[Message]) -> Result<()> {
        self.produce(topic, messages)
    }

    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>> {
        self.acknowledged.lock().unwrap().0.retain(|partition, _| from.contains_key(partition));
        Ok(Box::new(reader::KafkaReader::start(self, from)?))
    }

    fn shared_ends(&self) -> Positions {
        self.ends.clone().unwrap_or_default()
    }

    fn acknowledge(&self, positions: &Positions, graph_id: &str) {
        self.tell(positions, graph_id, CommitMode::Async);
        let mut acknowledged = self.acknowledged.lock().unwrap();
        acknowledged.0.extend(positions.clone());
        acknowledged.1 = graph_id.into();
    }

    fn delete_group(&self) -> Result<()> {
        self.delete()
    }

    fn close(&self) {
        if self.subscribed.load(Ordering::Relaxed) {
            self.leave();
        }
        self.static_member.release();
    }
}
