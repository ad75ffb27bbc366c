//! The state `file.symlink`.

use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Kwargs, Result, Value, map};

use super::access::{Access, Mode, name_of};
use super::disk::{Accounts, Disk, Stat, fault};
use super::{has_folder, locate, relative};
use crate::outcome::{Outcome, caught, is_dry};
use crate::place::OnProxy;

pub use states::functions;

struct Link<'a> {
    disk: &'a dyn Disk,
    name: &'a str,
    target: &'a str,
    owners: Access,
    /// For missing folders above it, if they are to be made.
    folders: Option<Access>,
    /// Whether a file in the way may be replaced.
    may_replace: bool,
    force: bool,
    backupname: Option<String>,
    dry: bool,
}

impl Link<'_> {
    fn path(&self) -> &Path {
        // With a slash at its end, a link would stand for the folder behind it.
        Path::new(self.name).components().as_path()
    }

    /// `user:group`, as the state asks for them, or else as they are.
    async fn owners_of(&self, found: &Stat, asked: &Access) -> Result<String> {
        let mut names = Vec::new();
        for (owner, among, id) in
            [(&asked.user, Accounts::Users, found.uid), (&asked.group, Accounts::Groups, found.gid)]
        {
            names.push(match owner {
                Some(owner) => owner.given.to_string(),
                None => name_of(self.disk, among, id).await?.to_string(),
            });
        }
        Ok(names.join(":"))
    }

    async fn settle(&self) -> Result<Outcome> {
        let (name, target, found) = (self.name, self.target, self.disk.look(self.path()).await?);
        if let Some(complaint) = self.owners.unknown().filter(|_| !self.dry) {
            return Ok(Outcome::failed(complaint));
        }
        match (found.own, &found.link) {
            (Some(own), Some(present)) if present == Path::new(target) => self.set_owners(&own).await,
            (Some(_), Some(_)) if self.dry => {
                let comment = format!("Link {name} target is set to be changed to {target}");
                Ok(Outcome::pending(comment).changing(map! { "change" => name }))
            }
            (Some(_), Some(_)) => self.create().await,
            (Some(own), None) => match self.clear(&own).await? {
                Some(outcome) => Ok(outcome),
                None => self.create().await,
            },
            (None, _) => self.create_afresh().await,
        }
    }

    async fn set_owners(&self, own: &Stat) -> Result<Outcome> {
        let name = self.name;
        let (now, wanted) =
            (self.owners_of(own, &Access::default()).await?, self.owners_of(own, &self.owners).await?);
        Ok(match (self.owners.changes(own).is_empty(), self.dry) {
            (true, true) => Outcome::ok(format!("The symlink {name} is present")),
            (true, false) => Outcome::ok(format!("Symlink {name} is present and owned by {wanted}")),
            (false, true) => Outcome::pending(format!(
                "The symlink {name} is present, but the ownership of the symlink would be changed from {now} to {wanted}"
            ))
            .changing(map! { "ownership" => now }),
            (false, false) => {
                self.owners.enforce(self.disk, self.path(), own).await?;
                Outcome::ok(format!("Set ownership of symlink {name} to {wanted}")).changing(map! { "ownership" => wanted })
            }
        })
    }

    /// Deals with a file or a folder that is where the link should be. An outcome ends the state.
    async fn clear(&self, own: &Stat) -> Result<Option<Outcome>> {
        let (name, target) = (self.name, self.target);
        let failed = |why: String| Ok(Some(Outcome::failed(why)));
        let backup = match self.backupname.as_deref() {
            Some(backup) if backup.starts_with('/') => Some(PathBuf::from(backup)),
            Some(backup) if Path::new(backup).file_name() != Some(backup.as_ref()) => {
                return failed(format!("Backupname must be an absolute path or a file name: {backup}"));
            }
            Some(backup) => Some(self.path().with_file_name(backup)),
            None if self.may_replace && own.is_dir() => {
                return failed(format!(
                    "Directory exists where the symlink {name} should be; give 'backupname'"
                ));
            }
            None if self.may_replace => None,
            None if self.dry => {
                return failed(format!(
                    "File or directory exists where the symlink {name} should be. Did you mean to use force?"
                ));
            }
            None => {
                let kind = if own.is_dir() { "Directory" } else { "File" };
                return failed(format!("{kind} exists where the symlink {name} should be"));
            }
        };
        if let Some(backup) = &backup
            && !self.force
            && self.disk.look(backup).await?.own.is_some()
        {
            let backup = backup.display();
            return failed(format!(
                "Symlink & backup dest exists and Force not set. {name} -> {target} - backup: {backup}"
            ));
        }
        self.disk.check_no_loop(self.path(), Path::new(target)).await?;
        if self.dry {
            return Ok(Some(Outcome::pending(format!(
                "The file or directory {name} is set for removal to make way for a new symlink targeting {target}"
            ))));
        }
        if let Some(backup) = &backup {
            self.disk.move_over(self.path(), backup).await?;
        }
        Ok(None)
    }

    async fn create_afresh(&self) -> Result<Outcome> {
        let (name, folder) = (self.name, self.path().parent().unwrap_or(self.path()).display());
        let no_folder = format!("Directory {folder} for symlink is not present");
        let is_ready = has_folder(self.disk, self.path(), self.folders.clone().filter(|_| !self.dry)).await?;
        if !self.dry {
            return if is_ready { self.create().await } else { Ok(Outcome::failed(no_folder)) };
        }
        let mut comment = format!("Symlink {name} to {} is set for creation", self.target);
        if !is_ready {
            comment += &format!(
                "\n{}",
                if self.folders.is_some() { format!("{folder} will be created") } else { no_folder }
            );
        }
        Ok(Outcome::pending(comment).changing(map! { "new" => name }))
    }

    async fn create(&self) -> Result<Outcome> {
        let (name, target, path) = (self.name, self.target, self.path());
        self.disk.link(path, Path::new(target)).await?;
        let made = self.disk.look(path).await?.own.ok_or_else(|| fault(path, "the new link has gone"))?;
        self.owners.enforce(self.disk, path, &made).await?;
        Ok(Outcome::ok(format!("Created new symlink {name} -> {target}")).changing(map! { "new" => name }))
    }
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a symbolic link to `target`. `force` replaces a file that is in the way, and `backupname` renames it.
    ///
    /// `mode` is that of the folders which `makedirs` makes.
    pub async fn symlink(
        cx: &Context,
        name: &str,
        target: &str,
        #[default(false)] force: bool,
        backupname: Option<String>,
        #[default(false)] makedirs: bool,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
        #[default(false)] atomic: bool,
        #[default(false)] _disallow_copy_and_unlink: bool,
        #[default(false)] inherit_user_and_group: bool,
        #[default(true)] _follow_symlinks: bool,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let work = async {
            let (disk, name) = locate(cx, name, on_proxy).await?;
            if let Some(refusal) = relative(&name) {
                return Ok(refusal);
            }
            let old =
                disk.look(Path::new(&name)).await?.own.filter(|own| inherit_user_and_group && own.is_link());
            let (mut user, mut group) = (user, group);
            if let Some(old) = old {
                user = user.or(Some(name_of(&*disk, Accounts::Users, old.uid).await?));
                group = group.or(Some(name_of(&*disk, Accounts::Groups, old.gid).await?));
            }
            let owners = Access::new(&*disk, user, group, None).await?;
            let link = Link {
                disk: &*disk,
                name: &name,
                folders: makedirs.then(|| owners.with_mode(mode)),
                may_replace: force || atomic,
                dry: is_dry(cx),
                target,
                owners,
                force,
                backupname,
            };
            Ok(link.settle().await?.named(&name))
        };
        caught(cx, "", work.await)
    }
}
