//! A device's saved schedule and beacons, in the files where Salt keeps them.
//!
//! A file holds every entry, as Salt expects. It also names those that differ from the config, and only
//! these are read back, so that an old copy never hides a change to the config.

use std::path::{Path, PathBuf};

use proxyhost_types::{Error, Map, Result, Value};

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
        let mut edits = self.edits_and_calls(&self.read().await?);
        edits.retain(|name, _| !self.is_call(name));
        Ok(edits)
    }

    /// Fails on a file of the wrong form too, which would otherwise read as empty and then be written over.
    async fn read(&self) -> Result<Map> {
        let file = store::read_yaml(self.path.clone()).await?;
        let given = |key: &str| file.get(key).filter(|value| !value.is_nil());
        let fault = |key: &str, form: &str| {
            Error::execution(format!("{}: '{key}' must be {form}", self.path.display()))
        };
        if given(self.list.key()).is_some_and(|entries| entries.is_truthy() && entries.as_map().is_none()) {
            return Err(fault(self.list.key(), "a mapping"));
        }
        let is_name = |name: &Value| !matches!(name, Value::Nil | Value::List(_) | Value::Map(_));
        if given(&self.changed_key())
            .is_some_and(|names| !names.as_list().is_some_and(|names| names.iter().all(is_name)))
        {
            return Err(fault(&self.changed_key(), "a list of names"));
        }
        Ok(file)
    }

    fn edits_and_calls(&self, file: &Map) -> Map {
        let mut entries = section(file, self.list);
        match file.get(&self.changed_key()).and_then(Value::as_list) {
            Some(names) => names.iter().map(|name| (name, entries.get_key(name))).collect(),
            // Salt wrote it, and would make its own entries afresh.
            None => {
                entries.retain(|name, _| !name.to_string().starts_with("__"));
                entries
            }
        }
    }

    /// `entries` gives the whole list that these edits lead to. The file's other keys stay as they are.
    pub(super) async fn write(&self, edits: &Map, entries: impl FnOnce(Map) -> Map) -> Result<()> {
        let (mut file, mut edits) = (self.read().await?, edits.clone());
        edits.extend(self.edits_and_calls(&file).into_iter().filter(|(name, _)| self.is_call(name)));
        file.insert(self.changed_key(), Value::from_iter(edits.keys()));
        file.insert(self.list.key(), entries(edits));
        store::write_yaml(self.path.clone(), file).await
    }
}
