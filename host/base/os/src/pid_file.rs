//! A pid file that is locked while its processes live, so its mere presence means nothing.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::sys;

/// A worker outlives a killed supervisor by up to a second, and holds the lock meanwhile.
const HANDOVER_TIME: Duration = Duration::from_secs(3);

pub struct PidFile {
    path: PathBuf,
    file: File,
}

impl PidFile {
    /// Fails with [`io::ErrorKind::AlreadyExists`] if a live process has it.
    pub fn lock(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let deadline = Instant::now() + HANDOVER_TIME;
        loop {
            let file = sys::open_pid_file(path)?;
            match sys::lock_pid_file(&file) {
                // Its last owner may have removed it between the opening and the locking.
                Ok(()) if sys::is_at(&file, path) => return Ok(Self { path: path.to_owned(), file }),
                Ok(()) | Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
            let owner = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok());
            let owner = owner.filter(|pid| sys::is_alive(*pid));
            if owner.is_some() || Instant::now() > deadline {
                let owner = owner.map(|pid| format!(" as process {pid}")).unwrap_or_default();
                let message = format!("proxyhost is already running{owner}");
                return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Puts this process's id in it. The file is still empty or stale, so this is its first write.
    pub(crate) fn write(&self) -> io::Result<()> {
        self.file.set_len(0)?;
        (&self.file).write_all(format!("{}\n", std::process::id()).as_bytes())
    }

    /// Removes it, or empties it if its folder is another user's.
    pub(crate) fn vacate(&self) {
        if sys::is_at(&self.file, &self.path) && fs::remove_file(&self.path).is_err() {
            _ = self.file.set_len(0);
        }
    }
}
