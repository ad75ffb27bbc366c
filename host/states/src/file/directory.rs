//! The states for folders, and for what must or must not be there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Kwargs, Map, Result, Value, map};

use super::disk::{self, Access, Mode};
use crate::outcome::{Outcome, caught, is_dry};

pub use states::functions;

const RECURSE: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

struct Folder {
    name: String,
    access: Access,
    /// The mode of the folders that are made.
    new_mode: Option<Mode>,
    file_mode: Option<Mode>,
    recurse: Vec<String>,
    max_depth: Option<usize>,
    makedirs: bool,
    follow_symlinks: bool,
    force: bool,
    backupname: Option<String>,
    allow_symlink: bool,
    children_only: bool,
    dry: bool,
}

impl Folder {
    fn recurses(&self, what: &str) -> bool {
        self.recurse.iter().any(|item| item == what)
    }

    fn complaint(&self) -> Option<String> {
        if let Some(unknown) = self.access.unknown().filter(|_| !self.dry) {
            Some(unknown)
        } else if !Path::new(&self.name).is_absolute() {
            Some(format!("Specified file {} is not an absolute path", self.name))
        } else if !self.recurse.iter().all(|item| RECURSE.contains(&&**item)) {
            Some(format!("Types for \"recurse\" limited to \"{}\".", RECURSE.join("\", \"")))
        } else if self.recurses("ignore_files") && self.recurses("ignore_dirs") {
            Some(
                "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time."
                    .into(),
            )
        } else {
            let unset = [("user", &self.access.user), ("group", &self.access.group)];
            let (what, _) = unset.into_iter().find(|(what, owner)| self.recurses(what) && owner.is_none())?;
            Some(format!(
                "{what} not specified, but configured as a target for recursive ownership management"
            ))
        }
    }

    fn settle(&self) -> io::Result<Outcome> {
        let (name, path, mut changes) = (&self.name, Path::new(&self.name), Map::new());
        if let Some(complaint) = self.complaint() {
            return Ok(Outcome::failed(complaint));
        }
        let in_the_way = path.is_file() || (path.is_symlink() && (self.force || !self.allow_symlink));
        if in_the_way && let Some(outcome) = self.clear(path, &mut changes)? {
            return Ok(outcome);
        }
        let is_new = in_the_way || !path.is_dir();
        let entries = if is_new { Vec::new() } else { self.deviations(path)? };
        let mut planned: Map =
            entries.iter().map(|(path, _, changes)| (path.display().to_string(), changes.clone())).collect();
        planned.extend(is_new.then(|| (name, map! { "directory" => "new" })));
        if planned.is_empty() {
            return Ok(Outcome::ok(format!("The directory {name} is in the correct state")));
        }
        changes.extend(&planned);
        if self.dry {
            let mut comment = "The following files will be changed:\n".to_owned();
            for (path, changes) in &planned {
                comment.extend(
                    changes
                        .as_map()
                        .into_iter()
                        .flatten()
                        .map(|(key, value)| format!("{path}: {key} - {value}\n")),
                );
            }
            return Ok(Outcome::pending(comment).changing(changes));
        }
        if is_new {
            if !self.makedirs && !path.parent().is_some_and(Path::is_dir) {
                return Ok(Outcome::failed(format!("No directory to create {name} in")));
            }
            Access { mode: self.new_mode, ..self.access.clone() }.make_folders(path)?;
            return Ok(Outcome::ok("").changing(changes));
        }
        // Salt also reports the last change of each kind on its own.
        for (path, access, _) in entries.iter().rev().take(1).chain(&entries) {
            changes.extend(access.enforce(path)?);
        }
        let changes = if self.recurses("silent") {
            map! { "recursion" => "Changes silenced" }
        } else {
            changes
        };
        Ok(Outcome::ok(format!("Directory {name}{} updated", if self.children_only { "/*" } else { "" }))
            .changing(changes))
    }

    /// Deals with a file or a link that is where the folder should be. An outcome ends the state.
    fn clear(&self, path: &Path, changes: &mut Map) -> io::Result<Option<Outcome>> {
        let (name, kind) = (&self.name, if path.is_file() { "File" } else { "Symlink" });
        match &self.backupname {
            Some(backup) if !self.force && Path::new(backup).symlink_metadata().is_ok() => {
                return Ok(Some(Outcome::failed(format!(
                    "File exists where the backup target {backup} should go"
                ))));
            }
            Some(backup) if self.dry => {
                let changes = map! { "backup" => format!("{name} would be renamed to {backup}"), name => map! { "directory" => "new" } };
                return Ok(Some(
                    Outcome::pending(format!("{name} would be backed up and replaced with a new directory"))
                        .changing(changes),
                ));
            }
            Some(backup) => disk::remove(Path::new(backup)).and_then(|_| fs::rename(path, backup))?,
            None if self.force => {
                changes.insert(
                    "forced",
                    format!("{kind} {} forcibly replaced", if self.dry { "would be" } else { "was" }),
                );
                if !self.dry {
                    fs::remove_file(path)?;
                }
            }
            None => {
                return Ok(Some(Outcome::failed(format!(
                    "Specified location {name} exists and is a {}",
                    kind.to_lowercase()
                ))));
            }
        }
        Ok(None)
    }

    /// Whatever has the wrong owner or mode, the folder itself last. Links to folders are never walked.
    fn deviations(&self, root: &Path) -> io::Result<Vec<(PathBuf, Access, Map)>> {
        let mut found = Vec::new();
        let mut check = |path: PathBuf, access: Access| {
            let path = if self.follow_symlinks && path.exists() { disk::resolve(&path)? } else { path };
            let changes = access.changes(&path.symlink_metadata()?);
            found.extend((!changes.is_empty()).then_some((path, access, changes)));
            io::Result::Ok(())
        };
        let inherited = |mode: Option<Mode>| Access {
            user: self.access.user.clone().filter(|_| self.recurses("user")),
            group: self.access.group.clone().filter(|_| self.recurses("group")),
            mode: mode.filter(|_| self.recurses("mode")),
        };
        let mut pending = Vec::from_iter((!self.recurse.is_empty()).then(|| (root.to_owned(), 0)));
        while let Some((folder, depth)) = pending.pop() {
            let mut entries =
                fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            entries.sort_by_cached_key(|path| (path.is_dir(), path.clone()));
            for path in entries {
                let is_dir = path.is_dir();
                if is_dir && self.max_depth.is_some_and(|most| depth >= most) {
                    continue;
                }
                pending.extend((is_dir && !path.is_symlink()).then(|| (path.clone(), depth + 1)));
                if !self.recurses(if is_dir { "ignore_dirs" } else { "ignore_files" }) {
                    check(path, inherited(if is_dir { self.access.mode } else { self.file_mode }))?;
                }
            }
        }
        if !self.children_only {
            check(root.to_owned(), self.access.clone())?;
        }
        Ok(found)
    }
}

fn remove(path: &Path, dry: bool) -> io::Result<Outcome> {
    let name = path.display().to_string();
    let kind = match path.components().as_path().symlink_metadata() {
        _ if !path.is_absolute() => {
            return Ok(Outcome::failed(format!("Specified file {name} is not an absolute path")));
        }
        Ok(found) if found.is_dir() && path.canonicalize()?.parent().is_none() => {
            return Ok(Outcome::failed("Refusing to make \"/\" absent"));
        }
        Ok(found) if found.is_dir() => "Directory",
        Ok(_) => "File",
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
        Err(_) => return Ok(Outcome::ok(format!("File {name} is not present"))),
    };
    let outcome = match dry {
        true => Outcome::pending(format!("{kind} {name} is set for removal")),
        false => {
            disk::remove(path).map(|_| Outcome::ok(format!("Removed {} {name}", kind.to_lowercase())))?
        }
    };
    Ok(outcome.changing(map! { "removed" => name }))
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a folder on the proxy's machine. `recurse` lists which of user, group and mode apply to all beneath it.
    pub async fn directory(
        cx: &Context,
        name: &str,
        user: Option<Value>,
        group: Option<Value>,
        recurse: Option<Vec<String>>,
        max_depth: Option<usize>,
        dir_mode: Option<Mode>,
        file_mode: Option<Mode>,
        mode: Option<Mode>,
        #[default(false)] makedirs: bool,
        #[default(false)] follow_symlinks: bool,
        #[default(false)] force: bool,
        backupname: Option<String>,
        #[default(true)] allow_symlink: bool,
        #[default(false)] children_only: bool,
        umask: Option<Mode>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let name = disk::expand(name);
        let mode = dir_mode.or(mode);
        let folder = Folder {
            name: name.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(&name).into(),
            access: Access { user, group, mode },
            new_mode: mode.or(umask.map(|umask| Mode(0o777 & !umask.0))),
            file_mode: file_mode.or(mode),
            recurse: recurse.unwrap_or_default(),
            dry: is_dry(cx),
            max_depth,
            makedirs,
            follow_symlinks,
            force,
            backupname,
            allow_symlink,
            children_only,
        };
        Ok(caught(cx, "", disk::on(&name, move |_| folder.settle()).await)?.named(name))
    }

    /// Have nothing at this path of the proxy's machine. A folder is removed with all that it holds.
    pub async fn absent(cx: &Context, name: &str, _ignored: Kwargs) -> Result<Outcome> {
        let dry = is_dry(cx);
        Ok(caught(cx, "", disk::on(name, move |path| remove(path, dry)).await)?.named(disk::expand(name)))
    }

    /// Fail unless something is at this path of the proxy's machine.
    pub async fn exists(name: &str, _ignored: Kwargs) -> Result<Outcome> {
        let name = disk::expand(name);
        let outcome = match disk::on(&name, |path| Ok(path.exists())).await? {
            true => Outcome::ok(format!("Path {name} exists")),
            false => Outcome::failed(format!("Specified path {name} does not exist")),
        };
        Ok(outcome.named(name))
    }

    /// Fail if something is at this path of the proxy's machine.
    pub async fn missing(name: &str, _ignored: Kwargs) -> Result<Outcome> {
        let name = disk::expand(name);
        let outcome = match disk::on(&name, |path| Ok(path.exists())).await? {
            true => Outcome::failed(format!("Specified path {name} exists")),
            false => Outcome::ok(format!("Path {name} is missing")),
        };
        Ok(outcome.named(name))
    }
}
