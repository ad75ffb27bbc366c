//! Whether a line as someone typed it is a line as the device shows it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::Rules;

pub fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// An address, with or without a prefix length.
pub fn is_address(word: &str) -> bool {
    word.split('/').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
}

/// Whether a line starts with these whole words.
pub fn starts(line: &str, words: &str) -> bool {
    line.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\n']))
}

/// Whether a word is this command, or short for it.
pub fn abbreviates(word: &str, command: &str, shortest: usize) -> bool {
    word.len() >= shortest && command.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// A line's words, with addresses, masks and interface names each in one spelling.
pub fn canonical(line: &str, rules: &Rules) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut rest = line.split_ascii_whitespace().peekable();
    let is_route = line.split_ascii_whitespace().nth(1) == Some("route");
    while let Some(word) = rest.next() {
        let names_interface = is_route || words.last().is_some_and(|last| leads_to_interface(last));
        if let Some(length) = rest.peek().and_then(|mask| prefix_length(word, mask)) {
            rest.next();
            words.push(format!("{word}/{length}"));
        } else if let Some(address) = ipv6(word) {
            words.push(address);
        } else if names_interface && let Some((kind, number)) = interface(word, rules) {
            let apart =
                rest.next_if(|next| number.is_empty() && next.starts_with(|c: char| c.is_ascii_digit()));
            match apart.unwrap_or(number) {
                "" => words.push(word.to_owned()),
                number => words.push(format!("{kind}{number}")),
            }
        } else {
            words.push(word.to_owned());
        }
    }
    if words.iter().any(|word| word == "permit" || word == "deny") {
        canonical_entry(words, rules)
    } else {
        words
    }
}

/// An entry of an access list with each port as its number, and each address as a prefix.
fn canonical_entry(words: Vec<String>, rules: &Rules) -> Vec<String> {
    let mut entry: Vec<String> = Vec::new();
    let mut rest = words.into_iter().peekable();
    let mut has_ports = false;
    while let Some(word) = rest.next() {
        has_ports |= ["eq", "neq", "gt", "lt", "range"].contains(&word.as_str());
        if let Some(prefix) = rest.peek().and_then(|next| wildcard_prefix(&word, next)) {
            rest.next();
            entry.push(prefix);
        } else if has_ports && let Some(port) = rules.services.get(&word) {
            entry.push(port.clone());
        } else {
            entry.push(word);
        }
    }
    let spelt = |word: String| match word.strip_suffix("/32").filter(|address| !address.contains(':')) {
        Some(address) => address.to_owned(),
        None => word,
    };
    entry.into_iter().map(spelt).collect()
}

/// `host 192.0.2.1` or `192.0.2.0 0.0.0.255` as a prefix.
fn wildcard_prefix(word: &str, next: &str) -> Option<String> {
    let second = next.parse::<Ipv4Addr>().ok()?;
    if word == "host" {
        return Some(format!("{next}/32"));
    }
    let wildcard = second.to_bits();
    if word.parse::<Ipv4Addr>().is_err() || wildcard.trailing_ones() != wildcard.count_ones() {
        return None;
    }
    network(&format!("{word}/{}", wildcard.count_zeros()))
}

fn leads_to_interface(word: &str) -> bool {
    abbreviates(word, "interface", 3) || word.ends_with("-interface") || word.ends_with("source")
}

fn prefix_length(address: &str, mask: &str) -> Option<u32> {
    // After any other address, 0.0.0.0 is a wildcard.
    if !mask.starts_with("255.") && (address, mask) != ("0.0.0.0", "0.0.0.0") {
        return None;
    }
    address.parse::<Ipv4Addr>().ok()?;
    let bits = mask.parse::<Ipv4Addr>().ok()?.to_bits();
    (bits.leading_ones() == bits.count_ones()).then(|| bits.count_ones())
}

fn ipv6(word: &str) -> Option<String> {
    if !word.contains(':') {
        return None;
    }
    let (address, length) = word.split_at(word.find('/').unwrap_or(word.len()));
    Some(format!("{}{length}", address.parse::<Ipv6Addr>().ok()?))
}

/// The full name of an interface's kind, and its number.
fn interface<'a>(word: &'a str, rules: &'a Rules) -> Option<(&'a str, &'a str)> {
    let (short, number) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let kind = rules.interfaces.iter().find(|kind| abbreviates(short, kind, 1))?;
    Some((kind, number))
}

/// Whether the shown words start with the typed ones, of which only keywords may be cut short.
pub fn begins(typed: &[String], shown: &[String], rules: &Rules) -> bool {
    let is_name = |at: usize| {
        let follows_naming =
            at > 0 && rules.naming.contains(&shown[at - 1]) && !rules.naming.contains(&shown[at]);
        follows_naming || shown[..at].iter().any(|word| word == "description" || word == "remark")
    };
    let same = |(at, (typed, shown)): (usize, (&String, &String))| {
        // A whole keyword is not short for another, as `ip` is not for `ipv6`.
        let may_be_short =
            || typed.len() == shown.len() || !rules.keywords.contains(&typed.to_ascii_lowercase());
        let is_keyword = || rules.keywords.contains(shown) || shown == "Null0";
        typed == shown || (abbreviates(typed, shown, 1) && is_keyword() && may_be_short() && !is_name(at))
    };
    typed.len() <= shown.len() && typed.iter().zip(shown).enumerate().all(same)
}

/// Whether a shown line that resembles the typed one says nothing else: it has no new value, and no word in the
/// place of another.
pub fn agrees(typed: &str, shown: &str, rules: &Rules) -> bool {
    let (typed, shown) = (canonical(typed, rules), canonical(shown, rules));
    let (typed, shown) = (unnumbered(&typed), unnumbered(&shown));
    let mut new = shown.iter().filter(|shown| !typed.iter().any(|typed| is_like(typed, shown))).peekable();
    let has_all = typed.iter().all(|typed| shown.iter().any(|shown| is_like(typed, shown)));
    new.peek().is_none() || (has_all && new.all(|word| !is_value(word)))
}

/// Whether a word is a number, an address or a name, and plainly no keyword.
pub fn is_value(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase() || c == '.')
}

/// Whether a device may have made the shown line out of the typed one: by adding words, by leaving some out or
/// sorting them, or by putting a name in the place of one.
pub fn resembles(typed: &[String], shown: &[String]) -> bool {
    let (typed, shown) = (unnumbered(typed), unnumbered(shown));
    if !typed.first().zip(shown.first()).is_some_and(|(typed, shown)| is_like(typed, shown)) {
        return false;
    }
    let mut rest = shown.iter();
    if typed.iter().all(|typed| rest.any(|shown| is_like(typed, shown))) {
        return true;
    }
    // The first words say what the line is about, so none of them may be new.
    const HEAD: usize = 3;
    let is_new = |(_, shown): &(usize, &&str)| !typed.iter().any(|typed| is_like(typed, shown));
    let is_name =
        |word: &str| !word.contains(|c: char| c.is_ascii_digit()) && !matches!(word, "permit" | "deny");
    match shown.iter().enumerate().filter(is_new).collect::<Vec<_>>()[..] {
        [] => shown.len() >= HEAD.min(typed.len()),
        [(at, word)] => at >= HEAD && is_name(word),
        _ => false,
    }
}

fn is_like(typed: &str, shown: &str) -> bool {
    let is_keyword = !shown.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    typed.eq_ignore_ascii_case(shown)
        || (is_keyword && shown.starts_with(typed))
        || network(typed).is_some_and(|network| network == shown)
}

/// A prefix without its host bits.
pub fn network(word: &str) -> Option<String> {
    let (address, length) = word.split_once('/')?;
    let length: u32 = length.parse().ok()?;
    let address: IpAddr = match address.parse().ok()? {
        IpAddr::V4(v4) => {
            Ipv4Addr::from_bits(v4.to_bits() & !u32::MAX.checked_shr(length).unwrap_or(0)).into()
        }
        IpAddr::V6(v6) => {
            Ipv6Addr::from_bits(v6.to_bits() & !u128::MAX.checked_shr(length).unwrap_or(0)).into()
        }
    };
    Some(format!("{address}/{length}"))
}

/// Whether the shown line is the typed one with a sequence number added or left out.
pub fn differs_by_number(typed: &str, shown: &str, rules: &Rules) -> bool {
    let (typed, shown) = (canonical(typed, rules), canonical(shown, rules));
    typed.len() != shown.len() && unnumbered(&typed) == unnumbered(&shown)
}

/// The words without a sequence number, which a device may add, or keep to itself.
pub fn unnumbered(words: &[String]) -> Vec<&str> {
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    if let Some(at) =
        words.windows(2).position(|pair| matches!(pair[0], "seq" | "sequence") && is_number(pair[1]))
    {
        words.drain(at..at + 2);
    } else if words.first().is_some_and(|word| is_number(word)) {
        words.remove(0);
    }
    words
}

/// An access list's entry as its sequence number, if it shows one, and the rest.
pub fn split_entry(line: &str) -> (Option<u64>, &str) {
    let numbered = line.strip_prefix("sequence ").unwrap_or(line).split_once(' ');
    match numbered.and_then(|(number, rest)| Some((number.parse::<u32>().ok()?, rest.trim_ascii_start()))) {
        Some((number, rest)) => (Some(number.into()), rest),
        None => (None, line),
    }
}

/// A line such as `ip prefix-list A seq 5 permit any`, as its list, its number and its entry.
pub fn split_sequenced(parent: &str, line: &str, rules: &Rules) -> Option<(String, Option<u64>, String)> {
    let found = rules.sequenced.find(parent, line)?;
    let list = found.key();
    let rest: Vec<_> = found.rest.collect();
    match rest[..] {
        ["seq", number, "permit" | "deny", ..] => {
            Some((list, Some(number.parse::<u32>().ok()?.into()), rest[2..].join(" ")))
        }
        ["permit" | "deny", ..] => Some((list, None, rest.join(" "))),
        _ => None,
    }
}

/// The section in which a list such as `access-list 10` can be edited, and in which newer devices show it.
pub fn list_section(list: &str) -> Option<String> {
    let number: u32 = list.strip_prefix("access-list ")?.parse().ok()?;
    match number {
        1..=99 | 1300..=1999 => Some(format!("ip access-list standard {number}")),
        100..=199 | 2000..=2699 => Some(format!("ip access-list extended {number}")),
        _ => None,
    }
}

/// A line such as `access-list 10 permit any` as that section and its entry.
pub fn split_listed(parent: &str, line: &str, rules: &Rules) -> Option<(String, String)> {
    let found = rules.line_lists.find(parent, line)?;
    Some((list_section(&found.key())?, found.rest.collect::<Vec<_>>().join(" ")))
}
