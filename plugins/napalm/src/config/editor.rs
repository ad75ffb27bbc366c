//! Edits one level of a config. A prefix list can have tens of thousands of lines, so each is found by hash.

use std::collections::HashMap;

use super::syntax::{identity, starts};
use super::tree::{Node, Tree};

pub struct Editor {
    /// A node that is removed stays as a blank, so that the others keep their places.
    nodes: Vec<Node>,
    places: HashMap<String, usize>,
}

impl Editor {
    pub fn new(tree: Tree) -> Self {
        let places =
            tree.0.iter().enumerate().map(|(at, node)| (identity(&node.line).to_owned(), at)).collect();
        Self { nodes: tree.0, places }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn has(&self, line: &str) -> bool {
        self.places.get(identity(line)).is_some_and(|at| self.nodes[*at].line == line)
    }

    /// The node of this line. If it is new, it takes the place of any other value of the same setting.
    pub fn put(&mut self, line: &str) -> &mut Node {
        let known = self.places.get(identity(line)).copied().filter(|at| !self.nodes[*at].line.is_empty());
        let at = known.unwrap_or_else(|| {
            self.places.insert(identity(line).to_owned(), self.nodes.len());
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        });
        if self.nodes[at].line != line {
            self.nodes[at] = Node::new(line);
        }
        &mut self.nodes[at]
    }

    /// Removes the lines that start with these words. False if there are none.
    pub fn remove(&mut self, words: &str) -> bool {
        let doomed = self.nodes.iter_mut().filter(|node| starts(&node.line, words));
        doomed.map(std::mem::take).count() > 0
    }

    pub fn finish(mut self) -> Tree {
        self.nodes.retain(|node| !node.line.is_empty());
        Tree(self.nodes)
    }
}
