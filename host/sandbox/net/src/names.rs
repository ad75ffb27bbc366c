//! Looks up the addresses of hosts.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use hyper_util::client::legacy::connect::dns::Name;
use proxyhost_fair::{Pool, Workers};
use tower::Service;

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
#[derive(Clone)]
pub(crate) struct Resolver;

impl Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        Box::pin(async move { Ok(look_up(name.as_str(), 0).await?.into_iter()) })
    }
}
