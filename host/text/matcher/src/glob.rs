//! Python's `fnmatch`, case-sensitive.

use crate::clue::EDGE;

/// Whether `text` matches a shell pattern: `*`, `?`, `[a-z]` and `[!a-z]`. A backslash is an ordinary character.
pub fn glob(pattern: &str, text: &str) -> bool {
    Glob::new(pattern).matches(text)
}

/// A pattern for [`glob`], parsed once.
#[derive(Debug)]
pub struct Glob(Vec<Token>);

#[derive(Debug, PartialEq)]
enum Token {
    Star,
    Any,
    Char(char),
    Class { negated: bool, ranges: Vec<(char, char)> },
}

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let chars: Vec<char> = pattern.chars().collect();
        // Known beforehand, so that a run of unclosed brackets is not searched again and again.
        let last_close = chars.iter().rposition(|c| *c == ']').unwrap_or(0);
        let mut tokens = Vec::new();
        let mut at = 0;
        while let Some(&c) = chars.get(at) {
            at += 1;
            tokens.push(match c {
                '*' if tokens.last() == Some(&Token::Star) => continue,
                '*' => Token::Star,
                '?' => Token::Any,
                '[' if at < last_close => class(&chars[at..]).map_or(Token::Char(c), |(token, length)| {
                    at += length;
                    token
                }),
                _ => Token::Char(c),
            });
        }
        Self(tokens)
    }

    /// Whether the pattern matches only itself.
    pub fn is_literal(&self) -> bool {
        self.0.iter().all(|token| matches!(token, Token::Char(_)))
    }

    /// The plain texts between its wildcards, which every match has in it.
    pub(crate) fn pieces(&self) -> Vec<String> {
        let (mut pieces, mut piece) = (Vec::new(), String::from(EDGE));
        for token in &self.0 {
            match token {
                Token::Char(c) => piece.push(*c),
                _ => pieces.push(std::mem::take(&mut piece)),
            }
        }
        piece.push(EDGE);
        pieces.push(piece);
        pieces.retain(|piece| !piece.trim_matches(EDGE).is_empty());
        pieces
    }

    /// Only the latest star is ever retried, so the time is at most the product of the two lengths.
    pub fn matches(&self, text: &str) -> bool {
        let (mut tokens, mut rest) = (self.0.as_slice(), text.chars());
        let mut retry = None;
        loop {
            match tokens {
                [Token::Star] => return true,
                [Token::Star, after @ ..] => {
                    tokens = after;
                    retry = Some((after, rest.clone()));
                    continue;
                }
                [token, after @ ..] if rest.next().is_some_and(|c| token.accepts(c)) => {
                    tokens = after;
                    continue;
                }
                [] if rest.as_str().is_empty() => return true,
                _ => {}
            }
            let Some((after, from)) = &mut retry else { return false };
            if from.next().is_none() {
                return false;
            }
            (tokens, rest) = (after, from.clone());
        }
    }
}

impl Token {
    fn accepts(&self, c: char) -> bool {
        match self {
            Self::Star | Self::Any => true,
            Self::Char(wanted) => *wanted == c,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&c)) != *negated
            }
        }
    }
}

/// The class that follows a `[`, and how many characters it takes. A `]` in first place is a member.
fn class(chars: &[char]) -> Option<(Token, usize)> {
    let negated = chars.first() == Some(&'!');
    let start = usize::from(negated);
    let end = start + 1 + chars.get(start + 1..)?.iter().position(|c| *c == ']')?;
    let mut members = &chars[start..end];
    let mut ranges = Vec::new();
    loop {
        members = match members {
            [low, '-', high, rest @ ..] => {
                ranges.push((*low, *high));
                rest
            }
            [one, rest @ ..] => {
                ranges.push((*one, *one));
                rest
            }
            [] => return Some((Token::Class { negated, ranges }, end + 1)),
        };
    }
}
