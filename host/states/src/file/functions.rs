//! The execution functions `file.*` that templates and conditions use.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use proxyhost_builtins::digest;
use proxyhost_builtins::rendering::Template;
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, FromValue, Kwargs, Map, Rest, Result, Value, map};

use super::disk::{self, Access, Mode, on};
use super::{diff, source};

pub use module::functions;

async fn metadata(path: &str, follow_symlinks: bool) -> Result<fs::Metadata> {
    let read =
        move |path: &Path| Ok(if follow_symlinks { path.metadata() } else { path.symlink_metadata() }.ok());
    on(path, read).await?.ok_or_else(|| Error::execution(format!("Path not found: {}", disk::expand(path))))
}

fn absolute(path: &str) -> Result<&str> {
    match disk::expand(path) {
        full if full.starts_with('/') => Ok(path),
        full => Err(Error::invocation(format!("File path must be absolute: {full}"))),
    }
}

async fn put_lines(path: &str, Rest(lines): Rest, Kwargs(mut kwargs): Kwargs, keep: bool) -> Result<String> {
    let lines = kwargs.remove("args").map_or(Ok(lines), Vec::from_value)?;
    let (count, text) = (lines.len(), lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    on(path, move |path| {
        if !keep {
            return Access::default().write(&disk::resolve(path)?, text.as_bytes()).map(drop);
        }
        // In one appending write, since many devices may be adding to one file.
        let (old, mut last) = (disk::open(path)?, *b"\n");
        if let Some(end) = old.metadata()?.len().checked_sub(1) {
            std::os::unix::fs::FileExt::read_exact_at(&old, &mut last, end)?;
        }
        let text = if &last == b"\n" { text } else { format!("\n{text}") };
        std::io::Write::write_all(&mut fs::OpenOptions::new().append(true).open(path)?, text.as_bytes())
    })
    .await?;
    Ok(format!("Wrote {count} lines to \"{}\"", disk::expand(path)))
}

#[module(name = "file")]
mod module {
    use super::*;

    /// Whether a path of the proxy's machine is a file. No `file.*` function acts on the device.
    pub async fn file_exists(path: &str) -> Result<bool> {
        on(path, |path| Ok(path.is_file())).await
    }

    /// Whether a path is a folder.
    pub async fn directory_exists(path: &str) -> Result<bool> {
        on(path, |path| Ok(path.is_dir())).await
    }

    /// Whether a path is a symbolic link.
    pub async fn is_link(path: &str) -> Result<bool> {
        on(path, |path| Ok(path.is_symlink())).await
    }

    /// The contents of a file.
    pub async fn read(path: &str, #[default(false)] binary: bool) -> Result<Value> {
        let bytes = on(path, disk::read).await?;
        if binary {
            return Ok(Value::Bytes(bytes));
        }
        let text = proxyhost_encoding::decode(&bytes)
            .map_err(|error| Error::execution(format!("cannot read {path}: {error}, or give binary=True")))?;
        Ok(text.replace("\r\n", "\n").into())
    }

    /// The names in a folder, after `.` and `..`.
    pub async fn readdir(path: &str) -> Result<Vec<String>> {
        if !directory_exists(absolute(path)?).await? {
            return Err(Error::invocation(format!("A valid directory was not specified: {path}")));
        }
        on(path, |path| {
            let names =
                fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            [".", ".."].map(|name| Ok(name.to_owned())).into_iter().chain(names).collect()
        })
        .await
    }

    /// The type, size, owner, mode and times of a path, and with `hash_type` its digest.
    pub async fn stats(
        path: &str,
        hash_type: Option<String>,
        #[default(true)] follow_symlinks: bool,
    ) -> Result<Map> {
        let found = metadata(path, follow_symlinks).await?;
        let kind = found.file_type();
        let kinds = [
            (kind.is_dir(), "dir"),
            (kind.is_symlink(), "link"),
            (kind.is_char_device(), "char"),
            (kind.is_block_device(), "block"),
            (kind.is_fifo(), "pipe"),
            (kind.is_socket(), "socket"),
        ];
        let time = |seconds: i64, nanoseconds: i64| seconds as f64 + nanoseconds as f64 / 1e9;
        let target = on(
            path,
            move |path| if follow_symlinks { path.canonicalize() } else { std::path::absolute(path) },
        )
        .await?;
        let mut stats = map! {
            "inode" => found.ino(), "size" => found.size(), "mode" => Mode::of(&found),
            "uid" => found.uid(), "user" => disk::user_name(found.uid()),
            "gid" => found.gid(), "group" => disk::group_name(found.gid()),
            "atime" => time(found.atime(), found.atime_nsec()),
            "mtime" => time(found.mtime(), found.mtime_nsec()),
            "ctime" => time(found.ctime(), found.ctime_nsec()),
            "type" => kinds.into_iter().find(|(is, _)| *is).map_or("file", |(_, name)| name),
            "target" => target.display().to_string(),
        };
        if let Some(form) = hash_type {
            stats.insert("sum", get_hash(path, form).await?);
        }
        Ok(stats)
    }

    /// The mode of a path, such as `0644`.
    pub async fn get_mode(path: &str, #[default(true)] follow_symlinks: bool) -> Result<Mode> {
        Ok(Mode::of(&metadata(path, follow_symlinks).await?))
    }

    /// The user who owns a path.
    pub async fn get_user(path: &str, #[default(true)] follow_symlinks: bool) -> Result<Value> {
        Ok(disk::user_name(metadata(path, follow_symlinks).await?.uid()))
    }

    /// The group that owns a path.
    pub async fn get_group(path: &str, #[default(true)] follow_symlinks: bool) -> Result<Value> {
        Ok(disk::group_name(metadata(path, follow_symlinks).await?.gid()))
    }

    /// Set the mode of a path, and return it.
    pub async fn set_mode(path: &str, mode: Mode) -> Result<Mode> {
        on(path, move |path| mode.set(path).map(|()| mode)).await
    }

    /// The digest of a file, in hex.
    #[alias("get_sum")]
    pub async fn get_hash(path: &str, #[default("sha256")] form: String) -> Result<String> {
        let file = on(path, disk::open).await?;
        disk::blocking(move || digest::hex(&form, file)).await
    }

    /// A unified diff of two files, each a local path or a salt:// URL.
    pub async fn get_diff(
        cx: &Context,
        file1: String,
        file2: String,
        #[default("base")] saltenv: &str,
        #[default(true)] show_filenames: bool,
        #[default(true)] show_changes: bool,
    ) -> Result<String> {
        let (old, new) = (
            source::first(cx, file1.into(), saltenv).await?,
            source::first(cx, file2.into(), saltenv).await?,
        );
        if !show_changes && old.bytes != new.bytes {
            return Ok("<show_changes=False>".into());
        }
        disk::blocking(move || {
            Ok(diff::describe(
                &old.bytes,
                &new.bytes,
                if show_filenames { [&old.url, &new.url] } else { ["", ""] },
            ))
        })
        .await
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
        dir_path: &str,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
    ) -> Result<bool> {
        let access = Access { user, group, mode };
        on(dir_path, move |path| match access.unknown() {
            Some(complaint) => Err(std::io::Error::other(complaint)),
            None => access.make_folders(path).map(|()| true),
        })
        .await
    }

    /// Make the folders above a path.
    pub async fn makedirs(
        path: &str,
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
    ) -> Result<Option<String>> {
        let folder = normpath(&dirname(&disk::expand(path)));
        if directory_exists(&folder).await? {
            return Ok(Some(format!("Directory '{folder}' already exists")));
        }
        mkdir(&folder, user, group, mode).await.map(|_| None)
    }

    /// Remove a file, or a folder with all that it holds. False if there was nothing.
    pub async fn remove(path: &str, _kwargs: Kwargs) -> Result<bool> {
        on(absolute(path)?, disk::remove).await
    }

    /// Rename a file or a folder.
    pub async fn rename(src: &str, dst: &str) -> Result<bool> {
        let dst = disk::expand(dst);
        on(absolute(src)?, |src| fs::rename(src, dst).map(|()| true)).await
    }

    /// Copy a file, with its mode.
    pub async fn copy(src: &str, dst: &str) -> Result<bool> {
        let (bytes, mode) = (on(absolute(src)?, disk::read).await?, get_mode(src, true).await?);
        on(dst, move |dst| {
            Access { mode: Some(mode), ..Access::default() }.write(&disk::resolve(dst)?, &bytes).map(|_| true)
        })
        .await
    }

    /// Make a file if there is none, and set its time to now.
    pub async fn touch(name: &str) -> Result<bool> {
        on(name, |path| {
            let file = if path.is_dir() {
                fs::File::open(path)
            } else if path.exists() {
                disk::open(path)
            } else {
                fs::File::create_new(path)
            };
            file?.set_modified(std::time::SystemTime::now()).map(|()| true)
        })
        .await
    }

    /// Replace a file, in one step, with these lines.
    pub async fn write(path: &str, args: Rest, kwargs: Kwargs) -> Result<String> {
        put_lines(path, args, kwargs, false).await
    }

    /// Add these lines to a file.
    pub async fn append(path: &str, args: Rest, kwargs: Kwargs) -> Result<String> {
        put_lines(path, args, kwargs, true).await
    }
}
