//! The one timer of a process.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use proxyhost_types::Result;
use tokio::sync::Notify;
use tokio::time::timeout;

/// Times are the wall clock's, which may be set while the timer sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

pub(crate) struct Timer<T> {
    /// The address only keeps equal times apart.
    queue: Mutex<BTreeMap<(Timestamp, usize), Weak<T>>>,
    earlier: Notify,
}

impl<T> Timer<T> {
    pub fn new() -> Self {
        Self { queue: Mutex::default(), earlier: Notify::new() }
    }

    /// Moves a waiter from the time that it had to the one that is `due`.
    pub(super) fn place(&self, waiter: &Arc<T>, old: Option<Timestamp>, due: Option<Timestamp>) {
        let address = Arc::as_ptr(waiter).addr();
        let mut queue = self.queue.lock();
        if let Some(old) = old {
            queue.remove(&(old, address));
        }
        if let Some(due) = due {
            if queue.first_key_value().is_none_or(|((first, _), _)| due < *first) {
                self.earlier.notify_one();
            }
            queue.insert((due, address), Arc::downgrade(waiter));
        }
    }

    /// The first waiter that is due. If none is, this gives `None` once it is worth asking again.
    pub async fn next(&self) -> Option<Weak<T>> {
        match self.pop() {
            Ok(waiter) => Some(waiter),
            Err(wait) => {
                _ = timeout(wait, self.earlier.notified()).await;
                None
            }
        }
    }

    /// The first waiter that is due, or else how long to sleep.
    fn pop(&self) -> Result<Weak<T>, Duration> {
        let mut queue = self.queue.lock();
        let first = queue.first_entry().ok_or(LONGEST_SLEEP)?;
        match Duration::try_from(first.key().0.duration_since(Timestamp::now())) {
            Ok(wait) if !wait.is_zero() => Err(wait.min(LONGEST_SLEEP)),
            _ => Ok(first.remove()),
        }
    }
}
