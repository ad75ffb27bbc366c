//! A config as sections and lines, and the differences between two.

use std::collections::HashMap;

use proxyhost_sdk::{Error, Result};

use super::editor::Editor;
use super::syntax::{self, Dialect};

/// Trees are walked recursively.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(pub(super) Vec<Node>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub line: String,
    pub children: Tree,
    /// A numbered access list: `line` only names it, and its children are commands of the top level.
    pub implied: bool,
}

/// The commands of a text, each with its indentation. A banner is one command, with its line breaks.
pub(super) fn commands(text: &str, dialect: Dialect) -> Result<Vec<(usize, String)>> {
    let (mut lines, mut found) = (text.lines(), Vec::new());
    while let Some(raw) = lines.next() {
        let indent = raw.len() - raw.trim_start().len();
        let mut line = raw.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((end, start)) = syntax::banner_end(raw.trim(), dialect) {
            line = raw.trim().to_owned();
            while !line[start..].contains(end) {
                let unended =
                    || Error::invocation(format!("'{}' has no {} to end it", raw.trim(), end.trim()));
                line += "\n";
                line += lines.next().ok_or_else(unended)?;
            }
            // IOS shows ^C whatever the delimiter was.
            if dialect == Dialect::Ios {
                let body = line[start..].split(end).next().unwrap_or_default();
                line = format!("{}^C{body}^C", &line[..start - end.len()]);
            }
        } else if ["description ", "remark ", "password ", "location "].iter().any(|free| line.contains(free))
        {
            line = raw.trim().to_owned();
        }
        found.push((indent, line));
    }
    Ok(found)
}

pub(super) fn check_depth(depth: usize) -> Result<()> {
    match depth < MAX_DEPTH {
        true => Ok(()),
        false => Err(Error::invocation(format!("the config's sections nest more than {MAX_DEPTH} deep"))),
    }
}

impl Node {
    pub fn new(line: &str) -> Self {
        Self { line: line.to_owned(), ..Self::default() }
    }

    /// Whether a line cannot be put back in its place without typing the whole section again.
    pub fn is_ordered(&self) -> bool {
        let unnumbered = |child: &Node| !child.line.starts_with(|c: char| c.is_ascii_digit());
        self.implied || (syntax::is_access_list(&self.line) && self.children.0.iter().any(unnumbered))
    }

    fn write(&self, mark: &str, depth: usize, out: &mut Vec<String>) {
        if !self.implied {
            out.extend(self.line.lines().map(|line| format!("{mark}{:depth$}{line}", "")));
        }
        self.children.0.iter().for_each(|child| child.write(mark, depth + usize::from(!self.implied), out));
    }
}

impl Tree {
    /// Reads a config as a device shows it.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self> {
        let (mut tree, mut indents) = (Self::default(), Vec::new());
        for (indent, line) in commands(text, dialect)? {
            if syntax::is_noise(&line, indent == 0) || syntax::is_exit(&line) || line == "end" {
                continue;
            }
            indents.retain(|outer| *outer < indent);
            check_depth(indents.len())?;
            let mut level = &mut tree;
            for _ in &indents {
                let last = level.0.len() - 1;
                level = &mut level.0[last].children;
            }
            match syntax::numbered_list(&line, dialect) {
                Some(list) => level.list(list).0.push(Node::new(&line)),
                None => level.0.push(Node::new(&line)),
            }
            indents.push(indent);
        }
        tree.join_repeats();
        Ok(tree)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_hostname(&self) -> bool {
        self.0.iter().any(|node| syntax::starts(&node.line, "hostname"))
    }

    /// NX-OS shows some sections in several parts.
    fn join_repeats(&mut self) {
        let mut places = HashMap::<String, usize>::new();
        for node in std::mem::take(&mut self.0) {
            match places.get(&node.line) {
                Some(at) if !syntax::starts(&node.line, "remark") => {
                    self.0[*at].children.0.extend(node.children.0)
                }
                _ => {
                    places.insert(node.line.clone(), self.0.len());
                    self.0.push(node);
                }
            }
        }
        let nested = self.0.iter_mut().filter(|node| !node.is_ordered());
        nested.for_each(|node| node.children.join_repeats());
    }

    fn list(&mut self, name: &str) -> &mut Tree {
        let at = self.0.iter().rposition(|node| node.line == name).unwrap_or_else(|| {
            self.0.push(Node { implied: true, ..Node::new(name) });
            self.0.len() - 1
        });
        &mut self.0[at].children
    }

    pub(super) fn index(&self) -> HashMap<&str, &Node> {
        self.0.iter().map(|node| (node.line.as_str(), node)).collect()
    }

    /// The config as text that `parse` reads back.
    pub fn text(&self) -> String {
        let mut out = Vec::new();
        self.0.iter().for_each(|node| node.write("", 0, &mut out));
        out.join("\n")
    }

    /// Lines that go, marked `-`, and lines that come, marked `+`, under their sections. Empty if there are none.
    pub fn diff(&self, new: &Self) -> String {
        let mut out = Vec::new();
        self.write_diff(new, 0, &mut out);
        out.join("\n")
    }

    fn write_diff(&self, new: &Self, depth: usize, out: &mut Vec<String>) {
        let (olds, news) = (self.index(), new.index());
        let gone = self.0.iter().filter(|node| !news.contains_key(&*node.line));
        gone.for_each(|node| node.write("-", depth, out));
        for node in &new.0 {
            match olds.get(&*node.line) {
                None => node.write("+", depth, out),
                Some(old) if *old == node => {}
                Some(old) if node.is_ordered() && !old.children.agrees_in_order(&node.children) => {
                    old.write("-", depth, out);
                    node.write("+", depth, out);
                }
                Some(old) => {
                    let mut inner = Vec::new();
                    old.children.write_diff(&node.children, depth + usize::from(!node.implied), &mut inner);
                    if !inner.is_empty() && !node.implied {
                        out.push(format!(" {:depth$}{}", "", node.line));
                    }
                    out.extend(inner);
                }
            }
        }
    }

    /// Whether the lines that both have come in the same order.
    fn agrees_in_order(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.index(), other.index());
        let shared = self.0.iter().filter(|node| theirs.contains_key(&*node.line));
        shared.eq(other.0.iter().filter(|node| mine.contains_key(&*node.line)))
    }

    /// The sections of the top level that `other` lacks, or has otherwise.
    pub fn unlike(&self, other: &Self) -> Self {
        let others = other.index();
        Self(self.0.iter().filter(|node| others.get(&*node.line) != Some(node)).cloned().collect())
    }

    /// Makes here the change that leads from `old` to `new`, and keeps all else.
    pub fn patch(&mut self, old: &Self, new: &Self) {
        let (olds, news) = (old.index(), new.index());
        // A section that the change made stays for the sake of what others have since put in it.
        self.0.retain_mut(|node| match olds.get(&*node.line) {
            Some(old) if !news.contains_key(&*node.line) => {
                node.children.patch(&old.children, &Self::default());
                !node.children.0.is_empty()
            }
            _ => true,
        });
        let mut level = Editor::new(std::mem::take(self));
        for node in &new.0 {
            match olds.get(&*node.line) {
                Some(old) if *old == node => {}
                _ if node.is_ordered() => *level.put(&node.line) = node.clone(),
                // Someone has since removed the section, and so has the last word.
                Some(_) if !level.has(&node.line) => {}
                Some(old) => level.put(&node.line).children.patch(&old.children, &node.children),
                None => level.put(&node.line).children.patch(&Self::default(), &node.children),
            }
        }
        *self = level.finish();
    }

    /// Drops the `no` lines that `shown` lacks: a device does not show those that restate a default.
    pub fn drop_defaults(&mut self, shown: Option<&Self>) {
        let index = shown.map(Self::index).unwrap_or_default();
        self.0.retain(|node| !node.line.starts_with("no ") || index.contains_key(&*node.line));
        for node in &mut self.0 {
            node.children.drop_defaults(index.get(&*node.line).map(|shown| &shown.children));
        }
    }
}
