//! A YAML or JSON inventory.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use proxyhost_options::near;

use super::{Entry, Row, names, typing};
use crate::node::{Kind, Node, Pair};

/// The keys that the devices may stand under.
const WRAPPERS: [&str; 2] = ["devices", "hosts"];

/// A line, and what is wrong there.
type Fault = (usize, String);

/// The key that names a device: as it is typed, and what it means.
type IdKey<'a> = (&'a str, &'static str);
const ID: IdKey = ("id", "id");

/// A mapping from ids to entries or a list of entries, bare or under `devices`, with `defaults` beside them.
pub fn rows(root: &Node) -> Result<Vec<Row>> {
    let Kind::Map(pairs) = &root.kind else { return devices(root, &Entry::default()) };
    refuse_slips(pairs)?;
    let defaults = match only(pairs, is_defaults)? {
        Some((_, node)) if node.text() != Some("") => {
            let read = entry(node.place.line, node, ID, &Entry::default());
            read.map_err(|(line, why)| anyhow!("line {line}: defaults: {why}"))?
        }
        _ => Entry::default(),
    };
    let others = pairs.iter().filter(|pair| !is_defaults(pair) && !is_template(pair) && !is_wrapper(pair));
    let Some((_, wrapped)) = only(pairs, is_wrapper)? else {
        return Ok(others.map(|pair| keyed_row(pair, &defaults)).collect());
    };
    let mut rows = devices(wrapped, &defaults)?;
    for (key, _) in others {
        let why = "it stands outside the list of devices; indent it, or start a template's name with a dot";
        rows.push(Row::new(key.place.line, key.text().unwrap_or_default(), "id", Err(why.to_owned())));
    }
    Ok(rows)
}

/// Taken for a device, a misspelt `defaults` would leave all the others without what it sets.
fn refuse_slips(pairs: &[Pair]) -> Result<()> {
    for pair @ (key, node) in pairs {
        let (Some(id), Kind::Map(inner)) = (key.text(), &node.kind) else { continue };
        let mut meant = if pairs.len() > 1 { near::miss(&id.to_lowercase(), ["defaults"]) } else { None };
        if !inner.is_empty() && inner.iter().all(may_be_device) {
            meant = meant.or(near::miss(&id.to_lowercase(), WRAPPERS));
        }
        if let Some(meant) = meant
            && !is_template(pair)
            && find(node, "id").is_none()
        {
            let line = key.place.line;
            bail!(
                "line {line}: '{id}' would be a device; did you mean '{meant}'? If it is one, give it 'id: {id}'"
            );
        }
    }
    Ok(())
}

fn may_be_device((key, node): &Pair) -> bool {
    let path = names::key_path(key.text().unwrap_or_default());
    matches!(node.kind, Kind::Map(_)) && !names::SECTIONS.contains(&path[0].as_str())
}

fn only(pairs: &[Pair], wanted: fn(&Pair) -> bool) -> Result<Option<&Pair>> {
    let mut found = pairs.iter().filter(|pair| wanted(pair));
    match (found.next(), found.next()) {
        (Some((first, _)), Some((second, _))) => {
            let key = second.text().unwrap_or_default();
            bail!("line {}: '{key}' repeats line {}; join the two", second.place.line, first.place.line)
        }
        (first, _) => Ok(first),
    }
}

fn is_named(key: &Node, name: &str) -> bool {
    key.text().is_some_and(|key| key.eq_ignore_ascii_case(name))
}

fn is_defaults((key, _): &Pair) -> bool {
    is_named(key, "defaults")
}

/// Such an entry only holds an anchor for others to merge.
fn is_template((key, _): &Pair) -> bool {
    key.text().is_some_and(|id| id.starts_with('.') && !id.contains('/'))
}

fn is_wrapper((key, node): &Pair) -> bool {
    WRAPPERS.iter().any(|name| is_named(key, name)) && !has_proxytype(node)
}

fn has_proxytype(node: &Node) -> bool {
    let Kind::Map(pairs) = &node.kind else { return false };
    pairs.iter().any(|(key, node)| {
        let path = names::key_path(key.text().unwrap_or_default());
        names::is_proxytype(&path) || (matches!(path[0].as_str(), "proxy" | "pillar") && has_proxytype(node))
    })
}

fn devices(node: &Node, defaults: &Entry) -> Result<Vec<Row>> {
    Ok(match &node.kind {
        Kind::Map(pairs) => {
            if let Some((key, _)) = pairs.iter().find(|pair| is_defaults(pair)) {
                bail!("line {}: 'defaults' belongs beside the devices' key, not under it", key.place.line);
            }
            refuse_slips(pairs)?;
            pairs.iter().filter(|pair| !is_template(pair)).map(|pair| keyed_row(pair, defaults)).collect()
        }
        Kind::List(items) => items.iter().map(|item| listed_row(item, defaults)).collect(),
        _ if node.text() == Some("") => Vec::new(),
        _ => bail!("line {}: expected a mapping of the form `id: {{proxytype: ...}}`", node.place.line),
    })
}

fn keyed_row((key, node): &Pair, defaults: &Entry) -> Row {
    let id = key.text().unwrap_or_default().trim();
    if let Some(own) = find(node, "id").filter(|own| own.text().map(str::trim) != Some(id)) {
        return Row::new(
            own.place.line,
            id,
            "id",
            Err("its 'id' is not the key that it stands under".to_owned()),
        );
    }
    row(key.place.line, id, ID, node, defaults)
}

fn listed_row(item: &Node, defaults: &Entry) -> Row {
    // `- core1: {...}`
    if let Kind::Map(pairs) = &item.kind
        && let [pair] = pairs.as_slice()
        && matches!(pair.1.kind, Kind::Map(_))
        && !has_proxytype(item)
    {
        return keyed_row(pair, defaults);
    }
    let (paths, nodes) = scalars(item);
    let Some((at, id_key)) = names::find_id(&paths) else {
        return row(item.place.line, "", ID, item, defaults);
    };
    let id = if nodes[at].is_null() { "" } else { nodes[at].text().unwrap_or_default() };
    row(item.place.line, id.trim(), (&paths[at][0], id_key), item, defaults)
}

/// The scalars of a mapping with the paths that their keys spell, its own before those that it has merged.
fn scalars(node: &Node) -> (Vec<Vec<String>>, Vec<&Node>) {
    let scalars = node.layers().into_iter().rev().flatten().filter(|(_, node)| node.text().is_some());
    scalars.map(|(key, node)| (names::key_path(key.text().unwrap_or_default()), &**node)).unzip()
}

/// An entry's own value for a key, and not one that it has merged from another's.
fn find<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    node.layers().pop()?.iter().find(|(key, _)| is_named(key, name)).map(|(_, node)| &**node)
}

fn row(line: usize, id: &str, id_key: IdKey, node: &Node, defaults: &Entry) -> Row {
    match entry(line, node, id_key, defaults) {
        Ok(entry) => Row::new(line, id, id_key.1, Ok(entry)),
        Err((line, why)) => Row::new(line, id, id_key.1, Err(why)),
    }
}

fn entry(line: usize, node: &Node, id_key: IdKey, defaults: &Entry) -> Result<Entry, Fault> {
    if !matches!(node.kind, Kind::Map(_)) {
        return Err((node.place.line, "expected a mapping of settings, such as `proxytype: ssh`".to_owned()));
    }
    // What `<<` brings may be set again in another spelling, as `pillar.role` over `pillar: {role: ...}`.
    let layers = node.layers().into_iter().map(|pairs| settings(pairs, id_key)).collect::<Result<_, _>>()?;
    defaults.clone().under(layers, id_key.1).map_err(|why| (line, why))
}

fn settings(pairs: &[Pair], (typed_id_key, id_key): IdKey) -> Result<Entry, Fault> {
    let mut entry = Entry::default();
    let mut seen = HashSet::new();
    for (name, node) in pairs {
        let fail = |why: String| (name.place.line, why);
        let key = name.text().ok_or_else(|| fail("a key must be text".to_owned()))?;
        if key.contains([':', '=']) {
            // Not quoted, since `password:secret` is one way to get here.
            return Err(fail("a setting needs ': ' between its key and its value".to_owned()));
        }
        let path = names::key_path(key);
        if !seen.insert(path.clone()) {
            return Err(fail(format!("'{}' is set twice", path.join("."))));
        }
        if path != [typed_id_key] || !names::is_only_id(id_key) {
            let value = typing::field(&path, node).map_err(|error| (error.line, error.message))?;
            entry.set(&path, value).map_err(fail)?;
        }
    }
    Ok(entry)
}
