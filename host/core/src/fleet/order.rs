//! Starts jobs in the order in which they were published, though their targets are matched side by side.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

/// After this long, a job whose target is still being matched lets the later ones start.
const PATIENCE: Duration = Duration::from_millis(100);

/// Tells when the latest job is out of the way.
#[derive(Default)]
pub(super) struct Order(Mutex<Option<CancellationToken>>);

/// A job's place in the order. Dropping it lets the next job start.
pub(super) struct Turn {
    earlier: Option<CancellationToken>,
    published: Instant,
    _starting: DropGuard,
}

impl Order {
    pub fn join(&self) -> Turn {
        let started = CancellationToken::new();
        let earlier = self.0.lock().replace(started.clone());
        Turn { earlier, published: Instant::now(), _starting: started.drop_guard() }
    }
}

impl Turn {
    pub fn is_first(&self) -> bool {
        self.earlier.as_ref().is_none_or(CancellationToken::is_cancelled)
    }

    /// Gives what `matching` has found to `start`, once the earlier jobs are out of the way.
    pub async fn take<T>(self, matching: impl Future<Output = T>, start: impl FnOnce(T)) {
        let mut matching = std::pin::pin!(matching);
        let in_time = timeout_at(self.published + PATIENCE, &mut matching).await;
        if let Some(earlier) = &self.earlier {
            earlier.cancelled().await;
        }
        match in_time {
            Ok(found) => start(found),
            Err(_) => {
                drop(self);
                start(matching.await);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_job_whose_target_is_slow_is_overtaken() {
        let (order, started) = (Order::default(), &Mutex::new(Vec::new()));
        let jobs = [5000, 50, 0, 1000, 0, 20].into_iter().enumerate().map(|(number, milliseconds)| {
            let matching = tokio::time::sleep(Duration::from_millis(milliseconds));
            order.join().take(matching, move |()| started.lock().push(number))
        });
        join_all(jobs.collect::<Vec<_>>().into_iter().rev()).await;
        assert_eq!(*started.lock(), [1, 2, 4, 5, 3, 0]);
        assert!(order.join().is_first());
    }
}
