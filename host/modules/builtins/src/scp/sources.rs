//! What `scp.put` is asked to send.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_core::location::Location;
use proxyhost_core::store::on_file;
use proxyhost_types::{Error, Result};

use crate::cp::large;
use crate::cp::server::Server;

const MAX_ENTRIES: usize = 100_000;
/// It also ends a loop of links.
const MAX_DEPTH: usize = 64;

pub struct Entry {
    /// Its name on the device, with the folders that lead to it.
    pub name: String,
    origin: Origin,
}

enum Origin {
    Folder,
    Local(PathBuf),
    Served { saltenv: String, path: String },
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        matches!(self.origin, Origin::Folder)
    }
}

/// By the steps of each name, so that a folder comes just before what it holds.
type Tree = BTreeMap<Vec<String>, Origin>;

fn not_found(url: &str) -> Error {
    Error::execution(format!("Source file {url} not found"))
}

/// Every file and folder that these URLs stand for. Nothing is fetched yet.
pub async fn find(
    cx: &Context,
    urls: &[String],
    saltenv: Option<String>,
    recursive: bool,
) -> Result<Vec<Entry>> {
    if urls.is_empty() {
        return Err(Error::invocation("'files' must name a file"));
    }
    let (mut entries, mut taken) = (Vec::new(), BTreeSet::new());
    for url in urls {
        // A plugin may send a file that its caller has named, but not what is in a folder.
        let location = match cx.file_among_arguments(url) {
            Ok(path) if !recursive => Location::Local(path),
            _ => cx.files().locate(url, saltenv.clone())?,
        };
        let tree = match location {
            Location::Outside => Tree::new(),
            Location::Served { saltenv, path } => served(cx, saltenv, path).await?,
            Location::Local(path) => on_file(path, move |path| local(path, recursive)).await?,
        };
        let (name, origin) = tree.first_key_value().ok_or_else(|| not_found(url))?;
        if matches!(origin, Origin::Folder) && !recursive {
            return Err(Error::invocation(format!("{url} is a folder; give recursive=True to send one")));
        }
        if !taken.insert(name.clone()) {
            return Err(Error::invocation(format!("two of the files have the name {}", name.concat())));
        }
        entries.extend(tree.into_iter().map(|(steps, origin)| Entry { name: steps.join("/"), origin }));
    }
    Ok(entries)
}

/// Each entry's name, with its file on this machine.
pub async fn fetch(cx: &Context, entries: Vec<Entry>) -> Result<Vec<(String, Option<PathBuf>)>> {
    let mut items = Vec::new();
    for Entry { name, origin } in entries {
        let file = match origin {
            Origin::Folder => None,
            Origin::Local(path) => Some(path),
            Origin::Served { saltenv, path } => {
                let copy = large::locate(cx, &Server::new(cx, Some(saltenv))?, &path).await?;
                Some(copy.ok_or_else(|| not_found(&format!("salt://{path}")))?)
            }
        };
        items.push((name, file));
    }
    Ok(items)
}

async fn served(cx: &Context, saltenv: String, path: String) -> Result<Tree> {
    if path.is_empty() {
        return Err(Error::invocation("name a file or a folder after salt://"));
    }
    let server = Server::new(cx, Some(saltenv.clone()))?;
    // A master's list of files may be some seconds old, while its hashes are not.
    let is_file =
        cx.upstream().file_in_place(&saltenv, &path).await?.is_some() || server.hash(&path).await?.is_some();
    let files = if is_file { vec![path.clone()] } else { server.files_in(&path).await? };
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let mut tree = Tree::new();
    for file in files {
        let steps: Vec<String> = file[name_start..].split('/').map(str::to_owned).collect();
        tree.extend((1..steps.len()).map(|depth| (steps[..depth].to_vec(), Origin::Folder)));
        tree.insert(steps, Origin::Served { saltenv: saltenv.clone(), path: file });
    }
    Ok(tree)
}

/// Links are followed, as `scp` does.
fn local(root: &Path, recursive: bool) -> io::Result<Tree> {
    let mut tree = Tree::new();
    let mut waiting = if root.exists() { vec![(Vec::new(), root.to_owned())] } else { Vec::new() };
    while let Some((mut steps, path)) = waiting.pop() {
        let refused = |why: &str| io::Error::other(format!("{} {why}", path.display()));
        let name = path.file_name().and_then(|name| name.to_str());
        steps.push(name.ok_or_else(|| refused("has no name that is text"))?.to_owned());
        if steps.len() > MAX_DEPTH || tree.len() + waiting.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries, or is too deep")));
        }
        if path.is_file() {
            tree.insert(steps, Origin::Local(path));
            continue;
        }
        if !path.is_dir() {
            return Err(refused("is neither a regular file nor a folder"));
        }
        if recursive {
            for entry in path.read_dir()? {
                waiting.push((steps.clone(), entry?.path()));
            }
        }
        tree.insert(steps, Origin::Folder);
    }
    Ok(tree)
}
