//! The files of session logs. Any number of terminals may share one, and none holds a descriptor for it.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_os::fs::{DirBuilderExt, append_privately};

/// Past this size a file takes the name `NAME.1`, and a new one starts.
pub(super) const MAX_BYTES: u64 = 8 << 20;
/// Only a file that starts so is ever written to, so a slip in a path cannot destroy anything.
const FIRST_LINE: &str = "# proxyhost session log, format 1\n";

/// What a process remembers of each file that it has written to.
#[derive(Default)]
pub(crate) struct Files(Mutex<HashMap<PathBuf, Arc<Mutex<Known>>>>);

#[derive(Default)]
struct Known {
    /// Whose text the file ends in.
    speaker: Option<String>,
    has_failed: bool,
}

impl Files {
    /// Adds a terminal's text, under a heading if it is that of a new login or another device. It blocks.
    pub(super) fn add(&self, path: &Path, starts_afresh: bool, speaker: &str, is_login: bool, text: &str) {
        let known = self.0.lock().entry(path.into()).or_default().clone();
        let mut known = known.lock();
        let is_first = known.speaker.is_none();
        let written = open(path, starts_afresh && is_first, text.len()).and_then(|mut file| {
            let is_empty = file.metadata()?.len() == 0;
            let mut start = if is_empty { FIRST_LINE.to_owned() } else { String::new() };
            if is_empty || is_login || known.speaker.as_deref() != Some(speaker) {
                start += &format!("\n# {speaker}, {}\n", if is_login { "new login" } else { "continued" });
            }
            // In one write, since another process may be adding to the file too.
            file.write_all((start + text).as_bytes())
        });
        match &written {
            Ok(()) => known.speaker = Some(speaker.to_owned()),
            Err(_) if known.has_failed && !is_login => {}
            Err(error) => {
                tracing::warn!("{speaker}: cannot write the session_log {}: {error}", path.display())
            }
        }
        known.has_failed = written.is_err();
    }
}

/// Opens a log for adding `more` bytes.
fn open(path: &Path, starts_afresh: bool, more: usize) -> io::Result<File> {
    match size_of_log(path)? {
        Some(_) if starts_afresh => fs::remove_file(path)?,
        Some(size) if size + more as u64 > MAX_BYTES => {
            let older = path.with_added_extension("1");
            size_of_log(&older).map_err(|error| io::Error::other(format!("{}: {error}", older.display())))?;
            fs::rename(path, older)?;
        }
        Some(_) => {}
        None => DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?,
    }
    append_privately(path)
}

/// `None` if there is no such file. It is an error if there is anything else than a log of ours or an empty file.
fn size_of_log(path: &Path) -> io::Result<Option<u64>> {
    let found = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut start = Vec::new();
    File::open(path)?.take(FIRST_LINE.len() as u64).read_to_end(&mut start)?;
    if !start.is_empty() && start != FIRST_LINE.as_bytes() {
        return Err(io::Error::other("it holds something else; move that away, or name another file"));
    }
    Ok(Some(found.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_makes_way_for_a_new_one() {
        let folder = tempfile::tempdir().unwrap();
        let (files, path) = (Files::default(), folder.path().join("sw.log"));
        let third = "x".repeat(MAX_BYTES as usize / 3);
        for _ in 0..9 {
            files.add(&path, true, "sw1:22", false, &third);
        }
        let sizes: Vec<_> =
            folder.path().read_dir().unwrap().map(|it| it.unwrap().metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|size| *size <= MAX_BYTES), "{sizes:?}");
        assert_eq!(fs::read_to_string(path).unwrap(), format!("{FIRST_LINE}\n# sw1:22, continued\n{third}"));
    }
}
