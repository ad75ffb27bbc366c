//! Requests over UDP, sent again until they are answered. All of them only read.
//!
//! The library's own transport keeps a socket, a task and a buffer of 64 KiB for as long as its client lives. Its
//! socket is also not connected, so it never learns that a port is closed.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_snmp::{
    Candidate, Error, MAX_UDP_PAYLOAD, RequestRegistration, ResponseIdentity, Result, Transport,
};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::garbled;
use crate::endpoint::Address;

/// How long each try may take, and how many there are.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Patience {
    pub wait: Duration,
    pub tries: u32,
}

impl Patience {
    pub fn total(self) -> Duration {
        self.wait.saturating_mul(self.tries)
    }
}

/// The kernel gives a connected socket no datagram from any other address.
pub(super) async fn connect(address: &Address) -> io::Result<UdpSocket> {
    // UDP cannot tell which of a name's addresses listens, and agents most often do on IPv4.
    let found =
        crate::look_up(&address.host, address.port).await?.into_iter().min_by_key(SocketAddr::is_ipv6);
    let peer = found.ok_or(io::ErrorKind::NotFound)?;
    let socket = UdpSocket::bind(unbound(peer)).await?;
    socket.connect(peer).await?;
    Ok(socket)
}

fn unbound(peer: SocketAddr) -> SocketAddr {
    let any = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    SocketAddr::new(any, 0)
}

/// A client's way to its agent. The socket belongs to the get or walk in progress, and closes when that ends.
#[derive(Clone)]
pub(super) struct Line {
    pub peer: SocketAddr,
    pub patience: Patience,
    socket: Arc<Mutex<Weak<UdpSocket>>>,
}

impl Line {
    pub fn new(peer: SocketAddr, patience: Patience) -> Self {
        Self { peer, patience, socket: Arc::default() }
    }

    pub fn borrow_socket(&self, socket: &Arc<UdpSocket>) {
        *self.socket.lock() = Arc::downgrade(socket);
    }

    fn socket(&self) -> Result<Arc<UdpSocket>> {
        self.socket.lock().upgrade().ok_or_else(|| Error::Closed { target: self.peer }.boxed())
    }

    fn broken(&self, source: io::Error) -> Box<Error> {
        Error::Network { target: self.peer, source }.boxed()
    }

    /// The datagram that names this request. Any other may be a late answer to an earlier one.
    async fn receive(&self, request: &RequestRegistration) -> Result<Bytes> {
        let socket = self.socket()?;
        let mut message = Vec::with_capacity(MAX_UDP_PAYLOAD);
        loop {
            message.clear();
            socket.recv_buf(&mut message).await.map_err(|error| self.broken(error))?;
            if request.evaluate_response_identity(&message, true) != ResponseIdentity::Reject {
                garbled::mark(&mut message);
                // A copy, because a client keeps a slice of the first answer, and with it the whole buffer.
                return Ok(Bytes::copy_from_slice(&message));
            }
        }
    }
}

impl Transport for Line {
    async fn send(&self, data: &[u8]) -> Result<()> {
        self.socket()?.send(data).await.map_err(|error| self.broken(error))?;
        Ok(())
    }

    async fn request_with<T, F>(
        &self,
        data: &[u8],
        request: RequestRegistration,
        mut validate: F,
    ) -> Result<T>
    where
        T: Send,
        F: FnMut(Bytes, SocketAddr) -> Result<Candidate<T>> + Send,
    {
        let Patience { wait, tries } = self.patience;
        for _ in 0..tries {
            self.send(data).await?;
            let Ok(message) = timeout(wait, self.receive(&request)).await else { continue };
            return match validate(message?, self.peer)? {
                Candidate::Accept(answer) => Ok(answer),
                // The agent has answered, and would answer the same again.
                Candidate::Reject => Err(Error::MalformedResponse { target: self.peer }.boxed()),
            };
        }
        let (elapsed, retries) = (self.patience.total(), tries.saturating_sub(1));
        Err(Error::Timeout { target: self.peer, elapsed, retries }.boxed())
    }

    fn peer_addr(&self) -> SocketAddr {
        self.peer
    }

    fn local_addr(&self) -> SocketAddr {
        unbound(self.peer)
    }

    /// It sends a request again by itself, so the client must not.
    fn is_reliable(&self) -> bool {
        true
    }
}
