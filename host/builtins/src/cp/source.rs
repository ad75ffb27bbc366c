//! What a path or URL in a `cp` function's arguments names.

use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_types::{Error, Result};

use super::disk::{self, on_file};
use super::server::{Server, confined};

pub enum Source<'a> {
    /// On the file server, at a confined path.
    Served(Server<'a>, String),
    /// A `salt://` path that leads out of its environment, where no file can be.
    Outside,
    Local(PathBuf),
}

impl<'a> Source<'a> {
    /// A plugin only ever gets at the file server, which is what makes the reading functions safe for it.
    pub fn parse(cx: &'a Context, url: &str, saltenv: Option<String>) -> Result<Self> {
        if let Some(rest) = url.strip_prefix("salt://") {
            let (path, saltenv) = match rest.split_once("?saltenv=") {
                Some((path, named)) => (path, Some(named.to_owned())),
                None => (rest.split("?env=").next().unwrap_or(rest), saltenv),
            };
            let server = Server::new(cx, saltenv)?;
            return Ok(confined(path).map_or(Self::Outside, |path| Self::Served(server, path)));
        }
        if cx.is_guest() {
            return Err(Error::denied(
                "a plugin may only name salt:// files; for local ones, grant it a folder under plugin_grants",
            ));
        }
        let path = url.strip_prefix("file://").unwrap_or(url);
        if Path::new(path).is_absolute() {
            return Ok(Self::Local(path.into()));
        }
        // The rest of a URL is left out, as it may hold a password.
        Err(Error::execution(match path.split_once("://") {
            Some((scheme, _)) => {
                format!("{scheme}:// sources are not supported; use salt:// or a local path")
            }
            None => format!("Path '{path}' is not absolute"),
        }))
    }

    /// For the functions that take nothing but `salt://`.
    pub fn served(self) -> Result<Option<(Server<'a>, String)>> {
        match self {
            Self::Served(server, path) => Ok(Some((server, path))),
            Self::Outside => Ok(None),
            Self::Local(path) => Err(Error::execution(format!("Unsupported path: {}", path.display()))),
        }
    }

    /// Where the file is on this machine, once it has been fetched if need be.
    pub async fn cache(&self) -> Result<Option<PathBuf>> {
        match self {
            Self::Served(server, path) => server.cache(path).await,
            Self::Outside => Ok(None),
            Self::Local(path) => Ok(Some(path.clone())),
        }
    }

    /// `None` if there is no such file. A plugin's reading leaves nothing on the disk.
    pub async fn read(&self, cx: &Context) -> Result<Option<Vec<u8>>> {
        if let Self::Served(server, path) = self
            && cx.is_guest()
        {
            return server.read(path).await;
        }
        let Some(file) = self.cache().await? else { return Ok(None) };
        on_file(file, |file| file.is_file().then(|| disk::read_all(disk::open(file)?)).transpose()).await
    }
}
