//! Text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use proxyhost_encoding::NotText;

/// The largest file or document that is read.
pub const MAX_BYTES: usize = 64 << 20;

/// Reads and [`decode`]s a file. The error names it.
pub fn read(path: &Path) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        let file = File::open(path)?;
        check_size(file.metadata()?.len())?;
        file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        decode(&bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES as u64, "it is larger than {} MiB", MAX_BYTES >> 20);
    Ok(())
}

/// The text of a file that a person wrote. Every line ending becomes `\n`.
pub fn decode(bytes: &[u8]) -> Result<String> {
    check_size(bytes.len() as u64)?;
    let text = proxyhost_encoding::decode(bytes)?;
    if let Some((before, _)) = text.split_once('\0') {
        bail!(NotText::after(before));
    }
    // DOS tools end a file with Ctrl-Z.
    Ok(text.trim_end_matches('\x1a').replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))
}
