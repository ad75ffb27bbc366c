//! Lines that are not shown where they were typed. A device may have moved them, split them or spelt them quite
//! differently, so each is held against the differences that nothing else explains.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Timing, Trial};
use crate::Rules;
use crate::forecast::removed_words;
use crate::script::Line;
use crate::words::{abbreviates, canonical, is_value, unnumbered};

/// The most differences that one word of a line leads to.
const MAX_CANDIDATES: usize = 256;

pub(super) struct Stray {
    words: Words,
    /// The section of the top level that it was typed in.
    top: Rc<str>,
    is_removal: bool,
    /// Whether it changes the list that it names, and is not shown itself.
    is_transient: bool,
    /// Its place among the lines that are not shown.
    unshown: Option<usize>,
    /// Whether it may never have been typed.
    is_doubtful: bool,
}

struct Words {
    all: Vec<String>,
    subject: Option<String>,
}

/// A line that has come or gone.
struct Difference {
    level: usize,
    at: usize,
    top: Rc<str>,
    words: Words,
    is_removed: bool,
}

impl Words {
    fn new(parent: &str, line: &str, rules: &Rules) -> Self {
        let all = unnumbered(&canonical(line, rules)).into_iter().map(str::to_owned).collect();
        Self { all, subject: rules.subject(parent, line) }
    }

    fn values(&self) -> impl Iterator<Item = &String> {
        self.all.iter().skip(1).filter(|word| is_value(word))
    }
}

impl Stray {
    pub fn new(
        line: &Line,
        top: Option<Rc<str>>,
        unshown: Option<usize>,
        is_doubtful: bool,
        rules: &Rules,
    ) -> Self {
        let removed = removed_words(&line.text);
        Self {
            words: Words::new(line.parent(), removed.unwrap_or(&line.text), rules),
            top: top.unwrap_or_default(),
            is_removal: removed.is_some(),
            is_transient: rules.transient.has(line.parent(), &line.text),
            unshown,
            is_doubtful,
        }
    }

    fn explains(&self, difference: &Difference, timing: Timing) -> bool {
        let (typed, shown) = (&self.words, &difference.words);
        let name = difference.top.rsplit(' ').next().unwrap_or_default();
        let names_its_section = typed.all.iter().skip(1).any(|word| word == name);
        if self.is_transient {
            return names_its_section && !self.is_doubtful;
        }
        let is_negation = shown.all.first().is_some_and(|word| word == "no");
        let shown_words = &shown.all[usize::from(is_negation)..];
        if self.is_removal != (difference.is_removed != is_negation) {
            return false;
        }
        let is_in_its_section = !self.top.is_empty() && self.top == difference.top;
        let is_like = |(typed, shown): (&String, &String)| {
            typed == shown || (!is_value(shown) && abbreviates(typed, shown, 1))
        };
        let alike = typed.all.iter().zip(shown_words).take_while(|pair| is_like(*pair)).count();
        let is_beside = self.top == difference.top || names_its_section;
        if is_beside
            && alike == typed.all.len().min(shown_words.len())
            && (alike == typed.all.len() || names_its_section)
        {
            return timing == Timing::AtOnce || (!self.is_doubtful && shown_words.len() <= typed.all.len());
        }
        // FRR shows `router-id 192.0.2.1` with `ip` before it.
        if is_beside && let [first, rest @ ..] = shown_words {
            let is_whole = rest == typed.all && rest.len() > 1;
            let removes_by_key = self.is_removal && first == "ip" && rest.starts_with(&typed.all);
            if is_whole || (removes_by_key && timing == Timing::AtOnce) {
                return timing == Timing::AtOnce || !self.is_doubtful;
            }
        }
        let is_same_subject =
            typed.subject.is_none() || shown.subject.is_none() || typed.subject == shown.subject;
        let has_its_values =
            typed.values().next().is_some() && typed.values().all(|value| shown.all.contains(value));
        // A first word such as `ip`, or a subject, says too little.
        let is_entry = typed.all.first().is_some_and(|word| word == "permit" || word == "deny");
        let is_same_command =
            alike > typed.subject.as_ref().map_or(usize::from(!is_entry), |it| it.split(' ').count());
        let has_its_values = has_its_values && (typed.subject.is_none() || typed.values().count() > 1);
        let is_kin = if is_in_its_section {
            is_same_command || has_its_values
        } else {
            is_beside && alike > 0 && has_its_values
        };
        timing == Timing::AtOnce && is_same_subject && is_kin
    }
}

impl Trial<'_> {
    pub(super) fn place_strays(&mut self) {
        if self.strays.is_empty() {
            return;
        }
        let mut differences = Vec::new();
        self.gather(0, &"".into(), &mut differences);
        let mut by_word = HashMap::<&str, Vec<&Difference>>::new();
        for difference in &differences {
            let name = difference.top.rsplit(' ').next();
            for word in difference.words.all.iter().map(String::as_str).chain(name).chain([&*difference.top])
            {
                by_word.entry(word).or_default().push(difference);
            }
        }
        for stray in std::mem::take(&mut self.strays) {
            let most = if stray.is_transient { usize::MAX } else { MAX_CANDIDATES };
            let words = stray.words.all.iter().map(String::as_str).chain([&*stray.top]);
            let candidates =
                words.filter_map(|word| by_word.get(word)).flat_map(|found| found.iter().take(most));
            for difference in candidates.filter(|difference| stray.explains(difference, self.timing)) {
                self.levels[difference.level].claim(difference.at, self.rules);
                stray.unshown.and_then(|at| self.unshown.get_mut(at)).map(Option::take);
            }
        }
    }

    /// The lines that have come or gone, and are no one's so far.
    fn gather(&mut self, level: usize, top: &Rc<str>, found: &mut Vec<Difference>) {
        for at in 0..self.levels[level].entries.len() {
            let here = &self.levels[level];
            let (entry, line) = (&here.entries[at], here.finder.line(at).clone());
            if entry.before == entry.now || (entry.ours && entry.is_removed()) {
                continue;
            }
            if !entry.ours && (entry.is_added() || entry.is_removed()) {
                let words = Words::new(&here.finder.parent, &line, self.rules);
                found.push(Difference { level, at, top: top.clone(), words, is_removed: entry.is_removed() });
            }
            if entry.is_section() {
                let inside = self.inside(level, at);
                self.gather(inside, if level == 0 { &line } else { top }, found);
            }
        }
    }
}
