//! The commands that lead from one config to another.

use std::collections::HashSet;

use super::syntax::{self, starts};
use super::tree::{Node, Tree};

/// Lines to type from the top of config mode. If the device rejects them, the next spelling is tried.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub spellings: Vec<Vec<String>>,
    pub adds: bool,
}

/// With `gently`, a section is emptied before it is removed, since some cannot be removed at all.
pub fn steps(from: &Tree, to: &Tree, gently: bool) -> Vec<Step> {
    let mut plan = Plan { gently, ..Plan::default() };
    plan.compare(from, to);
    // Backwards, so that a thing goes after whatever refers to it.
    plan.removals.into_iter().rev().chain(plan.additions).collect()
}

#[derive(Default)]
struct Plan {
    gently: bool,
    parents: Vec<String>,
    removals: Vec<Step>,
    additions: Vec<Step>,
}

impl Plan {
    fn compare(&mut self, from: &Tree, to: &Tree) {
        let (olds, news) = (from.index(), to.index());
        let kept: HashSet<_> = to.0.iter().filter_map(|node| syntax::setting(&node.line)).collect();
        let mut stale = HashSet::new();
        for node in from.0.iter().filter(|node| !news.contains_key(&*node.line)) {
            // Removing a neighbor's old `remote-as`, for one, would take the whole neighbor with it.
            let replaced = syntax::setting(&node.line).filter(|setting| kept.contains(setting));
            stale.extend(replaced);
            // With no name, FRR's prompt passes for that of config mode.
            if (self.gently || replaced.is_none()) && !starts(&node.line, "hostname") {
                self.remove(node);
            }
        }
        for node in &to.0 {
            match olds.get(&*node.line) {
                // FRR can show two values, when vtysh and a daemon disagree.
                _ if syntax::setting(&node.line).is_some_and(|setting| stale.contains(setting)) => {
                    self.add(Vec::new(), node)
                }
                Some(old) if *old == node => {}
                Some(old)
                    if node.is_ordered() && (node.implied || !only_loses(&old.children, &node.children)) =>
                {
                    self.add(vec![format!("no {}", node.line)], node);
                }
                Some(old) => self.inside(node, |plan| plan.compare(&old.children, &node.children)),
                None => self.add(Vec::new(), node),
            }
        }
    }

    fn inside(&mut self, section: &Node, work: impl FnOnce(&mut Self)) {
        self.parents.push(section.line.clone());
        work(self);
        self.parents.pop();
    }

    fn here(&self, lines: Vec<String>) -> Vec<String> {
        [self.parents.clone(), lines].concat()
    }

    fn remove(&mut self, node: &Node) {
        let family = starts(&node.line, "address-family");
        if !family || self.gently {
            let mut spellings = match node.line.strip_prefix("no ") {
                Some(feature) => vec![feature.to_owned()],
                None if node.line.contains('\n') => Vec::new(),
                None => vec![format!("no {}", node.line)],
            };
            spellings.extend(syntax::setting(&node.line).map(|setting| format!("no {setting}")));
            let spellings = spellings.into_iter().map(|line| self.here(vec![line])).collect();
            self.removals.push(Step { spellings, adds: false });
        }
        if (family || self.gently) && !node.implied {
            self.inside(node, |plan| plan.compare(&node.children, &Tree::default()));
        }
    }

    fn add(&mut self, mut lines: Vec<String>, node: &Node) {
        lines.extend((!node.implied).then(|| node.line.clone()));
        let (plain, sections): (Vec<_>, Vec<_>) =
            node.children.0.iter().partition(|child| child.children.0.is_empty());
        lines.extend(plain.iter().map(|child| child.line.clone()));
        self.additions.push(Step { spellings: vec![self.here(lines)], adds: true });
        self.inside(node, |plan| sections.iter().for_each(|section| plan.add(Vec::new(), section)));
    }
}

/// Whether `new` is `old` with some lines left out.
fn only_loses(old: &Tree, new: &Tree) -> bool {
    let mut rest = old.0.iter();
    new.0.iter().all(|node| rest.any(|old| old == node))
}
