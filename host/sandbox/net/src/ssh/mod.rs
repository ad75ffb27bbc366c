//! SSH, with one standing connection for each endpoint.

mod algorithms;
mod auth;
mod config;
mod connection;
mod exec;
mod failure;
mod keys;
mod known_hosts;
mod options;
mod quote;
mod remote;
mod session;
mod settings;
mod shell;
pub(crate) mod subsystem;
mod sudo;
mod tethered;
mod transfer;
mod verifier;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::sync::oneshot;

pub(crate) use known_hosts::KnownHosts;
pub use session::Session;
pub(crate) use settings::Settings;

/// What the SSH connections of a process share.
pub(crate) struct Shared {
    known_hosts: KnownHosts,
    keys: keys::Keys,
    refusals: auth::Refusals,
    /// Caps simultaneous logins, to spare the servers that check passwords.
    logins: Arc<Semaphore>,
    patience: Duration,
}

impl Shared {
    pub fn new(known_hosts: Option<PathBuf>, max_logins: usize, patience: Duration) -> Self {
        let logins = Arc::new(Semaphore::new(max_logins.clamp(1, Semaphore::MAX_PERMITS)));
        let known_hosts = KnownHosts::new(known_hosts);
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
