//! A session on its way from one instance of a driver to the next.
//!
//! Locks, uncommitted edits and some confirmed commits end with their session, and the replacing of an
//! instance is no reason to lose them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::Wire;

/// The next instance starts at once. If none does, the session must not keep its locks.
const PATIENCE: Duration = Duration::from_secs(30);

/// Where one plugin on one device leaves its session with one endpoint.
#[derive(Clone, Default)]
pub(crate) struct Handover(Arc<Mutex<Option<Box<Waiting>>>>);

struct Waiting {
    wire: Wire,
    deadline: Instant,
}

impl Handover {
    pub(super) fn leave(&self, wire: Wire) {
        let deadline = Instant::now() + PATIENCE;
        *self.0.lock() = Some(Box::new(Waiting { wire, deadline }));
        let place = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            sleep_until(deadline).await;
            if let Some(place) = place.upgrade() {
                place.lock().take_if(|waiting| waiting.deadline <= deadline);
            }
        });
    }

    pub(super) fn take(&self) -> Option<Wire> {
        self.0.lock().take().map(|waiting| waiting.wire)
    }
}
