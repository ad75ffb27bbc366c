//! Tells that a file or a folder has changed, without reading it.

use std::fs::Metadata;
use std::time::Duration;

/// It differs after any edit, rename or change of mode, unless that came within a [tick](Self::tick) of the one before.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    file: (u64, u64),
    bytes: u64,
    /// Seconds and nanoseconds. No program can set the second of these times.
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        Some(Self {
            file: (metadata.dev(), metadata.ino()),
            bytes: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    /// There is none on Windows, where a copy keeps the times of its original.
    #[cfg(not(unix))]
    pub fn of(_metadata: &Metadata) -> Option<Self> {
        None
    }

    /// How coarse the file system's clock may be. One that keeps no fractions may count in steps of two seconds.
    pub fn tick(&self) -> Duration {
        if self.changed.1 == 0 { Duration::from_secs(3) } else { Duration::from_millis(50) }
    }
}
