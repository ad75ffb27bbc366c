//! The texts to look for, given a value that is or has a credential.

use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proxyhost_types::Value;

use super::SHORTEST;

/// Nothing longer is put in a URL.
const LONGEST_IN_URL: usize = 256;
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn credentials_in(value: &Value, is_secret: bool) -> Vec<String> {
    match value {
        // Its keys are SNMP communities.
        Value::Map(map) => map.keys().map(Value::to_string).collect(),
        Value::Str(_) | Value::Int(_) | Value::Float(_) if is_secret => vec![value.to_string()],
        Value::Str(text) => url_passwords(text).map(|range| text[range].to_owned()).collect(),
        _ => Vec::new(),
    }
}

/// The text, and what it becomes where an error quotes it.
pub(super) fn spellings(text: String) -> Vec<String> {
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let in_python = unquoted(Value::from(&text).repr());
    // JSON escapes what Rust does.
    let mut all = vec![unquoted(format!("{text:?}"))];
    if !text.contains('"') {
        // Python escapes an apostrophe only if the text around it has a double quote.
        all.push(in_python.replace('\'', "\\'"));
    }
    all.push(in_python);
    if text.len() <= LONGEST_IN_URL {
        let in_url = utf8_percent_encode(&text, ESCAPED_IN_URL).to_string();
        let in_xml = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        all.extend([in_url.replace("%20", "+"), in_url]);
        all.push(in_xml.replace('"', "&quot;").replace('\'', "&apos;"));
        all.push(in_xml.replace('"', "&#34;").replace('\'', "&#39;"));
        all.push(in_xml);
    }
    all.push(text);
    all.sort();
    all.dedup();
    all
}

/// Where the password of each `scheme://user:password@host` is.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let authority = text[start..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
        let (login, _) = authority.rsplit_once('@')?;
        let (_, password) = login.split_once(':')?;
        let end = start + login.len();
        (!password.is_empty()).then_some(end - password.len()..end)
    })
}
