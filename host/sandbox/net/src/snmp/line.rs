//! Requests over UDP, sent again until they are answered. All of them only read.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use proxyhost_settings::snmp::{RETRIES, TIMEOUT};
use proxyhost_types::{Error, Result};
use tokio::net::{UdpSocket, lookup_host};
use tokio::time::timeout;

use crate::Endpoint;
use crate::endpoint::Address;

pub(super) struct Line {
    pub peer: Address,
    socket: UdpSocket,
    wait: Duration,
    tries: u32,
}

fn unreachable(error: std::io::Error) -> Error {
    Error::disconnected(format!("cannot reach the agent: {error}"))
}

impl Line {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        endpoint.refuse_jump_host("SNMP")?;
        let peer = endpoint.address(Some(161))?;
        let wait = endpoint.time(&TIMEOUT)?;
        let tries = endpoint.get(&RETRIES)?.saturating_add(1);
        let connect = async {
            // UDP cannot tell which of a name's addresses listens, and agents most often do on IPv4.
            let found = lookup_host((peer.host.as_str(), peer.port)).await?.min_by_key(|it| it.is_ipv6());
            let address = found.ok_or(std::io::ErrorKind::NotFound)?;
            let any: IpAddr =
                if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
            let socket = UdpSocket::bind((any, 0)).await?;
            socket.connect(address).await.map(|()| socket)
        };
        let socket =
            timeout(wait.saturating_mul(tries), connect).await.unwrap_or_else(|late| Err(late.into()));
        let socket = socket.map_err(|error| unreachable(error).context(&peer))?;
        Ok(Self { peer, socket, wait, tries })
    }

    /// A datagram that `read` refuses is skipped: it may be a late answer to an earlier request.
    /// `suspect` is the setting that, if wrong, makes an agent stay silent.
    pub async fn exchange<T>(
        &self,
        request: &[u8],
        suspect: &str,
        mut read: impl FnMut(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let mut message = Vec::with_capacity(super::LARGEST_MESSAGE as usize);
        for _ in 0..self.tries {
            self.socket.send(request).await.map_err(unreachable)?;
            let answer = async {
                loop {
                    message.clear();
                    self.socket.recv_buf(&mut message).await.map_err(unreachable)?;
                    if let Ok(answer) = read(&message) {
                        return Ok(answer);
                    }
                }
            };
            if let Ok(answer) = timeout(self.wait, answer).await {
                return answer;
            }
        }
        let Self { tries, wait, .. } = self;
        Err(Error::timeout(format!(
            "no valid answer in {tries} tries of {wait:?}; check the address and {suspect}"
        )))
    }
}
