//! How a host learns of the calls that other ids and processes save.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::archive::Archive;
use super::records::Records;
use super::shelf;

const WATCH_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Watcher {
    /// Of each marker, at the last round.
    stamps: HashMap<PathBuf, Vec<u8>>,
}

impl Watcher {
    /// Waits, and has the devices whose calls have changed review them. With none on disk, it is one look at a folder.
    pub async fn round(&mut self, archive: &Archive, devices: impl FnOnce() -> Vec<Arc<Records>>) {
        sleep(WATCH_INTERVAL).await;
        let folder = archive.folder();
        // Each device reports a folder that cannot be read.
        let Ok(Ok(markers)) = tokio::task::spawn_blocking(move || shelf::markers(&folder)).await else {
            return;
        };
        let changed =
            markers.iter().filter(|it| it.stamp.is_empty() || self.stamps.get(&it.path) != Some(&it.stamp));
        let (ids, folders): (HashSet<_>, HashSet<_>) = changed.map(|it| (it.id.as_str(), &it.folder)).unzip();
        let devices = if markers.is_empty() { Vec::new() } else { devices() };
        for records in devices {
            let is_at_folder = records.peer().place().is_some_and(|place| folders.contains(&place.folder));
            if is_at_folder || records.has_failed() || ids.contains(records.id()) {
                records.review().await;
            }
        }
        self.stamps = markers.into_iter().map(|marker| (marker.path, marker.stamp)).collect();
    }
}
