//! Python's `re`: `match` here, and `finditer` and `sub` in the modules below.

mod pieces;
mod replacement;
mod search;
#[cfg(test)]
mod tests;
mod translate;

use proxyhost_types::{Error, Result};

pub use replacement::Replacement;
pub use search::{Halt, Search};
use translate::translate;

const MAX_BACKTRACKING: usize = 100_000;
/// A search spends a step on each place that it tries.
const MAX_SEARCH_STEPS: usize = 100 * MAX_BACKTRACKING;

/// A regular expression in Python's syntax, anchored at the start of the text.
#[derive(Debug)]
pub struct Regex {
    engine: fancy_regex::Regex,
    pieces: Vec<String>,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self { engine: compile(pattern, true)?, pieces: pieces::pieces(pattern) })
    }

    /// Plain texts that every match has in it.
    pub(crate) fn pieces(&self) -> &[String] {
        &self.pieces
    }

    /// The compiled pattern, for its groups. A `$` in it takes a last line feed into the match.
    pub fn engine(&self) -> &fancy_regex::Regex {
        &self.engine
    }

    /// A search that runs out of steps does not match.
    pub fn matches(&self, text: &str) -> bool {
        self.verdict(text) == Some(true)
    }

    /// `None` if the search runs out of steps.
    pub fn verdict(&self, text: &str) -> Option<bool> {
        self.engine.is_match(text).ok()
    }
}

/// A regular expression in Python's syntax, for finding where in a text it matches.
pub fn search_regex(pattern: &str) -> Result<fancy_regex::Regex> {
    compile(pattern, false)
}

fn compile(pattern: &str, anchored: bool) -> Result<fancy_regex::Regex> {
    let invalid = |why: String| Error::invocation(format!("invalid regular expression: {why}"));
    let translated = translate(pattern, anchored).map_err(|why| invalid(why.to_owned()))?;
    let steps = if anchored { MAX_BACKTRACKING } else { MAX_SEARCH_STEPS };
    fancy_regex::RegexBuilder::new(&translated).backtrack_limit(steps).build().map_err(|error| match error {
        // The position is one in the translated pattern, which the user never saw.
        fancy_regex::Error::ParseError(_, why) => invalid(why.to_string()),
        other => invalid(other.to_string()),
    })
}
