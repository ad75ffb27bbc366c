//! Compound targets: `G@os:eos and not ( L@a,b or spine* )`.

use std::collections::HashSet;
use std::iter::Peekable;

use proxyhost_types::{Error, Map, Result};

use crate::nodegroup::{self, Expander};
use crate::subdict::{Mode, Subdict};
use crate::{Glob, MAX_NESTING, Regex, Test, address};

/// With `exact_pillar`, `I@` and `J@` compare for equality.
pub fn parse(words: Vec<String>, nodegroups: &Map, exact_pillar: bool) -> Result<Test> {
    let mut expander = Expander::new(nodegroups);
    let mut expanded = Vec::new();

    for word in words {
        match nodegroup::reference(&word) {
            Some(name) => expanded.extend(expander.expand(name)?),
            None => expanded.push(word),
        }
    }
    let mut parser = Parser { words: expanded.into_iter().peekable(), exact_pillar };
    let test = parser.any(0)?;
    match parser.words.next() {
        None => Ok(test),
        Some(word) => Err(invalid(&format!("expected 'and' or 'or' before '{word}'"))),
    }
}

pub fn invalid(why: &str) -> Error {
    Error::invocation(format!("Invalid compound target: {why}"))
}

struct Parser {
    words: Peekable<std::vec::IntoIter<String>>,
    exact_pillar: bool,
}

impl Parser {
    fn eat(&mut self, word: &str) -> bool {
        self.words.next_if(|next| next == word).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Test> {
        let mut tests = vec![self.all(depth)?];
        while self.eat("or") {
            tests.push(self.all(depth)?);
        }
        Ok(any_of(tests))
    }

    fn all(&mut self, depth: usize) -> Result<Test> {
        let mut tests = Vec::new();
        loop {
            let negated = self.eat("not");
            let test = self.operand(depth)?;
            tests.push(if negated { Test::Not(Box::new(test)) } else { test });
            // `a not b` means `a and not b`.
            if !self.eat("and") && self.words.peek().is_none_or(|next| next != "not") {
                return Ok(joined(tests, Test::All));
            }
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Test> {
        let word = self.words.next().ok_or_else(|| invalid("it ends where a target is expected"))?;
        match word.as_str() {
            "(" if depth >= MAX_NESTING => {
                Err(invalid(&format!("more than {MAX_NESTING} levels of brackets")))
            }
            // Salt hands the expression to Python, where this is an empty tuple.
            "(" if self.eat(")") => Ok(Test::NEVER),
            "(" => {
                let test = self.any(depth + 1)?;
                if self.eat(")") { Ok(test) } else { Err(invalid("expected ')', with a space on each side")) }
            }
            _ if nodegroup::is_operator(&word) => Err(invalid(&format!("expected a target before '{word}'"))),
            _ => self.word(&word),
        }
    }

    fn word(&self, word: &str) -> Result<Test> {
        let Some((engine, delimiter, pattern)) = split_engine(word) else {
            let glob = Glob::new(word);
            return Ok(if glob.is_literal() {
                Test::List([word.to_owned()].into())
            } else {
                Test::Glob(glob)
            });
        };
        let subdict = |mode| Subdict::new(pattern, delimiter, mode);
        Ok(match engine {
            "G" => Test::Grain(subdict(Mode::Glob)?),
            "P" => Test::Grain(subdict(Mode::Regex)?),
            "I" | "J" if self.exact_pillar => Test::Pillar(subdict(Mode::Exact)?),
            "I" => Test::Pillar(subdict(Mode::Glob)?),
            "J" => Test::Pillar(subdict(Mode::Regex)?),
            "L" => Test::List(pattern.split(',').map(str::to_owned).collect()),
            "S" => Test::Network(address::parse(pattern)?),
            "E" => Test::Regex(Regex::new(pattern)?),
            _ => return Err(invalid(&format!("unrecognized target engine '{engine}' in '{word}'"))),
        })
    }
}

/// The ids among the alternatives become one list, so that a thousand of them cost a device no more than one.
fn any_of(tests: Vec<Test>) -> Test {
    let (mut ids, mut others) = (HashSet::new(), Vec::new());
    for test in tests {
        match test {
            Test::List(listed) => ids.extend(listed),
            other => others.push(other),
        }
    }
    if !ids.is_empty() {
        others.insert(0, Test::List(ids));
    }
    joined(others, Test::Any)
}

fn joined(tests: Vec<Test>, join: fn(Vec<Test>) -> Test) -> Test {
    match <[Test; 1]>::try_from(tests) {
        Ok([only]) => only,
        Err(tests) => join(tests),
    }
}

/// Whether a word is a regular expression, or a nodegroup, which may have one.
pub fn may_be_regex(word: &str) -> bool {
    matches!(split_engine(word), Some(("E" | "P" | "J" | "N", ..)))
}

/// Salt's `TARGET_REX`: the engine's letter, the delimiter and the pattern of `G@a:b` or `G|@a|b`.
fn split_engine(word: &str) -> Option<(&str, &str, &str)> {
    fn pattern(text: &str) -> Option<&str> {
        text.strip_prefix('@').filter(|pattern| !pattern.is_empty())
    }
    let (engine, rest) = word.split_at_checked(1).filter(|(engine, _)| "GPIJLNSER".contains(engine))?;
    let (delimiter, after) = rest.split_at(rest.chars().next()?.len_utf8());
    match pattern(after) {
        Some(pattern) if "GPIJ".contains(engine) => Some((engine, delimiter, pattern)),
        _ => Some((engine, ":", pattern(rest)?)),
    }
}
