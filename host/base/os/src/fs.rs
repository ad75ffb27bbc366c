//! The parts of `std::os::unix::fs` that private files need, on both platforms.
//!
//! Windows has no modes: there a new file takes the access of its folder.

use std::io::Read;
#[cfg(unix)]
pub use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

#[cfg(windows)]
pub use crate::sys::fs::{DirBuilderExt, FileExt, OpenOptionsExt};

#[cfg_attr(windows, expect(unused_variables))]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    Ok(())
}

/// Opens a file that a run has saved, whatever may have taken its place since. Reading a pipe would wait for ever.
///
/// A link to nothing is not a missing file, since what it leads to may only be unmounted.
pub fn open_saved(path: &Path) -> io::Result<fs::File> {
    let kind = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && path.is_symlink() => {
            return Err(io::Error::other("it is a link to nothing"));
        }
        found => found?.file_type(),
    };
    if kind.is_dir() {
        return Err(io::Error::other("it is a folder, not a file"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&kind) {
        return Err(io::Error::other("it is a pipe, not a file"));
    }
    fs::File::open(path)
}

/// All of the file that [`open_saved`] opens, unless it has more than `most` bytes.
pub fn read_saved(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (open_saved(path)?, Vec::new());
    // A device such as `/dev/zero` has no size.
    if file.metadata()?.len() > most
        || file.take(most.saturating_add(1)).read_to_end(&mut bytes)? as u64 > most
    {
        return Err(io::Error::other(format!("it is larger than {} MiB", most >> 20)));
    }
    Ok(bytes)
}

/// Makes a folder's list of names outlast a power cut. Windows cannot be asked to.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(path)?.sync_all() } else { Ok(()) }
}

/// The reverse of `OsStr::as_encoded_bytes`.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(windows)]
    String::from_utf8_lossy(bytes).into_owned().into()
}
