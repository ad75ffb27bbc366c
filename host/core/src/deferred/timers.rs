//! When a timer may run a call, and how a host learns of those that other processes save.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proxyhost_types::{Map, Result, Value};

use super::record::Record;
use super::{PREFIX, shelf};
use crate::function::Function;
use crate::{Context, Device, Fleet};

const WATCH_INTERVAL: Duration = Duration::from_secs(5);

/// One try of a timer at one call.
#[derive(Debug)]
pub(crate) struct Firing {
    plugin: String,
    name: String,
    function: String,
    due: String,
    ran: AtomicBool,
}

impl Firing {
    /// `None` unless the function still belongs to the plugin that deferred it. Any other by that name, a built-in
    /// above all, would run with rights that the plugin never had. The call waits for its plugin to come back.
    pub fn new(fleet: &Arc<Fleet>, device: &Arc<Device>, key: &str, entry: &Map) -> Option<Self> {
        let (plugin, name) = key.strip_prefix(PREFIX)?.rsplit_once('.')?;
        let text = |key| entry.get(key).and_then(Value::as_str).map(str::to_owned);
        let (function, due) = (text("function")?, text("due")?);
        let cx = Context::new(fleet.clone(), device.clone(), None, device.stop.clone());
        if !matches!(cx.resolve("module", &function), Ok(Function::Plugin(owner, _)) if owner.name == plugin)
        {
            return None;
        }
        Some(Self {
            plugin: plugin.to_owned(),
            name: name.to_owned(),
            function,
            due,
            ran: AtomicBool::new(false),
        })
    }

    /// Whether its function was called.
    pub fn ran(&self) -> bool {
        self.ran.load(Ordering::Relaxed)
    }

    /// False if the record has been saved again since the timer read it.
    fn is_for(&self, record: &Record) -> bool {
        record
            .call
            .as_ref()
            .is_some_and(|call| call.function == self.function && call.due.to_string() == self.due)
    }
}

/// Lets a function run. For a timer's, it keeps other timers off the record until it is dropped.
pub(crate) struct Admission {
    _claim: Option<File>,
}

impl Context {
    /// Only for the job's own function, and not for those that it calls.
    fn firing(&self) -> Option<&Firing> {
        self.job()?.firing.as_deref().filter(|_| self.chain.len() == 1)
    }

    /// Has the device show its key, if a timer's call is waiting for that.
    pub(crate) async fn confirm_for_timer(&self) -> Result<()> {
        if self.firing().is_none() {
            return Ok(());
        }
        let shelf = self.device.shelf(&self.fleet)?;
        let records = shelf.run(shelf::Shelf::records).await?;
        if records.iter().any(|record| record.is_listed() && shelf.tie(record) == super::Tie::Unconfirmed) {
            self.ping().await?;
        }
        Ok(())
    }

    /// The last check before a function runs. `None` if a timer called it, and it is not to run here and now.
    pub(crate) async fn admit(&self) -> Result<Option<Admission>> {
        let Some(firing) = self.firing() else { return Ok(Some(Admission { _claim: None })) };
        if self.device.has_moved(&self.fleet).await {
            return Ok(None);
        }
        let (plugin, name) = (firing.plugin.clone(), firing.name.clone());
        let claimed = self.device.shelf(&self.fleet)?.run(move |shelf| shelf.claim(&plugin, &name)).await?;
        let Some((record, claim)) = claimed else { return Ok(None) };
        if !firing.is_for(&record) || self.is_left_to(&record.id) {
            return Ok(None);
        }
        if self.turn.is_some() {
            self.device.peer.pin(&record.keys);
        }
        firing.ran.store(true, Ordering::Relaxed);
        Ok(Some(Admission { _claim: Some(claim) }))
    }

    /// Whether the id that saved a call is another one of this host, and can be expected to run it.
    fn is_left_to(&self, id: &str) -> bool {
        let Some(saver) = self.fleet.device(id).filter(|_| id != self.id()) else { return false };
        let place = saver.peer.place();
        place.is_none() || place == self.device.peer.place()
    }
}

impl Fleet {
    /// Picks up the calls that other ids and processes save. With none on disk, a round is one look at a folder.
    pub(crate) async fn watch_calls(self: Arc<Self>) {
        let mut stamps: HashMap<PathBuf, Vec<u8>> = HashMap::new();
        while !self.jobs.is_closed() {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let folder = self.deferred_dir();
            // Each device reports a folder that cannot be read.
            let Ok(Ok(markers)) = tokio::task::spawn_blocking(move || shelf::markers(&folder)).await else {
                continue;
            };
            let changed =
                markers.iter().filter(|it| it.stamp.is_empty() || stamps.get(&it.path) != Some(&it.stamp));
            let (ids, folders): (HashSet<_>, HashSet<_>) = changed.map(|it| (&it.id, &it.folder)).unzip();
            let devices = if markers.is_empty() { Vec::new() } else { self.devices() };
            for device in devices {
                let is_at_folder = device.peer.place().is_some_and(|place| folders.contains(&place.folder));
                let has_failed = device.reviews.try_lock().is_ok_and(|reviews| reviews.failure.is_some());
                if is_at_folder || has_failed || ids.contains(&device.id) {
                    device.review_calls(&self).await;
                }
            }
            stamps = markers.into_iter().map(|marker| (marker.path, marker.stamp)).collect();
        }
    }
}
