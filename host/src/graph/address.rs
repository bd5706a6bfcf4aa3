//! What users write after `--to`.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::child::Embedded;
use super::server::Server;
use crate::data::Folder;
use crate::embedded::Caps;
use crate::net::ClientOptions;

pub const PASSWORD_VARIABLE: &str = "SLUICEBOX_GRAPH_PASSWORD";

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
    pub fn server(url: &str, client_options: ClientOptions) -> Result<Self> {
        Server::parse(url, client_options).map(Self::Server)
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

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Embedded(embedded) => embedded.fmt(formatter),
            Self::Server(server) => write!(formatter, "the graph at {server}"),
        }
    }
}
