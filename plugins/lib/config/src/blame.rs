//! Tells what a script did to a config from what anyone else did meanwhile, and which of its lines had no effect.
//!
//! It follows the script through the two configs as the device did: a line is tried in its section, and then in
//! those around that. A difference is the script's if a line explains it, or if it follows from one that does.

mod consequences;
mod lines;
mod strays;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use self::strays::Stray;
use crate::finder::Finder;
use crate::forecast::removed_words;
use crate::numbers::{MemberLine, Vlans};
use crate::pattern::Patterns;
use crate::script::Line;
use crate::tree::{Node, Tree};
use crate::words::{is_number, split_listed, starts};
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
    /// What the config says about the script's last line.
    pub last: Evidence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Evidence {
    /// The line is missing, or what it should have removed is still there.
    #[default]
    Against,
    /// There is a secret of its kind, and that has not changed.
    SameSecret,
    /// There is a line like it, or the device would show nothing either way.
    Likely,
    Certain,
}

pub fn blame(before: &Tree, now: &Tree, script: &Script, timing: Timing, rules: &Rules) -> Blame {
    let (levels, unshown, dropped, typed_for, groups, strays, stirred) = Default::default();
    let mut trial = Trial {
        rules,
        timing,
        levels,
        unshown,
        dropped,
        typed_for,
        groups,
        strays,
        stirred,
        has_stopped: false,
    };
    let top = trial.level("".into(), before, now);
    let last = trial.follow(script);
    trial.place_strays();
    trial.claim_consequences(script.replaces);
    let entries = trial.levels.iter().flat_map(|level| &level.entries);
    let stuck = entries.filter(|entry| entry.negated).filter_map(|entry| Some(entry.now?.text().to_owned()));
    Blame {
        stuck: stuck.collect(),
        after: trial.after(top),
        unshown: trial.unshown.into_iter().flatten().collect(),
        last,
    }
}

struct Trial<'a> {
    rules: &'a Rules,
    timing: Timing,
    levels: Vec<Level<'a>>,
    /// A line that turns out to be shown after all leaves a blank.
    unshown: Vec<Option<(String, String)>>,
    /// The lines that were not found where they were typed.
    strays: Vec<Stray>,
    stirred: Stirred<'a>,
    /// Whether a line is plainly absent, so that the typing may have ended before it.
    has_stopped: bool,
    /// The names of the things that the script removed, which takes references to them along.
    dropped: HashSet<String>,
    /// The name of each subject that a line was typed for, with the word after it.
    typed_for: HashSet<(String, String)>,
    /// For each peer that is or was in a group, that group.
    groups: HashMap<String, String>,
}

/// What the typed lines may have taken away or brought, anywhere in the config.
#[derive(Default)]
struct Stirred<'a> {
    gone: Vec<&'a Patterns>,
    come: Vec<&'a Patterns>,
}

impl<'a> Stirred<'a> {
    fn note(&mut self, [gone, come]: [Option<&'a Patterns>; 2]) {
        note(&mut self.gone, gone);
        note(&mut self.come, come);
    }
}

/// One section in both configs.
struct Level<'a> {
    finder: Finder<'a>,
    /// Those of the second config come first, in its order.
    entries: Vec<Entry<'a>>,
    before: &'a [Node],
    entered: bool,
    /// Whether a line was typed in it that may have more effects than its own.
    is_stirred: bool,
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

/// What a typed line was found to be in one section.
#[derive(Default)]
struct Found {
    is_known: bool,
    is_shown: bool,
    is_certain: bool,
    is_same_secret: bool,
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
            is_stirred: false,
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

    /// Gives the evidence for the last line.
    fn follow(&mut self, script: &Script) -> Evidence {
        let mut evidence = Evidence::Against;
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
            let is_refused = script.ends_refused && at + 1 == script.len();
            let top = open
                .get(1)
                .and_then(|levels| levels.first())
                .map(|level| self.levels[*level].finder.parent.clone());
            let found = self.try_outwards(&mut open, line, is_refused);
            evidence = self.weigh(line, &found);
            if !is_refused && self.is_stray(line, &found) {
                let unshown = (evidence == Evidence::Against && removed_words(&line.text).is_none())
                    .then_some(self.unshown.len());
                self.strays.push(Stray::new(line, top, unshown, self.has_stopped, self.rules));
            }
            if evidence == Evidence::Against && removed_words(&line.text).is_none() && !found.is_defied {
                self.unshown.push(Some((line.parent().to_owned(), line.text.to_string())));
                self.has_stopped |=
                    self.timing == Timing::Later && self.rules.would_show(line.parent(), &line.text);
            }
        }
        evidence
    }

    /// Tries a line in the innermost open section and then in those around it, and closes those that it leaves.
    fn try_outwards(&mut self, open: &mut Vec<Vec<usize>>, line: &Line, is_refused: bool) -> Found {
        let depth = line.parents.len() + 1;
        if !is_refused {
            open.last().into_iter().flatten().for_each(|level| self.stir(*level, line));
        }
        for outer in (0..open.len()).rev() {
            let found = self.try_line(&open[outer], line);
            if found.is_known {
                open.truncate(if outer + 1 < depth { depth } else { outer + 1 });
                if !found.opened.is_empty() {
                    open.truncate(depth);
                    open.push(found.opened.clone());
                }
                return found;
            }
        }
        Found::default()
    }

    fn stir(&mut self, level: usize, line: &Line) {
        let (rules, here) = (self.rules, &mut self.levels[level]);
        let (parent, words) = (&here.finder.parent, removed_words(&line.text).unwrap_or(&line.text));
        if !rules.is_inert(parent, words) && !rules.opens(parent, &line.text) {
            here.is_stirred = true;
            here.subjects.extend(rules.subject(parent, words));
        }
    }

    fn weigh(&self, line: &Line, found: &Found) -> Evidence {
        let (rules, parent) = (self.rules, line.parent());
        let is_default = rules.defaults.has(parent, &line.text) || rules.transient.has(parent, &line.text);
        match removed_words(&line.text) {
            _ if found.is_defied => Evidence::Against,
            _ if is_default || found.is_certain => Evidence::Certain,
            // That something is absent proves nothing, unless it would be shown.
            Some(words) if rules.would_show(parent, words) => Evidence::Certain,
            Some(_) => Evidence::Likely,
            None if found.is_same_secret => Evidence::SameSecret,
            None if found.is_shown => Evidence::Likely,
            None => Evidence::Against,
        }
    }

    fn is_stray(&self, line: &Line, found: &Found) -> bool {
        let is_default = self.rules.defaults.has(line.parent(), &line.text);
        let is_found = if removed_words(&line.text).is_some() { found.is_known } else { found.is_shown };
        !is_found && !is_default && !found.is_defied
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
    /// One that is typed with them lacks them where the device shows a section.
    fn as_entry(&self, line: &str, rules: &Rules) -> String {
        let parent = &*self.finder.parent;
        if let Some((_, entry)) = split_listed("", line, rules).filter(|(section, _)| section == parent) {
            return entry;
        }
        let (_, rest) = crate::words::split_entry(line);
        if starts(parent, "access-list") && !starts(line, "access-list") && !is_number(line) {
            return format!("{parent} {rest}");
        }
        line.to_owned()
    }

    /// Takes a line's coming or going for the script's doing, and with it that of the other values of its setting.
    fn claim(&mut self, at: usize, rules: &'a Rules) {
        let (line, comes) = (self.finder.line(at).clone(), self.entries[at].is_added());
        let rivals = if comes { self.finder.rivals(&line) } else { Vec::new() };
        for at in rivals.into_iter().chain([at]) {
            let entry = &mut self.entries[at];
            entry.ours |= entry.is_added() || entry.is_removed();
        }
        self.note_effects(&line, comes, rules);
    }

    /// Notes what else the device does when this line comes, or else goes.
    fn note_effects(&mut self, line: &str, comes: bool, rules: &'a Rules) {
        note(&mut self.victims, rules.cleared_by(&self.finder.parent, line, comes));
        let (parent, line) = (&self.finder.parent, crate::rules::positive(line));
        if rules.owners.has(parent, line) {
            self.renewed.extend(rules.subject(parent, line));
        }
    }
}

fn note<'a>(known: &mut Vec<&'a Patterns>, patterns: Option<&'a Patterns>) {
    let patterns = patterns.filter(|new| !known.iter().any(|old| std::ptr::eq(*old, *new)));
    known.extend(patterns);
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
