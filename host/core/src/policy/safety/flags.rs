//! The values of the safety words that are switches.

use proxyhost_types::{Error, Result, Value};

/// What a value says, if it is a boolean or one of YAML's spellings of one.
pub(super) fn meaning(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(on) => Some(*on),
        Value::Int(number @ (0 | 1)) => Some(*number == 1),
        Value::Str(text) => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

/// Whether a value is a boolean, or a misspelling of one such as `Flase`.
pub(super) fn resembles(value: &Value) -> bool {
    let is_misspelt = |text: &str| {
        let text = text.trim().to_ascii_lowercase();
        ["true", "false"]
            .iter()
            .any(|word| text.len() <= 6 && proxyhost_options::near::is_within(1, &text, word))
    };
    meaning(value).is_some() || value.as_str().is_some_and(is_misspelt)
}

/// Turns a switch's value into one that Rust and Python read alike, or refuses it.
///
/// To Python any text is true, so `commit="False"` would commit. For the same reason `test="False"` is a dry run
/// in Salt, and nobody can tell which was meant.
pub fn settle(word: &str, value: &mut Value) -> Result<()> {
    match (meaning(value), &*value) {
        (_, Value::Nil | Value::Bool(_) | Value::Int(0)) => Ok(()),
        (Some(on), _) if on || word != "test" => {
            *value = on.into();
            Ok(())
        }
        _ => Err(Error::invocation(format!("'{word}' must be true or false, without quotes"))),
    }
}
