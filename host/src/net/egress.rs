//! Where a tenant may connect. Every outgoing connection is judged just before it is made, by the
//! address that it goes to, so neither a broker's word nor a name's second answer leads elsewhere.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use anyhow::{Context, Result};
use ipnet::IpNet;

/// The default allows all.
#[derive(Clone, Default)]
pub struct Egress(Option<Arc<[Place]>>);

struct Place {
    host: Host,
    port: Option<u16>,
}

enum Host {
    Network(IpNet),
    Name(String),
    /// With its leading dot.
    Domain(String),
}

#[derive(Debug, thiserror::Error)]
#[error("this tenant may not connect to {0}. The operator can add it to the tenant's --allow list")]
pub struct Denied(String);

impl Egress {
    pub fn only(places: &[String]) -> Result<Self> {
        let read = |text: &String| {
            Place::parse(text).with_context(|| {
                format!("cannot allow {text:?}: write a host name, *.domain, an address or a network such as 10.1.0.0/16, with :PORT if only that port is meant")
            })
        };
        Ok(Self(Some(places.iter().map(read).collect::<Result<_>>()?)))
    }

    /// `name` is the host name that gave this address, where that is known. Otherwise it may
    /// block, to look up the names that are allowed.
    pub fn check(&self, name: Option<&str>, address: SocketAddr) -> Result<(), Denied> {
        let given = name.map(str::to_ascii_lowercase);
        let ip = address.ip().to_canonical();
        let fits = |Place { host, port }: &Place| {
            port.is_none_or(|port| port == address.port())
                && match (host, &given) {
                    (Host::Network(network), _) => network.contains(&ip),
                    (Host::Name(name), Some(given)) => name == given,
                    (Host::Name(name), None) => (&**name, 0)
                        .to_socket_addrs()
                        .is_ok_and(|mut all| all.any(|one| one.ip() == ip)),
                    (Host::Domain(domain), given) => {
                        given.as_ref().is_some_and(|given| given.ends_with(domain))
                    }
                }
        };
        match &self.0 {
            Some(places) if !places.iter().any(fits) => {
                Err(Denied(name.map_or_else(
                    || address.to_string(),
                    |name| format!("{name}:{}", address.port()),
                )))
            }
            _ => Ok(()),
        }
    }

    /// Those of a host's addresses that are allowed. It fails if none of them is.
    pub fn select(
        &self,
        name: Option<&str>,
        all: impl IntoIterator<Item = SocketAddr>,
    ) -> Result<Vec<SocketAddr>, Denied> {
        let mut denied = None;
        let is_allowed = |address: &SocketAddr| {
            self.check(name, *address).map_err(|cause| denied = Some(cause)).is_ok()
        };
        let allowed: Vec<_> = all.into_iter().filter(is_allowed).collect();
        denied.filter(|_| allowed.is_empty()).map_or(Ok(allowed), Err)
    }

    /// Whether it denies a host in this URL, or in this list of Kafka's servers. It blocks, to look
    /// names up.
    pub fn denies(&self, servers: &str) -> bool {
        let (scheme, rest) = servers.split_once("://").unwrap_or(("kafka", servers));
        let usual_port = match scheme {
            "kafka" => 9092,
            "pulsar" => 6650,
            "pulsar+ssl" => 6651,
            "http" => 80,
            "https" => 443,
            _ => 7687,
        };
        let is_denied = |server: &str| {
            let url = url::Url::parse(&format!("any://{}", server.trim())).ok()?;
            let addresses = url.socket_addrs(|| Some(usual_port)).ok()?;
            Some(self.select(url.host_str(), addresses).is_err())
        };
        rest.split(',').any(|server| is_denied(server) == Some(true))
    }

    pub async fn connect(&self, host: &str, port: u16) -> std::io::Result<tokio::net::TcpStream> {
        let all = tokio::net::lookup_host(format!("{host}:{port}")).await?;
        let allowed = self.select(Some(host), all).map_err(std::io::Error::other)?;
        tokio::net::TcpStream::connect(&allowed[..]).await
    }
}

impl Place {
    fn parse(text: &str) -> Option<Self> {
        let network = |text: &str| {
            let text = text.trim_matches(['[', ']']);
            text.parse().ok().or(text.parse::<IpAddr>().ok().map(IpNet::from)).map(Host::Network)
        };
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if network(text).is_none() => (host, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        let name = host.strip_prefix("*.").unwrap_or(host);
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
                && name.rsplit('.').next()?.starts_with(|first: char| first.is_ascii_alphabetic());
        let named = match host.to_ascii_lowercase() {
            domain if name != host => Host::Domain(domain[1..].into()),
            name => Host::Name(name),
        };
        Some(Self { host: network(host).or(is_name.then_some(named))?, port })
    }
}
