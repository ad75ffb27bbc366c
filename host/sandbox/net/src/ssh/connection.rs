//! One SSH connection, from the first byte to the logout.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use russh::client::{self, GexParams};
use russh::keys::{HashAlg, PublicKeyOrCertificate};
use russh::{ChannelWriteHalf, Disconnect, SshId};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::auth::{self, Gate};
use super::{Settings, algorithms};
use crate::endpoint::{Address, printable};
use crate::{Network, Scope, Witness, blocking};

/// russh keeps a buffer as large as the largest packet that it has read.
const MAX_PACKET: u32 = 8 << 10;
/// Likewise for the most that it has had to write at once.
const INPUT_PIECE: usize = 4 << 10;
const LOGOUT_TIME: Duration = Duration::from_secs(1);

pub(super) type Handle = client::Handle<Verifier>;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

type Dialling<'a> =
    Pin<Box<dyn Future<Output = Result<(Box<dyn Stream>, Option<Box<Connection>>)>> + Send + 'a>>;

pub(super) struct Connection {
    pub handle: Handle,
    pub settings: Arc<Settings>,
    /// Dropping it ends the connection, whatever state that is in.
    tether: Mutex<Option<oneshot::Receiver<()>>>,
    written: Arc<Notify>,
    /// The connection that carries this one.
    jump: Option<Box<Self>>,
}

impl Connection {
    pub async fn open(scope: &Scope, settings: Arc<Settings>) -> Result<Self> {
        let network = &scope.network;
        // The wait for a turn is not the device's fault, so its time starts afterwards.
        let _turn = network.ssh.take_turn().await;
        let mut stage = "a connection";
        // Boxed, so that the futures of its callers stay small.
        let opening = Box::pin(Self::log_in(network, settings.clone(), scope.witness.clone(), &mut stage));
        let outcome = timeout(settings.timeout, opening).await;
        let late = |_| {
            Err(Error::disconnected(format!("timed out after {:?} waiting for {stage}", settings.timeout)))
        };
        outcome.unwrap_or_else(late)
    }

    async fn log_in(
        network: &Arc<Network>,
        settings: Arc<Settings>,
        witness: Option<Witness>,
        stage: &mut &str,
    ) -> Result<Self> {
        network.ssh.refusals.check(Gate::Login, &settings)?;
        let verifier = Verifier { network: network.clone(), settings: settings.clone(), witness };
        let (identities, key_types) = blocking({
            let Verifier { network, settings, .. } = verifier.clone();
            move || {
                let (shared, login) = (&network.ssh, &settings.login);
                let identities = match &login.key_file {
                    Some(path) => vec![shared.keys.load(path, login.passphrase.as_deref())?],
                    None if login.search_keys => shared.keys.defaults(login.passphrase.as_deref()),
                    None if login.password.is_some() || login.agent_socket.is_some() => Vec::new(),
                    None => shared.keys.defaults(login.passphrase.as_deref()),
                };
                Ok((identities, shared.known_hosts.key_types(&settings.address, &settings.trust)?))
            }
        })
        .await?;
        let config = client::Config {
            client_id: SshId::Standard(concat!("SSH-2.0-proxyhost_", env!("CARGO_PKG_VERSION")).into()),
            preferred: algorithms::without(
                algorithms::preferred(settings.legacy, &key_types),
                &settings.disabled,
            ),
            gex: GexParams::new(2048, 3072, 8192).map_err(failure)?,
            maximum_packet_size: MAX_PACKET,
            channel_buffer_size: 16,
            keepalive_interval: settings.keepalive,
            keepalive_max: settings.keepalive_count,
            ..client::Config::default()
        };
        let (anchor, tether) = oneshot::channel();
        let written = Arc::new(Notify::new());
        let (stream, jump) = Self::dial(network, &settings, stage).await?;
        let stream = Tethered { stream, anchor, written: written.clone() };
        *stage = "the SSH handshake";
        let mut handle =
            client::connect_stream(Arc::new(config), stream, verifier).await.map_err(|error| error.0)?;
        *stage = "the login";
        auth::log_in(&mut handle, &settings, &identities, &network.ssh.refusals).await?;
        tracing::debug!("{}: logged in as {}", settings.address, settings.login.user);
        Ok(Self { handle, settings, tether: Mutex::new(Some(tether)), written, jump })
    }

    /// Boxed, since it and `log_in` call each other.
    fn dial<'a>(network: &'a Arc<Network>, settings: &'a Settings, stage: &'a mut &str) -> Dialling<'a> {
        Box::pin(async move {
            let Some(via) = &settings.jump else {
                let wait = settings.dial_timeout.unwrap_or(settings.timeout * 2);
                let late = |_| Error::disconnected(format!("cannot connect: timed out after {wait:?}"));
                let stream = timeout(wait, settings.address.dial()).await.map_err(late)??;
                return Ok((Box::new(stream) as Box<dyn Stream>, None));
            };
            *stage = "the jump host";
            let blame = |error: Error| error.context(format!("jump host {}", via.address));
            let jump = Self::log_in(network, via.clone(), None, &mut "").await.map_err(blame)?;
            let Address { host, port } = &settings.address;
            let forward = jump.handle.channel_open_direct_tcpip(host, (*port).into(), "127.0.0.1", 0).await;
            let refused = |error| blame(failure(error).context("it cannot forward the connection"));
            Ok((Box::new(forward.map_err(refused)?.into_stream()), Some(Box::new(jump))))
        })
    }

    pub fn is_up(&self) -> bool {
        !self.handle.is_closed() && self.tether.lock().is_some()
    }

    /// Asks for something that no server grants. A refusal proves that it is there.
    pub async fn answers(&self) -> bool {
        let probe = self.handle.send_global_request("keepalive@openssh.com", &[], true);
        matches!(timeout(self.settings.timeout, probe).await, Ok(Ok(_) | Err(russh::Error::RequestDenied)))
    }

    /// Hands russh one piece at a time, each after the last has reached the socket. Given all at once, it
    /// would keep hundreds of kilobytes for the life of the connection.
    pub async fn send(&self, channel: &ChannelWriteHalf<client::Msg>, mut data: Bytes) -> Result<()> {
        while !data.is_empty() {
            let written = self.written.notified();
            channel.data_bytes(data.split_to(data.len().min(INPUT_PIECE))).await.map_err(failure)?;
            // Nothing is written for a channel that has just closed.
            let _ = timeout(self.settings.timeout, written).await;
        }
        Ok(())
    }

    pub fn sever(&self) {
        self.tether.lock().take();
    }

    pub async fn log_out(&self) {
        let Some(tether) = self.tether.lock().take() else { return };
        let farewell = async {
            let _ = self.handle.disconnect(Disconnect::ByApplication, "logout", "en").await;
            // It resolves once russh has let go of the stream.
            let _ = tether.await;
        };
        let _ = timeout(LOGOUT_TIME, farewell).await;
        if let Some(jump) = &self.jump {
            Box::pin(jump.log_out()).await;
        }
    }
}

pub(super) fn failure(error: russh::Error) -> Error {
    use russh::Error::{Disconnect, HUP, IO, NoCommonAlgo, RecvError, SendError, Version};
    let closed = || Error::disconnected("the server closed the connection");
    match error {
        NoCommonAlgo { kind, theirs, .. } => algorithms::mismatch(&kind, &theirs),
        Version => Error::disconnected("what answers there is not an SSH 2 server"),
        Disconnect | HUP | SendError | RecvError => closed(),
        IO(error) if error.kind() == io::ErrorKind::UnexpectedEof => closed(),
        other => Error::disconnected(printable(&other.to_string())),
    }
}

#[derive(Debug)]
pub(super) struct Failure(Error);

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        Self(failure(error))
    }
}

#[derive(Clone)]
pub(super) struct Verifier {
    network: Arc<Network>,
    settings: Arc<Settings>,
    witness: Option<Witness>,
}

/// russh accepts the channels that a server opens, and each costs memory. Dropping the reply refuses one.
macro_rules! refuse_channels {
    ($($method:ident($($detail:ty),*);)*) => {$(
        async fn $method(
            &mut self,
            _: russh::Channel<client::Msg>,
            $(_: $detail,)*
            _: client::ChannelOpenHandle,
            _: &mut client::Session,
        ) -> Result<(), Failure> {
            Ok(())
        }
    )*};
}

impl client::Handler for Verifier {
    type Error = Failure;

    refuse_channels! {
        server_channel_open_session();
        server_channel_open_agent_forward();
        server_channel_open_x11(&str, u32);
        server_channel_open_direct_tcpip(&str, u32, &str, u32);
        server_channel_open_forwarded_tcpip(&str, u32, &str, u32);
        server_channel_open_direct_streamlocal(&str);
        server_channel_open_forwarded_streamlocal(&str);
    }

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = offered else { return Ok(false) };
        let (Self { network, settings, .. }, key) = (self.clone(), key.clone());
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        let verify = move || network.ssh.known_hosts.verify(&settings.address, &settings.trust, &key);
        blocking(verify).await.map_err(Failure)?;
        if let (Some(witness), Some(protocol)) = (&self.witness, self.settings.witnessed_as) {
            witness.tell(protocol, &fingerprint).map_err(Failure)?;
        }
        Ok(true)
    }
}

/// A stream that fails once its tether is dropped. russh runs each connection in a task that cannot be
/// aborted, and which would wait for ever on a peer that stalls in the middle of a key exchange or a write.
struct Tethered<S> {
    stream: S,
    anchor: oneshot::Sender<()>,
    written: Arc<Notify>,
}

impl<S: Unpin> Tethered<S> {
    fn poll_with<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if self.anchor.poll_closed(cx).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        poll(Pin::new(&mut self.stream), cx)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Tethered<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_with(cx, |stream, cx| stream.poll_read(cx, buf))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Tethered<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let outcome = this.poll_with(cx, |stream, cx| stream.poll_write(cx, buf));
        if matches!(outcome, Poll::Ready(Ok(count)) if count == buf.len()) {
            this.written.notify_waiters();
        }
        outcome
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_with(cx, S::poll_flush)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_with(cx, S::poll_shutdown)
    }
}
