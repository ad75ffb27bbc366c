//! The shape of YAML that may have holes in it, with lines.
//!
//! A template's outline is rarely valid YAML: both sides of an `if` are there, and unknown text stands
//! anywhere. So this goes by indentation, never fails, and passes over what it cannot place.

use proxyhost_format::yaml;
use proxyhost_render::UNKNOWN;
use proxyhost_types::Value;

const MAX_DEPTH: usize = 64;
/// Of a `{...}` or a `[...]`.
const MAX_FLOW_LINES: usize = 5000;

/// A key with what is under it, or a bare scalar.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub line: usize,
    /// Whether a list holds it. A list of maps is flattened into their keys.
    pub listed: bool,
    pub key: Option<String>,
    pub value: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn key(&self) -> &str {
        self.key.as_deref().unwrap_or_default()
    }

    /// Its key, or else its text.
    pub fn label(&self) -> &str {
        self.key.as_deref().unwrap_or(&self.value)
    }

    /// A key can be there once for each branch of a template.
    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Node> {
        self.children.iter().filter(move |child| child.key() == key)
    }

    /// Its own scalar, or those of its list.
    pub fn scalars(&self) -> impl Iterator<Item = &Node> {
        let items = self.children.iter().filter(|child| child.key.is_none());
        [self].into_iter().chain(items).filter(|node| !node.value.is_empty())
    }

    /// Whether its value is certainly one that Python takes for true.
    pub fn is_on(&self) -> bool {
        let off = ["", "false", "no", "off", "0", "none", "null", "~"];
        !self.children.is_empty()
            || !(off.contains(&&*self.value.to_lowercase()) || self.value.contains(UNKNOWN))
    }

    pub fn is_off(&self) -> bool {
        !self.is_on() && !self.value.contains(UNKNOWN)
    }
}

/// Whether it can be one part of a dotted name.
pub fn is_word(text: &str) -> bool {
    (1..=100).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

pub fn of_text(text: &str) -> Node {
    of_lines(&(1..).zip(text.lines().map(Into::into)).collect::<Vec<_>>())
}

/// The document, as a node whose children are the top-level keys.
pub fn of_lines(lines: &[(usize, String)]) -> Node {
    // Each open node with its column. A list may stand in its parent's column, so its items count from the dash.
    let mut open = vec![(0, Node::default())];
    let mut rest = lines;
    while let [(line, whole), after @ ..] = rest {
        let from_here = std::mem::replace(&mut rest, after);
        let mut text = whole.trim();
        if text.is_empty() || text.starts_with('#') || matches!(text, "---" | "...") || is_hole(text) {
            continue;
        }
        let indent = indent(whole);
        let (mut column, mut listed) = (indent, false);
        while let Some(item) = text.strip_prefix('-').filter(|item| item.is_empty() || item.starts_with(' '))
        {
            (column, listed) = (column + text.len() - item.trim_start().len(), true);
            text = item.trim_start();
        }
        close(&mut open, if listed { indent + 2 } else { indent + 1 });
        let (key, value) = split_key(text);
        let mut node = Node { line: *line, listed, key, ..Node::default() };
        let value = without_properties(value);
        if value.starts_with(['{', '[']) {
            let (length, children) = flow(value, from_here);
            (rest, node.children) = (&from_here[length..], children);
        } else if !value.is_empty() && !value.starts_with('#') {
            node.value = scalar(value);
            // Whatever is indented under a scalar is more of it.
            let margin = if node.key.is_some() { column } else { indent };
            let is_more = |text: &str| text.trim().is_empty() || is_hole(text) || self::indent(text) > margin;
            if !is_hole(value) && (node.key.is_some() || listed) {
                rest = &rest[rest.iter().take_while(|(_, text)| is_more(text)).count()..];
            }
        }
        if node.key.is_none() && node.value.is_empty() {
            let lifted =
                node.children.into_iter().map(|child| Node { listed: listed || child.listed, ..child });
            open.last_mut()
                .into_iter()
                .zip([lifted])
                .for_each(|((_, parent), it)| parent.children.extend(it));
        } else if open.len() < MAX_DEPTH {
            open.push((column + 1, node));
        }
    }
    close(&mut open, 1);
    open.pop().unwrap_or_default().1
}

/// Gives each open node from this column on to its parent.
fn close(open: &mut Vec<(usize, Node)>, column: usize) {
    while let Some((_, node)) = open.pop_if(|(own, _)| *own >= column) {
        if let Some((_, parent)) = open.last_mut() {
            parent.children.push(node);
        }
    }
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len()
}

fn is_hole(text: &str) -> bool {
    text.split(UNKNOWN).all(|part| part.trim().is_empty())
}

fn split_key(text: &str) -> (Option<String>, &str) {
    let start = match text.chars().next() {
        Some('{' | '[') => return (None, text),
        Some(quote @ ('"' | '\'')) => text[1..].find(quote).map_or(text.len(), |end| end + 2),
        _ => 0,
    };
    let end = text[start..].find(" #").map_or(text.len(), |at| start + at);
    let mut colons = text[start..end].match_indices(':').map(|(at, _)| start + at);
    match colons.find(|at| text[at + 1..].chars().next().is_none_or(char::is_whitespace)) {
        Some(at) => (Some(scalar(&text[..at])), text[at + 1..].trim()),
        None => (None, text),
    }
}

/// Anchors and tags.
fn without_properties(mut text: &str) -> &str {
    while text.starts_with(['&', '!']) {
        text = text.split_once(' ').map_or("", |(_, rest)| rest.trim_start());
    }
    text
}

fn scalar(text: &str) -> String {
    match text.chars().next() {
        Some('*' | '|' | '>') => UNKNOWN,
        Some(quote @ ('"' | '\'')) => text[1..].split(quote).next().unwrap_or_default(),
        _ => text.split(" #").next().unwrap_or_default().trim(),
    }
    .into()
}

/// Reads the collection that `start` opens on the first of `lines`. It also gives how many lines that took.
fn flow(start: &str, lines: &[(usize, String)]) -> (usize, Vec<Node>) {
    let (mut text, mut depth, mut length) = (String::new(), 0, 0);
    for part in [start].into_iter().chain(lines.iter().skip(1).map(|(_, text)| &**text)).take(MAX_FLOW_LINES)
    {
        let mut quote = None;
        for c in part.chars() {
            match (quote, c) {
                (Some(open), _) if open == c => quote = None,
                (None, '"' | '\'') => quote = Some(c),
                (None, '{' | '[') => depth += 1_isize,
                (None, '}' | ']') => depth -= 1,
                _ => {}
            }
        }
        text.extend([part, "\n"]);
        length += 1;
        if depth <= 0 {
            break;
        }
    }
    (length, yaml::load(&text).map(|value| nodes(&value, false, &mut &lines[..length])).unwrap_or_default())
}

/// A key is put on the first line that has it, from the key before it on.
fn nodes(value: &Value, listed: bool, lines: &mut &[(usize, String)]) -> Vec<Node> {
    let line = |lines: &[(usize, String)]| lines.first().map_or(0, |(line, _)| *line);
    match value {
        Value::List(items) => items.iter().flat_map(|item| nodes(item, true, lines)).collect(),
        Value::Map(map) => {
            let entry = |(key, value): (&Value, &Value)| {
                let key = key.to_string();
                let near =
                    lines.iter().take(100).position(|(_, text)| text.len() < 1000 && text.contains(&key));
                *lines = &lines[near.unwrap_or(0)..];
                let mut node = Node { line: line(lines), listed, key: Some(key), ..Node::default() };
                match value {
                    Value::List(_) | Value::Map(_) => node.children = nodes(value, false, lines),
                    Value::Nil => {}
                    scalar => node.value = scalar.to_string(),
                }
                node
            };
            map.iter().map(entry).collect()
        }
        scalar => vec![Node { line: line(lines), listed, value: scalar.to_string(), ..Node::default() }],
    }
}
