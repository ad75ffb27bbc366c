//! Text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// The largest file or document that is read.
pub const MAX_BYTES: usize = 64 << 20;

/// Reads and [`decode`]s a file. The error names it.
pub fn read(path: &Path) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        decode(&bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// UTF-8 or UTF-16, with or without a byte order mark. Every line ending becomes `\n`.
pub fn decode(bytes: &[u8]) -> Result<String> {
    ensure!(bytes.len() <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    let text = match bytes {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("it is a workbook or an archive, not text; save it as CSV")
        }
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, _, _, ..] => utf16(bytes, u16::from_be_bytes)?,
        // A legacy code page is not guessed: a wrong guess would silently change a password.
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                bail!("line {} is not UTF-8; save the file as UTF-8", line_at(bytes, error.valid_up_to()))
            }
        },
    };
    if let Some(at) = text.find('\0') {
        bail!("line {} has a NUL character; this is not a text file", line_at(text.as_bytes(), at));
    }
    // DOS tools end a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    Ok(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.ok().filter(|_| odd.is_empty()).context("it is neither UTF-8 nor UTF-16; save the file as UTF-8")
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    bytes[..offset].split(|byte| *byte == b'\n').count()
}

/// A path that a file in `base` names: `~` is the home folder, and a relative one starts at `base`.
pub fn resolve_path(base: &Path, path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}
