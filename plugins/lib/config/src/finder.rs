//! Finds lines in one level of a config. A prefix list can have tens of thousands, so no search reads them all.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::rc::Rc;

use crate::commands::SHOWN_DELIMITER;
use crate::words::{begins, canonical, network, resembles, starts};
use crate::{Rules, Tree};

/// The most lines that one inexact search looks at.
const MAX_CANDIDATES: usize = 256;

/// Lines are known by their places, in the order in which they were added.
pub(crate) struct Finder<'r> {
    rules: &'r Rules,
    pub parent: Rc<str>,
    lines: Vec<Rc<str>>,
    by_line: BTreeMap<Rc<str>, usize>,
    /// Only the lines that are not their own key.
    by_key: HashMap<String, Vec<usize>>,
    /// Made for the first inexact search, of the lines that there are by then.
    by_word: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'r> Finder<'r> {
    pub fn new(parent: Rc<str>, rules: &'r Rules) -> Self {
        let (by_line, by_key, by_word) = Default::default();
        Self { rules, parent, lines: Vec::new(), by_line, by_key, by_word }
    }

    pub fn of(parent: &str, level: &Tree, rules: &'r Rules) -> Self {
        let mut finder = Self::new(parent.into(), rules);
        level.0.iter().for_each(|node| _ = finder.add(node.line.clone()));
        finder
    }

    pub fn add(&mut self, line: Rc<str>) -> usize {
        let at = self.lines.len();
        let key = self.rules.key(&self.parent, &line);
        if *key != *line {
            self.by_key.entry(key.into_owned()).or_default().push(at);
        }
        self.by_line.insert(line.clone(), at);
        self.lines.push(line);
        at
    }

    /// No search finds it any more.
    pub fn forget(&mut self, at: usize) {
        let line = std::mem::take(&mut self.lines[at]);
        self.by_line.remove(&line);
        if let Some(places) = self.by_key.get_mut(&*self.rules.key(&self.parent, &line)) {
            places.retain(|place| *place != at);
        }
    }

    pub fn line(&self, at: usize) -> &Rc<str> {
        &self.lines[at]
    }

    pub fn exact(&self, line: &str) -> Option<usize> {
        self.by_line.get(line).copied()
    }

    /// The lines whose place this one would take, and the line itself.
    pub fn rivals(&self, line: &str) -> Vec<usize> {
        let key = self.rules.key(&self.parent, line);
        self.by_key.get(&*key).into_iter().flatten().copied().chain(self.exact(&key)).collect()
    }

    /// The line itself, or the same command in another spelling.
    pub fn same(&self, line: &str) -> Option<usize> {
        self.exact(line).or_else(|| {
            let typed = canonical(line, self.rules);
            let is_same = |at: &usize| {
                let shown = canonical(&self.lines[*at], self.rules);
                shown.len() == typed.len() && begins(&typed, &shown, self.rules)
            };
            // The text of a banner counts to the letter.
            let candidates = if line.contains(SHOWN_DELIMITER) {
                Vec::new()
            } else {
                self.with_names(&typed, MAX_CANDIDATES)
            };
            candidates.into_iter().find(is_same)
        })
    }

    /// The lines that start with these words, in this or another spelling.
    pub fn starting(&self, words: &str) -> Vec<usize> {
        let spelt_so = self.from(&format!("{words} ")).filter(|at| starts(&self.lines[*at], words));
        let found: Vec<_> = self.exact(words).into_iter().chain(spelt_so).collect();
        if !found.is_empty() {
            return found;
        }
        let typed = canonical(words, self.rules);
        let is_begun = |at: &usize| begins(&typed, &canonical(&self.lines[*at], self.rules), self.rules);
        let candidates = self.with_names(&typed, usize::MAX);
        // Where the first few differ, the rest are not worth reading.
        if !candidates.iter().take(MAX_CANDIDATES).any(is_begun) {
            return Vec::new();
        }
        candidates.into_iter().filter(is_begun).collect()
    }

    /// The eligible lines that a device may have made out of this one, the likeliest first.
    pub fn resembling(&self, line: &str, is_eligible: impl Fn(usize) -> bool) -> Vec<usize> {
        let typed = canonical(line, self.rules);
        let networks = typed.iter().filter_map(|word| network(word));
        let words = typed.iter().cloned().chain(networks);
        let mut buckets: Vec<_> = words.filter_map(|word| self.having(&word)).collect();
        buckets.sort_by_key(|places| places.len());
        let by_start = self.from(typed.first().map_or("", String::as_str));
        let candidates = buckets.into_iter().flatten().copied().chain(by_start).take(MAX_CANDIDATES);
        let mut eligible: Vec<_> = candidates.filter(|at| is_eligible(*at)).collect();
        eligible.sort_unstable();
        eligible.dedup();
        let shown = eligible.into_iter().map(|at| (at, canonical(&self.lines[at], self.rules)));
        let mut found: Vec<_> = shown.filter(|(_, shown)| resembles(&typed, shown)).collect();
        let unshared =
            |one: &[String], other: &[String]| one.iter().filter(|word| !other.contains(word)).count();
        found.sort_by_key(|(_, shown)| (unshared(&typed, shown), unshared(shown, &typed)));
        found.into_iter().map(|(at, _)| at).collect()
    }

    /// The lines that have this word. It may miss those that were added after the first inexact search.
    pub fn mentioning(&self, word: &str) -> Vec<usize> {
        self.having(word).unwrap_or_default().to_vec()
    }

    /// A line with abbreviations in full, if it edits a list of VLANs or has a rival that shows what it means.
    pub fn completed(&self, line: &str) -> Option<String> {
        let is_meant =
            |whole: &String| self.rules.members.has(&self.parent, whole) || !self.rivals(whole).is_empty();
        self.rules.completions(&self.parent, line).into_iter().find(is_meant)
    }

    /// The lines whose text starts so.
    fn from<'a>(&'a self, start: &str) -> impl Iterator<Item = usize> + use<'a, 'r> {
        let after = self.by_line.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let start = start.to_owned();
        after.take_while(move |(line, _)| line.starts_with(&start)).map(|(_, at)| *at)
    }

    /// The lines that have the rarest of these words that cannot be short for a keyword.
    fn with_names(&self, typed: &[String], most: usize) -> Vec<usize> {
        let names = typed.iter().filter(|word| !self.rules.may_abbreviate(word));
        match names.map(|name| self.having(name).unwrap_or_default()).min_by_key(|places| places.len()) {
            Some(places) => places.iter().copied().take(most).collect(),
            None => {
                let first = typed.first().map(|word| word.to_ascii_lowercase()).unwrap_or_default();
                self.from(&first).take(MAX_CANDIDATES).collect()
            }
        }
    }

    fn having(&self, word: &str) -> Option<&[usize]> {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word = HashMap::<_, Vec<_>>::new();
            for (at, line) in self.lines.iter().enumerate() {
                canonical(line, self.rules)
                    .into_iter()
                    .for_each(|word| by_word.entry(word).or_default().push(at));
            }
            by_word
        });
        by_word.get(word).map(Vec::as_slice)
    }
}
