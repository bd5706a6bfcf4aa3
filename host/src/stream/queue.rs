//! A queue between two stages, bounded in bytes.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

pub struct Sender<T> {
    items: mpsc::UnboundedSender<(T, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    capacity: usize,
}

/// Dropping it frees the queue's room, which wakes a sender that waits.
pub struct Receiver<T>(mpsc::UnboundedReceiver<(T, OwnedSemaphorePermit)>);

pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (items, receiver) = mpsc::unbounded_channel();
    (Sender { items, room: Arc::new(Semaphore::new(capacity)), capacity }, Receiver(receiver))
}

impl<T> Sender<T> {
    /// Blocks until there is room. An item larger than the queue waits until it is empty.
    /// False if the receiver is gone.
    pub fn send(&self, item: T, weight: usize) -> bool {
        let room = self.room.clone().acquire_many_owned(weight.max(1024).min(self.capacity) as u32);
        Handle::current().block_on(room).is_ok_and(|permit| self.items.send((item, permit)).is_ok())
    }
}

impl<T> Receiver<T> {
    pub async fn next(&mut self) -> Option<T> {
        self.0.recv().await.map(|(item, _)| item)
    }

    pub fn next_if_ready(&mut self) -> Option<T> {
        self.0.try_recv().ok().map(|(item, _)| item)
    }
}
