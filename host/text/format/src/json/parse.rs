//! A JSON parser that keeps each value's line and spelling, which an inventory needs and serde drops.

use std::rc::Rc;

use proxyhost_types::Value;

use crate::node::{Error, Kind, Node, Place};

pub fn parse(text: &str, max_depth: usize) -> Result<Rc<Node>, Error> {
    let mut parser = Parser { rest: text, place: Place::START };
    let root = parser.node(max_depth)?;
    parser.skip_space();
    if parser.rest.is_empty() { Ok(root) } else { Err(parser.place.error("extra data after the JSON value")) }
}

struct Parser<'a> {
    rest: &'a str,
    place: Place,
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        for c in taken.chars() {
            self.place.line += usize::from(c == '\n');
            self.place.column = if c == '\n' { 1 } else { self.place.column + 1 };
        }
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn skip_space(&mut self) {
        self.take_while(|c| matches!(c, ' ' | '\t' | '\n' | '\r'));
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    fn expect(&mut self, token: &str, otherwise: &str) -> Result<(), Error> {
        self.skip_space();
        if self.eat(token) { Ok(()) } else { Err(self.place.error(format!("expected {otherwise}"))) }
    }

    fn node(&mut self, depth_left: usize) -> Result<Rc<Node>, Error> {
        self.skip_space();
        let place = self.place;
        let inner = || depth_left.checked_sub(1).ok_or_else(|| place.error("nested too deeply"));
        let kind = if self.eat("\"") {
            Kind::Text(self.string()?)
        } else if self.eat("[") {
            let depth_left = inner()?;
            Kind::List(self.members("]", |parser| parser.node(depth_left))?)
        } else if self.eat("{") {
            let depth_left = inner()?;
            Kind::Map(self.members("}", |parser| Ok((parser.key()?, parser.node(depth_left)?)))?)
        } else if self.rest.is_empty() {
            return Err(place.error("expected a value, but the text ends"));
        } else if self.rest.starts_with(['/', '#']) {
            return Err(place.error("JSON has no comments"));
        } else {
            let word = self.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
            let value =
                literal(word).ok_or_else(|| place.error("expected a value; text needs double quotes"))?;
            Kind::Literal(word.to_owned(), value)
        };
        Ok(Node::new(place, kind))
    }

    fn key(&mut self) -> Result<Rc<Node>, Error> {
        let place = self.place;
        self.expect("\"", "a name in double quotes; JSON has no comments")?;
        let kind = Kind::Text(self.string()?);
        self.expect(":", "':'")?;
        Ok(Node::new(place, kind))
    }

    fn members<T>(
        &mut self,
        close: &str,
        member: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut members = Vec::new();
        loop {
            self.skip_space();
            if self.eat(close) {
                return Ok(members);
            }
            if !members.is_empty() {
                let comma = self.place;
                self.expect(",", if close == "]" { "',' or ']'" } else { "',' or '}'" })?;
                self.skip_space();
                if self.rest.starts_with(close) {
                    return Err(comma.error("JSON allows no comma after the last member"));
                }
            }
            members.push(member(self)?);
        }
    }

    fn string(&mut self) -> Result<String, Error> {
        let mut text = String::new();
        loop {
            text += self.take_while(|c| c >= ' ' && c != '"' && c != '\\');
            let place = self.place;
            if self.eat("\"") {
                return Ok(text);
            } else if !self.eat("\\") {
                return Err(place.error("the string is not closed, or holds a control character"));
            }
            text.push(self.escape().ok_or_else(|| place.error("invalid escape; write a backslash as \\\\"))?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        if self.eat("u") {
            let first = self.unit()?;
            let second =
                if (0xd800..0xdc00).contains(&first) && self.eat("\\u") { self.unit() } else { None };
            return char::decode_utf16([first].into_iter().chain(second)).next()?.ok();
        }
        let index = "\"\\/bfnrt".find(self.rest.chars().next()?)?;
        self.take(1);
        "\"\\/\x08\x0c\n\r\t".chars().nth(index)
    }

    fn unit(&mut self) -> Option<u16> {
        self.rest.get(..4).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        u16::from_str_radix(self.take(4), 16).ok()
    }
}

fn literal(word: &str) -> Option<Value> {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let whole = unsigned.bytes().take_while(u8::is_ascii_digit).count();
    let bare_point =
        word.split_once('.').is_some_and(|(_, after)| !after.starts_with(|c: char| c.is_ascii_digit()));
    match word {
        "null" => Some(Value::Nil),
        "true" | "false" => Some(Value::Bool(word == "true")),
        "NaN" | "Infinity" | "-Infinity" => word.parse().ok().map(Value::Float),
        _ if whole == 0 || (whole > 1 && unsigned.starts_with('0')) || bare_point => None,
        _ => word.parse().map(Value::Int).or_else(|_| word.parse().map(Value::Float)).ok(),
    }
}
