//! What librdkafka knows and the safe API does not tell.

use std::ffi::{CString, c_char};
use std::ptr;
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer as _;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;

use super::group::Consumer;
use crate::message::Continuity;

/// The client gives -1 where it knows no leader epoch.
pub fn continuity(epoch: i32) -> Continuity {
    if epoch < 0 { Continuity::Unknown } else { Continuity::LeaderEpoch(epoch) }
}

/// The leader epoch of the list's entry with this index.
pub fn leader_epoch(list: &TopicPartitionList, index: usize) -> Continuity {
    assert!(index < list.count());
    // SAFETY: the entry is within the list.
    continuity(unsafe { rd_kafka_topic_partition_get_leader_epoch((*list.ptr()).elems.add(index)) })
}

pub fn set_leader_epoch(list: &mut TopicPartitionList, index: usize, epoch: i32) {
    assert!(index < list.count());
    // SAFETY: the entry is within the list.
    unsafe { rd_kafka_topic_partition_set_leader_epoch((*list.ptr()).elems.add(index), epoch) }
}

/// The leader epoch in which the client has got to this offset, if that is where it stands.
pub fn leader_epoch_at(consumer: &Consumer, topic: &str, number: i32, offset: i64) -> Continuity {
    let mut list = TopicPartitionList::new();
    list.add_partition(topic, number);
    // SAFETY: it only fills in the list.
    unsafe { rd_kafka_position(consumer.client().native_ptr(), list.ptr()) };
    let is_there = list.elements()[0].offset() == rdkafka::Offset::Offset(offset);
    if is_there { leader_epoch(&list, 0) } else { Continuity::Unknown }
}

/// A partition's end as of the latest fetch, without asking the broker.
pub fn known_end(consumer: &Consumer, topic: &str, partition: i32) -> Option<i64> {
    let topic = CString::new(topic).ok()?;
    let mut low = 0;
    let mut high = -1;
    // SAFETY: every pointer is to something that outlives the call.
    unsafe {
        rd_kafka_get_watermark_offsets(
            consumer.client().native_ptr(),
            topic.as_ptr(),
            partition,
            &mut low,
            &mut high,
        )
    };
    (high >= 0).then_some(high)
}

/// The id that a topic got when it was created; 0 from a broker that has none. Nothing if the
/// broker does not say in time.
pub fn topic_id(consumer: &Consumer, topic: &str, wait: Duration) -> Option<u128> {
    let client = consumer.client().native_ptr();
    let topic = CString::new(topic).ok()?;
    let mut names: [*const c_char; 1] = [topic.as_ptr()];
    // SAFETY: the request copies its arguments, and the result is read before its event is
    // destroyed. A reply that comes later is dropped with the queue.
    unsafe {
        let queue = rd_kafka_queue_new(client);
        let request = rd_kafka_TopicCollection_of_topic_names(names.as_mut_ptr(), 1);
        rd_kafka_DescribeTopics(client, request, ptr::null(), queue);
        rd_kafka_TopicCollection_destroy(request);
        let event = rd_kafka_queue_poll(queue, wait.as_millis() as i32);
        let mut id = None;
        if !event.is_null() && rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR_NO_ERROR {
            let mut count = 0;
            let topics = rd_kafka_DescribeTopics_result_topics(
                rd_kafka_event_DescribeTopics_result(event),
                &mut count,
            );
            if count == 1 && rd_kafka_TopicDescription_error(*topics).is_null() {
                let uuid = rd_kafka_TopicDescription_topic_id(*topics);
                let halves = [
                    rd_kafka_Uuid_most_significant_bits(uuid),
                    rd_kafka_Uuid_least_significant_bits(uuid),
                ];
                id = Some(u128::from(halves[0] as u64) << 64 | u128::from(halves[1] as u64));
            }
        }
        rd_kafka_event_destroy(event);
        rd_kafka_queue_destroy(queue);
        id
    }
}
