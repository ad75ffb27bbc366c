//! Finds placeholders and masks in what a guest is about to send, however it has encoded them on the way.

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use percent_encoding::percent_decode;
use proxyhost_format::credential::MASK;
use proxyhost_types::withheld::{MARK, refuse_within};
use proxyhost_types::{Error, Result, Value};

/// How much is read after a mark, for the reason that follows it.
const LONGEST_REASON: usize = 2000;
/// `<` and `>` as they are, and as XML, a URL and JSON may spell them.
const BRACKETS: [(&str, &str); 4] = [("<", ">"), ("&lt;", "&gt;"), ("%3C", "%3E"), ("\\u003c", "\\u003e")];

/// The mark, and then its Base64 from each of three offsets, as in a header for Basic authentication.
static MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let whole_groups = (MARK.len() - 2) / 3 * 3;
    let encoded = (0..3).map(|offset| BASE64.encode(&MARK[offset..offset + whole_groups]));
    finder([MARK.to_owned()].into_iter().chain(encoded))
});
static MASKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    finder(BRACKETS.iter().map(|(open, close)| MASK.replace('<', open).replace('>', close)))
});

fn finder(patterns: impl Iterator<Item = String>) -> Option<AhoCorasick> {
    AhoCorasick::builder().ascii_case_insensitive(true).build(patterns).ok()
}

/// Fails, with the placeholder's own reason, if there is one in the data.
pub fn refuse_withheld(data: &[u8]) -> Result<()> {
    let Some(found) = MARKS.as_ref().and_then(|marks| marks.find(data)) else { return Ok(()) };
    let rest = &data[found.start()..data.len().min(found.start() + LONGEST_REASON)];
    let reason =
        if found.pattern().as_usize() == 0 { reason_in(rest) } else { reason_in(&from_base64(rest)) };
    Err(Error::withheld(reason.as_deref().unwrap_or("a value that is withheld from the plugin was used")))
}

fn from_base64(data: &[u8]) -> Vec<u8> {
    let length = data.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
    BASE64.decode(&data[..length]).or_else(|_| BASE64.decode(&data[..length / 4 * 4])).unwrap_or_default()
}

/// `data` starts within a placeholder's mark.
fn reason_in(data: &[u8]) -> Option<String> {
    let text = percent_decode(data).decode_utf8_lossy().replace('+', " ");
    let (_, rest) = text.split_once(": ")?;
    let end = BRACKETS.iter().filter_map(|(_, close)| rest.find(close)).min()?;
    Some(rest[..end].to_owned())
}

/// Fails if the data has a mask in it, as a concealed return or an error may.
pub(crate) fn refuse_mask(plugin: &str, data: &[u8]) -> Result<()> {
    if MASKS.as_ref().is_some_and(|masks| masks.is_match(data)) {
        return Err(Error::withheld(format!(
            "plugin {plugin} may not send the device a mask, which stands for a secret that it was not shown; \
             add the secret's path to plugin_grants:{plugin}:pillar"
        )));
    }
    Ok(())
}

/// Fails if a return has a placeholder, unless that is still under its own key, in a map that is passed on.
///
/// `shown` gives all that the guest could read.
pub fn refuse_unless_carried(value: &Value, shown: impl FnOnce() -> Value) -> Result<()> {
    if refuse_within(value).is_ok() {
        return Ok(());
    }
    let shown = shown();
    let (mut in_place, mut returned) = (Vec::new(), Vec::new());
    find_placeholders(&Value::Nil, &shown, &mut in_place);
    find_placeholders(&Value::Nil, value, &mut returned);
    let in_place: HashSet<_> = in_place.into_iter().collect();
    returned.iter().filter(|entry| !in_place.contains(entry)).try_for_each(|(_, text)| refuse_within(text))
}

/// Each text that has a placeholder in it, with the nearest key above it.
fn find_placeholders<'a>(key: &'a Value, value: &'a Value, found: &mut Vec<(&'a Value, &'a Value)>) {
    match value {
        Value::List(items) => items.iter().for_each(|item| find_placeholders(key, item, found)),
        Value::Map(map) => {
            for (key, value) in map {
                find_placeholders(&Value::Nil, key, found);
                find_placeholders(key, value, found);
            }
        }
        _ if refuse_within(value).is_err() => found.push((key, value)),
        _ => {}
    }
}

/// Checks each text in a value, keys included.
pub(crate) fn each_text(value: &Value, check: &impl Fn(&[u8]) -> Result<()>) -> Result<()> {
    match value {
        Value::List(items) => items.iter().try_for_each(|item| each_text(item, check)),
        Value::Map(map) => map.keys().chain(map.values()).try_for_each(|item| each_text(item, check)),
        _ => value.as_bytes().map_or(Ok(()), check),
    }
}
