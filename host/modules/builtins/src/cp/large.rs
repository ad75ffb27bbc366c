//! Files of the file server that are too large to hold in memory, such as the image of an OS.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};

use proxyhost_core::{Context, FileHash, store};
use proxyhost_os::stamp::Stamp;
use proxyhost_types::{Error, Result};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use super::disk::{self, on_file};
use super::server::{Server, make_room};
use crate::digest;

/// The copy as it was when it last had this hash.
type Checked = Option<(Stamp, String)>;

/// A lock for each copy in use. When a whole fleet asks for one image, one device fetches it and one hashes it.
static COPIES: LazyLock<Mutex<HashMap<PathBuf, Weak<Mutex<Checked>>>>> = LazyLock::new(Mutex::default);

async fn lock_of(copy: &Path) -> Arc<Mutex<Checked>> {
    let mut copies = COPIES.lock().await;
    copies.retain(|_, lock| lock.strong_count() > 0);
    let lock = copies.get(copy).and_then(Weak::upgrade).unwrap_or_default();
    copies.insert(copy.into(), Arc::downgrade(&lock));
    lock
}

/// Where a served file of any size is on this machine, once it has been fetched if need be. `None` if there is none.
pub async fn locate(cx: &Context, server: &Server<'_>, path: &str) -> Result<Option<PathBuf>> {
    if let Some(original) = cx.upstream().file_in_place(&server.saltenv, path).await? {
        return Ok(Some(original));
    }
    let Some(hash) = server.hash(path).await? else { return Ok(None) };
    let copy = server.cache_path(path)?;
    let lock = lock_of(&copy).await;
    let mut checked = lock.lock().await;
    let stamp = |copy: &Path| Ok(copy.metadata().ok().as_ref().and_then(Stamp::of));
    let now = on_file(copy.clone(), stamp).await?.map(|stamp| (stamp, hash.hex.clone()));
    if now.is_none() || *checked != now {
        if has_hash(&copy, &hash).await != Ok(true) {
            fetch(cx, server, path, &hash).await?;
        }
        *checked = on_file(copy.clone(), stamp).await?.map(|stamp| (stamp, hash.hex));
    }
    Ok(Some(copy))
}

async fn has_hash(file: &Path, hash: &FileHash) -> Result<bool> {
    let algorithm = hash.algorithm.clone();
    let found = on_file(file.into(), move |file| Ok(digest::hex(&algorithm, disk::open(file)?))).await??;
    Ok(found == hash.hex)
}

async fn fetch(cx: &Context, server: &Server<'_>, path: &str, hash: &FileHash) -> Result<()> {
    let (root, copy) = (server.cache_path("")?, server.cache_path(path)?);
    let start = move |copy: &Path| {
        make_room(&root, copy)?;
        store::private_dir(disk::folder_of(copy))?;
        NamedTempFile::new_in(disk::folder_of(copy))
    };
    let (mut draft, mut offset) = (on_file(copy.clone(), start).await?, 0);
    loop {
        let part = cx.upstream().file_part(cx.id(), &server.saltenv, path, offset).await?;
        if part.is_empty() {
            break;
        }
        offset += part.len() as u64;
        draft = on_file(copy.clone(), move |_| draft.write_all(&part).map(|()| draft)).await?;
    }
    if !has_hash(draft.path(), hash).await? {
        return Err(Error::execution(format!(
            "salt://{path} does not match its hash; it may be changing on the master"
        )));
    }
    on_file(copy, |copy| draft.persist(copy).map(drop).map_err(|failure| failure.error)).await
}
