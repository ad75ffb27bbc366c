//! What stands in the place of a value that is withheld, such as a credential that a plugin was not granted.
//!
//! It is plain text, so that every plugin can decode it and carry it, and it holds its own reason, so that
//! whatever meets it can fail with the path and the grant.

use crate::{Error, Result, Value};

/// It has only characters that URLs, JSON and XML leave alone, so it is still found in those.
pub const MARK: &str = "proxyhost_withheld";
const START: &str = "<proxyhost_withheld: ";
const END: char = '>';

/// `reason` is the whole message of the error that using it gives.
pub fn placeholder(reason: &str) -> Value {
    format!("{START}{}{END}", reason.replace(END, "?")).into()
}

/// The reason, if the text is one placeholder and nothing else.
pub fn reason(text: &str) -> Option<&str> {
    text.strip_prefix(START)?.strip_suffix(END).filter(|reason| !reason.contains(END))
}

/// Fails if a placeholder is anywhere in the text.
pub fn refuse_in_text(text: &str) -> Result<()> {
    // Text seldom has one, and this is the quicker search.
    if !text.contains(START) {
        return Ok(());
    }
    match text.split_once(START).and_then(|(_, rest)| rest.split_once(END)) {
        Some((reason, _)) => Err(Error::withheld(reason)),
        None => Ok(()),
    }
}

/// Fails if a placeholder is anywhere in the value.
pub fn refuse_within(value: &Value) -> Result<()> {
    match value {
        Value::Str(text) => refuse_in_text(text),
        Value::List(items) => items.iter().try_for_each(refuse_within),
        Value::Map(map) => map.keys().chain(map.values()).try_for_each(refuse_within),
        _ => Ok(()),
    }
}

impl Value {
    /// Whether this stands for a value that is withheld.
    pub fn is_withheld(&self) -> bool {
        self.as_str().and_then(reason).is_some()
    }

    /// This value, unless it is withheld. A map or a list that holds one may be used.
    pub fn usable(&self) -> Result<&Self> {
        match self.as_str().and_then(reason) {
            Some(reason) => Err(Error::withheld(reason)),
            None => Ok(self),
        }
    }
}
