//! Salt's `subdict_match`: `path:to:key:pattern`, against grains or pillar.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use proxyhost_types::{Error, Map, Result, Value};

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

/// The maps and tails already tried. Without it, `*:*:*:...` takes exponential time on nested data.
type Tried = HashSet<(*const Map, usize)>;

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

    pub fn matches(&self, data: &Map) -> bool {
        self.search(data, &self.expression, &self.delimiter, &mut Tried::new())
    }

    /// Whether `data` has the one top-level key that the expression reads.
    pub fn is_decided_by(&self, data: &Map) -> bool {
        self.expression.split(&self.delimiter).next().is_some_and(|key| key != "*" && data.contains(key))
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
                    item.as_map().is_some_and(|map| self.in_map(map, tail, tried)) || self.compare(item, tail)
                }),
                Some(value) => self.compare(value, tail),
            }
        })
    }

    fn in_map(&self, map: &Map, tail: &str, tried: &mut Tried) -> bool {
        if !tried.insert((map, tail.len())) {
            return false;
        }
        let (anywhere, tail) = tail.strip_prefix("*:").map_or((false, tail), |rest| (true, rest));
        tail == "*"
            || map.contains(tail)
            || map.keys().any(|key| self.compare(key, tail))
            // Salt forgets a custom delimiter here.
            || self.search(map, tail, ":", tried)
            || anywhere
                && map.values().any(|value| match value {
                    Value::Map(inner) => self.in_map(inner, tail, tried),
                    Value::List(items) => items.iter().any(|item| self.compare(item, tail)),
                    _ => self.compare(value, tail),
                })
    }

    fn compare(&self, value: &Value, tail: &str) -> bool {
        let compile = || {
            // Lower-cased whole, as Salt does it, so that `\D` reads as `\d`.
            let pattern = tail.to_lowercase();
            match self.mode {
                Mode::Glob => Pattern::Glob(Glob::new(&pattern)),
                Mode::Regex => Pattern::Regex(Regex::new(&pattern).ok()),
                Mode::Exact => Pattern::Exact(pattern),
            }
        };
        let text = value.to_string().to_lowercase();
        let test = |pattern: &Pattern| match pattern {
            Pattern::Glob(glob) => glob.matches(&text),
            Pattern::Regex(regex) => regex.as_ref().is_some_and(|regex| regex.matches(&text)),
            Pattern::Exact(wanted) => *wanted == text,
        };
        match self.tails.get(&tail.len()) {
            Some(cell) => test(cell.get_or_init(compile)),
            None => test(&compile()),
        }
    }
}
