//! Salt's `subdict_match`: `path:to:key:pattern`, against grains or pillar.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use proxyhost_types::{Error, Map, Result, Value, withheld};

use crate::clue::EDGE;
use crate::{Glob, Regex};

const MAX_PARTS: usize = 64;

/// How the last part of an expression is compared. All three ignore case.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Glob,
    Regex,
    Exact,
}

#[derive(Debug)]
pub struct Subdict {
    expression: String,
    delimiter: String,
    mode: Mode,
    /// Any delimiter may be the one that ends the path, so every tail of the expression is a
    /// pattern. They are kept by length, and compiled when first reached.
    tails: BTreeMap<usize, OnceLock<Pattern>>,
}

#[derive(Debug)]
enum Pattern {
    Glob(Glob),
    Regex(Option<Regex>),
    Exact(String),
}

#[derive(Default)]
struct Tried {
    /// The maps and tails already tried. Without it, `*:*:*:...` takes exponential time on nested data.
    places: HashSet<(*const Map, usize)>,
    /// Whether a regular expression was wrong, or ran out of steps.
    gave_up: bool,
    /// The first value that could not be compared, since it is withheld.
    withheld: Option<Error>,
}

impl Subdict {
    pub fn new(expression: &str, delimiter: &str, mode: Mode) -> Result<Self> {
        if delimiter.is_empty() {
            return Err(Error::invocation("the delimiter is empty"));
        }
        let starts = expression.char_indices().map(|(at, _)| at).chain([expression.len()]);
        let tails: BTreeMap<_, _> = starts
            .filter(|at| expression[..*at].ends_with(delimiter) || expression[..*at].ends_with(':'))
            .take(MAX_PARTS)
            .map(|at| (expression.len() - at, OnceLock::new()))
            .collect();
        if tails.len() == MAX_PARTS {
            return Err(Error::invocation(format!("the target has more than {MAX_PARTS} parts")));
        }
        Ok(Self { expression: expression.to_owned(), delimiter: delimiter.to_owned(), mode, tails })
    }

    /// `None` if nothing matched, but a regular expression gave no answer or a value is withheld.
    pub fn verdict(&self, data: &Map) -> Option<bool> {
        let mut tried = Tried::default();
        let found = self.search(data, &self.expression, &self.delimiter, &mut tried);
        if !found && (tried.gave_up || tried.withheld.is_some()) {
            return None;
        }
        Some(found)
    }

    /// Why there is no verdict, if that is for a withheld value.
    pub fn withheld(&self, data: &Map) -> Option<Error> {
        let mut tried = Tried::default();
        let found = self.search(data, &self.expression, &self.delimiter, &mut tried);
        if found { None } else { tried.withheld }
    }

    /// Whether `data` has the one top-level key that the expression reads.
    pub fn is_decided_by(&self, data: &Map) -> bool {
        self.expression.split(&self.delimiter).next().is_some_and(|key| key != "*" && data.contains(key))
    }

    pub fn has_regex(&self) -> bool {
        matches!(self.mode, Mode::Regex)
    }

    /// The top-level key that it reads, and plain texts that a match has somewhere under that key, in lower case.
    pub fn pieces(&self) -> Option<(&str, Vec<String>)> {
        // A class may have the delimiter in it.
        if self.has_regex() || self.delimiter != ":" || self.expression.contains('[') {
            return None;
        }
        let (key, _) = self.expression.split_once(':').filter(|(key, _)| *key != "*")?;
        let (_, last) = self.expression.rsplit_once(':').filter(|(_, last)| last.is_ascii())?;
        let pieces = Glob::new(&last.to_lowercase()).pieces();
        // The pattern may begin at an earlier delimiter, so the last part need not be the start of the text.
        Some((key, pieces.iter().map(|piece| piece.trim_start_matches(EDGE).to_owned()).collect()))
    }

    fn search(&self, data: &Map, expression: &str, delimiter: &str, tried: &mut Tried) -> bool {
        expression.match_indices(delimiter).any(|(at, _)| {
            let (path, tail) = (&expression[..at], &expression[at + delimiter.len()..]);
            if path == "*" {
                return !data.is_empty() && self.in_map(data, expression, tried);
            }
            match data.lookup(path, delimiter) {
                None => false,
                Some(Value::Map(map)) => !map.is_empty() && self.in_map(map, tail, tried),
                Some(Value::List(items)) => items.iter().any(|item| {
                    item.as_map().is_some_and(|map| self.in_map(map, tail, tried))
                        || self.compare(item, tail, tried)
                }),
                Some(value) => self.compare(value, tail, tried),
            }
        })
    }

    fn in_map(&self, map: &Map, tail: &str, tried: &mut Tried) -> bool {
        if !tried.places.insert((map, tail.len())) {
            return false;
        }
        let (anywhere, tail) = tail.strip_prefix("*:").map_or((false, tail), |rest| (true, rest));
        tail == "*"
            || map.contains(tail)
            || map.keys().any(|key| self.compare(key, tail, tried))
            // Salt forgets a custom delimiter here.
            || self.search(map, tail, ":", tried)
            || anywhere
                && map.values().any(|value| match value {
                    Value::Map(inner) => self.in_map(inner, tail, tried),
                    Value::List(items) => items.iter().any(|item| self.compare(item, tail, tried)),
                    _ => self.compare(value, tail, tried),
                })
    }

    fn compare(&self, value: &Value, tail: &str, tried: &mut Tried) -> bool {
        if let Err(error) = withheld::refuse_within(value) {
            // A map is compared as text too, but that starts with a brace, which most patterns cannot match.
            let cannot_match = tail.starts_with(char::is_alphanumeric)
                && !(matches!(self.mode, Mode::Regex) && tail.contains(['|', '?', '*', '{']));
            if value.as_str().is_some() || !cannot_match {
                tried.withheld.get_or_insert(error);
            }
            return false;
        }
        let compile = || match self.mode {
            Mode::Glob => Pattern::Glob(Glob::new(&tail.to_lowercase())),
            Mode::Regex => Pattern::Regex(Regex::new(&lower_but_for_escapes(tail)).ok()),
            Mode::Exact => Pattern::Exact(tail.to_lowercase()),
        };
        let text = value.to_string().to_lowercase();
        let test = |pattern: &Pattern| match pattern {
            Pattern::Glob(glob) => Some(glob.matches(&text)),
            Pattern::Regex(regex) => regex.as_ref()?.verdict(&text),
            Pattern::Exact(wanted) => Some(*wanted == text),
        };
        let verdict = match self.tails.get(&tail.len()) {
            Some(cell) => test(cell.get_or_init(compile)),
            None => test(&compile()),
        };
        tried.gave_up |= verdict.is_none();
        verdict == Some(true)
    }
}

/// Salt lower-cases the whole pattern, which turns `\D` into its opposite.
fn lower_but_for_escapes(pattern: &str) -> String {
    let (mut lowered, mut is_escaped) = (String::new(), false);
    for c in pattern.chars() {
        if is_escaped && "ABDSWZ".contains(c) {
            lowered.push(c);
        } else {
            lowered.extend(c.to_lowercase());
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    lowered
}
