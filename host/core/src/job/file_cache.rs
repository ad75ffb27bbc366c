//! The `salt://` files of running jobs. The devices of one job share one fetch of each.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use proxyhost_types::Result;
use tokio::sync::OnceCell;

use super::load::Job;

/// Past either limit, everything is forgotten and fetched again on demand.
const MAX_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 10_000;

pub(super) type Contents = Option<Arc<[u8]>>;
type Fetch = Arc<OnceCell<Result<Contents>>>;

struct Shelf {
    /// The files last no longer than this, so even a later job with the same jid fetches afresh.
    job: Weak<Job>,
    files: HashMap<(String, String), Fetch>,
    bytes: usize,
}

/// By jid.
static SHELVES: LazyLock<Mutex<HashMap<String, Shelf>>> = LazyLock::new(Mutex::default);

fn join(job: &Arc<Job>, key: &(String, String)) -> Fetch {
    let mut shelves = SHELVES.lock();
    if let Some(fetch) =
        shelves.get(&job.jid).filter(|s| s.job.strong_count() > 0).and_then(|s| s.files.get(key))
    {
        return fetch.clone();
    }
    shelves.retain(|_, shelf| shelf.job.strong_count() > 0);
    if shelves.values().map(|shelf| shelf.files.len()).sum::<usize>() >= MAX_FILES {
        shelves.clear();
    }
    let new = || Shelf { job: Arc::downgrade(job), files: HashMap::new(), bytes: 0 };
    shelves.entry(job.jid.clone()).or_insert_with(new).files.entry(key.clone()).or_default().clone()
}

/// Counts a file's size, or forgets a failure.
fn settle(jid: &str, key: &(String, String), result: &Result<Contents>) {
    let mut shelves = SHELVES.lock();
    let Some(shelf) = shelves.get_mut(jid) else { return };
    match result.as_ref().map(|contents| contents.as_ref().map_or(0, |bytes| bytes.len())) {
        Ok(size) if size <= MAX_BYTES => shelf.bytes += size,
        _ => drop(shelf.files.remove(key)),
    }
    if shelves.values().map(|shelf| shelf.bytes).sum::<usize>() > MAX_BYTES {
        shelves.clear();
    }
}

/// A file as it was when this job first asked for it. `read` fetches it.
pub(super) async fn shared<F: Future<Output = Result<Contents>>>(
    job: &Arc<Job>,
    saltenv: &str,
    path: &str,
    read: impl Fn() -> F,
) -> Result<Contents> {
    let key = (saltenv.to_owned(), path.to_owned());
    let (fetch, mut own) = (join(job, &key), false);
    let first = async || {
        own = true;
        let result = read().await;
        settle(&job.jid, &key, &result);
        result
    };
    match fetch.get_or_init(first).await.clone() {
        // Another device's failure may be its own, such as a deleted key.
        Err(_) if !own => read().await,
        result => result,
    }
}
