//! What a path or URL in a function's arguments names.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_options as opt;
use proxyhost_render::config::{File, Files};
use proxyhost_types::{Error, Result};

use crate::{Context, MAX_FILE_BYTES, store};

pub enum Location {
    /// On the file server, at a confined path.
    Served {
        saltenv: String,
        path: String,
    },
    /// A `salt://` path that leads out of its environment, where no file can be.
    Outside,
    Local(PathBuf),
}

/// `path` without empty and `.` steps. `None` if it is absolute or has a `..`, which a master refuses too.
pub fn confined(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') || (cfg!(windows) && path.contains(['\\', ':'])) {
        return None;
    }
    let steps: Vec<_> = path.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    (!steps.contains(&"..")).then(|| steps.join("/"))
}

/// All that `input` yields, which must fit in memory.
pub fn read_all(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// `None` unless it is a regular file: reading a pipe or a device might never end.
pub async fn read_local(path: PathBuf) -> Result<Option<Vec<u8>>> {
    store::on_file(path, |path| path.is_file().then(|| read_all(fs::File::open(path)?)).transpose()).await
}

impl Context {
    /// The environment that was asked for, or else the option `saltenv`, or else `base`.
    pub fn choose_saltenv(&self, asked: Option<String>) -> Result<String> {
        let chosen =
            [asked, opt::SALTENV.read(&self.opts())?].into_iter().flatten().find(|name| !name.is_empty());
        let saltenv = chosen.unwrap_or_else(|| "base".to_owned());
        if confined(&saltenv).as_ref() != Some(&saltenv) {
            return Err(Error::invocation(format!("{saltenv:?} cannot be the name of an environment")));
        }
        Ok(saltenv)
    }

    /// A plugin only ever gets at the file server, which is what makes the reading functions safe for it.
    pub fn locate(&self, url: &str, saltenv: Option<String>) -> Result<Location> {
        if let Some(rest) = url.strip_prefix("salt://") {
            let (path, saltenv) = match rest.split_once("?saltenv=") {
                Some((path, named)) => (path, Some(named.to_owned())),
                None => (rest.split("?env=").next().unwrap_or(rest), saltenv),
            };
            let saltenv = self.choose_saltenv(saltenv)?;
            return Ok(confined(path).map_or(Location::Outside, |path| Location::Served { saltenv, path }));
        }
        if self.is_guest() {
            return Err(Error::denied(
                "a plugin may only name salt:// files; for local ones, grant it a folder under plugin_grants",
            ));
        }
        let path = url.strip_prefix("file://").unwrap_or(url);
        if Path::new(path).is_absolute() {
            return Ok(Location::Local(path.into()));
        }
        // The rest of a URL is left out, as it may hold a password.
        Err(Error::execution(match path.split_once("://") {
            Some((scheme, _)) => {
                format!("{scheme}:// sources are not supported; use salt:// or a local path")
            }
            None => format!("Path '{path}' is not absolute"),
        }))
    }
}

#[async_trait]
impl Files for Context {
    async fn read_url(&self, url: &str, saltenv: Option<String>) -> Result<Option<File>> {
        let (name, saltenv, bytes) = match self.locate(url, saltenv.clone())? {
            Location::Outside => return Ok(None),
            Location::Served { saltenv, path } => {
                let bytes = self.shared_file(&saltenv, &path).await?;
                (path, saltenv, bytes)
            }
            Location::Local(path) => {
                (url.to_owned(), self.choose_saltenv(saltenv)?, read_local(path).await?.map(Arc::from))
            }
        };
        Ok(bytes.map(|bytes| File { name, saltenv, bytes }))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_confined_path_only_descends() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let piece = |_| ["a", ".", "..", "/", "/", "\0", "é"][random.random_range(0..7)];
            let path: String = (0..8).map(piece).collect();
            let Some(clean) = confined(&path) else { continue };
            assert!(
                Path::new(&clean).components().all(|step| matches!(step, Component::Normal(_))),
                "{path:?}"
            );
            assert_eq!(confined(&clean), Some(clean));
        }
        assert_eq!(confined("b//./c/"), Some("b/c".to_owned()));
    }
}
