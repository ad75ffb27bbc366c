//! The interface `files`. `cap-std` keeps each path inside its folder, symbolic links included.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use proxyhost_types::Error;

use super::State;
use super::network::apart;
use crate::Environment;
use crate::bindings::{Reply, shortened, wit};
use crate::limits::Limit;

impl wit::files::Host for State {
    async fn read(&mut self, folder: String, path: String) -> Reply<Vec<u8>> {
        let most = self.env.limits().reply;
        within(&*self.env, folder, path, false, move |dir, path| {
            refuse_special(dir, path)?;
            let mut bytes = Vec::new();
            let length = dir.open(path)?.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
            if length > most { Err(ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
        })
        .await
    }

    async fn write(&mut self, folder: String, path: String, data: Vec<u8>) -> Reply<()> {
        self.env.check_outgoing(None, &data)?;
        within(&*self.env, folder, path, true, move |dir, path| {
            let parent = path.parent().unwrap_or(path);
            dir.create_dir_all(parent)?;
            let draft = parent.join(format!(".draft-{:016x}", rand::random::<u64>()));
            let written = replace(dir, &draft, path, &data);
            written.inspect_err(|_| _ = dir.remove_file(&draft))
        })
        .await
    }

    async fn append(&mut self, folder: String, path: String, data: Vec<u8>) -> Reply<()> {
        self.env.check_outgoing(None, &data)?;
        within(&*self.env, folder, path, true, move |dir, path| {
            dir.create_dir_all(path.parent().unwrap_or(path))?;
            refuse_special(dir, path)?;
            dir.open_with(path, private().append(true).create(true))?.write_all(&data)
        })
        .await
    }

    async fn remove(&mut self, folder: String, path: String) -> Reply<()> {
        within(&*self.env, folder, path, true, |dir, path| dir.remove_file(path)).await
    }

    async fn entries(&mut self, folder: String, path: String) -> Reply<Vec<String>> {
        let mut room = self.env.limits().reply;
        within(&*self.env, folder, path, false, move |dir, path| {
            let mut names = Vec::new();
            for entry in dir.read_dir(Path::new(".").join(path))? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                room = room.checked_sub(name.len() + size_of::<String>()).ok_or(ErrorKind::FileTooLarge)?;
                names.push(name);
            }
            names.sort();
            Ok(names)
        })
        .await
    }
}

/// A new file is for its owner alone, since plugins store configs and returns.
fn private() -> OpenOptions {
    #[cfg_attr(windows, expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// A file that is replaced keeps its mode.
fn replace(dir: &Dir, draft: &Path, path: &Path, data: &[u8]) -> io::Result<()> {
    let mut file = dir.open_with(draft, private().write(true).create_new(true))?;
    file.write_all(data)?;
    if let Some(old) = dir.symlink_metadata(path).ok().filter(|old| old.is_file()) {
        file.set_permissions(old.permissions())?;
    }
    drop(file);
    dir.rename(draft, dir, path)
}

/// Opening a pipe would hold a thread for ever.
fn refuse_special(dir: &Dir, path: &Path) -> io::Result<()> {
    match dir.metadata(path) {
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => Ok(()),
    }
}

async fn within<T: Send + 'static>(
    env: &dyn Environment,
    folder: String,
    path: String,
    write: bool,
    work: impl FnOnce(&Dir, &Path) -> io::Result<T> + Send + 'static,
) -> Reply<T> {
    let root = env.folder(&folder, write)?.path;
    env.check_outgoing(None, path.as_bytes())?;
    let place = format!("{:?} in the folder '{folder}'", shortened(&path, 200));
    let owner = env.owner().to_owned();
    let in_folder = move || {
        let unusable = |error| io::Error::other(format!("the folder cannot be opened: {error}"));
        work(&Dir::open_ambient_dir(root, cap_std::ambient_authority()).map_err(unusable)?, Path::new(&path))
    };
    let explain = |error: io::Error| match (error.kind(), error.raw_os_error()) {
        (ErrorKind::FileTooLarge, None) => Limit::Reply.error(env).context(&place),
        (ErrorKind::PermissionDenied, None) => {
            Error::denied(format!("{} may not use {place}: it leads out of the folder", env.subject()))
        }
        _ => Error::execution(format!("{place}: {error}")),
    };
    let outcome = apart(async move { proxyhost_fair::blocking(&owner, in_folder).await }).await?;
    Ok(outcome.map_err(explain)?)
}
