//! What `file.blockreplace` does to a text.

use proxyhost_types::{Error, Result};

use super::pattern::{End, Pattern};

/// Where a block goes if the file has none.
pub enum Fallback {
    At(End),
    Before(String),
    After(String),
}

impl Fallback {
    pub fn chosen(
        prepends: bool,
        appends: bool,
        before: Option<String>,
        after: Option<String>,
    ) -> Result<Option<Self>> {
        let [before, after] = [before, after].map(|pattern| pattern.filter(|pattern| !pattern.is_empty()));
        let ends =
            [prepends.then_some(End::Top), appends.then_some(End::Bottom)].map(|end| end.map(Self::At));
        let mut given = ends.into_iter().chain([before.map(Self::Before), after.map(Self::After)]).flatten();
        match (given.next(), given.next()) {
            (only, None) => Ok(only),
            _ => Err(Error::invocation(
                "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match \
                 is permitted",
            )),
        }
    }
}

pub struct Block {
    pub start: String,
    pub end: String,
    pub content: String,
    /// Whether a line break comes between the content and the end marker. `None` adds one if it is missing.
    pub append_newline: Option<bool>,
    pub fallback: Option<Fallback>,
}

impl Block {
    pub fn apply(&self, text: &str) -> Result<String> {
        if self.start.is_empty() || self.end.is_empty() {
            return Err(Error::invocation("a marker cannot be empty"));
        }
        let (mut out, mut is_inside, mut is_found) = (String::new(), false, false);
        for line in text.split_inclusive('\n') {
            if is_inside && let Some(at) = line.find(&self.end) {
                out += &self.body();
                out += &line[at..];
                super::document::end_line(&mut out);
                (is_inside, is_found) = (false, true);
            } else if line.contains(&self.start) {
                // Salt would drop the lines between the two, which need not be the block's.
                if is_inside {
                    return Err(Error::execution(
                        "Unterminated marked block. marker_start comes again before marker_end.",
                    ));
                }
                out += line;
                is_inside = true;
            } else if !is_inside {
                out += line;
            }
        }
        if is_inside {
            return Err(Error::execution(
                "Unterminated marked block. End of file reached before marker_end.",
            ));
        }
        if is_found { Ok(out) } else { self.add_to(text) }
    }

    /// What stands between the markers.
    fn body(&self) -> String {
        let content = self.content.replace("\r\n", "\n");
        if self.append_newline.unwrap_or(!content.ends_with('\n')) { content + "\n" } else { content }
    }

    fn add_to(&self, text: &str) -> Result<String> {
        let block = format!("{}\n{}{}\n", self.start, self.body(), self.end.trim_end_matches(['\r', '\n']));
        let not_found = || Error::execution("Cannot edit marked block. Markers were not found in file.");
        let (pattern, is_after) = match self.fallback.as_ref().ok_or_else(not_found)? {
            Fallback::At(end) => return Ok(end.add(text, &block)),
            Fallback::Before(pattern) => (Pattern::new(pattern)?, false),
            Fallback::After(pattern) => (Pattern::new(pattern)?, true),
        };
        let mut at = 0;
        for line in text.split_inclusive('\n') {
            if pattern.is_in(line)? {
                let (above, below) = text.split_at(if is_after { at + line.len() } else { at });
                return Ok(End::Bottom.add(above, &block) + below);
            }
            at += line.len();
        }
        Err(not_found())
    }
}
