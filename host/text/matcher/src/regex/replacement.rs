//! The second argument of Python's `re.sub`, with its `\1`, `\g<name>` and `\n`.

use fancy_regex::Captures;
use proxyhost_types::{Error, Result};

use super::Search;

/// What takes the place of each match of one [`Search`].
#[derive(Debug)]
pub struct Replacement(Vec<Piece>);

#[derive(Debug)]
enum Piece {
    Text(String),
    Group(usize),
}

impl Replacement {
    /// As in Python, a faulty template is an error even if nothing will match.
    pub fn new(template: &str, search: &Search) -> Result<Self> {
        let mut replacement = Self(Vec::new());
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('\\') {
            replacement.push_text(before);
            rest = replacement.push_escape(after, search)?;
        }
        replacement.push_text(rest);
        Ok(replacement)
    }

    /// The pieces of text for one match. A group that took no part in the match is empty.
    pub(super) fn expand<'a>(&'a self, groups: &'a Captures<str>) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str(),
            Piece::Group(index) => groups.get(*index).map_or("", |group| group.as_str()),
        })
    }

    /// Adds the escape that `text` starts with, after its backslash. Returns what follows the escape.
    fn push_escape<'a>(&mut self, text: &'a str, search: &Search) -> Result<&'a str> {
        if let Some(named) = text.strip_prefix("g<") {
            let Some((name, rest)) = named.split_once('>') else {
                return Err(Error::invocation("missing >, unterminated name"));
            };
            self.push_group(name, search)?;
            return Ok(rest);
        }
        // A leading zero or three octal digits make a character. Other digits, two at most, make a group's number.
        let octal_digits = text.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        if octal_digits == 3 || text.starts_with('0') {
            let (digits, rest) = text.split_at(octal_digits);
            let code = u8::from_str_radix(digits, 8).map_err(|_| {
                Error::invocation(format!("octal escape value \\{digits} outside of range 0-0o377"))
            })?;
            self.push_char(code.into());
            return Ok(rest);
        }
        let decimal_digits = text.bytes().take(2).take_while(u8::is_ascii_digit).count();
        if decimal_digits > 0 {
            let (number, rest) = text.split_at(decimal_digits);
            self.push_group(number, search)?;
            return Ok(rest);
        }
        let mut chars = text.chars();
        match chars.next() {
            Some('a') => self.push_char('\x07'),
            Some('b') => self.push_char('\x08'),
            Some('f') => self.push_char('\x0c'),
            Some('n') => self.push_char('\n'),
            Some('r') => self.push_char('\r'),
            Some('t') => self.push_char('\t'),
            Some('v') => self.push_char('\x0b'),
            Some('\\') => self.push_char('\\'),
            Some(letter) if letter.is_ascii_alphabetic() => {
                return Err(Error::invocation(format!("bad escape \\{letter}")));
            }
            Some(other) => self.push_text(&format!("\\{other}")),
            None => return Err(Error::invocation("bad escape \\")),
        }
        Ok(chars.as_str())
    }

    /// `name` may also be the group's number.
    fn push_group(&mut self, name: &str, search: &Search) -> Result<()> {
        let engine = search.engine();
        let index = match name.parse() {
            Ok(number) => Some(number),
            Err(_) => engine.capture_names().position(|known| known == Some(name)),
        };
        match index {
            Some(index) if index < engine.captures_len() => self.0.push(Piece::Group(index)),
            _ => return Err(Error::invocation(format!("invalid group reference {name}"))),
        }
        Ok(())
    }

    fn push_char(&mut self, c: char) {
        self.push_text(c.encode_utf8(&mut [0; 4]));
    }

    fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Piece::Text(text.to_owned())),
        }
    }
}
