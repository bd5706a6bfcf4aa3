//! `sluicebox serve`.

use std::fs::TryLockError;

use anyhow::{Context, Result, bail};
use clap::Args;
use tokio::net::TcpListener;

use super::options::{DataOption, GraphOption, RetryOptions};
use super::{output, signals};
use crate::api;
use crate::data::Folder;
use crate::graph::Graph;
use crate::service::{Defaults, Service, TOKEN_FILE};

/// The running service holds this file's lock, and keeps its HTTP address in it.
const LOCK_FILE: &str = "service.lock";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    data: DataOption,
    /// Where to listen for HTTP
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7480")]
    http: String,
    /// Where to listen for Bolt
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7688")]
    bolt: String,
    #[command(flatten)]
    graph: GraphOption,
    /// The brokers of Kafka streams that name none, as host:9092[,host:9092]
    #[arg(long, value_name = "LIST")]
    kafka_bootstrap_servers: Option<String>,
    /// The broker of Pulsar streams that name none, as pulsar://host:6650
    #[arg(long, value_name = "URL")]
    pulsar_service_url: Option<String>,
    #[command(flatten)]
    retries: RetryOptions,
}

/// The HTTP address of the service that is running on this folder, if one is.
pub fn url_of(data: &Folder) -> Result<Option<String>> {
    match data.lock_file(LOCK_FILE)?.try_lock_shared() {
        Err(TryLockError::WouldBlock) => {
            Ok(Some(data.dir.read_to_string(LOCK_FILE)?).filter(|url| !url.is_empty()))
        }
        unlocked => Ok(unlocked.map(|()| None)?),
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let data = arguments.data.open()?;
    let lock = data.lock_file(LOCK_FILE)?;
    // A command that looks for the service holds the lock for a moment, but shares it.
    while lock.try_lock().is_err() {
        if lock.try_lock_shared().and_then(|()| lock.unlock().map_err(TryLockError::Error)).is_err()
        {
            bail!(
                "another service is running on {}. Stop it, or give this one its own --data",
                data.path.display()
            );
        }
    }
    lock.set_len(0)?;
    let (http, bolt) =
        (listen(&arguments.http, "--http").await?, listen(&arguments.bolt, "--bolt").await?);
    let (url, token_file) = (format!("http://{}", http.local_addr()?), data.path.join(TOKEN_FILE));

    let graph = arguments.graph.address(&arguments.data)?;
    let retries = arguments.retries.retries();
    let defaults = Defaults {
        graph: graph.clone(),
        kafka_servers: arguments.kafka_bootstrap_servers,
        pulsar_url: arguments.pulsar_service_url,
        retries,
    };
    let (service, stop) = (Service::open(data, defaults)?, signals::stop()?);
    std::io::Write::write_all(&mut &lock, url.as_bytes())?;
    output::line(format_args!(
        "HTTP   {url}\nBolt   bolt://{}\nGraph  {graph}\nToken  {}",
        bolt.local_addr()?,
        token_file.display()
    ))?;

    tokio::spawn(async { Graph::open(graph).await.inspect_err(|error| tracing::warn!("{error}")) });
    tokio::spawn(api::bolt::serve(bolt, service.clone()));
    let http = axum::serve::ListenerExt::tap_io(http, |socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(http, api::http::router(service.clone())).into_future());
    stop.cancelled().await;
    service.close().await;
    Ok(())
}

async fn listen(address: &str, option: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address} (choose another with {option})"))?;
    if !listener.local_addr()?.ip().is_loopback() {
        tracing::warn!(
            "{address} can be reached from other machines, and the token travels unencrypted. Put a TLS proxy in front of it"
        );
    }
    Ok(listener)
}
