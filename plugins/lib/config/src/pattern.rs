//! Patterns for the start of a config line, word by word. docs/drivers/changes.md describes their syntax.

use std::collections::BTreeMap;
use std::str::SplitAsciiWhitespace;

use crate::words::{abbreviates, is_address, is_number};

#[derive(Debug)]
enum Word {
    /// `a|b`, where each may end in `*`.
    OneOf(Vec<String>),
    /// `*`
    Any,
    /// `N`
    Number,
    /// `IP`
    Address,
    /// `_` alone or before any of those: the word is a value, and no part of the key.
    Value(Box<Word>),
    /// `...`: any number of values.
    Values,
    /// `$`
    End,
}

#[derive(Debug)]
enum Place {
    Anywhere,
    Top,
    Under(Vec<Word>),
}

#[derive(Debug)]
struct Pattern {
    rank: usize,
    place: Place,
    words: Vec<Word>,
}

/// A list of patterns, of which the first that matches counts.
#[derive(Debug, Default)]
pub struct Patterns {
    by_first_word: BTreeMap<String, Vec<Pattern>>,
    others: Vec<Pattern>,
}

pub struct Match<'a> {
    /// The pattern's place in its list.
    pub rank: usize,
    /// The words that the pattern covers, less its values.
    pub words: Vec<&'a str>,
    /// The words after those.
    pub rest: SplitAsciiWhitespace<'a>,
}

impl Match<'_> {
    pub fn key(&self) -> String {
        self.words.join(" ")
    }
}

impl Word {
    fn new(word: &str) -> Self {
        match word {
            "*" | "" => Self::Any,
            "N" => Self::Number,
            "IP" => Self::Address,
            "..." => Self::Values,
            "$" => Self::End,
            _ => match word.strip_prefix('_') {
                Some(value) => Self::Value(Self::new(value).into()),
                None => Self::OneOf(word.split('|').map(str::to_owned).collect()),
            },
        }
    }

    fn fits(&self, word: &str) -> bool {
        match self {
            Self::OneOf(choices) => choices.iter().any(|choice| is_choice(choice, word)),
            Self::Number => is_number(word),
            Self::Address => is_address(word),
            Self::Value(value) => value.fits(word),
            Self::Any | Self::Values => true,
            Self::End => false,
        }
    }
}

fn compile(text: &str) -> Vec<Word> {
    text.split_ascii_whitespace().map(Word::new).collect()
}

/// The pattern with and without each of its `[optional words]`.
fn variants(text: &str) -> Vec<String> {
    let parts = text.split_once('[').and_then(|(head, rest)| Some((head, rest.split_once(']')?)));
    let Some((head, (optional, tail))) = parts else { return vec![text.to_owned()] };
    [variants(&format!("{head}{optional}{tail}")), variants(&format!("{head}{tail}"))].concat()
}

fn is_choice(choice: &str, word: &str) -> bool {
    let start = choice.strip_suffix('*').filter(|start| !start.ends_with('*'));
    start.map_or(choice == word, |start| word.starts_with(start))
}

/// Gives the rest of the line if the pattern matches, and pushes the covered words in reverse.
fn cover<'a>(
    pattern: &[Word],
    mut line: SplitAsciiWhitespace<'a>,
    covered: &mut Vec<&'a str>,
) -> Option<SplitAsciiWhitespace<'a>> {
    let Some((wanted, more)) = pattern.split_first() else { return Some(line) };
    if matches!(wanted, Word::Values) {
        loop {
            if let Some(rest) = cover(more, line.clone(), covered) {
                return Some(rest);
            }
            line.next()?;
        }
    }
    let Some(word) = line.next() else { return matches!(wanted, Word::End).then_some(line) };
    if !wanted.fits(word) {
        return None;
    }
    let rest = cover(more, line, covered)?;
    if !matches!(wanted, Word::Value(_)) {
        covered.push(word);
    }
    Some(rest)
}

impl Pattern {
    fn new(rank: usize, text: &str) -> Self {
        let (place, line) = match text.split_once("> ") {
            Some(("", line)) => (Place::Top, line),
            Some((parent, line)) => (Place::Under(compile(parent)), line),
            None => (Place::Anywhere, text),
        };
        Self { rank, place, words: compile(line) }
    }

    /// The line with the pattern's words in place of the short ones that begin them.
    fn completed(&self, line: &str, is_short: &impl Fn(&str) -> bool) -> String {
        let complete = |(at, word)| match self.words.get(at) {
            Some(Word::OneOf(choices)) if is_short(word) => {
                let whole =
                    choices.iter().find(|choice| abbreviates(word, choice, 1) && !choice.ends_with('*'));
                whole.map_or(word, String::as_str)
            }
            _ => word,
        };
        line.split_ascii_whitespace().enumerate().map(complete).collect::<Vec<_>>().join(" ")
    }

    fn find<'a>(&self, parent: &str, line: &'a str) -> Option<Match<'a>> {
        let mut words = Vec::new();
        let rest = cover(&self.words, line.split_ascii_whitespace(), &mut words)?;
        let is_in_place = match &self.place {
            Place::Anywhere => true,
            Place::Top => parent.is_empty(),
            Place::Under(section) => {
                cover(section, parent.split_ascii_whitespace(), &mut Vec::new()).is_some()
            }
        };
        words.reverse();
        is_in_place.then_some(Match { rank: self.rank, words, rest })
    }
}

impl Patterns {
    pub fn new(texts: &[String]) -> Self {
        let mut patterns = Self::default();
        for (rank, text) in texts.iter().enumerate() {
            variants(text).iter().for_each(|variant| patterns.add(rank, variant));
        }
        patterns
    }

    fn add(&mut self, rank: usize, text: &str) {
        let pattern = Pattern::new(rank, text);
        match pattern.words.first() {
            Some(Word::OneOf(choices)) if !choices.iter().any(|choice| choice.ends_with('*')) => {
                for choice in choices {
                    self.by_first_word.entry(choice.clone()).or_default().push(Pattern::new(rank, text));
                }
            }
            _ => self.others.push(pattern),
        }
    }

    /// `parent` is the line of the section around it, and empty at the top level.
    pub fn find<'a>(&self, parent: &str, line: &'a str) -> Option<Match<'a>> {
        let first_of = |patterns: &[Pattern]| patterns.iter().find_map(|pattern| pattern.find(parent, line));
        let named = self.by_first_word.get(line.split_ascii_whitespace().next()?);
        let named = named.and_then(|patterns| first_of(patterns));
        named.into_iter().chain(first_of(&self.others)).min_by_key(|found| found.rank)
    }

    /// The lines that a pattern matches and this one may be short for.
    pub fn completions(&self, parent: &str, line: &str, is_short: impl Fn(&str) -> bool) -> Vec<String> {
        let first = line.split_ascii_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let begun =
            self.by_first_word.range(first.clone()..).take_while(|(word, _)| word.starts_with(&first));
        let complete = |pattern: &Pattern| {
            Some(pattern.completed(line, &is_short)).filter(|whole| pattern.find(parent, whole).is_some())
        };
        begun.flat_map(|(_, patterns)| patterns).filter_map(complete).collect()
    }

    pub fn has(&self, parent: &str, line: &str) -> bool {
        self.find(parent, line).is_some()
    }

    pub fn key(&self, parent: &str, line: &str) -> Option<String> {
        self.find(parent, line).map(|found| found.key())
    }
}

/// Patterns that each lead to something.
#[derive(Debug)]
pub struct Table<T> {
    patterns: Patterns,
    values: Vec<T>,
}

impl<T> Table<T> {
    pub fn new(rows: Vec<(String, T)>) -> Self {
        let (texts, values): (Vec<_>, _) = rows.into_iter().unzip();
        Self { patterns: Patterns::new(&texts), values }
    }

    pub fn find<'a>(&self, parent: &str, line: &'a str) -> Option<(Match<'a>, &T)> {
        let found = self.patterns.find(parent, line)?;
        let value = self.values.get(found.rank)?;
        Some((found, value))
    }
}
