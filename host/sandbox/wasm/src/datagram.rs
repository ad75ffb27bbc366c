//! Sends one datagram, over UDP or a Unix socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use proxyhost_net::{Endpoint, look_up};
use proxyhost_types::{Error, Result};
use tokio::net::UdpSocket;

/// For a name to resolve, or for a reader that has fallen behind.
const DEADLINE: Duration = Duration::from_secs(10);

pub async fn send(endpoint: &Endpoint, data: &[u8]) -> Result<()> {
    let Endpoint { name, settings } = endpoint;
    // A device's own settings may have a `path` that means something else, and that nobody granted.
    let path = if name == "device" { None } else { settings.read::<String>("path")? };
    let sent = match (path, settings.read::<String>("host")?, settings.read::<u16>("port")?) {
        (Some(path), ..) => tokio::time::timeout(DEADLINE, local(&path, data)).await,
        (None, Some(host), Some(port)) => tokio::time::timeout(DEADLINE, udp(&host, port, data)).await,
        _ => {
            return Err(Error::invocation(format!(
                "the endpoint '{name}' needs a host and a port, or a path"
            )));
        }
    };
    // Not `disconnected`, which would make a driver log in to its device again.
    let failed = |error| Error::execution(format!("cannot send to the endpoint '{name}': {error}"));
    sent.unwrap_or_else(|late| Err(late.into())).map(drop).map_err(failed)
}

async fn udp(host: &str, port: u16, data: &[u8]) -> io::Result<usize> {
    let found = look_up(host.trim().trim_matches(['[', ']']), port).await?;
    let peer = found.into_iter().min_by_key(SocketAddr::is_ipv6);
    let peer = peer.ok_or_else(|| io::Error::other("its host has no address"))?;
    let any = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    UdpSocket::bind(SocketAddr::new(any, 0)).await?.send_to(data, peer).await
}

#[cfg(unix)]
async fn local(path: &str, data: &[u8]) -> io::Result<usize> {
    let socket = tokio::net::UnixDatagram::unbound()?;
    // Only a connected socket is told when the reader has room again.
    socket.connect(path)?;
    socket.send(data).await
}

#[cfg(not(unix))]
async fn local(_path: &str, _data: &[u8]) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
