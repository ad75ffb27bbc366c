//! What a path or URL in a `cp` function's arguments names.

use std::path::PathBuf;

use proxyhost_core::Context;
use proxyhost_core::location::{Location, read_local};
use proxyhost_types::{Error, Result};

use super::server::Server;

pub enum Source<'a> {
    /// On the file server, at a confined path.
    Served(Server<'a>, String),
    /// A `salt://` path that leads out of its environment, where no file can be.
    Outside,
    Local(PathBuf),
}

impl<'a> Source<'a> {
    pub fn parse(cx: &'a Context, url: &str, saltenv: Option<String>) -> Result<Self> {
        Ok(match cx.files().locate(url, saltenv)? {
            Location::Served { saltenv, path } => Self::Served(Server::new(cx, Some(saltenv))?, path),
            Location::Outside => Self::Outside,
            Location::Local(path) => Self::Local(path),
        })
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
        read_local(file).await
    }
}
