//! Gives a config its own copy of the files that earlier releases kept for all of a user's configs.
//!
//! The originals stay as they are, so it does not matter which config starts first, and a host of an earlier
//! release can go on running. A ledger notes each original as it was last seen.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use proxyhost_core::store;
use tracing::warn;

const LEDGER: &str = "inherited.json";
const MAX_LEDGER_BYTES: u64 = 256 << 20;
/// Deferred records stay in common.
const LEFT_OUT: &str = ".deferred";
/// Links are followed, and may lead in a circle.
const MAX_DEPTH: usize = 16;
const LOCK_WAIT: Duration = Duration::from_secs(600);

/// A file's time in nanoseconds, and its size.
type Stamp = (u64, u64);

pub struct Heir {
    seen: BTreeMap<String, Stamp>,
    has_news: bool,
    copied: usize,
}

impl Heir {
    /// Copies each first folder of `trees` to the second. The ledger is in `home`.
    pub fn inherit(home: &Path, trees: &[(PathBuf, PathBuf)]) -> Result<()> {
        let mut files = Vec::new();
        for (from, to) in trees {
            collect(from, to, 0, &mut files).with_context(|| format!("cannot read {}", from.display()))?;
        }
        if files.is_empty() {
            return Ok(());
        }
        let ledger = home.join(LEDGER);
        let _alone = lock(home).with_context(|| format!("cannot lock {}", home.display()))?;
        let seen = match read_ledger(&ledger) {
            Ok(seen) => seen,
            // A ledger is written after the copies. Making them again would bring back what this config has deleted.
            Err(error) => {
                let ledger = ledger.display();
                warn!(
                    "Ignoring {ledger}: {error}. Until it is removed, no file of an earlier release is copied"
                );
                return Ok(());
            }
        };
        let mut heir = Self { seen, has_news: false, copied: 0 };
        for (from, to) in &files {
            heir.take(from, to)
                .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
        }
        if heir.has_news {
            store::write_private(&ledger, &serde_json::to_vec(&heir.seen)?, true)
                .with_context(|| format!("cannot write {}", ledger.display()))?;
        }
        if heir.copied > 0 {
            let (count, home) = (heir.copied, home.display());
            warn!(
                "Copied {count} files that an earlier release kept for every config; this one's are in {home}"
            );
        }
        Ok(())
    }

    fn take(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let Some(now) = stamp(from)? else { return Ok(()) };
        let before = self.seen.insert(from.to_string_lossy().into_owned(), now);
        if before == Some(now) {
            return Ok(());
        }
        self.has_news = true;
        // The original is new, or an earlier release has changed it since. What this config has changed stays.
        if stamp(to)? == before {
            self.copied += 1;
            store::write_private(to, &fs::read(from)?, true)?;
            return File::options()
                .write(true)
                .open(to)?
                .set_modified(UNIX_EPOCH + Duration::from_nanos(now.0));
        }
        if from.ends_with("known_hosts") {
            add_pins(from, before.map_or(0, |(_, size)| size), to)?;
        }
        Ok(())
    }
}

/// Without a ledger, nothing that this config has is written over.
fn read_ledger(path: &Path) -> io::Result<BTreeMap<String, Stamp>> {
    match proxyhost_os::fs::read_saved(path, MAX_LEDGER_BYTES) {
        Ok(bytes) => Ok(serde_json::from_slice(&bytes)?),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeMap::new()),
        Err(error) => Err(error),
    }
}

/// Appends what has been added to `from` since it had the size `known`.
fn add_pins(from: &Path, known: u64, to: &Path) -> io::Result<()> {
    let all = fs::read(from)?;
    let (old, added) = all.split_at(usize::try_from(known).unwrap_or(usize::MAX).min(all.len()));
    let starts_a_line = old.last().is_none_or(|byte| *byte == b'\n');
    if added.is_empty() || !starts_a_line {
        return Ok(());
    }
    let mut file = File::options().create(true).append(true).open(to)?;
    file.write_all(&[b"\n", added].concat())?;
    file.sync_all()
}

fn collect(from: &Path, to: &Path, depth: usize, files: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
    if from.is_file() {
        files.push((from.to_owned(), to.to_owned()));
    } else if from.is_dir() && depth < MAX_DEPTH && !from.ends_with(LEFT_OUT) {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            collect(&from.join(&name), &to.join(&name), depth + 1, files)?;
        }
    }
    Ok(())
}

/// `None` if there is no such file.
fn stamp(path: &Path) -> io::Result<Option<Stamp>> {
    let found = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    let time = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(Some((u64::try_from(time.as_nanos()).unwrap_or(u64::MAX), found.len())))
}

/// Several hosts of one config may start at once.
fn lock(home: &Path) -> Result<File> {
    store::private_dir(home)?;
    let (file, start) = (File::create(home.join("inherited.lock"))?, Instant::now());
    // Some network file systems have no locks at all, which is no reason to stop.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if start.elapsed() > LOCK_WAIT {
            bail!("another process has been copying there for {} minutes", LOCK_WAIT.as_secs() / 60);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(file)
}
