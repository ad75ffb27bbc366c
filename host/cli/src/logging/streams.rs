//! Standard error and the log file, as outputs of the log.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use proxyhost_os::descriptors::await_room;

use super::queue::{Line, Output};

pub struct Console;

impl Output for Console {
    fn write(&mut self, lines: &[Line], patience: Option<Duration>) -> bool {
        await_room(&io::stderr(), patience) && write_all(&mut io::stderr(), lines)
    }
}

fn write_all(stream: &mut impl Write, lines: &[Line]) -> bool {
    let text: String = lines.iter().map(|line| line.text.as_str()).collect();
    _ = stream.write_all(text.as_bytes());
    true
}

pub struct LogFile {
    path: PathBuf,
    file: File,
}

impl Output for LogFile {
    /// Follows the name, not the file, so logrotate needs to send no signal.
    fn write(&mut self, lines: &[Line], patience: Option<Duration>) -> bool {
        if self.is_moved()
            && let Ok(file) = open(&self.path)
        {
            self.file = file;
        }
        await_room(&self.file, patience) && write_all(&mut self.file, lines)
    }
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), file: open(path)? })
    }

    #[cfg(unix)]
    fn is_moved(&self) -> bool {
        use std::os::unix::fs::MetadataExt;
        let identity = |found: fs::Metadata| (found.dev(), found.ino());
        fs::metadata(&self.path).map(identity).ok() != self.file.metadata().map(identity).ok()
    }

    #[cfg(not(unix))]
    fn is_moved(&self) -> bool {
        !self.path.exists()
    }
}

fn open(path: &Path) -> std::io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    options.create(true).append(true).open(path)
}
