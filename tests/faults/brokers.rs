//! A topic to fill, and what can happen to its broker.

use std::process::Command;

use pulsar::{ProducerOptions, TokioExecutor};

use crate::support::kafka::{KAFKA, Topic};
use crate::support::proxy::Gate;
use crate::support::pulsar::{PULSAR, PulsarTopic};
use crate::support::wait_until;

const GATE: &str = "127.0.0.1:19098";
const CLUSTER: &str = "127.0.0.1:19101,127.0.0.1:19102,127.0.0.1:19103";
/// Each is known by its controller's port, which opens before the three have met.
const NODES: [&str; 3] = ["node1:19111", "node2:19112", "node3:19113"];

pub enum Broker {
    /// With the relay that hosts reach it through, unless another topic has that.
    Kafka(Topic, Option<Gate>),
    /// With the node that is down.
    Cluster(Topic, Option<&'static str>),
    Pulsar(PulsarTopic),
}

/// Runs scripts/servers on these servers.
pub fn servers(action: &str, which: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/servers");
    assert!(Command::new(script).arg(action).env("SERVERS", which).status().unwrap().success());
}

impl Broker {
    pub fn kafka(partitions: i32) -> Self {
        Self::Kafka(Topic::new(partitions), Some(Gate::at(GATE, "127.0.0.1:19097")))
    }

    pub fn cluster(partitions: i32) -> Self {
        servers("start", &NODES.join(" "));
        Self::Cluster(Topic::on(CLUSTER, partitions, 3), None)
    }

    pub fn pulsar(partitions: i32) -> Self {
        Self::Pulsar(PulsarTopic::new(partitions as u32))
    }

    /// On the same single broker.
    pub fn another_topic(&self, partitions: i32) -> Self {
        match self {
            Self::Pulsar(_) => Self::pulsar(partitions),
            _ => Self::Kafka(Topic::new(partitions), None),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Kafka(topic, _) | Self::Cluster(topic, _) => &topic.name,
            Self::Pulsar(topic) => &topic.name,
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Kafka(topic, _) => topic.url.replace(KAFKA, GATE),
            Self::Cluster(topic, _) => topic.url.clone(),
            Self::Pulsar(topic) => topic.url.clone(),
        }
    }

    pub fn grow(&mut self, partitions: i32) {
        match self {
            Self::Kafka(topic, _) => topic.grow(partitions),
            Self::Cluster(topic, down) => {
                down.take().inspect(|node| servers("resume", node));
                topic.grow(partitions)
            }
            Self::Pulsar(topic) => topic.grow(partitions as u32),
        }
    }

    /// Some messages for each partition.
    pub fn send(&self, partitions: Vec<Vec<String>>) {
        match self {
            Self::Kafka(topic, _) | Self::Cluster(topic, _) => {
                let producer = topic.producer();
                (0..)
                    .zip(partitions)
                    .for_each(|(number, messages)| topic.send_with(&producer, number, messages));
            }
            Self::Pulsar(topic) => {
                let runtime =
                    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
                runtime.block_on(send_to_pulsar(&topic.name, partitions)).unwrap();
            }
        }
    }

    pub fn cut(&self) {
        match self {
            Self::Kafka(_, gate) => gate.iter().for_each(|gate| gate.open(true)),
            Self::Cluster(..) => {}
            Self::Pulsar(topic) => topic.unload(),
        }
    }

    /// The cluster loses the leader of partition 0, which stays down until the next time.
    pub fn restart(&mut self) {
        match self {
            Self::Kafka(topic, _) => {
                servers("restart", "kafka:19092");
                topic.await_leaders();
            }
            Self::Cluster(topic, down) => {
                down.take().inspect(|node| servers("resume", node));
                wait_until("all replicas are in step", || topic.leader_with_replicas(3).is_some());
                let leader = topic.leader_with_replicas(3).unwrap();
                servers("stop", down.insert(NODES[leader as usize - 1]));
            }
            Self::Pulsar(topic) => {
                servers("restart", "pulsar:16650");
                topic.await_broker();
            }
        }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if let Self::Cluster(..) = self {
            servers("stop", &NODES.join(" "));
        }
    }
}

/// In batches, so that a stream often has to carry on inside one.
async fn send_to_pulsar(topic: &str, partitions: Vec<Vec<String>>) -> Result<(), pulsar::Error> {
    let client = pulsar::Pulsar::builder(PULSAR, TokioExecutor).build().await?;
    for (number, messages) in partitions.into_iter().enumerate() {
        let options = ProducerOptions {
            batch_size: Some(37),
            block_queue_if_full: true,
            ..Default::default()
        };
        let mut producer = client
            .producer()
            .with_topic(format!("{topic}-partition-{number}"))
            .with_options(options)
            .build()
            .await?;
        let mut receipts = Vec::new();
        for message in messages {
            receipts.push(producer.send_non_blocking(message).await?);
        }
        producer.send_batch().await?;
        futures_util::future::try_join_all(receipts).await?;
    }
    Ok(())
}
