//! Where pillar and files come from, and where returns and events go: a master, or this machine.

use std::time::Duration;

use async_trait::async_trait;
use proxyhost_types::{Map, Result, Value};

use crate::{Job, Return};

/// A master, or what stands in for one. Every method speaks for the device `id`, and has a deadline of its own.
#[async_trait]
pub trait Upstream: Send + Sync {
    /// Whether this is a master, whose time is worth saving and which can be away.
    fn is_remote(&self) -> bool;

    /// One attempt to sign a device in. `opts` is its own config, which may name its own `pki_dir`.
    async fn join(&self, id: &str, opts: &Map) -> Result<(), Refusal>;

    /// The device has left the fleet.
    fn leave(&self, id: &str);

    /// The device is up: fire its start events, now and after each reconnection.
    async fn started(&self, id: &str);

    async fn pillar(&self, id: &str, grains: &Map, query: &PillarQuery) -> Result<Map>;

    /// Sends an event or a scheduled job's return, or queues it. It then waits while the queue is full.
    async fn post(&self, id: &str, command: &str, fields: Map) -> Result<()>;

    /// Ends once a job that returns to the master may start. A master that is away holds none back.
    async fn room_for_returns(&self) {}

    /// Salt's own schedule entries for the checks on the master, by name.
    fn own_schedule(&self) -> Map {
        Map::new()
    }

    /// How often one of those checks is to run; `None` stops it.
    fn set_own_interval(&self, _name: &str, _interval: Option<Duration>) {}

    /// Any other command of the master's, such as `_mine`, with its own fields.
    async fn request(&self, id: &str, command: &str, fields: Map) -> Result<Value>;

    async fn file_envs(&self, id: &str) -> Result<Vec<String>>;

    /// The paths that start with `prefix`, without `salt://`, sorted.
    async fn file_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>>;

    /// `None` if there is no such file.
    async fn file_hash(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<FileHash>>;

    /// A whole file, of at most [`MAX_FILE_BYTES`]; `None` if there is no such file.
    async fn file(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>>;
}

/// The largest `salt://` file. Files are held in memory on their way.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// Why a device is not signed in. The text is shown to the operator.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The key is pending or the master is away: try again after `wait`.
    Later { cause: String, wait: Duration },
    /// The master rejected the key. This ends a lone proxy.
    Rejected(String),
    /// The master is not the one we trust, or our own keys cannot be used. This ends a lone proxy.
    Broken(String),
}

#[derive(Clone, Debug, Default)]
pub struct PillarQuery {
    pub saltenv: Option<String>,
    pub pillarenv: Option<String>,
    /// Inline pillar, which wins over the compiled one.
    pub overrides: Map,
    /// Makes a master that has `pillar_cache` compile afresh.
    pub clean_cache: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileHash {
    /// Such as `sha256`.
    pub algorithm: String,
    pub hex: String,
}

/// The way back to whoever published a job.
#[async_trait]
pub trait Reply: Send + Sync {
    /// Whether the publisher has accepted this device. The others never see the job.
    fn serves(&self, id: &str) -> bool;

    /// Ends once the return has been delivered or safely queued. Until then the job counts as running.
    async fn send(&self, id: &str, job: &Job, ret: Return);
}
