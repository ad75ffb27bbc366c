//! Python's regular expressions, on the text of a file.

use std::time::{Duration, Instant};

use proxyhost_core::MAX_FILE_BYTES;
use proxyhost_matcher::Search;
use proxyhost_parse::{Budget, regex};
use proxyhost_types::{Error, FromValue, Result, Value};

use super::document::{end_line, has_lines};
use crate::outcome::items;

const MAX_TIME: Duration = Duration::from_secs(60);

/// The flags of `re`: each with its number, its names and its letter in a pattern. Those with no letter choose which
/// characters are letters, and here those are always Unicode's.
const FLAGS: [(i64, [&str; 2], &str); 7] = [
    (2, ["IGNORECASE", "I"], "i"),
    (4, ["LOCALE", "L"], ""),
    (8, ["MULTILINE", "M"], "m"),
    (16, ["DOTALL", "S"], "s"),
    (32, ["UNICODE", "U"], ""),
    (64, ["VERBOSE", "X"], "x"),
    (256, ["ASCII", "A"], ""),
];

/// A number, a name, or a list of names.
pub struct Flags(String);

impl Flags {
    pub fn before(&self, pattern: &str) -> String {
        if self.0.is_empty() { pattern.to_owned() } else { format!("(?{}){pattern}", self.0) }
    }
}

impl FromValue for Flags {
    fn from_value(value: Value) -> Result<Self> {
        let mut bits = 0;
        for flag in items(&value) {
            let name = flag.to_string().to_uppercase();
            let named = FLAGS.iter().find(|(_, names, _)| names.contains(&&*name)).map(|(bit, ..)| *bit);
            bits |=
                flag.as_i64().or(named).ok_or_else(|| Error::invocation(format!("has no flag {flag}")))?;
        }
        Ok(Self(FLAGS.iter().filter(|(bit, ..)| bits & bit != 0).map(|(.., letter)| *letter).collect()))
    }
}

/// A pattern that may be tried on many lines, within one deadline.
pub struct Pattern {
    search: Search,
    deadline: Instant,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self { search: Search::new(pattern)?, deadline: Instant::now() + MAX_TIME })
    }

    pub fn is_in(&self, text: &str) -> Result<bool> {
        if Instant::now() > self.deadline {
            return Err(Error::execution(format!("a regular expression took more than {MAX_TIME:?}")));
        }
        self.search.engine().is_match(text).map_err(regex::gave_up)
    }
}

pub fn is_in(pattern: &str, text: &str) -> Result<bool> {
    Pattern::new(pattern)?.is_in(text)
}

/// Whether a pattern looks for carriage returns, and so must see a file's own line ends.
pub fn names_carriage_return(pattern: &str) -> bool {
    pattern.contains('\r') || [r"\r", r"\x0d", r"\x0D"].iter().any(|spelling| pattern.contains(spelling))
}

#[derive(Clone, Copy)]
pub enum End {
    Top,
    Bottom,
}

impl End {
    /// From `prepend_if_not_found` and `append_if_not_found`.
    pub fn chosen(prepends: bool, appends: bool) -> Result<Option<Self>> {
        if prepends && appends {
            return Err(Error::invocation("Only one of append and prepend_if_not_found is permitted"));
        }
        Ok(prepends.then_some(Self::Top).or(appends.then_some(Self::Bottom)))
    }

    /// The text with `lines` at this end. They end in a line break.
    pub fn add(self, text: &str, lines: &str) -> String {
        match self {
            Self::Top => [lines, text].concat(),
            Self::Bottom => {
                let mut text = text.to_owned();
                end_line(&mut text);
                text + lines
            }
        }
    }
}

/// What `file.replace` does.
pub struct Replacement {
    /// With its flags.
    pub pattern: String,
    pub with: String,
    pub is_literal: bool,
    pub count: usize,
    /// Where to add `fallback`, or else `with`, if the pattern is not found.
    pub if_not_found: Option<End>,
    pub fallback: Option<String>,
}

impl Replacement {
    pub fn apply(&self, text: &str) -> Result<String> {
        if let Some(end) = self.if_not_found
            && !is_in(&self.pattern, text)?
        {
            let lines = self.fallback.as_ref().unwrap_or(&self.with);
            return Ok(if has_lines(text, lines) {
                text.to_owned()
            } else {
                end.add(text, &format!("{lines}\n"))
            });
        }
        let with = if self.is_literal { self.with.replace('\\', r"\\") } else { self.with.clone() };
        regex::replace(&self.pattern, &with, text, self.count, &mut Budget::new(MAX_TIME, MAX_FILE_BYTES))
    }
}
