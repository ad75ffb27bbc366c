//! What a path or URL in a function's arguments names.

use std::io::Read;
use std::path::PathBuf;
use std::{fs, io};

use proxyhost_types::Result;

use crate::config::store;
use crate::upstream::MAX_FILE_BYTES;

pub enum Location {
    /// On the file server, at a confined path.
    Served {
        saltenv: String,
        path: String,
    },
    /// A `salt://` path that leads out of its environment, where no file can be.
    Outside,
    Local(PathBuf),
}

/// `path` without empty and `.` steps. `None` if it is absolute or has a `..`, which a master refuses too.
pub fn confined(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') || (cfg!(windows) && path.contains(['\\', ':'])) {
        return None;
    }
    let steps: Vec<_> = path.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    if steps.contains(&"..") { None } else { Some(steps.join("/")) }
}

/// All that `input` yields, which must fit in memory.
pub fn read_all(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// `None` unless it is a regular file: reading a pipe or a device might never end.
pub async fn read_local(path: PathBuf) -> Result<Option<Vec<u8>>> {
    store::on_file(path, |path| {
        if !path.is_file() {
            return Ok(None);
        }
        read_all(fs::File::open(path)?).map(Some)
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_confined_path_only_descends() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let piece = |_| ["a", ".", "..", "/", "/", "\0", "é"][random.random_range(0..7)];
            let path: String = (0..8).map(piece).collect();
            let Some(clean) = confined(&path) else { continue };
            assert!(
                Path::new(&clean).components().all(|step| matches!(step, Component::Normal(_))),
                "{path:?}"
            );
            assert_eq!(confined(&clean), Some(clean));
        }
        assert_eq!(confined("b//./c/"), Some("b/c".to_owned()));
    }
}
