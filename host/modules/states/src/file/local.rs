//! The files of the proxy's machine.

use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown, lchown, symlink};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use nix::unistd::{Gid, Group, Uid, User};
use proxyhost_builtins::digest;
use proxyhost_core::location::read_all;
use proxyhost_core::store;
use proxyhost_types::Result;

use super::disk::{Account, Accounts, Disk, Found, Ids, Stat};
use crate::place::Place;

pub struct Local;

async fn on<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    store::on_file(path.to_owned(), work).await
}

fn stat(found: Metadata) -> Stat {
    let times = [
        (found.atime(), found.atime_nsec()),
        (found.mtime(), found.mtime_nsec()),
        (found.ctime(), found.ctime_nsec()),
    ];
    Stat {
        bits: found.mode(),
        uid: found.uid(),
        gid: found.gid(),
        size: found.size(),
        inode: found.ino(),
        times: times.map(|(seconds, nanoseconds)| seconds as f64 + nanoseconds as f64 / 1e9),
    }
}

fn open(path: &Path) -> io::Result<fs::File> {
    if fs::metadata(path)?.is_file() {
        fs::File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

fn peek(path: &Path) -> io::Result<Found> {
    let own = match path.symlink_metadata() {
        Ok(own) => stat(own),
        Err(error) if error.raw_os_error() == Some(nix::libc::EIO) => return Err(error),
        Err(error) => {
            return Ok(Found { is_hidden: error.kind() == ErrorKind::PermissionDenied, ..Found::default() });
        }
    };
    let link = own.is_link().then(|| fs::read_link(path)).transpose()?;
    Ok(Found { own: Some(own), followed: path.metadata().ok().map(stat), link, is_hidden: false })
}

fn write(path: &Path, bytes: &[u8], ids: Ids) -> io::Result<Stat> {
    // With no mode to set, the umask decides.
    let permissions = Permissions::from_mode(if ids.mode.is_some() { 0o600 } else { 0o666 });
    let mut draft = tempfile::Builder::new()
        .prefix(".proxyhost-")
        .permissions(permissions)
        .tempfile_in(std::path::absolute(path)?.parent().unwrap_or(Path::new("/")))?;
    let made = stat(draft.as_file().metadata()?);
    let (uid, gid) = (ids.uid.filter(|uid| *uid != made.uid), ids.gid.filter(|gid| *gid != made.gid));
    if uid.is_some() || gid.is_some() {
        fchown(draft.as_file(), uid, gid)?;
    }
    draft.write_all(bytes)?;
    if let Some(mode) = ids.mode {
        draft.as_file().set_permissions(Permissions::from_mode(mode.0))?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(made)
}

/// A regular file can also move to another file system.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices && from.symlink_metadata()?.is_file() => {
            let old = stat(from.metadata()?);
            let ids = Ids { uid: Some(old.uid), gid: Some(old.gid), mode: Some(old.mode()) };
            write(to, &read_all(open(from)?)?, ids)?;
            fs::remove_file(from)
        }
        other => other,
    }
}

fn account(among: Accounts, key: &str) -> Option<Account> {
    let number = key.parse().ok();
    match among {
        Accounts::Users => {
            let named = User::from_name(key).ok().flatten();
            let user = named.or_else(|| User::from_uid(Uid::from_raw(number?)).ok()?)?;
            Some(Account { name: user.name, id: user.uid.as_raw(), home: user.dir.display().to_string() })
        }
        Accounts::Groups => {
            let named = Group::from_name(key).ok().flatten();
            let group = named.or_else(|| Group::from_gid(Gid::from_raw(number?)).ok()?)?;
            Some(Account { name: group.name, id: group.gid.as_raw(), home: String::new() })
        }
    }
}

#[async_trait]
impl Disk for Local {
    fn place(&self) -> Place {
        Place::Proxy
    }

    async fn peek(&self, path: &Path) -> Result<Found> {
        on(path, peek).await
    }

    async fn list(&self, folder: &Path) -> Result<Vec<(OsString, Stat)>> {
        on(folder, |folder| {
            let mut entries = Vec::new();
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                match entry.metadata() {
                    Ok(found) => entries.push((entry.file_name(), stat(found))),
                    // Such as the draft of another device's file.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(entries)
        })
        .await
    }

    async fn real_path(&self, path: &Path) -> Result<PathBuf> {
        on(path, Path::canonicalize).await
    }

    async fn read(&self, path: &Path) -> Result<Vec<u8>> {
        on(path, |path| read_all(open(path)?)).await
    }

    async fn digest(&self, path: &Path, form: String) -> Result<String> {
        let file = on(path, open).await?;
        proxyhost_fair::blocking(&path.to_string_lossy(), move || digest::hex(&form, file)).await?
    }

    async fn write(&self, path: &Path, bytes: &[u8], ids: Ids) -> Result<Stat> {
        let bytes = bytes.to_vec();
        on(path, move |path| write(path, &bytes, ids)).await
    }

    async fn append(&self, path: &Path, lines: String) -> Result<()> {
        on(path, move |path| {
            let (old, mut last) = (open(path)?, *b"\n");
            if let Some(end) = old.metadata()?.len().checked_sub(1) {
                old.read_exact_at(&mut last, end)?;
            }
            let text = if &last == b"\n" { lines } else { format!("\n{lines}") };
            // In one appending write, since many devices may be adding to one file.
            fs::OpenOptions::new().append(true).open(path)?.write_all(text.as_bytes())
        })
        .await
    }

    async fn touch(&self, path: &Path) -> Result<()> {
        on(path, |path| {
            let file = if path.is_dir() {
                fs::File::open(path)
            } else if path.exists() {
                open(path)
            } else {
                fs::File::create_new(path)
            };
            file?.set_modified(std::time::SystemTime::now())
        })
        .await
    }

    async fn set_ids(&self, path: &Path, ids: Ids) -> Result<()> {
        on(path, move |path| {
            if ids.uid.is_some() || ids.gid.is_some() {
                lchown(path, ids.uid, ids.gid)?;
            }
            ids.mode.map_or(Ok(()), |mode| fs::set_permissions(path, Permissions::from_mode(mode.0)))
        })
        .await
    }

    async fn make_folder(&self, path: &Path) -> Result<bool> {
        on(path, |path| match fs::create_dir(path) {
            Ok(()) => Ok(true),
            Err(_) if path.is_dir() => Ok(false),
            Err(error) => Err(error),
        })
        .await
    }

    async fn delete(&self, path: &Path) -> Result<()> {
        on(path, |path| {
            if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        })
        .await
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let to = to.to_owned();
        on(from, move |from| rename(from, &to)).await
    }

    async fn link(&self, path: &Path, target: &Path) -> Result<()> {
        let target = target.to_owned();
        on(path, move |path| {
            let folder = path.parent().unwrap_or(Path::new("/"));
            let draft =
                tempfile::Builder::new().prefix(".proxyhost-").make_in(folder, |it| symlink(&target, it))?;
            draft.persist(path).map_err(|failure| failure.error)
        })
        .await
    }

    async fn account(&self, among: Accounts, key: &str) -> Result<Option<Account>> {
        let key = key.to_owned();
        // The lookup may go to a directory server.
        proxyhost_fair::blocking(&key.clone(), move || account(among, &key)).await
    }

    async fn home(&self) -> Result<Option<String>> {
        Ok(std::env::home_dir().map(|home| home.display().to_string()))
    }

    fn temp_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }
}
