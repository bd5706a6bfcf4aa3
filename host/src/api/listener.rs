//! Accepts an interface's connections, with TLS if there is a certificate.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};

use crate::limits;
use crate::net::Socket;

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<TlsAcceptor>,
}

pub fn tls(certificates: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unreadable = |what, path: &Path| format!("cannot read {} as {what} in PEM", path.display());
    let chain = CertificateDer::pem_file_iter(certificates)
        .and_then(Iterator::collect)
        .with_context(|| unreadable("certificates", certificates))?;
    // The parser's own words may quote the key.
    let secret = PrivateKeyDer::from_pem_file(key)
        .ok()
        .with_context(|| unreadable("a private key with no password", key))?;
    let provider = aws_lc_rs::default_provider().into();
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret);
    let misfit = || {
        format!(
            "{} must start with the certificate for the key in {}",
            certificates.display(),
            key.display()
        )
    };
    Ok(Arc::new(config.with_context(misfit)?).into())
}

impl Listener {
    /// `option` is the one that gave the address.
    pub async fn bind(address: &str, option: &str, tls: Option<TlsAcceptor>) -> Result<Self> {
        let socket = TcpListener::bind(address).await;
        let taken = || format!("cannot listen on {address} (choose another with {option})");
        Ok(Self { socket: socket.with_context(taken)?, tls })
    }

    /// Each client is served on a task of its own.
    pub async fn run<F>(self, serve: impl Fn(Box<dyn Socket>) -> F + Clone + Send + 'static)
    where
        F: Future<Output: Send> + Send,
    {
        let places = Arc::new(Semaphore::new(limits::CLIENTS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let socket = match self.socket.accept().await {
                Ok((socket, _)) => socket,
                Err(error) => {
                    tracing::warn!(
                        "cannot accept a connection: {error}. If that goes on, raise the limit on open files"
                    );
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    continue;
                }
            };
            let tls = self.tls.clone();
            let serve = serve.clone();
            tokio::spawn(async move {
                let _place = place;
                socket.set_nodelay(true)?;
                let socket: Box<dyn Socket> = match tls {
                    Some(tls) => Box::new(
                        tokio::time::timeout(limits::CONNECT_TIME, tls.accept(socket)).await??,
                    ),
                    None => Box::new(socket),
                };
                serve(socket).await;
                std::io::Result::Ok(())
            });
        }
    }

    pub async fn serve_http(self, router: Router) {
        let router = TowerToHyperService::new(router);
        let mut server = hyper::server::conn::http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(limits::IDLE_CLIENT_TIME);
        self.run(move |socket| server.serve_connection(TokioIo::new(socket), router.clone())).await
    }
}
