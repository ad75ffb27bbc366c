//! Files on the proxy's machine.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use proxyhost_core::Context;
pub use proxyhost_core::location::read_all;
pub use proxyhost_core::store::on_file;
use proxyhost_options as opt;
use proxyhost_os::fs::{OpenOptionsExt, set_mode};
use proxyhost_types::{Error, Result};

/// On a device that runs its own commands, a path is easily taken for the device's. `cp` cannot reach those.
pub fn confirm_place(cx: &Context, on_proxy: Option<bool>) -> Result<()> {
    let is_meant = match on_proxy {
        Some(on_proxy) => on_proxy,
        None => {
            !cx.functions().is_from_plugin("cmd.run")
                || opt::FILE_STATES_ON_PROXY.read(&cx.opts())? == Some(true)
        }
    };
    if is_meant {
        return Ok(());
    }
    Err(Error::execution(
        "This acts on the proxy's machine, and not on the device. If that is meant, give on_proxy=True or set the \
         option file_states_on_proxy to True. For a file on the device, use the state file.managed or the function \
         file.read, with on_proxy=False",
    ))
}

/// Reading or writing anything else, such as a pipe or a device, might never end.
fn check_regular(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(file) if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => Ok(()),
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    check_regular(path)?;
    File::open(path)
}

/// In place, as Salt does, so that the file keeps its owner, mode and links.
pub fn write(path: &Path, bytes: &[u8], append: bool) -> io::Result<()> {
    check_regular(path)?;
    OpenOptions::new().create(true).write(true).append(append).truncate(!append).open(path)?.write_all(bytes)
}

/// As [`write`], but the file has its mode before it has the contents.
pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    check_regular(path)?;
    let mut file = OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(path)?;
    set_mode(path, mode & 0o777)?;
    file.write_all(bytes)?;
    // Writing clears the set-id bits.
    set_mode(path, mode)
}

/// Makes `path` a copy of `original`, and leaves it untouched if it already is.
pub fn update(path: &Path, original: &Path) -> io::Result<()> {
    // One at a time: a fleet may all name the same destination, and each copy is held in memory.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let bytes = read_all(open(original)?)?;
    if open(path).and_then(read_all).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    write(path, &bytes, false)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Every file under a folder, sorted. Links to folders are not followed.
pub fn walk(root: &Path) -> io::Result<Vec<PathBuf>> {
    const MAX_ENTRIES: usize = 1_000_000;
    if !root.is_dir() {
        return Ok(Vec::new());
    }
    let (mut folders, mut files) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { &mut folders } else { &mut files }.push(entry.path());
            if folders.len() + files.len() > MAX_ENTRIES {
                return Err(io::Error::other(format!("it holds more than {MAX_ENTRIES} files")));
            }
        }
    }
    files.retain(|path| path.is_file());
    files.sort();
    Ok(files)
}

/// `st_mode`.
#[cfg(unix)]
pub fn mode(path: &Path) -> Option<u32> {
    fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::mode(&file))
}

#[cfg(not(unix))]
pub fn mode(_path: &Path) -> Option<u32> {
    None
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
