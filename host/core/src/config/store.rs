//! Files that only the owner can read, and that are never seen half written.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use proxyhost_format::{text, yaml};
use proxyhost_os::fs::read_saved;
use proxyhost_types::sharing::share_value;
use proxyhost_types::{Error, Map, Result, Value, map, msgpack};

use crate::aside;

const CACHE_FORMAT: i64 = 1;
/// No cache, record or plugin that we write is larger.
pub(crate) const MAX_STORED_BYTES: u64 = 256 << 20;

/// Makes a folder and its parents, for the owner alone.
pub fn private_dir(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Replaces a file in one step. With `durable` it also outlasts a power cut.
pub fn write_private(path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    if durable {
        durable_dir(folder)?;
    } else {
        private_dir(folder)?;
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if durable {
        file.as_file().sync_all()?;
    }
    file.persist(path).map_err(|failure| failure.error)?;
    if durable { sync_folder(folder) } else { Ok(()) }
}

/// As [`private_dir`], and the folders that it makes outlast a power cut.
pub(crate) fn durable_dir(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.is_dir()).collect();
    private_dir(path)?;
    missing.iter().filter_map(|folder| folder.parent()).try_for_each(sync_folder)
}

/// Removes a file for good. One that has gone already is no error.
pub(crate) fn remove_durably(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Ok(()) => path.parent().map_or(Ok(()), sync_folder),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// Windows cannot be asked to, and nor can some network file systems, or a folder that may only be written to.
fn sync_folder(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    if cfg!(windows) || path.as_os_str().is_empty() {
        return Ok(());
    }
    match std::fs::File::open(path).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        synced => synced,
    }
}

/// Names the file in an error.
pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::execution(format!("{}: {error}", path.display()))
}

/// Runs file work off the async threads, and names the file if it fails.
pub async fn on_file<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    // A folder on a mount that has stalled takes only its own share of the threads.
    let folder = path.parent().unwrap_or(&path).to_string_lossy().into_owned();
    proxyhost_fair::blocking(&folder, move || work(&path).map_err(at(&path))).await?
}

/// A YAML mapping that a person may have edited. A missing file is an empty one.
pub(crate) async fn read_yaml(path: PathBuf) -> Result<Map> {
    on_file(path, load_yaml).await
}

/// [`read_yaml`], for a thread that may block.
pub(crate) fn load_yaml(path: &Path) -> io::Result<Map> {
    parse_yaml(&load_text(path)?)
}

/// A missing file is an empty one.
pub(crate) fn load_text(path: &Path) -> io::Result<String> {
    match read_saved(path, text::MAX_BYTES as u64) {
        Ok(bytes) => text::decode(&bytes).map_err(|error| io::Error::other(error.to_string())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

pub(crate) fn parse_yaml(text: &str) -> io::Result<Map> {
    if text.is_empty() {
        return Ok(Map::new());
    }
    match yaml::load(text).map_err(|error| io::Error::other(error.to_string()))? {
        Value::Nil => Ok(Map::new()),
        other => other.into_map().ok_or_else(|| io::Error::other("it must hold a mapping")),
    }
}

/// Replaces a file that [`read_yaml`] reads. It refuses to write one that could not be read again.
pub(crate) async fn write_yaml(path: PathBuf, data: Map) -> Result<()> {
    let data = Value::Map(data);
    let text = aside::run_if(aside::is_large([&data]), || yaml::dump(&data)).await;
    on_file(path, move |path| {
        if text.len() > text::MAX_BYTES {
            return Err(io::Error::other(format!("it would be larger than {} MiB", text::MAX_BYTES >> 20)));
        }
        write_private(path, text.as_bytes(), true)
    })
    .await
}

/// Stores something that can be had again, so a failure is only logged.
pub(crate) async fn write_cache(path: PathBuf, data: Value) {
    let stored = map! { "format" => CACHE_FORMAT, "data" => data };
    if let Err(error) =
        on_file(path, move |path| write_private(path, &msgpack::encode_map(&stored), false)).await
    {
        tracing::warn!("Cannot write the cache file {error}");
    }
}

/// `None` if the file is missing, damaged or in another format. The last two are logged.
pub(crate) async fn read_cache(path: PathBuf) -> Option<Map> {
    let read = |path: &Path| match read_saved(path, MAX_STORED_BYTES) {
        Ok(bytes) => {
            cached(&bytes).map(Some).ok_or_else(|| io::Error::other("it is damaged, or from a later release"))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    };
    on_file(path, read).await.unwrap_or_else(|error| {
        tracing::warn!("Ignoring the cache file {error}. It will be written afresh");
        None
    })
}

fn cached(bytes: &[u8]) -> Option<Map> {
    // It is shared at once, or else all the devices that start would each hold a copy.
    let mut stored = share_value(msgpack::decode(bytes).ok()?).into_map()?;
    if stored.get("format")?.as_i64()? != CACHE_FORMAT {
        return None;
    }
    stored.remove("data")?.into_map()
}
