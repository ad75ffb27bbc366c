//! The files beside a control socket, which say that it is in use, and by a host of which config.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use proxyhost_os::fs::OpenOptionsExt;

use super::socket;
use crate::boot::Identity;

/// The kernel releases it however the host ends, so whoever holds it knows that a socket is stale.
pub struct Lock {
    note: PathBuf,
    _file: File,
}

impl Lock {
    pub fn take(socket: &Path, config: &Identity) -> Result<Self> {
        let file = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(socket.with_added_extension("lock"))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                match config_of(socket).filter(|other| *other != config.text()) {
                    Some(other) => bail!("another proxyhost is running with it, for -c {other}"),
                    None => bail!("another proxyhost is running with it"),
                }
            }
            other => other?,
        }
        // Windows lets nobody read a locked file, so the config has a file of its own.
        let note = note(socket);
        File::options()
            .create(true)
            .write(true)
            .truncate(true)
            .mode(0o600)
            .open(&note)?
            .write_all(config.text().as_bytes())?;
        Ok(Self { note, _file: file })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.note);
    }
}

fn note(socket: &Path) -> PathBuf {
    socket.with_added_extension("config")
}

/// The config of the host that has the socket, or had it last.
pub fn config_of(socket: &Path) -> Option<String> {
    fs::read_to_string(note(socket)).ok()
}

/// Whether a host is running there that does not say which config it has.
pub async fn is_of_earlier_release(socket: &Path) -> bool {
    config_of(socket).is_none() && socket::connect(socket).await.is_ok()
}
