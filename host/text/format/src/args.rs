//! Arguments, from a command line to a job and from a job to a call.

use proxyhost_types::{Args, Map, Value, map};

use crate::yaml;

const KEYWORDS_MARK: &str = "__kwarg__";

/// Salt's `yamlify_arg`: `1` is a number and `[a, b]` a list, but `a: b` and `echo # hi` stay text.
pub fn yamlify(text: &str) -> Value {
    let trimmed = text.trim();
    let is_digit_groups = text.contains('_') && trimmed.bytes().all(|c| c.is_ascii_digit() || c == b'_');
    if matches!(trimmed, "" | "---" | "...")
        || matches!(text, "|" | "!")
        || is_digit_groups
        || text.contains(['\t', '\r', '\n'])
    {
        return text.into();
    }
    match yaml::load(text) {
        _ if text == "None" => Value::Nil,
        Ok(Value::Str(_) | Value::Nil) if text.contains('#') => text.into(),
        // Salt takes `echo a: b # c` for a mapping because of its `#`. That is not copied.
        Ok(Value::Map(_)) if !text.starts_with('{') => text.into(),
        Ok(Value::List(_)) if !text.starts_with('[') => text.into(),
        Ok(Value::Bytes(_)) | Err(_) => text.into(),
        Ok(value) => value,
    }
}

/// Salt's `KWARG_REGEX`: the name and the value of `name=value`.
pub fn split_keyword(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    // In Python, `$` matches before a last newline, and `.` matches none.
    let value = value.strip_suffix('\n').unwrap_or(value);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    (is_name && !value.starts_with('=') && !value.contains('\n')).then_some((name, value))
}

/// A job's `arg`, as Salt's `load_args_and_kwargs` reads it. Positional text is left as it is.
pub fn from_job(items: &[Value]) -> Args {
    let mut args = Args::default();
    for item in items {
        if let Some((name, value)) = item.as_str().and_then(split_keyword) {
            args.keywords.insert(name, yamlify(value));
        } else if let (Value::Map(map), Some(Value::Bool(true))) = (item, item.get(KEYWORDS_MARK)) {
            args.keywords
                .extend(map.clone().into_iter().filter(|(key, _)| key.as_str() != Some(KEYWORDS_MARK)));
        } else {
            args.positional.push(item.clone());
        }
    }
    args
}

/// The `arg` that the `salt` command would publish for these words.
pub fn from_command_line(words: &[String]) -> Vec<Value> {
    let (mut items, mut keywords) = (Vec::new(), Map::new());
    for word in words {
        match split_keyword(word) {
            Some((name, value)) => drop(keywords.insert(name, yamlify(value))),
            None => items.push(match yamlify(word) {
                // A job id is too wide for MessagePack.
                Value::Int(jid) if jid.to_string().len() == 20 => jid.to_string().into(),
                value => value,
            }),
        }
    }
    if !keywords.is_empty() {
        let mut marked = map! { KEYWORDS_MARK => true };
        marked.extend(keywords);
        items.push(marked.into());
    }
    items
}
