//! One credential, and whether a text that has it in it gives it away or only has it by chance.

use std::ops::Range;

use proxyhost_format::credential::is_credential;

/// A shorter one is not looked for inside other words: it would be found by chance.
const SHORTEST_IN_TEXT: usize = 6;
/// A lab's password is often a word of this many letters at most, such as `admin`, `juniper` or `fortinet`.
const LONGEST_WORD: usize = 8;
/// And this many digits may as well be an AS number or a VNI.
const LONGEST_NUMBER: usize = 7;
/// A longer one is not part of another name or number by chance.
const LONGEST_PART: usize = 15;
/// How much of what comes before it is read. It is bounded so that masking takes linear time.
const CONTEXT_BYTES: usize = 100;
/// Beside `community`, these show it to be BGP's.
const ROUTING_WORDS: [&str; 11] =
    ["add", "bgp", "delete", "extcommunity", "from", "list", "match", "matches", "policy", "route", "set"];

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Secret {
    pub text: Box<str>,
    /// Everywhere that it is a credential.
    pub paths: Box<[String]>,
    /// Otherwise it may be a name, such as a `community` that nothing shows to be SNMP's or BGP's.
    pub is_sure: bool,
}

impl Secret {
    /// Whether other values may well have it in them by chance.
    fn is_ordinary(&self) -> bool {
        let (bytes, length) = (self.text.as_bytes(), self.text.len());
        (length <= LONGEST_WORD && bytes.iter().all(u8::is_ascii_alphabetic))
            || (length <= LONGEST_NUMBER && bytes.iter().all(u8::is_ascii_digit))
    }

    /// Whether a longer token may well have it by chance, as `CUST-A-IN` has `CUST-A`, and `12345678` has `2345678`.
    pub fn may_be_part_of_a_token(&self) -> bool {
        let is_made_of =
            |kind: fn(&u8) -> bool| self.text.bytes().all(|byte| kind(&byte) || b"-_.:".contains(&byte));
        let is_plain = is_made_of(u8::is_ascii_alphabetic) || is_made_of(u8::is_ascii_digit);
        !self.is_sure || (is_plain && self.text.len() <= LONGEST_PART)
    }

    /// Whether the text, which has this credential at `range`, gives it away.
    pub fn is_shown_by(&self, text: &str, range: &Range<usize>) -> bool {
        let (before, after) = (&text[..range.start], &text[range.end..]);
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES))..];
        // What a protocol's `auth` holds may be the name of a key chain.
        if near.ends_with("chain ") {
            return false;
        }
        let is_whole_value = range.len() == text.len() || (before.ends_with('>') && after.starts_with("</"));
        let stands_out = self.is_sure && self.text.len() >= SHORTEST_IN_TEXT;
        if !self.is_ordinary() && (stands_out || is_whole_value) {
            return true;
        }
        let near = near.trim_end_matches(['"', '\'']);
        if !near.ends_with([' ', '=', ':']) || after.starts_with(char::is_alphanumeric) {
            return false;
        }
        // As in `username admin password 0 cisco`.
        let is_encoding = |word: &str| word.len() <= 1 && word.bytes().all(|byte| byte.is_ascii_digit());
        let word = near.rsplit([' ', '=', '\n']).find(|word| !is_encoding(word)).unwrap_or_default();
        if self.is_sure {
            return word == "key" || is_credential(word);
        }
        let near = near.to_ascii_lowercase();
        let (above, line) = near.rsplit_once('\n').unwrap_or(("", &near));
        if line.contains("snmp") {
            return is_credential(word) || !self.is_ordinary();
        }
        if line.contains("community") {
            let is_named = is_credential(word) || !self.is_ordinary();
            return is_named && !is_about_routes(above, line, after);
        }
        is_credential(word)
    }

    /// Whether it is masked in logs and errors, where one mask too many does little harm.
    pub fn is_masked(&self) -> bool {
        // Masking a password that is `password` would garble each message about it, and so show it.
        let is_its_own_name = self.is_ordinary() && is_credential(&self.text);
        self.text.len() >= SHORTEST_IN_TEXT && !is_its_own_name
    }
}

/// Whether a line that has a community is a routing policy's. `above` is the little that comes before the line.
fn is_about_routes(above: &str, line: &str, after: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphabetic());
    // In Junos's text only the block tells.
    let block = above.rsplit_once(" {").and_then(|(start, _)| start.split_whitespace().next_back());
    words.any(|word| ROUTING_WORDS.contains(&word))
        || after.starts_with(" members")
        || matches!(block, Some("from" | "then"))
}
