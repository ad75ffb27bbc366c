//! Windows. There is no supervisor: the service manager restarts a service that fails.

pub mod fs;
mod service;
mod spawn;

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub use service::{Service, Worker, supervise};
pub(crate) use spawn::{Pipe, SYSTEM_PATH, executable, exit_code, feed, kill_group, spawn, spawn_after_exit};
pub use spawn::{default_shell, serve_as_helper, through_shell};

const FILE_SHARE_READ: u32 = 1;
const FILE_SHARE_DELETE: u32 = 4;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// No value of this exists, since becoming another user here takes their password.
#[derive(Clone, Debug)]
pub struct Account {
    pub name: String,
    pub home: PathBuf,
    never: std::convert::Infallible,
}

impl Account {
    pub fn find(_user: Option<&str>, _group: Option<&str>) -> io::Result<Self> {
        let why = "proxyhost cannot switch users on Windows; give the service its own account";
        Err(io::Error::new(io::ErrorKind::Unsupported, why))
    }

    pub fn is_current_user(&self) -> bool {
        match self.never {}
    }

    pub fn variables(&self) -> [(&'static str, &OsStr); 3] {
        match self.never {}
    }

    pub fn adopt_environment(&self) {
        match self.never {}
    }

    pub fn assume(&self) -> io::Result<()> {
        match self.never {}
    }

    pub fn give_folder(&self, _path: &Path) -> io::Result<()> {
        match self.never {}
    }

    pub fn give_file(&self, _path: &Path, _mode: u32) -> io::Result<()> {
        match self.never {}
    }
}

/// Having it open for writing is the lock. A locked range would also keep readers out.
pub fn open_pid_file(path: &Path) -> io::Result<File> {
    let shared = FILE_SHARE_READ | FILE_SHARE_DELETE;
    let file = File::options().create(true).write(true).truncate(false).share_mode(shared).open(path);
    file.map_err(|error| match error.raw_os_error() {
        Some(ERROR_SHARING_VIOLATION) => {
            io::Error::new(io::ErrorKind::AlreadyExists, "proxyhost is already running")
        }
        _ => error,
    })
}

pub fn lock_pid_file(_file: &File) -> Result<(), TryLockError> {
    Ok(())
}

pub fn is_at(_file: &File, path: &Path) -> bool {
    path.exists()
}

/// Never known here, so a caller waits its full time.
pub fn is_alive(_pid: i32) -> bool {
    false
}
