//! What a change made stays, whole, once someone else has built on it. Each function gives the lines that it keeps.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::Rules;
use crate::numbers::Vlans;
use crate::tree::{Node, Tree};

/// How often keeping one thing may call for keeping another that it refers to.
const MAX_REFERENCE_DEPTH: usize = 4;

/// Keeps each peer of one level that someone else's lines describe, with its password and its filters.
pub fn described(
    parent: &str,
    now: &Tree,
    before: &Tree,
    nodes: &mut HashMap<Rc<str>, Node>,
    rules: &Rules,
) -> Vec<String> {
    let is_owner = |node: &&Node| rules.owners.has(parent, &node.line);
    let subject = |node: &Node| rules.subject(parent, &node.line).unwrap_or_default();
    let mut doomed: Vec<_> =
        now.0.iter().filter(is_owner).filter(|node| !nodes.contains_key(&node.line)).collect();
    if doomed.is_empty() {
        return Vec::new();
    }
    let old: HashSet<_> = before.0.iter().filter(is_owner).map(subject).collect();
    doomed.retain(|node| !old.contains(&subject(node)));
    let mut kept = Vec::new();
    // A member that is kept needs its group in turn.
    for _ in 0..2 {
        let wanted = subjects_in(parent, nodes, rules);
        let found: Vec<_> = doomed.extract_if(.., |node| wanted.contains(&subject(node))).collect();
        if found.is_empty() {
            break;
        }
        let subjects: HashSet<_> = found.iter().map(|node| subject(node)).collect();
        let is_about = |parent: &str, node: &Node| {
            rules.subject(parent, &node.line).is_some_and(|it| subjects.contains(&it))
        };
        for node in &now.0 {
            let inner: Vec<_> =
                node.children.0.iter().filter(|child| is_about(&node.line, child)).cloned().collect();
            if is_about(parent, node) {
                nodes.insert(node.line.clone(), node.clone());
            } else if !inner.is_empty() {
                let section = nodes.entry(node.line.clone()).or_insert_with(|| node.with(Tree::default()));
                section.children.0.retain(|child| !is_about(&node.line, child));
                section.children.0.extend(inner);
            }
        }
        kept.extend(found.iter().map(|node| node.text().to_owned()));
    }
    kept
}

/// The subjects that these lines describe, and the groups of those.
fn subjects_in(parent: &str, nodes: &HashMap<Rc<str>, Node>, rules: &Rules) -> HashSet<String> {
    let mut subjects = HashSet::new();
    for node in nodes.values() {
        node.visit(parent, &mut |parent, node| {
            subjects.extend(rules.subject(parent, &node.line));
            if let Some((_, group)) = node.line.rsplit_once("group ") {
                subjects.insert(format!("neighbor {group}"));
            }
        });
    }
    subjects
}

/// Keeps each list, route map, VLAN or feature that someone has since put to use.
pub fn referenced(target: &mut Tree, [now, after, before]: [&Tree; 3], rules: &Rules) -> Vec<String> {
    let mut known = HashSet::new();
    before.visit(&mut |parent, node| _ = known.insert((parent, &*node.line)));
    let mut uses = Uses::default();
    let staying = target.clone();
    staying.visit(&mut |parent, node| {
        if !known.contains(&(parent, &*node.line)) {
            uses.note(parent, &node.line, rules);
        }
    });
    let old: HashSet<_> = before.0.iter().filter_map(|node| rules.definitions.key("", &node.line)).collect();
    let ours = after.index();
    let is_made = |node: &&Node| {
        let is_new = match rules.definitions.key("", &node.line) {
            Some(key) => !old.contains(&key),
            None => rules.cleared_by("", &node.line, false).is_some() && !known.contains(&("", &*node.line)),
        };
        is_new && ours.contains_key(&*node.line)
    };
    let mut made: Vec<_> = now.0.iter().filter(is_made).collect();
    let mut needed = Vec::new();
    for _ in 0..MAX_REFERENCE_DEPTH {
        let found: Vec<_> = made.extract_if(.., |node| uses.has(&node.line, rules)).collect();
        for node in &found {
            node.visit("", &mut |parent, node| uses.note(parent, &node.line, rules));
        }
        needed.extend(found);
    }
    let lines: HashSet<_> = needed.iter().map(|node| &node.line).collect();
    target.0.retain(|node| !lines.contains(&node.line));
    target.0.extend(needed.iter().copied().cloned());
    needed.iter().map(|node| node.text().to_owned()).collect()
}

/// The lines that are new and stay, each with its section.
#[derive(Default)]
struct Uses<'a> {
    lines: Vec<(&'a str, &'a str)>,
    by_word: HashMap<String, Vec<(&'a str, &'a str)>>,
}

impl<'a> Uses<'a> {
    fn note(&mut self, parent: &'a str, line: &'a str, rules: &Rules) {
        self.lines.push((parent, line));
        let own_name = rules.defined_name(parent, line);
        for word in line.split(' ').skip(1) {
            let listed =
                Vlans::parse(word.strip_prefix("Vlan").unwrap_or(word)).into_iter().flat_map(Vlans::ids);
            let names = listed.map(|id| id.to_string()).chain([word.to_owned()]);
            for name in names.filter(|name| Some(name.as_str()) != own_name) {
                self.by_word.entry(name).or_default().push((parent, line));
            }
        }
    }

    /// Whether a line refers to what this one defines, or would go with it.
    fn has(&self, made: &str, rules: &Rules) -> bool {
        let Some(name) = rules.defined_name("", made) else {
            let victims = rules.cleared_by("", made, false);
            return victims
                .is_some_and(|victims| self.lines.iter().any(|(parent, line)| victims.has(parent, line)));
        };
        let Some((_, kinds)) = rules.uses.find("", made) else { return self.by_word.contains_key(name) };
        // Such lines name it by its number, as `channel-group 5` does `Port-channel5`.
        let number = name.trim_start_matches(|c: char| !c.is_ascii_digit());
        let mut users = self.by_word.get(number).into_iter().flatten();
        users.any(|(parent, line)| kinds.has(parent, line))
            || (number != name && self.by_word.contains_key(name))
    }
}
