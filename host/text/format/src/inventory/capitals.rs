//! `NO` and `ON` without quotes. To YAML they are flags, but people also write them for Norway and Ontario.

use std::collections::BTreeMap;

use proxyhost_settings::is_declared_flag;

use crate::logins::{VERBS, is_login};
use crate::node::{Kind, Node};

const PLACES: [&str; 12] = [
    "country",
    "countries",
    "cc",
    "code",
    "iso",
    "language",
    "locale",
    "location",
    "province",
    "provinces",
    "region",
    "site",
];
const SWITCHES: [&str; 10] = [
    "active",
    "allowed",
    "disable",
    "disabled",
    "enable",
    "enabled",
    "managed",
    "monitored",
    "required",
    "shutdown",
];

#[derive(PartialEq, Eq)]
pub enum Sense {
    Flag,
    Text,
    /// It is read as text, with a note.
    Unclear,
}

pub fn is_ambiguous(text: &str) -> bool {
    matches!(text, "NO" | "ON")
}

/// What the name of a key says about such a value.
pub fn sense(key: &str, text: &str) -> Sense {
    if is_login(key, text) {
        return Sense::Text;
    }
    let name = key.to_lowercase();
    let first = name.split(['_', '-', ' ']).next().unwrap_or_default();
    let last = name.rsplit(['_', '-', ' ']).next().unwrap_or_default();
    let is_switch = SWITCHES.contains(&first)
        || SWITCHES.contains(&last)
        || VERBS.contains(&first)
        || is_declared_flag(key);
    match (is_switch, PLACES.contains(&last)) {
        (true, false) => Sense::Flag,
        (false, true) => Sense::Text,
        _ => Sense::Unclear,
    }
}

/// A line and a note for each name of a key that leaves it unclear, however many devices have that key.
pub fn notes(root: &Node) -> Vec<(usize, String)> {
    let mut lines = BTreeMap::new();
    find_unclear(None, root, &mut lines);
    let note = |key| {
        format!(
            "'{key:.64}' is read as text, which is true in a template; write true or false, or put it in quotes"
        )
    };
    lines.into_iter().map(|(key, line)| (line, note(key))).collect()
}

fn find_unclear<'a>(key: Option<&'a str>, node: &'a Node, lines: &mut BTreeMap<&'a str, usize>) {
    match &node.kind {
        Kind::Map(pairs) => pairs.iter().for_each(|(key, node)| find_unclear(key.text(), node, lines)),
        Kind::List(items) => items.iter().for_each(|item| find_unclear(key, item, lines)),
        Kind::Plain(text) if is_ambiguous(text) => {
            if let Some(key) = key.and_then(|key| key.rsplit('.').next())
                && sense(key, text) == Sense::Unclear
            {
                lines.entry(key).or_insert(node.place.line);
            }
        }
        _ => {}
    }
}
