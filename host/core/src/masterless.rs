//! Stands in for a master: files come from `file_roots`, and only engines hear events.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use cap_std::fs::Dir;
use proxyhost_options as opt;
use proxyhost_types::{Error, FromValue, Map, Result, Value};
use sha2::{Digest, Sha256};

use crate::location::read_all;
use crate::{FileHash, PillarQuery, Refusal, Upstream, store};

/// Deeper folders are not listed, which also ends a loop of links.
const MAX_FOLDER_DEPTH: usize = 32;

pub struct Masterless {
    roots: Vec<(String, Vec<PathBuf>)>,
}

impl Masterless {
    pub fn new(opts: &Map) -> Result<Self> {
        Self::serving(opts, opt::FILE_ROOTS)
    }

    /// Serves `pillar_roots`, in which `__env__` stands for the environment `wanted` if no other has its name.
    pub(crate) fn pillar_roots(opts: &Map, wanted: &str) -> Result<Self> {
        let mut served = Self::serving(opts, opt::PILLAR_ROOTS)?;
        let wildcard = served.roots.extract_if(.., |(name, _)| name == "__env__").last();
        // The name becomes part of a path.
        if let Some((_, folders)) =
            wildcard.filter(|_| !served.has_roots(wanted) && crate::opts::check_id(wanted).is_ok())
        {
            let fill = |folder: &PathBuf| folder.to_string_lossy().replace("__env__", wanted).into();
            served.roots.push((wanted.to_owned(), folders.iter().map(fill).collect()));
        }
        Ok(served)
    }

    pub(crate) fn has_roots(&self, saltenv: &str) -> bool {
        self.roots.iter().any(|(name, roots)| name == saltenv && !roots.is_empty())
    }

    /// A container's mount of a file that is missing leaves a folder by that name.
    pub(crate) async fn check_not_folder(&self, saltenv: &str, path: &str) -> Result<()> {
        self.with_roots(saltenv, path, |roots, path| {
            if roots.iter().any(|root| root.is_dir(path)) {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            Ok(())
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
    async fn with_roots<T: Send + 'static>(
        &self,
        saltenv: &str,
        path: &str,
        work: impl FnOnce(Vec<Dir>, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let roots: Vec<_> = self
            .roots
            .iter()
            .filter(|(name, _)| name == saltenv)
            .flat_map(|(_, roots)| roots.clone())
            .collect();
        let path = path.to_owned();
        let task = tokio::task::spawn_blocking(move || {
            let mut opened = Vec::new();
            for root in &roots {
                opened.extend(open_root(root).map_err(store::at(root))?);
            }
            work(opened, &path).map_err(|error| Error::execution(format!("salt://{path}: {error}")))
        });
        task.await.map_err(Error::exception)?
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
        let is_folder = match if_present(dir.metadata(&path)) {
            Ok(Some(metadata)) if metadata.is_dir() || metadata.is_file() => metadata.is_dir(),
            Ok(_) => continue,
            // A link that cannot be followed spoils no listing. Whoever asks for it is told why.
            Err(_) if dir.symlink_metadata(&path)?.is_symlink() => false,
            Err(error) => return Err(error),
        };
        if is_folder && path.matches('/').count() < MAX_FOLDER_DEPTH {
            walk(dir, &format!("{path}/"), prefix, found)?;
        } else if !is_folder && path.starts_with(prefix) {
            found.insert(path);
        }
    }
    Ok(())
}

#[async_trait]
impl Upstream for Masterless {
    fn is_remote(&self) -> bool {
        false
    }

    async fn join(&self, _id: &str, _opts: &Map) -> Result<(), Refusal> {
        Ok(())
    }

    fn leave(&self, _id: &str) {}

    async fn started(&self, _id: &str) {}

    /// Never asked: compiling `pillar_roots` takes the device's context.
    async fn pillar(&self, _id: &str, _grains: &Map, _query: &PillarQuery) -> Result<Map> {
        Ok(Map::new())
    }

    async fn post(&self, _id: &str, _command: &str, _fields: Map) -> Result<()> {
        Ok(())
    }

    async fn request(&self, _id: &str, command: &str, _fields: Map) -> Result<Value> {
        Err(Error::execution(format!("{command} needs a master, and this host has none")))
    }

    async fn file_envs(&self, _id: &str) -> Result<Vec<String>> {
        Ok(self.roots.iter().map(|(name, _)| name.clone()).collect())
    }

    async fn file_list(&self, _id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.with_roots(saltenv, prefix.trim_matches('/'), |roots, prefix| {
            let mut found = BTreeSet::new();
            roots.iter().try_for_each(|root| walk(root, "", prefix, &mut found))?;
            Ok(found.into_iter().collect())
        })
        .await
    }

    async fn file_hash(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<FileHash>> {
        let bytes = self.file(id, saltenv, path).await?;
        Ok(bytes
            .map(|bytes| FileHash { algorithm: "sha256".into(), hex: hex::encode(Sha256::digest(bytes)) }))
    }

    async fn file(&self, _id: &str, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.with_roots(saltenv, path, |roots, path| {
            let Some(root) = root_of(&roots, path)? else { return Ok(None) };
            read_all(root.open(path)?).map(Some)
        })
        .await
    }
}
