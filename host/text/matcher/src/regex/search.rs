//! Python's `re.finditer` and `re.sub`.

use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{Captures, Regex, RegexBuilder, RegexInput};
use proxyhost_types::Result;

use super::{MAX_SEARCH_STEPS, Replacement, search_regex};

/// A regular expression in Python's syntax, which may match anywhere in a text.
#[derive(Debug)]
pub struct Search {
    engine: Regex,
    /// The same pattern less its empty matches, or `None` if it has no others. Few searches need it.
    not_empty: OnceLock<Option<Regex>>,
}

/// Why [`Search::replace`] stopped early.
#[derive(Debug)]
pub enum Halt<E> {
    /// The search ran out of steps.
    Search(fancy_regex::Error),
    Write(E),
}

impl Search {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self { engine: search_regex(pattern)?, not_empty: OnceLock::new() })
    }

    pub fn engine(&self) -> &Regex {
        &self.engine
    }

    /// The groups of the first `count` matches, or of all if `count` is 0. An error is the last item.
    ///
    /// The engine's own iterator differs from Python's, where an empty match may touch the matches on both its sides.
    pub fn matches<'t>(
        &self,
        text: &'t str,
        count: usize,
    ) -> impl Iterator<Item = fancy_regex::Result<Captures<'t, str>>> {
        let mut next = self.engine.captures(text).transpose();
        let mut previous = None;
        let all = std::iter::from_fn(move || {
            if let Some(previous) = previous.take() {
                next = self.after(text, previous).transpose();
            }
            let found = next.take()?;
            previous = found.as_ref().ok().map(span);
            Some(found)
        });
        all.take(if count == 0 { usize::MAX } else { count })
    }

    /// Replaces the matches that [`Self::matches`] gives. The result goes to `write` in pieces, so that the caller can
    /// bound its size and time. There is at least one piece, perhaps empty, for each match.
    pub fn replace<E>(
        &self,
        replacement: &Replacement,
        text: &str,
        count: usize,
        mut write: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), Halt<E>> {
        let mut copied = 0;
        for groups in self.matches(text, count) {
            let groups = groups.map_err(Halt::Search)?;
            let matched = span(&groups);
            write(&text[copied..matched.start]).map_err(Halt::Write)?;
            for piece in replacement.expand(&groups) {
                write(piece).map_err(Halt::Write)?;
            }
            copied = matched.end;
        }
        write(&text[copied..]).map_err(Halt::Write)
    }

    /// The match that follows the one at `previous`.
    fn after<'t>(
        &self,
        text: &'t str,
        previous: Range<usize>,
    ) -> fancy_regex::Result<Option<Captures<'t, str>>> {
        let at = previous.end;
        if !previous.is_empty() {
            return self.engine.captures_from_pos(text, at);
        }
        let Some(next_char) = text[at..].chars().next() else { return Ok(None) };
        if let Some(not_empty) = self.not_empty()
            && let Some(longer) =
                not_empty.captures_input(RegexInput::new(text).from_pos(at).anchored(true))?
        {
            return Ok(Some(longer));
        }
        self.engine.captures_from_pos(text, at + next_char.len_utf8())
    }

    fn not_empty(&self) -> Option<&Regex> {
        // The pattern has compiled once, so a refusal now means that it can match nothing but the empty text.
        let compile = || {
            let mut builder = RegexBuilder::new(self.engine.as_str());
            builder.find_not_empty(true).backtrack_limit(MAX_SEARCH_STEPS).build().ok()
        };
        self.not_empty.get_or_init(compile).as_ref()
    }
}

fn span(groups: &Captures<str>) -> Range<usize> {
    groups.get(0).map_or(0..0, |whole| whole.range())
}
