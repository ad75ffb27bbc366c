//! Saves asking the host about the same prompt, or the same line above it, after every command.

use std::cell::RefCell;
use std::collections::VecDeque;

use proxyhost_sdk::prelude::*;

use crate::matches;

const MOST_TEXTS: usize = 4;
const LONGEST_TEXT: usize = 256;

/// A pattern, with what it made of the last few texts.
pub(crate) struct Memo {
    pattern: String,
    recent: RefCell<VecDeque<(String, bool)>>,
}

impl Memo {
    pub fn new(pattern: &str) -> Self {
        Self { pattern: pattern.to_owned(), recent: RefCell::default() }
    }

    pub fn matches(&self, text: &str) -> Result<bool> {
        let mut recent = self.recent.borrow_mut();
        if let Some((_, is_match)) = recent.iter().find(|(known, _)| known == text) {
            return Ok(*is_match);
        }
        let is_match = matches(&self.pattern, text)?;
        if text.len() <= LONGEST_TEXT {
            recent.truncate(MOST_TEXTS - 1);
            recent.push_front((text.to_owned(), is_match));
        }
        Ok(is_match)
    }
}
