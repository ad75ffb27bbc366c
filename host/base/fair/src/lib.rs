//! Shares bounded places and threads among owners, so that none of them holds up another.
//!
//! An owner is any name, and is usually a device's id. [`Pool`] shares out places. [`compute`] and
//! [`blocking`] take work off the runtime's threads.

mod crew;
mod heavy;
mod pool;
mod starter;
mod watch;
mod workers;

use std::sync::LazyLock;

use proxyhost_types::Result;

pub use crew::Crew;
pub use heavy::is_heavy;
pub use pool::{Place, Pool};
pub use watch::{idle_while_pending, lower_long_work};
pub use workers::Workers;

/// Address space only: a thread's memory is the part that it has touched.
const STACK_BYTES: usize = 8 << 20;

/// Runs work that may compute for long, off the runtime's threads.
///
/// Work starts at the usual priority. After a few milliseconds it goes on at a lower one, and stops counting
/// against the work that waits to start, so a small piece does not queue behind long ones.
///
/// The hand-over costs tens of microseconds, so do in place what is sure to be quicker than that. Work that has
/// begun is finished even if the future is dropped. The error is a panic, or a thread that could not start.
pub async fn compute<T: Send + 'static>(owner: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    // The total also bounds the memory of the work, when a job reaches every device at once.
    static WORKERS: LazyLock<Workers> =
        LazyLock::new(|| Workers::new("compute", STACK_BYTES, Pool::new(64, 2)));
    WORKERS.run(owner, work).await
}

/// Runs a call to the system that may hang, such as a name lookup or a read from a stalled mount.
///
/// A call that hangs keeps its thread, and takes it from the share of its owner alone.
pub async fn blocking<T: Send + 'static>(
    owner: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    static WORKERS: LazyLock<Workers> =
        LazyLock::new(|| Workers::new("blocking", STACK_BYTES, Pool::new(512, 8)));
    WORKERS.run(owner, work).await
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::sync::{RwLock, mpsc};

    use super::*;

    #[tokio::test]
    async fn small_work_is_done_while_ten_owners_hold_their_whole_share() {
        let gate = Arc::new(RwLock::new(()));
        let closed = gate.write().await;
        let (began, mut begun) = mpsc::channel(100);
        let long: Vec<_> = (0..100)
            .map(|number| {
                let (gate, began) = (gate.clone(), began.clone());
                let work = move || {
                    began.try_send(()).unwrap();
                    drop(gate.blocking_read());
                };
                tokio::spawn(async move { compute(&format!("heavy{}", number % 10), work).await })
            })
            .collect();
        for _ in 0..20 {
            begun.recv().await;
        }
        assert_eq!(compute("healthy", || 7).await, Ok(7));
        assert_eq!(begun.len(), 0, "an owner got more than its share");
        drop(closed);
        for work in long {
            assert_eq!(work.await.unwrap(), Ok(()));
        }
    }

    #[tokio::test]
    async fn a_panic_is_an_error_and_frees_its_place() {
        for _ in 0..20 {
            let failed: Result<()> = blocking("r1", || std::panic::resume_unwind(Box::new(()))).await;
            assert!(failed.is_err());
        }
        assert_eq!(blocking("r1", || 7).await, Ok(7));
    }
}
