//! Caps how many devices are being opened at once, to spare the servers that check their logins.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};

/// With `parallel_startup: False`, how long one slow device may hold up the next.
const TURN: Duration = Duration::from_secs(1);

pub(crate) struct Logins {
    all: Semaphore,
    /// Retries may fill only half of `all`, so that dead devices cannot keep live ones out.
    retries: Semaphore,
    /// After this long a login no longer counts, so that devices that hang cannot keep the rest out.
    patience: Duration,
    in_turn: AtomicBool,
    turn: Mutex<()>,
}

impl Logins {
    pub fn new(most: usize, patience: Duration) -> Self {
        let most = most.clamp(1, 1 << 20);
        Self {
            all: Semaphore::new(most),
            retries: Semaphore::new(most.div_ceil(2)),
            patience,
            in_turn: AtomicBool::new(false),
            turn: Mutex::new(()),
        }
    }

    pub fn take_turns(&self, in_turn: bool) {
        self.in_turn.store(in_turn, Ordering::Relaxed);
    }

    pub async fn admit<T>(&self, first: bool, retry: bool, login: impl Future<Output = T>) -> T {
        let retry = if retry { Some(self.retries.acquire().await) } else { None };
        let turn =
            if first && self.in_turn.load(Ordering::Relaxed) { Some(self.turn.lock().await) } else { None };
        let permit = self.all.acquire().await;
        let hold = async move {
            tokio::time::sleep(TURN.min(self.patience)).await;
            drop(turn);
            tokio::time::sleep(self.patience.saturating_sub(TURN)).await;
            drop((permit, retry));
            std::future::pending().await
        };
        tokio::select! {
        biased;
        outcome = login => outcome,
        never = hold => never,
        }
    }
}
