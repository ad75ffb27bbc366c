//! The folders of `file_roots` or `pillar_roots`, by environment. Nothing outside them can be read.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use proxyhost_core::location::read_all;
use proxyhost_options as opt;
use proxyhost_os::stamp::Stamp;
use proxyhost_types::{Error, FromValue, Map, Result, Value};
use sha2::{Digest, Sha256};

use crate::snapshot::Snapshots;

/// Deeper folders are not listed, which also ends a loop of links.
pub const MAX_FOLDER_DEPTH: usize = 32;
/// A smaller file is read sooner than its snapshot is found.
const LARGE_FILE: u64 = 8 << 10;

static CONTENTS: Snapshots<[u8]> = Snapshots::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
}

pub struct Roots {
    roots: Vec<(String, Vec<PathBuf>)>,
}

impl Roots {
    pub fn of_files(opts: &Map) -> Result<Self> {
        Self::serving(opts, opt::FILE_ROOTS)
    }

    /// Serves `pillar_roots`, in which `__env__` stands for the environment `wanted` if no other has its name.
    pub fn of_pillar(opts: &Map, wanted: &str) -> Result<Self> {
        let mut served = Self::serving(opts, opt::PILLAR_ROOTS)?;
        let wildcard = served.roots.extract_if(.., |(name, _)| name == "__env__").last();
        // The name becomes part of a path.
        if let Some((_, folders)) = wildcard
            && !served.has_roots(wanted)
            && proxyhost_core::opts::check_id(wanted).is_ok()
        {
            let fill = |folder: &PathBuf| folder.to_string_lossy().replace("__env__", wanted).into();
            served.roots.push((wanted.to_owned(), folders.iter().map(fill).collect()));
        }
        Ok(served)
    }

    pub fn has_roots(&self, saltenv: &str) -> bool {
        self.roots.iter().any(|(name, roots)| name == saltenv && !roots.is_empty())
    }

    /// A container's mount of a file that is missing leaves a folder by that name.
    pub async fn check_not_folder(&self, saltenv: &str, path: &str) -> Result<()> {
        self.with_roots(saltenv, path, |roots, path| {
            if roots.iter().any(|root| root.is_dir(path)) {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            Ok(())
        })
        .await
    }

    pub fn envs(&self) -> Vec<String> {
        self.roots.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The paths of the files that start with `prefix`, sorted.
    pub async fn list(&self, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.with_roots(saltenv, prefix.trim_matches('/'), |roots, prefix| {
            let mut found = BTreeSet::new();
            for root in &roots {
                walk(root, "", prefix, &mut found)?;
            }
            Ok(found.into_iter().collect())
        })
        .await
    }

    /// `None` if there is no such file.
    pub async fn read(&self, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.with_roots(saltenv, path, |roots, path| {
            let Some(root) = root_of(&roots, path)? else { return Ok(None) };
            read_all(root.open(path)?).map(Some)
        })
        .await
    }

    /// The hash of a file of any size, in hex.
    pub async fn sha256(&self, saltenv: &str, path: &str) -> Result<Option<String>> {
        self.with_roots(saltenv, path, |roots, path| {
            let Some(root) = root_of(&roots, path)? else { return Ok(None) };
            let (mut file, mut digest, mut block) = (root.open(path)?, Sha256::new(), [0; 16 << 10]);
            while let count @ 1.. = file.read(&mut block)? {
                digest.update(&block[..count]);
            }
            Ok(Some(hex::encode(digest.finalize())))
        })
        .await
    }

    /// Where a file is on this machine. No link leads out of its root.
    pub async fn locate(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let folders = self.folders_of(saltenv);
        self.with_roots(saltenv, path, move |_, path| {
            for folder in folders {
                if root_of(open_root(&folder)?.as_slice(), path)?.is_some() {
                    return Ok(Some(folder.join(path)));
                }
            }
            Ok(None)
        })
        .await
    }

    fn folders_of(&self, saltenv: &str) -> Vec<PathBuf> {
        self.roots.iter().filter(|(name, _)| name == saltenv).flat_map(|(_, roots)| roots.clone()).collect()
    }

    /// As [`Self::read`], for a file that every device may ask for.
    pub async fn read_shared(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        self.with_roots(saltenv, path, |roots, path| {
            let Some(root) = root_of(&roots, path)? else { return Ok(None) };
            let file = root.open(path)?.into_std();
            let metadata = file.metadata()?;
            if metadata.len() < LARGE_FILE {
                return Ok(Some(read_all(file)?.into()));
            }
            let stamp = Stamp::of(&metadata);
            let snapshot = CONTENTS.cell((path.to_owned(), stamp));
            let read = || {
                let bytes = read_all(file)?;
                CONTENTS.charge(&snapshot, bytes.len());
                Ok(bytes.into())
            };
            snapshot.get(stamp, read).map(Some)
        })
        .await
    }

    fn serving(opts: &Map, option: opt::Opt<Map>) -> Result<Self> {
        let env = |(name, folders): (Value, Value)| {
            let folders = Vec::<String>::from_value(folders);
            let folders = folders.map_err(|error| Error::invocation(format!("{option}:{name} {error}")))?;
            Ok((name.to_string(), folders.into_iter().map(PathBuf::from).collect()))
        };
        Ok(Self { roots: option.read(opts)?.into_iter().map(env).collect::<Result<_>>()? })
    }

    /// Runs `work` on an environment's roots. Through cap-std, no path or link can lead out of them.
    pub async fn with_roots<T: Send + 'static>(
        &self,
        saltenv: &str,
        path: &str,
        work: impl FnOnce(Vec<Dir>, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let roots = self.folders_of(saltenv);
        let path = path.to_owned();
        let folder = roots.first().map(|root| root.display().to_string()).unwrap_or_default();
        let task = proxyhost_fair::blocking(&folder, move || {
            let mut opened = Vec::new();
            for root in &roots {
                let failed = |error| Error::execution(format!("{}: {error}", root.display()));
                opened.extend(open_root(root).map_err(failed)?);
            }
            work(opened, &path).map_err(|error| Error::execution(format!("salt://{path}: {error}")))
        });
        task.await?
    }
}

/// `None` if nothing has that name. A plain file there, or a link to nothing, is not an empty tree.
fn open_root(root: &Path) -> io::Result<Option<Dir>> {
    // With a slash at its end, a path stands for what its link leads to.
    if if_present(root.components().as_path().symlink_metadata())?.is_none() {
        return Ok(None);
    }
    Dir::open_ambient_dir(root, cap_std::ambient_authority()).map(Some)
}

/// Only "no such file" means that there is none. Any other failure would make a file read as empty.
fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether a path, by its own words, names something outside the roots.
fn leads_out(path: &str) -> bool {
    let mut depth = 0_usize;
    for part in Path::new(path).components() {
        match part {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => return true,
        }
    }
    false
}

/// The first root that has this file.
fn root_of<'a>(roots: &'a [Dir], path: &str) -> io::Result<Option<&'a Dir>> {
    if path.contains('\0') || leads_out(path) {
        return Ok(None);
    }
    for root in roots {
        if if_present(root.metadata(path))?.is_some_and(|metadata| metadata.is_file()) {
            return Ok(Some(root));
        }
    }
    Ok(None)
}

fn walk(dir: &Dir, folder: &str, prefix: &str, found: &mut BTreeSet<String>) -> io::Result<()> {
    for entry in dir.read_dir(if folder.is_empty() { "." } else { folder })? {
        let Ok(name) = entry?.file_name().into_string() else { continue };
        let path = format!("{folder}{name}");
        if !(path.starts_with(prefix) || prefix.starts_with(&path)) {
            continue;
        }
        match kind_of(dir, &path)? {
            Some(Kind::Folder) if path.matches('/').count() < MAX_FOLDER_DEPTH => {
                walk(dir, &format!("{path}/"), prefix, found)?;
            }
            Some(Kind::File) if path.starts_with(prefix) => _ = found.insert(path),
            _ => {}
        }
    }
    Ok(())
}

/// What a listing takes a path for, if anything.
pub fn kind_of(dir: &Dir, path: &str) -> io::Result<Option<Kind>> {
    match if_present(dir.metadata(path)) {
        Ok(Some(metadata)) if metadata.is_dir() => Ok(Some(Kind::Folder)),
        Ok(Some(metadata)) if metadata.is_file() => Ok(Some(Kind::File)),
        Ok(_) => Ok(None),
        // A link that cannot be followed spoils no listing. Whoever asks for it is told why.
        Err(_) if dir.symlink_metadata(path)?.is_symlink() => Ok(Some(Kind::File)),
        Err(error) => Err(error),
    }
}
