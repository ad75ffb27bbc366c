//! The control socket on Windows: a named pipe, whose name is in a file where the socket would be.
//!
//! The name is random, so nobody can take it first. A pipe's default access lets only its owner,
//! administrators and the system write to it, and so make a request.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use proxyhost_core::store;
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeServer, ServerOptions};

use super::owner::Lock;
use super::wire::Stream;
use crate::boot::Identity;

const PREFIX: &str = r"\\.\pipe\proxyhost-";
const ERROR_PIPE_BUSY: i32 = 231;

pub struct Listener {
    path: PathBuf,
    name: String,
    /// The instance that the next caller gets.
    next: NamedPipeServer,
    _lock: Lock,
}

impl Listener {
    pub fn bind(path: &Path, config: &Identity) -> Result<Self> {
        store::private_dir(path.parent().context("it has no folder")?)?;
        let lock = Lock::take(path, config)?;
        let name = format!("{PREFIX}{:032x}", rand::random::<u128>());
        let next = ServerOptions::new().first_pipe_instance(true).create(&name)?;
        store::write_private(path, name.as_bytes(), false)?;
        Ok(Self { path: path.to_owned(), name, next, _lock: lock })
    }

    pub async fn accept(&mut self) -> io::Result<Box<dyn Stream>> {
        let connected = self.next.connect().await;
        let pipe = std::mem::replace(&mut self.next, ServerOptions::new().create(&self.name)?);
        connected.map(|()| Box::new(pipe) as _)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

pub async fn connect(path: &Path) -> io::Result<Box<dyn Stream>> {
    let name = fs::read_to_string(path)?;
    if !name.strip_prefix(PREFIX).is_some_and(|rest| rest.chars().all(|digit| digit.is_ascii_hexdigit())) {
        return Err(io::Error::other("it does not hold the name of a pipe"));
    }
    for _ in 0..250 {
        match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {}
            opened => return Ok(Box::new(opened?)),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Err(io::ErrorKind::TimedOut.into())
}
