//! What users write after `--to`.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::data::Folder;

pub const PASSWORD_VARIABLE: &str = "SLUICEBOX_GRAPH_PASSWORD";
const FORM: &str = "neo4j://user@host:7687/database";

pub enum Address {
    Embedded(Folder),
    Server(Server),
}

/// Holds a password, so it has no `Debug`.
pub struct Server {
    pub(super) host_and_port: String,
    pub(super) routed: bool,
    pub(super) login: Option<(String, String)>,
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
