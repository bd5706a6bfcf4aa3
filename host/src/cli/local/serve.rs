//! `sluicebox serve`.

use std::fs::TryLockError;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_rustls::TlsAcceptor;

use crate::api;
use crate::api::listener::Listener;
use crate::cli::common::client::LOCK_FILE;
use crate::cli::common::options::{DataOption, GraphOption, RetryOptions};
use crate::cli::common::{output, signals};
use crate::data::TOKEN_FILE;
use crate::graph::{Address, Graph};
use crate::service::{Defaults, Service};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    data: DataOption,
    /// Where to listen for HTTP, which also serves the console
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
    /// Use TLS for HTTP and Bolt, with this PEM file of the certificate and its chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM file of that certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Listen beyond loopback with no TLS, as behind a proxy that has it
    #[arg(long, conflicts_with = "tls_cert")]
    allow_plaintext: bool,
    /// The key that encrypts secrets [default: secret.key in the data folder]
    #[arg(long, value_name = "FILE", env = "SLUICEBOX_KEY_FILE")]
    key_file: Option<PathBuf>,
    /// Host tenants even where their graphs and the compiler cannot be confined
    #[arg(long)]
    allow_unconfined: bool,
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
    let files = arguments.tls_cert.as_deref().zip(arguments.tls_key.as_deref());
    let tls = files.map(|(certificates, key)| api::listener::tls(certificates, key)).transpose()?;
    let http = arguments.listen(&arguments.http, "--http", tls.clone()).await?;
    let bolt = arguments.listen(&arguments.bolt, "--bolt", tls.clone()).await?;
    // Commands on this machine find the service by its data folder, and not by its certificate's name.
    let local = match tls {
        Some(_) => Some(arguments.listen("127.0.0.1:0", "--http", None).await?),
        None => None,
    };
    let local_url = format!("http://{}", local.as_ref().unwrap_or(&http).socket.local_addr()?);
    let schemes = if tls.is_some() { ["https", "bolt+s"] } else { ["http", "bolt"] };
    let graph = arguments.graph.address(&arguments.data)?;
    let url = format!("{}://{}", schemes[0], http.socket.local_addr()?);
    let greeting = format!(
        "HTTP   {url}\nBolt   {}://{}\nGraph  {graph}\nToken  {}",
        schemes[1],
        bolt.socket.local_addr()?,
        data.path.join(TOKEN_FILE).display()
    );

    // Each stream takes a dozen, and the usual soft limit is 1,024.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let defaults = Defaults {
        graph: graph.clone(),
        kafka_servers: arguments.kafka_bootstrap_servers,
        pulsar_url: arguments.pulsar_service_url,
        retries: arguments.retries.retries(),
        key_file: arguments.key_file,
        allows_unconfined: arguments.allow_unconfined,
    };
    let service = Service::open(data, defaults)?;
    let stop = signals::stop()?;
    std::io::Write::write_all(&mut &lock, local_url.as_bytes())?;
    output::line(greeting)?;
    if cfg!(feature = "console") {
        tracing::info!("Open {url} for the console, and sign in with the token in that file.");
    }

    if let Address::Server(_) = graph {
        tokio::spawn(async {
            Graph::open(graph).await.inspect_err(|error| tracing::warn!("{error}"))
        });
    }
    tokio::spawn(api::bolt::serve(bolt, service.clone()));
    for listener in [http].into_iter().chain(local) {
        tokio::spawn(api::http::serve(listener, service.clone()));
    }
    stop.cancelled().await;
    service.close().await;
    Ok(())
}

impl Arguments {
    async fn listen(
        &self,
        address: &str,
        option: &str,
        tls: Option<TlsAcceptor>,
    ) -> Result<Listener> {
        let listener = Listener::bind(address, option, tls).await?;
        ensure!(
            listener.socket.local_addr()?.ip().is_loopback()
                || listener.tls.is_some()
                || self.allow_plaintext,
            "{address} can be reached from other machines, and tokens would travel unencrypted. \
             Give --tls-cert and --tls-key or, behind a proxy that has TLS, --allow-plaintext"
        );
        Ok(listener)
    }
}
