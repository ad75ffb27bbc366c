//! An endpoint's standing connection, and the logging in again when it is gone.

use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::{Map, Result};

use super::connection::Connection;
use super::remote::Remote;
use super::settings::Settings;
use super::{exec, shell};
use crate::{Channel, Scope};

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

    /// The server's line of identification.
    pub(crate) fn software(&self) -> Option<String> {
        self.standing()?.software.get().cloned()
    }

    /// The port of its connection, if that is up.
    pub(crate) fn standing_port(&self) -> Option<u16> {
        self.standing().map(|connection| connection.settings.address.port)
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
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
    pub(super) async fn open(&self, settings: &Arc<Settings>) -> Result<Remote> {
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
