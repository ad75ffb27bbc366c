//! The states `file.copy`, `file.rename` and `file.touch`.

use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

use super::access::{Access, Mode};
use super::disk::{Disk, Ids, Stat, fault};
use super::{has_folder, locate, relative};
use crate::outcome::{Outcome, caught, is_dry};
use crate::place::OnProxy;

pub use states::functions;

fn kept(name: &Path) -> Outcome {
    Outcome::ok(format!("The target file \"{}\" exists and will not be overwritten", name.display()))
}

fn no_folder(name: &Path) -> Outcome {
    Outcome::failed(format!(
        "The target directory {} is not present",
        name.parent().unwrap_or(name).display()
    ))
}

/// `cp` and `mv` take a name with a slash at its end for a folder to put the file in, never for one to replace.
fn folder_meant(name: &Path, source: &str) -> Option<Outcome> {
    let name = name.to_string_lossy();
    let why = || {
        format!(
            "The target \"{name}\" names a directory, and \"{source}\" is not one. Give the new file's path"
        )
    };
    (name.ends_with('/') || name.ends_with("/.")).then(|| Outcome::failed(why()))
}

struct Duplicate<'a> {
    disk: &'a dyn Disk,
    access: Access,
    /// Whether each copy gets the owners of its original.
    preserves: bool,
}

impl Duplicate<'_> {
    fn ids(&self, original: &Stat) -> Ids {
        let ids = self.access.ids();
        let (uid, gid) =
            if self.preserves { (Some(original.uid), Some(original.gid)) } else { (ids.uid, ids.gid) };
        Ids { uid, gid, mode: (!original.is_link()).then(|| original.mode()) }
    }

    /// Copies a file or a folder over whatever is at `to`. Gives what the state reports of its owners and mode.
    async fn make(&self, from: &Path, original: Stat, to: &Path) -> Result<Map> {
        let to = &self.disk.apart(&self.disk.real_path(from).await?, to).await?;
        let ids = Ids { mode: self.access.mode.or(Some(original.mode())), ..self.ids(&original) };
        // A whole copy is made before anything is replaced.
        let draft = to.with_file_name(format!(".proxyhost-{:016x}", rand::random::<u64>()));
        let copy = async {
            let made = if original.is_dir() {
                self.folder(from, &draft, ids).await?
            } else {
                self.disk.write(&draft, &self.disk.read(from).await?, ids).await?
            };
            self.disk.move_over(&draft, to).await.map(|()| made)
        };
        match copy.await {
            Ok(made) => Ok(self.access.changes(&Stat { bits: original.bits, ..made })),
            Err(error) => {
                _ = self.disk.remove(&draft).await;
                Err(error)
            }
        }
    }

    /// Gives the new folder as it was before `ids` were set. Links are copied as links.
    async fn folder(&self, from: &Path, to: &Path, ids: Ids) -> Result<Stat> {
        self.disk.make_folder(to).await?;
        // Nobody else may look in until each thing has its own mode.
        self.disk.set_ids(to, Ids { mode: Some(Mode(0o700)), ..Ids::default() }).await?;
        let made = self.disk.followed(to).await?.ok_or_else(|| fault(to, "the new folder has gone"))?;
        let (mut pending, mut folders) = (vec![(from.to_owned(), to.to_owned())], vec![(to.to_owned(), ids)]);
        while let Some((from, to)) = pending.pop() {
            for (name, original) in self.disk.list(&from).await? {
                let (from, to, ids) = (from.join(&name), to.join(&name), self.ids(&original));
                if original.is_dir() {
                    self.disk.make_folder(&to).await?;
                    folders.push((to.clone(), ids));
                    pending.push((from, to));
                } else if original.is_link() {
                    self.disk.link(&to, &self.disk.look(&from).await?.link.unwrap_or_default()).await?;
                    self.disk.set_ids(&to, ids).await?;
                } else {
                    self.disk.write(&to, &self.disk.read(&from).await?, ids).await?;
                }
            }
        }
        for (folder, ids) in folders.into_iter().rev() {
            self.disk.set_ids(&folder, ids).await?;
        }
        Ok(made)
    }
}

async fn touch_at(disk: &dyn Disk, name: &str, makedirs: bool, dry: bool) -> Result<Outcome> {
    let path = Path::new(name);
    let found = disk.followed(path).await?;
    if dry {
        let outcome = match found {
            Some(_) => Outcome::ok(format!("File {name} exists and has the correct times")),
            None => Outcome::pending(format!("File {name} is set to be created")),
        };
        return Ok(outcome.changing(map! { "new" => name }));
    }
    if !has_folder(disk, path, makedirs.then(Access::default)).await? {
        return Ok(Outcome::failed(format!("Directory not present to touch file {name}")));
    }
    disk.touch(path).await?;
    let Some(found) = found else {
        return Ok(Outcome::ok(format!("Created empty file {name}")).changing(map! { "new" => name }));
    };
    let kind = if found.is_dir() { "directory" } else { "file" };
    Ok(Outcome::ok(format!("Updated times on {kind} {name}")).changing(map! { "touched" => name }))
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Copy the file or folder `source`, which is in the same place, unless something is at `name` and `force` is off.
    ///
    /// `preserve` keeps its owners. With `subdir`, a folder at `name` gets the copy inside it.
    pub async fn copy(
        cx: &Context,
        name: &str,
        source: &str,
        #[default(false)] force: bool,
        #[default(false)] makedirs: bool,
        #[default(false)] preserve: bool,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
        dir_mode: Option<Mode>,
        #[default(false)] subdir: bool,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        let disk = &*disk;
        let work = async {
            if let Some(refusal) = relative(&name) {
                return Ok(refusal);
            }
            let source = disk.expand(source).await?;
            let (from, mut to) = (Path::new(&source), PathBuf::from(&name));
            let Some(original) = disk.followed(from).await? else {
                return Ok(Outcome::failed(format!("Source file \"{source}\" is not present")));
            };
            let access =
                if preserve { Access::default() } else { Access::new(disk, user, group, mode).await? };
            if let Some(complaint) = access.unknown().filter(|_| !is_dry(cx)) {
                return Ok(Outcome::failed(complaint));
            }
            if subdir && disk.look(&to).await?.is_dir() {
                to.push(from.file_name().ok_or_else(|| fault(from, "it has no name to give its copy"))?);
            }
            let (old, shown) = (disk.look(&to).await?, to.display().to_string());
            if old.own.is_some() && !force {
                return Ok(kept(&to));
            }
            if let Some(refusal) = folder_meant(&to, &source).filter(|_| !original.is_dir()) {
                return Ok(refusal);
            }
            if is_dry(cx) {
                return Ok(Outcome::pending(format!("File \"{source}\" is set to be copied to \"{shown}\"")));
            }
            let folder_mode = dir_mode.unwrap_or(access.mode.unwrap_or(original.mode()).for_folders());
            if !has_folder(disk, &to, makedirs.then(|| access.with_mode(Some(folder_mode)))).await? {
                return Ok(no_folder(&to));
            }
            let mut comment = format!("Copied \"{source}\" to \"{name}\"");
            if old.is_file() && original.is_file() && disk.read(&to).await? == disk.read(from).await? {
                comment += " - files are identical but force flag is set";
            }
            let mut changes = map! { shown => &source };
            changes.extend(Duplicate { disk, access, preserves: preserve }.make(from, original, &to).await?);
            Ok(Outcome::ok(comment).changing(changes))
        };
        Ok(caught(cx, "", work.await)?.named(&name))
    }

    /// Move `source` to `name`, unless it has gone, or something is at `name` and `force` is off.
    pub async fn rename(
        cx: &Context,
        name: &str,
        source: &str,
        #[default(false)] force: bool,
        #[default(false)] makedirs: bool,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        let work = async {
            if let Some(refusal) = relative(&name) {
                return Ok(refusal);
            }
            let source = disk.expand(source).await?;
            let (from, to) = (Path::new(&source), Path::new(&name));
            let original = disk.look(from).await?;
            if original.own.is_none() {
                return Ok(Outcome::ok(format!(
                    "Source file \"{source}\" has already been moved out of place"
                )));
            }
            if !force && disk.look(to).await?.own.is_some() {
                return Ok(kept(to));
            }
            if let Some(refusal) = folder_meant(to, &source).filter(|_| !original.is_dir()) {
                return Ok(refusal);
            }
            if is_dry(cx) {
                return Ok(Outcome::pending(format!("File \"{source}\" is set to be moved to \"{name}\"")));
            }
            if !has_folder(&*disk, to, makedirs.then(Access::default)).await? {
                return Ok(no_folder(to));
            }
            disk.move_over(from, to).await?;
            Ok(Outcome::ok(format!("Moved \"{source}\" to \"{name}\"")).changing(map! { &name => source }))
        };
        Ok(caught(cx, "", work.await)?.named(&name))
    }

    /// Make a file if there is none, and set its time to now. `atime` and `mtime` are not supported.
    pub async fn touch(
        cx: &Context,
        name: &str,
        atime: Option<Value>,
        mtime: Option<Value>,
        #[default(false)] makedirs: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        let work = async {
            if atime.is_some() || mtime.is_some() {
                return Err(Error::execution(
                    "proxyhost does not support 'atime' or 'mtime' in state 'file.touch'",
                ));
            }
            let (disk, name) = locate(cx, name, on_proxy).await?;
            match relative(&name) {
                Some(refusal) => Ok(refusal),
                None => Ok(touch_at(&*disk, &name, makedirs, is_dry(cx)).await?.named(name)),
            }
        };
        caught(cx, "", work.await)
    }
}
