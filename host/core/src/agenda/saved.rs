//! A device's saved schedule and beacons, in the files where Salt keeps them.
//!
//! A file holds every entry, as Salt expects. It also names those that differ from the config, and only
//! these are read back, so that an old copy never hides a change to the config.

use std::path::PathBuf;

use proxyhost_format::yaml;
use proxyhost_options as opt;
use proxyhost_types::{Map, Result, Value, map};

use super::{Timed, section};
use crate::deferred::is_deferred;
use crate::{Context, Device, Fleet, store};

impl Timed {
    fn changed_key(self) -> String {
        format!("{}_changed", self.key())
    }
}

/// A deferred call of the first format. It stays in the file, and only its own module reads or removes it.
fn is_call(list: Timed, name: &Value) -> bool {
    list == Timed::Schedule && name.as_str().is_some_and(is_deferred)
}

impl Device {
    fn saved_path(&self, fleet: &Fleet, list: Timed) -> PathBuf {
        let name = if list == Timed::Schedule { "_schedule.conf" } else { "beacons.conf" };
        opt::SAVED_DIR.get(&fleet.opts).join(&self.id).join(name)
    }

    async fn saved_edits(&self, fleet: &Fleet, list: Timed) -> Result<Map> {
        let mut edits = self.edits_in_file(fleet, list).await?;
        edits.retain(|name, _| !is_call(list, name));
        Ok(edits)
    }

    async fn edits_in_file(&self, fleet: &Fleet, list: Timed) -> Result<Map> {
        let file = store::read_yaml(self.saved_path(fleet, list)).await?;
        let mut entries = section(&file, list);
        Ok(match file.read::<Vec<String>>(&list.changed_key())? {
            Some(names) => names.iter().map(|name| (name, entries.get(name))).collect(),
            // Salt wrote it, and would make its own entries afresh.
            None => {
                entries.retain(|name, _| !name.to_string().starts_with("__"));
                entries
            }
        })
    }

    /// A damaged file is reported, and is not written over until it is mended or removed.
    pub(crate) async fn load_saved_entries(&self, fleet: &Fleet) {
        for list in [Timed::Schedule, Timed::Beacons] {
            match self.saved_edits(fleet, list).await {
                Ok(edits) if edits.is_empty() => {}
                Ok(edits) => _ = self.agenda.lock().edits.insert(list.key(), edits),
                Err(error) => {
                    tracing::error!(device = self.id, "Ignoring the saved {} in {error}", list.key())
                }
            }
        }
    }

    pub(super) async fn save_entries(&self, fleet: &Fleet, list: Timed, edits: &Map) -> Result<()> {
        let _turn = self.schedule_lock.lock().await;
        let (in_file, mut edits) = (self.edits_in_file(fleet, list).await?, edits.clone());
        edits.extend(in_file.into_iter().filter(|(name, _)| is_call(list, name)));
        let entries = self.own_entries(fleet, &map! { list.key() => edits.clone() }, list);
        let file = map! { list.key() => entries, list.changed_key() => edits.keys().collect::<Value>() };
        let text = yaml::dump(&file.into());
        store::on_file(self.saved_path(fleet, list), move |path| {
            store::write_private(path, text.as_bytes(), true)
        })
        .await
    }
}

impl Context {
    pub fn saved_path(&self, list: Timed) -> PathBuf {
        self.device.saved_path(&self.fleet, list)
    }

    /// The edits that a restart would bring back.
    pub async fn saved_edits(&self, list: Timed) -> Result<Map> {
        self.device.saved_edits(&self.fleet, list).await
    }
}
