//! A config as sections and lines.

use std::collections::HashMap;
use std::rc::Rc;

use proxyhost_types::{Error, Result};

use crate::Rules;
use crate::commands::{commands, is_exit, is_noise};
use crate::numbers::{MemberLine, Vlans, unfold};
use crate::words::{split_entry, starts};

/// Trees are walked recursively.
const MAX_DEPTH: usize = 32;
/// Parts a line that repeats in an ordered list from the count that tells it apart.
const REPEAT: char = '\0';

/// No two lines of one level are the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(pub(crate) Vec<Node>);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Node {
    pub line: Rc<str>,
    pub children: Tree,
    /// A list such as `access-list 10`: `line` only names it, and its children are commands of the level above.
    pub implied: bool,
}

pub(crate) fn check_depth(depth: usize) -> Result<()> {
    if depth >= MAX_DEPTH {
        return Err(Error::invocation(format!("the config's sections nest more than {MAX_DEPTH} deep")));
    }
    Ok(())
}

impl Node {
    pub fn new(line: &str) -> Self {
        Self { line: line.into(), ..Self::default() }
    }

    pub fn with(&self, children: Tree) -> Self {
        Self { line: self.line.clone(), children, implied: self.implied }
    }

    /// The line as it is typed and shown.
    pub fn text(&self) -> &str {
        self.line.split(REPEAT).next().unwrap_or_default()
    }

    /// Whether only their order gives its lines their meaning.
    pub fn is_ordered(&self, rules: &Rules) -> bool {
        let is_unnumbered = |child: &Node| starts(&child.line, "permit") || starts(&child.line, "deny");
        self.implied || (rules.access_lists.has("", &self.line) && self.children.0.iter().any(is_unnumbered))
    }

    /// Each line starts with `mark`. The text of a block keeps its own margin.
    pub fn write(&self, mark: &str, depth: usize, out: &mut Vec<String>) {
        if !self.implied {
            let mut lines = self.text().split('\n');
            out.extend(lines.next().map(|line| format!("{mark}{:depth$}{line}", "")));
            let margin = if self.line.starts_with('!') { depth } else { 0 };
            out.extend(lines.map(|line| format!("{mark}{:margin$}{line}", "")));
        }
        self.children.0.iter().for_each(|child| child.write(mark, depth + usize::from(!self.implied), out));
    }

    /// Visits this line and all below it, each with the line of its section.
    pub fn visit<'a>(&'a self, parent: &'a str, visit: &mut impl FnMut(&'a str, &'a Node)) {
        visit(parent, self);
        self.children.0.iter().for_each(|child| child.visit(&self.line, visit));
    }
}

impl Tree {
    /// Reads a config as a device shows it.
    pub fn parse(text: &str, rules: &Rules) -> Result<Self> {
        let (mut tree, mut indents) = (Self::default(), Vec::new());
        let (mut has_header, mut has_end) = (false, false);
        for command in commands(text, rules)? {
            let line = command.text.as_str();
            has_header |= rules.headers.has("", line);
            has_end |= line == "end";
            let parent = if command.indent == 0 { "" } else { "section" };
            if is_noise(parent, line, rules) || is_exit(line) || line == "end" {
                continue;
            }
            indents.retain(|outer| *outer < command.indent);
            check_depth(indents.len())?;
            let mut level = &mut tree;
            for _ in &indents {
                let last = level.0.len() - 1;
                level = &mut level.0[last].children;
            }
            level.0.push(Node::new(line));
            indents.push(command.indent);
        }
        // An undo towards a config that was not really read would remove the rest.
        if has_header && !has_end {
            return Err(Error::execution("the config that the device showed is cut short"));
        }
        Ok(tree.normalised("", rules))
    }

    /// Unfolds lists, joins the parts of a section, and gathers the lines of a list under its name.
    fn normalised(self, parent: &str, rules: &Rules) -> Self {
        let keeps_repeats = rules.access_lists.has("", parent);
        let mut level = Joined::default();
        for node in self.0 {
            if let Some(list) = rules.line_lists.key(parent, &node.line).filter(|list| *list != *node.line) {
                let list = level.join(Node { implied: true, ..Node::new(&list) });
                level.nodes[list].children.0.push(node);
            } else if let Some(edit) = MemberLine::parse(parent, &node.line, rules) {
                level.edit_members(node, &edit);
            } else if let Some(lines) = unfold(parent, &node.line, rules) {
                for line in lines {
                    level.join(Node { children: node.children.clone(), ..Node::new(&line) });
                }
            } else if keeps_repeats {
                level.repeat(node);
            } else {
                level.join(node);
            }
        }
        for node in level.nodes.iter_mut().filter(|node| !node.children.0.is_empty()) {
            let children = std::mem::take(&mut node.children);
            node.children =
                if node.implied { children.distinct() } else { children.normalised(&node.line, rules) };
        }
        Self(level.nodes)
    }

    /// Tells repeated lines apart.
    pub(crate) fn distinct(self) -> Self {
        let mut level = Joined::default();
        for node in self.0 {
            level.repeat(Node { line: node.text().into(), ..node });
        }
        Self(level.nodes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a line of the top level starts with these words.
    pub fn has(&self, words: &str) -> bool {
        self.0.iter().any(|node| starts(&node.line, words))
    }

    /// Every line, at any depth.
    pub fn lines(&self) -> Vec<&str> {
        let mut lines = Vec::new();
        self.visit(&mut |_, node| lines.push(node.text()));
        lines
    }

    pub(crate) fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a str, &'a Node)) {
        self.0.iter().for_each(|node| node.visit("", visit));
    }

    pub(crate) fn index(&self) -> HashMap<&str, &Node> {
        self.0.iter().map(|node| (&*node.line, node)).collect()
    }

    /// Whether the entries of this access list show their numbers. `None` if it has none to tell by.
    pub(crate) fn numbers_entries(&self) -> Option<bool> {
        let mut entries = self.0.iter().map(|entry| split_entry(&entry.line));
        let first = entries.find(|(_, rest)| starts(rest, "permit") || starts(rest, "deny"));
        first.map(|(number, _)| number.is_some())
    }

    /// The config as text that `parse` reads back.
    pub fn text(&self) -> String {
        let mut out = Vec::new();
        self.0.iter().for_each(|node| node.write("", 0, &mut out));
        out.join("\n")
    }
}

/// One level while it is read.
#[derive(Default)]
struct Joined {
    nodes: Vec<Node>,
    places: HashMap<Rc<str>, usize>,
    repeats: HashMap<Rc<str>, usize>,
    members: HashMap<String, (usize, Vlans)>,
}

impl Joined {
    /// Gives the node's place.
    fn join(&mut self, node: Node) -> usize {
        let at = *self.places.entry(node.line.clone()).or_insert(self.nodes.len());
        match self.nodes.get_mut(at) {
            Some(known) => known.children.0.extend(node.children.0),
            None => self.nodes.push(node),
        }
        at
    }

    fn repeat(&mut self, mut node: Node) {
        let count = self.repeats.entry(node.line.clone()).or_default();
        if *count > 0 {
            node.line = format!("{}{REPEAT}{count}", node.line).into();
        }
        *count += 1;
        self.nodes.push(node);
    }

    /// A long list of VLANs goes on in lines that say `add`.
    fn edit_members(&mut self, node: Node, edit: &MemberLine) {
        let (at, vlans) = self.members.entry(edit.key.clone()).or_insert((self.nodes.len(), Vlans::all()));
        *vlans = edit.apply(*vlans);
        let node = MemberLine::shown(&edit.key, *vlans).map_or(node, |line| Node::new(&line));
        match self.nodes.get_mut(*at) {
            Some(known) => *known = node,
            None => self.nodes.push(node),
        }
    }
}
