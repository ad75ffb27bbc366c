//! Salt's `nodegroup_comp`: a nodegroup as the words of a compound target.

use proxyhost_types::{Error, Map, Result, Value};

use crate::MAX_NESTING;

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

    /// As in Salt, a group that is unknown or contains itself has no words.
    pub fn expand(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(own) = self.groups.get(name).and_then(words) else { return Ok(Vec::new()) };
        self.seen += own.len() + 1;
        if self.seen > MAX_WORDS || self.open.len() >= MAX_NESTING {
            return Err(Error::invocation(format!("nodegroup '{name}' is too large or too deeply nested")));
        }
        if self.open.iter().any(|open| open == name) {
            return Ok(Vec::new());
        }
        if let Some(word) = bare_names(&own) {
            return Ok(vec![word]);
        }
        // Salt brackets a group only when it is nested or has others nested in it.
        if self.open.is_empty() && !own.iter().any(|word| reference(word).is_some()) {
            return Ok(own);
        }
        self.open.push(name.to_owned());
        let mut all = Vec::new();
        for word in own {
            match reference(&word) {
                Some(inner) => all.extend(self.expand(inner)?),
                None => all.push(word),
            }
        }
        self.open.pop();
        if !all.is_empty() {
            all.insert(0, "(".to_owned());
            all.push(")".to_owned());
        }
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
