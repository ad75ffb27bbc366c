//! What one line does to one level of a config.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Effect, Mode, removed_words};
use crate::Rules;
use crate::finder::Finder;
use crate::numbers::{MemberLine, unfold_typed};
use crate::pattern::Patterns;
use crate::tree::{Node, Tree};
use crate::words::{is_address, split_entry, split_listed, split_sequenced, starts};

/// One level of the config while it is edited.
pub(super) struct Level<'r> {
    pub rules: &'r Rules,
    finder: Finder<'r>,
    /// A line that is removed stays as a blank, so that the others keep their places.
    nodes: Vec<Option<Node>>,
    /// The sections that have been entered, in place of their nodes' children.
    entered: HashMap<usize, Level<'r>>,
    /// For each numbered list, its highest number and where each entry is.
    lists: Option<HashMap<String, NumberedList>>,
    /// The places of the address families outside VRFs, which have peers of their own.
    families: Option<Vec<usize>>,
}

#[derive(Default)]
struct NumberedList {
    highest: u64,
    entries: HashMap<String, usize>,
}

impl<'r> Level<'r> {
    pub fn new(parent: Rc<str>, tree: Tree, rules: &'r Rules) -> Self {
        Self {
            rules,
            finder: Finder::of(&parent, &tree, rules),
            families: None,
            nodes: tree.0.into_iter().map(Some).collect(),
            entered: HashMap::new(),
            lists: None,
        }
    }

    pub fn finish(mut self) -> Tree {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        let mut tree = Tree::default();
        for (at, node) in self.nodes.into_iter().enumerate() {
            let Some(mut node) = node else { continue };
            if let Some(inside) = self.entered.remove(&at) {
                node.children = inside.finish();
                if node.implied || rules.access_lists.has("", &node.line) {
                    node.children = node.children.distinct();
                }
                // Such a section is shown only while it holds something.
                if node.children.is_empty() && (node.implied || rules.defaults.has(&parent, &node.line)) {
                    continue;
                }
            }
            tree.0.push(node);
        }
        tree
    }

    fn push(&mut self, node: Node) -> usize {
        let at = self.finder.add(node.line.clone());
        self.note_entry(at, &node.line);
        self.families.take_if(|_| starts(&node.line, "address-family"));
        self.nodes.push(Some(node));
        at
    }

    fn remove(&mut self, at: usize) {
        if self.nodes[at].take().is_some() {
            self.entered.remove(&at);
            self.finder.forget(at);
        }
    }

    fn inside(&mut self, at: usize) -> &mut Self {
        let (rules, line) = (self.rules, self.finder.line(at).clone());
        let children = self.nodes[at].as_mut().map(|node| &mut node.children);
        self.entered
            .entry(at)
            .or_insert_with(|| Self::new(line, children.map(std::mem::take).unwrap_or_default(), rules))
    }

    pub fn apply_in(&mut self, parents: &[Rc<str>], text: &str, mode: &Mode, effect: &mut Effect) {
        let parent = self.finder.parent.clone();
        let Some((section, rest)) = parents.split_first() else {
            let (verb, body) = text.split_at(text.len() - removed_words(text).unwrap_or(text).len());
            for line in unfold_typed(&parent, body, self.rules) {
                let completed = self.finder.completed(&line);
                effect.is_unsure |= completed.is_some();
                let line = completed.unwrap_or(line);
                if let Some(at) = self.implicit_home(&line)
                    && !mode.is_literal
                {
                    self.inside(at).apply_in(&[], &format!("{verb}{line}"), mode, effect);
                    continue;
                }
                let listed = if mode.opens_lists { split_listed(&parent, &line, self.rules) } else { None };
                match (verb, listed) {
                    ("", None) => self.set(&line, mode, effect),
                    ("", Some((list, entry))) => self.apply_in(&[list.into()], &entry, mode, effect),
                    (_, None) => self.unset(verb, &line, mode, effect),
                    (_, Some((list, _))) => self.unset(verb, &list, mode, effect),
                }
            }
            return;
        };
        for line in unfold_typed(&parent, section, self.rules) {
            let at = self.finder.same(&line).unwrap_or_else(|| self.push(Node::new(&line)));
            self.inside(at).apply_in(rest, text, mode, effect);
        }
    }

    fn set(&mut self, line: &str, mode: &Mode, effect: &mut Effect) {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        if let Some(list) =
            rules.line_lists.key(&parent, line).filter(|list| list != line && *list != *parent)
        {
            let at = self
                .finder
                .exact(&list)
                .unwrap_or_else(|| self.push(Node { implied: true, ..Node::new(&list) }));
            return self.inside(at).set(line, mode, effect);
        }
        if rules.transient.has(&parent, line) {
            effect.is_unsure = true;
            return;
        }
        if let Some(edit) = MemberLine::parse(&parent, line, rules) {
            return self.edit_members(line, &edit);
        }
        let is_remark = line.split_ascii_whitespace().take(3).any(|word| word == "remark");
        if mode.is_literal
            && is_remark
            && (rules.access_lists.has("", &parent) || rules.line_lists.has("", &parent))
        {
            self.push(Node::new(line));
            return;
        }
        if let Some(at) = self.finder.same(line) {
            effect.is_unsure |= **self.finder.line(at) != *line;
            return;
        }
        let Some(line) = self.numbered(line, mode) else { return };
        let mut rivals = self.finder.rivals(&line);
        // Whether two lines of a text can stand together is for the device to say.
        rivals.retain(|at| !mode.is_literal || self.finder.line(*at).starts_with("no "));
        // If the device shows the opposite, this is the default.
        let is_known_default = !rivals.is_empty() && rules.defaults.has(&parent, &line);
        let is_default = !mode.is_literal && (is_known_default || mode.is_hidden(&parent, &line, rules));
        // A device refuses a second section of a kind of which it has only one.
        let mut node = Node::new(&line);
        if !(rules.opens_section(&line) && rules.exclusive.has(&parent, &line)) {
            for at in &rivals {
                // An entry of a route map keeps its lines when its action changes.
                let old = self.nodes[*at].as_ref().map(|old| old.children.clone());
                node.children = self.entered.remove(at).map(Self::finish).or(old).unwrap_or_default();
                self.remove(*at);
            }
        }
        if !mode.is_literal && (!is_default || !rivals.is_empty()) {
            self.clear_for(&line, true, effect);
        }
        if is_default {
            effect.is_default = !rules.opens(&parent, &line);
        } else {
            self.push(node);
        }
    }

    fn edit_members(&mut self, line: &str, edit: &MemberLine) {
        let rivals = self.finder.rivals(line);
        let old = rivals.first().map(|at| &**self.finder.line(*at));
        let vlans = edit.apply(MemberLine::allowed(&self.finder.parent, old, self.rules));
        rivals.into_iter().for_each(|at| self.remove(at));
        if let Some(shown) = MemberLine::shown(&edit.key, vlans) {
            self.push(Node::new(&shown));
        }
    }

    /// The list that an entry belongs to, its number, and the rest of it.
    fn entry_of(&self, line: &str) -> Option<(String, Option<u64>, String)> {
        let (number, rest) = split_entry(line);
        let is_entry = ["permit", "deny", "remark"].iter().any(|verb| starts(rest, verb));
        if is_entry && self.rules.access_lists.has("", &self.finder.parent) {
            return Some((String::new(), number, rest.to_owned()));
        }
        split_sequenced(&self.finder.parent, line, self.rules)
    }

    fn note_entry(&mut self, at: usize, line: &str) {
        let entry = self.lists.as_ref().and_then(|_| self.entry_of(line));
        if let (Some((list, Some(number), rest)), Some(lists)) = (entry, &mut self.lists) {
            let list = lists.entry(list).or_default();
            list.highest = list.highest.max(number);
            list.entries.insert(rest, at);
        }
    }

    fn list(&mut self, name: &str) -> Option<&mut NumberedList> {
        if self.lists.is_none() {
            self.lists = Some(HashMap::new());
            (0..self.nodes.len()).for_each(|at| self.note_entry(at, &self.finder.line(at).clone()));
        }
        self.lists.as_mut()?.get_mut(name)
    }

    /// Where an entry is that was typed without its number.
    fn unnumbered_place(&mut self, line: &str) -> Option<usize> {
        let (name, None, rest) = self.entry_of(line)? else { return None };
        let at = *self.list(&name)?.entries.get(&rest)?;
        self.nodes[at].is_some().then_some(at)
    }

    /// The line with the number that the device will give it. `None` if its list has it already.
    fn numbered(&mut self, line: &str, mode: &Mode) -> Option<String> {
        let Some((name, None, rest)) = self.entry_of(line) else { return Some(line.to_owned()) };
        if self.unnumbered_place(line).is_some() {
            return None;
        }
        let highest = self.list(&name).map(|list| list.highest);
        let is_first = mode.numbers_entries
            && !mode.is_literal
            && self.nodes.is_empty()
            && starts(&self.finder.parent, "ip");
        Some(match (name.as_str(), highest) {
            ("", None) if is_first && !starts(&rest, "remark") => format!("10 {rest}"),
            ("", None) => rest,
            ("", Some(highest)) => format!("{} {rest}", highest + 10),
            (_, highest) => format!("{name} seq {} {rest}", highest.unwrap_or_default() / 5 * 5 + 5),
        })
    }

    /// `verb` is `no ` or `default `.
    fn unset(&mut self, verb: &str, words: &str, mode: &Mode, effect: &mut Effect) {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        let negation = format!("no {words}");
        if verb == "no " && self.finder.exact(&negation).is_some() {
            return;
        }
        let is_named = rules.named.has(&parent, words);
        let mut doomed = self.targets(words);
        if verb != "no " {
            effect.is_unsure = true;
            doomed.extend(self.finder.exact(&negation));
        }
        effect.is_unsure |= !is_named && doomed.iter().any(|at| !starts(self.finder.line(*at), words));
        for at in &doomed {
            let line = self.finder.line(*at).clone();
            self.remove(*at);
            effect.removed = true;
            self.clear_for(&line, false, effect);
            self.remove_subject(&line);
            if verb != "no " && starts(&line, "interface") {
                self.push(Node::new(&line));
            }
        }
        if is_named && !doomed.is_empty() {
            self.remove_subject(words);
            if let Some(list) = self.lists.as_mut().and_then(|lists| lists.get_mut(words)) {
                list.highest = 0;
            }
        }
        let is_known_default = !doomed.is_empty() && rules.defaults.has(&parent, &negation);
        let is_default = is_known_default || mode.is_hidden(&parent, &negation, rules);
        let is_named = is_named && !rules.defaults.has(&parent, words);
        if mode.is_literal && !is_named && verb == "no " && (doomed.is_empty() || is_default) {
            self.push(Node::new(&negation));
        } else if is_default {
            effect.is_default |= doomed.is_empty();
        } else if verb == "no " && rules.defaults.has(&parent, words) && !rules.opens(&parent, words) {
            self.clear_for(words, false, effect);
            self.push(Node::new(&negation));
        } else if doomed.is_empty() && !is_named && verb == "no " {
            // It turns off a default, or else removes what is absent or is spelt otherwise.
            effect.is_unsure = true;
            self.clear_for(words, false, effect);
            self.push(Node::new(&negation));
        }
    }

    /// The lines that `no WORDS` takes away.
    fn targets(&mut self, words: &str) -> Vec<usize> {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        // The device removes such a list whole, whichever entry is named.
        let list = rules.line_lists.key(&parent, words);
        let one =
            self.finder.exact(list.as_deref().unwrap_or(words)).or_else(|| self.unnumbered_place(words));
        if let Some(at) = one
            && !rules.named.has(&parent, words)
        {
            return vec![at];
        }
        let mut found = self.finder.rivals(words);
        if found.is_empty() || rules.named.has(&parent, words) {
            found = self.finder.starting(words);
        }
        if found.is_empty() && rules.access_lists.has("", &parent) && self.list("").is_none() {
            // Where the numbers are not shown, they most likely go in tens.
            let tenth =
                words.parse::<usize>().ok().filter(|number| number % 10 == 0).map(|number| number / 10);
            let is_entry =
                |at: &usize| self.nodes[*at].as_ref().is_none_or(|node| !starts(&node.line, "remark"));
            found.extend(
                tenth.and_then(|tenth| (0..self.nodes.len()).filter(is_entry).nth(tenth.checked_sub(1)?)),
            );
        }
        found.retain(|at| self.nodes[*at].is_some());
        found
    }

    fn families(&mut self) -> Vec<usize> {
        let finder = &self.finder;
        let is_global = |at: &usize| !finder.line(*at).contains(" vrf ");
        let families = self
            .families
            .get_or_insert_with(|| finder.starting("address-family").into_iter().filter(is_global).collect());
        families.clone()
    }

    /// The implicit section that shows the setting which this line is about.
    fn implicit_home(&mut self, line: &str) -> Option<usize> {
        if !starts(&self.finder.parent, "router") || !self.finder.rivals(line).is_empty() {
            return None;
        }
        let families = self.families();
        let is_implicit = |at: &usize| self.rules.implicit.has(&self.finder.parent, self.finder.line(*at));
        let at = families.into_iter().find(is_implicit)?;
        (!self.inside(at).finder.rivals(line).is_empty()).then_some(at)
    }

    /// A peer goes whole with the line that made it, in the sections below too.
    fn remove_subject(&mut self, line: &str) {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        let Some(subject) = rules.subject(&parent, line) else { return };
        if subject != line && !rules.owners.has(&parent, line) {
            return;
        }
        self.finder.starting(&subject).into_iter().for_each(|at| self.remove(at));
        // A group takes its members along.
        let (_, name) = subject.split_once(' ').unwrap_or_default();
        for at in if is_address(name) { Vec::new() } else { self.finder.mentioning(name) } {
            let member = self.finder.line(at).clone();
            if member.rsplit(' ').next() == Some(name) && rules.owners.has(&parent, &member) {
                self.remove_subject(&member);
            }
        }
        for at in self.families() {
            let inside = self.inside(at);
            let negation = format!("no {subject}");
            let lines = [inside.finder.starting(&subject), inside.finder.starting(&negation)].concat();
            lines.into_iter().for_each(|at| inside.remove(at));
        }
    }

    /// Removes what the device drops when this line comes, or else goes.
    fn clear_for(&mut self, line: &str, comes: bool, effect: &mut Effect) {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        effect.is_unsure |= rules.stirred_by(&parent, line, comes).iter().any(Option::is_some);
        if let Some(victims) = rules.cleared_by(&parent, line, comes) {
            effect.is_unsure = true;
            self.clear(victims, effect);
        }
    }

    fn clear(&mut self, victims: &Patterns, effect: &mut Effect) {
        for at in 0..self.nodes.len() {
            let Some(node) = &self.nodes[at] else { continue };
            if victims.has(&self.finder.parent, &node.line) {
                self.remove(at);
                effect.removed = true;
            } else if !node.children.is_empty() || self.entered.contains_key(&at) {
                self.inside(at).clear(victims, effect);
            }
        }
    }
}
