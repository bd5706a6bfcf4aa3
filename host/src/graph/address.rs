//! What users write after `--to`.

use std::sync::Arc;
use std::{fmt, io};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use super::child::Embedded;
use crate::bolt::client::{Connection, Flight};
use crate::data::Folder;
use crate::egress::Egress;
use crate::embedded::Caps;

pub const PASSWORD_VARIABLE: &str = "SLUICEBOX_GRAPH_PASSWORD";
const FORM: &str = "neo4j://user@host:7687/database";

#[derive(Clone)]
pub enum Address {
    Embedded(Arc<Embedded>),
    Server(Server),
}

impl Address {
    /// Its copies share one process.
    pub fn embedded(folder: Folder, caps: Option<Caps>) -> Self {
        Self::Embedded(Arc::new(Embedded::new(folder, caps)))
    }

    /// Its errors never repeat the text, which may hold a password.
    pub fn server(url: &str, password: Option<String>, egress: Egress) -> Result<Self> {
        Server::parse(url, password.filter(|password| !password.is_empty()), egress)
            .map(Self::Server)
    }

    /// What an embedded graph that this process started has used since this was last asked.
    pub fn take_cpu_seconds(&self) -> f64 {
        if let Self::Embedded(embedded) = self { embedded.take_cpu_seconds() } else { 0.0 }
    }

    /// Lets an embedded graph that this process started put its files in order.
    pub async fn close(&self) {
        if let Self::Embedded(embedded) = self {
            embedded.stop().await;
        }
    }
}

/// Holds a password, so it has no `Debug`.
#[derive(Clone)]
pub struct Server {
    host: String,
    port: u16,
    egress: Egress,
    routed: bool,
    login: Option<(String, String)>,
    pub(super) database: Option<String>,
}

impl Server {
    fn parse(text: &str, password: Option<String>, egress: Egress) -> Result<Self> {
        let url = Url::parse(text).ok().filter(Url::has_host);
        let url = url.with_context(|| {
            format!(
                "the graph's address must be such as {FORM}. Leave it out for the embedded graph"
            )
        })?;
        match url.scheme() {
            "bolt" | "neo4j" => {}
            scheme @ ("bolt+s" | "bolt+ssc" | "neo4j+s" | "neo4j+ssc") => {
                bail!(
                    "{scheme}:// needs TLS, which this release lacks. Use bolt:// through a TLS tunnel"
                )
            }
            scheme => bail!("cannot write to {scheme}://; give an address such as {FORM}"),
        }
        ensure!(
            url.password().is_none(),
            "other users can see a password in an address; put it in {PASSWORD_VARIABLE}"
        );
        ensure!(
            url.query().is_none(),
            "a graph's address takes nothing after `?`; write it as {FORM}"
        );
        let decoded = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned())
                .filter(|text| !text.is_empty())
        };

        Ok(Self {
            host: url.host_str().unwrap_or_default().into(),
            port: url.port().unwrap_or(7687),
            egress,
            routed: url.scheme() == "neo4j",
            login: password
                .map(|password| (decoded(url.username()).unwrap_or("neo4j".into()), password)),
            database: decoded(url.path().trim_matches('/')),
        })
    }

    pub(super) async fn connect(&self) -> io::Result<(Connection, Flight)> {
        let socket = self.egress.connect(&self.host, self.port).await?;
        socket.set_nodelay(true)?;
        let routed_to = self.routed.then(|| format!("{}:{}", self.host, self.port));
        Connection::open(Box::new(socket), routed_to.as_deref(), self.login.as_ref()).await
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Embedded(embedded) => embedded.fmt(formatter),
            Self::Server(Server { host, port, .. }) => {
                write!(formatter, "the graph at {host}:{port}")
            }
        }
    }
}
