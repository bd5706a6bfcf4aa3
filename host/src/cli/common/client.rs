//! Finds the service, and calls its HTTP API.

use std::fs::TryLockError;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use ureq::tls::{RootCerts, TlsConfig};

use super::options::DataOption;
use crate::api::http::TENANT_HEADER;
use crate::data::{Folder, TOKEN_FILE};

/// The running service holds this file's lock, and keeps its HTTP address in it.
pub const LOCK_FILE: &str = "service.lock";
const START: &str = "Start `sluicebox serve`, or give its --data or --url";

#[derive(Args)]
#[command(next_help_heading = "Service options")]
pub struct ServiceOptions {
    /// The service's HTTP address, with its token in SLUICEBOX_TOKEN [default: the service on the data folder]
    #[arg(long, global = true, env = "SLUICEBOX_URL")]
    url: Option<String>,
    /// For the operator: act for this tenant [default: the token's own]
    #[arg(long, global = true, value_name = "NAME", env = "SLUICEBOX_TENANT")]
    tenant: Option<String>,
    #[command(flatten)]
    pub data: DataOption,
    /// Print the result as JSON, one object a line
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Client {
    agent: ureq::Agent,
    url: String,
    token: String,
    tenant: Option<String>,
}

impl ServiceOptions {
    /// The service to call, or `None` if no service is named, and none runs on the data folder.
    pub fn find(&self) -> Result<Option<Client>> {
        let named = self.url.as_ref().map(|url| url.trim_end_matches('/').to_owned());
        let (url, token) = match (named, std::env::var("SLUICEBOX_TOKEN").ok()) {
            (Some(url), Some(token)) => (url, token),
            (named, token) => {
                let data = self.data.open()?;
                match (named, url_of(&data)?) {
                    // The folder's token goes to no other address than the folder's own service.
                    (Some(url), local) if local.as_ref() != Some(&url) => {
                        bail!(
                            "set SLUICEBOX_TOKEN to the token of the service at {url}; it is in {TOKEN_FILE} in that service's data folder"
                        )
                    }
                    (_, Some(url)) => {
                        (url, token.map_or_else(|| data.dir.read_to_string(TOKEN_FILE), Ok)?)
                    }
                    (_, None) if self.tenant.is_some() => {
                        bail!("--tenant needs the service. {START}")
                    }
                    (_, None) => return Ok(None),
                }
            }
        };
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_redirects(0)
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_connect(Some(crate::limits::CONNECT_TIME));
        let url = if url.contains("://") { url } else { format!("http://{url}") };
        Ok(Some(Client {
            agent: agent.build().into(),
            url,
            token: token.trim().into(),
            tenant: self.tenant.clone(),
        }))
    }

    pub fn connect(&self) -> Result<Client> {
        self.find()?.with_context(|| format!("no service is running on this data folder. {START}"))
    }
}

/// An API path, such as `streams/NAME`.
pub fn path(kind: &str, name: &str) -> String {
    format!("{kind}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

impl Client {
    pub fn get(&self, path: &str) -> Result<Json> {
        self.send("GET", path, Vec::new())
    }

    pub fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        self.send(method, path, serde_json::to_vec(body)?)
    }

    pub fn send<T: DeserializeOwned>(&self, method: &str, path: &str, body: Vec<u8>) -> Result<T> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}/v1/{path}", self.url));
        let request =
            self.tenant.iter().fold(request, |request, name| request.header(TENANT_HEADER, name));
        let request =
            request.header("Authorization", format!("Bearer {}", self.token)).body(body)?;
        let response = self.agent.run(request).map_err(|error| {
            anyhow!(
                "cannot reach the service at {}: {error}. Is `sluicebox serve` running there? If it has TLS, write https://; SSL_CERT_FILE can name the certificate to trust",
                self.url
            )
        })?;
        let status = response.status();
        let body = response.into_body().into_with_config().read_to_vec()?;
        if status.is_success() {
            return jiter::serde::from_slice(&body).with_context(|| {
                format!("{} did not answer as a Sluicebox service; check --url", self.url)
            });
        }
        match serde_json::from_slice::<Json>(&body).unwrap_or_default()["error"].as_str() {
            Some(error) => bail!("{error}"),
            None => {
                bail!("{} answered {status}: {:.200}", self.url, String::from_utf8_lossy(&body))
            }
        }
    }
}

/// The HTTP address of the service that is running on this folder, if one is.
fn url_of(data: &Folder) -> Result<Option<String>> {
    match data.lock_file(LOCK_FILE)?.try_lock_shared() {
        Err(TryLockError::WouldBlock) => {
            Ok(Some(data.dir.read_to_string(LOCK_FILE)?).filter(|url| !url.is_empty()))
        }
        unlocked => Ok(unlocked.map(|()| None)?),
    }
}
