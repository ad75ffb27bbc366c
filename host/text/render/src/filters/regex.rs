//! Salt's filters on regular expressions, in Python's syntax.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use proxyhost_matcher::{Halt, Replacement, Search};

use super::{Table, on_text};
use crate::fault::{Fault, Outcome};
use crate::jinja::Vm;
use crate::python::budget::Out;
use crate::python::{Arg, Call, Val, gather};

const MAX_CACHED: usize = 64;

pub const FILTERS: Table = &[
    ("regex_escape", |_, val, call| on_text(&val, call, escape)),
    ("regex_match", |_, val, call| search(&val, call, true)),
    ("regex_replace", replace),
    ("regex_search", |_, val, call| search(&val, call, false)),
];

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Compiling costs far more than matching, and every device of a job uses the same patterns.
fn compile(pattern: &Arg, ignore_case: &Arg, multiline: &Arg) -> Outcome<Arc<Search>> {
    static CACHE: LazyLock<Mutex<HashMap<String, Arc<Search>>>> = LazyLock::new(Mutex::default);
    let flag = |arg: &Arg, text| arg.flag(false).map(|on| if on { text } else { "" });
    let pattern = [flag(ignore_case, "(?i)")?, flag(multiline, "(?m)")?, pattern.text()?].concat();
    if let Some(regex) = CACHE.lock().get(&pattern) {
        return Ok(regex.clone());
    }
    let regex = Arc::new(Search::new(&pattern).map_err(Fault::other)?);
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
    let search = compile(&pattern, &ignore_case, &multiline)?;
    let Some(found) = search.engine().captures(val.text()?).map_err(Fault::other)? else {
        return Ok(Val::None);
    };
    if at_start && found.get(0).is_some_and(|whole| whole.start() > 0) {
        return Ok(Val::None);
    }
    let groups = found.iter().skip(usize::from(found.len() > 1));
    gather(groups.map(|group| Ok(group.map(|group| group.as_str()).into()))).map(Val::tuple)
}

fn replace(_: &Vm, val: Val, call: Call) -> Outcome {
    let [pattern, replacement, ignore_case, multiline] =
        call.bind(["rgx", "val", "ignorecase", "multiline"])?;
    let search = compile(&pattern, &ignore_case, &multiline)?;
    let replacement = Replacement::new(replacement.text()?, &search).map_err(Fault::other)?;
    let mut out = Out::default();
    match search.replace(&replacement, val.text()?, 0, |piece| out.push(piece)) {
        Ok(()) => Ok(out.into()),
        Err(Halt::Search(error)) => Err(Fault::other(error)),
        Err(Halt::Write(fault)) => Err(fault),
    }
}
