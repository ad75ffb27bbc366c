//! A bounded number of connections, among which those that do nothing make way for new ones.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

/// How long a connection may do nothing while others wait to get in.
const GRACE: Duration = Duration::from_millis(250);
const ASK_EVERY: Duration = Duration::from_millis(25);

pub struct Lobby {
    places: Arc<Semaphore>,
    crowded: Arc<Notify>,
}

/// One connection's place.
pub struct Visit {
    _place: OwnedSemaphorePermit,
    crowded: Arc<Notify>,
}

impl Lobby {
    pub fn new(places: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(places)), crowded: Arc::default() }
    }

    /// Waits for a place, and has idle connections leave if there is none.
    pub async fn enter(&self) -> Visit {
        loop {
            if let Ok(Ok(place)) = timeout(ASK_EVERY, self.places.clone().acquire_owned()).await {
                return Visit { _place: place, crowded: self.crowded.clone() };
            }
            self.clear_idle();
        }
    }

    pub fn clear_idle(&self) {
        self.crowded.notify_waiters();
    }
}

impl Visit {
    /// `None` if `step` is taking a while, and another connection needs the place.
    pub async fn unless_crowded_out<T>(&self, step: impl Future<Output = T>) -> Option<T> {
        let crowded_out = async {
            sleep(GRACE).await;
            self.crowded.notified().await;
        };
        tokio::select! {
            biased;
            outcome = step => Some(outcome),
            () = crowded_out => None,
        }
    }
}
