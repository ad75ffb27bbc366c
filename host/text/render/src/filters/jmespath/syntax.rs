//! Reads a JMESPath expression, by the binding powers of its specification.

use proxyhost_format::json;
use proxyhost_types::Value;

use crate::fault::{Fault, Outcome, bail};
use crate::python::budget::descend;

/// This bounds the depth of the tree too, which a long chain of steps adds to.
const MAX_BYTES: usize = 8192;

/// The longer symbols come first. Each has the power with which it binds to what is on its left.
const SYMBOLS: [(&str, u8); 24] = [
    ("[]", 9),
    ("[?", 21),
    ("||", 2),
    ("&&", 3),
    ("==", 5),
    ("!=", 5),
    ("<=", 5),
    (">=", 5),
    ("<", 5),
    (">", 5),
    ("|", 1),
    ("*", 20),
    (".", 40),
    ("!", 45),
    ("{", 50),
    ("[", 55),
    ("(", 60),
    ("]", 0),
    ("}", 0),
    (")", 0),
    (",", 0),
    (":", 0),
    ("@", 0),
    ("&", 0),
];
/// A symbol with less power than this ends a projection.
const PROJECTION_STOP: u8 = 10;

pub enum Node {
    Current,
    Literal(Value),
    Field(String),
    Index(i128),
    Slice([Option<i128>; 3]),
    /// The values of a mapping.
    Values,
    Flatten,
    /// The items of a list for which this is true.
    Filter(Box<Node>),
    /// This, for each item of a list.
    Each(Box<Node>),
    /// The second, on the result of the first.
    Then(Box<[Node; 2]>),
    /// `||`, `&&` or a comparison.
    Binary(&'static str, Box<[Node; 2]>),
    Not(Box<Node>),
    List(Vec<Node>),
    Mapping(Vec<(String, Node)>),
    Function(String, Vec<Node>),
    /// `&expression`.
    Reference(Box<Node>),
}

impl Node {
    fn then(self, next: Self) -> Self {
        Self::Then(Box::new([self, next]))
    }
}

pub fn parse(expression: &str) -> Outcome<Node> {
    if expression.len() > MAX_BYTES {
        bail!("a JMESPath expression may have {MAX_BYTES} bytes at most");
    }
    let mut parser = Parser { whole: expression, rest: expression.trim_start(), depth: 0 };
    let node = parser.expression(0)?;
    if parser.rest.is_empty() { Ok(node) } else { Err(parser.expected("its end")) }
}

struct Parser<'a> {
    whole: &'a str,
    /// It never starts with a space.
    rest: &'a str,
    depth: usize,
}

fn power(symbol: &str) -> u8 {
    SYMBOLS.iter().find(|(known, _)| *known == symbol).map_or(0, |(_, power)| *power)
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Fault {
        let column = self.whole.chars().count() - self.rest.chars().count();
        Fault::other(format_args!("Invalid jmespath expression: expected {what} at column {column}"))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    /// The symbol that comes next, or an empty text.
    fn peek(&self) -> &'static str {
        SYMBOLS.iter().map(|(symbol, _)| *symbol).find(|symbol| self.rest.starts_with(symbol)).unwrap_or("")
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let is_next = self.peek() == symbol;
        if is_next {
            self.take(symbol.len());
        }
        is_next
    }

    fn require(&mut self, symbol: &str) -> Outcome<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    /// What stands between two `mark`s, with its escapes as they are.
    fn between(&mut self, mark: char) -> Outcome<&'a str> {
        let mut chars = self.rest.char_indices().skip(1);
        while let Some((at, c)) = chars.next() {
            if c == mark {
                return Ok(&self.take(at + 1)[1..at]);
            }
            if c == '\\' {
                chars.next();
            }
        }
        Err(self.expected(&format!("text with a closing {mark}")))
    }

    fn unquoted(&self, text: &str) -> Outcome<Value> {
        json::load(&format!("\"{text}\"")).map_err(|_| self.expected("valid JSON to end"))
    }

    fn name(&mut self) -> Outcome<String> {
        if self.rest.starts_with('"') {
            let text = self.between('"')?;
            return Ok(self.unquoted(text)?.to_string());
        }
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.expected("a name"));
        }
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        Ok(self.take(end.unwrap_or(self.rest.len())).to_owned())
    }

    fn number(&mut self) -> Option<i128> {
        let digits = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let length = self.rest.len() - digits.trim_start_matches(|c: char| c.is_ascii_digit()).len();
        let number: i64 = self.rest[..length].parse().ok()?;
        self.take(length);
        Some(number.into())
    }

    fn expression(&mut self, least: u8) -> Outcome<Node> {
        self.depth = descend(self.depth).map_err(|_| self.expected("less nesting"))?;
        let mut node = self.operand()?;
        while power(self.peek()) > least {
            node = self.extend(node)?;
        }
        self.depth -= 1;
        Ok(node)
    }

    fn operand(&mut self) -> Outcome<Node> {
        if self.rest.starts_with('\'') {
            return Ok(Node::Literal(self.between('\'')?.replace("\\'", "'").into()));
        }
        if self.rest.starts_with('`') {
            let text = self.between('`')?.replace("\\`", "`");
            // Python's library still reads `eth0` as `"eth0"`, and many templates count on that.
            return json::load(&text).or_else(|_| self.unquoted(text.trim_start())).map(Node::Literal);
        }
        match self.peek() {
            "" => return self.field_or_function(),
            "[]" | "[?" => return self.extend(Node::Current),
            "]" | "}" | ")" | "," | ":" | "." | "|" => return Err(self.expected("an expression")),
            _ => {}
        }
        match self.take(self.peek().len()) {
            "@" => Ok(Node::Current),
            "*" => Ok(Node::Values.then(self.projection(power("*"))?)),
            "!" => Ok(Node::Not(self.expression(power("!"))?.into())),
            "&" => Ok(Node::Reference(self.expression(0)?.into())),
            "{" => self.mapping(),
            "[" => match self.subscript()? {
                Some(node) => Ok(node),
                None => self.several("]").map(Node::List),
            },
            "(" => {
                let inner = self.expression(0)?;
                self.require(")").map(|()| inner)
            }
            _ => Err(self.expected("an expression")),
        }
    }

    fn field_or_function(&mut self) -> Outcome<Node> {
        let is_quoted = self.rest.starts_with('"');
        let name = self.name()?;
        if is_quoted || !self.eat("(") {
            return Ok(Node::Field(name));
        }
        let arguments = if self.eat(")") { Vec::new() } else { self.several(")")? };
        Ok(Node::Function(name, arguments))
    }

    /// Reads the symbol that follows `left`, and all that belongs to the symbol.
    fn extend(&mut self, left: Node) -> Outcome<Node> {
        let symbol = self.peek();
        if matches!(symbol, "*" | "!" | "{" | "(") {
            return Err(self.expected("an operator"));
        }
        self.take(symbol.len());
        let next = match symbol {
            "." if self.eat("*") => Node::Values.then(self.projection(power("."))?),
            "." => self.after_dot(power("."))?,
            "|" => self.expression(power("|"))?,
            "[" => self.subscript()?.ok_or_else(|| self.expected("a number, ':' or '*'"))?,
            "[]" => Node::Flatten.then(self.projection(power("[]"))?),
            "[?" => {
                let condition = self.expression(0)?;
                self.require("]")?;
                Node::Filter(condition.into()).then(self.projection(power("[?"))?)
            }
            _ => return Ok(Node::Binary(symbol, Box::new([left, self.expression(power(symbol))?]))),
        };
        Ok(left.then(next))
    }

    /// After a `[`: an index, a slice or `*`. `None` if it is none of these.
    fn subscript(&mut self) -> Outcome<Option<Node>> {
        if self.rest.strip_prefix('*').is_some_and(|rest| rest.trim_start().starts_with(']')) {
            self.require("*")?;
            self.require("]")?;
            return self.projection(power("*")).map(Some);
        }
        let start = self.number();
        if !self.eat(":") {
            let Some(index) = start else { return Ok(None) };
            return self.require("]").map(|()| Some(Node::Index(index)));
        }
        let stop = self.number();
        let step = if self.eat(":") { self.number() } else { None };
        self.require("]")?;
        Ok(Some(Node::Slice([start, stop, step]).then(self.projection(power("*"))?)))
    }

    /// What is done to each item.
    fn projection(&mut self, least: u8) -> Outcome<Node> {
        let inner = match self.peek() {
            symbol if power(symbol) < PROJECTION_STOP => Node::Current,
            "[" | "[?" => self.expression(least)?,
            _ => {
                self.require(".")?;
                self.after_dot(least)?
            }
        };
        Ok(Node::Each(inner.into()))
    }

    fn after_dot(&mut self, least: u8) -> Outcome<Node> {
        if self.eat("[") {
            return self.several("]").map(Node::List);
        }
        if self.eat("{") {
            return self.mapping();
        }
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '"' | '*')) {
            return Err(self.expected("a name, '*', '[' or '{'"));
        }
        self.expression(least)
    }

    fn several(&mut self, close: &str) -> Outcome<Vec<Node>> {
        let mut nodes = vec![self.expression(0)?];
        while self.eat(",") {
            nodes.push(self.expression(0)?);
        }
        self.require(close).map(|()| nodes)
    }

    fn mapping(&mut self) -> Outcome<Node> {
        let mut entries = Vec::new();
        loop {
            let key = self.name()?;
            self.require(":")?;
            entries.push((key, self.expression(0)?));
            if !self.eat(",") {
                return self.require("}").map(|()| Node::Mapping(entries));
            }
        }
    }
}
