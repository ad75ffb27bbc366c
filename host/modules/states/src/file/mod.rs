//! `file.*`, as states and as execution functions. Each works through a [`disk::Disk`]: the proxy's machine's, or
//! the device's.

mod access;
mod device;
mod directory;
mod disk;
mod edit;
mod functions;
mod link;
mod local;
mod managed;
mod moves;
mod recurse;
mod saved;
mod serialize;
mod source;

use std::path::Path;

use proxyhost_builtins::diff;
use proxyhost_core::{Builtin, Context};
use proxyhost_types::{Args, Kind, Map, Result, Value, map};

pub use recurse::note_required_paths;

use crate::outcome::Outcome;
use crate::place::{OnProxy, Place};

pub fn functions() -> Vec<Builtin> {
    functions::functions().into_iter().chain(edit::functions()).collect()
}

pub fn states() -> Vec<Builtin> {
    let modules = [
        directory::functions,
        edit::states,
        link::functions,
        managed::functions,
        moves::functions,
        recurse::functions,
        saved::functions,
        serialize::functions,
    ];
    modules.into_iter().flat_map(|functions| functions()).collect()
}

pub async fn exists(cx: &Context, place: Place, path: &str) -> Result<bool> {
    Ok(disk::at(cx, place).followed(Path::new(path)).await?.is_some())
}

/// The place that a state means, and its name there, with any `~` expanded.
async fn locate(
    cx: &Context,
    name: &str,
    on_proxy: Option<OnProxy>,
) -> Result<(Box<dyn disk::Disk>, String)> {
    let disk = disk::at(cx, Place::choose(cx, on_proxy)?);
    let name = disk.expand(name).await?;
    Ok((disk, name))
}

/// The state's failure, if its name is not an absolute path.
fn relative(name: &str) -> Option<Outcome> {
    let refusal = || Outcome::failed(format!("Specified file {name} is not an absolute path")).named(name);
    Path::new(name).is_relative().then(refusal)
}

/// Whether the folder that a path is in exists. With `folders`, it is made if it does not.
async fn has_folder(disk: &dyn disk::Disk, path: &Path, folders: Option<access::Access>) -> Result<bool> {
    let Some(folder) = path.parent() else { return Ok(true) };
    match folders {
        _ if disk.look(folder).await?.is_dir() => Ok(true),
        Some(access) => access.make_folders(disk, folder).await.map(|()| true),
        None => Ok(false),
    }
}

/// Has another `file` state do part of a state's work, in the same place.
async fn through(
    cx: &Context,
    disk: &dyn disk::Disk,
    state: &str,
    name: &str,
    mut keywords: Map,
) -> Result<Outcome> {
    keywords.extend(map! { "name" => name, "on_proxy" => disk.place() == Place::Proxy });
    let answer = cx.call_kind(&Kind::State, state, Args { positional: Vec::new(), keywords }).await?;
    let mut outcome =
        Outcome { result: answer.get("result").and_then(Value::as_bool), ..Outcome::of(&answer) };
    outcome
        .extra
        .extend(["skip_watch", "warnings"].into_iter().filter_map(|key| Some((key, answer.get(key)?))));
    Ok(outcome)
}
