//! Safety words that have landed among the positional arguments, as `--test` and `test = True` do.

use proxyhost_types::{Error, Result, Signature, Value};

use super::{flags, words};

/// An editor turns `--` into one of the longer ones.
const DASHES: [char; 3] = ['-', '\u{2013}', '\u{2014}'];

/// A required argument is the function's subject, such as a command or a grain's value, and may be any text.
///
/// `is_strict` also refuses a bare `test`, which for most functions is a likely name.
pub(super) fn check(signature: &Signature, positional: &[Value], is_strict: bool) -> Result<()> {
    let required = signature.params.iter().take_while(|param| param.default.is_none()).count();
    for (at, value) in positional.iter().enumerate() {
        let Some(text) = value.as_str() else { continue };
        // A script has options of its own.
        let is_for_script = signature.params.get(at).is_some_and(|param| param.name == "args");
        let (word, rest) = split(text);
        let is_option = word.starts_with(DASHES);
        if !words::is_like_word(word) || (is_option && is_for_script) {
            continue;
        }
        let next = positional.get(at + 1);
        let is_optional = at >= required;
        let is_stray = if rest.is_empty() {
            let is_assigned = next.and_then(Value::as_str).is_some_and(|next| next.starts_with('='));
            let is_switched = next.is_some_and(|next| next.as_bool().is_some());
            (is_assigned && at + 1 >= required)
                || (is_optional && (is_option || (at > 0 && (is_strict || is_switched))))
        } else {
            is_optional && is_assignment(rest, next)
        };
        if is_stray {
            let word = word.trim_start_matches(DASHES);
            return Err(Error::invocation(format!(
                "argument {} would be taken as data, and not as the keyword '{word}'; \
                 write a keyword as in test=True, with no spaces or dashes",
                at + 1
            )));
        }
    }
    Ok(())
}

/// The name that a text starts with, and the rest.
fn split(text: &str) -> (&str, &str) {
    let text = text.trim();
    let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || DASHES.contains(&c)));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// Whether what follows a name gives it a switch's value or a time, here or in the next argument.
fn is_assignment(rest: &str, next: Option<&Value>) -> bool {
    if !rest.starts_with(['=', ':']) {
        return false;
    }
    let value = rest.trim_start_matches(['=', ':']).trim_start();
    if value.is_empty() {
        return next.is_some();
    }
    let is_time = value.starts_with(|c: char| c.is_ascii_digit()) && value.chars().all(char::is_alphanumeric);
    is_time || flags::resembles(&value.into())
}
