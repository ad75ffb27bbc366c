//! The files of one place, behind the few steps that all states and functions are made of.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use proxyhost_core::{Context, MAX_FILE_BYTES};
use proxyhost_types::{Error, Result};

use super::access::Mode;
use super::device::Device;
use super::local::Local;
use crate::place::Place;

pub fn at(cx: &Context, place: Place) -> Box<dyn Disk> {
    match place {
        Place::Proxy => Box::new(Local),
        Place::Device => Box::new(Device(cx.clone())),
    }
}

/// What `stat` tells.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    /// `st_mode`: the type and the permissions.
    pub bits: u32,
    pub uid: u32,
    pub gid: u32,
    pub size: u64,
    pub inode: u64,
    /// Of the last access, modification and change, in seconds.
    pub times: [f64; 3],
}

impl Stat {
    /// As `file.stats` names it.
    pub fn kind(&self) -> &'static str {
        match self.bits & 0o170_000 {
            0o100_000 => "file",
            0o040_000 => "dir",
            0o120_000 => "link",
            0o020_000 => "char",
            0o060_000 => "block",
            0o010_000 => "pipe",
            _ => "socket",
        }
    }

    pub fn is_file(&self) -> bool {
        self.kind() == "file"
    }

    pub fn is_dir(&self) -> bool {
        self.kind() == "dir"
    }

    pub fn is_link(&self) -> bool {
        self.kind() == "link"
    }

    pub fn mode(&self) -> Mode {
        Mode(self.bits & 0o7777)
    }
}

/// What is at a path.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub own: Option<Stat>,
    /// Of what a link leads to, or else as `own`.
    pub followed: Option<Stat>,
    /// What a link says.
    pub link: Option<PathBuf>,
    /// Whether a folder above it may not be entered, so that nobody can tell.
    pub is_hidden: bool,
}

impl Found {
    pub fn is_file(&self) -> bool {
        self.followed.is_some_and(|stat| stat.is_file())
    }

    pub fn is_dir(&self) -> bool {
        self.followed.is_some_and(|stat| stat.is_dir())
    }

    pub fn is_link(&self) -> bool {
        self.link.is_some()
    }
}

/// An owner and a mode to set. What is `None` is left as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ids {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<Mode>,
}

#[derive(Clone, Copy, Debug)]
pub enum Accounts {
    Users,
    Groups,
}

pub struct Account {
    pub name: String,
    pub id: u32,
    /// Empty for a group.
    pub home: String,
}

#[async_trait]
pub trait Disk: Send + Sync {
    fn place(&self) -> Place;

    async fn peek(&self, path: &Path) -> Result<Found>;

    /// What a folder holds, in any order. Links are not followed.
    async fn list(&self, folder: &Path) -> Result<Vec<(OsString, Stat)>>;

    /// An absolute path with no links in it, for something that exists.
    async fn real_path(&self, path: &Path) -> Result<PathBuf>;

    /// A whole regular file. A pipe or a device might never end.
    async fn read(&self, path: &Path) -> Result<Vec<u8>>;

    /// The digest of a file, in hex.
    async fn digest(&self, path: &Path, form: String) -> Result<String>;

    /// Replaces a file in one step. The contents are never readable by more people than the finished file is.
    /// Gives the new file as it was before `ids` were set.
    async fn write(&self, path: &Path, bytes: &[u8], ids: Ids) -> Result<Stat>;

    /// Adds to a file that exists, on a new line.
    async fn append(&self, path: &Path, lines: String) -> Result<()>;

    /// Makes a file if there is none, and sets its time to now.
    async fn touch(&self, path: &Path) -> Result<()>;

    /// The owner is set first, and on a link itself. The mode is set on what a link leads to.
    async fn set_ids(&self, path: &Path, ids: Ids) -> Result<()>;

    /// False if there was one already. Other devices may be making the same one.
    async fn make_folder(&self, path: &Path) -> Result<bool>;

    /// Removes a file, a link or a whole folder, with no questions.
    async fn delete(&self, path: &Path) -> Result<()>;

    async fn rename(&self, from: &Path, to: &Path) -> Result<()>;

    /// Makes a symbolic link, in place of any file or link at `path` and in one step.
    async fn link(&self, path: &Path, target: &Path) -> Result<()>;

    /// By name, or else by number.
    async fn account(&self, among: Accounts, key: &str) -> Result<Option<Account>>;

    /// The home folder of the user who does all this.
    async fn home(&self) -> Result<Option<String>>;

    fn temp_folder(&self) -> PathBuf;
}

/// An error that names the path.
pub fn fault(path: &Path, why: impl Display) -> Error {
    Error::execution(format!("{}: {why}", path.display()))
}

pub fn too_large() -> String {
    format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)
}

impl dyn Disk + '_ {
    /// As [`Disk::peek`], but what cannot be seen is an error, so that no state takes it for absent.
    pub async fn look(&self, path: &Path) -> Result<Found> {
        let found = self.peek(path).await?;
        if found.is_hidden { Err(fault(path, "Permission denied")) } else { Ok(found) }
    }

    pub async fn followed(&self, path: &Path) -> Result<Option<Stat>> {
        Ok(self.look(path).await?.followed)
    }

    /// Python's `expanduser`.
    pub async fn expand(&self, name: &str) -> Result<String> {
        let Some(rest) = name.strip_prefix('~') else { return Ok(name.into()) };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = if user.is_empty() {
            self.home().await?
        } else {
            self.account(Accounts::Users, user).await?.map(|user| user.home)
        };
        Ok(home.map_or(name.into(), |home| format!("{home}{rest}")))
    }

    /// Where a chain of links ends, and what is there, if anything is yet.
    pub async fn resolve(&self, path: &Path) -> Result<(PathBuf, Found)> {
        let mut end = path.to_owned();
        for _ in 0..40 {
            let found = self.look(&end).await?;
            let Some(target) = &found.link else { return Ok((end, found)) };
            end = end.parent().unwrap_or(Path::new("/")).join(target);
        }
        Err(fault(path, "too many levels of symbolic links"))
    }

    pub async fn is_root(&self, folder: &Path) -> Result<bool> {
        Ok(self.real_path(folder).await?.parent().is_none())
    }

    /// A path with no links above its last step. Its folder must exist.
    pub async fn settled(&self, path: &Path) -> Result<PathBuf> {
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(self.real_path(&Path::new(".").join(folder)).await?.join(name)),
            _ => self.real_path(path).await,
        }
    }

    /// Settles `to`. It fails if one path is the other or lies within it, since replacing `to` would then lose `from`.
    pub async fn apart(&self, from: &Path, to: &Path) -> Result<PathBuf> {
        let (from, to) = (self.settled(from).await?, self.settled(to).await?);
        if from.starts_with(&to) || to.starts_with(&from) {
            return Err(fault(&to, format!("it is {}, or one of the two holds the other", from.display())));
        }
        Ok(to)
    }

    /// Fails if `target` is `link`, or leads there, since a link in the place of a file would then lose that file.
    pub async fn check_no_loop(&self, link: &Path, target: &Path) -> Result<()> {
        let target = link.parent().unwrap_or(link).join(target);
        if self.leads_into(&target, &self.settled(link).await?).await? {
            return Err(fault(
                link,
                format!("it is what {} stands for, so no link can replace it", target.display()),
            ));
        }
        Ok(())
    }

    /// Whether a path ends at `settled` or beneath it, once all its links are followed.
    async fn leads_into(&self, path: &Path, settled: &Path) -> Result<bool> {
        Ok(self.peek(path).await?.followed.is_some() && self.real_path(path).await?.starts_with(settled))
    }

    /// Renames, in place of whatever is at `to`. That is only removed once `from` has arrived.
    pub async fn move_over(&self, from: &Path, to: &Path) -> Result<()> {
        let to = &self.apart(from, to).await?;
        let (new, old) = (self.look(from).await?, self.look(to).await?);
        if new.is_link() && self.leads_into(from, to).await? {
            return Err(fault(to, format!("{} is only a link to it, and would replace it", from.display())));
        }
        if old.own.is_none() || !(new.is_dir() || old.is_dir()) {
            return self.rename(from, to).await;
        }
        let aside = &to.with_file_name(format!(".proxyhost-{:016x}", rand::random::<u64>()));
        self.rename(to, aside).await?;
        match self.rename(from, to).await {
            Ok(()) => self.delete(aside).await,
            Err(error) => self.rename(aside, to).await.and(Err(error)),
        }
    }

    /// Removes a file, a link or a whole folder. False if there was nothing.
    pub async fn remove(&self, path: &Path) -> Result<bool> {
        // With a slash at its end, a link would stand for the folder behind it.
        let path = path.components().as_path();
        let Some(found) = self.look(path).await?.own else { return Ok(false) };
        if found.is_dir() && self.is_root(path).await? {
            return Err(fault(path, "it is the root folder"));
        }
        self.delete(path).await.map(|()| true)
    }
}
