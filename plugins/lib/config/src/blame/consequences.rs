//! The differences that no line explains, and that follow from one which does.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Timing, Trial, dropped_name, topic};
use crate::pattern::Patterns;
use crate::plan::{bare_entry, is_helper};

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

impl<'a> Trial<'a> {
    pub(super) fn claim_consequences(&mut self, replaces: bool) {
        // What follows from one difference can explain another that was looked at before it.
        for _ in 0..3 {
            self.consequences(0, &Cause { replaces, ..Cause::default() });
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
        let lines = || (0..here.entries.len()).map(|at| here.finder.line(at));
        if !self.typed_for.is_empty() {
            for line in lines() {
                if rules.owners.has(&parent, line)
                    && let Some(group) = line.rsplit(' ').next()
                    && let Some((name, _)) = topic(&parent, line, rules)
                {
                    self.groups.insert(name, group.to_owned());
                }
            }
        }
        let mut entries = HashSet::new();
        if cause.replaces && level != 0 {
            entries.extend(lines().map(|line| bare_entry(&parent, line).to_owned()));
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
                let is_near = is_in(&cause.subjects) || (subject.is_none() && here.is_stirred && level != 0);
                let may_follow = is_at_once && !rules.is_inert(&parent, &line);
                let stirred = if entry.is_added() { &self.stirred.come } else { &self.stirred.gone };
                let is_stirred = stirred.iter().any(|lines| lines.has(&parent, &line));
                let is_own_name = |word| {
                    rules
                        .setting(&parent, &line)
                        .is_some_and(|key| parent.is_empty() && key.rsplit(' ').next() == Some(word))
                };
                let follows = if entry.is_added() {
                    let is_filled = rules.filled.has(&parent, &line);
                    (is_filled && (is_near || cause.made))
                        || (may_follow && is_in(&cause.subjects))
                        || (cause.replaces
                            && is_helper(&parent, &line, |entry| entries.contains(entry), rules))
                        || (is_at_once && (cause.made || is_in(&cause.renewed) || is_stirred))
                } else {
                    cause.wiped
                        || (cause.replaces && (is_at_once || !entry.typed))
                        || (may_follow && is_near)
                        || is_stirred
                        || is_in(&cause.renewed)
                        || rules.unknown_stem(&parent, &line).is_some_and(|stem| here.stems.contains(&stem))
                        || cause.victims.iter().any(|victims| victims.has(&parent, &line))
                        || line.split(' ').any(|word| self.dropped.contains(word) && !is_own_name(word))
                };
                // What a member shows depends on what its group has.
                let is_inherited = || {
                    let group = topic(&parent, &line, rules)
                        .and_then(|(name, word)| Some((self.groups.get(&name)?.clone(), word)));
                    group.is_some_and(|group| self.typed_for.contains(&group))
                };
                if follows || is_inherited() {
                    here.claim(at, rules);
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
}
