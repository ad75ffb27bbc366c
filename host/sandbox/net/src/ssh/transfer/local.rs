//! The files of a transfer on this machine. A server names nothing here but the entries of a folder that was asked for.

use std::fs::{self, DirBuilder, File, FileTimes};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use proxyhost_os::fs::{DirBuilderExt, open_saved, permissions_of};
use proxyhost_types::{Error, Result};
use tempfile::NamedTempFile;

use super::Options;
use crate::endpoint::printable;

/// How much goes to or from the disk at once.
const BLOCK: usize = 256 << 10;
const MAX_DEPTH: usize = 64;
pub(super) const MAX_ENTRIES: usize = 100_000;

/// Seconds since 1970, in the width that both protocols allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Times {
    pub modified: u32,
    pub accessed: u32,
}

/// A folder on a mount that has stalled takes only its own share of the threads.
async fn on_disk<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let (folder, path) = (path.parent().unwrap_or(path).to_string_lossy(), path.to_owned());
    let named = move || work(&path).map_err(|error| Error::execution(format!("{}: {error}", path.display())));
    proxyhost_fair::blocking(&folder, named).await?
}

/// A file that is being sent.
pub(super) struct Source {
    pub size: u64,
    pub mode: u32,
    pub times: Times,
    path: PathBuf,
    file: Arc<File>,
    left: u64,
}

impl Source {
    pub async fn open(path: &Path) -> Result<Self> {
        on_disk(path, |path| {
            let file = open_saved(path)?;
            let about = file.metadata()?;
            let times = Times { modified: seconds(about.modified()), accessed: seconds(about.accessed()) };
            let (size, mode) = (about.len(), permissions_of(&about));
            Ok(Self { size, mode, times, path: path.into(), file: Arc::new(file), left: size })
        })
        .await
    }

    /// The next block. A file that has shrunk since its size was announced is an error.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let (file, count) = (self.file.clone(), self.left.min(BLOCK as u64));
        if count == 0 {
            return Ok(None);
        }
        self.left -= count;
        on_disk(&self.path, move |_| {
            let mut block = vec![0; count as usize];
            (&*file).read_exact(&mut block).map(|()| Some(block.into()))
        })
        .await
    }
}

fn seconds(time: io::Result<SystemTime>) -> u32 {
    let age = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    age.as_secs().try_into().unwrap_or(u32::MAX)
}

/// Where a download goes.
pub(super) struct Destination {
    /// The path of the one file or folder that was asked for, whatever the server calls it.
    root: PathBuf,
    /// The folders that have been entered and not left.
    folders: Vec<PathBuf>,
    entries: usize,
    bytes_left: u64,
    preserves_times: bool,
}

impl Destination {
    pub async fn choose(local: PathBuf, remote: &str, options: &Options) -> Result<Self> {
        let name = own_name(remote).map(str::to_owned);
        let root = on_disk(&local, move |local| {
            let root = match name {
                _ if !local.is_dir() && local.to_string_lossy().ends_with('/') => {
                    return Err(io::Error::other("there is no such folder"));
                }
                _ if !local.is_dir() => local.to_owned(),
                Some(name) => local.join(name),
                None => {
                    return Err(io::Error::other(
                        "it is a folder, and the remote path has no name to use in it",
                    ));
                }
            };
            fs::metadata(root.parent().unwrap_or(&root))?;
            // A link that the caller has named is meant to be followed.
            Ok(fs::canonicalize(&root).unwrap_or(root))
        });
        Ok(Self {
            root: root.await?,
            folders: Vec::new(),
            entries: 0,
            bytes_left: options.max_bytes,
            preserves_times: options.preserves_times,
        })
    }

    /// Whether the file or folder that was asked for has come whole.
    pub fn is_complete(&self) -> bool {
        self.entries > 0 && self.folders.is_empty()
    }

    fn path_of(&mut self, name: &str) -> Result<PathBuf> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES || self.folders.len() > MAX_DEPTH {
            return Err(Error::execution(format!(
                "the folder has more than {MAX_ENTRIES} entries, or is more than {MAX_DEPTH} deep"
            )));
        }
        let Some(folder) = self.folders.last() else { return Ok(self.root.clone()) };
        if !is_plain(name) {
            return Err(Error::execution(format!(
                "the server names a file '{}', which is refused",
                printable(name)
            )));
        }
        Ok(folder.join(name))
    }

    pub async fn enter(&mut self, name: &str) -> Result<()> {
        let path = self.path_of(name)?;
        on_disk(&path, |path| match fs::symlink_metadata(path) {
            Ok(found) if found.is_dir() => Ok(()),
            Ok(_) => Err(io::Error::other("it is not a folder")),
            Err(_) => DirBuilder::new().mode(0o700).create(path),
        })
        .await?;
        self.folders.push(path);
        Ok(())
    }

    pub fn leave(&mut self) -> Result<()> {
        self.folders
            .pop()
            .map(drop)
            .ok_or_else(|| Error::execution("the server leaves a folder that it never entered"))
    }

    /// Starts a file of the `size` that the server has announced, if it has.
    pub async fn create(&mut self, name: &str, size: Option<u64>, times: Option<Times>) -> Result<Draft<'_>> {
        let path = self.path_of(name)?;
        if size.is_some_and(|size| size > self.bytes_left) {
            return Err(too_much());
        }
        let file = on_disk(&path, |path| {
            let file = NamedTempFile::with_prefix_in(".part-", path.parent().unwrap_or(path))?;
            match fs::symlink_metadata(path) {
                Ok(old) if old.is_file() => file.as_file().set_permissions(old.permissions())?,
                Ok(_) => return Err(io::Error::other("it is not a regular file")),
                Err(_) => {}
            }
            Ok(Arc::new(file))
        });
        let (file, times) = (file.await?, times.filter(|_| self.preserves_times));
        Ok(Draft { path, file, times, unwritten: Vec::new(), bytes_left: &mut self.bytes_left })
    }
}

fn too_much() -> Error {
    Error::execution("the download is larger than max_mb")
}

/// The last step of a remote path, without a file system's name such as `flash:`.
fn own_name(remote: &str) -> Option<&str> {
    let path = match remote.split_once(':') {
        Some((system, path)) if system.chars().all(|it| it.is_ascii_alphanumeric()) => path,
        _ => remote,
    };
    path.trim_end_matches('/').rsplit('/').next().filter(|name| is_plain(name))
}

/// Whether a name, joined to a folder, is an entry of that folder.
fn is_plain(name: &str) -> bool {
    let is_special = |it: char| it == '/' || it.is_control() || (cfg!(windows) && matches!(it, '\\' | ':'));
    // Windows drops these from the end of a name, which could then be that of another entry.
    let is_trimmed = cfg!(windows) && name.ends_with(['.', ' ']);
    !matches!(name, "" | "." | "..") && !name.contains(is_special) && !is_trimmed
}

/// A file on its way. It takes its name only when it is whole, and is removed if it is dropped before that.
pub(super) struct Draft<'a> {
    path: PathBuf,
    file: Arc<NamedTempFile>,
    times: Option<Times>,
    unwritten: Vec<u8>,
    bytes_left: &'a mut u64,
}

impl Draft<'_> {
    pub async fn write(&mut self, data: &[u8]) -> Result<()> {
        *self.bytes_left = self.bytes_left.checked_sub(data.len() as u64).ok_or_else(too_much)?;
        self.unwritten.extend_from_slice(data);
        if self.unwritten.len() < BLOCK {
            return Ok(());
        }
        let (file, block) = (self.file.clone(), std::mem::take(&mut self.unwritten));
        on_disk(&self.path, move |_| file.as_file().write_all(&block)).await
    }

    pub async fn finish(self) -> Result<()> {
        let Self { path, file, times, unwritten, .. } = self;
        on_disk(&path, move |path| {
            let file = Arc::into_inner(file).ok_or_else(|| io::Error::other("it is still being written"))?;
            file.as_file().write_all(&unwritten)?;
            if let Some(Times { modified, accessed }) = times {
                let time = |seconds: u32| UNIX_EPOCH + Duration::from_secs(seconds.into());
                file.as_file()
                    .set_times(FileTimes::new().set_modified(time(modified)).set_accessed(time(accessed)))?;
            }
            // It may take the place of the only other backup.
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_is_named_after_what_was_asked_for() {
        for (remote, name) in [
            ("/var/tmp/a.cfg", Some("a.cfg")),
            ("/var/log/", Some("log")),
            ("flash:config.text", Some("config.text")),
            ("bootflash:/images/os.bin", Some("os.bin")),
            ("/var/log/at-12:00", Some("at-12:00")),
            ("flash:", None),
            ("/var/..", None),
            ("/", None),
        ] {
            assert_eq!(own_name(remote), name, "{remote}");
        }
    }
}
