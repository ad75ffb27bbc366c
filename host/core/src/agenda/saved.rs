//! A device's saved schedule and beacons, in the files where Salt keeps them.
//!
//! A file holds every entry, as Salt expects. It also names those that differ from the config, and only
//! these are read back, so that an old copy never hides a change to the config.

use std::path::{Path, PathBuf};

use proxyhost_format::yaml;
use proxyhost_types::{Map, Result, Value, map};

use super::entries::{Timed, is_deferred, section};
use crate::config::store;

/// The file of one list.
pub(crate) struct SavedFile {
    pub path: PathBuf,
    list: Timed,
}

impl SavedFile {
    pub(super) fn new(folder: &Path, list: Timed) -> Self {
        let name = if list == Timed::Schedule { "_schedule.conf" } else { "beacons.conf" };
        Self { path: folder.join(name), list }
    }

    fn changed_key(&self) -> String {
        format!("{}_changed", self.list.key())
    }

    /// A deferred call of the first format. It stays in the file, and only its own module reads or removes it.
    fn is_call(&self, name: &Value) -> bool {
        self.list == Timed::Schedule && name.as_str().is_some_and(is_deferred)
    }

    pub async fn edits(&self) -> Result<Map> {
        let mut edits = self.edits_and_calls().await?;
        edits.retain(|name, _| !self.is_call(name));
        Ok(edits)
    }

    async fn edits_and_calls(&self) -> Result<Map> {
        let file = store::read_yaml(self.path.clone()).await?;
        let mut entries = section(&file, self.list);
        Ok(match file.read::<Vec<String>>(&self.changed_key())? {
            Some(names) => names.iter().map(|name| (name, entries.get(name))).collect(),
            // Salt wrote it, and would make its own entries afresh.
            None => {
                entries.retain(|name, _| !name.to_string().starts_with("__"));
                entries
            }
        })
    }

    /// `entries` gives the whole list that these edits lead to.
    pub(super) async fn write(&self, edits: &Map, entries: impl FnOnce(Map) -> Map) -> Result<()> {
        let (in_file, mut edits) = (self.edits_and_calls().await?, edits.clone());
        edits.extend(in_file.into_iter().filter(|(name, _)| self.is_call(name)));
        let changed: Value = edits.keys().collect();
        let text =
            yaml::dump(&map! { self.list.key() => entries(edits), self.changed_key() => changed }.into());
        store::on_file(self.path.clone(), move |path| store::write_private(path, text.as_bytes(), true)).await
    }
}
