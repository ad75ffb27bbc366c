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
static MARKED: LazyLock<String> = LazyLock::new(|| format!("__slot__{}:", *SECRET));

/// Marks the slots in the text of a file.
pub fn source(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(SLOT) {
        marked += before;
        marked += if is_bare_prefix(after) { SLOT } else { &MARKED };
        rest = after;
    }
    marked + rest
}

/// In `text.startswith('__slot__:')` and the like, the template speaks of slots and writes none.
fn is_bare_prefix(after: &str) -> bool {
    let after = after.strip_prefix("salt:").unwrap_or(after);
    match after.strip_prefix(['\'', '"']) {
        Some(outside) => !outside.trim_start().starts_with(['~', '+']),
        None => !after.starts_with(|next: char| next.is_alphabetic() || " _{%".contains(next)),
    }
}

/// Marks each slot in a value that the site wrote whole.
pub fn add(value: &mut Value) {
    edit_text(value, &mut |text| {
        if text.starts_with(SLOT) {
            text.replace_range(..SLOT.len(), &MARKED);
        }
    });
}

/// Whether this is a slot that the site wrote.
pub fn is_slot(text: &str) -> bool {
    text.starts_with(&*MARKED)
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
