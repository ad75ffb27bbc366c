//! Finds plugin files, and notices when they change.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::claims::{Claim, claims};
use super::loaded::Origin;
use crate::config::Form;
use crate::runtime::Source;

const MAX_PLUGIN_BYTES: u64 = 128 << 20;
pub const MAX_PYTHON_BYTES: u64 = 4 << 20;
/// The file in `plugins_dir` that runs Python modules, and is no plugin itself.
pub const PYTHON_RUNTIME: &str = "python-runtime.wasm";

/// A plugin's file, as it was when it was looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct File {
    pub slot: String,
    /// `None` for a file that is loose in `plugins_dir`.
    pub form: Option<Form>,
    pub name: String,
    /// The file's name without its ending. That of a Python package is `NAME.__init__`.
    pub stem: String,
    pub is_python: bool,
    pub origin: Origin,
    pub place: String,
    pub path: PathBuf,
    /// Of the file and of its signature.
    stamps: [Option<Stamp>; 2],
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode's number and time of change, since `cp -p` and `rsync` keep the other two.
    inode: (u64, i64, i64),
}

fn stamp(path: &Path) -> Option<Stamp> {
    let found = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    let inode = {
        use std::os::unix::fs::MetadataExt;
        (found.ino(), found.ctime(), found.ctime_nsec())
    };
    #[cfg(not(unix))]
    let inode = (0, 0, 0);
    Some(Stamp { length: found.len(), modified: found.modified().ok(), inode })
}

pub(super) fn signature_path(path: &Path) -> PathBuf {
    path.with_added_extension("sig")
}

fn stamps(path: &Path) -> [Option<Stamp>; 2] {
    [stamp(path), stamp(&signature_path(path))]
}

/// The stem of a plugin's file name, and whether it is Python. Hidden files are other programs' half-made copies.
pub(super) fn stem(file_name: &str, form: Option<Form>) -> Option<(&str, bool)> {
    if file_name.starts_with('.') {
        return None;
    }
    let (stem, extension) = file_name.rsplit_once('.')?;
    match extension.to_ascii_lowercase().as_str() {
        "wasm" => Some((stem, false)),
        "py" if form.is_none_or(Form::may_be_python) => Some((stem, true)),
        _ => None,
    }
}

/// An error means that the folder is there but cannot be read, which must not look like an empty one.
fn scan(folder: &Path, form: Option<Form>, origin: Origin) -> io::Result<Vec<File>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let path = entry?.path();
        let Some((stem, is_python)) = path.file_name().and_then(|name| stem(name.to_str()?, form)) else {
            continue;
        };
        let name = if is_python { stem.strip_suffix(".__init__").unwrap_or(stem) } else { stem }.to_owned();
        let place = match (origin, form) {
            (Origin::Synced, Some(form)) if is_python => {
                format!("salt://_{form}/{}.py", stem.replace('.', "/"))
            }
            (Origin::Synced, Some(form)) => format!("salt://_{form}/{stem}.wasm"),
            _ => path.display().to_string(),
        };
        let (slot, stem) = (slot(form, &name), stem.to_owned());
        let stamps = stamps(&path);
        if stamps[0].is_some() {
            files.push(File { slot, form, name, stem, is_python, origin, place, stamps, path });
        }
    }
    files.sort_by(File::order);
    Ok(files)
}

pub(super) fn dropped(folder: &Path) -> io::Result<Vec<File>> {
    let mut files = scan(folder, None, Origin::Folder)?;
    for form in Form::ALL.into_iter().filter(|form| form.may_be_python()) {
        let found = scan(&folder.join(format!("_{form}")), Some(form), Origin::Folder)?;
        files.extend(found.into_iter().filter(|file| file.is_python));
    }
    files.sort_by(File::order);
    Ok(files)
}

/// The slot of a synced plugin. A driver shares it with a dropped file of the same name, and wins.
pub(super) fn slot(form: Option<Form>, name: &str) -> String {
    match form {
        None | Some(Form::Proxy) => name.to_owned(),
        Some(form) => format!("{form}.{name}"),
    }
}

pub(super) fn synced(root: &Path, form: Form) -> io::Result<Vec<File>> {
    scan(&root.join(form.as_str()), Some(form), Origin::Synced)
}

impl File {
    /// Of two files with one name, the WASM one comes first, and so is used.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.rank().cmp(&other.rank())
    }

    fn rank(&self) -> (&str, Option<&str>, &Path) {
        let python_form = if self.is_python { Some(self.form.map_or("", Form::as_str)) } else { None };
        (&self.stem, python_form, &self.path)
    }

    pub fn claims(&self, bytes: &[u8]) -> Vec<Claim> {
        claims(self.form, &self.name, self.is_python, bytes)
    }

    pub fn is_runtime(&self) -> bool {
        self.origin == Origin::Folder && self.path.ends_with(PYTHON_RUNTIME)
    }

    /// Salt's loader, too, passes over private files and those inside a package.
    pub fn is_plugin(&self) -> bool {
        if !self.is_python {
            return !self.is_runtime();
        }
        self.form != Some(Form::Utils) && !self.name.starts_with('_') && !self.name.contains('.')
    }

    /// Reads it, and makes sure that it has not changed since it was looked at.
    pub fn read(&self) -> io::Result<Source> {
        let read = |path: &Path, most: u64| {
            let mut bytes = Vec::new();
            if fs::File::open(path)?.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
                return Err(io::Error::other(format!("it is larger than {} MiB", most >> 20)));
            }
            Ok(bytes)
        };
        let bytes = read(&self.path, if self.is_python { MAX_PYTHON_BYTES } else { MAX_PLUGIN_BYTES })?;
        let signature =
            self.stamps[1].as_ref().map(|_| read(&signature_path(&self.path), 1 << 20)).transpose()?;
        if stamps(&self.path) != self.stamps {
            return Err(io::Error::other("it is still being written"));
        }
        Ok(Source::new(&self.name, bytes, signature))
    }
}
