//! The config that is left when one change is taken out of it, with all that others have done since.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::Rules;
use crate::blame::{arrange, set_members};
use crate::numbers::{MemberLine, Vlans};
use crate::tree::{Node, Tree};

/// How often keeping a definition may call for keeping another that it refers to.
const MAX_REFERENCE_DEPTH: usize = 4;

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
        reverter.keep_referenced(&mut target, [now, after, before]);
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
    /// `deleted` has the subjects that someone has since removed in the sections around this one.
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
        let (nows, afters, befores) = (now.index(), after.index(), before.index());
        let subjects = |tree: &Tree| -> HashSet<String> {
            let owners = tree.0.iter().filter(|node| rules.owners.has(parent, &node.line));
            owners.filter_map(|node| rules.subject(parent, &node.line)).collect()
        };
        let mut deleted = deleted.clone();
        if !self.is_resumed {
            deleted.extend(subjects(after).difference(&subjects(now)).cloned());
        }
        let nothing = Tree::default();
        let mut nodes = HashMap::new();
        for node in &now.0 {
            let (ours, old) = (afters.get(&*node.line), befores.get(&*node.line));
            let [ours_inside, old_inside] =
                [ours, old].map(|node| node.map_or(&nothing, |node| &node.children));
            let children = self.level(&node.line, &node.children, ours_inside, old_inside, &deleted);
            // A section that the change made stays for the sake of what others have put in it.
            if ours.is_none() || old.is_some() || !children.is_empty() {
                nodes.insert(node.line.clone(), node.with(children));
            }
        }
        let changed_since = self.changed_since(parent, now, after);
        let changed_by_us = self.changed_subjects(parent, after, before);
        for node in before.0.iter().filter(|node| !nows.contains_key(&*node.line)) {
            let subject = rules.subject(parent, &node.line);
            let is_wanted = match afters.get(&*node.line) {
                None => !changed_since.contains(&*rules.key(parent, &node.line)),
                Some(ours) => {
                    let is_near = subject.as_ref().is_some_and(|subject| changed_by_us.contains(subject));
                    let is_in_list = after != before
                        && (rules.access_lists.has("", parent) || rules.line_lists.has("", parent));
                    self.is_resumed && (is_near || is_in_list || *ours != node)
                }
            };
            if is_wanted && !subject.is_some_and(|subject| deleted.contains(&subject)) {
                nodes.insert(node.line.clone(), node.clone());
            }
        }
        self.keep_owners(parent, now, &mut nodes);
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
        added.chain(removed).filter_map(|node| self.rules.subject(parent, &node.line)).collect()
    }

    /// The line that makes a peer stays while someone else's lines describe that peer.
    fn keep_owners(&mut self, parent: &str, now: &Tree, nodes: &mut HashMap<Rc<str>, Node>) {
        let rules = self.rules;
        let is_doomed =
            |node: &&Node| rules.owners.has(parent, &node.line) && !nodes.contains_key(&node.line);
        let doomed: Vec<_> = now.0.iter().filter(is_doomed).collect();
        if doomed.is_empty() {
            return;
        }
        let (mut described, mut owned) = (HashSet::new(), HashSet::new());
        for node in nodes.values() {
            node.visit(parent, &mut |parent, node| {
                let Some(subject) = rules.subject(parent, &node.line) else { return };
                if rules.owners.has(parent, &node.line) {
                    owned.insert(subject);
                    // A member needs its group.
                    let (command, _) = node.line.split_once(' ').unwrap_or_default();
                    described.extend(node.line.rsplit(' ').next().map(|group| format!("{command} {group}")));
                } else {
                    described.insert(subject);
                }
            });
        }
        for node in doomed {
            let subject = rules.subject(parent, &node.line).unwrap_or_default();
            if described.contains(&subject) && !owned.contains(&subject) {
                self.kept.push(node.text().to_owned());
                nodes.insert(node.line.clone(), node.clone());
            }
        }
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

    /// A list, route map or VLAN that the change made stays, whole, if someone has since put it to use.
    fn keep_referenced(&mut self, target: &mut Tree, [now, after, before]: [&Tree; 3]) {
        let rules = self.rules;
        let mut known = HashSet::new();
        after.visit(&mut |parent, node| _ = known.insert((parent, &*node.line)));
        let mut uses = Uses::default();
        now.visit(&mut |parent, node| {
            if !known.contains(&(parent, &*node.line)) {
                uses.note(parent, &node.line, rules);
            }
        });
        let old: HashSet<_> =
            before.0.iter().filter_map(|node| rules.definitions.key("", &node.line)).collect();
        let is_new =
            |node: &&Node| rules.definitions.key("", &node.line).is_some_and(|key| !old.contains(&key));
        let mut made: Vec<_> =
            now.0.iter().filter(|node| known.contains(&("", &*node.line))).filter(is_new).collect();
        let mut needed = Vec::new();
        for _ in 0..MAX_REFERENCE_DEPTH {
            let found: Vec<_> = made.extract_if(.., |node| uses.has(&node.line, rules)).collect();
            for node in &found {
                node.children.0.iter().for_each(|child| uses.note(&node.line, &child.line, rules));
            }
            needed.extend(found);
        }
        let lines: HashSet<_> = needed.iter().map(|node| &node.line).collect();
        target.0.retain(|node| !lines.contains(&node.line));
        self.kept.extend(needed.iter().map(|node| node.text().to_owned()));
        target.0.extend(needed.into_iter().cloned());
    }
}

/// For each word of other people's lines, those lines with their sections.
#[derive(Default)]
struct Uses<'a>(HashMap<String, Vec<(&'a str, &'a str)>>);

impl<'a> Uses<'a> {
    fn note(&mut self, parent: &'a str, line: &'a str, rules: &Rules) {
        let own_name = rules.defined_name(parent, line);
        for word in line.split(' ').skip(1) {
            let listed =
                Vlans::parse(word.strip_prefix("Vlan").unwrap_or(word)).into_iter().flat_map(Vlans::ids);
            let names = listed.map(|id| id.to_string()).chain([word.to_owned()]);
            for name in names.filter(|name| Some(name.as_str()) != own_name) {
                self.0.entry(name).or_default().push((parent, line));
            }
        }
    }

    /// Whether a line refers to what this one defines.
    fn has(&self, definition: &str, rules: &Rules) -> bool {
        let users = rules.defined_name("", definition).and_then(|name| self.0.get(name));
        let kinds = rules.uses.find("", definition).map(|(_, kinds)| kinds);
        users.into_iter().flatten().any(|(parent, line)| kinds.is_none_or(|kinds| kinds.has(parent, line)))
    }
}
