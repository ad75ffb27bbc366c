//! The differences between two configs.

use std::collections::{HashMap, HashSet};

use crate::Rules;
use crate::numbers::span;
use crate::tree::{Node, Tree};

impl Tree {
    /// Lines that go, marked `-`, and lines that come, marked `+`, under their sections. Empty if there are none.
    pub fn diff(&self, new: &Self, rules: &Rules) -> String {
        let (old, new) = refold(self, new, rules);
        let mut out = Vec::new();
        old.write_diff(&new, "", 0, rules, &mut out);
        out.join("\n")
    }

    fn write_diff(&self, new: &Self, parent: &str, depth: usize, rules: &Rules, out: &mut Vec<String>) {
        let (mut olds, mut news) = (self.index(), new.index());
        let ordered = |tree: &Self| {
            Self(tree.ordered(parent, rules).map(|(_, node)| node.with(Self::default())).collect())
        };
        if !ordered(self).agrees_in_order(&ordered(new)) {
            for line in self.misplaced(new, parent, rules) {
                olds.remove(line);
                news.remove(line);
            }
        }
        let gone = self.0.iter().filter(|node| !news.contains_key(&*node.line));
        gone.for_each(|node| node.write("-", depth, out));
        for node in &new.0 {
            match olds.get(&*node.line) {
                None => node.write("+", depth, out),
                Some(old) if *old == node => {}
                Some(old) if node.is_ordered(rules) && !old.children.agrees_in_order(&node.children) => {
                    old.write("-", depth, out);
                    node.write("+", depth, out);
                }
                Some(old) => {
                    let mut inner = Vec::new();
                    old.children.write_diff(
                        &node.children,
                        &node.line,
                        depth + usize::from(!node.implied),
                        rules,
                        &mut inner,
                    );
                    if !inner.is_empty() && !node.implied {
                        out.push(format!(" {:depth$}{}", "", node.text()));
                    }
                    out.extend(inner);
                }
            }
        }
    }

    /// The lines whose order counts, each with the key of its list.
    fn ordered<'a>(&'a self, parent: &str, rules: &Rules) -> impl Iterator<Item = (String, &'a Node)> {
        let is_fixed = |node: &Node| rules.permanent.has(parent, &node.line);
        self.0.iter().filter_map(move |node| {
            let key = rules.ordered.key(parent, &node.line)?;
            if is_fixed(node) { None } else { Some((key, node)) }
        })
    }

    /// The lines that have to be removed and typed again to reach the order of `new`, as a device only appends.
    pub(crate) fn misplaced<'a>(&self, new: &'a Self, parent: &str, rules: &Rules) -> HashSet<&'a str> {
        let places: HashMap<_, _> =
            self.ordered(parent, rules).zip(1..).map(|((_, node), at)| (&*node.line, at)).collect();
        let (mut reached, mut misplaced) = (HashMap::<String, usize>::new(), HashSet::new());
        for (list, node) in new.ordered(parent, rules) {
            let (reached, place) = (reached.entry(list).or_default(), places.get(&*node.line));
            match place {
                Some(place) if *place > *reached => *reached = *place,
                _ => {
                    *reached = usize::MAX;
                    misplaced.extend(place.map(|_| &*node.line));
                }
            }
        }
        misplaced
    }

    /// Whether the lines that both have come in the same order.
    pub(crate) fn agrees_in_order(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.index(), other.index());
        let shared = self.0.iter().map(|node| &*node.line).filter(|line| theirs.contains_key(line));
        shared.eq(other.0.iter().map(|node| &*node.line).filter(|line| mine.contains_key(line)))
    }
}

/// Both configs with `line vty 0`, `line vty 1` and so on as one section again, where they change alike.
pub(crate) fn refold(old: &Tree, new: &Tree, rules: &Rules) -> (Tree, Tree) {
    let spanned = |tree: &Tree| -> HashMap<(String, usize), Tree> {
        let member = |node: &Node| {
            span("", &node.line, rules).map(|(key, first, _)| ((key, first), node.children.clone()))
        };
        tree.0.iter().filter_map(member).collect()
    };
    let (olds, news) = (spanned(old), spanned(new));
    let sides = |key: &str, number: usize| {
        let member = (key.to_owned(), number);
        (olds.get(&member), news.get(&member))
    };
    let fold = |node: &Node| {
        let Some((key, first, _)) = span("", &node.line, rules) else { return Some(node.clone()) };
        let is_alike = |number: &usize| sides(&key, *number) == sides(&key, first);
        if first.checked_sub(1).as_ref().is_some_and(is_alike) {
            return None;
        }
        match (first.saturating_add(1)..usize::MAX).take_while(is_alike).last() {
            Some(last) => Some(Node { line: format!("{key} {first} {last}").into(), ..node.clone() }),
            None => Some(node.clone()),
        }
    };
    (Tree(old.0.iter().filter_map(fold).collect()), Tree(new.0.iter().filter_map(fold).collect()))
}
