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

/// A file's bits for reading, writing and running. On Windows they are the usual ones.
#[cfg_attr(windows, expect(unused_variables))]
pub fn permissions_of(file: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(file) & 0o777;
    #[cfg(windows)]
    0o644
}

/// Opens or makes a file for adding to, which only this user can read. In a folder such as `/tmp`, someone else may
/// have put a link or a file of theirs in its place, and those are refused.
pub fn append_privately(path: &Path) -> io::Result<fs::File> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    options.custom_flags(nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK);
    let file = options.append(true).create(true).mode(0o600).open(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        if file.metadata()?.uid() != nix::unistd::geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user"));
        }
        file.set_permissions(fs::Permissions::from_mode(0o600))?;
    }
    Ok(file)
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
