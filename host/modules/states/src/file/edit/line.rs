//! What `file.line` does to a text.

use std::ops::Range;

use proxyhost_types::{Error, Result};

use super::pattern::Pattern;

pub struct Change {
    /// In lower case.
    pub mode: String,
    pub content: Option<String>,
    pub pattern: Option<String>,
    pub location: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    pub indent: bool,
}

/// Where the content goes.
struct Spot<'a> {
    /// The lines that it replaces.
    range: Range<usize>,
    /// The line whose indentation and line end it takes.
    model: &'a str,
    /// Whether the spot is just above a given line, so that content from an earlier run ends there.
    is_above: bool,
}

impl Change {
    pub fn apply(&self, text: &str) -> Result<String> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let spot = match (&*self.mode, &self.content) {
            ("delete", _) => {
                let doomed = self.first_match(&lines)?.map(|at| lines[at]);
                return Ok(lines.into_iter().filter(|line| Some(*line) != doomed).collect());
            }
            ("insert" | "ensure" | "replace", None) => {
                return Err(Error::execution("Content can only be empty if mode is \"delete\""));
            }
            ("replace", _) => self.first_match(&lines)?.map(|at| Spot {
                range: at..at + 1,
                model: lines[at],
                is_above: false,
            }),
            ("insert", _) => Some(self.to_insert(&lines)?),
            ("ensure", Some(content)) => self.to_ensure(&lines, content)?,
            (mode, _) => return Err(Error::execution(format!("Unknown mode: \"{mode}\""))),
        };
        Ok(spot.map_or_else(|| text.to_owned(), |spot| self.put(&lines, spot)))
    }

    fn first_match(&self, lines: &[&str]) -> Result<Option<usize>> {
        let found = match (&self.pattern, &self.content) {
            (Some(pattern), _) if !pattern.is_empty() => matching(lines, pattern)?,
            // Content need not be a valid pattern.
            (_, Some(content)) if self.before.is_none() && self.after.is_none() => {
                matching(lines, content)
                    .or_else(|_| matching(lines, &proxyhost_builtins::rendering::regex_escape(content)))?
            }
            _ => Vec::new(),
        };
        Ok(found.first().copied())
    }

    /// The lines that `after` and `before` name.
    fn bounds(&self, lines: &[&str]) -> Result<(Option<usize>, Option<usize>)> {
        let only = |name: &str, pattern: &Option<String>| {
            let found = matching(lines, pattern.as_deref().unwrap_or_default())?;
            if found.len() > 1 {
                return Err(Error::execution(format!(
                    "Found more than expected occurrences in \"{name}\" expression"
                )));
            }
            Ok(found.first().copied())
        };
        Ok((only("after", &self.after)?, only("before", &self.before)?))
    }

    fn to_insert<'a>(&self, lines: &[&'a str]) -> Result<Spot<'a>> {
        match self.location.as_deref() {
            Some("start") => return Ok(Spot { range: 0..0, model: "", is_above: false }),
            Some("end") => return Ok(Spot { range: lines.len()..lines.len(), model: "", is_above: true }),
            Some(_) => return Err(Error::execution("'location' must be start or end")),
            None if self.before.is_none() && self.after.is_none() => {
                let why = "On insert either \"location\" or \"before/after\" conditions are required.";
                return Err(Error::execution(why));
            }
            None => {}
        }
        match self.bounds(lines)? {
            (_, Some(at)) => Ok(Spot { range: at..at, model: lines[at], is_above: true }),
            (Some(at), None) => Ok(Spot { range: at + 1..at + 1, model: lines[at], is_above: false }),
            (None, None) => Err(Error::execution("Neither before or after was found in file")),
        }
    }

    /// `None` if the content is between the bounds already.
    fn to_ensure<'a>(&self, lines: &[&'a str], content: &str) -> Result<Option<Spot<'a>>> {
        let spot = match self.bounds(lines)? {
            (Some(first), Some(last)) => {
                let between = lines.get(first + 1..last);
                if between.is_some_and(|lines| {
                    lines.len() > 1 && lines.iter().any(|it| it.trim() == content.trim())
                }) {
                    return Ok(None);
                }
                if between.is_none_or(|lines| lines.len() > 1) {
                    let why = "Found more than one line between boundaries \"before\" and \"after\".";
                    return Err(Error::execution(why));
                }
                Spot { range: first + 1..last, model: lines[first], is_above: false }
            }
            (Some(at), None) => Spot { range: at + 1..at + 1, model: lines[at], is_above: false },
            (None, Some(at)) => Spot {
                range: at..at,
                model: at.checked_sub(1).map_or("", |above| lines[above]),
                is_above: true,
            },
            (None, None) => {
                return Err(Error::execution(
                    "Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.",
                ));
            }
        };
        Ok(Some(spot))
    }

    fn put(&self, lines: &[&str], Spot { range, model, is_above }: Spot) -> String {
        let given = self.content.as_deref().unwrap_or_default().trim_end();
        let (above, below) = (&lines[..range.start], &lines[range.end..]);
        if range.is_empty() {
            let count = given.split('\n').count();
            let beside = if is_above { &above[above.len().saturating_sub(count)..] } else { below };
            let is_there =
                beside.iter().take(count).map(|line| line.trim()).eq(given.split('\n').map(str::trim));
            if is_there {
                return lines.concat();
            }
        }
        let mut content = given.to_owned();
        if self.indent && self.location.as_deref() != Some("start") {
            let indentation = &model[..model.len() - model.trim_start_matches([' ', '\t']).len()];
            content = [indentation, given.trim_start()].concat();
        }
        let line_end = if model.ends_with("\r\n") { "\r\n" } else { "\n" };
        let mut text = above.concat();
        super::document::end_line(&mut text);
        text += &content;
        // A file with no line break at its end stays so.
        if !below.is_empty() || lines.last().is_none_or(|last| last.ends_with('\n')) {
            text += line_end;
        }
        text + &below.concat()
    }
}

/// The places of the lines that a pattern matches, or that hold it as plain text.
fn matching(lines: &[&str], pattern: &str) -> Result<Vec<usize>> {
    let mut found = Vec::new();
    if pattern.is_empty() {
        return Ok(found);
    }
    let compiled = Pattern::new(&format!("(?s){pattern}"))?;
    for (at, line) in lines.iter().enumerate() {
        if line.contains(pattern) || compiled.is_in(&line.replace("\r\n", "\n"))? {
            found.push(at);
        }
    }
    Ok(found)
}
