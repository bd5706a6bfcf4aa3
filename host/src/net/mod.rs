//! What it takes to reach a server other than Kafka: leave to connect, trust, and a secret.

pub mod egress;
pub mod http;

use std::io;
use std::sync::{Arc, LazyLock};

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore,
};

use self::egress::Egress;
pub use crate::bolt::Socket;

/// Holds a secret, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct ClientOptions {
    pub egress: Egress,
    /// A password or a token.
    pub secret: Option<String>,
    /// Of the environment, for the secret. A service's connection has none.
    pub variable: Option<&'static str>,
    /// Certificates in PEM, in place of the system's.
    pub authorities: Option<String>,
}

/// For `+ssc`: the server must still have the key of the certificate that it shows.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ClientOptions {
    /// With the secret in this variable, if there is one.
    pub fn from_environment(variable: &'static str) -> Self {
        Self {
            secret: std::env::var(variable).ok().filter(|secret| !secret.is_empty()),
            variable: Some(variable),
            ..Self::default()
        }
    }

    /// Where a user gives the secret.
    pub fn secret_place(&self) -> &'static str {
        self.variable.unwrap_or("the connection")
    }

    pub fn unknown_ca(&self) -> &'static str {
        match self.variable {
            Some(_) => "its certificate is from an unknown CA. Name the CA's file in SSL_CERT_FILE",
            None => "its certificate is from an unknown CA. Give the connection a --ca-file",
        }
    }

    pub fn roots(&self) -> Vec<CertificateDer<'static>> {
        static SYSTEM: LazyLock<Vec<CertificateDer>> =
            LazyLock::new(|| rustls_native_certs::load_native_certs().certs);
        match &self.authorities {
            Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
            None => SYSTEM.clone(),
        }
    }

    pub async fn encrypt(
        &self,
        socket: TcpStream,
        host: &str,
        trusts_any: bool,
    ) -> io::Result<TlsStream<TcpStream>> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions();
        let builder = builder.map_err(io::Error::other)?;
        let mut roots = RootCertStore::empty();
        let builder = if trusts_any {
            let verifier = AnyCertificate(provider.signature_verification_algorithms);
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        } else {
            roots.add_parsable_certificates(self.roots());
            builder.with_root_certificates(roots)
        };
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(io::Error::other)?;
        let connected =
            TlsConnector::from(Arc::new(builder.with_no_client_auth())).connect(name, socket).await;
        connected.map_err(|error| {
            io::Error::other(if is_unknown_ca(&error) {
                self.unknown_ca().into()
            } else {
                format!("TLS failed ({error})")
            })
        })
    }
}

fn is_unknown_ca(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)))
}

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.0.supported_schemes()
    }
}
