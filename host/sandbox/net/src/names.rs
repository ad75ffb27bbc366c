//! Looks up the addresses of hosts.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::LazyLock;

use proxyhost_fair::{Pool, Workers};
use reqwest::dns::{Name, Resolve, Resolving};

/// A lookup cannot be cancelled, and every device's hangs when the resolver does. So lookups have threads of their
/// own, with a share for each name.
pub async fn look_up(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    static WORKERS: LazyLock<Workers> = LazyLock::new(|| Workers::new("lookup", 2 << 20, Pool::new(512, 16)));
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    let name = host.to_owned();
    let ask = move || (name, port).to_socket_addrs().map(Vec::from_iter);
    WORKERS.run(host, ask).await.map_err(io::Error::other)?
}

/// [`look_up`], for the HTTP client.
pub(crate) struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(look_up(name.as_str(), 0).await?.into_iter()) as _) })
    }
}
