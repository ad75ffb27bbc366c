//! Asks a name server, and words its answer as `dig +short` does.

use std::fmt::Write;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::LazyLock;
use std::time::Duration;

use proxyhost_core::location::read_local;
use proxyhost_fair::Pool;
use proxyhost_types::{Error, Result};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

const PORT: u16 = 53;
const TRIES: usize = 3;
const TRY_TIME: Duration = Duration::from_secs(5);
/// As many as the system's resolver uses.
const MAX_SERVERS: usize = 3;
const MAX_DATAGRAM_BYTES: usize = 4096;

/// Each question holds a socket, and a job may ask on every device at once.
static SOCKETS: LazyLock<Pool> = LazyLock::new(|| Pool::new(256, 8));

pub struct Resolver<'a> {
    device: &'a str,
    servers: Vec<SocketAddr>,
}

impl<'a> Resolver<'a> {
    /// `nameserver` is a host, perhaps with a port. Without one, the system's name servers are asked.
    pub async fn new(device: &'a str, nameserver: Option<String>) -> Result<Self> {
        let mut servers = match nameserver {
            Some(nameserver) => named_servers(&nameserver).await?,
            None => system_servers().await?,
        };
        servers.truncate(MAX_SERVERS);
        Ok(Self { device, servers })
    }

    /// The records of a name, after any aliases that lead to them. A name that does not exist has none.
    pub async fn ask(&self, name: &str, kind: TYPE) -> Result<Vec<String>> {
        let is_label =
            |label: &str| (1..=63).contains(&label.len()) && label.bytes().all(|it| it.is_ascii_graphic());
        let bare = name.strip_suffix('.').unwrap_or(name);
        if name != "." && (bare.len() > 253 || !bare.split('.').all(is_label)) {
            return Err(Error::invocation(format!("{name:?} is not a name in DNS")));
        }
        let mut query = Packet::new_query(rand::random());
        query.set_flags(PacketFlag::RECURSION_DESIRED);
        query.questions.push(Question::new(Name::new_unchecked(bare), kind.into(), CLASS::IN.into(), false));
        let query = query.build_bytes_vec().map_err(Error::invocation)?;

        let _socket = SOCKETS.take(self.device).await;
        let mut fault = String::new();
        for server in self.servers.iter().cycle().take(TRIES) {
            match tokio::time::timeout(TRY_TIME, exchange(*server, &query)).await {
                Ok(Ok(records)) => return Ok(records),
                Ok(Err(error)) => fault = format!("{server}: {error}"),
                Err(_) => fault = format!("{server}: no answer in {TRY_TIME:?}"),
            }
        }
        Err(Error::execution(format!("Unable to resolve {name}: {fault}")))
    }
}

async fn named_servers(nameserver: &str) -> Result<Vec<SocketAddr>> {
    if let Ok(server) = nameserver.parse() {
        return Ok(vec![server]);
    }
    let addresses = crate::network::resolve(nameserver).await;
    if addresses.is_empty() {
        return Err(Error::execution(format!("Unable to resolve the name server {nameserver}")));
    }
    Ok(addresses.into_iter().map(|address| SocketAddr::new(address, PORT)).collect())
}

async fn system_servers() -> Result<Vec<SocketAddr>> {
    let bytes = read_local("/etc/resolv.conf".into()).await?.unwrap_or_default();
    let server = |line: &str| {
        let address = line.strip_prefix("nameserver")?.split_whitespace().next()?;
        Some(SocketAddr::new(address.parse().ok()?, PORT))
    };
    let servers: Vec<_> = String::from_utf8_lossy(&bytes).lines().filter_map(server).collect();
    if servers.is_empty() {
        return Err(Error::execution("/etc/resolv.conf names no name server; give 'nameserver'"));
    }
    Ok(servers)
}

async fn exchange(server: SocketAddr, query: &[u8]) -> io::Result<Vec<String>> {
    const TRUNCATED: u8 = 0b10;
    let mut reply = over_udp(server, query).await?;
    if reply.get(2).is_some_and(|flags| flags & TRUNCATED != 0) {
        reply = over_tcp(server, query).await?;
    }
    let packet = Packet::parse(&reply).map_err(io::Error::other)?;
    match packet.rcode() {
        RCODE::NoError | RCODE::NameError => {
            Ok(packet.answers.iter().filter_map(|it| short(&it.rdata)).collect())
        }
        refusal => Err(io::Error::other(format!("the server answered {refusal:?}"))),
    }
}

async fn over_udp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    const HEADER_BYTES: usize = 12;
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(server).await?;
    socket.send(query).await?;
    let mut buffer = vec![0; MAX_DATAGRAM_BYTES];
    loop {
        let length = socket.recv(&mut buffer).await?;
        let reply = &buffer[..length];
        // Only a reply with the query's id and its question counts. A refusal may be a header alone.
        let question = reply.get(HEADER_BYTES..query.len()).unwrap_or_default();
        let is_ours = length == HEADER_BYTES || question.eq_ignore_ascii_case(&query[HEADER_BYTES..]);
        if reply.starts_with(&query[..2]) && is_ours {
            return Ok(reply.to_vec());
        }
    }
}

async fn over_tcp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all(&[&(query.len() as u16).to_be_bytes(), query].concat()).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}

fn short(record: &RData) -> Option<String> {
    Some(match record {
        RData::A(it) => Ipv4Addr::from(it.address).to_string(),
        RData::AAAA(it) => Ipv6Addr::from(it.address).to_string(),
        RData::CNAME(it) => dotted(it),
        RData::NS(it) => dotted(it),
        RData::PTR(it) => dotted(it),
        RData::MX(it) => format!("{} {}", it.preference, dotted(&it.exchange)),
        // The library hands out each text in two parts, around its first `=`.
        RData::TXT(it) => quoted(it.iter_raw().map(|(before, after)| match after {
            Some(after) => [before, b"=", after].concat(),
            None => before.to_vec(),
        })),
        _ => return None,
    })
}

fn dotted(name: &Name) -> String {
    let labels: Vec<_> =
        name.as_bytes().map(|label| escaped(label, b"\"\\.;()@$").replace(' ', "\\032")).collect();
    labels.join(".") + "."
}

fn quoted(texts: impl Iterator<Item = Vec<u8>>) -> String {
    texts.map(|text| format!("\"{}\"", escaped(&text, b"\"\\"))).collect::<Vec<_>>().join(" ")
}

/// An answer may end up in a config, so no byte of it can start a new line.
fn escaped(bytes: &[u8], special: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte {
            _ if special.contains(&byte) => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03}"),
        }
    }
    text
}
