//! A queue for what is fetched from the assigned partitions.
//!
//! The crate's own queue does not say which topic an error or the end of a partition concerns, and
//! it gives no leader epoch.

use std::ffi::{CStr, CString};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::bindings::*;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;

use super::group::Consumer;
use super::native::continuity;
use crate::message::{Continuity, Header, Message, Partition};

pub struct FetchQueue {
    queue: NonNull<rd_kafka_queue_t>,
    /// The queue must not outlive its client.
    _consumer: Arc<Consumer>,
}

// SAFETY: librdkafka's queues have their own locks.
unsafe impl Send for FetchQueue {}

/// A message, or a partition's error. Drop it before its queue.
pub struct Fetched(NonNull<rd_kafka_message_t>);

impl FetchQueue {
    /// Call it before the partitions are assigned.
    pub fn new(consumer: Arc<Consumer>, partitions: &[Arc<Partition>]) -> Self {
        let client = consumer.client().native_ptr();
        // SAFETY: each handle is checked, and is destroyed once. A partition keeps its own
        // reference to the queue that it forwards to.
        unsafe {
            let queue = NonNull::new(rd_kafka_queue_new(client)).expect("it has no way to fail");
            for partition in partitions {
                let topic = CString::new(&*partition.topic).expect("a topic's name has no NUL");
                let own = rd_kafka_queue_get_partition(client, topic.as_ptr(), partition.number);
                if !own.is_null() {
                    rd_kafka_queue_forward(own, queue.as_ptr());
                    rd_kafka_queue_destroy(own);
                }
            }
            Self { queue, _consumer: consumer }
        }
    }

    pub fn poll(&self, wait: Duration) -> Option<Fetched> {
        let millis = wait.as_micros().div_ceil(1000) as i32;
        // SAFETY: the queue is alive, and the caller owns what it returns.
        NonNull::new(unsafe { rd_kafka_consume_queue(self.queue.as_ptr(), millis) }).map(Fetched)
    }
}

impl Drop for FetchQueue {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle after this.
        unsafe { rd_kafka_queue_destroy(self.queue.as_ptr()) }
    }
}

impl Fetched {
    fn fields(&self) -> &rd_kafka_message_t {
        // SAFETY: it lives until `drop`.
        unsafe { self.0.as_ref() }
    }

    /// The topic's name and the partition's number.
    pub fn partition(&self) -> (&[u8], i32) {
        let fields = self.fields();
        // SAFETY: the message holds a reference to its topic, which owns the name.
        let name = NonNull::new(fields.rkt)
            .map(|topic| unsafe { CStr::from_ptr(rd_kafka_topic_name(topic.as_ptr())) });
        (name.map_or(&[][..], CStr::to_bytes), fields.partition)
    }

    /// For the end of a partition, the offset that its next message will have.
    pub fn offset(&self) -> i64 {
        self.fields().offset
    }

    pub fn error(&self) -> Option<Code> {
        let error = self.fields().err;
        (error != RD_KAFKA_RESP_ERR_NO_ERROR).then(|| error.into())
    }

    pub fn continuity(&self) -> Continuity {
        // SAFETY: the message is alive.
        continuity(unsafe { rd_kafka_message_leader_epoch(self.0.as_ptr()) })
    }

    /// Copies its content into `place`. Nothing if its headers cannot be read.
    pub fn fill(&self, place: Message) -> Option<Message> {
        let fields = self.fields();
        // SAFETY: the message owns all that is copied here.
        unsafe {
            let millis = rd_kafka_message_timestamp(self.0.as_ptr(), ptr::null_mut());
            Some(Message {
                continuity: self.continuity(),
                timestamp: (millis != -1).then_some(millis),
                key: copy(fields.key, fields.key_len),
                payload: copy(fields.payload, fields.len),
                headers: self.headers()?,
                ..place
            })
        }
    }

    fn headers(&self) -> Option<Vec<Header>> {
        let mut all = ptr::null_mut();
        let mut headers = Vec::new();
        // SAFETY: the message owns its headers and outlives this function, which copies them.
        unsafe {
            match rd_kafka_message_headers(self.0.as_ptr(), &mut all) {
                RD_KAFKA_RESP_ERR_NO_ERROR => {}
                rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR__NOENT => return Some(headers),
                _ => return None,
            }
            let mut name = ptr::null();
            let mut value = ptr::null();
            let mut size = 0;
            while rd_kafka_header_get_all(all, headers.len(), &mut name, &mut value, &mut size)
                == RD_KAFKA_RESP_ERR_NO_ERROR
            {
                let name = CStr::from_ptr(name).to_bytes().into();
                headers.push(Header { name, value: copy(value, size) });
            }
        }
        Some(headers)
    }
}

impl Drop for Fetched {
    fn drop(&mut self) {
        // SAFETY: nothing uses the message after this.
        unsafe { rd_kafka_message_destroy(self.0.as_ptr()) }
    }
}

/// # Safety
/// `bytes` is null, or points to `size` bytes.
unsafe fn copy(bytes: *const std::ffi::c_void, size: usize) -> Option<Vec<u8>> {
    (!bytes.is_null()).then(|| unsafe { slice::from_raw_parts(bytes.cast(), size) }.to_vec())
}
