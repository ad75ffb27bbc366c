//! Devices listed in a YAML, JSON or CSV file, or on the command line.

mod address;
mod capitals;
mod document;
mod entry;
mod header;
mod names;
mod secrets;
mod slips;
mod table;
mod typing;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use proxyhost_types::{MAX_DEPTH, Map, Value};

use self::secrets::Rewriter;
pub use self::secrets::is_secret_variable;
use crate::output::printable;
use crate::{json, text, yaml};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub devices: Vec<Entry>,
    /// One for each entry that was left out: `FILE: line N: device 'ID': why`.
    pub problems: Vec<String>,
    /// One for each thing that could be read in two ways, such as a comment that looks like a device.
    pub notes: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub id: String,
    /// What pillar would hold under `proxy:`.
    pub proxy: Map,
    pub pillar: Map,
    pub grains: Map,
}

/// Only the id, since the rest holds passwords.
impl std::fmt::Debug for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Entry").field("id", &self.id).finish_non_exhaustive()
    }
}

/// One entry of a file, before it is checked.
struct Row {
    line: usize,
    id: String,
    entry: Result<Entry, String>,
}

impl Row {
    /// `id_key` is the key or column that gave the id.
    fn new(line: usize, id: &str, id_key: &str, entry: Result<Entry, String>) -> Self {
        let id = if id_key == "id" { id } else { address::without_prefix(id) };
        Self { line, id: id.to_owned(), entry }
    }
}

/// The extension gives the format; without a known one, the content does.
///
/// An error means that no device could be read.
pub fn read(path: &Path) -> Result<Inventory> {
    let text = text::read(path)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let from_yaml = |notes: &mut Vec<_>| {
        let root = yaml::parse(&text)?;
        *notes = capitals::notes(&root);
        document::rows(&root)
    };
    let from_json = || document::rows(&*json::parse(&text, MAX_DEPTH)?);
    let mut notes = Vec::new();
    let rows = match extension.as_str() {
        "csv" | "tsv" => table::rows(&text, &mut notes),
        "json" => from_json(),
        "yaml" | "yml" | "sls" => from_yaml(&mut notes),
        _ if text.trim_start().starts_with(['{', '[']) => from_json().or_else(|_| from_yaml(&mut notes)),
        _ if table::has_header(&text) => table::rows(&text, &mut notes),
        _ => from_yaml(&mut notes),
    };
    let rows = rows.map_err(|why| anyhow!("{}: {}", path.display(), printable(&why.to_string())))?;

    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    let mut inventory = Inventory::default();
    for (line, note) in notes {
        inventory.notes.push(printable(&format!("{}: line {line}: {note}", path.display())));
    }
    let (mut first_lines, mut rewriter) = (HashMap::new(), Rewriter::default());
    for Row { line, id, entry } in rows {
        let entry = entry.and_then(|entry| entry.finish(&id, folder, &mut rewriter)).and_then(|entry| {
            match first_lines.get(&id) {
                Some(first) => Err(format!("the id is already used at line {first}")),
                None => Ok(entry),
            }
        });
        match entry {
            Ok(entry) => {
                first_lines.insert(id, line);
                inventory.devices.push(entry);
            }
            Err(why) => {
                let device = if id.is_empty() { String::new() } else { format!("device '{id:.64}': ") };
                let problem = format!("{}: line {line}: {device}{why}", path.display());
                inventory.problems.push(printable(&problem).replace('\n', " "));
            }
        }
    }
    Ok(inventory)
}

/// The device that `--proxytype` and `--set KEY=VALUE` describe. Keys and values read as in CSV.
pub fn from_settings(id: Option<&str>, proxytype: &str, sets: &[String]) -> Result<Entry> {
    let mut entry = Entry::default();
    entry.proxy.insert("proxytype", proxytype);
    for (index, setting) in sets.iter().enumerate() {
        // Not quoted: without its key, it may be half of a password.
        let (key, text) = setting
            .split_once('=')
            .with_context(|| format!("--set number {} is not of the form KEY=VALUE", index + 1))?;
        let path = names::column_path(key);
        if let Err(why) = typing::cell(&path, text).and_then(|value| entry.set(&path, value)) {
            bail!("--set {}: {why}", printable(key));
        }
    }
    let entry = Entry::default().under(vec![entry], "id").map_err(|why| anyhow!("--set: {why}"))?;
    let host = entry.proxy.get("host").filter(|host| host.is_truthy()).map(Value::to_string);
    let id = id.or(host.as_deref()).unwrap_or(proxytype);
    entry
        .finish(id, Path::new(""), &mut Rewriter::default())
        .map_err(|why| anyhow!("device '{}': {why}", printable(id)))
}

/// An id names files and folders, here and on a master.
pub fn check_id(id: &str) -> Result<(), &'static str> {
    match id {
        "" => Err("the id is empty"),
        "." | ".." => Err("an id cannot be '.' or '..'"),
        _ if id.len() > 255 => Err("an id has at most 255 bytes"),
        _ if id.contains(|c: char| c == '/' || c == '\\' || c.is_control()) => {
            Err("an id cannot hold a slash or a control character")
        }
        _ => Ok(()),
    }
}
