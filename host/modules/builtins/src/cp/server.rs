//! One environment of the file server, and its copies in the cache.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use proxyhost_core::location::confined;
use proxyhost_core::{Context, FileHash, store};
use proxyhost_options as opt;
use proxyhost_types::{Error, Result, Value};
use tokio::sync::Mutex;

use super::disk::{self, on_file};
use crate::digest;

/// Under `cachedir`, as in Salt.
const CACHED: &str = "files";
pub const CACHED_LOCAL: &str = "localfiles";

/// Chosen by destination. When a whole fleet asks for one file, one device fetches it and the rest find it there.
static DOWNLOADS: [Mutex<()>; 8] = [const { Mutex::const_new(()) }; 8];

pub fn cache_folder(cx: &Context, name: &str) -> Result<PathBuf> {
    // Pillar can be merged into a device's options, but it does not move the process's files.
    Ok(opt::CACHEDIR.read(cx.process().opts())?.join(name))
}

pub async fn clear_cache(cx: &Context) -> Result<()> {
    for name in [CACHED, CACHED_LOCAL] {
        // Other devices may be clearing or filling it at the same time.
        let remove = |folder: &Path| match std::fs::remove_dir_all(folder) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => {
                Ok(())
            }
            other => other,
        };
        on_file(cache_folder(cx, name)?, remove).await?;
    }
    Ok(())
}

pub struct Server<'a> {
    cx: &'a Context,
    pub saltenv: String,
}

impl<'a> Server<'a> {
    pub fn new(cx: &'a Context, saltenv: Option<String>) -> Result<Self> {
        Ok(Self { cx, saltenv: cx.files().choose_saltenv(saltenv)? })
    }

    /// Where this environment's copy of a confined path is kept.
    pub fn cache_path(&self, path: &str) -> Result<PathBuf> {
        Ok(cache_folder(self.cx, CACHED)?.join(&self.saltenv).join(path))
    }

    /// As in Salt, the prefix `net/` also finds `network.txt`.
    pub async fn files(&self, prefix: &str) -> Result<Vec<String>> {
        self.cx.upstream().file_list(self.cx.id(), &self.saltenv, prefix.trim_matches('/')).await
    }

    /// With no master, the folders that hold files.
    pub async fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.cx.upstream().folder_list(self.cx.id(), &self.saltenv, prefix).await
    }

    /// The files inside a folder, at any depth. Each is safe to join to a local path.
    pub async fn files_in(&self, folder: &str) -> Result<Vec<String>> {
        inside(folder, self.files(folder).await?)
    }

    /// As [`Server::files_in`], for empty folders. Only a master lists those.
    pub async fn empty_folders_in(&self, folder: &str) -> Result<Vec<String>> {
        inside(folder, self.cx.upstream().empty_folder_list(self.cx.id(), &self.saltenv, folder).await?)
    }

    pub async fn symlinks(&self, prefix: &str) -> Result<Value> {
        self.cx.upstream().symlink_list(self.cx.id(), &self.saltenv, prefix).await
    }

    pub async fn mode(&self, path: &str) -> Result<Option<u32>> {
        self.cx.upstream().file_mode(self.cx.id(), &self.saltenv, path).await
    }

    pub async fn hash(&self, path: &str) -> Result<Option<FileHash>> {
        self.cx.upstream().file_hash(self.cx.id(), &self.saltenv, path).await
    }

    pub async fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.cx.upstream().file(self.cx.id(), &self.saltenv, path).await
    }

    /// Brings the cached copy up to date. `None` if the server has no such file.
    pub async fn cache(&self, path: &str) -> Result<Option<PathBuf>> {
        let Some(hash) = self.hash(path).await? else { return Ok(None) };
        let copy = self.cache_path(path)?;
        let turn = BuildHasherDefault::<DefaultHasher>::default().hash_one(&copy) as usize % DOWNLOADS.len();
        let _turn = DOWNLOADS[turn].lock().await;
        let current = move |copy: &Path| Ok(digest::hex(&hash.algorithm, disk::open(copy)?) == Ok(hash.hex));
        if on_file(copy.clone(), current).await != Ok(true) {
            let Some(bytes) = self.read(path).await? else { return Ok(None) };
            let root = self.cache_path("")?;
            on_file(copy.clone(), move |copy| {
                make_room(&root, copy)?;
                store::write_private(copy, &bytes, false)
            })
            .await?;
        }
        Ok(Some(copy))
    }
}

/// What was a folder on the server may have become a file, and the other way round.
pub(super) fn make_room(root: &Path, copy: &Path) -> std::io::Result<()> {
    if copy.is_dir() {
        return std::fs::remove_dir_all(copy);
    }
    let mut folders = copy.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    folders.find(|folder| folder.is_file()).map_or(Ok(()), std::fs::remove_file)
}

fn inside(folder: &str, mut paths: Vec<String>) -> Result<Vec<String>> {
    paths.retain(|path| {
        folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
    });
    paths.retain(|path| path != ".");
    match paths.iter().find(|path| confined(path).as_ref() != Some(path)) {
        Some(path) => Err(Error::execution(format!(
            "the file server lists {path:?}, which is not a plain relative path"
        ))),
        None => Ok(paths),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_that_leaves_its_folder_is_refused() {
        let listed = |folder, path: &str| inside(folder, vec!["network".to_owned(), path.to_owned()]);
        assert_eq!(listed("net", "net/a"), Ok(vec!["net/a".to_owned()]));
        for (folder, path) in [("net", "net/../../x"), ("net", "net/../x"), ("net", "net//x"), ("", "/etc/x")]
        {
            assert!(listed(folder, path).is_err(), "{path}");
        }
    }
}
