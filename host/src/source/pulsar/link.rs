//! A connection of our own to a broker.

use anyhow::Result;
use pulsar::message::Codec;
use tokio::net::TcpStream;
use tokio_util::codec::Framed;
use url::Url;

use crate::limits::CONNECT_TIME;
use crate::reach::{Reach, Socket};

pub fn is_encrypted(broker: &Url) -> bool {
    broker.scheme() == "pulsar+ssl"
}

/// It judges the address as the crate's own connections are judged.
pub async fn open(broker: &Url, reach: &Reach) -> Result<Framed<Box<dyn Socket>, Codec>> {
    let port = || Some(if is_encrypted(broker) { 6651 } else { 6650 });
    let allowed = tokio::task::block_in_place(|| {
        anyhow::Ok(reach.egress.select(None, broker.socket_addrs(port)?)?)
    })?;
    let connect = async {
        let socket = TcpStream::connect(&allowed[..]).await?;
        std::io::Result::<Box<dyn Socket>>::Ok(match is_encrypted(broker) {
            true => {
                Box::new(reach.encrypt(socket, broker.host_str().unwrap_or_default(), false).await?)
            }
            false => Box::new(socket),
        })
    };
    Ok(Framed::new(tokio::time::timeout(CONNECT_TIME, connect).await??, Codec))
}
