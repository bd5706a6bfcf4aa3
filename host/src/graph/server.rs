//! A graph server's address, and connecting to the member that takes writes.

use std::{fmt, io};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::bolt::Request;
use crate::bolt::client::{Connection, Flight, Most};
use crate::limits;
use crate::net::{ClientOptions, Socket};
use crate::value::{Map, Value};

const FORM: &str = "neo4j://user@host:7687/database";

/// Holds a password, so it has no `Debug`.
#[derive(Clone)]
pub struct Server {
    host: String,
    port: u16,
    client_options: ClientOptions,
    routed: bool,
    /// With TLS: whether any certificate will do.
    trusts_any: Option<bool>,
    user: String,
    pub(super) database: Option<String>,
}

impl Server {
    pub(super) fn parse(text: &str, client_options: ClientOptions) -> Result<Self> {
        let url = Url::parse(text).ok().filter(Url::has_host);
        let url = url.with_context(|| {
            format!(
                "the graph's address must be such as {FORM}. Leave it out for the embedded graph"
            )
        })?;
        let (scheme, security) = url.scheme().split_once('+').unwrap_or((url.scheme(), ""));
        let trusts_any = match (scheme, security) {
            ("bolt" | "neo4j", "") => None,
            ("bolt" | "neo4j", "s" | "ssc") => Some(security == "ssc"),
            _ => bail!("cannot write to {}://; give an address such as {FORM}", url.scheme()),
        };
        ensure!(
            url.password().is_none(),
            "other users can see a password in an address; put it in {}",
            client_options.variable.unwrap_or("the connection's own field for it")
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
            client_options,
            routed: scheme == "neo4j",
            trusts_any,
            user: decoded(url.username()).unwrap_or("neo4j".into()),
            database: decoded(url.path().trim_matches('/')),
        })
    }

    pub(super) fn password_place(&self) -> &'static str {
        self.client_options.secret_place()
    }

    /// A routed address leads to the member that writes. If that one cannot be used, it stays with
    /// the member that it asked, which can forward writes.
    pub(super) async fn connect(&self) -> io::Result<(Connection, Flight)> {
        let (mut connection, greeting) = self.open(&self.host, self.port).await?;
        if self.routed
            && greeting.failure.is_none()
            && let Some((host, port)) = self.writer(&mut connection).await?
            && (&host, port) != (&self.host, self.port)
        {
            match tokio::time::timeout(limits::CONNECT_TIME / 4, self.open(&host, port))
                .await
                .unwrap_or_else(|late| Err(late.into()))
            {
                Ok(routed) => return Ok(routed),
                Err(error) => tracing::debug!(
                    "staying with {self}, as its writer {host}:{port} failed: {error}"
                ),
            }
        }
        Ok((connection, greeting))
    }

    async fn writer(&self, connection: &mut Connection) -> io::Result<Option<(String, u16)>> {
        let context = Map::from([("address", self.to_string().into())]);
        let most = Most::each(limits::MIB);
        let extra = self.database.iter().map(|name| ("db", name.as_str().into())).collect();
        let Flight { replies, failure } =
            connection.send(&[Request::Route { context, extra }], most).await?;
        if failure.is_some() {
            return connection.send(&[Request::Reset], most).await.map(|_| None);
        }
        let find = |table: &Value| {
            let mut roles =
                table.as_map()?.field("servers").as_list()?.iter().filter_map(Value::as_map);
            let writers = roles.find(|role| role.field("role").as_text() == Some("WRITE"))?;
            let (host, port) =
                writers.field("addresses").as_list()?.first()?.as_text()?.rsplit_once(':')?;
            Some((host.into(), port.parse().ok()?))
        };
        Ok(find(replies[0].metadata.field("rt")))
    }

    async fn open(&self, host: &str, port: u16) -> io::Result<(Connection, Flight)> {
        let socket = self.client_options.egress.connect(host, port).await?;
        socket.set_nodelay(true)?;
        let socket: Box<dyn Socket> = match self.trusts_any {
            Some(trusts_any) => {
                Box::new(self.client_options.encrypt(socket, host, trusts_any).await?)
            }
            None => Box::new(socket),
        };
        let login =
            self.client_options.secret.clone().map(|password| (self.user.clone(), password));
        Connection::open(socket, self.routed.then(|| self.to_string()).as_deref(), login.as_ref())
            .await
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}
