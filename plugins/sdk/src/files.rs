//! Files on the proxy's machine, inside folders that `needs(folders(...))` asks for and the operator grants.

use proxyhost_types::Result;

use crate::bindings::host;

pub fn read(folder: &str, path: &str) -> Result<Vec<u8>> {
    Ok(host::files::read(folder, path)?)
}

/// Replaces the file whole, and makes any directories that lead to it.
pub fn write(folder: &str, path: &str, data: impl AsRef<[u8]>) -> Result<()> {
    Ok(host::files::write(folder, path, data.as_ref())?)
}

/// Adds to the end of a file in one write, and makes the file if need be.
pub fn append(folder: &str, path: &str, data: impl AsRef<[u8]>) -> Result<()> {
    Ok(host::files::append(folder, path, data.as_ref())?)
}

pub fn remove(folder: &str, path: &str) -> Result<()> {
    Ok(host::files::remove(folder, path)?)
}

/// The names in a directory, sorted. The empty path is the folder itself.
pub fn entries(folder: &str, path: &str) -> Result<Vec<String>> {
    Ok(host::files::entries(folder, path)?)
}
