//! Starts jobs in the order in which they were published, though their targets are matched side by side.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

/// After this long a job no longer waits for an earlier one whose target is still being matched.
const PATIENCE: Duration = Duration::from_millis(100);

/// The latest job.
#[derive(Default)]
pub(super) struct Order(Mutex<Option<Earlier>>);

struct Earlier {
    started: CancellationToken,
    published: Instant,
}

/// A job's place in the order. Dropping it lets the next job start.
pub(super) struct Turn {
    earlier: Option<Earlier>,
    _starting: DropGuard,
}

impl Order {
    pub fn join(&self) -> Turn {
        let started = CancellationToken::new();
        let earlier = self.0.lock().replace(Earlier { started: started.clone(), published: Instant::now() });
        Turn { earlier, _starting: started.drop_guard() }
    }
}

impl Turn {
    pub fn is_first(&self) -> bool {
        self.earlier.as_ref().is_none_or(|earlier| earlier.started.is_cancelled())
    }

    pub async fn wait(&self) {
        if let Some(earlier) = &self.earlier {
            _ = timeout_at(earlier.published + PATIENCE, earlier.started.cancelled()).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_job_waits_for_the_one_before_but_not_for_ever() {
        let order = Order::default();
        let (first, second) = (order.join(), order.join());
        assert!(first.is_first() && !second.is_first());
        drop(first);
        assert!(second.is_first());
        let third = order.join();
        third.wait().await;
        assert!(!third.is_first());
        drop(third);
        assert!(order.join().is_first());
    }
}
