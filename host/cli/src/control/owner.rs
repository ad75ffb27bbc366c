//! The files beside a control socket, which say that it is in use, and by a host of which config.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use proxyhost_core::store;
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
        store::write_private(&note, config.text().as_bytes(), false)?;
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
///
/// A host of this release has its note for as long as it listens. It may start or end while we look, so a
/// missing note counts only if the socket answers both before and after the note is read.
pub async fn is_of_earlier_release(socket: &Path) -> bool {
    let answers = async || socket::connect(socket).await.is_ok();
    answers().await && config_of(socket).is_none() && answers().await
}

#[cfg(all(test, unix))]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use tokio::task::JoinSet;

    use super::*;

    /// There are more onlookers than most machines have cores, so that some are paused in mid-look.
    #[tokio::test(flavor = "multi_thread", worker_threads = 16)]
    async fn a_host_that_starts_or_ends_is_not_taken_for_an_earlier_release() {
        let folder = tempfile::tempdir().unwrap();
        let config = Identity::of(folder.path()).unwrap();
        for round in 0..20 {
            let path = folder.path().join(format!("{round}.sock"));
            let is_over = Arc::new(AtomicBool::new(false));
            let look = |path: PathBuf, config: String, is_over: Arc<AtomicBool>| async move {
                while !is_over.load(Ordering::Relaxed) {
                    assert!(config_of(&path).is_none_or(|noted| noted == config), "half a note");
                    assert!(!is_of_earlier_release(&path).await);
                }
            };
            let onlookers: JoinSet<()> =
                (0..16).map(|_| look(path.clone(), config.text(), is_over.clone())).collect();
            std::thread::sleep(Duration::from_millis(10));
            let host = socket::Listener::bind(&path, &config);
            std::thread::sleep(Duration::from_millis(10));
            let was_bound = host.map(drop);
            is_over.store(true, Ordering::Relaxed);
            onlookers.join_all().await;
            was_bound.unwrap();
        }
    }

    #[tokio::test]
    async fn a_socket_with_no_note_is_an_earlier_release_only_while_it_answers() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("proxyhost.sock");
        let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
        assert!(is_of_earlier_release(&path).await);
        drop(listener);
        assert!(!is_of_earlier_release(&path).await);
    }
}
