//! `file.*`, as states and as execution functions. Each works through a [`disk::Disk`]: the proxy's machine's, or
//! the device's.

mod access;
mod device;
mod diff;
mod directory;
mod disk;
mod functions;
mod local;
mod managed;
mod saved;
mod source;

use std::path::Path;

use proxyhost_core::{Builtin, Context};
use proxyhost_types::Result;

pub use functions::functions;

use crate::place::{OnProxy, Place};

pub fn states() -> Vec<Builtin> {
    managed::functions().into_iter().chain(directory::functions()).chain(saved::functions()).collect()
}

pub async fn exists(cx: &Context, place: Place, path: &str) -> Result<bool> {
    Ok(disk::at(cx, place).followed(Path::new(path)).await?.is_some())
}

/// The place that a state means, and its name there, with any `~` expanded.
async fn locate(
    cx: &Context,
    name: &str,
    on_proxy: Option<OnProxy>,
) -> Result<(Box<dyn disk::Disk>, String)> {
    let disk = disk::at(cx, Place::choose(cx, on_proxy)?);
    let name = disk.expand(name).await?;
    Ok((disk, name))
}
