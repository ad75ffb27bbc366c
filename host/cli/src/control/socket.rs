//! A Unix socket that only its owner, and root, can use.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt, symlink};
use std::os::unix::net;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

use super::owner::Lock;
use super::wire::Stream;
use crate::boot::Identity;

/// `sun_path` holds 108 bytes on Linux, and 104 on the BSDs.
const MAX_PATH_BYTES: usize = 100;

pub struct Listener {
    path: PathBuf,
    bound: net::UnixListener,
    /// Made on first use, so that binding needs no runtime.
    registered: Option<UnixListener>,
    _lock: Lock,
}

impl Listener {
    pub fn bind(path: &Path, config: &Identity) -> Result<Self> {
        let path = std::path::absolute(path)?;
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().context("it has no folder")?)?;
        let lock = Lock::take(&path, config)?;
        if let Ok(stale) = path.symlink_metadata() {
            ensure!(stale.file_type().is_socket(), "something that is not a socket is in its place");
            fs::remove_file(&path)?;
        }
        let (address, _link) = short_path(&path)?;
        let bound = net::UnixListener::bind(address)?;
        bound.set_nonblocking(true)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(Self { path, bound, registered: None, _lock: lock })
    }

    pub async fn accept(&mut self) -> io::Result<Box<dyn Stream>> {
        let listener = match &mut self.registered {
            Some(listener) => listener,
            empty => empty.insert(UnixListener::from_std(self.bound.try_clone()?)?),
        };
        let (stream, _) = listener.accept().await?;
        // The file's mode is not enough: it is set a moment after the socket appears.
        match stream.peer_cred()?.uid() {
            uid if uid == 0 || uid == nix::unistd::geteuid().as_raw() => Ok(Box::new(stream)),
            uid => Err(io::Error::other(format!("refused user {uid}, who is not the owner"))),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

pub async fn connect(path: &Path) -> io::Result<Box<dyn Stream>> {
    let (address, _link) = short_path(&std::path::absolute(path)?)?;
    Ok(Box::new(UnixStream::connect(address).await?))
}

/// A name for `path` that fits a socket address, valid while the folder lives. Not under `TMPDIR`,
/// which may be just as long.
fn short_path(path: &Path) -> io::Result<(PathBuf, Option<TempDir>)> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > MAX_PATH_BYTES => {
            let private =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp")?;
            let link = private.path().join("d");
            symlink(folder, &link)?;
            Ok((link.join(name), Some(private)))
        }
        _ => Ok((path.to_owned(), None)),
    }
}
