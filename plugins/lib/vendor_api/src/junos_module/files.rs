//! Files on the device. The functions that return `success` are those of Salt's minion on Junos itself.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::facts::by_engine;
use super::{finish, message, options_of_read, options_of_write, quoting, within};
use crate::junos::{Junos, output};
use crate::netconf::{element, reply};

/// A tree with more files and folders than this is not copied.
const MAX_ENTRIES: usize = 10_000;

pub fn file_copy(junos: &mut Junos, src: &str, dest: &str, kwargs: Map) -> Result<Map> {
    let wait = options_of_write("junos.file_copy", kwargs)?;
    let copied = source_hash(src).and_then(|hash| match hash {
        Some(_) => put(src, dest, wait).map_err(quoting("Could not copy file :")),
        None => Err(Error::execution(format!("Invalid source file path {src}"))),
    });
    finish(junos, copied.map(|()| message(format!("Successfully copied file from {src} to {dest}"))))
}

/// The algorithm and the hash of a file on the file server or on the proxy's machine, if it is there.
pub(super) fn source_hash(url: &str) -> Result<Option<(String, String)>> {
    let hash = salt::call("cp.hash_file", Args::new([url])).map_err(|error| {
        if error.code != Code::Denied {
            return error;
        }
        Error::invocation(
            "the source must be a salt:// URL, or an absolute path that a job or a state has given",
        )
    })?;
    let Some(mut hash) = hash.into_map() else { return Ok(None) };
    Ok(Some((hash.take("hash_type")?, hash.take("hsum")?)))
}

pub(super) fn check_served(url: &str) -> Result<()> {
    if url.starts_with("salt://") {
        return Ok(());
    }
    Err(Error::invocation(
        "a driver cannot read the proxy's own files; put it on the file server, and give its salt:// URL",
    ))
}

/// `silence` is how long the transfer may stall.
pub(super) fn put(url: &str, dest: &str, silence: Option<Duration>) -> Result<()> {
    let mut args = Args::new([url, dest]);
    args.keywords.insert("test", false);
    args.keywords.extend(silence.map(|wait| ("socket_timeout", wait.as_secs_f64())));
    salt::call("scp.put", args).map(drop)
}

pub fn rpc_file_list(junos: &mut Junos, path: &str, kwargs: Map) -> Result<Map> {
    let request = format!("<file-list>{}</file-list>", element("path", path)?);
    let reply = within(junos, options_of_read(kwargs)?)?.netconf.rpc(&request)?;
    let list = reply.children.iter().find(|child| child.name != "rpc-error");
    Ok(map! { "files" => list.map_or(Map::new().into(), untrimmed), "success" => true })
}

/// Salt's shape for a listing: text keeps its white space, and an empty element is an empty mapping.
fn untrimmed(element: &Element) -> Value {
    if !element.text.trim().is_empty() {
        return element.text.as_str().into();
    }
    crate::junos_rpc::children(element, untrimmed).into()
}

enum Entry {
    Missing,
    File,
    /// The names in it, each with whether it is a folder.
    Folder(Vec<(String, bool)>),
}

fn look_at(junos: &mut Junos, path: &str) -> Result<Entry> {
    let request = format!("<file-list><detail/>{}</file-list>", element("path", path)?);
    let answer = reply::parse(&junos.netconf.raw(&request)?)?;
    let said = [answer.descendants("output"), answer.descendants("error-message")].concat();
    if said.iter().any(|it| it.text.contains("No such file") || it.text.contains("could not resolve")) {
        return Ok(Entry::Missing);
    }
    reply::check(&answer)?;
    let Some(listing) = answer.descendants("directory").into_iter().next().filter(|_| said.is_empty()) else {
        return Err(Error::execution(format!("the device did not list {path}: {}", output(&answer).trim())));
    };
    if listing.attribute("name").is_none_or(str::is_empty) && listing.child("directory-name").is_none() {
        return Ok(Entry::File);
    }
    let entries = listing.children("file-information").filter_map(|entry| {
        let name = entry.text_at("file-name")?.trim_end_matches('/');
        (!matches!(name, "" | "." | "..")).then(|| (name.to_owned(), entry.child("file-directory").is_some()))
    });
    Ok(Entry::Folder(entries.collect()))
}

pub fn fsentry_exists(junos: &mut Junos, path: &str, kwargs: Map) -> Result<Map> {
    let entry = look_at(within(junos, options_of_read(kwargs)?)?, path)?;
    Ok(map! { "is_dir" => matches!(entry, Entry::Folder(_)), "exists" => !matches!(entry, Entry::Missing) })
}

/// A path as one word of Junos's command line.
fn word(path: &str) -> Result<String> {
    if path.is_empty() || path.contains(|c: char| c.is_control() || "\"\\|;".contains(c)) {
        return Err(Error::invocation(format!("{path:?} cannot be a path in a command")));
    }
    Ok(format!("\"{path}\""))
}

/// `None` unless both are files.
fn are_identical(junos: &mut Junos, first: &str, second: &str) -> Result<Option<bool>> {
    let command = format!("file compare files {} {}", word(first)?, word(second)?);
    for path in [first, second] {
        if !matches!(look_at(junos, path)?, Entry::File) {
            return Ok(None);
        }
    }
    let answer = junos.command(&command, "text")?;
    Ok(Some(output(&answer).trim().is_empty()))
}

pub fn file_compare(junos: &mut Junos, first: &str, second: &str, kwargs: Map) -> Result<Map> {
    let verdict = are_identical(within(junos, options_of_read(kwargs)?)?, first, second)?;
    Ok(map! { "message" => "", "identical" => verdict == Some(true), "success" => verdict.is_some() })
}

pub fn routing_engine(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let reply = within(junos, options_of_read(kwargs)?)?.netconf.rpc("<get-route-engine-information/>")?;
    let (mut master, mut backups) = (None, Vec::new());
    for (_, engine) in by_engine(&reply, "route-engine") {
        let name = format!("re{}:", engine.text_at("slot").unwrap_or("0"));
        match engine.text_at("mastership-state").unwrap_or("master").to_ascii_lowercase().as_str() {
            "master" => master = master.or(Some(name)),
            "backup" | "disabled" => backups.push(name),
            _ => {}
        }
    }
    Ok(map! { "master" => master.as_ref(), "backup" => backups, "success" => master.is_some() })
}

/// Copies a folder on the device to its own whole path under `dest`. It gives a line for each thing that it spared.
pub fn dir_copy(junos: &mut Junos, source: &str, dest: &str, force: bool, kwargs: Map) -> Result<Value> {
    let refused = |why: &str| Ok(map! { "message" => why, "success" => false }.into());
    let wait = options_of_write("junos.dir_copy", kwargs)?;
    if !source.starts_with('/') {
        return refused("Source directory must be a fully qualified path.");
    }
    if !(dest.ends_with(':') || dest.ends_with(":/") || dest.starts_with('/')) {
        return refused(
            "Destination must be a routing engine reference (e.g. re1:) or a fully qualified path.",
        );
    }
    match look_at(within(junos, wait)?, source)? {
        Entry::Missing => return refused("Source does not exist"),
        Entry::File => return refused("Source is not a directory."),
        Entry::Folder(_) => {}
    }
    let (source, dest) = (source.trim_end_matches('/'), dest.trim_end_matches('/'));
    let (folders, files) = walk(junos, source)?;
    let above = source.match_indices('/').map(|(slash, _)| &source[..slash.max(1)]);
    let mut spared = String::new();
    for folder in above.chain(folders.iter().map(String::as_str)) {
        let target = format!("{dest}{folder}");
        if matches!(look_at(junos, &target)?, Entry::Missing) {
            junos.command(&format!("file make-directory {}", word(&target)?), "text")?;
        } else {
            spared += &format!("Directory {target} already exists.\n");
        }
    }
    for file in &files {
        let target = format!("{dest}{file}");
        if !force && are_identical(junos, file, &target)? == Some(true) {
            spared += &format!("Files {file} and {target} are identical, not copying.\n");
            continue;
        }
        let (from, to) = (element("source", file)?, element("destination", &target)?);
        let copied = junos.netconf.order("copy", &format!("<file-copy>{from}{to}</file-copy>"));
        copied.map_err(|error| Error::from(error).context(file))?;
    }
    Ok(spared.into())
}

/// The folders of a tree, each before those in it, and its files.
fn walk(junos: &mut Junos, root: &str) -> Result<(Vec<String>, Vec<String>)> {
    let (mut folders, mut files) = (vec![root.to_owned()], Vec::new());
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        next += 1;
        let Entry::Folder(entries) = look_at(junos, &format!("{folder}/"))? else { continue };
        for (name, is_folder) in entries {
            let list = if is_folder { &mut folders } else { &mut files };
            list.push(format!("{folder}/{name}"));
        }
        if folders.len() + files.len() > MAX_ENTRIES {
            return Err(Error::execution(format!(
                "{root} holds more than {MAX_ENTRIES} files; nothing was copied"
            )));
        }
    }
    Ok((folders, files))
}
