//! Lines that stand for several things at once: lists of VLANs, ranges of ports, and lists of words.

use crate::Rules;
use crate::words::{abbreviates, is_number};

const LAST_VLAN: usize = 4094;
/// More terminal lines or ports than any device has in one range.
const LONGEST_RANGE: usize = 1024;

/// A set of VLANs.
#[derive(Clone, Copy, PartialEq)]
pub struct Vlans([u64; 64]);

impl Vlans {
    pub const NONE: Self = Self([0; 64]);

    pub fn all() -> Self {
        Self::range(1, LAST_VLAN)
    }

    fn range(first: usize, last: usize) -> Self {
        let mut vlans = Self::NONE;
        (first..=last).for_each(|id| vlans.0[id / 64] |= 1 << (id % 64));
        vlans
    }

    /// Reads `10,20-29`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut vlans = Self::NONE;
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            if first == 0 || first > last || last > LAST_VLAN {
                return None;
            }
            vlans = vlans.with(Self::range(first, last));
        }
        Some(vlans)
    }

    pub fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }

    pub fn within(self, other: Self) -> Self {
        self.without(self.without(other))
    }

    pub fn ids(self) -> impl Iterator<Item = usize> {
        (1..=LAST_VLAN).filter(move |id| self.0[id / 64] >> (id % 64) & 1 == 1)
    }

    /// Each run of VLANs, such as `10` and `20-29`. Devices write a run of two as two.
    pub fn runs(self) -> Vec<String> {
        let ids: Vec<_> = self.ids().collect();
        let run = |run: &[usize]| match run {
            [first, _, .., last] => vec![format!("{first}-{last}")],
            short => short.iter().map(usize::to_string).collect(),
        };
        ids.chunk_by(|one, next| one + 1 == *next).flat_map(run).collect()
    }
}

/// A line that sets or edits a list of VLANs, such as `switchport trunk allowed vlan add 30`.
pub struct MemberLine {
    pub key: String,
    verb: Verb,
    vlans: Vlans,
}

enum Verb {
    Set,
    Add,
    Remove,
}

impl MemberLine {
    pub fn parse(parent: &str, line: &str, rules: &Rules) -> Option<Self> {
        let found = rules.members.find(parent, line)?;
        let key = found.key();
        let words: Vec<_> = found.rest.collect();
        let listed = |from: usize| Vlans::parse(&words[from..].concat());
        let (verb, vlans) = match *words.first()? {
            "all" => (Verb::Set, Vlans::all()),
            "none" => (Verb::Set, Vlans::NONE),
            "except" => (Verb::Set, Vlans::all().without(listed(1)?)),
            word if abbreviates(word, "add", 2) => (Verb::Add, listed(1)?),
            word if abbreviates(word, "remove", 1) => (Verb::Remove, listed(1)?),
            _ => (Verb::Set, listed(0)?),
        };
        Some(Self { key, verb, vlans })
    }

    pub fn apply(&self, old: Vlans) -> Vlans {
        match self.verb {
            Verb::Set => self.vlans,
            Verb::Add => old.with(self.vlans),
            Verb::Remove => old.without(self.vlans),
        }
    }

    /// What a shown line allows. Without one, all are allowed.
    pub fn allowed(parent: &str, line: Option<&str>, rules: &Rules) -> Vlans {
        let line = line.and_then(|line| Self::parse(parent, line, rules));
        line.map_or_else(Vlans::all, |line| line.apply(Vlans::all()))
    }

    /// The line that a device shows for these VLANs, if it shows one.
    pub fn shown(key: &str, vlans: Vlans) -> Option<String> {
        if vlans == Vlans::NONE {
            return Some(format!("{key} none"));
        }
        (vlans != Vlans::all()).then(|| format!("{key} {}", vlans.runs().join(",")))
    }
}

/// A line for each thing that this one stands for. `None` if it stands for one.
pub fn unfold(parent: &str, line: &str, rules: &Rules) -> Option<Vec<String>> {
    if let Some(found) = rules.folded.find(parent, line) {
        let list: String = found.rest.clone().collect();
        if is_number(&list) {
            return None;
        }
        let vlans = Vlans::parse(&list)?;
        return Some(vlans.ids().map(|id| format!("{} {id}", found.key())).collect());
    }
    if let Some((key, first, last)) = span(parent, line, rules) {
        return Some((first..=last).map(|number| format!("{key} {number}")).collect());
    }
    let found = rules.word_lists.find(parent, line)?;
    let lines: Vec<_> = found.rest.clone().map(|word| format!("{} {word}", found.key())).collect();
    (lines.len() > 1).then_some(lines)
}

/// `line vty 0 4` as its command and its first and last numbers.
pub fn span(parent: &str, line: &str, rules: &Rules) -> Option<(String, usize, usize)> {
    let mut found = rules.spans.find(parent, line)?;
    let first: usize = found.rest.next()?.parse().ok()?;
    let last = found.rest.next().map_or(Some(first), |last| last.parse().ok())?;
    (last.checked_sub(first)? < LONGEST_RANGE).then(|| (found.key(), first, last))
}

/// As [`unfold`], for what a person typed: that may also be `interface range Gi0/1 - 4, Gi0/9`.
pub fn unfold_typed(parent: &str, line: &str, rules: &Rules) -> Vec<String> {
    unfold(parent, line, rules).or_else(|| ports(line, rules)).unwrap_or_else(|| vec![line.to_owned()])
}

fn ports(line: &str, rules: &Rules) -> Option<Vec<String>> {
    let mut words = line.split_ascii_whitespace().peekable();
    words.next().filter(|word| abbreviates(word, "interface", 3) && !rules.interfaces.is_empty())?;
    let is_range = words.next_if(|word| abbreviates(word, "range", 1)).is_some();
    let (mut lines, mut stem) = (Vec::new(), "");
    let list: String = words.collect();
    for part in list.split(',') {
        let range = part.rsplit_once('-').filter(|(_, last)| is_number(last));
        let (port, last) = range.map_or((part, None), |(port, last)| (port, Some(last)));
        let (own_stem, first) = port.split_at(port.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        if !own_stem.is_empty() {
            stem = own_stem;
        }
        let (first, last): (usize, usize) = (first.parse().ok()?, last.unwrap_or(first).parse().ok()?);
        if last.checked_sub(first)?.saturating_add(lines.len()) >= LONGEST_RANGE {
            return None;
        }
        lines.extend((first..=last).map(|number| format!("interface {stem}{number}")));
    }
    (is_range || lines.len() > 1).then_some(lines)
}
