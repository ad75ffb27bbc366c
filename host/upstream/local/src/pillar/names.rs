//! Finds the SLS names that fit a glob, and looks only into the folders that could hold one.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use cap_std::fs::Dir;
use proxyhost_matcher::Glob;
use proxyhost_os::stamp::Stamp;

use crate::roots::{Kind, MAX_FOLDER_DEPTH, kind_of};
use crate::snapshot::Snapshots;

/// Sorted by name. A link has no kind here, since what it leads to can change while its folder does not.
type Listing = [(String, Option<Kind>)];

static LISTINGS: Snapshots<Listing> = Snapshots::new();

/// Sorted, and each once.
pub fn fitting(roots: &[Dir], pattern: &str) -> io::Result<Vec<String>> {
    let start = pattern.split(['*', '?', '[']).next().unwrap_or_default();
    let mut search = Search { glob: Glob::new(pattern), start, found: BTreeSet::new() };
    for root in roots {
        search.folder(root, "")?;
    }
    Ok(search.found.into_iter().collect())
}

struct Search<'a> {
    glob: Glob,
    /// The glob up to its first wildcard.
    start: &'a str,
    found: BTreeSet<String>,
}

impl Search<'_> {
    /// `folder` is empty, or ends with a slash.
    fn folder(&mut self, root: &Dir, folder: &str) -> io::Result<()> {
        let listing = list(root, if folder.is_empty() { "." } else { folder })?;
        let rest = self.start.strip_prefix(&folder.replace('/', ".")).unwrap_or_default();
        let from = |name: &str| &listing[listing.partition_point(|(listed, _)| listed.as_str() < name)..];
        let beginning_so = from(rest).iter().take_while(|(name, _)| name.starts_with(rest));
        // Any dot may stand for a slash.
        let on_the_way = rest
            .match_indices('.')
            .filter_map(|(end, _)| from(&rest[..end]).first().filter(|(name, _)| *name == rest[..end]));
        for (name, kind) in beginning_so.chain(on_the_way) {
            let path = format!("{folder}{name}");
            match if kind.is_some() { *kind } else { kind_of(root, &path)? } {
                Some(Kind::Folder) if path.matches('/').count() < MAX_FOLDER_DEPTH => {
                    self.folder(root, &format!("{path}/"))?
                }
                Some(Kind::File) => self.file(&path),
                _ => {}
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &str) {
        let Some(stem) = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")) else { return };
        let name = stem.replace('/', ".");
        if self.glob.matches(&name) {
            self.found.insert(name);
        }
    }
}

fn list(root: &Dir, folder: &str) -> io::Result<Arc<Listing>> {
    let stamp = Stamp::of(&root.open_dir(folder)?.into_std_file().metadata()?);
    let snapshot = LISTINGS.cell((folder.to_owned(), stamp));
    snapshot.get(stamp, || {
        let mut listing = Vec::new();
        for entry in root.read_dir(folder)? {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            let kind = match entry.file_type()? {
                found if found.is_dir() => Some(Kind::Folder),
                found if found.is_file() => Some(Kind::File),
                _ => None,
            };
            listing.push((name, kind));
        }
        listing.sort_by(|one, other| one.0.cmp(&other.0));
        LISTINGS.charge(&snapshot, 2 * size_of_val(&listing[..]));
        Ok(listing.into())
    })
}
