//! The crate's client, for lookups and dead letters, and a time limit on all requests to Pulsar.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use pulsar::proto::ServerError;
use pulsar::{ConnectionRetryOptions, OperationRetryOptions};
use tokio::runtime::Handle;

use super::connection::BrokerError;
use super::executor::Guarded;
use super::{Error, Result, link};
use crate::limits::CONNECT_TIME;
use crate::net::ClientOptions;
use crate::net::egress::Denied;

const BUSY: &str =
    "another consumer has the stream's Pulsar subscription. Stop it, or use another group";

pub struct Client {
    pub url: String,
    pub options: ClientOptions,
    guard: Guarded,
    runtime: Handle,
    /// Nothing after a request has run out of time. If that one was connecting, the crate would let
    /// all later requests wait for it, for ever.
    current: Mutex<Option<pulsar::Pulsar<Guarded>>>,
}

impl Client {
    pub fn connect(url: String, options: ClientOptions) -> Result<Self> {
        let guard = Guarded {
            egress: options.egress.clone(),
            denied: Arc::default(),
            has_checked: Arc::default(),
        };
        let client =
            Self { url, options, guard, runtime: Handle::current(), current: Mutex::default() };
        client.wait(client.get()).map_err(|error| client.explain(error))?;
        if !client.guard.has_checked.load(Ordering::Relaxed) {
            return Err(Error::Fatal(
                "this build's Pulsar client connects without the check of where a tenant may connect. Build with --locked".into(),
            ));
        }
        Ok(client)
    }

    /// Await it within [`Self::wait`].
    pub async fn get(&self) -> std::result::Result<pulsar::Pulsar<Guarded>, pulsar::Error> {
        if let Some(current) = self.current.lock().unwrap().clone() {
            return Ok(current);
        }
        let new = self.builder().build().await?;
        Ok(self.current.lock().unwrap().insert(new).clone())
    }

    /// Blocks, for a limited time. The crate's own retries can go on for ever.
    pub fn wait<T>(
        &self,
        work: impl Future<Output = std::result::Result<T, impl Into<anyhow::Error>>>,
    ) -> Result<T> {
        let cause =
            match self.runtime.block_on(async { tokio::time::timeout(CONNECT_TIME, work).await }) {
                Ok(Ok(result)) => return Ok(result),
                Ok(Err(error)) => error.into(),
                Err(_) => {
                    *self.current.lock().unwrap() = None;
                    anyhow::anyhow!("no answer")
                }
            };
        if cause
            .downcast_ref()
            .is_some_and(|BrokerError(it)| it.error() == ServerError::ConsumerBusy)
        {
            return Err(Error::Unavailable(BUSY.into()));
        }
        if cause.is::<Denied>() {
            return Err(Error::Fatal(cause.to_string()));
        }
        if let Some(denied) = self.guard.denied.lock().unwrap().take() {
            return Err(Error::Fatal(denied.to_string()));
        }
        Err(Error::Unavailable(format!(
            "cannot use Pulsar at {}: {cause}. Check the address, and that the one which the broker advertises can be reached",
            self.url
        )))
    }

    fn builder(&self) -> pulsar::PulsarBuilder<Guarded> {
        let mut builder = pulsar::Pulsar::builder(&self.url, self.guard.clone())
            .with_connection_retry_options(ConnectionRetryOptions {
                max_retries: 1,
                ..Default::default()
            })
            .with_operation_retry_options(OperationRetryOptions {
                operation_timeout: CONNECT_TIME,
                retry_delay: Duration::from_millis(200),
                max_retries: Some(5),
            });
        if let Some(token) = &self.options.secret {
            builder = builder.with_auth(pulsar::Authentication {
                name: "token".into(),
                data: token.clone().into(),
            });
        }
        if self.url.starts_with("pulsar+ssl") {
            let pem = |root| {
                format!(
                    "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
                    BASE64_STANDARD.encode(root)
                )
            };
            builder = builder.with_certificate_chain(
                self.options.roots().into_iter().map(pem).collect::<String>().into(),
            );
        }
        builder
    }

    /// The crate does not say why a handshake or a login has failed, so this tries one itself.
    fn explain(&self, error: Error) -> Error {
        let is_mute = error.to_string().contains("fatal error when connecting");
        let cause = self.url.parse().ok().filter(|_| is_mute).and_then(|broker| {
            self.runtime.block_on(link::open(&broker, None, &self.options)).err()
        });
        cause.map_or(error, |cause| {
            let kind = if cause.is::<link::Refusal>() { Error::Login } else { Error::Unavailable };
            kind(format!("cannot use Pulsar at {}: {cause}", self.url))
        })
    }
}
