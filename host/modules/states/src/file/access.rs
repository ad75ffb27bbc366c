//! Owners and modes: what a state asks for, what differs from that, and how to get there.

use std::path::Path;

use proxyhost_types::{Error, FromValue, Map, Result, Value};

use super::disk::{Accounts, Disk, Ids, Stat};

/// Permission bits, which people write in octal digits whether or not YAML has made a number of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    /// For the owner alone.
    pub const PRIVATE: Self = Self(0o600);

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

/// A user or a group.
#[derive(Clone)]
pub struct Owner {
    /// As the state gave it.
    pub given: Value,
    /// `None` if there is no such account.
    id: Option<u32>,
}

impl Owner {
    /// A number needs no account.
    async fn find(disk: &dyn Disk, among: Accounts, given: Option<Value>) -> Result<Option<Self>> {
        let Some(given) = given else { return Ok(None) };
        let named = match given.as_str() {
            Some(name) => disk.account(among, name).await?.map(|account| account.id),
            None => None,
        };
        Ok(Some(Self { id: named.or_else(|| u32::from_value(given.clone()).ok()), given }))
    }
}

/// The name of an account, or else its number.
pub async fn name_of(disk: &dyn Disk, among: Accounts, id: u32) -> Result<Value> {
    Ok(disk.account(among, &id.to_string()).await?.map_or(id.into(), |account| account.name.into()))
}

/// Who is to own something, and its mode. What is `None` is left as it is.
#[derive(Clone, Default)]
pub struct Access {
    pub user: Option<Owner>,
    pub group: Option<Owner>,
    pub mode: Option<Mode>,
}

impl Access {
    /// Names are those of the machine that the disk is on.
    pub async fn new(
        disk: &dyn Disk,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
    ) -> Result<Self> {
        let user = Owner::find(disk, Accounts::Users, user).await?;
        Ok(Self { user, group: Owner::find(disk, Accounts::Groups, group).await?, mode })
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { mode, ..self.clone() }
    }

    pub fn ids(&self) -> Ids {
        let id = |owner: &Option<Owner>| owner.as_ref()?.id;
        Ids { uid: id(&self.user), gid: id(&self.group), mode: self.mode }
    }

    /// Salt's complaint, if the user or the group does not exist.
    pub fn unknown(&self) -> Option<String> {
        let mut complaint = String::new();
        if let Some(Owner { given, id: None }) = &self.user {
            complaint += &format!("User {given} is not available ");
        }
        if let Some(Owner { given, id: None }) = &self.group {
            complaint += &format!("Group {given} is not available");
        }
        (!complaint.is_empty()).then_some(complaint)
    }

    /// What would have to change, as a state reports it.
    pub fn changes(&self, found: &Stat) -> Map {
        let mut changes = Map::new();
        for (key, owner, id) in [("user", &self.user, found.uid), ("group", &self.group, found.gid)] {
            if let Some(owner) = owner.as_ref().filter(|owner| owner.id != Some(id)) {
                changes.insert(key, &owner.given);
            }
        }
        if let Some(mode) = self.mode.filter(|mode| *mode != found.mode() && !found.is_link()) {
            changes.insert("mode", mode);
        }
        changes
    }

    /// Makes those changes, to a link itself if `path` is one.
    pub async fn enforce(&self, disk: &dyn Disk, path: &Path, found: &Stat) -> Result<Map> {
        let (changes, wanted) = (self.changes(found), self.ids());
        if !changes.is_empty() {
            let ids = Ids {
                uid: wanted.uid.filter(|uid| *uid != found.uid),
                gid: wanted.gid.filter(|gid| *gid != found.gid),
                // A change of owner clears the set-id bits.
                mode: (!found.is_link()).then(|| self.mode.unwrap_or(found.mode())),
            };
            disk.set_ids(path, ids).await?;
        }
        Ok(changes)
    }

    /// Makes a folder and those above it that are missing.
    pub async fn make_folders(&self, disk: &dyn Disk, path: &Path) -> Result<()> {
        let mut missing = Vec::new();
        for folder in path.ancestors() {
            if folder.as_os_str().is_empty() || disk.look(folder).await?.is_dir() {
                break;
            }
            missing.push(folder);
        }
        for folder in missing.into_iter().rev() {
            if disk.make_folder(folder).await?
                && let Some(made) = disk.look(folder).await?.own
            {
                self.enforce(disk, folder, &made).await?;
            }
        }
        Ok(())
    }

    /// Replaces what is at `path`, which is `old`, in one step. A file keeps whatever of its owner and mode is not
    /// set here. Gives what differs from the old file, or else from a new one for its owner alone.
    pub async fn write(&self, disk: &dyn Disk, path: &Path, old: Option<Stat>, bytes: &[u8]) -> Result<Map> {
        let (old, wanted) = (old.filter(Stat::is_file), self.ids());
        let ids = Ids {
            uid: wanted.uid.or(old.map(|old| old.uid)),
            gid: wanted.gid.or(old.map(|old| old.gid)),
            mode: wanted.mode.or(old.map(|old| old.mode())),
        };
        let made = disk.write(path, bytes, ids).await?;
        Ok(self.changes(&old.unwrap_or(Stat { bits: 0o100_600, ..made })))
    }
}
