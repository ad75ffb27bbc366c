//! Finds the names that a glob stands for. Thousands of globs do not each try thousands of names.

use indexmap::IndexSet;
use proxyhost_matcher::Glob;

/// Making the index costs about as much as trying every name this often.
const SCANS_BEFORE_INDEX: usize = 256;
/// Only this much of each tail is compared, which bounds the cost of sorting long names that repeat themselves.
const TAIL_BYTES: usize = 32;

pub struct Names<'a> {
    names: IndexSet<&'a str>,
    scans: usize,
    /// Each tail of each name, as the name's number and an offset, in the order of their text.
    tails: Vec<(u32, u32)>,
}

impl<'a> FromIterator<&'a str> for Names<'a> {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        Self { names: names.into_iter().collect(), scans: 0, tails: Vec::new() }
    }
}

impl<'a> Names<'a> {
    /// In no particular order.
    pub fn matching(&mut self, pattern: &str) -> Vec<&'a str> {
        let glob = Glob::new(pattern);
        if glob.is_literal() {
            return self.names.get(pattern).copied().into_iter().collect();
        }
        let mut found = self.candidates(pattern);
        found.retain(|name| glob.matches(name));
        found
    }

    /// The names that hold the rarest piece of the pattern's plain text.
    fn candidates(&mut self, pattern: &str) -> Vec<&'a str> {
        self.scans += 1;
        if self.scans == SCANS_BEFORE_INDEX {
            self.index();
        }
        let pieces = plain_parts(pattern).flat_map(|part| part.as_bytes().chunks(TAIL_BYTES));
        match pieces.map(|piece| self.tails_starting_with(piece)).min_by_key(|tails| tails.len()) {
            Some(tails) if !self.tails.is_empty() => {
                let numbers: IndexSet<_> = tails.iter().map(|(number, _)| *number as usize).collect();
                numbers.into_iter().map(|number| self.names[number]).collect()
            }
            _ => self.names.iter().copied().collect(),
        }
    }

    fn index(&mut self) {
        let mut tails = Vec::new();
        for (name, number) in self.names.iter().zip(0..) {
            tails.extend((0..).take(name.len()).map(|offset| (number, offset)));
        }
        tails.sort_unstable_by_key(|tail| self.text(*tail));
        self.tails = tails;
    }

    fn text(&self, (number, offset): (u32, u32)) -> &'a [u8] {
        let tail = &self.names[number as usize].as_bytes()[offset as usize..];
        &tail[..tail.len().min(TAIL_BYTES)]
    }

    fn tails_starting_with(&self, piece: &[u8]) -> &[(u32, u32)] {
        let rest = &self.tails[self.tails.partition_point(|tail| self.text(*tail) < piece)..];
        &rest[..rest.partition_point(|tail| self.text(*tail).starts_with(piece))]
    }
}

/// Stretches of a glob that every match holds as they are. All that may be part of a class is left out.
fn plain_parts(pattern: &str) -> impl Iterator<Item = &str> {
    let (before, rest) = pattern.split_once('[').unwrap_or((pattern, ""));
    let after = rest.rsplit_once(']').map_or(rest, |(_, after)| after);
    before.split(['*', '?']).chain(after.split(['*', '?']))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_index_finds_what_trying_every_name_finds() {
        let mut random = StdRng::seed_from_u64(3);
        let mut text = |pieces: &[&str]| -> String {
            (0..random.random_range(0..6)).filter_map(|_| pieces.choose(&mut random).copied()).collect()
        };
        let long = "a".repeat(TAIL_BYTES + 1);
        let all: Vec<_> = (0..200).map(|_| text(&["a", "b", "é", "[", "]", &long])).collect();
        let mut names: Names = all.iter().map(String::as_str).collect();
        for _ in 0..4 * SCANS_BEFORE_INDEX {
            let pattern = text(&["a", "b", "é", "[", "]", "*", "*", "?", "[!a]", &long]);
            let glob = Glob::new(&pattern);
            let expected: IndexSet<_> =
                all.iter().map(String::as_str).filter(|name| glob.matches(name)).collect();
            assert_eq!(IndexSet::<_>::from_iter(names.matching(&pattern)), expected, "{pattern}");
        }
        assert!(!names.tails.is_empty());
    }

    #[test]
    fn a_glob_for_each_name_tries_few_names() {
        let all: Vec<_> = (0..2000).map(|number| format!("port-{number}-up")).collect();
        let mut names: Names = all.iter().map(String::as_str).collect();
        let tried: usize = (0..2000).map(|number| names.candidates(&format!("*-{number}-*")).len()).sum();
        assert!(tried <= SCANS_BEFORE_INDEX * all.len() + all.len());
    }
}
