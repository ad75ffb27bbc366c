//! Users and their groups.

use std::ffi::CString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown, lchown};
use std::path::{Path, PathBuf};

use nix::unistd::{self, Gid, Group, Uid, User};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub home: PathBuf,
    uid: u32,
    gid: u32,
}

impl Account {
    /// This process's user if `user` is `None`, and the user's own group if `group` is. This may block.
    pub fn find(user: Option<&str>, group: Option<&str>) -> io::Result<Self> {
        let missing =
            |kind, name| io::Error::new(io::ErrorKind::NotFound, format!("{kind} '{name}' is not available"));
        let found = user.map_or_else(|| User::from_uid(unistd::geteuid()), User::from_name)?;
        let user = found.ok_or_else(|| missing("User", user.unwrap_or_default()))?;
        let gid = match group {
            Some(name) => Group::from_name(name)?.ok_or_else(|| missing("Group", name))?.gid,
            None => user.gid,
        };
        Ok(Self { name: user.name, home: user.dir, uid: user.uid.as_raw(), gid: gid.as_raw() })
    }

    pub fn is_current_user(&self) -> bool {
        self.uid == unistd::geteuid().as_raw()
    }

    /// The variables that say who a process is.
    pub fn variables(&self) -> [(&'static str, &std::ffi::OsStr); 3] {
        [("HOME", self.home.as_ref()), ("USER", self.name.as_ref()), ("LOGNAME", self.name.as_ref())]
    }

    /// Makes this process's environment the user's. It must have no other thread.
    #[expect(unsafe_code, reason = "the standard library changes the environment in no other way")]
    pub fn adopt_environment(&self) {
        let stale = ["XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"];
        // SAFETY: no other thread exists, so none is reading the environment.
        unsafe {
            stale.into_iter().for_each(|name| std::env::remove_var(name));
            self.variables().into_iter().for_each(|(name, value)| std::env::set_var(name, value));
        }
    }

    /// Becomes the user for good, with the user's groups and no others.
    pub fn assume(&self) -> io::Result<()> {
        if !self.is_current_user() || self.gid != unistd::getegid().as_raw() {
            unistd::initgroups(&CString::new(self.name.as_str())?, Gid::from_raw(self.gid))?;
            unistd::setgid(Gid::from_raw(self.gid))?;
            unistd::setuid(Uid::from_raw(self.uid))?;
        }
        Ok(())
    }

    /// Makes a private folder, and gives it to the user with whatever root has left in it.
    pub fn give_folder(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), public_folder)?;
        let Ok(found) = path.symlink_metadata() else {
            DirBuilder::new().mode(0o700).create(path)?;
            return lchown(path, Some(self.uid), Some(self.gid));
        };
        // A link is followed only if root made it.
        let path = if found.uid() == 0 { path.canonicalize()? } else { return Ok(()) };
        self.give_tree(&path)
    }

    /// It enters only folders that nobody but root can change, and gives each away last,
    /// so no name can be swapped for a link meanwhile.
    fn give_tree(&self, path: &Path) -> io::Result<()> {
        let found = path.symlink_metadata()?;
        if found.uid() != 0 || if found.is_dir() { found.mode() & 0o002 != 0 } else { found.nlink() > 1 } {
            return Ok(());
        }
        if found.is_dir() && found.mode() & 0o020 == 0 {
            fs::read_dir(path)?.try_for_each(|entry| self.give_tree(&entry?.path()))?;
        }
        lchown(path, Some(self.uid), Some(self.gid))
    }

    /// Makes a file and gives it to the user, with its folder if that is new. Links and devices are left alone.
    pub fn give_file(&self, path: &Path, mode: u32) -> io::Result<()> {
        if let Some(folder) =
            path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists())
        {
            public_folder(folder)?;
            lchown(folder, Some(self.uid), Some(self.gid))?;
        }
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(());
        }
        let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
        let file = File::options().create(true).append(true).mode(mode).custom_flags(flags).open(path)?;
        let found = file.metadata()?;
        if found.uid() == 0 && found.nlink() == 1 {
            fchown(&file, Some(self.uid), Some(self.gid))
        } else {
            Ok(())
        }
    }
}

fn public_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(path)
}
