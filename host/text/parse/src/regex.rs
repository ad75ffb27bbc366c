//! Regular expressions for drivers: compiled once, and run within a budget.

use std::sync::Arc;

pub use fancy_regex::Regex;
use proxyhost_matcher::{Halt, Replacement, Search};
use proxyhost_types::{Error, Map, Result, Value, list, map};

use crate::Budget;
use crate::cache::Cache;

const MAX_PATTERN_BYTES: usize = 8192;

static COMPILED: Cache<Regex> = Cache::new(512);
static SEARCHES: Cache<Search> = Cache::new(512);

/// A pattern in Python's syntax, which may match anywhere in a text.
pub fn compile(pattern: &str) -> Result<Arc<Regex>> {
    check_length(pattern)?;
    COMPILED.get(pattern, proxyhost_matcher::search_regex)
}

fn compile_search(pattern: &str) -> Result<Arc<Search>> {
    check_length(pattern)?;
    SEARCHES.get(pattern, Search::new)
}

fn check_length(pattern: &str) -> Result<()> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(Error::invocation(format!(
            "a regular expression may have {MAX_PATTERN_BYTES} bytes at most"
        )));
    }
    Ok(())
}

pub fn gave_up(error: fancy_regex::Error) -> Error {
    Error::execution(format!("a regular expression is too costly on this text: {error}"))
}

/// `{names: {name: group}, matches: [[start, end, groups]]}`. A `limit` of 0 is none.
pub fn find(pattern: &str, text: &str, limit: usize, budget: &mut Budget) -> Result<Map> {
    let search = compile_search(pattern)?;
    let mut matches = Vec::new();
    for groups in search.matches(text, limit) {
        budget.check_time()?;
        let groups = groups.map_err(gave_up)?;
        let span = groups.get(0).map_or(0..0, |whole| whole.range());
        let texts = groups.iter().map(|group| {
            let text = group.map(|group| group.as_str());
            budget.spend(text.map_or(0, str::len)).map(|()| Value::from(text))
        });
        matches.push(list![span.start, span.end, texts.collect::<Result<Vec<_>>>()?]);
        budget.spend(16)?;
    }
    let names = search.engine().capture_names().enumerate().filter_map(|(group, name)| Some((name?, group)));
    Ok(map! { "names" => names.collect::<Map>(), "matches" => matches })
}

/// `with` may refer to groups as `\1` or `\g<name>`. A `limit` of 0 is none.
pub fn replace(pattern: &str, with: &str, text: &str, limit: usize, budget: &mut Budget) -> Result<String> {
    let search = compile_search(pattern)?;
    let replacement = Replacement::new(with, &search)?;
    let mut out = String::new();
    let write = |piece: &str| {
        budget.check_time()?;
        // The caller holds the text already, so only what the result adds to its length counts.
        budget.check_size((out.len() + piece.len()).saturating_sub(text.len()))?;
        out += piece;
        Ok(())
    };
    match search.replace(&replacement, text, limit, write) {
        Ok(()) => Ok(out),
        Err(Halt::Search(error)) => Err(gave_up(error)),
        Err(Halt::Write(error)) => Err(error),
    }
}
