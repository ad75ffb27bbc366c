//! Sessions on their way from one instance of a driver to the next.
//!
//! Locks, uncommitted edits and some confirmed commits end with their session, and the replacing of an
//! instance is no reason to lose them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::Wire;
use crate::{Connections, Pool};

/// The next instance starts at once. If none does, the session must not keep its locks.
const PATIENCE: Duration = Duration::from_secs(30);

static WAITING: Mutex<BTreeMap<(usize, String), (u64, Wire)>> = Mutex::new(BTreeMap::new());
static TICKETS: AtomicU64 = AtomicU64::new(0);

/// Where one plugin on one device leaves its session with one endpoint.
#[derive(Clone)]
pub(super) struct Place {
    /// While this is held, no other pool can have the same address.
    pool: Weak<Pool>,
    endpoint: String,
}

impl Place {
    pub fn new(connections: &Connections, endpoint: &str) -> Self {
        Self { pool: Arc::downgrade(&connections.0), endpoint: endpoint.to_owned() }
    }

    fn key(&self) -> (usize, String) {
        (self.pool.as_ptr().addr(), self.endpoint.clone())
    }

    pub fn leave(&self, wire: Wire) {
        let ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
        WAITING.lock().insert(self.key(), (ticket, wire));
        let place = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            let mut waiting = WAITING.lock();
            if waiting.get(&place.key()).is_some_and(|(left, _)| *left == ticket) {
                waiting.remove(&place.key());
            }
        });
    }

    pub fn take(&self) -> Option<Wire> {
        WAITING.lock().remove(&self.key()).map(|(_, wire)| wire)
    }
}
