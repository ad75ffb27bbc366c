//! Spares each device the reading of a large file or folder that has not changed since another device read it.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use proxyhost_os::stamp::Stamp;
use proxyhost_render::Cache;

/// It is read again this often whatever its stamp says, for the sake of file systems that keep stamps badly.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// By path and stamp, so every edit leads to another snapshot.
pub type Snapshots<T> = Cache<(String, Option<Stamp>), Snapshot<T>>;

pub struct Snapshot<T: ?Sized>(Mutex<Option<Reading<T>>>);

struct Reading<T: ?Sized> {
    contents: Arc<T>,
    /// When the first and the latest reading with this stamp began.
    first: Instant,
    latest: Instant,
}

impl<T: ?Sized> Default for Snapshot<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: ?Sized + PartialEq> Snapshot<T> {
    /// The contents as they are now. While they do not change, every caller gets the same copy.
    pub fn get(&self, stamp: Option<Stamp>, read: impl FnOnce() -> io::Result<Arc<T>>) -> io::Result<Arc<T>> {
        let mut reading = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let Some(known) = &mut *reading else {
            return Ok(reading
                .insert(Reading { contents: read()?, first: now, latest: now })
                .contents
                .clone());
        };
        // Two edits within one tick of the file system's clock may leave the same stamp. A later one cannot.
        let is_settled = stamp.is_some_and(|stamp| known.latest - known.first >= stamp.tick());
        if !is_settled || now - known.latest > TRUSTED_FOR {
            let contents = read()?;
            if contents != known.contents {
                known.contents = contents;
            }
            known.latest = now;
        }
        Ok(known.contents.clone())
    }
}
