//! One socket to a master, on either transport. It carries MessagePack values and knows nothing of keys.

mod zmtp;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use proxyhost_types::{Value, msgpack};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{Instant, timeout};

use crate::error::{Fault, Outcome};
use crate::options::{Options, Transport};

const MAX_MESSAGE: usize = 256 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

fn too_large() -> Fault {
    Fault::garbled(format!("a message is larger than {} MiB", MAX_MESSAGE >> 20))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Requests,
    Jobs,
}

/// A message as its transport delivers it.
#[derive(Clone, PartialEq)]
pub(crate) enum Message {
    Packed(Bytes),
    Unpacked(Value),
}

impl Message {
    pub fn unpack(self) -> Outcome<Value> {
        match self {
            Self::Packed(bytes) => msgpack::decode(&bytes).map_err(Fault::garbled),
            Self::Unpacked(value) => Ok(value),
        }
    }
}

pub(crate) struct Connection {
    stream: TcpStream,
    transport: Transport,
    role: Role,
    buffer: BytesMut,
    /// The rest of a heartbeat, kept here so that `receive` may be cancelled at any point.
    unsent: Vec<u8>,
    requests: u32,
    /// When the master last sent anything.
    pub heard: Instant,
}

/// The addresses of `host`, the preferred family first.
pub(crate) async fn resolve(options: &Options, host: &str, port: u16) -> Outcome<Vec<SocketAddr>> {
    let found = timeout(CONNECT_TIMEOUT, tokio::net::lookup_host((host, port))).await;
    let found = found.unwrap_or_else(|elapsed| Err(elapsed.into()));
    let mut found: Vec<_> =
        found.map_err(|error| Fault::Away(format!("cannot resolve {host}: {error}")))?.collect();
    found.sort_by_key(|address| address.is_ipv6() != options.prefer_ipv6);
    Ok(found)
}

impl Connection {
    pub async fn open(options: &Options, address: SocketAddr, role: Role) -> Outcome<Self> {
        let attempt = async {
            let stream = dial(options, address).await?;
            let mut connection = Self {
                stream,
                transport: options.transport,
                role,
                buffer: BytesMut::new(),
                unsent: Vec::new(),
                requests: 0,
                heard: Instant::now(),
            };
            if options.transport == Transport::ZeroMq {
                connection.handshake().await?;
            }
            Ok(connection)
        };
        let silent = |_| Err(Fault::Away("no answer; check the address and 'transport'".into()));
        let opened: Outcome<Self> = timeout(CONNECT_TIMEOUT, attempt).await.unwrap_or_else(silent);
        opened.map_err(|fault| Fault::Away(format!("cannot connect to {address}: {fault}")))
    }

    async fn handshake(&mut self) -> Outcome<()> {
        self.stream.write_all(&zmtp::greeting()).await?;
        while self.buffer.len() < zmtp::GREETING {
            self.fill().await?;
            zmtp::check_greeting(&self.buffer)?;
        }
        self.buffer.advance(zmtp::GREETING);
        self.stream.write_all(&zmtp::ready(if self.role == Role::Jobs { "SUB" } else { "DEALER" })).await?;
        let frame = self.frame().await?;
        if frame.flags & zmtp::COMMAND == 0 || !frame.body.starts_with(b"\x05READY") {
            return Err(Fault::garbled("the ZeroMQ handshake did not end with READY"));
        }
        if self.role == Role::Jobs {
            // The empty prefix also covers every topic of `zmq_filtering`.
            self.stream.write_all(&zmtp::frame(0, &[1])).await?;
        }
        Ok(())
    }

    /// Reads what has come. A fleet on TCP has a connection per id, so an idle one holds no buffer.
    async fn fill(&mut self) -> Outcome<()> {
        while !self.unsent.is_empty() {
            let count = self.stream.write(&self.unsent).await?;
            self.unsent.drain(..count);
        }
        let count = if self.role == Role::Jobs && self.buffer.is_empty() {
            loop {
                self.buffer = BytesMut::new();
                self.stream.readable().await?;
                self.buffer.reserve(4096);
                match self.stream.try_read_buf(&mut self.buffer) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    read => break read?,
                }
            }
        } else {
            self.buffer.reserve(self.buffer.len().clamp(1024, 1 << 20));
            self.stream.read_buf(&mut self.buffer).await?
        };
        if count == 0 {
            return Err(Fault::Away("the master closed the connection".into()));
        }
        self.heard = Instant::now();
        Ok(())
    }

    async fn frame(&mut self) -> Outcome<zmtp::Frame> {
        loop {
            match zmtp::take(&mut self.buffer)? {
                Some(frame) => return Ok(frame),
                None => self.fill().await?,
            }
        }
    }

    /// The next message. Cancelling this loses nothing.
    pub async fn receive(&mut self) -> Outcome<Message> {
        match self.transport {
            Transport::ZeroMq => loop {
                let frame = self.frame().await?;
                if frame.flags & zmtp::COMMAND != 0 {
                    // After the name come two bytes of time to live, then up to 16 to send back.
                    if let Some(rest) = frame.body.strip_prefix(b"\x04PING") {
                        let context = rest.get(2..rest.len().min(18)).unwrap_or_default();
                        zmtp::put(&mut self.unsent, zmtp::COMMAND, &[b"\x04PONG", context].concat());
                    }
                } else if frame.flags & zmtp::MORE == 0 {
                    // Earlier frames are the empty delimiter or a topic.
                    return Ok(Message::Packed(frame.body));
                }
            },
            Transport::Tcp => loop {
                match self.take_body()? {
                    Some(Value::Bytes(packed)) if self.role == Role::Jobs => {
                        return Ok(Message::Packed(packed.into()));
                    }
                    Some(body) => return Ok(Message::Unpacked(body)),
                    None => self.fill().await?,
                }
            },
        }
    }

    fn take_body(&mut self) -> Outcome<Option<Value>> {
        let foreign =
            || Fault::garbled("it does not speak Salt's TCP transport; check 'transport' and the ports");
        // With no length prefix, noise could pass for the start of an endless value.
        if self.buffer.first().is_some_and(|marker| !(0x81..=0x8f).contains(marker)) {
            return Err(foreign());
        }
        let Some((frame, used)) = msgpack::decode_prefix(&self.buffer).map_err(Fault::garbled)? else {
            return if self.buffer.len() > MAX_MESSAGE { Err(too_large()) } else { Ok(None) };
        };
        self.buffer.advance(used);
        let mut frame = frame.into_map().ok_or_else(foreign)?;
        let body = frame.remove("body").ok_or_else(foreign)?;
        Ok(Some(body))
    }

    /// Sends one packed value.
    pub async fn send(&mut self, packed: &[u8]) -> Outcome<()> {
        let mut out = std::mem::take(&mut self.unsent);
        out.reserve(packed.len() + 32);
        match (self.transport, self.role) {
            (Transport::ZeroMq, _) => {
                zmtp::put(&mut out, zmtp::MORE, b"");
                zmtp::put(&mut out, 0, packed);
            }
            (Transport::Tcp, Role::Jobs) => out.extend([b"\x82\xa4head\x80\xa4body", packed].concat()),
            (Transport::Tcp, Role::Requests) => {
                self.requests = self.requests.wrapping_add(1);
                out.extend_from_slice(b"\x82\xa4head\x81\xa3mid\xce");
                out.extend(self.requests.to_be_bytes());
                out.extend_from_slice(b"\xa4body");
                out.extend_from_slice(packed);
            }
        }
        Ok(self.stream.write_all(&out).await?)
    }

    /// Asks a ZeroMQ master for a sign of life; the next `receive` sends it, and `heard` shows the answer.
    pub fn ping(&mut self) {
        zmtp::put(&mut self.unsent, zmtp::COMMAND, b"\x04PING\0\0");
    }

    /// Gives back the memory that a large reply took.
    pub fn trim(&mut self) {
        if self.buffer.is_empty() {
            self.buffer = BytesMut::new();
        }
    }
}

async fn dial(options: &Options, address: SocketAddr) -> Outcome<TcpStream> {
    let socket = if address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
    if let Some(source) = options.source_address {
        let bound = socket.bind((source, 0).into());
        bound.map_err(|error| Fault::Away(format!("cannot use source_address {source}: {error}")))?;
    }
    let stream = socket.connect(address).await?;
    // Dialling a closed local port can pick that very port as the source, and would keep the master off it.
    if stream.local_addr()? == address {
        SockRef::from(&stream).set_linger(Some(Duration::ZERO))?;
        return Err(std::io::Error::from(ErrorKind::ConnectionRefused).into());
    }
    stream.set_nodelay(true)?;
    if let Some(idle) = options.alive_interval.or(options.keepalive_idle) {
        let idle = idle.clamp(Duration::from_secs(1), Duration::from_secs(32_767));
        let probes = TcpKeepalive::new().with_time(idle).with_interval(idle.min(Duration::from_secs(10)));
        let set = |probes: &TcpKeepalive| SockRef::from(&stream).set_tcp_keepalive(probes);
        // Older versions of Windows, and Wine, have a fixed count.
        set(&probes.clone().with_retries(3)).or_else(|_| set(&probes))?;
    }
    Ok(stream)
}
