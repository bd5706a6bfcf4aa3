//! Connects to a broker, and logs in.

use anyhow::{Result, bail};
use futures_util::{SinkExt, StreamExt};
use pulsar::message::{Codec, Message as Frame};
use pulsar::proto::{self, BaseCommand, base_command::Type};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::codec::Framed;
use url::Url;

use crate::limits::CONNECT_TIME;
use crate::net::{ClientOptions, Socket};

/// The first with the notice of who is active.
const PROTOCOL: i32 = 12;

pub type Link = Framed<Box<dyn Socket>, Codec>;

#[derive(Debug, thiserror::Error)]
#[error("it refused the login ({cause}). Check the token in {place}")]
pub struct Refusal {
    cause: String,
    place: &'static str,
}

fn is_encrypted(broker: &Url) -> bool {
    broker.scheme() == "pulsar+ssl"
}

/// Logs in, for the broker `behind` this one if it is a proxy. It judges the address as the
/// crate's own connections are judged.
pub async fn open(
    broker: &Url,
    behind: Option<String>,
    client_options: &ClientOptions,
) -> Result<Link> {
    let port = || Some(if is_encrypted(broker) { 6651 } else { 6650 });
    let allowed = tokio::task::block_in_place(|| {
        anyhow::Ok(client_options.egress.select(None, broker.socket_addrs(port)?)?)
    })?;
    let connect = async {
        let socket = TcpStream::connect(&allowed[..]).await?;
        socket.set_nodelay(true)?;
        std::io::Result::<Box<dyn Socket>>::Ok(match is_encrypted(broker) {
            true => Box::new(
                client_options
                    .encrypt(socket, broker.host_str().unwrap_or_default(), false)
                    .await?,
            ),
            false => Box::new(socket),
        })
    };
    let mut link = Framed::new(timeout(CONNECT_TIME, connect).await??, Codec);
    let login = proto::CommandConnect {
        client_version: proto::client_version(),
        protocol_version: Some(PROTOCOL),
        auth_method_name: client_options.secret.as_ref().map(|_| "token".into()),
        auth_data: client_options.secret.clone().map(Into::into),
        proxy_to_broker_url: behind,
        ..Default::default()
    };
    link.send(frame(Type::Connect, |command| command.connect = Some(login))).await?;
    match timeout(CONNECT_TIME, link.next()).await?.transpose()?.map(|frame| frame.command) {
        Some(BaseCommand { connected: Some(_), .. }) => Ok(link),
        Some(BaseCommand { error: Some(error), .. }) => {
            bail!(Refusal { cause: error.message, place: client_options.secret_place() })
        }
        _ => bail!("it closed the connection. If it wants TLS, write pulsar+ssl://"),
    }
}

pub fn frame(kind: Type, fill: impl FnOnce(&mut BaseCommand)) -> Frame {
    let mut command = BaseCommand { r#type: kind.into(), ..Default::default() };
    fill(&mut command);
    Frame { command, payload: None }
}
