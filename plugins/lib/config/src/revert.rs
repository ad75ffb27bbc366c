//! The config that is left when one change is taken out of it, with all that others have done since.

mod keep;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::Rules;
use crate::blame::{arrange, set_members};
use crate::numbers::MemberLine;
use crate::plan::{bare_entry, is_helper};
use crate::tree::{Node, Tree};
use crate::words::split_entry;

pub struct Reverted {
    pub target: Tree,
    /// The lines of the change that stay, since someone else's lines need them.
    pub kept: Vec<String>,
}

/// Takes the change from `before` to `after` out of `now`. With `is_resumed`, an earlier try may have been cut off
/// between removing a line and typing it again.
pub fn revert(now: &Tree, after: &Tree, before: &Tree, is_resumed: bool, rules: &Rules) -> Reverted {
    let mut reverter = Reverter { rules, is_resumed, kept: Vec::new() };
    let mut target = reverter.level("", now, after, before, &HashSet::new());
    if now != after {
        reverter.kept.extend(keep::referenced(&mut target, [now, after, before], rules));
    }
    Reverted { target, kept: reverter.kept }
}

/// Adds to `target` the lines that `now` has and `ours` lacks, so that an undo leaves them alone.
pub(crate) fn graft(target: &mut Tree, now: &Tree, ours: &Tree, parent: &str, rules: &Rules) {
    if now == ours {
        return;
    }
    let known = ours.index();
    let keys: HashSet<String> =
        target.0.iter().map(|node| rules.key(parent, &node.line).into_owned()).collect();
    let places: HashMap<Rc<str>, usize> =
        target.0.iter().zip(0..).map(|(node, at)| (node.line.clone(), at)).collect();
    for node in &now.0 {
        match (known.get(&*node.line), places.get(&node.line)) {
            (Some(own), Some(at)) => {
                graft(&mut target.0[*at].children, &node.children, &own.children, &node.line, rules)
            }
            (None, None) if !keys.contains(&*rules.key(parent, &node.line)) => target.0.push(node.clone()),
            _ => {}
        }
    }
}

struct Reverter<'r> {
    rules: &'r Rules,
    is_resumed: bool,
    kept: Vec<String>,
}

impl Reverter<'_> {
    /// `deleted` has the subjects that someone has since removed, or made anew, in the sections around this one.
    fn level(
        &mut self,
        parent: &str,
        now: &Tree,
        after: &Tree,
        before: &Tree,
        deleted: &HashSet<String>,
    ) -> Tree {
        if now == after {
            return before.clone();
        } else if after == before && !self.is_resumed {
            return now.clone();
        }
        let rules = self.rules;
        let renumbered = self.renumbered(parent, now, [after, before]);
        let [after, before] = renumbered.as_ref().map_or([after, before], |trees| trees.each_ref());
        let (nows, afters, befores) = (now.index(), after.index(), before.index());
        let subjects = |tree: &Tree| -> HashSet<String> {
            let owners = tree.0.iter().filter(|node| rules.owners.has(parent, &node.line));
            owners.filter_map(|node| rules.subject(parent, &node.line)).collect()
        };
        let mut deleted = deleted.clone();
        if !self.is_resumed {
            deleted.extend(subjects(after).symmetric_difference(&subjects(now)).cloned());
        }
        let nothing = Tree::default();
        let mut nodes = HashMap::new();
        let units = [after, before].map(|tree| {
            let units = tree.0.iter().filter(|node| rules.units.has(parent, &node.line));
            units.map(|node| (rules.key(parent, &node.line), node)).collect::<HashMap<_, _>>()
        });
        let was_at_work = self.is_resumed && after != before && !parent.is_empty();
        let mut entries = HashSet::new();
        if was_at_work {
            entries.extend(before.0.iter().map(|node| bare_entry(parent, node.text())));
        }
        for node in &now.0 {
            let (ours, old) = (afters.get(&*node.line).copied(), befores.get(&*node.line).copied());
            let is_others = ours.is_none() && old.is_none();
            if is_others
                && was_at_work
                && is_helper(parent, node.text(), |entry| entries.contains(entry), rules)
            {
                continue;
            }
            // An entry of a route map is the same one after its action has changed.
            let is_unit = rules.units.has(parent, &node.line);
            let same_in = |at: usize| {
                if is_unit { units[at].get(&rules.key(parent, &node.line)).copied() } else { None }
            };
            let sections = [ours.or_else(|| same_in(0)), old.or_else(|| same_in(1))];
            let [ours_inside, old_inside] = sections.map(|node| node.map_or(&nothing, |node| &node.children));
            let mut children = self.level(&node.line, &node.children, ours_inside, old_inside, &deleted);
            let is_made = matches!(sections, [Some(_), None]);
            if is_unit && is_made && !self.is_resumed && (is_others || !children.is_empty()) {
                self.kept.push(node.text().to_owned());
                children = node.children.clone();
            }
            let header = if ours.is_some() { sections[1].unwrap_or(node) } else { node };
            // A section that the change made stays for the sake of what others have put in it.
            if ours.is_none() || !is_made || !children.is_empty() {
                nodes.insert(header.line.clone(), header.with(children));
            }
        }
        let changed_since = self.changed_since(parent, now, after);
        let changed_by_us = self.changed_subjects(parent, after, before);
        for node in before.0.iter().filter(|node| !nows.contains_key(&*node.line)) {
            let subject = rules.subject(parent, &node.line);
            let is_wanted = match afters.get(&*node.line) {
                None => !changed_since.contains(&*rules.key(parent, &node.line)),
                Some(ours) => {
                    let is_near =
                        self.group_of(parent, node).is_some_and(|group| changed_by_us.contains(&group));
                    let is_in_list = after != before
                        && (rules.access_lists.has("", parent) || rules.line_lists.has("", parent));
                    self.is_resumed && (is_near || is_in_list || *ours != node)
                }
            };
            if is_wanted && !subject.is_some_and(|subject| deleted.contains(&subject)) {
                nodes.entry(node.line.clone()).or_insert_with(|| node.clone());
            }
        }
        self.kept.extend(keep::described(parent, now, before, &mut nodes, rules));
        let (shown, earlier): (Vec<_>, Vec<_>) = (now.0.iter().collect(), before.0.iter().collect());
        let mut tree = if now.agrees_in_order(after) || self.is_resumed {
            arrange(nodes, &earlier, &shown)
        } else {
            arrange(nodes, &shown, &earlier)
        };
        self.revert_members(parent, &mut tree, [now, after, before]);
        tree
    }

    /// The settings that someone has given another value since the change, or taken away.
    fn changed_since(&self, parent: &str, now: &Tree, after: &Tree) -> HashSet<String> {
        let (nows, afters) = (now.index(), after.index());
        let added = now.0.iter().filter(|node| !afters.contains_key(&*node.line));
        let removed = after.0.iter().filter(|node| !self.is_resumed && !nows.contains_key(&*node.line));
        added.chain(removed).map(|node| self.rules.key(parent, &node.line).into_owned()).collect()
    }

    fn changed_subjects(&self, parent: &str, after: &Tree, before: &Tree) -> HashSet<String> {
        let (afters, befores) = (after.index(), before.index());
        let added = after.0.iter().filter(|node| !befores.contains_key(&*node.line));
        let removed = before.0.iter().filter(|node| !afters.contains_key(&*node.line));
        let misplaced = after.misplaced(before, parent, self.rules);
        let moved = before.0.iter().filter(|node| misplaced.contains(&*node.line));
        added.chain(removed).chain(moved).filter_map(|node| self.group_of(parent, node)).collect()
    }

    /// The subject or the ordered list, all of whose lines an undo may have to type again.
    fn group_of(&self, parent: &str, node: &Node) -> Option<String> {
        self.rules.subject(parent, &node.line).or_else(|| self.rules.ordered.key(parent, &node.line))
    }

    /// The earlier states of an access list that someone has since resequenced, in its present numbers.
    fn renumbered(&self, parent: &str, now: &Tree, [after, before]: [&Tree; 2]) -> Option<[Tree; 2]> {
        if self.is_resumed || !self.rules.access_lists.has("", parent) {
            return None;
        }
        let shown: HashMap<_, _> = now.0.iter().map(|node| (split_entry(&node.line).1, node)).collect();
        let has_moved =
            |node: &Node| shown.get(split_entry(&node.line).1).is_some_and(|it| it.line != node.line);
        let renumber = |list: &Tree| {
            let mut last = 0;
            let entry = |node: &Node| {
                let (number, rest) = split_entry(&node.line);
                let follower =
                    || number.map_or_else(|| node.clone(), |_| Node::new(&format!("{} {rest}", last + 1)));
                let node = shown.get(rest).map_or_else(follower, |node| (*node).clone());
                last = split_entry(&node.line).0.unwrap_or(last);
                node
            };
            Tree(list.0.iter().map(entry).collect()).distinct()
        };
        after.0.iter().any(has_moved).then(|| [after, before].map(renumber))
    }

    /// A list of VLANs is reverted member by member.
    fn revert_members(&self, parent: &str, tree: &mut Tree, configs: [&Tree; 3]) {
        let key_of = |node: &Node| self.rules.members.key(parent, &node.line);
        let keys: HashSet<_> = configs.iter().flat_map(|config| &config.0).filter_map(key_of).collect();
        for key in keys {
            let [now, after, before] = configs.map(|config| {
                let line = config.0.iter().find(|node| key_of(node).as_ref() == Some(&key));
                MemberLine::allowed(parent, line.map(Node::text), self.rules)
            });
            set_members(tree, &key, now.without(after.without(before)).with(before.without(after)));
        }
    }
}
