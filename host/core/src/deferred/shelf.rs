//! The records on disk, which any number of processes may share. Everything here blocks.
//!
//! ```text
//! <deferred_dir>/.deferred/
//!   devices/FOLDER/                   one for each endpoint
//!     PLUGIN.NAME.TOKEN.p             a record; the token lets devices behind one address use the same name
//!     PLUGIN.NAME.TOKEN.live          locked while the call that made a guard is running
//!     PLUGIN.NAME.TOKEN.run           locked while a timer's call is running
//!     edit.lock                       locked while a record is changed
//!     device.lock                     `deferred.lock`
//!   calls/ID/FOLDER.PLUGIN.NAME.TOKEN.p   a marker for each call that an id has saved, at any endpoint
//! ```

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use proxyhost_os::fs::read_saved;
use proxyhost_types::{Error, Result, Value};

use super::place::{Keys, Place};
use super::record::{Form, Record, SavedCall, Tie};
use super::{first_format, locks};
use crate::config::store::{self, at};

const MAX_CALLS: usize = 64;
const MAX_KEPT: usize = 256;
const MAX_STAMP_BYTES: u64 = 64;

/// The records, as one device sees them at one moment.
#[derive(Clone)]
pub(super) struct Shelf {
    pub saved_dir: PathBuf,
    /// The same folder, unless several configs share their records.
    pub deferred_dir: PathBuf,
    /// Which of those configs this is.
    pub config: Option<String>,
    pub id: String,
    pub place: Arc<Place>,
    pub keys: Keys,
}

/// A record to be written.
pub(super) struct Draft {
    pub plugin: String,
    pub name: String,
    pub call: Option<SavedCall>,
    pub data: Value,
}

/// The note that an id has a call in some folder.
pub(super) struct Marker {
    pub path: PathBuf,
    pub id: String,
    pub folder: String,
    /// It differs after each write of the record, and is empty during one.
    pub stamp: Vec<u8>,
}

impl Shelf {
    /// Does some work with it, off the async threads.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shelf = self.clone();
        tokio::task::spawn_blocking(move || work(&shelf)).await.map_err(Error::exception)?
    }

    fn folder(&self) -> PathBuf {
        devices_dir(&self.deferred_dir).join(&self.place.folder)
    }

    fn schedule_file(&self) -> PathBuf {
        self.saved_dir.join(&self.id).join("_schedule.conf")
    }

    pub fn device_lock(&self) -> PathBuf {
        self.folder().join("device.lock")
    }

    pub fn tie(&self, record: &Record) -> Tie {
        // A change that was cut short is the device's trouble, and whoever comes next must undo it.
        let is_guard = record.call.as_ref().is_some_and(|call| call.is_guard);
        match self.other_config(record) {
            Some(config) if !is_guard => Tie::Held(format!("it was saved with -c {config}")),
            _ => record.tie(&self.place, &self.keys),
        }
    }

    fn other_config<'a>(&self, record: &'a Record) -> Option<&'a str> {
        let (ours, theirs) = (self.config.as_deref()?, record.config.as_deref()?);
        (ours != theirs).then_some(theirs)
    }

    /// An id means nothing outside its config, so another config's record counts only at the same address.
    fn concerns_us(&self, record: &Record) -> bool {
        self.other_config(record).is_none()
            || (record.endpoint.is_some() && record.endpoint == self.place.endpoint)
    }

    /// All that are at this endpoint, and the calls that this id saved for others. Oldest first. It writes nothing.
    pub fn records(&self) -> Result<Vec<Record>> {
        let mut files = list(&self.folder())?;
        for marker in list(&calls_dir(&self.deferred_dir).join(&self.id))? {
            if let Some((folder, file)) = marked(&marker)
                && folder != self.place.folder
            {
                files.push(devices_dir(&self.deferred_dir).join(folder).join(file));
            }
        }
        let mut records = first_format::records(&self.schedule_file(), &self.id);
        records.extend(files.into_iter().filter_map(Record::read).filter(|record| self.concerns_us(record)));
        records.sort_by(|a, b| (a.order, &a.file).cmp(&(b.order, &b.file)));
        Ok(records)
    }

    /// This device's own record of that name.
    pub fn find(&self, plugin: &str, name: &str) -> Result<Option<Record>> {
        let mut records = self.records()?.into_iter();
        Ok(records.rfind(|record| record.is_named(plugin, name) && self.tie(record) == Tie::Own))
    }

    /// Adds or replaces a record. For a guard it gives the lock that keeps timers off it.
    pub fn write(&self, draft: Draft) -> Result<Option<File>> {
        let _editing = edit_lock(&self.folder())?;
        let mut own = self.records()?;
        let newest = own.last().map_or(0, |record| record.order);
        own.retain(|record| record.plugin == draft.plugin && self.tie(record) == Tie::Own);
        let (replaced, others): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|record| record.name == draft.name);
        check_room(&draft, &others)?;
        let order = match replaced.last() {
            Some(old) => old.order,
            None => Timestamp::now().as_microsecond().max(newest.saturating_add(1)),
        };
        self.put(draft, order, &replaced)
    }

    /// Makes a held record this device's own, with its data, time and age unchanged.
    pub fn adopt(&self, held: &Record) -> Result<()> {
        let data = held.data().map_err(at(&held.file))?;
        let Record { plugin, name, call, order, .. } = held.clone();
        let editing = edit_lock(&self.folder())?;
        if self.find(&plugin, &name)?.is_some() {
            return Err(Error::execution(format!(
                "this device already has a record called {}",
                held.full_name()
            )));
        }
        self.put(Draft { plugin, name, call, data }, order, &[])?;
        drop(editing);
        self.remove(held)
    }

    /// The caller holds the lock on edits.
    fn put(&self, draft: Draft, order: i64, replaced: &[Record]) -> Result<Option<File>> {
        let Draft { plugin, name, call, data } = draft;
        let file = match replaced.iter().rfind(|old| old.form == Form::Present) {
            Some(old) => old.file.clone(),
            None => self.folder().join(format!("{plugin}.{name}.{:08x}.p", rand::random::<u32>())),
        };
        let (id, endpoint, keys) = (self.id.clone(), self.place.endpoint.clone(), self.keys.clone());
        let config = self.config.clone();
        let record =
            Record { id, config, endpoint, keys, order, call, ..Record::named(file, &plugin, &name) };
        let mut live = None;
        if record.call.as_ref().is_some_and(|call| call.is_guard) {
            let path = record.file.with_extension("live");
            live = Some(locks::shared(&path).map_err(at(&path))?);
        }
        sweep(&self.folder());
        // The marker comes first, so that no crash leaves a call without one.
        let marker = record.call.as_ref().map(|_| self.marker(&record));
        if let Some(marker) = &marker {
            write_marker(marker).map_err(at(marker))?;
        }
        store::write_private(&record.file, &record.encode(&data), true).map_err(at(&record.file))?;
        if let Some(marker) = &marker {
            // One that stays empty is only looked into more often.
            _ = fs::write(marker, rand::random::<u64>().to_string());
        }
        for old in replaced {
            if old.file != record.file {
                self.erase(old)?;
            } else if marker != Some(self.marker(old)) {
                remove_marker(&self.marker(old));
            }
        }
        Ok(live)
    }

    pub fn remove(&self, record: &Record) -> Result<()> {
        let folder = if self.is_shelved(record) { record.file.parent() } else { None };
        let _editing = edit_lock(folder.unwrap_or(&self.folder()))?;
        self.erase(record)
    }

    /// False for one of the first format.
    fn is_shelved(&self, record: &Record) -> bool {
        record.file.starts_with(devices_dir(&self.deferred_dir))
    }

    fn erase(&self, record: &Record) -> Result<()> {
        if !self.is_shelved(record) {
            return first_format::remove(&self.schedule_file(), record);
        }
        store::remove_durably(&record.file).map_err(at(&record.file))?;
        remove_marker(&self.marker(record));
        for lock in ["live", "run"] {
            _ = fs::remove_file(record.file.with_extension(lock));
        }
        Ok(())
    }

    /// Takes a call for a timer to run. `None` if it has gone, or its maker or another timer is at work on it.
    pub fn claim(&self, plugin: &str, name: &str) -> Result<Option<(Record, File)>> {
        let _editing = edit_lock(&self.folder())?;
        let Some(record) = self.find(plugin, name)? else { return Ok(None) };
        let beside = self.folder().join(record.file.file_name().unwrap_or_default());
        let (live, run) = (beside.with_extension("live"), beside.with_extension("run"));
        if live.exists() && locks::try_alone(&live).map_err(at(&live))?.is_none() {
            return Ok(None);
        }
        let lock = locks::try_alone(&run).map_err(at(&run))?;
        Ok(lock.map(|lock| (record, lock)))
    }

    fn marker(&self, record: &Record) -> PathBuf {
        let name =
            |path: Option<&Path>| path.and_then(Path::file_name).unwrap_or_default().display().to_string();
        // The id in a file is not trusted to name a folder, and a damaged file has none.
        let id = if crate::config::opts::check_id(&record.id).is_ok() { &record.id } else { &self.id };
        calls_dir(&self.deferred_dir).join(id).join(format!(
            "{}.{}",
            name(record.file.parent()),
            name(Some(&record.file))
        ))
    }
}

/// Every marker, for a host to see what other processes have saved.
pub(super) fn markers(deferred_dir: &Path) -> Result<Vec<Marker>> {
    let mut markers = Vec::new();
    for id_folder in list(&calls_dir(deferred_dir))? {
        let id = id_folder.file_name().unwrap_or_default().to_string_lossy();
        // The folder of another user's id must not hide the rest.
        for path in list(&id_folder).unwrap_or_default() {
            let Some((folder, _)) = marked(&path) else { continue };
            let (folder, stamp) = (folder.to_owned(), read_saved(&path, MAX_STAMP_BYTES).unwrap_or_default());
            markers.push(Marker { path, id: id.to_string(), folder, stamp });
        }
    }
    Ok(markers)
}

fn devices_dir(deferred_dir: &Path) -> PathBuf {
    deferred_dir.join(".deferred/devices")
}

fn calls_dir(deferred_dir: &Path) -> PathBuf {
    deferred_dir.join(".deferred/calls")
}

/// The folder and the file that a marker stands for.
fn marked(marker: &Path) -> Option<(&str, &str)> {
    marker.file_name()?.to_str()?.split_once('.').filter(|(folder, _)| !folder.is_empty())
}

fn write_marker(path: &Path) -> io::Result<()> {
    match store::write_private(path, b"", true) {
        // Another process has just removed the id's folder, with its last marker.
        Err(error) if error.kind() == ErrorKind::NotFound => store::write_private(path, b"", true),
        written => written,
    }
}

/// A marker that stays leads to no record, and does no harm.
fn remove_marker(path: &Path) {
    _ = fs::remove_file(path);
    _ = fs::remove_dir(path.parent().unwrap_or(path));
}

fn edit_lock(folder: &Path) -> Result<File> {
    let path = folder.join("edit.lock");
    locks::alone(&path).map_err(at(&path))
}

/// Removes what a process that was killed had half written.
fn sweep(folder: &Path) {
    for path in list(folder).unwrap_or_default() {
        if path.extension().is_none()
            && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".tmp"))
        {
            _ = fs::remove_file(path);
        }
    }
}

/// A folder that is not there is an empty one.
fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        Err(error) => Err(error),
    };
    paths.map_err(at(folder))
}

fn check_room(draft: &Draft, others: &[Record]) -> Result<()> {
    let is_call = draft.call.is_some();
    let (most, what) = if is_call { (MAX_CALLS, "deferred calls") } else { (MAX_KEPT, "kept records") };
    if others.iter().filter(|other| other.call.is_some() == is_call).count() >= most {
        return Err(Error::denied(format!("plugin {} already has {most} {what}", draft.plugin)));
    }
    Ok(())
}
