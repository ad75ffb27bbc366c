//! Where pillar and files come from, and where returns and events go: a master, or this machine.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_types::{Map, Result, Value, map};

use crate::catalog::FileHash;
use crate::device::PillarQuery;
use crate::job::{Context, Job, Return};

/// A master, or what stands in for one. A method speaks for the device `id` or that of `cx`, and has a deadline of its own.
#[async_trait]
pub trait Upstream: Send + Sync {
    /// Whether pillar, and the grains that it was compiled for, are worth keeping on disk for the next start.
    fn is_worth_caching(&self) -> bool;

    /// Whether it tells which devices are present by this machine's addresses among their grains.
    fn finds_devices_by_address(&self) -> bool;

    /// Whether jobs come from someone at this machine, who means a device and not the machine by `cmd.run`.
    fn takes_jobs_from_this_machine(&self) -> bool;

    /// Whether it loads the master's kinds of module itself, such as `pillar` and `tops`, so that no device syncs them.
    fn loads_master_modules(&self) -> bool;

    /// One attempt to sign a device in. `opts` is its own config, which may name its own `pki_dir`.
    async fn join(&self, id: &str, opts: &Map) -> Result<(), Refusal>;

    /// The device has left the fleet.
    fn leave(&self, id: &str);

    /// The device is up: fire its start events, now and after each reconnection.
    async fn started(&self, id: &str);

    /// `cx` is the world of the pillar files, where they are rendered on this machine.
    async fn pillar(&self, cx: &Context, grains: &Map, query: &PillarQuery) -> Result<Map>;

    /// Sends an event, or queues it and waits while the queue is full. False if there is nobody to send it to.
    async fn send_event(&self, id: &str, event: Event) -> Result<bool>;

    /// Sends what one run of a beacon found, as [`Upstream::send_event`] does.
    async fn send_beacon_events(&self, id: &str, events: Vec<BeaconEvent>) -> Result<()>;

    /// Sends the return of `startup_states`, as [`Upstream::send_event`] does.
    async fn return_startup_states(&self, id: &str, job: &Job, ret: Return) -> Result<()>;

    /// Sends the return of a scheduled job, as [`Upstream::send_event`] does.
    async fn return_scheduled(&self, id: &str, job: &Job, ret: &Return, filing: Filing) -> Result<()>;

    /// Ends once a job that returns to the master may start. A master that is away holds none back.
    async fn room_for_returns(&self, _id: &str) {}

    /// Salt's own schedule entries for the checks on the master, by name.
    fn own_schedule(&self) -> Map {
        Map::new()
    }

    /// How often one of those checks is to run; `None` stops it.
    fn set_own_interval(&self, _name: &str, _interval: Option<Duration>) {}

    /// Has the device's key deleted. False if that was refused.
    async fn revoke_key(&self, id: &str, preserve_cache: bool) -> Result<bool>;

    /// Adds items to the device's mine, by name.
    async fn mine_store(&self, cx: &Context, items: Vec<(Value, MineItem)>) -> Result<()>;

    /// What the targeted devices have stored under `names`, which is one name or several, as `mine.get` returns it.
    async fn mine_get(&self, cx: &Context, tgt: Value, tgt_type: &str, names: Value) -> Result<Map>;

    async fn mine_delete(&self, cx: &Context, name: &str) -> Result<()>;

    async fn mine_flush(&self, cx: &Context) -> Result<()>;

    /// Its say in how states are compiled.
    async fn state_options(&self, id: &str) -> Result<Map>;

    /// The SLS names that `master_tops` gives the device, by environment.
    async fn tops(&self, id: &str, saltenv: Option<&str>, grains: Map) -> Result<Vec<(String, Vec<String>)>>;

    async fn file_envs(&self, id: &str) -> Result<Vec<String>>;

    /// The paths that start with `prefix`, without `salt://`, sorted.
    async fn file_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>>;

    /// The folders whose paths start with `prefix`.
    async fn folder_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>>;

    /// The empty folders whose paths start with `prefix`.
    async fn empty_folder_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>>;

    /// The links whose paths start with `prefix`, each with its target, as `cp.list_master_symlinks` returns them.
    async fn symlink_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Value>;

    /// A file's type and permissions; `None` if there is no such file.
    async fn file_mode(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<u32>>;

    /// `None` if there is no such file.
    async fn file_hash(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<FileHash>>;

    /// A whole file, of at most [`MAX_FILE_BYTES`]; `None` if there is no such file.
    async fn file(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>>;

    /// Where a file is, if it is served from this machine and so needs no copy.
    async fn file_in_place(&self, _saltenv: &str, _path: &str) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// A part of a file of any size that is not [in place](Self::file_in_place). It is empty at the file's end.
    async fn file_part(&self, _id: &str, _saltenv: &str, _path: &str, _offset: u64) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Hands over one part of a file from this machine. False if it was refused.
    async fn push_file(&self, id: &str, part: FilePart<'_>) -> Result<bool>;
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

/// One part of a file that `cp.push` sends.
pub struct FilePart<'a> {
    /// Relative, with slashes.
    pub path: &'a str,
    /// The size of the whole file.
    pub size: u64,
    pub offset: u64,
    pub data: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub tag: String,
    pub data: Value,
    /// The job that the event tells of.
    pub jid: Option<String>,
    /// The caller's own keys, which go beside `data`.
    pub preload: Map,
}

impl Event {
    pub fn new(tag: impl Into<String>, data: impl Into<Value>) -> Self {
        Self { tag: tag.into(), data: data.into(), jid: None, preload: Map::new() }
    }
}

#[derive(Clone, Debug)]
pub struct BeaconEvent {
    /// The beacon's module.
    pub beacon: String,
    pub tag: String,
    pub data: Map,
}

/// How the return of a job that nobody published is filed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filing {
    /// Under the job's own jid.
    OwnJid,
    /// Under a jid that the master picks.
    NewJid,
    /// Not at all: it is only shown on the master's bus.
    Uncached,
}

/// A function's result in a mine.
#[derive(Clone, Debug)]
pub struct MineItem {
    pub data: Value,
    /// The target of those who may read it; `None` for everyone.
    pub allow_tgt: Option<Value>,
    pub allow_tgt_type: Option<Value>,
}

impl MineItem {
    const ACL_MARK: &str = "__saltmine_acl__";
    const ACL_DATA: &str = "__data__";

    /// The form in which Salt's mines hold it.
    pub fn into_stored(self) -> Value {
        let Some(allow_tgt) = self.allow_tgt else { return self.data };
        let mut stored = map! { Self::ACL_DATA => self.data, Self::ACL_MARK => 1, "allow_tgt" => allow_tgt };
        if let Some(kind) = self.allow_tgt_type {
            stored.insert("allow_tgt_type", kind);
        }
        stored.into()
    }

    /// `None` if it is marked as limited, but lacks its data or its target.
    pub fn from_stored(stored: Value) -> Option<Self> {
        if stored.get(Self::ACL_MARK).is_none() {
            return Some(Self { data: stored, allow_tgt: None, allow_tgt_type: None });
        }
        let mut stored = stored.into_map()?;
        Some(Self {
            data: stored.remove(Self::ACL_DATA)?,
            allow_tgt: Some(stored.remove("allow_tgt")?),
            allow_tgt_type: stored.remove("allow_tgt_type"),
        })
    }
}

/// The way back to whoever published a job.
#[async_trait]
pub trait Reply: Send + Sync {
    /// Whether the publisher has accepted this device. The others never see the job.
    fn serves(&self, id: &str) -> bool;

    /// Ends once the return has been delivered or safely queued. Until then the job counts as running.
    async fn send(&self, id: &str, job: &Job, ret: Return);
}
