//! Some credentials, and the search for all of them in one pass.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use memchr::memmem;

use super::secret::Secret;

/// The search is for this much of a credential, so that a private key does not cost a large automaton.
const SEARCHED_BYTES: usize = 48;
/// So few are looked for one by one, and most devices then need no automaton.
const FEW: usize = 8;

/// One spelling of a credential, at one path.
#[derive(Clone)]
pub(super) struct Finding {
    pub text: String,
    pub path: String,
    pub is_sure: bool,
}

#[derive(Default)]
pub(super) struct Set {
    /// Sorted by their text.
    all: Box<[Secret]>,
    finder: OnceLock<Option<Box<Finder>>>,
}

struct Finder {
    automaton: AhoCorasick,
    /// For each pattern, the credentials that start with it.
    starting_so: Vec<Range<usize>>,
}

impl Set {
    pub fn new<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        // The paths of each text, and whether it is surely a credential at any of them.
        let mut found: BTreeMap<&str, (Vec<String>, bool)> = BTreeMap::new();
        for Finding { text, path, is_sure } in findings {
            let (paths, is_ever_sure) = found.entry(text).or_default();
            *is_ever_sure |= is_sure;
            // The `proxy` settings are usually in pillar too.
            if paths.first() != Some(path) {
                paths.push(path.clone());
            }
        }
        let secret = |(text, (paths, is_sure)): (&str, (Vec<String>, bool))| Secret {
            text: text.into(),
            paths: paths.into(),
            is_sure,
        };
        Self { all: found.into_iter().map(secret).collect(), finder: OnceLock::new() }
    }

    pub fn get(&self, text: &str) -> Option<&Secret> {
        self.all.get(self.all.binary_search_by(|secret| (*secret.text).cmp(text)).ok()?)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Secret> {
        self.all.iter_mut()
    }

    /// Does now what the first search would have to.
    pub fn prepare(&self) {
        self.finder();
    }

    /// Each place where a credential is in the text. They may overlap.
    pub fn occurrences(&self, text: &str) -> Vec<(&Secret, Range<usize>)> {
        let mut found = Vec::new();
        self.search(text, |secret, start| found.push((secret, start..start + secret.text.len())));
        found
    }

    /// Adds the text of each credential that is in `text`.
    pub fn note_those_in<'a>(&'a self, text: &str, found: &mut HashSet<&'a str>) {
        self.search(text, |secret, _| _ = found.insert(&secret.text));
    }

    fn search<'a>(&'a self, text: &str, mut found: impl FnMut(&'a Secret, usize)) {
        let text = text.as_bytes();
        let Some(finder) = self.finder() else {
            for secret in &self.all {
                let mut from = 0;
                while let Some(at) = memmem::find(&text[from..], secret.text.as_bytes()) {
                    found(secret, from + at);
                    from += at + 1;
                }
            }
            return;
        };
        for hit in finder.automaton.find_overlapping_iter(text) {
            let candidates = &self.all[finder.starting_so[hit.pattern()].clone()];
            each_start_of(&text[hit.start()..], candidates, |secret| found(secret, hit.start()));
        }
    }

    /// Building fails only past billions of states, and the slow search then still finds everything.
    fn finder(&self) -> Option<&Finder> {
        if self.all.len() <= FEW {
            return None;
        }
        let build = || {
            let (mut patterns, mut starting_so, mut start) = (Vec::new(), Vec::new(), 0);
            for group in self.all.chunk_by(|one, other| searched(one) == searched(other)) {
                patterns.push(searched(&group[0]));
                starting_so.push(start..start + group.len());
                start += group.len();
            }
            // Each device may have one, so it is the smallest kind.
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::ContiguousNFA)).dense_depth(1).prefilter(false);
            Some(Box::new(Finder { automaton: builder.build(patterns).ok()?, starting_so }))
        };
        self.finder.get_or_init(build).as_deref()
    }
}

fn searched(secret: &Secret) -> &[u8] {
    &secret.text.as_bytes()[..secret.text.len().min(SEARCHED_BYTES)]
}

/// Finds those of the sorted credentials that `text` starts with. There may be thousands, as all keys begin alike.
fn each_start_of<'a>(mut text: &[u8], mut sorted: &'a [Secret], mut found: impl FnMut(&'a Secret)) {
    loop {
        let not_after = &sorted[..sorted.partition_point(|secret| secret.text.as_bytes() <= text)];
        let Some((nearest, before)) = not_after.split_last() else { return };
        let alike = nearest.text.bytes().zip(text).take_while(|(one, other)| one == *other).count();
        if alike == nearest.text.len() {
            found(nearest);
        }
        // Any other sorts before the nearest, and so cannot have more in common with the text.
        (text, sorted) = (&text[..alike], before);
    }
}
