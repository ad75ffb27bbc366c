//! Finds what one typed line has become in one section.

use super::{Found, Timing, Trial, dropped_name, topic};
use crate::forecast::removed_words;
use crate::numbers::{MemberLine, Vlans, unfold_typed};
use crate::script::Line;
use crate::words::{agrees, differs_by_number, is_number, list_section, starts};

impl Trial<'_> {
    pub(super) fn try_line(&mut self, levels: &[usize], line: &Line) -> Found {
        let mut found = Found::default();
        for &level in levels {
            let parent = self.levels[level].finder.parent.clone();
            let removed = removed_words(&line.text);
            for words in unfold_typed(&parent, removed.unwrap_or(&line.text), self.rules) {
                self.levels[level].entered = true;
                let words = self.levels[level].finder.completed(&words).unwrap_or(words);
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
        let list = list.or_else(|| self.rules.line_lists.key(&finder.parent, line))?;
        let is_implied = |at: &usize| {
            let entry = &self.levels[level].entries[*at];
            entry.now.or(entry.before).is_some_and(|node| node.implied)
        };
        let as_section = || if number.is_none() { finder.exact(&list_section(&list)?) } else { None };
        let at = finder.exact(&list).filter(is_implied).or_else(as_section)?;
        Some((at, self.inside(level, at)))
    }

    fn try_addition(&mut self, level: usize, line: &str, found: &mut Found) {
        let (rules, parent) = (self.rules, self.levels[level].finder.parent.clone());
        if let Some((at, list)) = self.list_of(level, line) {
            self.levels[level].entries[at].negated = false;
            self.levels[list].entered = true;
            if rules.access_lists.has("", line) {
                *found = Found {
                    is_known: true,
                    is_shown: true,
                    is_certain: true,
                    opened: vec![list],
                    ..Found::default()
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
        let line = here.as_entry(line, rules);
        let is_rewritten = rules.rewrites(&parent, &line) && !self.has_stopped;
        let is_free = |at: usize| here.entries[at].is_added() && !here.entries[at].typed;
        let is_unchanged = |at: usize| !here.entries[at].is_removed() && !here.entries[at].is_added();
        let is_close = |at: &usize| agrees(&line, here.finder.line(*at), rules);
        let may_be_its = |at: &usize| {
            if self.has_stopped {
                return differs_by_number(&line, here.finder.line(*at), rules);
            }
            is_at_once || is_close(at)
        };
        let same = here.finder.same(&line);
        let place = same
            .or_else(|| here.finder.resembling(&line, is_free).into_iter().find(may_be_its))
            .or_else(|| here.finder.resembling(&line, is_unchanged).into_iter().find(is_close));
        let spelling = place.map_or_else(|| line.as_str().into(), |at| here.finder.line(at).clone());
        let is_shown = place.is_some_and(|at| !here.entries[at].is_removed());
        let is_default = place.is_none() && rules.defaults.has(&parent, &line);
        found.is_certain |= is_shown && (same.is_some() || differs_by_number(&line, &spelling, rules));
        let may_overwrite = is_shown || is_at_once || is_rewritten || is_default;
        let mut changed = place.is_some_and(|at| here.entries[at].is_added());
        if !rules.is_inert(&parent, &spelling) && changed {
            here.subjects.extend(rules.subject(&parent, &spelling));
        }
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
            found.is_same_secret |= is_rewritten && !is_shown && !entry.is_removed() && !entry.is_added();
        }
        if same.is_none() && is_at_once {
            // A general line may stand for many, as `snmp-server enable traps` does.
            for at in here.finder.starting(&line) {
                here.entries[at].ours |= here.entries[at].is_added();
            }
        }
        if changed {
            here.stems.extend(rules.unknown_stem(&parent, &spelling));
            here.note_effects(&spelling, true, rules);
            self.stirred.note(rules.stirred_by(&parent, &spelling, true));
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
            if let Some(earlier) = earlier
                && self.levels[level].entries[at].is_added()
            {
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
        let words = here.as_entry(words, rules);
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
            let may_stay = line.starts_with("no ") || (is_filled && !rules.disables.has(&parent, &line));
            found.is_defied |= !entry.is_removed() && !may_stay;
            let comes = line.starts_with("no ");
            here.note_effects(&line, comes, rules);
            self.stirred.note(rules.stirred_by(&parent, &line, comes));
            self.dropped.extend(dropped_name(&parent, &line, rules));
        }
        if let Some(subject) = rules.subject(&parent, &words).filter(|subject| *subject == words) {
            here.renewed.insert(subject);
        }
    }
}
