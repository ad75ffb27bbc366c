//! Salt's filters on regular expressions, in Python's syntax.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fancy_regex::{Captures, Regex};
use parking_lot::Mutex;

use super::{Table, on_text};
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Vm;
use crate::python::budget::Out;
use crate::python::{Arg, Call, Val, gather};

const MAX_CACHED: usize = 64;

pub const FILTERS: Table = &[
    ("regex_escape", |_, val, call| {
        let escaped =
            |c| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c).then_some('\\').into_iter().chain([c]);
        on_text(&val, call, |text| text.chars().flat_map(escaped).collect::<String>())
    }),
    ("regex_match", |_, val, call| search(&val, call, true)),
    ("regex_replace", replace),
    ("regex_search", |_, val, call| search(&val, call, false)),
];

/// Compiling costs far more than matching, and every device of a job uses the same patterns.
fn compile(pattern: &Arg, ignore_case: &Arg, multiline: &Arg) -> Outcome<Arc<Regex>> {
    static CACHE: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    let flag = |arg: &Arg, text| arg.flag(false).map(|on| if on { text } else { "" });
    let pattern = [flag(ignore_case, "(?i)")?, flag(multiline, "(?m)")?, pattern.text()?].concat();
    if let Some(regex) = CACHE.lock().get(&pattern) {
        return Ok(regex.clone());
    }
    let regex = Arc::new(proxyhost_matcher::search_regex(&pattern).map_err(Fault::other)?);
    let mut cache = CACHE.lock();
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(pattern, regex.clone());
    Ok(regex)
}

/// The groups, or else the whole match, as a tuple; `None` if nothing matches.
pub fn search(val: &Val, call: Call, at_start: bool) -> Outcome {
    let [pattern, ignore_case, multiline] = call.bind(["rgx", "ignorecase", "multiline"])?;
    let found = compile(&pattern, &ignore_case, &multiline)?.captures(val.text()?).map_err(Fault::other)?;
    let Some(found) = found.filter(|found| !at_start || found.get(0).is_some_and(|whole| whole.start() == 0))
    else {
        return Ok(Val::None);
    };
    let groups = found.iter().skip(usize::from(found.len() > 1));
    gather(groups.map(|group| Ok(group.map(|group| group.as_str()).into()))).map(Val::tuple)
}

fn replace(_: &Vm, val: Val, call: Call) -> Outcome {
    let [pattern, replacement, ignore_case, multiline] =
        call.bind(["rgx", "val", "ignorecase", "multiline"])?;
    let (regex, text) = (compile(&pattern, &ignore_case, &multiline)?, val.text()?);
    let (mut out, mut copied, mut from) = (Out::default(), 0, 0);
    // Not the engine's own iterator: Python also replaces an empty match right after another match.
    while from <= text.len()
        && let Some(found) = regex.captures_from_pos(text, from).map_err(Fault::other)?
        && let Some(whole) = found.get(0)
    {
        out.push(&text[copied..whole.start()])?;
        expand(replacement.text()?, &regex, &found, &mut out)?;
        copied = whole.end();
        from = copied
            + if whole.range().is_empty() {
                text[copied..].chars().next().map_or(1, char::len_utf8)
            } else {
                0
            };
    }
    out.push(&text[copied..]).map(|()| out.into())
}

/// Writes a replacement, with its `\1`, `\g<name>` and `\n`.
fn expand(mut rest: &str, regex: &Regex, found: &Captures<str>, out: &mut Out) -> Outcome<()> {
    while let Some((before, after)) = rest.split_once('\\') {
        out.push(before)?;
        let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let group = match after.strip_prefix("g<") {
            Some(named) => named.split_once('>'),
            None => (digits > 0 && !after.starts_with('0')).then(|| after.split_at(digits)),
        };
        if let Some((name, after)) = group {
            let index =
                name.parse().ok().or_else(|| regex.capture_names().position(|known| known == Some(name)));
            let Some(index) = index.filter(|index| *index < found.len()) else {
                bail!("invalid group reference {name}")
            };
            out.push(found.get(index).map_or("", |group| group.as_str()))?;
            rest = after;
            continue;
        }
        let mut chars = after.chars();
        match chars.next() {
            Some(c) if let Some(at) = "0abtnvfr\\".find(c) => {
                out.push(&"\0\x07\x08\t\n\x0b\x0c\r\\"[at..=at])?
            }
            Some(c) if !c.is_ascii_alphabetic() => out.show(format_args!("\\{c}"))?,
            other => bail!("bad escape \\{}", other.map(String::from).unwrap_or_default()),
        }
        rest = chars.as_str();
    }
    out.push(rest)
}
