//! The secrets of IOS XR, where its lines differ from those of IOS.

use super::{REMOVED, cisco, cut, join, prose};

/// The first words of lines about BGP's communities, which are no secrets.
const ROUTING: [&str; 7] = [
    "community-set",
    "large-community-set",
    "send-community-ebgp",
    "send-community-gshut-ebgp",
    "if",
    "elseif",
    "delete",
];
/// These may come between a trap receiver's address and its community.
const TRAP_WORDS: [&str; 11] =
    ["traps", "informs", "version", "1", "2c", "3", "auth", "noauth", "priv", "clear", "encrypted"];

#[derive(Default)]
pub struct Reader(cisco::Reader);

impl Reader {
    pub fn hide(&mut self, line: &str) -> Option<String> {
        let words = crate::scan::words(line);
        let as_on_ios = self.0.hide(line);
        if words.first().is_some_and(|first| ROUTING.contains(first)) {
            // A banner's line may start with such a word too.
            return join(&words, &prose(&words));
        }
        if let Some(at) = trap_community(&words) {
            return join(&words, &[&words[..at], &[REMOVED]].concat());
        }
        let shown = crate::scan::words(as_on_ios.as_deref().unwrap_or(line));
        match shown.iter().position(|word| *word == "encrypted") {
            Some(at) if shown[0] != "description" => join(&words, &cut(&shown, at)),
            _ => as_on_ios,
        }
    }
}

/// Where the community is. Under `snmp-server vrf`, the line starts with `host`.
fn trap_community(words: &[&str]) -> Option<usize> {
    let after_address = match words {
        ["snmp-server", "host", _, _, ..] => 3,
        ["host", _, next, _, ..] if TRAP_WORDS.contains(next) => 2,
        _ => return None,
    };
    let keywords = words[after_address..].iter().take_while(|word| TRAP_WORDS.contains(word)).count();
    Some((after_address + keywords).min(words.len() - 1))
}
