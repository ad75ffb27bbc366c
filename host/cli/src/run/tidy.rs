//! Gives back the memory that logins, jobs and idle instances have left free.

use std::sync::Arc;
use std::time::{Duration, Instant};

use proxyhost_core::Fleet;

/// After this many logins, jobs and rests, the first pause is used. Any work is followed up within [`AT_LATEST`].
const BURST: u64 = 100;
const PAUSE: Duration = Duration::from_secs(1);
const AT_LATEST: Duration = Duration::from_secs(60);

pub async fn run(fleet: Arc<Fleet>) {
    let counters = fleet.process().counters();
    let done = || counters.jobs.get() + counters.logins.get() + counters.instances_rested.get();
    let (mut tidied, mut since) = (0, Instant::now());
    loop {
        let before = done();
        tokio::time::sleep(PAUSE).await;
        let now = done();
        if now == tidied {
            since = Instant::now();
        } else if (now == before && now - tidied >= BURST) || since.elapsed() >= AT_LATEST {
            _ = tokio::task::spawn_blocking(proxyhost_os::memory::give_back).await;
            (tidied, since) = (now, Instant::now());
        }
    }
}
