//! Pulsar as a source.
//!
//! Messages come through cursors that start where the graph says and that the broker forgets. The
//! durable subscription only makes the broker keep what is not committed yet. It lets one host at a
//! time have a partition, which also keeps another stream out of the group.

mod executor;
mod group;
mod link;
mod reader;
mod start;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{FutureExt, StreamExt};
use pulsar::consumer::InitialPosition;
use pulsar::proto::{MessageIdData, command_get_topics_of_namespace::Mode};
use pulsar::{ConnectionRetryOptions, ConsumerOptions, OperationRetryOptions, SubType};
use tokio::runtime::Handle;

use self::executor::Guarded;
use super::{Error, Options, Reader, Result, Source, Start, Target};
use crate::limits::CONNECT_TIME;
use crate::message::{Message, Partition, Positions, PulsarId, SourceKind};
use crate::reach::Reach;

/// Always for one partition: on several, the crate only logs a message that it cannot read.
type Consumer = pulsar::Consumer<Vec<u8>, Guarded>;

pub struct Pulsar {
    client: pulsar::Pulsar<Guarded>,
    guard: Guarded,
    reach: Reach,
    runtime: Handle,
    url: String,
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
    subscribed: Mutex<BTreeMap<Arc<Partition>, Arc<tokio::sync::Mutex<Consumer>>>>,
}

/// How long a host waits in silence for another to let go of a partition.
const HANDOVER: Duration = Duration::from_secs(3);
const BUSY: &str =
    "another consumer has the stream's Pulsar subscription. Stop it, or use another group";

pub fn full_name(topic: &str) -> String {
    match topic.matches('/').count() {
        _ if topic.contains("://") => topic.into(),
        0 => format!("persistent://public/default/{topic}"),
        _ => format!("persistent://{topic}"),
    }
}

fn wire_id(id: PulsarId, entry: i64) -> MessageIdData {
    MessageIdData { ledger_id: id.ledger(), entry_id: entry as u64, ..MessageIdData::default() }
}

/// The crate's own retries can go on for ever.
async fn bounded<T>(
    url: &str,
    guard: &Guarded,
    work: impl Future<Output = std::result::Result<T, pulsar::Error>>,
) -> Result<T> {
    let cause = match tokio::time::timeout(CONNECT_TIME, work).await {
        Ok(Ok(result)) => return Ok(result),
        Ok(Err(error)) if format!("{error:?}").contains("ConsumerBusy") => {
            return Err(Error::Unavailable(BUSY.into()));
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "no answer".into(),
    };
    if let Some(denied) = guard.denied.lock().unwrap().take() {
        return Err(Error::Fatal(denied.to_string()));
    }
    Err(Error::Unavailable(format!(
        "cannot use Pulsar at {url}: {cause}. Check the address, and that the one which the broker advertises can be reached"
    )))
}

impl Pulsar {
    pub fn open(url: String, topics: &[String], options: Options) -> Result<Self> {
        let (reach, runtime) = (options.reach, Handle::current());
        let guard = Guarded { egress: reach.egress.clone(), denied: Arc::default() };
        let mut client = pulsar::Pulsar::builder(&url, guard.clone())
            .with_connection_retry_options(ConnectionRetryOptions {
                max_retries: 1,
                ..Default::default()
            })
            .with_operation_retry_options(OperationRetryOptions {
                operation_timeout: CONNECT_TIME,
                retry_delay: Duration::from_millis(200),
                max_retries: Some(5),
            });
        if let Some(token) = &reach.secret {
            client = client.with_auth(pulsar::Authentication {
                name: "token".into(),
                data: token.clone().into(),
            });
        }
        if url.starts_with("pulsar+ssl") {
            let pem = |root| {
                format!(
                    "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
                    BASE64_STANDARD.encode(root)
                )
            };
            client = client.with_certificate_chain(
                reach.roots().into_iter().map(pem).collect::<String>().into(),
            );
        }
        let client = runtime.block_on(bounded(&url, &guard, client.build())).map_err(|error| {
            // The crate does not say why a handshake or a login has failed.
            let is_mute = error.to_string().contains("fatal error when connecting");
            let cause = url
                .parse()
                .ok()
                .filter(|_| is_mute)
                .and_then(|broker| runtime.block_on(link::open(&broker, None, &reach)).err());
            cause.map_or(error, |cause| {
                let kind =
                    if cause.is::<link::Refusal>() { Error::Login } else { Error::Unavailable };
                kind(format!("cannot use Pulsar at {url}: {cause}"))
            })
        })?;
        let mut pulsar = Self {
            client,
            guard,
            runtime,
            reach,
            url,
            topics: topics.iter().map(|topic| full_name(topic)).collect(),
            hosts: format!("{}-hosts-{}", options.group, options.stream_id),
            membership: Mutex::default(),
            subscription: options.group,
            ends: None,
            names: Mutex::default(),
            subscribed: Mutex::default(),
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
        let all = self.client.get_topics_of_namespace(namespace.into(), Mode::Persistent);
        let whole = |name: &String| {
            name.rsplit_once("-partition-").map_or(&**name, |(topic, _)| topic).to_owned()
        };
        Ok(self.wait(all)?.iter().map(whole).collect())
    }

    fn wait<T>(
        &self,
        work: impl Future<Output = std::result::Result<T, pulsar::Error>>,
    ) -> Result<T> {
        self.runtime.block_on(bounded(&self.url, &self.guard, work))
    }

    /// `permits` is how many messages the broker may send ahead.
    fn consumer(
        &self,
        partition: &Partition,
        subscription: Option<&str>,
        options: ConsumerOptions,
        permits: u32,
    ) -> Result<Consumer> {
        let name = self.names.lock().unwrap()[partition].clone();
        let options =
            options.durable(subscription.is_some()).with_receiver_queue_size(self.prefetch());
        let subscription = subscription
            .map_or_else(|| format!("sluicebox-{}", uuid::Uuid::new_v4()), String::from);
        let builder = self
            .client
            .consumer()
            .with_topic(name)
            .with_subscription(subscription)
            .with_subscription_type(SubType::Exclusive);
        self.wait(builder.with_options(options).with_batch_size(permits).build())
    }

    /// Messages that each partition holds ready.
    fn prefetch(&self) -> u32 {
        (4000 / self.names.lock().unwrap().len() as u32).max(100)
    }

    /// Reads from the start of the entry that `from` is in.
    fn cursor(&self, partition: &Partition, from: PulsarId) -> Result<Consumer> {
        let start = match from {
            PulsarId(0) => MessageIdData {
                ledger_id: u64::MAX,
                entry_id: u64::MAX,
                ..MessageIdData::default()
            },
            // An index makes the broker include the entry itself.
            _ => MessageIdData {
                batch_index: (from.entry() >= 0).then_some(0),
                ..wire_id(from, from.entry())
            },
        };
        self.consumer(
            partition,
            None,
            ConsumerOptions::default().starting_on_message(start),
            self.prefetch(),
        )
    }

    /// A new subscription holds back all from `start` on. It asks for as few messages as it can,
    /// as they come through cursors.
    fn subscribe(&self, partition: &Partition, start: Start) -> Result<Consumer> {
        let first = if start == Start::Beginning {
            InitialPosition::Earliest
        } else {
            InitialPosition::Latest
        };
        let (options, began) =
            (ConsumerOptions::default().with_initial_position(first), Instant::now());
        loop {
            match self.consumer(partition, Some(&self.subscription), options.clone(), 1) {
                Err(Error::Unavailable(cause)) if cause == BUSY && began.elapsed() < HANDOVER => {
                    std::thread::sleep(Duration::from_millis(100))
                }
                other => return other,
            }
        }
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
        for consumer in subscribed.into_values() {
            let _ = self.unsubscribe(&mut consumer.blocking_lock());
        }
    }

    /// This host's partitions, if the broker has said.
    fn share(&self) -> Result<Option<Vec<Arc<Partition>>>> {
        let (partitions, mut membership) = (self.partitions()?, self.membership.lock().unwrap());
        if let Some((lost, _)) =
            membership.take_if(|(member, _)| member.state.loss.lock().unwrap().is_some())
        {
            let cause = lost.state.loss.lock().unwrap().take().unwrap_or_default();
            return Err(Error::Unavailable(format!(
                "lost the connection to Pulsar at {}: {cause}",
                self.url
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

    fn unsubscribe(&self, consumer: &mut Consumer) -> Result<()> {
        self.wait(async { settle(consumer).await.and(consumer.close().await) })
    }

    /// Asks through a consumer at the end, which has no backlog to get stuck behind.
    fn last_id(&self, partition: &Partition) -> Result<PulsarId> {
        let mut consumer = self.consumer(partition, None, ConsumerOptions::default(), 1)?;
        let ids = self.wait(consumer.get_last_message_id())?;
        Ok(ids
            .first()
            .filter(|id| id.entry_id as i64 >= 0)
            .map_or(PulsarId(0), |id| PulsarId::after(id.ledger_id, id.entry_id as i64)))
    }
}

/// Waits until the broker has all that the consumer was told. In the crate, requests wait behind
/// deliveries that no one takes, so this throws those away.
async fn settle(consumer: &mut Consumer) -> std::result::Result<(), pulsar::Error> {
    let mut wait = Duration::from_millis(20);
    loop {
        while let Some(Some(_)) = tokio::task::unconstrained(consumer.next()).now_or_never() {}
        match tokio::time::timeout(wait, consumer.check_connection()).await {
            Ok(answer) => return answer,
            Err(_) => wait *= 2,
        }
    }
}

impl Source for Pulsar {
    fn partitions(&self) -> Result<Vec<Arc<Partition>>> {
        let mut names = BTreeMap::new();
        for topic in &self.topics {
            let count = self.wait(self.client.lookup_partitioned_topic_number(topic))?;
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
                consumer => self
                    .subscribed
                    .lock()
                    .unwrap()
                    .insert(partition.clone(), Arc::new(consumer?.into())),
            };
        }
        Ok(Some(share))
    }

    fn shared_ends(&self) -> Positions {
        self.ends.clone().unwrap_or_default()
    }

    /// Pulsar's properties are text, and each name has one value.
    fn forward(&self, topic: &str, messages: &[Message]) -> Result<()> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let record = |message: &Message| {
            let key = message
                .key
                .as_ref()
                .map(|key| String::from_utf8(key.clone()).map_err(|_| BASE64_STANDARD.encode(key)));
            let headers = message.headers.iter();
            pulsar::producer::Message {
                payload: message.payload.clone().unwrap_or_default(),
                properties: headers
                    .map(|header| {
                        (text(&header.name), text(header.value.as_deref().unwrap_or_default()))
                    })
                    .collect(),
                partition_key_b64_encoded: key.as_ref().map(std::result::Result::is_err),
                partition_key: key.map(|(Ok(key) | Err(key))| key),
                ..Default::default()
            }
        };
        let send = || {
            let mut producer =
                self.wait(self.client.producer().with_topic(full_name(topic)).build())?;
            for some in messages.chunks(50) {
                let sent = some
                    .iter()
                    .map(|message| self.wait(producer.send_non_blocking(record(message))));
                sent.collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .try_for_each(|receipt| self.wait(receipt).map(drop))?;
            }
            self.wait(producer.close())
        };
        send().map_err(|cause| {
            Error::Unavailable(format!("cannot send dead letters to topic {topic}: {cause}"))
        })
    }

    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>> {
        Ok(Box::new(reader::PulsarReader::start(self, from)?))
    }

    /// Acknowledging one message acknowledges its producer's whole batch, so only whole ones are.
    fn acknowledge(&self, positions: &Positions, _: &str) {
        for (partition, position) in positions {
            let id = PulsarId(position.identity);
            if let (Some(consumer), entry @ 0..) =
                (self.subscribed.lock().unwrap().get(partition).cloned(), id.whole_entry())
            {
                let name = self.names.lock().unwrap()[partition].clone();
                self.runtime.spawn(async move {
                    let mut consumer = consumer.lock().await;
                    let _ = consumer.cumulative_ack_with_id(&name, wire_id(id, entry)).await;
                    let _ = tokio::time::timeout(CONNECT_TIME, settle(&mut consumer)).await;
                });
            }
        }
    }

    fn delete_group(&self) -> Result<()> {
        let delete = |partition: &Arc<Partition>| {
            let mut consumer = self.subscribe(partition, Start::End)?;
            self.wait(async { settle(&mut consumer).await.and(consumer.unsubscribe().await) })
        };
        self.partitions()?.iter().try_for_each(delete)
    }

    fn close(&self) {
        self.release();
        *self.membership.lock().unwrap() = None;
    }
}
