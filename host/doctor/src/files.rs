//! Finds the files under a set of roots, and reads them.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proxyhost_format::paths;
use proxyhost_matcher::glob;

use crate::report::{Level, Place, Report};

const MAX_ENTRIES: usize = 500_000;
/// Also the renderer's limit.
const MAX_TEXT_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    /// Its path under its root, with `/` between the parts.
    pub name: String,
}

impl File {
    /// The `NAME` of a file under `_NAME/`, and the rest of its path.
    pub fn form(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix('_')?.split_once('/')
    }

    pub fn at(&self, line: impl Into<Option<usize>>) -> Place {
        Place::new(&self.path, line)
    }

    pub fn text(&self, report: &mut Report) -> Option<String> {
        self.decoded(report, proxyhost_format::text::decode)
    }

    pub fn decoded(&self, report: &mut Report, decode: impl Fn(&[u8]) -> Result<String>) -> Option<String> {
        report.files_read += 1;
        let (why, remedy) = match read(&self.path, MAX_TEXT_BYTES).map(|bytes| decode(&bytes)) {
            Ok(Ok(text)) => return Some(text),
            Ok(Err(why)) => (why.to_string(), "Save it as UTF-8 text."),
            Err(why) if why.kind() == io::ErrorKind::FileTooLarge => (why.to_string(), "Split it."),
            Err(why) => (why.to_string(), UNREADABLE),
        };
        report.add(Level::Blocker, &self.at(None), ("file", ""), format!("It cannot be read: {why}"), remedy);
        None
    }
}

const UNREADABLE: &str = "Run doctor as a user who can read it, or leave it out with --skip.";

pub fn read(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if fs::File::open(path)?.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        let why = format!("it is larger than {} MiB", most >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

/// The folders that a root of Salt's stands for: it may hold globs, and `__env__`.
pub fn expand(root: &str) -> Vec<PathBuf> {
    let found = paths::find(Path::new(""), &root.replace("__env__", "*"));
    found.into_iter().flatten().filter(|path| path.is_dir()).collect()
}

/// Every regular file that is not hidden. Links are followed, as Salt's file server does, each folder once.
pub fn list(
    roots: &[PathBuf],
    others: &[PathBuf],
    skip: &[String],
    report: &mut Report,
) -> Result<Vec<File>> {
    let identity = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    // A root inside another is read as a root.
    let mut seen: HashSet<_> = others.iter().map(identity).collect();
    let mut own = HashSet::new();
    let roots = roots.iter().filter(|root| own.insert(identity(root)));
    let mut folders: Vec<_> = roots.map(|root| (root.clone(), String::new())).collect();
    seen.extend(own);
    let (mut files, mut count) = (Vec::new(), 0);
    while let Some((folder, prefix)) = folders.pop() {
        let mut entries = match folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Ok(entries) => entries,
            Err(why) => {
                let problem = format!("It cannot be read: {why}");
                report.add(Level::Blocker, &Place::new(&folder, None), ("file", ""), problem, UNREADABLE);
                continue;
            }
        };
        count += entries.len();
        ensure!(count <= MAX_ENTRIES, "{}: the roots hold more than {MAX_ENTRIES} files", folder.display());
        entries.sort_by_key(|entry| (entry.path().is_symlink(), entry.file_name()));
        for entry in entries {
            let (path, base) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let name = format!("{prefix}{base}");
            if base.starts_with('.') || skip.iter().any(|pattern| glob(pattern.trim_end_matches('/'), &name))
            {
                continue;
            }
            if path.is_file() {
                files.push(File { path, name });
            } else if path.is_dir() && seen.insert(identity(&path)) {
                folders.push((path, name + "/"));
            }
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// The files that are directly in a folder and not hidden, if it is there.
pub fn in_folder(folder: &Path) -> Vec<File> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named =
        entries.map(|it| File { path: it.path(), name: it.file_name().to_string_lossy().into_owned() });
    let mut files: Vec<_> = named.filter(|it| it.path.is_file() && !it.name.starts_with('.')).collect();
    files.sort_by(|a, b| a.name.cmp(&b.name));
    files
}
