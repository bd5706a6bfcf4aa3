//! Sends dead letters to a topic.

use std::sync::Mutex;
use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _, ProducerContext};

use super::client::Context;
use super::{Error, Kafka, Result};
use crate::limits::CONNECT_TIME;
use crate::message::Message;

pub type Producer = BaseProducer<Context>;

/// The first that failed.
#[derive(Default)]
pub struct Deliveries(Mutex<Option<KafkaError>>);

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((error, _)) = result {
            self.deliveries.0.lock().unwrap().get_or_insert_with(|| error.clone());
        }
    }
}

impl Kafka {
    /// Returns once the brokers have them all.
    pub(super) fn produce(&self, topic: &str, messages: &[Message]) -> Result<()> {
        let mut kept = self.producer.lock().unwrap();
        let sent = kept.take().map_or_else(|| self.new_producer(), Ok).and_then(|producer| {
            messages.iter().try_for_each(|message| send(&producer, topic, message))?;
            while producer.in_flight_count() > 0 {
                producer.poll(Duration::from_millis(1));
            }
            let failure = producer.context().deliveries.0.lock().unwrap().take();
            failure.map_or(Ok(producer), Err)
        });
        *kept = Some(sent.map_err(|error| {
            let cause = format!("cannot send dead letters to topic {topic}: {error}");
            Error::Unavailable(match error.rdkafka_error_code() {
                Some(Code::MessageSizeTooLarge) => {
                    format!("{cause}. Raise the topic's max.message.bytes")
                }
                _ => format!("{cause}. Check that it exists, and that this login may write to it"),
            })
        })?);
        Ok(())
    }

    fn new_producer(&self) -> rdkafka::error::KafkaResult<Producer> {
        let mut maker = self.maker.clone();
        maker
            .config
            .set("acks", "all")
            .set("linger.ms", "0")
            .set("queue.buffering.max.messages", "0")
            // The topic's own limit decides. The client wants its limit on fetches to be no lower.
            .set("message.max.bytes", "67108864")
            .remove("fetch.max.bytes")
            .set("message.timeout.ms", CONNECT_TIME.as_millis().to_string());
        maker.make(Producer::client)
    }
}

fn send(producer: &Producer, topic: &str, message: &Message) -> rdkafka::error::KafkaResult<()> {
    let headers = message.headers.iter().fold(OwnedHeaders::new(), |all, header| {
        all.insert(Header {
            key: &String::from_utf8_lossy(&header.name),
            value: header.value.as_ref(),
        })
    });
    let record = BaseRecord {
        key: message.key.as_ref(),
        payload: message.payload.as_ref(),
        ..BaseRecord::to(topic).headers(headers)
    };
    producer.send(record).map_err(|(error, _)| error)
}
