//! Consumers that share one connection to a broker.
//!
//! The crate's consumers drop what we need: which host is active, a subscription's position, and
//! the marks on single messages of a producer's batch. So only its codec is used here.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use pulsar::Payload;
use pulsar::message::Message as Frame;
use pulsar::proto::{self, BaseCommand, MessageIdData, base_command::Type};
use tokio::sync::{mpsc, oneshot};

use super::link::{Link, frame};
use crate::limits::CONNECT_TIME;
use crate::message::PulsarId;

const PING_INTERVAL: Duration = Duration::from_secs(5);

/// It closes when its last consumer and handle are dropped.
#[derive(Clone)]
pub struct Connection {
    outgoing: mpsc::UnboundedSender<Frame>,
    routes: Arc<Mutex<Routes>>,
}

/// Who waits for what the broker sends.
#[derive(Default)]
struct Routes {
    requests: HashMap<u64, oneshot::Sender<BaseCommand>>,
    consumers: HashMap<u64, Listener>,
    /// Why the connection has ended.
    loss: Option<String>,
}

/// It is called on the connection's task, so it must not block.
pub type Listener = Arc<dyn Fn(Notice) + Send + Sync>;

pub enum Notice {
    Entry(MessageIdData, Box<Payload>),
    /// Whether this consumer is now the active one of its failover subscription.
    Active(bool),
    Closed(String),
}

/// Dropping it closes it, without waiting.
pub struct Consumer {
    connection: Connection,
    id: u64,
}

/// Where a partition and a consumer's subscription stand.
#[derive(Clone, Copy)]
pub struct Marks {
    /// After the last entry that can be read, or 0 if there is none.
    pub last: PulsarId,
    /// The subscription's mark-delete position: all up to here is acknowledged or has expired.
    pub passed: PulsarId,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct BrokerError(pub proto::CommandError);

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn wire_id(ledger: u64, entry: i64) -> MessageIdData {
    MessageIdData { ledger_id: ledger, entry_id: entry as u64, ..MessageIdData::default() }
}

impl Connection {
    pub fn new(link: Link) -> Self {
        let (outgoing, frames) = mpsc::unbounded_channel();
        let routes = Arc::<Mutex<Routes>>::default();
        let connection = Self { outgoing, routes: routes.clone() };
        tokio::spawn(async move {
            let Err(cause) = serve(link, frames, &routes).await else { return };
            let loss = Some(cause.to_string());
            let old = std::mem::replace(
                &mut *routes.lock().unwrap(),
                Routes { loss, ..Routes::default() },
            );
            old.consumers.values().for_each(|listener| listener(Notice::Closed(cause.to_string())));
        });
        connection
    }

    pub fn is_lost(&self) -> bool {
        self.routes.lock().unwrap().loss.is_some()
    }

    /// The broker sends no message until it is given permits.
    pub async fn subscribe(
        &self,
        wanted: proto::CommandSubscribe,
        listener: Listener,
    ) -> Result<Consumer> {
        let consumer = Consumer { connection: self.clone(), id: next_id() };
        self.routes.lock().unwrap().consumers.insert(consumer.id, listener);
        let consumer_id = consumer.id;
        self.request(Type::Subscribe, |command, request_id| {
            command.subscribe = Some(proto::CommandSubscribe { consumer_id, request_id, ..wanted });
        })
        .await?;
        Ok(consumer)
    }

    fn send(&self, kind: Type, fill: impl FnOnce(&mut BaseCommand)) {
        // If the connection is lost, its consumers have been told.
        let _ = self.outgoing.send(frame(kind, fill));
    }

    async fn request(
        &self,
        kind: Type,
        fill: impl FnOnce(&mut BaseCommand, u64),
    ) -> Result<BaseCommand> {
        let id = next_id();
        let (sender, answer) = oneshot::channel();
        {
            let mut routes = self.routes.lock().unwrap();
            routes.loss.iter().try_for_each(|cause| Err(anyhow!("{cause}")))?;
            routes.requests.insert(id, sender);
        }
        self.send(kind, |command| fill(command, id));
        match answer.await.context("the broker closed the connection")? {
            BaseCommand { error: Some(error), .. } => bail!(BrokerError(error)),
            answer => Ok(answer),
        }
    }
}

/// Returns when no one can send any more.
async fn serve(
    mut link: Link,
    mut outgoing: mpsc::UnboundedReceiver<Frame>,
    routes: &Mutex<Routes>,
) -> Result<()> {
    let mut pings = tokio::time::interval(PING_INTERVAL);
    pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut unanswered = 0;
    loop {
        let reply = tokio::select! {
            frame = outgoing.recv() => match frame {
                None => return Ok(()),
                frame => frame,
            },
            frame = link.next() => {
                unanswered = 0;
                route(frame.context("the broker closed the connection")??, routes)
            }
            _ = pings.tick() => {
                ensure!(PING_INTERVAL * unanswered < CONNECT_TIME, "no answer");
                unanswered += 1;
                Some(frame(Type::Ping, |command| command.ping = Some(Default::default())))
            }
        };
        if let Some(frame) = reply {
            link.send(frame).await?;
        }
    }
}

/// Gives the reply, if the frame needs one.
fn route(Frame { command, payload }: Frame, routes: &Mutex<Routes>) -> Option<Frame> {
    let (consumer, notice) = match command {
        BaseCommand { ping: Some(_), .. } => {
            return Some(frame(Type::Pong, |command| command.pong = Some(Default::default())));
        }
        BaseCommand { message: Some(message), .. } => {
            (message.consumer_id, Notice::Entry(message.message_id, payload?.into()))
        }
        BaseCommand { active_consumer_change: Some(change), .. } => {
            (change.consumer_id, Notice::Active(change.is_active()))
        }
        BaseCommand { close_consumer: Some(close), .. } => {
            (close.consumer_id, Notice::Closed("the broker closed its consumer".into()))
        }
        BaseCommand { success: Some(proto::CommandSuccess { request_id, .. }), .. }
        | BaseCommand { error: Some(proto::CommandError { request_id, .. }), .. }
        | BaseCommand {
            get_last_message_id_response:
                Some(proto::CommandGetLastMessageIdResponse { request_id, .. }),
            ..
        } => {
            let _ = routes.lock().unwrap().requests.remove(&request_id)?.send(command);
            return None;
        }
        _ => return None,
    };
    let listener = routes.lock().unwrap().consumers.get(&consumer)?.clone();
    listener(notice);
    None
}

impl Consumer {
    pub fn grant(&self, message_permits: u32) {
        let flow = proto::CommandFlow { consumer_id: self.id, message_permits };
        self.connection.send(Type::Flow, |command| command.flow = Some(flow));
    }

    /// Acknowledges all entries up to and with this one.
    pub fn acknowledge(&self, entry: MessageIdData) {
        let ack = proto::CommandAck {
            consumer_id: self.id,
            ack_type: proto::command_ack::AckType::Cumulative.into(),
            message_id: vec![entry],
            ..Default::default()
        };
        self.connection.send(Type::Ack, |command| command.ack = Some(ack));
    }

    pub async fn marks(&self) -> Result<Marks> {
        let consumer_id = self.id;
        let asked = self.connection.request(Type::GetLastMessageId, |command, request_id| {
            command.get_last_message_id =
                Some(proto::CommandGetLastMessageId { consumer_id, request_id });
        });
        let answer = asked.await?.get_last_message_id_response.context("it gave no message id")?;
        let after = |id: MessageIdData| match id.ledger_id as i64 {
            ..0 => PulsarId(0),
            _ => PulsarId::after(id.ledger_id, id.entry_id as i64),
        };
        let last = after(answer.last_message_id);
        Ok(Marks {
            last: if last.entry() < 0 { PulsarId(0) } else { last },
            passed: answer.consumer_mark_delete_position.map_or(PulsarId(0), after),
        })
    }

    /// When this returns, the broker has all that the consumer has acknowledged.
    pub async fn close(&self) -> Result<()> {
        let close = |command: &mut _, request_id| self.fill_close(command, request_id);
        self.connection.request(Type::CloseConsumer, close).await.map(drop)
    }

    /// Deletes its subscription.
    pub async fn unsubscribe(&self) -> Result<()> {
        let consumer_id = self.id;
        let asked = self.connection.request(Type::Unsubscribe, |command, request_id| {
            command.unsubscribe = Some(proto::CommandUnsubscribe { consumer_id, request_id });
        });
        asked.await.map(drop)
    }

    fn fill_close(&self, command: &mut BaseCommand, request_id: u64) {
        let close = proto::CommandCloseConsumer { consumer_id: self.id, request_id };
        command.close_consumer = Some(close);
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.connection.routes.lock().unwrap().consumers.remove(&self.id);
        self.connection.send(Type::CloseConsumer, |command| self.fill_close(command, next_id()));
    }
}
