//! The states for folders, and for what must or must not be there.

use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Kwargs, Map, Result, Value, map};

use super::access::{Access, Mode};
use super::disk::{Disk, Found, Stat};
use super::locate;
use crate::outcome::{Outcome, caught, is_dry};
use crate::place::OnProxy;

pub use states::functions;

const RECURSE: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

/// Something with the wrong owner or mode.
struct Deviation {
    path: PathBuf,
    found: Stat,
    wanted: Access,
}

struct Folder<'a> {
    disk: &'a dyn Disk,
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

impl Folder<'_> {
    fn recurses(&self, what: &str) -> bool {
        self.recurse.iter().any(|item| item == what)
    }

    fn complaint(&self) -> Option<String> {
        if !self.dry
            && let Some(unknown) = self.access.unknown()
        {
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

    async fn settle(&self) -> Result<Outcome> {
        let (name, path, mut changes) = (&self.name, Path::new(&self.name), Map::new());
        if let Some(complaint) = self.complaint() {
            return Ok(Outcome::failed(complaint));
        }
        let found = self.disk.look(path).await?;
        let in_the_way = found.is_file() || (found.is_link() && (self.force || !self.allow_symlink));
        if in_the_way && let Some(outcome) = self.clear(path, &found, &mut changes).await? {
            return Ok(outcome);
        }
        let is_new = in_the_way || !found.is_dir();
        let entries = if is_new { Vec::new() } else { self.deviations(path, found).await? };
        let mut planned: Map =
            entries.iter().map(|it| (it.path.display().to_string(), it.wanted.changes(&it.found))).collect();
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
            if !self.makedirs && !self.disk.look(path.parent().unwrap_or(path)).await?.is_dir() {
                return Ok(Outcome::failed(format!("No directory to create {name} in")));
            }
            self.access.with_mode(self.new_mode).make_folders(self.disk, path).await?;
            return Ok(Outcome::ok("").changing(changes));
        }
        // Salt also reports the last change of each kind on its own.
        let (others, last) = entries.split_at(entries.len().saturating_sub(1));
        for Deviation { path, found, wanted } in last.iter().chain(others) {
            changes.extend(wanted.enforce(self.disk, path, found).await?);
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
    async fn clear(&self, path: &Path, found: &Found, changes: &mut Map) -> Result<Option<Outcome>> {
        let (name, kind) = (&self.name, if found.is_file() { "File" } else { "Symlink" });
        match &self.backupname {
            Some(backup) if !self.force && self.disk.look(Path::new(backup)).await?.own.is_some() => {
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
            Some(backup) => {
                self.disk.remove(Path::new(backup)).await?;
                self.disk.rename(path, Path::new(backup)).await?;
            }
            None if self.force => {
                changes.insert(
                    "forced",
                    format!("{kind} {} forcibly replaced", if self.dry { "would be" } else { "was" }),
                );
                if !self.dry {
                    self.disk.delete(path).await?;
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
    async fn deviations(&self, root: &Path, at_root: Found) -> Result<Vec<Deviation>> {
        let inherited = |mode: Option<Mode>| Access {
            user: if self.recurses("user") { self.access.user.clone() } else { None },
            group: if self.recurses("group") { self.access.group.clone() } else { None },
            mode: if self.recurses("mode") { mode } else { None },
        };
        let mut deviations = Vec::new();
        let mut pending = if self.recurse.is_empty() { Vec::new() } else { vec![(root.to_owned(), 0)] };
        while let Some((folder, depth)) = pending.pop() {
            for (path, found) in self.entries(&folder).await? {
                let is_dir = found.is_dir();
                if is_dir && self.max_depth.is_some_and(|most| depth >= most) {
                    continue;
                }
                if is_dir && !found.is_link() {
                    pending.push((path.clone(), depth + 1));
                }
                if !self.recurses(if is_dir { "ignore_dirs" } else { "ignore_files" }) {
                    let wanted = inherited(if is_dir { self.access.mode } else { self.file_mode });
                    deviations.extend(self.deviation(path, found, wanted).await?);
                }
            }
        }
        if !self.children_only {
            deviations.extend(self.deviation(root.to_owned(), at_root, self.access.clone()).await?);
        }
        Ok(deviations)
    }

    /// What a folder holds, in order, with folders last.
    async fn entries(&self, folder: &Path) -> Result<Vec<(PathBuf, Found)>> {
        let mut entries = Vec::new();
        for (name, stat) in self.disk.list(folder).await? {
            let path = folder.join(name);
            let found = if stat.is_link() {
                self.disk.look(&path).await?
            } else {
                Found { own: Some(stat), followed: Some(stat), ..Found::default() }
            };
            entries.push((path, found));
        }
        entries.sort_by_cached_key(|(path, found)| (found.is_dir(), path.clone()));
        Ok(entries)
    }

    async fn deviation(
        &self,
        mut path: PathBuf,
        mut found: Found,
        wanted: Access,
    ) -> Result<Option<Deviation>> {
        if self.follow_symlinks && found.is_link() && found.followed.is_some() {
            (path, found) = self.disk.resolve(&path).await?;
        }
        let deviates = found.own.filter(|found| !wanted.changes(found).is_empty());
        Ok(deviates.map(|found| Deviation { path, found, wanted }))
    }
}

async fn remove(disk: &dyn Disk, name: &str, dry: bool) -> Result<Outcome> {
    // With a slash at its end, a link would stand for the folder behind it.
    let path = Path::new(name).components().as_path();
    if !path.is_absolute() {
        return Ok(Outcome::failed(format!("Specified file {name} is not an absolute path")));
    }
    let Some(found) = disk.look(path).await?.own else {
        return Ok(Outcome::ok(format!("File {name} is not present")));
    };
    if found.is_dir() && disk.is_root(path).await? {
        return Ok(Outcome::failed("Refusing to make \"/\" absent"));
    }
    let kind = if found.is_dir() { "Directory" } else { "File" };
    let outcome = if dry {
        Outcome::pending(format!("{kind} {name} is set for removal"))
    } else {
        disk.delete(path).await?;
        Outcome::ok(format!("Removed {} {name}", kind.to_lowercase()))
    };
    Ok(outcome.changing(map! { "removed" => name }))
}

/// The state that demands that a path exists, or else that it does not.
async fn expect(cx: &Context, name: &str, on_proxy: Option<OnProxy>, to_exist: bool) -> Result<Outcome> {
    let (disk, name) = locate(cx, name, on_proxy).await?;
    let outcome = match (disk.followed(Path::new(&name)).await?.is_some(), to_exist) {
        (true, true) => Outcome::ok(format!("Path {name} exists")),
        (false, true) => Outcome::failed(format!("Specified path {name} does not exist")),
        (true, false) => Outcome::failed(format!("Specified path {name} exists")),
        (false, false) => Outcome::ok(format!("Path {name} is missing")),
    };
    Ok(outcome.named(name))
}

#[module(name = "file")]
mod states {
    use super::*;

    /// Have a folder. `recurse` lists which of user, group and mode apply to all beneath it.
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
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let work = async {
            let (disk, name) = locate(cx, name, on_proxy).await?;
            let mode = dir_mode.or(mode);
            let folder = Folder {
                disk: &*disk,
                name: name.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(&name).into(),
                access: Access::new(&*disk, user, group, mode).await?,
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
            Ok(folder.settle().await?.named(name))
        };
        caught(cx, "", work.await)
    }

    /// Have nothing at this path. A folder is removed with all that it holds.
    pub async fn absent(
        cx: &Context,
        name: &str,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        let work = async {
            let (disk, name) = locate(cx, name, on_proxy).await?;
            Ok(remove(&*disk, &name, is_dry(cx)).await?.named(name))
        };
        caught(cx, "", work.await)
    }

    /// Fail unless something is at this path.
    pub async fn exists(
        cx: &Context,
        name: &str,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        caught(cx, "", expect(cx, name, on_proxy, true).await)
    }

    /// Fail if something is at this path.
    pub async fn missing(
        cx: &Context,
        name: &str,
        on_proxy: Option<OnProxy>,
        _ignored: Kwargs,
    ) -> Result<Outcome> {
        caught(cx, "", expect(cx, name, on_proxy, false).await)
    }
}
