//! The queue's files: numbered segments of records, each of which is marked in place once it is sent.
//!
//! ```text
//! segment = "proxyhost-queue 1\n" record*
//! record  = state ("W" waiting, "S" settled), length (u32, big-endian), SHA-256 of body (first 8 bytes), body
//! ```

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use proxyhost_os::fs::{DirBuilderExt, FileExt, OpenOptionsExt, read_saved, sync_folder};
use sha2::{Digest, Sha256};

const MAGIC: &[u8] = b"proxyhost-queue 1\n";
const HEADER: usize = 13;
/// A segment is larger than it should be by its last record, or because the queue's limit was higher at the time.
const MAX_EXCESS: u64 = 512 << 20;
const WAITING: u8 = b'W';
const SETTLED: u8 = b'S';

struct Segment {
    file: File,
    path: PathBuf,
    usage: Arc<AtomicU64>,
    fill: Mutex<Fill>,
}

#[derive(Default)]
struct Fill {
    size: u64,
    waiting: usize,
}

/// Where a waiting record's body is.
#[derive(Clone)]
pub(crate) struct Place {
    segment: Arc<Segment>,
    offset: u64,
    length: usize,
}

impl Place {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut body = vec![0; self.length];
        self.segment.file.read_exact_at(&mut body, self.offset + HEADER as u64)?;
        Ok(body)
    }

    /// Call once. Failing here costs only a repeat after a restart, so it is not reported.
    pub fn settle(&self) {
        _ = self.segment.file.write_all_at(&[SETTLED], self.offset);
        self.segment.release();
    }
}

impl Segment {
    fn release(&self) {
        let mut fill = self.fill.lock();
        fill.waiting -= 1;
        if fill.waiting == 0 {
            _ = fs::remove_file(&self.path);
            self.usage.fetch_sub(fill.size, Ordering::Relaxed);
        }
    }
}

pub(crate) struct Spool {
    dir: PathBuf,
    segment_size: u64,
    next_number: u64,
    current: Option<Arc<Segment>>,
    unsynced: Vec<Arc<Segment>>,
    usage: Arc<AtomicU64>,
    _lock: File,
}

fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o600);
    options
}

fn checksum(body: &[u8]) -> [u8; 8] {
    let digest = Sha256::digest(body);
    std::array::from_fn(|index| digest[index])
}

impl Spool {
    /// Takes the folder, and shows `found` each waiting record, oldest first. `None` is a damaged one.
    pub fn open(dir: &Path, max_bytes: u64, mut found: impl FnMut(Option<(Place, &[u8])>)) -> Result<Self> {
        let unusable = || format!("cannot use the return queue {}", dir.display());
        DirBuilder::new().recursive(true).mode(0o700).create(dir).with_context(unusable)?;
        let lock = owner_only().create(true).open(dir.join("lock")).with_context(unusable)?;
        // Some network file systems have no locks at all, which is no reason to stop.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("{}: another proxyhost is running with this id and cachedir", unusable());
        }
        let mut numbered = Vec::new();
        for entry in fs::read_dir(dir).with_context(unusable)? {
            let path = entry.with_context(unusable)?.path();
            let number: Option<u64> =
                path.file_name().and_then(|name| name.to_str()?.strip_suffix(".queue")?.parse().ok());
            if let Some(number) = number {
                numbered.push((number, path));
            }
        }
        numbered.sort();
        let spool = Self {
            dir: dir.to_owned(),
            // Space comes back a whole segment at a time.
            segment_size: max_bytes / 64,
            next_number: numbered.last().map_or(1, |(number, _)| number.saturating_add(1)),
            current: None,
            unsynced: Vec::new(),
            usage: Arc::default(),
            _lock: lock,
        };
        for (_, path) in numbered {
            if let Err(error) = spool.load(&path, &mut found) {
                tracing::error!("Left {} alone: {error}", path.display());
            }
        }
        Ok(spool)
    }

    fn segment(&self, file: File, path: PathBuf, size: u64) -> Arc<Segment> {
        self.usage.fetch_add(size, Ordering::Relaxed);
        // The caller holds the one claim, and releases it.
        Arc::new(Segment {
            file,
            path,
            usage: self.usage.clone(),
            fill: Mutex::new(Fill { size, waiting: 1 }),
        })
    }

    fn load(&self, path: &Path, found: &mut impl FnMut(Option<(Place, &[u8])>)) -> Result<()> {
        let bytes = read_saved(path, self.segment_size.saturating_add(MAX_EXCESS))?;
        let file = owner_only().open(path)?;
        if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(&bytes) {
            bail!("it is not a queue file of version 1");
        }
        let segment = self.segment(file, path.to_owned(), bytes.len() as u64);
        let (mut offset, mut in_step) = (MAGIC.len(), true);
        while offset < bytes.len() {
            // Past damage any byte may pass for a header, so the limit keeps the hashing in bounds.
            let Some((state, body)) = record(&bytes[offset..], if in_step { usize::MAX } else { 1 << 20 })
            else {
                if std::mem::replace(&mut in_step, false) {
                    tracing::error!("{} is damaged at byte {offset}; the rest of it is kept", path.display());
                    found(None);
                }
                offset += 1;
                continue;
            };
            if state == WAITING {
                segment.fill.lock().waiting += 1;
                found(Some((
                    Place { segment: segment.clone(), offset: offset as u64, length: body.len() },
                    body,
                )));
            }
            (offset, in_step) = (offset + HEADER + body.len(), true);
        }
        segment.release();
        Ok(())
    }

    /// The size of the files.
    pub fn usage(&self) -> u64 {
        self.usage.load(Ordering::Relaxed)
    }

    /// The most that appending a body of this length adds to the files.
    pub fn cost(length: usize) -> u64 {
        (MAGIC.len() + HEADER + length) as u64
    }

    /// Claims room in the newest segment, unless it is full or has been emptied and removed.
    fn claim(&mut self) -> io::Result<Arc<Segment>> {
        if let Some(segment) = &self.current {
            let mut fill = segment.fill.lock();
            if fill.waiting > 0 && fill.size < self.segment_size {
                fill.waiting += 1;
                return Ok(segment.clone());
            }
        }
        let path = self.dir.join(format!("{:010}.queue", self.next_number));
        self.next_number = self.next_number.wrapping_add(1);
        // `saltutil.clear_cache` may have removed the folder.
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
        let file = owner_only().create_new(true).open(&path)?;
        Ok(self.current.insert(self.segment(file, path, 0)).clone())
    }

    pub fn append(&mut self, body: &[u8]) -> io::Result<Place> {
        let length = u32::try_from(body.len()).map_err(io::Error::other)?.to_be_bytes();
        let segment = self.claim()?;
        let end = segment.fill.lock().size;
        let magic = if end == 0 { MAGIC } else { b"" };
        let bytes = [magic, &[WAITING], &length, &checksum(body), body].concat();
        if let Err(error) = segment.file.write_all_at(&bytes, end) {
            _ = segment.file.set_len(end);
            segment.release();
            return Err(error);
        }
        segment.fill.lock().size += bytes.len() as u64;
        self.usage.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        if !self.unsynced.last().is_some_and(|last| Arc::ptr_eq(last, &segment)) {
            self.unsynced.push(segment.clone());
        }
        Ok(Place { segment, offset: end + magic.len() as u64, length: body.len() })
    }

    /// Makes what was appended survive a power cut as well.
    pub fn sync(&mut self) -> io::Result<()> {
        if self.unsynced.is_empty() {
            return Ok(());
        }
        self.unsynced.drain(..).try_for_each(|segment| segment.file.sync_data())?;
        sync_folder(&self.dir)
    }
}

fn record(bytes: &[u8], max_length: usize) -> Option<(u8, &[u8])> {
    let (&[state @ (WAITING | SETTLED), a, b, c, d, ref sum @ ..], rest) =
        bytes.split_first_chunk::<HEADER>()?
    else {
        return None;
    };
    let body =
        rest.get(..u32::from_be_bytes([a, b, c, d]) as usize).filter(|body| body.len() <= max_length)?;
    if checksum(body) == *sum { Some((state, body)) } else { None }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// The waiting bodies, with "?" for damage.
    fn reopen(dir: &Path) -> Vec<String> {
        let mut bodies = Vec::new();
        let text = |(_, body): (Place, &[u8])| String::from_utf8_lossy(body).into_owned();
        Spool::open(dir, 1 << 20, |found| bodies.push(found.map_or("?".into(), text))).unwrap();
        bodies
    }

    fn filled(dir: &Path) -> (PathBuf, Vec<Place>) {
        let mut spool = Spool::open(dir, 1 << 20, |_| {}).unwrap();
        let places = ["one", "two", "three"].map(|body| spool.append(body.as_bytes()).unwrap());
        (dir.join("0000000001.queue"), places.into())
    }

    #[test]
    fn only_unsettled_records_come_back_and_an_empty_segment_goes() {
        let dir = tempfile::tempdir().unwrap();
        let (path, places) = filled(dir.path());
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(places[2].read().unwrap(), b"three");
        places[1].settle();
        assert_eq!(reopen(dir.path()), ["one", "three"]);
        places[0].settle();
        places[2].settle();
        assert!(!path.exists());
    }

    #[test]
    fn a_file_cut_or_changed_anywhere_loses_only_what_was_hit() {
        let dir = tempfile::tempdir().unwrap();
        let (path, places) = filled(dir.path());
        let whole = fs::read(&path).unwrap();
        for index in 0..whole.len() {
            fs::write(&path, &whole[..index]).unwrap();
            let complete =
                places.iter().filter(|at| at.offset as usize + HEADER + at.length <= index).count();
            let mut bodies = reopen(dir.path());
            bodies.retain(|body| body != "?");
            assert_eq!(bodies, ["one", "two", "three"][..complete]);
        }
        for index in MAGIC.len()..whole.len() {
            let mut changed = whole.clone();
            changed[index] ^= 0x80;
            fs::write(&path, changed).unwrap();
            let mut expected = ["one", "two", "three"];
            expected[places.iter().rposition(|place| place.offset as usize <= index).unwrap()] = "?";
            assert_eq!(reopen(dir.path()), expected);
        }
    }

    #[test]
    fn a_later_format_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("0000000007.queue");
        fs::write(&path, "proxyhost-queue 2\nnew").unwrap();
        assert!(reopen(dir.path()).is_empty());
        assert!(path.exists());
    }

    #[test]
    fn two_hosts_cannot_share_a_queue() {
        let dir = tempfile::tempdir().unwrap();
        let _first = Spool::open(dir.path(), 1, |_| {}).unwrap();
        let error = Spool::open(dir.path(), 1, |_| {}).err().unwrap();
        assert!(error.to_string().contains("another proxyhost"));
    }
}
