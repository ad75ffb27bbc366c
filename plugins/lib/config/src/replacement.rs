//! The config that a text asks for when it is to replace all, in the words that the device would show.

use std::collections::HashSet;

use proxyhost_types::{Error, Result};

use crate::converge::settle;
use crate::finder::Finder;
use crate::forecast::describe;
use crate::tree::{Node, Tree};
use crate::words::{agrees, list_section, split_entry, starts};
use crate::{Rules, Script};

/// `now` is the config that it replaces.
pub fn replacement(script: &Script, now: &Tree, rules: &Rules) -> Result<Tree> {
    let mut target = describe(script, now, rules);
    // It is never removed, so a text without it is most likely a fragment.
    if now.has("hostname") && !target.has("hostname") {
        return Err(Error::invocation("a config that replaces all must have a hostname"));
    }
    adapt(&mut target, now, None, "", rules);
    Ok(target)
}

impl Tree {
    /// This target as a device would show it, which is without the lines that restate a default.
    pub fn as_shown(&self, now: &Tree, rules: &Rules) -> Self {
        let mut shown = self.clone();
        settle(&mut shown, now, "", None, rules);
        shown
    }
}

fn renumber(list: &mut Node, shows_numbers: bool) {
    let is_entry = |rest: &str| ["permit", "deny", "remark"].iter().any(|verb| starts(rest, verb));
    let mut last = 0;
    let mut entries = Vec::new();
    for node in &list.children.0 {
        let (own, rest) = split_entry(node.text());
        last = own.unwrap_or(if is_entry(rest) && !starts(rest, "remark") { last + 10 } else { last });
        let line = match (shows_numbers, own) {
            (true, None) if is_entry(rest) && !starts(rest, "remark") => format!("{last} {rest}"),
            (false, Some(_)) => rest.to_owned(),
            _ => node.text().to_owned(),
        };
        entries.push((last, Node::new(&line)));
    }
    if !shows_numbers {
        entries.sort_by_key(|(number, _)| *number);
    }
    list.children = Tree(entries.into_iter().map(|(_, node)| node).collect()).distinct();
}

/// Makes a section of each list such as `access-list 10` that the device shows as one.
fn open_lists(target: &mut Tree, shown: &Finder) {
    for list in target.0.iter_mut().filter(|node| node.implied) {
        if let Some(section) = list_section(&list.line).filter(|section| shown.exact(section).is_some()) {
            let entry = |node: &Node| {
                Node::new(node.text().strip_prefix(&*list.line).unwrap_or_default().trim_ascii())
            };
            let children = Tree(list.children.0.iter().map(entry).collect()).distinct();
            *list = Node { children, ..Node::new(&section) };
        }
    }
}

/// Moves the lines that the device shows in an implicit section into that.
fn move_inwards(target: &mut Tree, now: &Tree, shown: &Finder, rules: &Rules) {
    let is_implicit = |node: &Node| rules.implicit.has(&shown.parent, &node.line);
    let Some(section) = now.0.iter().find(|node| is_implicit(node)) else { return };
    let inside = Finder::of(&section.line, &section.children, rules);
    let belongs_inside =
        |node: &mut Node| shown.same(&node.line).is_none() && inside.same(&node.line).is_some();
    let moved: Vec<_> = target.0.extract_if(.., belongs_inside).collect();
    match target.0.iter_mut().find(|node| is_implicit(node)) {
        Some(own) => {
            own.line = section.line.clone();
            own.children.0.extend(moved);
        }
        None if moved.is_empty() => {}
        None => target.0.push(section.with(Tree(moved))),
    }
}

/// Spells the target's lines as `now` does, and adds what a device has whatever it is told. A line that `now` has
/// and `earlier` lacks has come from our typing, and so may be spelt quite differently.
pub(crate) fn adapt(target: &mut Tree, now: &Tree, earlier: Option<&Tree>, parent: &str, rules: &Rules) {
    if target == now {
        return;
    }
    let finder = Finder::of(parent, now, rules);
    open_lists(target, &finder);
    move_inwards(target, now, &finder, rules);
    let mut is_taken = vec![false; now.0.len()];
    target.0.iter().filter_map(|node| finder.exact(&node.line)).for_each(|at| is_taken[at] = true);
    let (earliers, was_typed, nothing) =
        (earlier.map(Tree::index).unwrap_or_default(), earlier.is_some(), Tree::default());
    let mut lines = HashSet::new();
    target.0.retain_mut(|node| {
        let is_new = |at: usize| was_typed && !is_taken[at] && !earliers.contains_key(&*now.0[at].line);
        let rewritten = || {
            let is_rewritten = was_typed && rules.rewritten.has(parent, &node.line);
            finder.rivals(&node.line).into_iter().find(|at| is_new(*at) || (is_rewritten && !is_taken[*at]))
        };
        let place =
            finder.same(&node.line).or_else(|| finder.resembling(&node.line, is_new).first().copied());
        // A section that was entered and filled is shown, if under another spelling of its name.
        let entered = || {
            let is_free = |at: usize| was_typed && !is_taken[at] && !now.0[at].children.is_empty();
            let is_it = |at: &usize| agrees(&node.line, &now.0[*at].line, rules);
            let is_filled = !node.children.is_empty() && !rules.definitions.has(parent, &node.line);
            if is_filled { finder.resembling(&node.line, is_free).into_iter().find(is_it) } else { None }
        };
        if let Some(at) = place.or_else(rewritten).or_else(entered) {
            is_taken[at] = true;
            let is_list = rules.access_lists.has("", &node.line);
            if is_list && let Some(shows_numbers) = now.0[at].children.numbers_entries() {
                renumber(node, shows_numbers);
            }
            node.line = now.0[at].line.clone();
            let earlier = earlier.map(|_| earliers.get(&*node.line).map_or(&nothing, |old| &old.children));
            adapt(&mut node.children, &now.0[at].children, earlier, &node.line.clone(), rules);
        }
        lines.insert(node.line.clone())
    });
    let keys: HashSet<_> = target.0.iter().map(|node| rules.key(parent, &node.line).into_owned()).collect();
    let subjects: HashSet<_> = target.0.iter().filter_map(|node| rules.subject("", &node.line)).collect();
    for node in now.0.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken).map(|(node, _)| node) {
        let is_about_another =
            rules.subject(parent, &node.line).is_some_and(|subject| !subjects.contains(&subject));
        if rules.filled.has(parent, &node.line)
            && !is_about_another
            && !keys.contains(&*rules.key(parent, &node.line))
        {
            target.0.push(node.clone());
        } else if rules.ports.has(parent, &node.line) {
            // A port that the text leaves out loses its config, but is not brought up.
            let is_kept = |child: &&Node| {
                rules.disables.has(&node.line, &child.line) || rules.filled.has(&node.line, &child.line)
            };
            let kept = Tree(node.children.0.iter().filter(is_kept).cloned().collect());
            if !kept.is_empty() {
                target.0.push(node.with(kept));
            }
        }
    }
}
