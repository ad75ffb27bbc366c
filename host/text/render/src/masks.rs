//! Finds the masks of hidden secrets in a config, since a device would take one for its new password.

use std::ops::Range;

use proxyhost_format::credential::MASK;
use proxyhost_types::{Error, Result};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// What a sanitized config and the host's own messages have in place of a secret.
const MASKS: [&str; 2] = ["<removed>", MASK];
/// The brackets as they are, and as XML, JSON and URLs escape them. `lt;` also ends one that was escaped twice.
const OPENERS: [&str; 6] = ["<", "lt;", "#60;", "#x3c;", "\\u003c", "%3c"];
const CLOSERS: [&str; 7] = [">", "&gt;", "&amp;gt;", "&#62;", "&#x3e;", "\\u003e", "%3e"];

/// Refuses a config that would set a mask. One that did reach a device must be removable.
pub fn refuse(config: &str) -> Result<()> {
    if mask_in(config).is_none() {
        return Ok(());
    }
    let whole = 0..config.len();
    for span in values_of_xml(config).unwrap_or_else(|| vec![whole]) {
        let (Some(before), Some(text)) = (config.get(..span.start), config.get(span)) else { continue };
        for (index, line) in text.lines().enumerate() {
            if let Some(name) = mask_in(line)
                && !is_removal(line)
            {
                let number = before.matches('\n').count() + index + 1;
                return Err(Error::invocation(format!(
                    "Line {number} of the config holds <{name}>, which stands for a secret that was hidden"
                )));
            }
        }
    }
    Ok(())
}

fn mask_in(text: &str) -> Option<&'static str> {
    let lower = text.to_ascii_lowercase();
    let is_bracketed = |(at, name): (usize, &str)| {
        OPENERS.iter().any(|opener| lower[..at].ends_with(opener))
            && CLOSERS.iter().any(|closer| lower[at + name.len()..].starts_with(closer))
    };
    let mut names = MASKS.into_iter().map(|mask| mask.trim_matches(['<', '>']));
    names.find(|name| text.match_indices(name).any(is_bracketed))
}

fn is_removal(line: &str) -> bool {
    matches!(line.split_whitespace().next(), Some("no" | "delete"))
}

/// Where XML has the text and the attributes of elements that it does not delete. `None` if it is not XML.
///
/// An element may well be called `removed`, so tags are left out.
fn values_of_xml(config: &str) -> Option<Vec<Range<usize>>> {
    if !config.trim_start().starts_with('<') {
        return None;
    }
    let mut reader = Reader::from_str(config);
    // For each open element, whether it or one around it is deleted.
    let mut open: Vec<bool> = Vec::new();
    let (mut spans, mut text_start) = (Vec::new(), 0);
    loop {
        let start = usize::try_from(reader.buffer_position()).ok()?;
        let event = reader.read_event().ok()?;
        let end = usize::try_from(reader.buffer_position()).ok()?;
        if matches!(event, Event::Text(_) | Event::GeneralRef(_)) {
            continue;
        }
        let is_deleted = open.last() == Some(&true);
        if !is_deleted {
            spans.push(text_start..start);
        }
        text_start = end;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                let is_deleted = is_deleted || deletes(tag);
                if !is_deleted {
                    spans.push(start + "<".len()..end);
                }
                if matches!(event, Event::Start(_)) {
                    open.push(is_deleted);
                }
            }
            Event::End(_) => _ = open.pop(),
            Event::CData(_) if !is_deleted => spans.push(start + "<![CDATA[".len()..end),
            Event::Eof => return open.is_empty().then_some(spans),
            _ => {}
        }
    }
}

/// NETCONF says so with `operation`, and Junos also with `delete`.
fn deletes(tag: &BytesStart<'_>) -> bool {
    tag.attributes().flatten().any(|attribute| {
        let (name, value) = (attribute.key.local_name(), &*attribute.value);
        let (name, value): (&[u8], &[u8]) = (name.into_inner().as_ref(), value.as_ref());
        matches!((name, value), (b"operation", b"delete" | b"remove") | (b"delete", b"delete"))
    })
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_mask_that_is_set_is_found_among_any_markup() {
        let pieces: Vec<_> =
            "<a>|</a>|<b/>|<removed>|</removed>|é|\n|&amp;|&|<|>|<![CDATA[|]]>|\"".split('|').collect();
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let noise: String = (0..6).map(|_| pieces[random.random_range(0..pieces.len())]).collect();
            assert!(refuse(&format!("<c>x &lt;removed&gt;</c>{noise}")).is_err(), "{noise:?}");
            assert!(refuse(&format!("{noise}<c>x &lt;removed&gt;</c>")).is_err(), "{noise:?}");
        }
    }
}
