//! Connections to devices, and the credentials that open them.
//!
//! This crate knows nothing of plugins or jobs. Any of its futures may be dropped at any point: what it had
//! opened is then closed. Its errors name the peer and the cause, and never hold a secret.

mod channel;
mod dialect;
mod endpoint;
pub mod http;
mod location;
mod names;
pub mod netconf;
mod pattern;
mod snmp;
pub mod ssh;
mod terminal;
mod witness;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use proxyhost_fair::Workers;
use proxyhost_options as opt;
use proxyhost_os::descriptors;
use proxyhost_types::{Error, Map, Result};
use tokio::io::{AsyncRead, AsyncWrite};

pub use channel::Channel;
pub use endpoint::Endpoint;
use endpoint::{DEVICE, only_options, seconds};
pub use names::look_up;
pub use terminal::Terminal;
pub use witness::Witness;

/// What all the connections of a process share.
pub struct Network {
    ssh: ssh::Shared,
    tls: http::Tls,
    patterns: pattern::Patterns,
    logs: Arc<terminal::log::Files>,
}

impl Network {
    /// `opts` is the Salt config. No file is read until a connection needs it.
    pub fn new(opts: &Map) -> Result<Arc<Self>> {
        let pki_dir = opt::PKI_DIR.read(opts)?;
        let in_pki_dir = |name| (!pki_dir.as_os_str().is_empty()).then(|| pki_dir.join(name));
        let patience = opt::PROXY_LOGIN_PATIENCE.read(opts)?;
        let ssh = ssh::Shared::new(in_pki_dir("known_hosts"), opt::PROXY_MAX_LOGINS.read(opts)?, patience);
        let tls = http::Tls::new(in_pki_dir("known_certificates"));
        Ok(Arc::new(Self { ssh, tls, patterns: pattern::Patterns::default(), logs: Arc::default() }))
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// What each connection of one [`Connections`] works with.
#[derive(Clone)]
struct Scope {
    network: Arc<Network>,
    max_bytes: usize,
    /// Ends a message about `max_bytes`, with the setting that it came from.
    remedy: Arc<str>,
    witness: Option<Witness>,
}

impl Scope {
    async fn tcp(&self, endpoint: &Endpoint, options: &Map) -> Result<Channel> {
        only_options(options, &["timeout"])?;
        endpoint.refuse_jump_host("plain TCP")?;
        let address = endpoint.address(None)?;
        let wait = seconds(options, "timeout")?.unwrap_or(endpoint.timeout()?);
        let late = |_| Err(Error::timeout(format!("cannot connect: timed out after {wait:?}")));
        let stream = tokio::time::timeout(wait, address.dial()).await.unwrap_or_else(late);
        let (reader, writer) = stream.map_err(|error| error.context(&address))?.into_split();
        Ok(Channel::new(self.clone(), address, wait, reader, writer))
    }

    fn too_large(&self, what: &str) -> Error {
        Error::execution(format!(
            "{what} is larger than the limit of {} bytes{}",
            self.max_bytes, self.remedy
        ))
    }
}

/// The connections of one plugin on one device, by endpoint name.
#[derive(Clone)]
pub struct Connections(Arc<Pool>);

struct Pool {
    scope: Scope,
    ssh: Mutex<HashMap<String, ssh::Session>>,
    http: Mutex<HashMap<String, Arc<http::Client>>>,
    netconf: Mutex<HashMap<String, netconf::Handover>>,
    snmp: snmp::Agents,
    terminals: Mutex<HashMap<String, Terminal>>,
    is_resuming: AtomicBool,
}

/// See [`Connections::resume`].
pub struct Resuming(Connections);

impl Drop for Resuming {
    fn drop(&mut self) {
        self.0.0.is_resuming.store(false, Ordering::Relaxed);
    }
}

impl Connections {
    /// `max_bytes` caps a command's output, a response's body and what a channel holds unread.
    pub fn new(network: Arc<Network>, max_bytes: usize) -> Self {
        Self::for_plugin(network, max_bytes, "", None)
    }

    /// As [`Connections::new`], with a `remedy` to end each message about the limit, and someone to tell of each
    /// key that the endpoint `device` shows.
    pub fn for_plugin(
        network: Arc<Network>,
        max_bytes: usize,
        remedy: &str,
        witness: Option<Witness>,
    ) -> Self {
        Self(Arc::new(Pool {
            scope: Scope { network, max_bytes, remedy: remedy.into(), witness },
            ssh: Mutex::default(),
            http: Mutex::default(),
            netconf: Mutex::default(),
            snmp: snmp::Agents::default(),
            terminals: Mutex::default(),
            is_resuming: AtomicBool::new(false),
        }))
    }

    /// Until the result is dropped, [`Self::ssh`] gives a session as it stands, even if its connection has dropped.
    /// So a new instance finds things as the last one left them, and `alive` still sees that a device has rebooted.
    pub fn resume(self) -> Resuming {
        self.0.is_resuming.store(true, Ordering::Relaxed);
        Resuming(self)
    }

    /// The endpoint's standing connection. It logs in unless that is up, with the same settings.
    pub async fn ssh(&self, endpoint: &Endpoint, options: &Map) -> Result<ssh::Session> {
        only_options(options, &[])?;
        if self.0.is_resuming.load(Ordering::Relaxed)
            && let Some(session) = self.0.ssh.lock().get(&endpoint.name)
        {
            return Ok(session.clone());
        }
        let settings = Arc::new(ssh::Settings::load(endpoint).await?);
        let fresh = || ssh::Session::new(self.0.scope.clone(), settings.clone());
        let session = self.0.ssh.lock().entry(endpoint.name.clone()).or_insert_with(fresh).clone();
        session.connect(settings).await?;
        Ok(session)
    }

    /// Sends one request. Any status is a response.
    pub async fn http(
        &self,
        endpoint: &Endpoint,
        method: &str,
        path: &str,
        body: Vec<u8>,
        options: &Map,
    ) -> Result<http::Response> {
        let settings = http::Settings::read(&endpoint.plain()?)?;
        let standing = self.0.http.lock().get(&endpoint.name).filter(|it| it.settings == settings).cloned();
        let client = match standing {
            Some(client) => client,
            None => {
                let witness = if endpoint.name == DEVICE { self.0.scope.witness.clone() } else { None };
                let client = Arc::new(http::Client::new(self.0.scope.clone(), settings, witness).await?);
                // Only the first connection is checked, since a later one replaces it.
                descriptors::check_room_for_connection().map_err(Error::disconnected)?;
                self.0.http.lock().insert(endpoint.name.clone(), client.clone());
                client
            }
        };
        client.send(method, path, body, options).await
    }

    /// A new connection to the endpoint's host and port.
    pub async fn tcp(&self, endpoint: &Endpoint, options: &Map) -> Result<Channel> {
        self.0.scope.tcp(endpoint, options).await
    }

    /// The endpoint's standing terminal. It logs in unless that is up, with the same settings.
    ///
    /// With the option `second`, it is another terminal than the one without.
    pub async fn terminal(&self, endpoint: &Endpoint, options: &Map) -> Result<Terminal> {
        let (mut name, mut options) = (endpoint.name.clone(), options.clone());
        let mut endpoint = Cow::Borrowed(endpoint);
        if options.remove("second").is_some_and(|wanted| wanted.is_truthy()) {
            name += " second";
            if !endpoint.is_telnet()? {
                endpoint = Cow::Owned(endpoint.for_ssh_login()?);
            }
        }
        let terminal = self.0.terminals.lock().entry(name).or_default().clone();
        terminal.open(&self.0.scope, &endpoint, &options).await?;
        Ok(terminal)
    }

    /// Logs out everywhere. A later call logs in again, on a session from before too.
    pub async fn close(&self) {
        self.0.http.lock().clear();
        self.0.netconf.lock().clear();
        let terminals: Vec<_> = self.0.terminals.lock().values().cloned().collect();
        for terminal in terminals {
            terminal.close().await;
        }
        let sessions: Vec<_> = self.0.ssh.lock().values().cloned().collect();
        for session in sessions {
            session.close().await;
        }
    }
}

/// Runs file access or slow cryptography away from the tasks that serve devices. A file that hangs takes threads
/// only from the share of `peer`.
async fn blocking<T: Send + 'static>(
    peer: String,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // Threads of their own, so that other files on a stalled mount stop no login.
    static WORKERS: LazyLock<Workers> =
        LazyLock::new(|| Workers::new("login", 2 << 20, proxyhost_fair::Pool::new(256, 8)));
    WORKERS.run(&peer, work).await?
}

/// Libraries wrap the fact that helps in layers that only say which of them failed.
fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
