//! What one call on a driver holds until it ends: its guards, and the lock on its device.

use std::fs::File;
use std::sync::Arc;

use proxyhost_types::{Error, Result};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::place::{Keys, Peer};
use super::undos::Exposure;

/// Shared by the driver's task and the call. Once the call is over it is empty, so nothing late can be added.
#[derive(Clone)]
pub(crate) struct Turn(Arc<Mutex<Option<Holdings>>>);

pub(crate) struct Holdings {
    /// Oldest first.
    pub(crate) guards: Vec<Guard>,
    pub(super) lock: Option<File>,
    peer: Arc<Peer>,
}

pub(crate) struct Guard {
    pub name: String,
    pub function: String,
    pub(super) _live: Option<File>,
    pub(super) _exposure: Exposure,
}

impl Holdings {
    pub(super) fn new(peer: Arc<Peer>) -> Self {
        Self { guards: Vec::new(), lock: None, peer }
    }

    /// Until the turn ends, a connection that shows another key is refused.
    pub(super) fn pin(&self, keys: &Keys) {
        self.peer.pin(keys);
    }
}

impl Drop for Holdings {
    fn drop(&mut self) {
        self.peer.unpin();
    }
}

impl Turn {
    pub fn new(holdings: Holdings) -> Self {
        Self(Arc::new(Mutex::new(Some(holdings))))
    }

    /// Waits for a write that the call had begun, so that a guard which reached the disk is never overlooked.
    pub async fn end(self) -> Option<Holdings> {
        self.0.lock().await.take()
    }

    pub async fn is_guarding(&self, name: &str) -> bool {
        let holdings = self.0.lock().await;
        holdings.iter().flat_map(|holdings| &holdings.guards).any(|guard| guard.name == name)
    }

    /// The result always holds something.
    pub(super) async fn enter(&self) -> Result<OwnedMutexGuard<Option<Holdings>>> {
        let holdings = self.0.clone().lock_owned().await;
        if holdings.is_none() {
            return Err(Error::cancelled("the driver's call has ended"));
        }
        Ok(holdings)
    }
}
