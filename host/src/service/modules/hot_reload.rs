//! Lets a running stream take a module's new version between batches.

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::decode::Decoder;
use crate::message::Message;
use crate::sandbox::{Limits, Module};
use crate::transform::{Fault, Instance, Output, Settings, Transform};

/// A module's latest version.
pub type Latest = Arc<Mutex<Arc<Module>>>;

/// A function of whichever version is the latest when a batch comes.
#[derive(Clone)]
pub struct Following {
    pub latest: Latest,
    pub function: String,
    pub settings: Settings,
    pub limits: Limits,
}

struct Follower {
    following: Following,
    module: Arc<Module>,
    instance: Box<dyn Instance>,
}

impl Following {
    fn start(&self) -> Result<Follower, Fault> {
        let module = self.latest.lock().unwrap().clone();
        let instance =
            module.function(&self.function, self.settings.clone(), self.limits).instantiate()?;
        Ok(Follower { following: self.clone(), module, instance })
    }
}

impl Transform for Following {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(self.start()?))
    }
}

impl Instance for Follower {
    fn memory_bytes(&self) -> usize {
        self.instance.memory_bytes()
    }

    fn apply(
        &mut self,
        messages: &[Message],
        decoder: &Decoder,
        stop: &CancellationToken,
    ) -> Result<Output, Fault> {
        if !Arc::ptr_eq(&self.module, &self.following.latest.lock().unwrap()) {
            *self = self.following.start()?;
        }
        self.instance.apply(messages, decoder, stop)
    }
}
