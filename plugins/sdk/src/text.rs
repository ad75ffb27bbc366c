//! Text tools that run in the host, so that no device holds a copy of them.
//!
//! Patterns have Python's syntax, with flags inline, such as `(?mi)`.

use std::ops::Index;

use proxyhost_types::{FromValue, Map, Result, Value, map, msgpack};

use crate::bindings::{host, unpack};

/// One match. Indexing it by a group's number or name gives its text, which is empty if it took no part.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// In bytes.
    pub start: usize,
    pub end: usize,
    groups: Vec<Option<String>>,
    names: Map,
}

impl Match {
    /// Group 0 is the whole match.
    pub fn get(&self, group: usize) -> Option<&str> {
        self.groups.get(group)?.as_deref()
    }

    /// Groups 1 and up.
    pub fn groups(&self) -> &[Option<String>] {
        self.groups.get(1..).unwrap_or_default()
    }

    pub fn name(&self, name: &str) -> Option<&str> {
        self.get(self.names.read(name).ok()??)
    }
}

impl Index<usize> for Match {
    type Output = str;

    fn index(&self, group: usize) -> &str {
        self.get(group).unwrap_or_default()
    }
}

impl Index<&str> for Match {
    type Output = str;

    fn index(&self, name: &str) -> &str {
        self.name(name).unwrap_or_default()
    }
}

fn find(pattern: &str, text: &str, limit: u32) -> Result<Vec<Match>> {
    let mut found = Map::from_value(unpack(host::text::find(pattern, text, limit)?)?)?;
    let names: Map = found.take("names")?;
    let read = |fields: Vec<Value>| {
        let mut fields = fields.into_iter();
        let mut next = || fields.next().unwrap_or_default();
        let (start, end) = (usize::from_value(next())?, usize::from_value(next())?);
        Ok(Match { start, end, groups: Vec::from_value(next())?, names: names.clone() })
    };
    found.take::<Vec<_>>("matches")?.into_iter().map(read).collect()
}

/// Python's `re.search`.
pub fn search(pattern: &str, text: &str) -> Result<Option<Match>> {
    Ok(find(pattern, text, 1)?.pop())
}

pub fn is_match(pattern: &str, text: &str) -> Result<bool> {
    Ok(search(pattern, text)?.is_some())
}

/// Python's `re.finditer`.
pub fn find_all(pattern: &str, text: &str) -> Result<Vec<Match>> {
    find(pattern, text, 0)
}

/// Python's `re.sub`: `with` may refer to groups as `\1` or `\g<name>`.
pub fn replace(pattern: &str, with: &str, text: &str) -> Result<String> {
    replace_first(pattern, with, text, 0)
}

/// As [`replace`], for only the first `count` matches. 0 means all of them.
pub fn replace_first(pattern: &str, with: &str, text: &str, count: u32) -> Result<String> {
    Ok(host::text::replace(pattern, with, text, count)?)
}

/// The hunks of a unified diff, with this many lines of context. It is empty if the lines are the same.
pub fn diff(old: &str, new: &str, context: u32) -> Result<String> {
    Ok(host::text::diff(old, new, context)?)
}

/// The rows that a TextFSM template, given as text, finds. Their keys are in lower case.
pub fn textfsm(template: &str, text: &str) -> Result<Vec<Map>> {
    Ok(textfsm_joined(&[("template", template)], text)?.unwrap_or_default())
}

/// As [`textfsm`], for several names and templates, of which later ones add columns. None if there are none.
pub fn textfsm_joined(
    templates: &[(impl AsRef<str>, impl AsRef<str>)],
    text: &str,
) -> Result<Option<Vec<Map>>> {
    let templates: Map = templates.iter().map(|(name, text)| (name.as_ref(), text.as_ref())).collect();
    rows(text, &map! { "templates" => templates })
}

/// As [`textfsm`], with a template in the operator's folder.
pub fn textfsm_file(file: &str, text: &str) -> Result<Vec<Map>> {
    Ok(rows(text, &map! { "file" => file })?.unwrap_or_default())
}

/// As [`textfsm`], with the templates that the operator's index gives. None if it has none for the command.
pub fn textfsm_lookup(platform: &str, command: &str, text: &str) -> Result<Option<Vec<Map>>> {
    rows(text, &map! { "platform" => platform, "command" => command })
}

fn rows(text: &str, source: &Map) -> Result<Option<Vec<Map>>> {
    FromValue::from_value(unpack(host::text::textfsm(text, &msgpack::encode_map(source))?)?)
}

/// The names of the templates that an index, given as text, has for a command.
pub fn textfsm_index(index: &str, platform: &str, command: &str) -> Result<Vec<String>> {
    Ok(host::text::textfsm_index(index, platform, command)?)
}
