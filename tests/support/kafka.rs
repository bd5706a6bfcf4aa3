//! Topics on the real broker.

use std::time::Duration;

use super::Json;
use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::wait_until;

/// Set SLUICEBOX_TEST_KAFKA to test another broker, such as Redpanda.
pub const KAFKA: &str = match option_env!("SLUICEBOX_TEST_KAFKA") {
    Some(other) => other,
    None => "127.0.0.1:19092",
};
pub const KAFKA_WITH_LOGIN: &str = "127.0.0.1:19094";
pub const KAFKA_WITH_SASL_SSL: &str = "localhost:19099";
pub const WAIT: Duration = Duration::from_secs(60);

pub struct Topic {
    pub name: String,
    pub url: String,
    /// The group that `run` has by default.
    pub group: String,
    partitions: i32,
    brokers: &'static str,
}

fn config(brokers: &str) -> ClientConfig {
    ClientConfig::new().set("bootstrap.servers", brokers).clone()
}

pub fn producer(settings: &[(&str, &str)]) -> BaseProducer {
    let mut config = config(KAFKA);
    config.set("enable.idempotence", "true").set("queue.buffering.max.messages", "0");
    settings.iter().for_each(|(key, value)| _ = config.set(*key, *value));
    config.create().unwrap()
}

pub fn consumer(group: &str) -> BaseConsumer {
    config(KAFKA).set("group.id", group).set("enable.auto.commit", "false").create().unwrap()
}

impl Topic {
    pub fn new(partitions: i32) -> Self {
        Self::on(KAFKA, partitions, 1)
    }

    pub fn on(brokers: &'static str, partitions: i32, replicas: i32) -> Self {
        let topic = Self::unmade(brokers, partitions);
        topic.create(replicas, &[]);
        topic
    }

    /// Its name starts so.
    pub fn named(start: &str) -> Self {
        let random = Self::unmade(KAFKA, 1);
        let name = format!("{start}{}", random.name);
        let topic = Self { url: random.url.replace(&random.name, &name), name, ..random };
        topic.create(1, &[]);
        topic
    }

    /// It takes no message.
    pub fn too_small() -> Self {
        let topic = Self::unmade(KAFKA, 1);
        topic.create(1, &[("max.message.bytes", "10")]);
        topic
    }

    fn unmade(brokers: &'static str, partitions: i32) -> Self {
        let name = format!("t{}", uuid::Uuid::new_v4().simple());
        Self {
            url: format!("kafka://{brokers}/{name}"),
            group: format!("sluicebox.default.{name}"),
            name,
            partitions,
            brokers,
        }
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        config(self.brokers).create().unwrap()
    }

    pub fn producer(&self) -> BaseProducer {
        producer(&[("bootstrap.servers", self.brokers)])
    }

    pub fn with(messages: impl IntoIterator<Item = impl ToString>) -> Self {
        let topic = Self::new(1);
        topic.send(0, messages);
        topic
    }

    fn create(&self, replicas: i32, settings: &[(&str, &str)]) {
        wait_until("there are enough brokers", || {
            self.admin()
                .inner()
                .fetch_metadata(None, WAIT)
                .expect("is Kafka running?")
                .brokers()
                .len()
                >= replicas as usize
        });
        let topic = NewTopic {
            config: settings.into(),
            ..NewTopic::new(&self.name, self.partitions, TopicReplication::Fixed(replicas))
        };
        block_on(self.admin().create_topics([&topic], &AdminOptions::new())).unwrap()[0]
            .as_ref()
            .unwrap();
        self.await_leaders();
    }

    /// Of partition 0, if all partitions have so many replicas in step.
    pub fn leader_with_replicas(&self, count: usize) -> Option<i32> {
        let metadata = self.admin().inner().fetch_metadata(Some(&self.name), WAIT).ok()?;
        let partitions = metadata.topics().first()?.partitions();
        let first = partitions.iter().find(|partition| partition.id() == 0)?;
        partitions.iter().all(|partition| partition.isr().len() == count).then(|| first.leader())
    }

    /// For the default group. `how` is such as `--to-earliest`.
    pub fn reset_with_kafkas_tool(&self, how: &str) {
        let jars = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/servers/kafka/jars/*");
        let mut tool = std::process::Command::new("java");
        tool.args([
            "-cp",
            jars,
            "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
            "--bootstrap-server",
            self.brokers,
        ]);
        tool.args(["--group", &self.group, "--topic", &self.name, "--reset-offsets", "--execute"])
            .args(how.split(' '));
        let ended = tool.output().unwrap();
        assert!(String::from_utf8_lossy(&ended.stdout).contains("NEW-OFFSET"), "{ended:?}");
    }

    pub fn await_leaders(&self) {
        let client: BaseConsumer = config(self.brokers).create().unwrap();
        wait_until("the topic has leaders", || {
            (0..self.partitions)
                .all(|number| client.fetch_watermarks(&self.name, number, WAIT).is_ok())
        });
    }

    pub fn recreate(&self) {
        block_on(self.admin().delete_topics(&[&self.name], &AdminOptions::new())).unwrap()[0]
            .as_ref()
            .unwrap();
        self.create(1, &[]);
    }

    pub fn grow(&mut self, partitions: i32) {
        block_on(self.admin().create_partitions(
            [&NewPartitions::new(&self.name, partitions as usize)],
            &AdminOptions::new(),
        ))
        .unwrap();
        self.partitions = partitions;
        self.await_leaders();
    }

    /// As retention would, in partition 0.
    pub fn delete_before(&self, offset: i64) {
        block_on(self.admin().delete_records(&self.at(offset), &AdminOptions::new())).unwrap();
    }

    pub fn send(&self, partition: i32, messages: impl IntoIterator<Item = impl ToString>) {
        self.send_with(&self.producer(), partition, messages);
    }

    pub fn send_bytes(&self, payload: &[u8]) {
        let producer = self.producer();
        producer.send(BaseRecord::<(), _>::to(&self.name).payload(payload)).unwrap();
        producer.flush(WAIT).unwrap();
    }

    /// Each has a `payload`, and may have a `key`, `headers` and a time `ts`. Text stands for its bytes.
    pub fn send_whole(&self, messages: &[Json]) {
        let bytes = |json: &Json| {
            (!json.is_null()).then(|| json.as_str().map_or_else(|| json.to_string(), String::from))
        };
        let producer = self.producer();
        for message in messages {
            let key = bytes(&message["key"]);
            let payload = bytes(&message["payload"]);
            let headers = message["headers"].as_array().into_iter().flatten().fold(
                OwnedHeaders::new(),
                |all, pair| {
                    all.insert(Header {
                        key: pair[0].as_str().unwrap(),
                        value: bytes(&pair[1]).as_ref(),
                    })
                },
            );
            let record = BaseRecord::to(&self.name).headers(headers);
            producer
                .send(BaseRecord {
                    key: key.as_ref(),
                    payload: payload.as_ref(),
                    timestamp: message["ts"].as_i64(),
                    ..record
                })
                .unwrap();
        }
        producer.flush(WAIT).unwrap();
    }

    pub fn send_with(
        &self,
        producer: &BaseProducer,
        partition: i32,
        messages: impl IntoIterator<Item = impl ToString>,
    ) {
        for message in messages {
            producer
                .send(
                    BaseRecord::<(), _>::to(&self.name)
                        .partition(partition)
                        .payload(&message.to_string()),
                )
                .unwrap();
        }
        producer.flush(WAIT).unwrap();
    }

    /// The group's offset in each partition, or -1.
    pub fn offsets(&self, group: &BaseConsumer) -> Vec<i64> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name, 0, self.partitions - 1);
        let offsets = group.committed_offsets(list, WAIT).unwrap();
        offsets
            .elements()
            .iter()
            .map(|entry| if let Offset::Offset(offset) = entry.offset() { offset } else { -1 })
            .collect()
    }

    /// As another consumer would, in partition 0.
    pub fn commit(&self, group: &str, offset: i64) {
        consumer(group).commit(&self.at(offset), CommitMode::Sync).unwrap();
    }

    pub fn at(&self, offset: i64) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, 0, Offset::Offset(offset)).unwrap();
        list
    }
}
