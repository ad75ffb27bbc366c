//! A YAML or JSON inventory.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::{Entry, Row, typing};
use crate::node::{Kind, Node};

/// A mapping from ids to entries, or a list of entries that each have an `id`.
pub fn rows(root: &Node, text: &str) -> Result<Vec<Row>> {
    let lines: Vec<&str> = text.lines().collect();
    let row = |start: &Node, id: Option<&str>, node: &Node| {
        let id = id.unwrap_or_default().trim().to_owned();
        match entry(node, &lines) {
            Ok(entry) => Row { line: start.place.line, id, entry: Ok(entry) },
            Err((line, why)) => Row { line, id, entry: Err(why) },
        }
    };
    Ok(match &root.kind {
        Kind::Map(pairs) => pairs
            .iter()
            // Such an entry only holds an anchor for others to merge.
            .filter(|(id, _)| !id.text().is_some_and(|id| id.starts_with('.') && !id.contains('/')))
            .map(|(id, node)| row(id, id.text(), node))
            .collect(),
        Kind::List(items) => items.iter().map(|node| row(node, own_id(node), node)).collect(),
        Kind::Plain(text) if text.is_empty() => Vec::new(),
        _ => bail!("line {}: expected a mapping of the form `id: {{proxytype: ...}}`", root.place.line),
    })
}

fn own_id(node: &Node) -> Option<&str> {
    let Kind::Map(pairs) = &node.kind else { return None };
    pairs.iter().find(|(key, _)| key.text().and_then(typing::known_key) == Some("id"))?.1.text()
}

/// The error has its line.
fn entry(node: &Node, lines: &[&str]) -> Result<Entry, (usize, String)> {
    let Kind::Map(pairs) = &node.kind else {
        return Err((node.place.line, "expected a mapping of settings, such as `proxytype: ssh`".to_owned()));
    };
    let mut entry = Entry::default();
    let mut seen = HashSet::new();
    for (name, node) in pairs {
        let fail = |why: String| (name.place.line, why);
        let key = name.text().ok_or_else(|| fail("a key must be text".to_owned()))?.trim();
        let key = typing::known_key(key).unwrap_or(key);
        if key.contains([':', '=']) {
            // Not quoted, since `password:secret` is one way to get here.
            return Err(fail("a setting needs ': ' between its key and its value".to_owned()));
        } else if !seen.insert(key) {
            return Err(fail(format!("'{key}' is set twice")));
        } else if typing::is_secret(key) && is_swallowed(node, lines.get(name.place.line - 1)) {
            return Err(fail(format!(
                "'{key}' starts with a character that YAML reserves; put it in quotes"
            )));
        } else if key != "id" {
            let value = typing::field(key, node).map_err(|error| (error.line, error.message))?;
            entry.set(&[key.to_owned()], value).map_err(fail)?;
        }
    }
    Ok(entry)
}

/// `password: #abc` is a comment and `password: &abc` an anchor. Either would leave no password at all.
fn is_swallowed(node: &Node, line: Option<&&str>) -> bool {
    let after = line.and_then(|line| line.split_once(':')).map_or("", |(_, after)| after.trim());
    matches!(&node.kind, Kind::Plain(text) if text.is_empty())
        && after.strip_prefix(['#', '&']).is_some_and(|rest| !rest.starts_with(' '))
}
