//! What users write after `--to`.

use std::{fmt, io};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use url::Url;

use crate::bolt::client::{Connection, Flight};
use crate::data::Folder;

pub const PASSWORD_VARIABLE: &str = "SLUICEBOX_GRAPH_PASSWORD";
const FORM: &str = "neo4j://user@host:7687/database";

pub enum Address {
    Embedded(Folder),
    Server(Server),
}

/// Holds a password, so it has no `Debug`.
pub struct Server {
    host_and_port: String,
    routed: bool,
    login: Option<(String, String)>,
    pub(super) database: Option<String>,
}

impl Server {
    /// Its errors never repeat the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let url = Url::parse(text).ok().filter(Url::has_host);
        let url = url.with_context(|| {
            format!("--to is not an address such as {FORM}. Leave it out for the embedded graph")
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
            "other users can see a password in --to; put it in {PASSWORD_VARIABLE}"
        );
        ensure!(url.query().is_none(), "--to takes nothing after `?`; write it as {FORM}");
        let decoded = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned())
                .filter(|text| !text.is_empty())
        };
        let password =
            std::env::var(PASSWORD_VARIABLE).ok().filter(|password| !password.is_empty());
        Ok(Self {
            host_and_port: format!(
                "{}:{}",
                url.host_str().unwrap_or_default(),
                url.port().unwrap_or(7687)
            ),
            routed: url.scheme() == "neo4j",
            login: password
                .map(|password| (decoded(url.username()).unwrap_or("neo4j".into()), password)),
            database: decoded(url.path().trim_matches('/')),
        })
    }

    pub(super) async fn connect(&self) -> io::Result<(Connection, Flight)> {
        let socket = TcpStream::connect(&self.host_and_port).await?;
        socket.set_nodelay(true)?;
        let routed_to = self.routed.then_some(self.host_and_port.as_str());
        Connection::open(Box::new(socket), routed_to, self.login.as_ref()).await
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Embedded(folder) => {
                write!(formatter, "the embedded graph in {}", folder.path.display())
            }
            Self::Server(server) => write!(formatter, "the graph at {}", server.host_and_port),
        }
    }
}
