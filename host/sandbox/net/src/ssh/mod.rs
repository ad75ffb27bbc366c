//! SSH, with one standing connection for each endpoint.

mod algorithms;
mod auth;
mod config;
mod connection;
mod exec;
mod keys;
mod known_hosts;
mod remote;
mod settings;
mod shell;
pub(crate) mod subsystem;
mod sudo;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_types::{Map, Result};
use tokio::sync::Semaphore;
use tokio::sync::oneshot;

use crate::{Channel, Scope};
use connection::Connection;
use remote::Remote;
pub(crate) use settings::Settings;

/// What the SSH connections of a process share.
pub(crate) struct Shared {
    known_hosts: known_hosts::KnownHosts,
    keys: keys::Keys,
    refusals: auth::Refusals,
    /// Caps simultaneous logins, to spare the servers that check passwords.
    logins: Arc<Semaphore>,
    patience: Duration,
}

impl Shared {
    pub fn new(known_hosts: Option<PathBuf>, max_logins: usize, patience: Duration) -> Self {
        let logins = Arc::new(Semaphore::new(max_logins.clamp(1, Semaphore::MAX_PERMITS)));
        let known_hosts = known_hosts::KnownHosts::new(known_hosts);
        Self {
            known_hosts,
            keys: keys::Keys::default(),
            refusals: auth::Refusals::default(),
            logins,
            patience,
        }
    }

    /// The turn ends when the result is dropped, or sooner if the server hangs.
    async fn take_turn(&self) -> oneshot::Sender<()> {
        let (permit, patience) = (self.logins.clone().acquire_owned().await, self.patience);
        let (turn, ended) = oneshot::channel();
        tokio::spawn(async move { (tokio::time::timeout(patience, ended).await.is_ok(), permit) });
        turn
    }
}

/// A handle on an endpoint's standing connection.
///
/// If the connection turns out to be gone before anything was asked of the device, it logs in again.
/// A command that may have been sent is never repeated.
#[derive(Clone)]
pub struct Session(Arc<Standing>);

struct Standing {
    scope: Scope,
    settings: Mutex<Arc<Settings>>,
    connection: Mutex<Option<Arc<Connection>>>,
    /// Held during a login, so that callers who arrive together share one.
    logging_in: tokio::sync::Mutex<()>,
}

impl Session {
    pub(crate) fn new(scope: Scope, settings: Arc<Settings>) -> Self {
        let (settings, connection) = (Mutex::new(settings), Mutex::default());
        Self(Arc::new(Standing { scope, settings, connection, logging_in: tokio::sync::Mutex::default() }))
    }

    pub(crate) async fn connect(&self, settings: Arc<Settings>) -> Result<()> {
        if *self.settings() != *settings {
            *self.0.settings.lock() = settings;
        }
        let settings = self.settings();
        self.connection(&settings).await.map(drop).map_err(|error| error.context(&settings.address))
    }

    /// Runs a command and gives `{stdout, stderr, retcode}`. Options: `stdin`, `timeout`, `sudo`, `runas`.
    /// The error's code is `timeout` only when the command itself ran out of time.
    pub async fn exec(&self, command: &str, options: &Map) -> Result<Map> {
        let settings = self.settings();
        let work = async {
            let command = exec::Command::new(&self.0.scope, &settings, command, options)?;
            command.run(self.open(&settings).await?).await
        };
        work.await.map_err(|error| error.context(&settings.address))
    }

    /// Opens a terminal. Options: `term`, `width`, `height`.
    pub async fn shell(&self, options: &Map) -> Result<Channel> {
        let settings = self.settings();
        let work =
            async { shell::Terminal::new(options)?.start(&self.0.scope, self.open(&settings).await?).await };
        work.await.map_err(|error| error.context(&settings.address))
    }

    /// Whether the server answers a probe. It never logs in, and sends nothing on a channel.
    pub async fn alive(&self) -> bool {
        let Some(connection) = self.standing() else { return false };
        let answers = connection.answers().await;
        if !answers {
            connection.sever();
        }
        answers
    }

    pub(crate) async fn close(&self) {
        let connection = self.0.connection.lock().take();
        if let Some(connection) = connection {
            connection.log_out().await;
        }
    }

    fn settings(&self) -> Arc<Settings> {
        self.0.settings.lock().clone()
    }

    fn standing(&self) -> Option<Arc<Connection>> {
        self.0.connection.lock().clone().filter(|connection| connection.is_up())
    }

    /// The connection, and whether it is a new one.
    async fn connection(&self, settings: &Arc<Settings>) -> Result<(Arc<Connection>, bool)> {
        let _turn = self.0.logging_in.lock().await;
        if let Some(connection) = self.standing().filter(|connection| connection.settings == *settings) {
            return Ok((connection, false));
        }
        self.close().await;
        let connection = Arc::new(Connection::open(&self.0.scope, settings.clone()).await?);
        *self.0.connection.lock() = Some(connection.clone());
        Ok((connection, true))
    }

    /// Opening a channel takes a round trip and changes nothing, so it is the test of an old connection.
    async fn open(&self, settings: &Arc<Settings>) -> Result<Remote> {
        let (connection, new) = self.connection(settings).await?;
        match Remote::open(connection.clone()).await {
            Err(error) if !new => {
                tracing::debug!("{}: {error}; logging in again", settings.address);
                // Not severed: a server that only refused one more channel may still be serving others.
                self.0.connection.lock().take_if(|standing| Arc::ptr_eq(standing, &connection));
                drop(connection);
                Remote::open(self.connection(settings).await?.0).await
            }
            opened => opened,
        }
    }
}

/// One word for a POSIX shell.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
