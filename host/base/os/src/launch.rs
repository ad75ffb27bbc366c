//! What to start and how, and where its file is.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter};
use std::path::{Path, PathBuf};

use crate::sys::{self, Account};

/// A program, and everything about how it starts.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: Option<PathBuf>,
    pub account: Option<Account>,
    pub umask: Option<u32>,
    /// Whether to leave this service's cgroup, so that what the program starts outlives the service.
    pub scope: bool,
}

/// A program's standard streams. `None` is the null device.
#[derive(Default)]
pub(crate) struct Streams {
    pub stdin: Option<PipeReader>,
    pub stdout: Option<PipeWriter>,
    pub stderr: Option<PipeWriter>,
}

impl Launch {
    /// With this process's environment, less what the service manager meant for this process alone.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let private = ["NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"];
        let env = std::env::vars_os().filter(|(name, _)| !private.iter().any(|it| name == it)).collect();
        Self { argv: argv.into_iter().map(Into::into).collect(), env, ..Self::default() }
    }

    /// The program's file, found as a shell would find it.
    pub fn program(&self) -> io::Result<PathBuf> {
        let name = self.argv.first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let path = self.env.iter().find(|(key, _)| key.eq_ignore_ascii_case("PATH")).map(|(_, path)| &**path);
        find(name, path, self.cwd.as_deref()).ok_or_else(|| {
            io::Error::new(io::ErrorKind::NotFound, format!("command not found: {}", name.display()))
        })
    }
}

/// A program on this process's `PATH`, or in the system's usual folders.
pub fn which(name: &str) -> Option<PathBuf> {
    find(name.as_ref(), std::env::var_os("PATH").as_deref(), None)
}

fn find(name: &OsStr, path: Option<&OsStr>, cwd: Option<&Path>) -> Option<PathBuf> {
    let here = cwd.unwrap_or(Path::new(""));
    if Path::new(name).components().count() > 1 {
        return sys::executable(here.join(name));
    }
    let folders = std::env::split_paths(path.unwrap_or_default()).filter(|it| !it.as_os_str().is_empty());
    let mut folders = folders.chain(sys::SYSTEM_PATH.iter().map(Into::into));
    folders.find_map(|folder| sys::executable(here.join(folder).join(name)))
}
