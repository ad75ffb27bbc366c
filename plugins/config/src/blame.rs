//! Tells what a script did to a config from what anyone else did meanwhile, and which of its lines had no effect.
//!
//! It follows the script through the two configs as the device did: a line is tried in its section, and then in
//! those around that. A difference is the script's if a line explains it, or if it follows from one that does.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::finder::Finder;
use crate::forecast::removed_words;
use crate::numbers::{MemberLine, Vlans, unfold_typed};
use crate::pattern::Patterns;
use crate::script::Line;
use crate::tree::{Node, Tree};
use crate::words::{differs_by_number, is_number, starts};
use crate::{Rules, Script};

/// When the second config was read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    /// Right after the typing, so that what happened to the things that it touched is its doing.
    AtOnce,
    /// At any time, so that nothing is its doing without a reason.
    Later,
}

pub struct Blame {
    /// The first config with the script's changes, and no others.
    pub after: Tree,
    /// Lines that the config does not show in any spelling, each with its section. Known defaults are left out.
    pub unshown: Vec<(String, String)>,
    /// Lines that were to be removed, and are still there.
    pub stuck: Vec<String>,
    /// Whether the config bears out the script's last line beyond doubt, and not just by a likeness.
    pub is_last_certain: bool,
}

pub fn blame(before: &Tree, now: &Tree, script: &Script, timing: Timing, rules: &Rules) -> Blame {
    let (levels, unshown, dropped, typed_for, groups) = Default::default();
    let mut trial = Trial { rules, timing, levels, unshown, dropped, typed_for, groups };
    let top = trial.level("".into(), before, now);
    let is_last_certain = trial.follow(script);
    // What follows from one difference can explain another that was looked at before it.
    for _ in 0..3 {
        trial.consequences(top, &Cause { replaces: script.replaces, ..Cause::default() });
    }
    let entries = trial.levels.iter().flat_map(|level| &level.entries);
    let stuck = entries.filter(|entry| entry.negated).filter_map(|entry| Some(entry.now?.text().to_owned()));
    Blame { stuck: stuck.collect(), after: trial.after(top), unshown: trial.unshown, is_last_certain }
}

struct Trial<'a> {
    rules: &'a Rules,
    timing: Timing,
    levels: Vec<Level<'a>>,
    unshown: Vec<(String, String)>,
    /// The names of the things that the script removed, which takes references to them along.
    dropped: HashSet<String>,
    /// The name of each subject that a line was typed for, with the word after it.
    typed_for: HashSet<(String, String)>,
    /// For each peer that is or was in a group, that group.
    groups: HashMap<String, String>,
}

/// One section in both configs.
struct Level<'a> {
    finder: Finder<'a>,
    /// Those of the second config come first, in its order.
    entries: Vec<Entry<'a>>,
    before: &'a [Node],
    entered: bool,
    /// The subjects that a line was typed for, and those that were removed or made anew.
    subjects: HashSet<String>,
    renewed: HashSet<String>,
    /// How the new lines start that may have overwritten others, for all that the rules know.
    stems: HashSet<String>,
    /// What the typed lines make the device drop.
    victims: Vec<&'a Patterns>,
    /// For each list of VLANs, those that the typed lines decide about.
    members: HashMap<String, Vlans>,
}

#[derive(Default)]
struct Entry<'a> {
    before: Option<&'a Node>,
    now: Option<&'a Node>,
    /// Whether its coming or going is the script's doing.
    ours: bool,
    typed: bool,
    /// Whether the last word on it was its plain negation.
    negated: bool,
    /// Whether it was removed at some point, with all that it held.
    wiped: bool,
    inside: Option<usize>,
}

impl Entry<'_> {
    fn is_added(&self) -> bool {
        self.before.is_none()
    }

    fn is_section(&self) -> bool {
        self.now.into_iter().chain(self.before).any(|node| !node.children.is_empty())
    }

    fn is_removed(&self) -> bool {
        self.now.is_none()
    }
}

/// What holds for a section because of those around it.
#[derive(Clone, Default)]
struct Cause<'a> {
    replaces: bool,
    wiped: bool,
    made: bool,
    subjects: Rc<HashSet<String>>,
    renewed: Rc<HashSet<String>>,
    victims: Vec<&'a Patterns>,
}

/// What a typed line was found to be in one section.
#[derive(Default)]
struct Found {
    is_known: bool,
    is_shown: bool,
    is_certain: bool,
    /// Whether something that it should have removed is still there.
    is_defied: bool,
    /// The sections that it opens.
    opened: Vec<usize>,
}

impl<'a> Trial<'a> {
    fn level(&mut self, parent: Rc<str>, before: &'a Tree, now: &'a Tree) -> usize {
        self.level_of(parent, &before.0, &now.0)
    }

    fn level_of(&mut self, parent: Rc<str>, before: &'a [Node], now: &'a [Node]) -> usize {
        let (mut finder, mut entries) = (Finder::new(parent, self.rules), Vec::new());
        for node in now {
            finder.add(node.line.clone());
            entries.push(Entry { now: Some(node), ..Entry::default() });
        }
        for node in before {
            let at = finder.exact(&node.line).unwrap_or_else(|| finder.add(node.line.clone()));
            entries.resize_with(entries.len().max(at + 1), Entry::default);
            entries[at].before = Some(node);
        }
        let (subjects, renewed, stems, victims, members) = Default::default();
        self.levels.push(Level {
            finder,
            entries,
            before,
            entered: false,
            subjects,
            renewed,
            stems,
            victims,
            members,
        });
        self.levels.len() - 1
    }

    fn inside(&mut self, level: usize, at: usize) -> usize {
        let Entry { before, now, inside, .. } = self.levels[level].entries[at];
        inside.unwrap_or_else(|| {
            let children = |node: Option<&'a Node>| node.map_or(&[][..], |node| &node.children.0);
            let inside =
                self.level_of(self.levels[level].finder.line(at).clone(), children(before), children(now));
            self.levels[level].entries[at].inside = Some(inside);
            inside
        })
    }

    /// True if the last line is certain to have had its effect.
    fn follow(&mut self, script: &Script) -> bool {
        let mut is_certain = false;
        // The sections that the device is in, outermost first. A range of ports is several at once.
        let mut open = vec![vec![0]];
        for (at, line) in script.lines.iter().enumerate() {
            let depth = line.parents.len() + 1;
            let follows_its_like = at > 0 && script.lines[at - 1].parents == line.parents;
            // A line that is not indented may be in a section that only the config shows to be one.
            if line.after_exit || !follows_its_like || self.rules.opens(line.parent(), &line.text) {
                open.truncate(depth);
            }
            open.resize_with(open.len().max(depth), Vec::new);
            let (mut is_shown, mut is_defied) = (false, false);
            is_certain = false;
            for outer in (0..open.len()).rev() {
                let found = self.try_line(&open[outer], line);
                (is_shown, is_certain, is_defied) = (found.is_shown, found.is_certain, found.is_defied);
                if found.is_known {
                    open.truncate(if outer + 1 < depth { depth } else { outer + 1 });
                    if !found.opened.is_empty() {
                        open.truncate(depth);
                        open.push(found.opened);
                    }
                    break;
                }
            }
            let is_default = [&self.rules.defaults, &self.rules.transient]
                .iter()
                .any(|it| it.has(line.parent(), &line.text));
            if is_default {
                is_certain = !is_defied;
            } else if let Some(words) = removed_words(&line.text) {
                // That something is absent proves nothing, unless it would be shown.
                is_certain = !is_defied && (is_certain || self.rules.would_show(line.parent(), words));
            } else if !is_shown {
                self.unshown.push((line.parent().to_owned(), line.text.to_string()));
            }
        }
        is_certain
    }

    fn try_line(&mut self, levels: &[usize], line: &Line) -> Found {
        let mut found = Found::default();
        for &level in levels {
            let parent = self.levels[level].finder.parent.clone();
            let removed = removed_words(&line.text);
            for words in unfold_typed(&parent, removed.unwrap_or(&line.text), self.rules) {
                self.levels[level].entered = true;
                self.levels[level].subjects.extend(self.rules.subject(&parent, &words));
                self.typed_for.extend(topic(&parent, &words, self.rules));
                match removed {
                    Some(_) => self.try_removal(level, &words, line.text.starts_with("no "), &mut found),
                    None => self.try_addition(level, &words, &mut found),
                }
            }
        }
        found
    }

    /// The level of the list that a line such as `access-list 10 permit any` is gathered in.
    fn list_of(&mut self, level: usize, line: &str) -> Option<(usize, usize)> {
        let finder = &self.levels[level].finder;
        // Such a list can also be edited as a section, by its number.
        let number =
            line.rsplit(' ').next().filter(|word| is_number(word) && self.rules.access_lists.has("", line));
        let list = number.map(|number| format!("access-list {number}"));
        let at = finder.exact(&list.or_else(|| self.rules.line_lists.key(&finder.parent, line))?)?;
        let entry = &self.levels[level].entries[at];
        entry.now.or(entry.before).is_some_and(|node| node.implied).then(|| (at, self.inside(level, at)))
    }

    fn try_addition(&mut self, level: usize, line: &str, found: &mut Found) {
        let (rules, parent) = (self.rules, self.levels[level].finder.parent.clone());
        if let Some((_, list)) = self.list_of(level, line) {
            self.levels[list].entered = true;
            if rules.access_lists.has("", line) {
                *found = Found {
                    is_known: true,
                    is_shown: true,
                    is_certain: true,
                    is_defied: false,
                    opened: vec![list],
                };
                return;
            }
            return self.try_addition(list, line, found);
        }
        let is_at_once = self.timing == Timing::AtOnce;
        let here = &mut self.levels[level];
        if let Some(edit) = MemberLine::parse(&parent, line, rules) {
            let (old, new) = here.allowed(&edit.key, rules);
            let wanted = edit.apply(old);
            let decided = wanted.without(old).with(old.without(wanted));
            let members = here.members.entry(edit.key.clone()).or_insert(Vlans::NONE);
            *members = members.with(if is_at_once && !line.contains(" add ") && !line.contains(" rem") {
                Vlans::all()
            } else {
                decided
            });
            (found.is_known, found.is_shown) = (true, found.is_shown || edit.apply(new) == new);
            found.is_certain = found.is_shown;
            return;
        }
        let line = here.as_entry(line);
        let is_free = |at: usize| here.entries[at].is_added() && !here.entries[at].ours;
        let resembling =
            |is_eligible: &dyn Fn(usize) -> bool| here.finder.resembling(&line, is_eligible).first().copied();
        let same = here.finder.same(&line);
        let place = same.or_else(|| resembling(&is_free));
        let place = place
            .or_else(|| resembling(&|at| !here.entries[at].is_removed() && !here.entries[at].is_added()));
        let spelling = place.map_or_else(|| line.as_str().into(), |at| here.finder.line(at).clone());
        let is_shown = place.is_some_and(|at| !here.entries[at].is_removed());
        let is_default = place.is_none() && rules.defaults.has(&parent, &line);
        found.is_certain |= is_shown && (same.is_some() || differs_by_number(&line, &spelling, rules));
        let is_rewritten = rules.rewritten.has(&parent, &line);
        let may_overwrite = is_shown || is_at_once || is_rewritten || is_default;
        let mut changed = place.is_some_and(|at| here.entries[at].is_added());
        here.subjects.extend(rules.subject(&parent, &spelling));
        let rivals: Vec<_> =
            here.finder.rivals(&spelling).into_iter().filter(|at| Some(*at) != place).collect();
        for &at in &rivals {
            let entry = &mut here.entries[at];
            let is_its_value = !is_shown && (is_at_once || is_rewritten) && entry.is_added();
            entry.ours |= is_its_value || (may_overwrite && entry.is_removed());
            entry.negated = is_default && !entry.is_added();
            found.is_defied |= entry.negated && !entry.is_removed();
            changed |= entry.ours;
            found.is_known = true;
            found.is_shown |= is_its_value || (is_rewritten && !entry.is_removed());
        }
        if changed {
            here.stems.extend(rules.unknown_stem(&parent, &spelling));
            here.note_effects(&spelling, rules);
        }
        if let Some(at) = place {
            let entry = &mut here.entries[at];
            (entry.typed, entry.negated) = (true, false);
            entry.ours |= entry.is_added();
            (found.is_known, found.is_shown) = (true, found.is_shown || is_shown);
        }
        // An entry of a route map keeps its lines when its action changes, so the rivals are the same section.
        let is_section = |at: &usize| here.entries[*at].is_section();
        let sections: Vec<_> = place.into_iter().chain(rivals).filter(is_section).collect();
        let earlier = sections.iter().find_map(|at| here.entries[*at].before);
        for at in sections {
            let inside = self.inside(level, at);
            found.opened.push(inside);
            if let Some(earlier) = earlier.filter(|_| self.levels[level].entries[at].is_added()) {
                let inside = &mut self.levels[inside];
                let inherited =
                    earlier.children.0.iter().filter_map(|child| inside.finder.exact(&child.line));
                inherited.for_each(|at| inside.entries[at].ours = true);
            }
        }
    }

    fn try_removal(&mut self, level: usize, words: &str, is_no: bool, found: &mut Found) {
        let (rules, parent) = (self.rules, self.levels[level].finder.parent.clone());
        let list = self.list_of(level, words).map(|(at, _)| at);
        let is_at_once = self.timing == Timing::AtOnce;
        let here = &mut self.levels[level];
        if let Some(key) = rules.members.key(&parent, words) {
            here.members.insert(key, Vlans::all());
        }
        let words = here.as_entry(words);
        let exact = here.finder.exact(&words);
        let is_named = rules.named.has(&parent, &words);
        let mut places: Vec<_> = list.into_iter().chain(here.finder.rivals(&words)).collect();
        if exact.is_none() || is_named {
            places.extend(here.finder.starting(&words));
        }
        if places.is_empty() {
            places.extend(here.finder.resembling(&words, |at| here.entries[at].is_removed()).first());
        }
        if places.is_empty() && is_number(&words) {
            // It is a sequence number that the device does not show.
            places.extend((0..here.entries.len()).filter(|at| here.entries[*at].is_removed()));
        }
        let negation = format!("no {words}");
        places.extend(here.finder.same(&negation));
        found.is_known |= !places.is_empty();
        for at in places {
            let line = here.finder.line(at).clone();
            let entry = &mut here.entries[at];
            let is_filled = rules.filled.has(&parent, &line);
            let is_result = line.starts_with("no ")
                || is_filled
                || (is_at_once && rules.setting(&parent, &line).is_some());
            entry.ours |= entry.is_removed() || (entry.is_added() && is_result);
            entry.wiped = true;
            let is_meant = Some(at) == exact || Some(at) == list || (is_named && starts(&line, &words));
            entry.negated = is_no && is_meant && !is_filled && !rules.permanent.has(&parent, &line);
            found.is_certain |= entry.is_removed() || line.starts_with("no ");
            found.is_defied |= !entry.is_removed() && !line.starts_with("no ") && !is_filled;
            here.note_effects(&line, rules);
            self.dropped.extend(dropped_name(&parent, &line, rules));
        }
        if let Some(subject) = rules.subject(&parent, &words).filter(|subject| *subject == words) {
            here.renewed.insert(subject);
        }
    }

    /// Claims the differences that follow from those which the lines explain.
    fn consequences(&mut self, level: usize, outer: &Cause<'a>) {
        let (rules, is_at_once) = (self.rules, self.timing == Timing::AtOnce);
        let here = &self.levels[level];
        let parent = here.finder.parent.clone();
        let joined = |outer: &Rc<HashSet<String>>, own: &HashSet<String>| {
            if own.is_empty() { outer.clone() } else { Rc::new(outer.union(own).cloned().collect()) }
        };
        let cause = Cause {
            subjects: joined(&outer.subjects, &here.subjects),
            renewed: joined(&outer.renewed, &here.renewed),
            victims: [&outer.victims[..], &here.victims].concat(),
            ..outer.clone()
        };
        for line in
            (0..here.entries.len()).map(|at| here.finder.line(at)).filter(|_| !self.typed_for.is_empty())
        {
            let group = line.rsplit(' ').next().filter(|_| rules.owners.has(&parent, line));
            if let Some((group, (name, _))) =
                group.and_then(|group| Some((group, topic(&parent, line, rules)?)))
            {
                self.groups.insert(name, group.to_owned());
            }
        }
        for at in 0..here.entries.len() {
            let here = &mut self.levels[level];
            let (line, entry) = (here.finder.line(at).clone(), &here.entries[at]);
            if entry.before == entry.now {
                continue;
            }
            if !entry.ours && (entry.is_added() || entry.is_removed()) {
                let subject = rules.subject(&parent, &line);
                let is_in =
                    |subjects: &HashSet<String>| subject.as_ref().is_some_and(|it| subjects.contains(it));
                let is_near = is_in(&cause.subjects) || (subject.is_none() && here.entered && level != 0);
                let follows = if entry.is_added() {
                    let is_filled = rules.filled.has(&parent, &line);
                    (is_filled && (is_near || cause.made))
                        || (is_at_once && (cause.made || is_in(&cause.subjects) || is_in(&cause.renewed)))
                } else {
                    cause.wiped
                        || (cause.replaces && (is_at_once || !entry.typed))
                        || (is_at_once && is_near)
                        || is_in(&cause.renewed)
                        || rules.unknown_stem(&parent, &line).is_some_and(|stem| here.stems.contains(&stem))
                        || cause.victims.iter().any(|victims| victims.has(&parent, &line))
                        || line.split(' ').any(|word| self.dropped.contains(word))
                };
                // What a member shows depends on what its group has.
                let is_inherited = || {
                    let group = topic(&parent, &line, rules)
                        .and_then(|(name, word)| Some((self.groups.get(&name)?.clone(), word)));
                    group.is_some_and(|group| self.typed_for.contains(&group))
                };
                if follows || is_inherited() {
                    here.entries[at].ours = true;
                    here.note_effects(&line, rules);
                }
            }
            let entry = &here.entries[at];
            if entry.ours && entry.is_removed() {
                self.dropped.extend(dropped_name(&parent, &line, rules));
            } else if entry.is_section() {
                let made = entry.ours && entry.is_added();
                let inner = Cause { wiped: cause.wiped || entry.wiped, made, ..cause.clone() };
                let inside = self.inside(level, at);
                self.consequences(inside, &inner);
            }
        }
    }

    fn after(&self, level: usize) -> Tree {
        let here = &self.levels[level];
        let mut nodes = HashMap::new();
        for entry in &here.entries {
            let Some(node) = entry.now.or(entry.before) else { continue };
            let children = entry.inside.map(|inside| self.after(inside));
            let is_kept = match (entry.before, entry.now, &children) {
                (Some(_), Some(_), _) => true,
                (None, _, children) => entry.ours || children.as_ref().is_some_and(|it| !it.is_empty()),
                (Some(old), None, children) => {
                    let is_emptied =
                        !old.children.is_empty() && children.as_ref().is_some_and(Tree::is_empty);
                    !entry.ours && !is_emptied
                }
            };
            if is_kept {
                let unchanged = || entry.before.map(|old| old.children.clone()).unwrap_or_default();
                nodes.insert(node.line.clone(), node.with(children.unwrap_or_else(unchanged)));
            }
        }
        let shown: Vec<_> = here.entries.iter().filter_map(|entry| entry.now).collect();
        let earlier: Vec<_> = here.before.iter().collect();
        let mut tree =
            if here.entered { arrange(nodes, &shown, &earlier) } else { arrange(nodes, &earlier, &shown) };
        for (key, decided) in &here.members {
            let (old, new) = here.allowed(key, self.rules);
            let vlans = old.without(*decided).with(new.within(*decided));
            set_members(&mut tree, key, vlans);
        }
        tree
    }
}

impl<'a> Level<'a> {
    /// The VLANs of a list, before and now.
    fn allowed(&self, key: &str, rules: &Rules) -> (Vlans, Vlans) {
        let entries: Vec<_> = self.finder.starting(key).into_iter().map(|at| &self.entries[at]).collect();
        let allowed =
            |node: Option<&Node>| MemberLine::allowed(&self.finder.parent, node.map(Node::text), rules);
        (allowed(entries.iter().find_map(|it| it.before)), allowed(entries.iter().find_map(|it| it.now)))
    }

    /// An entry of `access-list 10` that is typed in a section lacks those words.
    fn as_entry(&self, line: &str) -> String {
        let parent = &*self.finder.parent;
        let (_, rest) = crate::words::split_entry(line);
        if starts(parent, "access-list") && !starts(line, "access-list") && !is_number(line) {
            return format!("{parent} {rest}");
        }
        line.to_owned()
    }

    /// Notes what else the device does when this line comes or goes.
    fn note_effects(&mut self, line: &str, rules: &'a Rules) {
        let (parent, line) = (&self.finder.parent, crate::rules::positive(line));
        if let Some((_, victims)) = rules.clears.find(parent, line)
            && !self.victims.iter().any(|known| std::ptr::eq(*known, victims))
        {
            self.victims.push(victims);
        }
        if rules.owners.has(parent, line) {
            self.renewed.extend(rules.subject(parent, line));
        }
    }
}

/// The name of a line's subject, and the word after it.
fn topic(parent: &str, line: &str, rules: &Rules) -> Option<(String, String)> {
    let mut found = rules.subjects.find(parent, crate::rules::positive(line))?;
    Some((found.words.pop()?.to_owned(), found.rest.next()?.to_owned()))
}

/// The name of what goes with this line, if other lines can refer to it.
fn dropped_name(parent: &str, line: &str, rules: &Rules) -> Option<String> {
    if rules.owners.has(parent, line) {
        return rules.subjects.find(parent, line)?.words.pop().map(str::to_owned);
    }
    // A bare number is too likely to mean something else elsewhere.
    rules.defined_name(parent, line).filter(|name| !is_number(name)).map(str::to_owned)
}

/// Puts a list of VLANs in the place of the one that a level has.
pub(crate) fn set_members(level: &mut Tree, key: &str, vlans: Vlans) {
    let at = level.0.iter().position(|node| starts(&node.line, key)).unwrap_or(level.0.len());
    level.0.retain(|node| !starts(&node.line, key));
    level.0.splice(at..at, MemberLine::shown(key, vlans).map(|line| Node::new(&line)));
}

/// The nodes in the order of `main`. Each that it lacks follows the one that it follows in `other`.
pub(crate) fn arrange(mut nodes: HashMap<Rc<str>, Node>, main: &[&Node], other: &[&Node]) -> Tree {
    let placed: HashSet<&str> = main.iter().map(|node| &*node.line).collect();
    let (mut followers, mut anchor) = (HashMap::<&str, Vec<&str>>::new(), "");
    for node in other {
        if placed.contains(&*node.line) {
            anchor = &node.line;
        } else {
            followers.entry(anchor).or_default().push(&node.line);
        }
    }
    let mut tree = Tree::default();
    for line in [""].into_iter().chain(main.iter().map(|node| &*node.line)) {
        let lines = [line].into_iter().chain(followers.remove(line).unwrap_or_default());
        tree.0.extend(lines.filter_map(|line| nodes.remove(line)));
    }
    tree
}
