//! One SSH connection, from the first byte to the logout.

use std::pin::Pin;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use russh::client::{self, GexParams};
use russh::{ChannelWriteHalf, Disconnect, SshId};
use tokio::io::BufReader;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::algorithms;
use super::auth::{self, Gate};
use super::failure::failure;
use super::settings::Settings;
use super::tethered::{Tethered, Traffic};
use super::verifier::{Handle, Verifier};
use crate::endpoint::Address;
use crate::{Network, Scope, Stream, Witness, blocking};

/// russh keeps a buffer as large as the largest packet that it has read.
const MAX_PACKET: u32 = 8 << 10;
/// Likewise for the most that it has had to write at once.
const INPUT_PIECE: usize = 4 << 10;
/// russh reads a packet's length and its body apart. With this, a few small packets take one call to the system.
const READ_AHEAD: usize = 1 << 10;
/// What a server says to a probe may be its farewell. By this time, the connection has then ended.
const FAREWELL_TIME: Duration = Duration::from_millis(100);
/// russh remembers each probe that got no proper reply, so the connection is replaced after about a week of those.
const MAX_UNREPLIED: u16 = 10_000;
const LOGOUT_TIME: Duration = Duration::from_secs(1);

type Dialling<'a> =
    Pin<Box<dyn Future<Output = Result<(Box<dyn Stream>, Option<Box<Connection>>)>> + Send + 'a>>;

pub(super) struct Connection {
    pub handle: Handle,
    pub settings: Arc<Settings>,
    pub software: Arc<OnceLock<String>>,
    /// Dropping it ends the connection, whatever state that is in.
    tether: Mutex<Option<oneshot::Receiver<()>>>,
    traffic: Arc<Traffic>,
    unreplied: AtomicU16,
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
        let software = Arc::new(OnceLock::new());
        let verifier = Verifier {
            network: network.clone(),
            settings: settings.clone(),
            witness,
            software: software.clone(),
        };
        let (identities, key_types) = blocking(settings.address.to_string(), {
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
        let traffic = Arc::new(Traffic::default());
        let (stream, jump) = Self::dial(network, &settings, stage).await?;
        let stream = Tethered {
            stream: BufReader::with_capacity(READ_AHEAD, stream),
            anchor,
            traffic: traffic.clone(),
        };
        *stage = "the SSH handshake";
        let mut handle =
            client::connect_stream(Arc::new(config), stream, verifier).await.map_err(|error| error.0)?;
        *stage = "the login";
        auth::log_in(&mut handle, &settings, &identities, &network.ssh.refusals).await?;
        tracing::debug!("{}: logged in as {}", settings.address, settings.login.user);
        let (tether, unreplied) = (Mutex::new(Some(tether)), AtomicU16::new(0));
        Ok(Self { handle, settings, software, tether, traffic, unreplied, jump })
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

    /// Asks for something that no server grants. A refusal proves that it is there, and so does anything else that it
    /// says: some answer with UNIMPLEMENTED, which russh passes over.
    pub async fn answers(&self) -> bool {
        let heard = self.traffic.heard.notified();
        let goes_on = async {
            heard.await;
            tokio::time::sleep(FAREWELL_TIME).await;
            self.is_up() && self.unreplied.fetch_add(1, Ordering::Relaxed) < MAX_UNREPLIED
        };
        let answered = async {
            tokio::select! {
                biased;
                reply = self.handle.send_global_request("keepalive@openssh.com", &[], true) => {
                    matches!(reply, Ok(_) | Err(russh::Error::RequestDenied))
                }
                is_up = goes_on => is_up,
            }
        };
        timeout(self.settings.timeout, answered).await.unwrap_or(false)
    }

    /// Hands russh one piece at a time, each after the last has reached the socket. Given all at once, it
    /// would keep hundreds of kilobytes for the life of the connection.
    pub async fn send(&self, channel: &ChannelWriteHalf<client::Msg>, mut data: Bytes) -> Result<()> {
        while !data.is_empty() {
            let written = self.traffic.written.notified();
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
