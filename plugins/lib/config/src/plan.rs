//! The commands that lead from one config to another without passing through a state that is worse than both.

mod lists;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(crate) use self::lists::{bare_entry, is_helper};
use crate::Rules;
use crate::diff::refold;
use crate::numbers::MemberLine;
use crate::pattern::Patterns;
use crate::rules::positive;
use crate::tree::{Node, Tree};
use crate::words::split_sequenced;

/// In the order in which they are typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Add,
    /// What was shut down comes up once it is configured.
    Enable,
    Remove,
    /// What is to be shut down goes last, when its successor is up.
    Disable,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Types a line of the target.
    Set,
    /// Helps another step along, and may be refused.
    Prepare,
    /// Takes a line away, in order to type it again or for good.
    Unset(Node),
    /// Takes away an old value that this new one failed to overwrite.
    Displace(Node, Rc<str>),
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub sections: Rc<[Rc<str>]>,
    /// If the device refuses one, the next is tried.
    pub spellings: Vec<String>,
    pub phase: Phase,
    pub kind: Kind,
}

/// `refused` says which sections the device would not remove. Those are emptied.
pub(crate) fn plan(from: &Tree, to: &Tree, refused: &dyn Fn(&Step) -> bool, rules: &Rules) -> Vec<Step> {
    let (from, to) = refold(from, to, rules);
    let (sections, mentions, steps) = Default::default();
    let mut planner = Planner { rules, whole: &from, refused, sections, mentions, steps };
    planner.level(&from, &to, &Around::default());
    let mut steps = planner.steps;
    // Removals go backwards, so that a thing goes after whatever refers to it.
    steps.sort_by_key(|step| step.phase);
    let removals = steps.partition_point(|step| step.phase < Phase::Remove);
    let count = steps[removals..].partition_point(|step| step.phase == Phase::Remove);
    steps[removals..removals + count].reverse();
    // A peer may have several lines that made it.
    steps.dedup_by(|one, other| {
        one.phase == Phase::Remove
            && one.sections == other.sections
            && one.spellings.first() == other.spellings.first()
    });
    steps
}

struct Planner<'a> {
    rules: &'a Rules,
    /// The config that the plan starts from.
    whole: &'a Tree,
    refused: &'a dyn Fn(&Step) -> bool,
    sections: Rc<[Rc<str>]>,
    /// The words of all lines that refer to something.
    mentions: OnceCell<HashSet<&'a str>>,
    steps: Vec<Step>,
}

/// What holds for a section because of the changes to those around it.
#[derive(Clone, Default)]
struct Around {
    is_in_new_section: bool,
    /// The peers that are removed with one command.
    gone: Rc<HashSet<String>>,
    /// Those that are removed, and then typed again.
    renewed: Rc<HashSet<String>>,
}

/// One level of both configs.
struct Sides<'a> {
    parent: &'a str,
    olds: HashMap<&'a str, &'a Node>,
    news: HashMap<&'a str, &'a Node>,
    /// The lines that only `from` has, and those of `to`, by their keys.
    leaving: HashMap<String, &'a Node>,
    wanted: HashMap<String, &'a Node>,
    /// The lines that only `from` has, by the entry that they are in a numbered list.
    leaving_entries: HashMap<(String, String), &'a Node>,
    subjects: OnceCell<HashSet<String>>,
    /// The leaving lines that an earlier step has removed or overwritten.
    displaced: RefCell<HashSet<Rc<str>>>,
}

impl<'a> Sides<'a> {
    fn new(parent: &'a str, from: &'a Tree, to: &'a Tree, rules: &Rules) -> Self {
        let (olds, news) = (from.index(), to.index());
        let only_old: Vec<_> = from.0.iter().filter(|node| !news.contains_key(&*node.line)).collect();
        let keyed = |node: &'a Node| (rules.key(parent, &node.line).into_owned(), node);
        let entry = |node: &&'a Node| {
            split_sequenced(parent, &node.line, rules).map(|(list, _, rest)| ((list, rest), *node))
        };
        let has_same_lines = only_old.is_empty() && from.0.len() == to.0.len();
        let needs_keys = if has_same_lines { &[] } else { &to.0[..] };
        Self {
            leaving: only_old.iter().copied().map(keyed).collect(),
            wanted: needs_keys.iter().map(keyed).collect(),
            leaving_entries: only_old.iter().filter_map(entry).collect(),
            subjects: OnceCell::new(),
            displaced: RefCell::default(),
            parent,
            olds,
            news,
        }
    }

    fn move_order(&self, node: &Node, rules: &Rules) -> (u8, u64) {
        let split = |node: &Node| split_sequenced(self.parent, &node.line, rules);
        let Some((list, number, rest)) = split(node) else { return lists::move_order(None, None) };
        lists::move_order(self.leaving_entries.get(&(list, rest)).and_then(|old| split(old)?.1), number)
    }
}

impl<'a> Planner<'a> {
    fn step(&self, phase: Phase, kind: Kind, spellings: Vec<String>) -> Step {
        Step { sections: self.sections.clone(), spellings, phase, kind }
    }

    fn push(&mut self, phase: Phase, kind: Kind, line: String) {
        self.steps.push(self.step(phase, kind, vec![line]));
    }

    fn parent(&self) -> Rc<str> {
        self.sections.last().cloned().unwrap_or_default()
    }

    fn negation(&self, phase: Phase, node: &Node) -> Step {
        self.step(phase, Kind::Unset(node.clone()), self.rules.negations(&self.parent(), node.text()))
    }

    fn inside(&mut self, section: &str, work: impl FnOnce(&mut Self)) {
        let outer = self.sections.clone();
        self.sections = outer.iter().cloned().chain([section.into()]).collect();
        work(self);
        self.sections = outer;
    }

    fn level(&mut self, from: &Tree, to: &Tree, outer: &Around) {
        let (rules, parent) = (self.rules, self.parent());
        let sides = Sides::new(&parent, from, to, rules);
        let around = self.around(&sides, from, to, outer);
        let victims = victims(&sides, from, to, rules);
        let twins = self.remove_twins(&sides, from);
        let misplaced = from.misplaced(to, &parent, rules);
        let is_lost = |node: &Node| {
            let subject = if around.renewed.is_empty() { None } else { rules.subject(&parent, &node.line) };
            subject.is_some_and(|subject| around.renewed.contains(&subject))
                || victims.iter().any(|victims| victims.has(&parent, &node.line))
                || twins.contains(&*node.line)
        };
        // Each line of either config has its turn, and those that others need have theirs first.
        let leaving = from.0.iter().filter(|node| !sides.news.contains_key(&*node.line));
        let mut turns: Vec<_> =
            leaving.map(|node| (node, false)).chain(to.0.iter().map(|node| (node, true))).collect();
        let is_idle = |node: &Node| {
            let is_undisturbed = around.renewed.is_empty() && victims.is_empty() && misplaced.is_empty();
            is_undisturbed && sides.leaving.is_empty() && sides.olds.get(&*node.line) == Some(&node)
        };
        turns.retain(|(node, is_wanted)| !is_wanted || !is_idle(node));
        let goes_late = |node: &Node| {
            !node.children.is_empty()
                || rules.opens(&parent, &node.line)
                || rules.ordered.has(&parent, &node.line)
        };
        turns.sort_by_cached_key(|(node, _)| {
            (rules.rank(&parent, &node.line), goes_late(node), sides.move_order(node, rules))
        });
        let mut taken = HashSet::new();
        for (node, is_wanted) in &turns {
            if !is_wanted || sides.olds.contains_key(&*node.line) {
                continue;
            }
            let entry = split_sequenced(&parent, &node.line, rules).map(|(list, _, rest)| (list, rest));
            taken.extend(entry.and_then(|entry| sides.leaving_entries.get(&entry)).map(|old| &*old.line));
        }
        for (node, is_wanted) in turns {
            match (is_wanted, sides.olds.get(&*node.line)) {
                (false, _) if is_lost(node) || taken.contains(&*node.line) => {}
                (false, _) => self.remove(node, &sides, &around),
                (true, Some(old)) if misplaced.contains(&*node.line) => {
                    self.steps.push(self.negation(Phase::Add, old));
                    self.add(node, &sides, &around);
                }
                (true, Some(old)) if !is_lost(old) => self.update(old, node, &sides, &around),
                (true, _) => self.add(node, &sides, &around),
            }
        }
    }

    /// Finds the peers that go, and those that cannot be changed without being removed. It removes the latter.
    fn around(&mut self, sides: &Sides, from: &Tree, to: &Tree, outer: &Around) -> Around {
        let (rules, parent) = (self.rules, sides.parent);
        let is_leaving =
            |node: &&Node| !sides.news.contains_key(&*node.line) && rules.owners.has(parent, &node.line);
        let owners: Vec<_> = from.0.iter().filter(is_leaving).collect();
        if owners.is_empty() {
            return outer.clone();
        }
        let staying: HashSet<_> = to.0.iter().filter_map(|node| rules.subject(parent, &node.line)).collect();
        let (mut gone, mut renewed) = ((*outer.gone).clone(), (*outer.renewed).clone());
        for owner in owners {
            let subject = rules.subject(parent, &owner.line).unwrap_or_default();
            let is_overwritten = sides.wanted.contains_key(&*rules.key(parent, &owner.line));
            if !staying.contains(&subject) {
                gone.insert(subject);
            } else if !is_overwritten || rules.exclusive.has(parent, &owner.line) {
                self.push(Phase::Add, Kind::Unset(owner.clone()), format!("no {}", owner.line));
                renewed.insert(subject);
            }
        }
        Around { gone: gone.into(), renewed: renewed.into(), ..*outer }
    }

    /// Where a device removes whichever entry has the value that is named, all with that value have to go. It gives
    /// those that it has removed.
    fn remove_twins<'t>(&mut self, sides: &Sides, from: &'t Tree) -> HashSet<&'t str> {
        let rules = self.rules;
        let value = |node: &Node| {
            let found = rules.twins.find(sides.parent, &node.line)?;
            Some((found.key(), found.rest.collect::<Vec<_>>().join(" ")))
        };
        let leaving: HashSet<_> = sides.leaving.values().filter_map(|node| value(node)).collect();
        let mut alike = HashMap::<_, Vec<_>>::new();
        for node in &from.0 {
            if !leaving.is_empty()
                && let Some(value) = value(node)
                && leaving.contains(&value)
            {
                alike.entry(value).or_default().push(&*node.line);
            }
        }
        let twins: HashSet<_> = alike.into_values().filter(|lines| lines.len() > 1).flatten().collect();
        for node in from.0.iter().filter(|node| twins.contains(&*node.line)) {
            self.steps.push(self.negation(Phase::Add, node));
        }
        twins
    }

    fn update(&mut self, old: &Node, new: &Node, sides: &Sides, around: &Around) {
        // A device can show two values of one setting, and then typing the right one may do away with the other.
        if !sides.leaving.is_empty() && sides.leaving.contains_key(&*self.rules.key(sides.parent, &new.line))
        {
            self.push(Phase::Add, Kind::Set, new.text().to_owned());
        }
        if old == new && (around.renewed.is_empty() || new.children.is_empty()) {
            return;
        }
        if old.children.is_empty() && self.rules.access_lists.has("", &new.line) {
            self.whole_list(new);
        } else if old.is_ordered(self.rules) || new.is_ordered(self.rules) {
            self.ordered_list(old, new);
        } else if self.rules.access_lists.has("", &new.line) {
            self.numbered_list(old, new);
        } else {
            self.inside(&new.line, |planner| planner.level(&old.children, &new.children, around));
        }
    }

    fn add(&mut self, node: &Node, sides: &Sides, around: &Around) {
        let (rules, parent) = (self.rules, sides.parent);
        let key = rules.key(parent, &node.line);
        let rival = sides.leaving.get(&*key).copied();
        if rules.members.has(parent, &node.line) && MemberLine::parse(parent, &node.line, rules).is_some() {
            return self.members(rival, node);
        }
        // A list takes no entry twice, so one that moves to another number has to leave the old one first.
        let entry = split_sequenced(parent, &node.line, rules).map(|(list, _, rest)| (list, rest));
        let twin = entry.and_then(|entry| sides.leaving_entries.get(&entry)).copied();
        let in_the_way = rival
            .filter(|old| rules.exclusive.has(parent, &old.line) && !rules.owners.has(parent, &old.line));
        // A device may remove by the number alone, and so take the entry that has since been typed there.
        let is_still_there = |old: &&Node| sides.displaced.borrow_mut().insert(old.line.clone());
        for old in twin.into_iter().chain(in_the_way).filter(is_still_there) {
            self.steps.push(self.negation(Phase::Add, old));
        }
        sides.displaced.borrow_mut().extend(rival.map(|old| old.line.clone()));
        let is_on_a_running_thing = || {
            let Some(subject) = rules.subject(parent, &node.line) else { return !around.is_in_new_section };
            let known = sides
                .subjects
                .get_or_init(|| sides.olds.keys().filter_map(|old| rules.subject(parent, old)).collect());
            known.contains(&subject) && !around.renewed.contains(&subject)
        };
        let phase = if !rules.disables.has(parent, positive(&node.line)) {
            Phase::Add
        } else if node.line.starts_with("no ") {
            Phase::Enable
        } else if is_on_a_running_thing() {
            Phase::Disable
        } else {
            Phase::Add
        };
        if node.children.is_empty() {
            self.push(phase, Kind::Set, node.text().to_owned());
            // If the target has two values for a setting and the device keeps one, it must be the later.
            let last = sides
                .wanted
                .get(&*key)
                .filter(|last| sides.olds.contains_key(&*last.line) && last.line != node.line);
            last.into_iter().for_each(|last| self.push(phase, Kind::Set, last.text().to_owned()));
        } else if node.implied || rules.access_lists.has("", &node.line) {
            self.whole_list(node);
        } else {
            let around = Around { is_in_new_section: true, ..around.clone() };
            self.inside(&node.line, |planner| planner.level(&Tree::default(), &node.children, &around));
        }
    }

    fn type_all(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.push(Phase::Add, Kind::Set, node.text().to_owned()));
    }

    fn remove(&mut self, node: &Node, sides: &Sides, around: &Around) {
        let (rules, parent) = (self.rules, sides.parent);
        let subject = if around.gone.is_empty() { None } else { rules.subject(parent, &node.line) };
        if let Some(subject) = subject.filter(|subject| around.gone.contains(subject)) {
            if rules.owners.has(parent, &node.line) {
                let spellings = vec![format!("no {subject}"), format!("no {}", node.line)];
                self.steps.push(self.step(Phase::Remove, Kind::Unset(node.clone()), spellings));
            }
            return;
        }
        if let Some(successor) = sides.wanted.get(&*rules.key(parent, &node.line)) {
            let is_handled = rules.exclusive.has(parent, &node.line) || rules.members.has(parent, &node.line);
            if !is_handled && !rules.owners.has(parent, &node.line) && successor.children.is_empty() {
                let mut step = self.negation(Phase::Remove, node);
                if sides.olds.contains_key(&*successor.line) {
                    // Any other spelling would take the new value too.
                    step.spellings.truncate(1);
                } else {
                    step.kind = Kind::Displace(node.clone(), successor.line.clone());
                }
                self.steps.push(step);
            }
            return;
        }
        let [taken, _] = rules.stirred_by(parent, &node.line, false);
        let takes_along = rules.cleared_by(parent, &node.line, false).or(taken).is_some();
        let phase = if rules.disables.has(parent, &node.line) {
            Phase::Enable
        } else if takes_along && !parent.is_empty() {
            // What it takes along has to be typed after it, or else needs no removal.
            Phase::Add
        } else {
            Phase::Remove
        };
        let step = self.negation(phase, node);
        let is_permanent = rules.permanent.has(parent, &node.line);
        if node.children.is_empty() || node.implied || !(is_permanent || (self.refused)(&step)) {
            self.steps.push(step);
        } else {
            self.inside(&node.line, |planner| planner.level(&node.children, &Tree::default(), around));
        }
    }

    /// Whether any line refers to what this one defines.
    fn is_in_use(&self, list: &Node) -> bool {
        let mentions = self.mentions.get_or_init(|| {
            let mut words = HashSet::new();
            for top in
                self.whole.0.iter().filter(|top| !top.implied && !self.rules.access_lists.has("", &top.line))
            {
                top.visit("", &mut |_, node| words.extend(node.line.split(' ').skip(1)));
            }
            words
        });
        list.line.rsplit(' ').next().is_some_and(|name| mentions.contains(name))
    }
}

/// What the device drops by itself because of the lines that come and go in a section.
fn victims<'r>(sides: &Sides, from: &Tree, to: &Tree, rules: &'r Rules) -> Vec<&'r Patterns> {
    if sides.parent.is_empty() {
        return Vec::new();
    }
    let leaving = from.0.iter().filter(|node| !sides.news.contains_key(&*node.line));
    let coming = to.0.iter().filter(|node| !sides.olds.contains_key(&*node.line));
    let changes = leaving.map(|node| (node, false)).chain(coming.map(|node| (node, true)));
    changes.filter_map(|(node, comes)| rules.cleared_by(sides.parent, &node.line, comes)).collect()
}
