//! Salt's `nodegroup_comp`: a nodegroup as the words of a compound target.

use proxyhost_types::{Error, Map, Result, Value};

use crate::MAX_NESTING;
use crate::compound::invalid;

/// Groups that each name the next one twice would otherwise grow exponentially.
const MAX_WORDS: usize = 200_000;

pub fn is_operator(word: &str) -> bool {
    matches!(word, "and" | "or" | "not" | "(" | ")")
}

/// The words of a compound target, which is text or a list.
pub fn words(target: &Value) -> Option<Vec<String>> {
    match target {
        Value::Str(text) => Some(text.split_whitespace().map(str::to_owned).collect()),
        Value::List(items) => Some(items.iter().map(Value::to_string).collect()),
        _ => None,
    }
}

pub fn reference(word: &str) -> Option<&str> {
    word.strip_prefix("N@").filter(|name| !name.is_empty())
}

pub struct Expander<'a> {
    groups: &'a Map,
    open: Vec<String>,
    seen: usize,
}

impl<'a> Expander<'a> {
    pub fn new(groups: &'a Map) -> Self {
        Self { groups, open: Vec::new(), seen: 0 }
    }

    /// A group is always one operand. In Salt it may be none or several, so `not N@core` can match the core.
    pub fn expand(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(own) = self.groups.get(name).and_then(words) else {
            return Err(invalid(&format!("unknown nodegroup '{name}'")));
        };
        self.seen += own.len() + 1;
        if self.seen > MAX_WORDS || self.open.len() >= MAX_NESTING {
            return Err(Error::invocation(format!("nodegroup '{name}' is too large or too deeply nested")));
        }
        if self.open.iter().any(|open| open == name) {
            return Err(invalid(&format!("nodegroup '{name}' contains itself")));
        }
        if let Some(word) = bare_names(&own) {
            return Ok(vec![word]);
        }
        self.open.push(name.to_owned());
        let mut all = vec!["(".to_owned()];
        for word in own {
            match reference(&word) {
                Some(inner) => all.extend(self.expand(inner)?),
                None => all.push(word),
            }
        }
        self.open.pop();
        all.push(")".to_owned());
        Ok(all)
    }
}

/// Words without operators, stars or engines are a list of ids, or else a regular expression.
fn bare_names(words: &[String]) -> Option<String> {
    let has_engine = |word: &str| matches!(word.as_bytes(), [b'A'..=b'Z', b'@', ..]);
    if words.iter().any(|word| is_operator(word) || word.contains('*') || has_engine(word)) {
        return None;
    }
    let is_regex = words.iter().any(|word| word.contains(['(', '[', '{', '\\', '?', '}', ']', ')']));
    Some(format!("{}@{}", if is_regex { 'E' } else { 'L' }, words.join(",")))
}
