//! Paths, owners and modes, and writing a file in one step.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Gid, Group, Uid, User};
use proxyhost_core::MAX_FILE_BYTES;
use proxyhost_types::{Error, FromValue, Map, Result, Value};

/// Runs file work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::exception)?
}

/// As [`blocking`], for work on one path, which an error then names.
pub async fn on<T: Send + 'static>(
    name: &str,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let path = expand(name);
    blocking(move || work(Path::new(&path)).map_err(|error| Error::execution(format!("{path}: {error}"))))
        .await
}

/// Python's `expanduser`.
pub fn expand(name: &str) -> String {
    let Some(rest) = name.strip_prefix('~') else { return name.into() };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = if user.is_empty() {
        std::env::home_dir()
    } else {
        User::from_name(user).ok().flatten().map(|user| user.dir)
    };
    home.map_or(name.into(), |home| format!("{}{rest}", home.display()))
}

/// A whole regular file. A pipe or a device might never end.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

pub fn open(path: &Path) -> io::Result<fs::File> {
    if fs::metadata(path)?.is_file() {
        fs::File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Removes a file, a link or a whole folder. False if there was nothing.
pub fn remove(path: &Path) -> io::Result<bool> {
    // With a slash at its end, a link would stand for the folder behind it.
    let path = path.components().as_path();
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() && fs::canonicalize(path)?.parent().is_none() => {
            Err(io::Error::other("it is the root folder"))
        }
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).map(|()| true),
        Ok(_) => fs::remove_file(path).map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// Permission bits, which people write in octal digits whether or not YAML has made a number of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.mode() & 0o7777)
    }

    pub fn set(self, path: &Path) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(self.0))
    }

    /// For the folders above a file: whoever may do anything with the file may enter them.
    pub fn for_folders(self) -> Self {
        Self(
            [0o700, 0o70, 0o7]
                .into_iter()
                .filter(|class| self.0 & class != 0)
                .fold(self.0 & 0o777, |mode, class| mode | (class & 0o111)),
        )
    }
}

impl FromValue for Mode {
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_string();
        let digits = text.trim_matches(['"', '\'', ' ']).trim_start_matches("0o");
        let bits = u32::from_str_radix(digits, 8).ok().filter(|bits| *bits <= 0o7777);
        bits.map(Self)
            .ok_or_else(|| Error::invocation(format!("must be octal digits, such as 0644, not {text}")))
    }
}

impl From<Mode> for Value {
    fn from(Mode(bits): Mode) -> Self {
        format!("{bits:04o}").into()
    }
}

pub fn uid(user: &Value) -> Option<u32> {
    let named = || Some(User::from_name(user.as_str()?).ok()??.uid.as_raw());
    named().or_else(|| u32::from_value(user.clone()).ok())
}

pub fn gid(group: &Value) -> Option<u32> {
    let named = || Some(Group::from_name(group.as_str()?).ok()??.gid.as_raw());
    named().or_else(|| u32::from_value(group.clone()).ok())
}

/// The name, or else the number.
pub fn user_name(uid: u32) -> Value {
    User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or(uid.into(), |user| user.name.into())
}

pub fn group_name(gid: u32) -> Value {
    Group::from_gid(Gid::from_raw(gid)).ok().flatten().map_or(gid.into(), |group| group.name.into())
}

/// Who is to own something, and its mode. What is `None` is left as it is.
#[derive(Clone, Default)]
pub struct Access {
    pub user: Option<Value>,
    pub group: Option<Value>,
    pub mode: Option<Mode>,
}

impl Access {
    /// Salt's complaint, if the user or the group does not exist.
    pub fn unknown(&self) -> Option<String> {
        let user = self
            .user
            .iter()
            .filter(|user| uid(user).is_none())
            .map(|user| format!("User {user} is not available "));
        let group = self
            .group
            .iter()
            .filter(|group| gid(group).is_none())
            .map(|group| format!("Group {group} is not available"));
        Some(user.chain(group).collect::<String>()).filter(|complaint| !complaint.is_empty())
    }

    /// What would have to change, as a state reports it.
    pub fn changes(&self, found: &Metadata) -> Map {
        let mut changes = Map::new();
        changes.extend(
            self.user.iter().filter(|user| uid(user) != Some(found.uid())).map(|user| ("user", user)),
        );
        changes.extend(
            self.group.iter().filter(|group| gid(group) != Some(found.gid())).map(|group| ("group", group)),
        );
        changes.extend(
            self.mode
                .filter(|mode| *mode != Mode::of(found) && !found.is_symlink())
                .map(|mode| ("mode", mode)),
        );
        changes
    }

    /// Makes those changes, to a link itself if `path` is one.
    pub fn enforce(&self, path: &Path) -> io::Result<Map> {
        let found = fs::symlink_metadata(path)?;
        let changes = self.changes(&found);
        let (user, group) = (changes.get("user").and_then(uid), changes.get("group").and_then(gid));
        if user.is_some() || group.is_some() {
            std::os::unix::fs::lchown(path, user, group)?;
        }
        // A change of owner clears the set-id bits.
        if !changes.is_empty() && !found.is_symlink() {
            self.mode.unwrap_or(Mode::of(&found)).set(path)?;
        }
        Ok(changes)
    }

    /// Makes a folder and those above it that are missing. Other devices may be making the same ones.
    pub fn make_folders(&self, path: &Path) -> io::Result<()> {
        let missing: Vec<_> = path
            .ancestors()
            .take_while(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
            .collect();
        for folder in missing.into_iter().rev() {
            match fs::create_dir(folder) {
                Ok(()) => _ = self.enforce(folder)?,
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Replaces a file in one step, keeping whatever of its owner and mode is not set here. The contents are
    /// never readable by more people than the finished file is. Gives what differs from a plain new file.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<Map> {
        let old = fs::symlink_metadata(path).ok().filter(Metadata::is_file);
        let private = old.is_some() || self.mode.is_some();
        let mut builder = tempfile::Builder::new();
        builder.prefix(".proxyhost-").permissions(Permissions::from_mode(if private {
            0o600
        } else {
            0o666
        }));
        let mut file = builder.tempfile_in(std::path::absolute(path)?.parent().unwrap_or(Path::new("/")))?;
        file.write_all(bytes)?;
        let wanted = Self {
            user: self.user.clone().or(old.as_ref().map(|old| old.uid().into())),
            group: self.group.clone().or(old.as_ref().map(|old| old.gid().into())),
            mode: self.mode.or(old.as_ref().map(Mode::of)),
        };
        let changes = wanted.enforce(file.path())?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(|failure| failure.error)?;
        Ok(old.map_or(changes, |old| self.changes(&old)))
    }
}

/// Where a chain of links ends, even if nothing is there yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        match fs::read_link(&path) {
            Ok(target) => path = path.parent().unwrap_or(Path::new("/")).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
