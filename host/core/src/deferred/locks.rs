//! Locks on empty files. The system drops them with their process, however that ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::config::store;

/// For a lock that is only ever held while a file is written.
const BRIEF_WAIT: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(5);

fn open(path: &Path) -> io::Result<File> {
    store::durable_dir(path.parent().unwrap_or(path))?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// `None` if another holds it.
pub(super) fn try_alone(path: &Path) -> io::Result<Option<File>> {
    let file = open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(super) fn alone(path: &Path) -> io::Result<File> {
    wait_for(path, File::try_lock)
}

pub(super) fn shared(path: &Path) -> io::Result<File> {
    wait_for(path, File::try_lock_shared)
}

fn wait_for(path: &Path, attempt: fn(&File) -> Result<(), TryLockError>) -> io::Result<File> {
    let (file, start) = (open(path)?, Instant::now());
    while start.elapsed() < BRIEF_WAIT {
        match attempt(&file) {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(RETRY),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Err(io::Error::other(format!("another process has kept it locked for {} s", BRIEF_WAIT.as_secs())))
}
