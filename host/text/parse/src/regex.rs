//! Python's `re.finditer` and `re.sub`.

use std::sync::Arc;

pub use fancy_regex::Regex;
use proxyhost_types::{Error, Map, Result, Value, list, map};

use crate::Budget;
use crate::cache::Cache;

const MAX_PATTERN_BYTES: usize = 8192;

static COMPILED: Cache<Regex> = Cache::new(512);

/// A pattern in Python's syntax, which may match anywhere in a text.
pub fn compile(pattern: &str) -> Result<Arc<Regex>> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(Error::invocation(format!(
            "a regular expression may have {MAX_PATTERN_BYTES} bytes at most"
        )));
    }
    COMPILED.get(pattern, proxyhost_matcher::search_regex)
}

pub fn gave_up(error: fancy_regex::Error) -> Error {
    Error::execution(format!("a regular expression is too costly on this text: {error}"))
}

/// `{names: {name: group}, matches: [[start, end, groups]]}`. A `limit` of 0 is none.
pub fn find(pattern: &str, text: &str, limit: usize, budget: &mut Budget) -> Result<Map> {
    let regex = compile(pattern)?;
    let mut matches = Vec::new();
    for groups in regex.captures_iter(text).take(if limit == 0 { usize::MAX } else { limit }) {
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
    let names = regex.capture_names().enumerate().filter_map(|(group, name)| Some((name?, group)));
    Ok(map! { "names" => names.collect::<Map>(), "matches" => matches })
}

/// `with` may refer to groups as `\1` or `\g<name>`. A `limit` of 0 is none.
pub fn replace(pattern: &str, with: &str, text: &str, limit: usize, budget: &mut Budget) -> Result<String> {
    let regex = compile(pattern)?;
    let pieces = pieces(with, &regex)?;
    let (mut out, mut copied) = (String::new(), 0);
    for groups in regex.captures_iter(text).take(if limit == 0 { usize::MAX } else { limit }) {
        budget.check_time()?;
        let groups = groups.map_err(gave_up)?;
        let span = groups.get(0).map_or(0..0, |whole| whole.range());
        out += &text[copied..span.start];
        copied = span.end;
        for (literal, group) in &pieces {
            let group = group.and_then(|group| groups.get(group)).map_or("", |found| found.as_str());
            budget.spend(literal.len() + group.len())?;
            out.extend([literal, group]);
        }
    }
    Ok(out + &text[copied..])
}

/// A replacement, as pieces of text that are each followed by a group.
fn pieces(mut rest: &str, regex: &Regex) -> Result<Vec<(String, Option<usize>)>> {
    let (mut pieces, mut literal) = (Vec::new(), String::new());
    while let Some((before, after)) = rest.split_once('\\') {
        literal += before;
        let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let named = after.strip_prefix("g<").and_then(|inside| inside.split_once('>'));
        if let Some((name, after)) = named.or((digits > 0).then(|| after.split_at(digits))) {
            let group = name.parse().ok().or_else(|| regex.capture_names().position(|it| it == Some(name)));
            if group.is_none_or(|group| group >= regex.captures_len()) {
                return Err(Error::invocation(format!("the replacement refers to no group: {name}")));
            }
            pieces.push((std::mem::take(&mut literal), group));
            rest = after;
            continue;
        }
        let (meaning, length) = match after.bytes().next() {
            Some(b'n') => ('\n', 1),
            Some(b'r') => ('\r', 1),
            Some(b't') => ('\t', 1),
            Some(b'\\') => ('\\', 1),
            Some(other) if !other.is_ascii_alphabetic() => ('\\', 0),
            _ => return Err(Error::invocation("the replacement has a bad escape")),
        };
        literal.push(meaning);
        rest = &after[length..];
    }
    pieces.push((literal + rest, None));
    Ok(pieces)
}
