//! The execution functions `file.*` that templates and conditions use.

use std::path::{Path, PathBuf};

use proxyhost_builtins::rendering::Template;
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, FromValue, Kwargs, Map, Rest, Result, Value, map};

use super::access::{Access, Mode, name_of};
use super::disk::{self, Accounts, Disk, Found, Ids, Stat};
use super::edit::document::take_turn;
use super::{diff, source};
use crate::place::{OnProxy, Place};

pub use module::functions;

/// A path with any `~` expanded, and the disk that it is on.
pub struct Spot {
    pub disk: Box<dyn Disk>,
    pub path: PathBuf,
}

impl Spot {
    async fn new(cx: &Context, place: Place, path: &str) -> Result<Self> {
        let disk = disk::at(cx, place);
        Ok(Self { path: disk.expand(path).await?.into(), disk })
    }

    pub async fn to_read(cx: &Context, path: &str, on_proxy: Option<OnProxy>) -> Result<Self> {
        Self::new(cx, Place::for_reading(cx, on_proxy)?, path).await
    }

    pub async fn to_change(cx: &Context, path: &str, on_proxy: Option<OnProxy>) -> Result<Self> {
        Self::new(cx, Place::choose(cx, on_proxy)?, path).await
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn absolute(self) -> Result<Self> {
        if !self.path.is_absolute() {
            return Err(Error::invocation(format!("File path must be absolute: {}", self.path.display())));
        }
        Ok(self)
    }

    async fn peek(&self) -> Result<Found> {
        self.disk.peek(&self.path).await
    }

    async fn stat(&self, follow_symlinks: bool) -> Result<Stat> {
        let found = self.disk.look(&self.path).await?;
        let stat = if follow_symlinks { found.followed } else { found.own };
        stat.ok_or_else(|| Error::execution(format!("Path not found: {}", self.path.display())))
    }

    async fn write(&self, bytes: &[u8], mode: Option<Mode>) -> Result<()> {
        let (path, found) = self.disk.resolve(&self.path).await?;
        Access { mode, ..Access::default() }.write(&*self.disk, &path, found.own, bytes).await.map(drop)
    }

    async fn make_folders(
        &self,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
    ) -> Result<()> {
        let access = Access::new(&*self.disk, user, group, mode).await?;
        if let Some(complaint) = access.unknown() {
            return Err(disk::fault(&self.path, complaint));
        }
        access.make_folders(&*self.disk, &self.path).await
    }
}

/// The file and the lines of a function that takes any number of those. Each line has its line break.
pub async fn lines_given(
    cx: &Context,
    path: &str,
    Rest(lines): Rest,
    kwargs: Kwargs,
) -> Result<(Spot, Vec<String>)> {
    let mut kwargs = kwargs.clean();
    let lines = kwargs.remove("args").map_or(Ok(lines), Vec::from_value)?;
    let spot = Spot::to_change(cx, path, kwargs.take("on_proxy")?).await?;
    Ok((spot, lines.iter().map(|line| format!("{line}\n")).collect()))
}

async fn put_lines(cx: &Context, path: &str, args: Rest, kwargs: Kwargs, keep: bool) -> Result<String> {
    let (spot, lines) = lines_given(cx, path, args, kwargs).await?;
    if keep {
        // An edit that has read the file already would lose these lines.
        let _turn = take_turn(cx, &*spot.disk, &spot.disk.resolve(&spot.path).await?.0).await?;
        spot.disk.append(&spot.path, lines.concat()).await?;
    } else {
        spot.write(lines.concat().as_bytes(), None).await?;
    }
    Ok(format!("Wrote {} lines to \"{}\"", lines.len(), spot.path.display()))
}

/// The number of an account, or Salt's empty text if there is none. No name means the proxy's own account.
async fn id_of(
    cx: &Context,
    among: Accounts,
    name: Option<String>,
    on_proxy: Option<OnProxy>,
) -> Result<Value> {
    let disk = disk::at(cx, Place::for_reading(cx, on_proxy)?);
    match (name, among) {
        (Some(name), _) => {
            Ok(disk.account(among, &name).await?.map_or("".into(), |account| account.id.into()))
        }
        (None, Accounts::Users) if disk.place() == Place::Proxy => Ok(nix::unistd::geteuid().as_raw().into()),
        (None, _) => Ok("".into()),
    }
}

/// Refuses arguments of Salt's that are named only so that nobody's lands on `on_proxy`.
fn refuse(arguments: Map) -> Result<()> {
    match arguments.iter().find(|(_, value)| !value.is_nil()) {
        Some((key, _)) => {
            Err(Error::invocation(format!("proxyhost does not support the argument '{key}' here")))
        }
        None => Ok(()),
    }
}

#[module(name = "file")]
mod module {
    use super::*;

    /// Whether a path is a file.
    ///
    /// Here and in the other functions, `on_proxy` chooses between the proxy's machine and a device that has files.
    pub async fn file_exists(cx: &Context, path: &str, on_proxy: Option<OnProxy>) -> Result<bool> {
        Ok(Spot::to_read(cx, path, on_proxy).await?.peek().await?.is_file())
    }

    /// Whether a path is a folder.
    pub async fn directory_exists(cx: &Context, path: &str, on_proxy: Option<OnProxy>) -> Result<bool> {
        Ok(Spot::to_read(cx, path, on_proxy).await?.peek().await?.is_dir())
    }

    /// Whether a path is a symbolic link.
    pub async fn is_link(cx: &Context, path: &str, on_proxy: Option<OnProxy>) -> Result<bool> {
        Ok(Spot::to_read(cx, path, on_proxy).await?.peek().await?.is_link())
    }

    /// The contents of a file.
    pub async fn read(
        cx: &Context,
        path: &str,
        #[default(false)] binary: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        let bytes = spot.disk.read(&spot.path).await?;
        if binary {
            return Ok(Value::Bytes(bytes));
        }
        let text = proxyhost_encoding::decode(&bytes)
            .map_err(|error| Error::execution(format!("cannot read {path}: {error}, or give binary=True")))?;
        Ok(text.replace("\r\n", "\n").into())
    }

    /// The names in a folder, after `.` and `..`.
    pub async fn readdir(cx: &Context, path: &str, on_proxy: Option<OnProxy>) -> Result<Vec<String>> {
        let spot = Spot::to_read(cx, path, on_proxy).await?.absolute()?;
        if !spot.peek().await?.is_dir() {
            return Err(Error::invocation(format!("A valid directory was not specified: {path}")));
        }
        let entries = spot.disk.list(&spot.path).await?;
        let names = entries.iter().map(|(name, _)| name.to_string_lossy().into_owned());
        Ok([".", ".."].map(String::from).into_iter().chain(names).collect())
    }

    /// The type, size, owner, mode and times of a path, and with `hash_type` its digest.
    pub async fn stats(
        cx: &Context,
        path: &str,
        hash_type: Option<String>,
        #[default(true)] follow_symlinks: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Map> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        let (found, Spot { disk, path }) = (spot.stat(follow_symlinks).await?, &spot);
        let target = if follow_symlinks {
            disk.real_path(path).await?
        } else if path.is_absolute() {
            path.components().collect()
        } else {
            disk.real_path(Path::new(".")).await?.join(path).components().collect()
        };
        let [atime, mtime, ctime] = found.times;
        let user = name_of(&**disk, Accounts::Users, found.uid).await?;
        let group = name_of(&**disk, Accounts::Groups, found.gid).await?;
        let mut stats = map! {
            "inode" => found.inode, "size" => found.size, "mode" => found.mode(),
            "uid" => found.uid, "user" => user, "gid" => found.gid, "group" => group,
            "atime" => atime, "mtime" => mtime, "ctime" => ctime,
            "type" => found.kind(), "target" => target.display().to_string(),
        };
        if let Some(form) = hash_type {
            stats.insert("sum", disk.digest(path, form).await?);
        }
        Ok(stats)
    }

    /// The mode of a path, such as `0644`.
    pub async fn get_mode(
        cx: &Context,
        path: &str,
        #[default(true)] follow_symlinks: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Mode> {
        Ok(Spot::to_read(cx, path, on_proxy).await?.stat(follow_symlinks).await?.mode())
    }

    /// The user who owns a path.
    pub async fn get_user(
        cx: &Context,
        path: &str,
        #[default(true)] follow_symlinks: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        name_of(&*spot.disk, Accounts::Users, spot.stat(follow_symlinks).await?.uid).await
    }

    /// The group that owns a path.
    pub async fn get_group(
        cx: &Context,
        path: &str,
        #[default(true)] follow_symlinks: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        name_of(&*spot.disk, Accounts::Groups, spot.stat(follow_symlinks).await?.gid).await
    }

    /// The number of a user, or an empty text if there is no such user.
    pub async fn user_to_uid(cx: &Context, user: Option<String>, on_proxy: Option<OnProxy>) -> Result<Value> {
        id_of(cx, Accounts::Users, user, on_proxy).await
    }

    /// The number of a group, or an empty text if there is no such group.
    pub async fn group_to_gid(
        cx: &Context,
        group: Option<String>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Value> {
        id_of(cx, Accounts::Groups, group, on_proxy).await
    }

    /// What a symbolic link says, or with `canonicalize` the real path that it leads to.
    pub async fn readlink(
        cx: &Context,
        path: &str,
        #[default(false)] canonicalize: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<String> {
        let spot = Spot::to_read(cx, path, on_proxy).await?.absolute()?;
        let target = match spot.peek().await?.link {
            Some(_) if canonicalize => spot.disk.real_path(&spot.path).await?,
            Some(target) => target,
            None => return Err(Error::invocation(format!("A valid link was not specified: {path}"))),
        };
        Ok(target.display().to_string())
    }

    /// Make a symbolic link at `path` that leads to `src`. `force` or `atomic` replaces a file or a link.
    pub async fn symlink(
        cx: &Context,
        src: &str,
        path: &str,
        #[default(false)] force: bool,
        #[default(false)] atomic: bool,
        #[default(true)] _follow_symlinks: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<bool> {
        let spot = Spot::to_change(cx, path, on_proxy).await?.absolute()?;
        let found = spot.disk.look(&spot.path).await?;
        match found.link {
            Some(target) if target == Path::new(src) => Ok(true),
            _ if force || atomic || found.own.is_none() => {
                spot.disk.check_no_loop(&spot.path, Path::new(src)).await?;
                spot.disk.link(&spot.path, Path::new(src)).await.map(|()| true)
            }
            Some(_) => Err(Error::execution(format!("Found existing symlink: {path}"))),
            None => Err(Error::execution(format!("Existing path is not a symlink: {path}"))),
        }
    }

    /// Set the mode of a path, and return it.
    pub async fn set_mode(cx: &Context, path: &str, mode: Mode, on_proxy: Option<OnProxy>) -> Result<Mode> {
        let spot = Spot::to_change(cx, path, on_proxy).await?;
        spot.disk.set_ids(&spot.path, Ids { mode: Some(mode), ..Ids::default() }).await.map(|()| mode)
    }

    /// The digest of a file, in hex.
    #[alias("get_sum")]
    pub async fn get_hash(
        cx: &Context,
        path: &str,
        #[default("sha256")] form: String,
        _chunk_size: Option<usize>,
        on_proxy: Option<OnProxy>,
    ) -> Result<String> {
        let spot = Spot::to_read(cx, path, on_proxy).await?;
        spot.disk.digest(&spot.path, form).await
    }

    /// A unified diff of two files, each a path or a salt:// URL.
    pub async fn get_diff(
        cx: &Context,
        file1: String,
        file2: String,
        #[default("base")] saltenv: &str,
        #[default(true)] show_filenames: bool,
        #[default(true)] show_changes: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<String> {
        let disk = disk::at(cx, Place::for_reading(cx, on_proxy)?);
        let old = source::first(cx, &*disk, file1.into(), saltenv).await?;
        let new = source::first(cx, &*disk, file2.into(), saltenv).await?;
        if !show_changes && old.bytes != new.bytes {
            return Ok("<show_changes=False>".into());
        }
        let names = if show_filenames { [&*old.url, &*new.url] } else { ["", ""] };
        Ok(diff::describe(&old.bytes, &new.bytes, names).await)
    }

    /// Render text as a template.
    pub async fn apply_template_on_contents(
        cx: &Context,
        contents: String,
        template: &str,
        context: Option<Map>,
        defaults: Option<Map>,
        #[default("base")] saltenv: String,
    ) -> Result<String> {
        let context = defaults.into_iter().chain(context).flatten().collect();
        source::render(
            cx,
            template,
            Template { name: "<contents>".into(), saltenv, text: contents, sls: None, context },
        )
        .await
    }

    /// What follows the last slash of a path.
    pub fn basename(path: &str) -> String {
        path.rsplit('/').next().unwrap_or_default().into()
    }

    /// What comes before the last slash of a path.
    pub fn dirname(path: &str) -> String {
        let head = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        Some(head.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(head).into()
    }

    /// Join the parts of a path. An absolute part starts it afresh.
    pub fn join(args: Rest) -> String {
        args.0.iter().map(Value::to_string).collect::<std::path::PathBuf>().display().to_string()
    }

    /// A path without `.`, `..` and doubled slashes. Links are not looked at.
    pub fn normpath(path: &str) -> String {
        let (root, mut parts) = (if path.starts_with('/') { "/" } else { "" }, Vec::new());
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match (part, parts.last()) {
                ("..", Some(last)) if *last != ".." => _ = parts.pop(),
                ("..", None) if root == "/" => {}
                _ => parts.push(part),
            }
        }
        if root.is_empty() && parts.is_empty() { ".".into() } else { format!("{root}{}", parts.join("/")) }
    }

    /// Make a folder, and those above it that are missing.
    pub async fn mkdir(
        cx: &Context,
        dir_path: &str,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
        on_proxy: Option<OnProxy>,
    ) -> Result<bool> {
        Spot::to_change(cx, dir_path, on_proxy).await?.make_folders(user, group, mode).await.map(|()| true)
    }

    /// Make the folders above a path.
    pub async fn makedirs(
        cx: &Context,
        path: &str,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
        on_proxy: Option<OnProxy>,
    ) -> Result<Option<String>> {
        let mut spot = Spot::to_change(cx, path, on_proxy).await?;
        spot.path = normpath(&dirname(&spot.path.to_string_lossy())).into();
        if spot.peek().await?.is_dir() {
            return Ok(Some(format!("Directory '{}' already exists", spot.path.display())));
        }
        spot.make_folders(user, group, mode).await.map(|()| None)
    }

    /// Remove a file, or a folder with all that it holds. False if there was nothing.
    pub async fn remove(
        cx: &Context,
        path: &str,
        on_proxy: Option<OnProxy>,
        _kwargs: Kwargs,
    ) -> Result<bool> {
        let spot = Spot::to_change(cx, path, on_proxy).await?.absolute()?;
        spot.disk.remove(&spot.path).await
    }

    /// Rename a file or a folder.
    pub async fn rename(cx: &Context, src: &str, dst: &str, on_proxy: Option<OnProxy>) -> Result<bool> {
        let Spot { disk, path } = Spot::to_change(cx, src, on_proxy).await?.absolute()?;
        disk.rename(&path, Path::new(&disk.expand(dst).await?)).await.map(|()| true)
    }

    /// Copy a file, with its mode. Both paths are in one place. `recurse` and `remove_existing` are not supported.
    pub async fn copy(
        cx: &Context,
        src: &str,
        dst: &str,
        #[default(false)] recurse: bool,
        #[default(false)] remove_existing: bool,
        on_proxy: Option<OnProxy>,
    ) -> Result<bool> {
        refuse(
            map! { "recurse" => recurse.then_some(true), "remove_existing" => remove_existing.then_some(true) },
        )?;
        let original = Spot::to_change(cx, src, on_proxy).await?.absolute()?;
        let (bytes, mode) = (original.disk.read(&original.path).await?, original.stat(true).await?.mode());
        Spot::to_change(cx, dst, on_proxy).await?.write(&bytes, Some(mode)).await.map(|()| true)
    }

    /// Make a file if there is none, and set its time to now. `atime` and `mtime` are not supported.
    pub async fn touch(
        cx: &Context,
        name: &str,
        atime: Option<Value>,
        mtime: Option<Value>,
        on_proxy: Option<OnProxy>,
    ) -> Result<bool> {
        refuse(map! { "atime" => atime, "mtime" => mtime })?;
        let spot = Spot::to_change(cx, name, on_proxy).await?;
        spot.disk.touch(&spot.path).await.map(|()| true)
    }

    /// Replace a file, in one step, with these lines. It takes the keyword `on_proxy`.
    pub async fn write(cx: &Context, path: &str, args: Rest, kwargs: Kwargs) -> Result<String> {
        put_lines(cx, path, args, kwargs, false).await
    }

    /// Add these lines to a file. It takes the keyword `on_proxy`.
    pub async fn append(cx: &Context, path: &str, args: Rest, kwargs: Kwargs) -> Result<String> {
        put_lines(cx, path, args, kwargs, true).await
    }
}
