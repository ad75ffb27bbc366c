//! What a template reads in pillar. One that a module has rendered needs that module's grants.
//!
//! The expressions in Jinja's tags are near enough to Python's for the same lexer.

use std::collections::HashSet;

use super::lex::Token::{Mark, Text, Word};
use super::lex::{self, Statement};
use super::reads;

#[derive(Default)]
pub struct Tags {
    /// The steps of each path that it reads, with the line where the tag starts.
    pub reads: Vec<(usize, Vec<String>)>,
    /// Its strings and names, in parts.
    pub texts: HashSet<String>,
    /// What it includes, imports or extends.
    pub files: Vec<String>,
}

pub fn scan(template: &str) -> Tags {
    let (mut found, mut rest, mut line) = (Tags::default(), template, 1);
    while let Some((before, after)) = rest.split_once('{') {
        line += before.matches('\n').count();
        rest = after;
        let end = match after.chars().next() {
            Some('{') => "}}",
            Some('%') => "%}",
            Some('#') => "#}",
            _ => continue,
        };
        let Some((tag, after)) = after[1..].split_once(end) else { break };
        if end != "#}" {
            for statement in lex::statements(tag).unwrap_or_default() {
                found.add(line, &statement);
            }
        }
        line += tag.matches('\n').count();
        rest = after;
    }
    found
}

impl Tags {
    fn add(&mut self, line: usize, Statement { tokens, .. }: &Statement) {
        for (at, token) in tokens.iter().enumerate() {
            match token {
                Word(word) => self.texts.extend(word.split('.').map(Into::into)),
                Text(text) => self.texts.extend(text.split(':').map(Into::into)),
                Mark(_) => {}
            }
            if let [Word("include" | "import" | "from" | "extends"), Text(name), ..] = tokens[at..] {
                self.files.push(name.into());
            }
            if let Some(steps) = reads::path_in_template(&tokens[at..]) {
                self.reads.push((line, steps.into_iter().map(Into::into).collect()));
            }
        }
    }
}
