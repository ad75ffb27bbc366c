//! What one call on a driver holds until it ends: its guards, and the lock on its device.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Arc;

use proxyhost_types::{Error, Result};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::place::{Keys, Peer};
use crate::{Device, Fleet};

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
    pub fn new(device: &Device) -> Self {
        Self { guards: Vec::new(), lock: None, peer: device.peer.clone() }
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

/// The changes that would have to be undone before the process exits, and what came of those that were.
#[derive(Default)]
pub struct Undos {
    exposed: BTreeMap<String, usize>,
    /// Ids with comments, for a single command to print. Their jobs were past returning anything.
    pub(crate) told: Vec<(String, String)>,
}

impl Undos {
    /// The ids that have a guarded change, or its undo, under way.
    pub fn pending(&self) -> BTreeSet<String> {
        self.exposed.keys().cloned().collect()
    }

    pub fn is_idle(&self) -> bool {
        self.exposed.is_empty()
    }

    /// Oldest first. It only grows.
    pub fn comments(&self) -> &[(String, String)] {
        &self.told
    }
}

/// Keeps an id among [`Undos::pending`].
pub(crate) struct Exposure {
    undos: watch::Sender<Undos>,
    id: String,
}

impl Exposure {
    pub fn new(fleet: &Fleet, id: &str) -> Self {
        fleet.undos.send_modify(|undos| *undos.exposed.entry(id.to_owned()).or_default() += 1);
        Self { undos: fleet.undos.clone(), id: id.to_owned() }
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        self.undos.send_modify(|undos| match undos.exposed.get_mut(&self.id) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = undos.exposed.remove(&self.id),
        });
    }
}

impl Fleet {
    pub fn undos(&self) -> watch::Receiver<Undos> {
        self.undos.subscribe()
    }
}
