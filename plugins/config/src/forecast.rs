//! What typing a script would do to a config.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use proxyhost_types::{Error, Result};

use crate::bytes::readable;
use crate::finder::Finder;
use crate::numbers::{MemberLine, unfold_typed};
use crate::rules::positive;
use crate::script::Line;
use crate::tree::{Node, Tree};
use crate::words::{is_address, split_entry, split_sequenced, starts};
use crate::{Blame, Rules, Script};

pub struct Forecast {
    pub after: Tree,
    /// Whether the device can be relied on to do no more than that, given the `defaults`.
    pub is_sure: bool,
    /// The lines that restate a default. A device does not show them, so only typing them makes sure.
    pub defaults: Script,
    /// Whether a line is taken away, if only to be typed again.
    pub disturbs: bool,
}

impl Forecast {
    pub fn new(before: &Tree, script: &Script, rules: &Rules) -> Self {
        let mut model = Model::new(before, false, rules);
        model.run(script, before);
        let Model { top, is_sure, defaults, disturbs, .. } = model;
        Self { after: top.finish(), is_sure, defaults, disturbs }
    }

    /// Holds the forecast against what the device did. A line that plainly had no effect is an error. It gives those
    /// that the config does not show, which may be defaults.
    pub fn check(&self, evidence: &Blame, rules: &Rules) -> Result<Vec<String>> {
        let failure = |what: &str, line: &str| {
            Err(Error::execution(format!(
                "The device did not complain, but its config {what} '{}'",
                readable(line)
            )))
        };
        if let Some(line) = evidence.stuck.first() {
            return failure("still has", line);
        } else if evidence.unshown.is_empty() {
            return Ok(Vec::new());
        }
        // A line that a later one overwrites is not expected.
        let expected: HashSet<_> =
            self.after.lines().into_iter().flat_map(|line| [line, split_entry(line).1]).collect();
        let unshown = evidence.unshown.iter().filter(|(_, line)| expected.contains(line.as_str()));
        match unshown.clone().find(|(parent, line)| rules.always_shown.has(parent, line)) {
            Some((_, line)) => failure("lacks", line),
            None => Ok(unshown
                .filter(|(parent, line)| !rules.hidden.has(parent, line))
                .map(|(_, line)| line.clone())
                .collect()),
        }
    }

    /// As [`Forecast::irreversible`], for the steps from one config to another.
    pub fn irreversible_in(before: &Tree, after: &Tree, rules: &Rules) -> Vec<String> {
        let mut script = Script::default();
        for step in crate::plan::plan(before, after, &|_| false, rules) {
            step.spellings
                .first()
                .into_iter()
                .for_each(|line| script.add(&step.sections, line.as_str().into()));
        }
        Self::irreversible(before, &script, rules)
    }

    /// The commands of a script that no undo can take back, each without its values, which may be secret.
    pub fn irreversible(before: &Tree, script: &Script, rules: &Rules) -> Vec<String> {
        let mut masked = HashSet::new();
        before.visit(&mut |parent, node| {
            if rules.masked.has(parent, &node.line) {
                masked.insert((parent, name_of(parent, &node.line, rules)));
            }
        });
        let mut seen = HashSet::new();
        let name = |line: &Line| {
            let hidden = rules.hidden.key(line.parent(), positive(&line.text));
            let name = || name_of(line.parent(), &line.text, rules);
            let overwrites = || !masked.is_empty() && masked.contains(&(line.parent(), name()));
            // A device that shows the very line does not hide it.
            let hidden = hidden.filter(|_| !before.has(&line.text));
            let name = hidden.or_else(|| overwrites().then(name))?;
            Some(if line.text.starts_with("no ") { format!("no {name}") } else { name })
        };
        script.lines.iter().filter_map(name).filter(|name| seen.insert(name.clone())).collect()
    }
}

fn name_of(parent: &str, line: &str, rules: &Rules) -> String {
    let start = || positive(line).split_ascii_whitespace().take(2).collect::<Vec<_>>().join(" ");
    rules.setting(parent, line).unwrap_or_else(start)
}

/// The config that a script describes by itself. `like` is the device's, which shows where its lines belong.
pub(crate) fn describe(script: &Script, like: &Tree, rules: &Rules) -> Tree {
    let mut model = Model::new(&Tree::default(), true, rules);
    model.run(script, like);
    model.top.finish()
}

struct Model<'r> {
    top: Level<'r>,
    /// Whether defaults and `no` lines are kept as lines.
    is_literal: bool,
    is_sure: bool,
    defaults: Script,
    disturbs: bool,
}

struct Mode<'a> {
    is_literal: bool,
    /// The device's config.
    config: &'a Tree,
    /// The answers of `is_hidden` so far, by the rule's rank.
    varies: RefCell<HashMap<usize, bool>>,
}

impl Mode<'_> {
    /// Whether a line restates a default, and this device has no reason to have another.
    fn is_hidden(&self, parent: &str, line: &str, rules: &Rules) -> bool {
        let Some((found, causes)) = rules.varying.find(parent, line) else {
            return rules.defaults.has(parent, line);
        };
        let has_cause = || self.config.lines().iter().any(|line| causes.has("", line));
        !*self.varies.borrow_mut().entry(found.rank).or_insert_with(has_cause)
    }
}

/// What one line did.
#[derive(Clone, Copy, Default)]
struct Effect {
    is_unsure: bool,
    is_default: bool,
    removed: bool,
}

impl<'r> Model<'r> {
    fn new(before: &Tree, is_literal: bool, rules: &'r Rules) -> Self {
        let top = Level::new("".into(), before.clone(), rules);
        Self { top, is_literal, is_sure: true, defaults: Script::default(), disturbs: false }
    }

    fn run(&mut self, script: &Script, like: &Tree) {
        let start = |line: &str| line.split_ascii_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let mode = Mode { is_literal: self.is_literal, config: like, varies: RefCell::default() };
        let mut known_at_top: Option<HashSet<String>> = None;
        for line in &script.lines {
            // A device tries a line that its section does not know at the top level.
            let is_for_top = line.guessed && {
                let known =
                    known_at_top.get_or_insert_with(|| like.0.iter().map(|node| start(&node.line)).collect());
                known.contains(&start(positive(&line.text)))
            };
            let mut effect = Effect { is_unsure: is_for_top, ..Effect::default() };
            let parents = if is_for_top { &[] } else { &*line.parents };
            self.top.apply_in(parents, &line.text, &mode, &mut effect);
            self.is_sure &= !effect.is_unsure;
            self.disturbs |= effect.removed;
            if effect.is_default {
                self.defaults.add(parents, line.text.clone());
            }
        }
    }
}

/// One level of the config while it is edited.
struct Level<'r> {
    rules: &'r Rules,
    finder: Finder<'r>,
    /// A line that is removed stays as a blank, so that the others keep their places.
    nodes: Vec<Option<Node>>,
    /// The sections that have been entered, in place of their nodes' children.
    entered: HashMap<usize, Level<'r>>,
    /// For each numbered list, its highest number and where each entry is.
    lists: Option<HashMap<String, NumberedList>>,
}

#[derive(Default)]
struct NumberedList {
    highest: u64,
    entries: HashMap<String, usize>,
}

impl<'r> Level<'r> {
    fn new(parent: Rc<str>, tree: Tree, rules: &'r Rules) -> Self {
        let mut finder = Finder::new(parent, rules);
        tree.0.iter().for_each(|node| _ = finder.add(node.line.clone()));
        Self {
            rules,
            finder,
            nodes: tree.0.into_iter().map(Some).collect(),
            entered: HashMap::new(),
            lists: None,
        }
    }

    fn finish(mut self) -> Tree {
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

    fn apply_in(&mut self, parents: &[Rc<str>], text: &str, mode: &Mode, effect: &mut Effect) {
        let parent = self.finder.parent.clone();
        let Some((section, rest)) = parents.split_first() else {
            let (verb, body) = text.split_at(text.len() - removed_words(text).unwrap_or(text).len());
            for line in unfold_typed(&parent, body, self.rules) {
                match verb {
                    "" => self.set(&line, mode, effect),
                    _ => self.unset(verb, &line, mode, effect),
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
        let Some(line) = self.numbered(line) else { return };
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
            self.clear_for(&line, effect);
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
    fn numbered(&mut self, line: &str) -> Option<String> {
        let Some((name, None, rest)) = self.entry_of(line) else { return Some(line.to_owned()) };
        if self.unnumbered_place(line).is_some() {
            return None;
        }
        let highest = self.list(&name).map(|list| list.highest);
        Some(match (name.as_str(), highest) {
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
            self.clear_for(&line, effect);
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
        if mode.is_literal && !is_named && verb == "no " && (doomed.is_empty() || is_default) {
            self.push(Node::new(&negation));
        } else if is_default {
            effect.is_default |= doomed.is_empty();
        } else if verb == "no " && rules.defaults.has(&parent, words) && !rules.opens(&parent, words) {
            self.clear_for(words, effect);
            self.push(Node::new(&negation));
        } else if doomed.is_empty() && !is_named && verb == "no " {
            // It turns off a default, or else removes what is absent or is spelt otherwise.
            effect.is_unsure = true;
            self.clear_for(words, effect);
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
        if let Some(at) = one.filter(|_| !rules.named.has(&parent, words)) {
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

    /// A peer goes whole with the line that made it, in the sections below too.
    fn remove_subject(&mut self, line: &str) {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        let Some(subject) = rules.subject(&parent, line) else { return };
        if subject != line && !rules.owners.has(&parent, line) {
            return;
        }
        self.finder.starting(&subject).into_iter().for_each(|at| self.remove(at));
        // A group takes its members along.
        let (command, name) = subject.split_once(' ').unwrap_or_default();
        for at in if is_address(name) { Vec::new() } else { self.finder.starting(command) } {
            let member = self.finder.line(at).clone();
            if member.rsplit(' ').next() == Some(name) && rules.owners.has(&parent, &member) {
                self.remove_subject(&member);
            }
        }
        for at in self.finder.starting("address-family") {
            let inside = self.inside(at);
            let negation = format!("no {subject}");
            let lines = [inside.finder.starting(&subject), inside.finder.starting(&negation)].concat();
            // A VRF has peers of its own.
            if !inside.finder.parent.contains(" vrf ") {
                lines.into_iter().for_each(|at| inside.remove(at));
            }
        }
    }

    /// Removes what the device drops when this line comes or goes.
    fn clear_for(&mut self, line: &str, effect: &mut Effect) {
        let (rules, parent) = (self.rules, self.finder.parent.clone());
        let Some((_, victims)) = rules.clears.find(&parent, line) else { return };
        effect.is_unsure = true;
        for at in 0..self.nodes.len() {
            if self.nodes[at].is_some() && victims.has(&parent, self.finder.line(at)) {
                self.remove(at);
                effect.removed = true;
            }
        }
    }
}

/// What a `no` or `default` line names.
pub(crate) fn removed_words(text: &str) -> Option<&str> {
    text.strip_prefix("no ").or(text.strip_prefix("default "))
}
