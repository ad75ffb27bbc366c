//! Tells a `__slot__:` that the site wrote from one that came in as data.
//!
//! A secret number is put into each slot of a file before it is rendered. Data cannot know the number, whatever
//! quoting or encoding it uses. The number is taken out of all that leaves a render or a state run.

use std::borrow::Cow;
use std::sync::LazyLock;

use proxyhost_types::Value;

/// How a slot begins.
pub const SLOT: &str = "__slot__:";

/// Digits pass unchanged through quoting and changes of case. One number serves the whole process, so that a file
/// is still parsed once for all devices.
static SECRET: LazyLock<String> = LazyLock::new(|| format!("{:039}", rand::random::<u128>()));

/// Splits off the words with which a slot begins. The mark follows them, so that a template can still test for them.
fn split_prefix(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix(SLOT)?;
    let rest = rest.strip_prefix("salt:").unwrap_or(rest);
    Some(text.split_at(text.len() - rest.len()))
}

/// Marks the slots in the text of a file.
pub fn source(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(SLOT)
        && let Some((prefix, after)) = split_prefix(&rest[at..])
    {
        marked += &rest[..at + prefix.len()];
        if !is_bare_prefix(after) {
            marked += &SECRET;
        }
        rest = after;
    }
    marked + rest
}

/// In `text.startswith('__slot__:')` and the like, the template speaks of slots and writes none.
fn is_bare_prefix(after: &str) -> bool {
    match after.strip_prefix(['\'', '"']) {
        Some(outside) => !outside.trim_start().starts_with(['~', '+']),
        None => !after.starts_with(|next: char| next.is_alphabetic() || " _{%".contains(next)),
    }
}

/// Marks each slot in a value that the site wrote whole.
pub fn add(value: &mut Value) {
    edit_text(value, &mut |text| {
        if let Some((prefix, _)) = split_prefix(text) {
            text.insert_str(prefix.len(), &SECRET);
        }
    });
}

/// Whether this is a slot that the site wrote.
pub fn is_slot(text: &str) -> bool {
    split_prefix(text).is_some_and(|(_, rest)| rest.starts_with(&*SECRET))
}

/// The text as the site wrote it.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.contains(&*SECRET) { text.replace(&*SECRET, "").into() } else { text.into() }
}

pub fn is_in(value: &Value) -> bool {
    any_text(value, &mut |text| text.contains(&*SECRET))
}

/// Takes the marks out, at any depth and from keys too.
pub fn remove(value: &mut Value) {
    if !is_in(value) {
        return;
    }
    match value {
        Value::Str(text) => *text = plain(text).into_owned(),
        Value::List(items) => items.iter_mut().for_each(remove),
        Value::Map(map) => {
            for (mut key, mut item) in std::mem::take(map) {
                remove(&mut key);
                remove(&mut item);
                map.insert(key, item);
            }
        }
        _ => {}
    }
}

/// Whether any text in a value passes the test, keys included.
pub fn any_text<'a>(value: &'a Value, test: &mut impl FnMut(&'a str) -> bool) -> bool {
    match value {
        Value::Str(text) => test(text),
        Value::Bytes(bytes) => bytes.utf8_chunks().any(|chunk| test(chunk.valid())),
        Value::List(items) => items.iter().any(|item| any_text(item, test)),
        Value::Map(map) => map.iter().any(|(key, item)| any_text(key, test) || any_text(item, test)),
        _ => false,
    }
}

/// Changes each text in a value, but for keys.
pub(crate) fn edit_text(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Str(text) => edit(text),
        Value::List(items) => items.iter_mut().for_each(|item| edit_text(item, edit)),
        Value::Map(map) => map.values_mut().for_each(|item| edit_text(item, edit)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn marking_loses_nothing() {
        let mut random = StdRng::seed_from_u64(12);
        let pieces = [SLOT, "__slot__", "salt:", "'", "\"", " ", "~", "f(", "7", ":", "é", "\n"];
        for _ in 0..5000 {
            let text: String = (0..8).filter_map(|_| pieces.choose(&mut random).copied()).collect();
            assert_eq!(plain(&source(&text)), text);
            assert!(!is_slot(&text));
        }
    }
}
