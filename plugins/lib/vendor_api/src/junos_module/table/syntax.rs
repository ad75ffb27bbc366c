//! Reads XPath 1.0, less variables, namespaces and the axes `following` and `preceding`.

use proxyhost_sdk::prelude::*;

/// With this many tokens at most, neither reading nor evaluating can run out of stack.
const MAX_TOKENS: usize = 200;
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 7] =
    [&["or"], &["and"], &["=", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "div", "mod"], &["|"]];
const MAX_NESTING: usize = 12;

pub enum Expression {
    Text(String),
    Number(f64),
    Root,
    Here,
    Filter(Box<Expression>, Vec<Expression>),
    Path(Box<Expression>, Vec<Step>),
    Operation(&'static str, Box<Expression>, Box<Expression>),
    Call(String, Vec<Expression>),
}

pub struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    FollowingSibling,
    Itself,
    Parent,
    PrecedingSibling,
}

pub enum Test {
    Name(String),
    Any,
    Text,
    Node,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = tokens(text).and_then(|tokens| {
            let mut parser = Parser { tokens: &tokens, depth: 0 };
            parser.expression().filter(|_| parser.tokens.is_empty())
        });
        parsed.ok_or_else(|| Error::invocation(format!("{text:?} is not XPath that can be evaluated")))
    }
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn tokens(text: &str) -> Option<Vec<&str>> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        let length = match first {
            '"' | '\'' => rest[1..].find(first)? + 2,
            '0'..='9' => run(|c| c.is_ascii_digit() || c == '.'),
            _ if starts_name(first) => run(|c| c.is_alphanumeric() || "-_.".contains(c)),
            _ if ["//", "..", "::", "!=", "<=", ">="].iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    (tokens.len() <= MAX_TOKENS).then_some(tokens)
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(ahead).copied().unwrap_or_default()
    }

    fn next(&mut self) -> Option<&'a str> {
        self.tokens.split_off_first().copied()
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek(0) == token && self.next().is_some()
    }

    fn expression(&mut self) -> Option<Expression> {
        if self.depth == MAX_NESTING {
            return None;
        }
        self.depth += 1;
        let expression = self.operation(0);
        self.depth -= 1;
        expression
    }

    /// An expression, and the token that must close it.
    fn enclosed(&mut self, closing: &str) -> Option<Expression> {
        self.expression().filter(|_| self.accept(closing))
    }

    fn operation(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.path() };
        let mut left = self.operation(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.accept(operator)) {
            left = Expression::Operation(operator, left.into(), self.operation(level + 1)?.into());
        }
        Some(left)
    }

    fn path(&mut self) -> Option<Expression> {
        let token = self.peek(0);
        let is_call =
            token.starts_with(starts_name) && self.peek(1) == "(" && !matches!(token, "text" | "node");
        let mut steps = Vec::new();
        let start = if token.starts_with('/') {
            Expression::Root
        } else if is_call || token.starts_with(|c: char| c.is_ascii_digit() || "\"'(-".contains(c)) {
            let (primary, predicates) = (self.primary()?, self.predicates()?);
            if predicates.is_empty() { primary } else { Expression::Filter(primary.into(), predicates) }
        } else {
            steps.push(self.step()?);
            Expression::Here
        };
        while self.peek(0).starts_with('/') {
            if self.next()? == "//" {
                steps.push(Step { axis: Axis::DescendantOrSelf, test: Test::Node, predicates: Vec::new() });
            }
            steps.push(self.step()?);
        }
        Some(if steps.is_empty() { start } else { Expression::Path(start.into(), steps) })
    }

    fn primary(&mut self) -> Option<Expression> {
        let token = self.next()?;
        match token.chars().next()? {
            '(' => self.enclosed(")"),
            '"' | '\'' => Some(Expression::Text(token[1..token.len() - 1].to_owned())),
            '-' => Some(Expression::Number(-self.next()?.parse::<f64>().ok()?)),
            '0'..='9' => token.parse().ok().map(Expression::Number),
            _ => {
                self.next();
                let mut arguments = Vec::new();
                while !self.accept(")") {
                    if !arguments.is_empty() && !self.accept(",") {
                        return None;
                    }
                    arguments.push(self.expression()?);
                }
                Some(Expression::Call(token.to_owned(), arguments))
            }
        }
    }

    fn predicates(&mut self) -> Option<Vec<Expression>> {
        let mut predicates = Vec::new();
        while self.accept("[") {
            predicates.push(self.enclosed("]")?);
        }
        Some(predicates)
    }

    fn step(&mut self) -> Option<Step> {
        let (axis, test) = if self.accept(".") {
            (Axis::Itself, Test::Node)
        } else if self.accept("..") {
            (Axis::Parent, Test::Node)
        } else {
            (self.axis()?, self.test()?)
        };
        Some(Step { axis, test, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Option<Axis> {
        if self.accept("@") {
            return Some(Axis::Attribute);
        }
        if self.peek(1) != "::" {
            return Some(Axis::Child);
        }
        let name = self.next()?;
        self.next();
        Some(match name {
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "attribute" => Axis::Attribute,
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following-sibling" => Axis::FollowingSibling,
            "parent" => Axis::Parent,
            "preceding-sibling" => Axis::PrecedingSibling,
            "self" => Axis::Itself,
            _ => return None,
        })
    }

    fn test(&mut self) -> Option<Test> {
        match self.next()? {
            "*" => Some(Test::Any),
            "text" if self.accept("(") => self.accept(")").then_some(Test::Text),
            "node" if self.accept("(") => self.accept(")").then_some(Test::Node),
            name if name.starts_with(starts_name) => Some(Test::Name(name.to_owned())),
            _ => None,
        }
    }
}
