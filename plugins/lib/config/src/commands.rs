//! Cuts text into commands. A block such as a banner is one command, with its line breaks.

use proxyhost_types::{Error, Result};

use crate::Rules;
use crate::rules::BlockEnd;
use crate::words::abbreviates;

/// How IOS shows the delimiter of a banner, whatever it was.
pub(crate) const SHOWN_DELIMITER: &str = "^C";

pub struct Command {
    /// The number of its first line in the text.
    pub number: usize,
    pub indent: usize,
    pub text: String,
}

/// The start of a block, as its command, its delimiter and the text after that.
fn delimited<'a>(line: &'a str, rules: &Rules) -> Option<(&'a str, &'a str, &'a str)> {
    let (mut found, BlockEnd::Delimiter) = rules.blocks.find("", line)? else { return None };
    let word = found.rest.next()?;
    let (head, rest) = line.split_at(word.as_ptr() as usize - line.as_ptr() as usize);
    let width = if rest.starts_with(SHOWN_DELIMITER) { 2 } else { rest.chars().next()?.len_utf8() };
    Some((head, &rest[..width], &rest[width..]))
}

/// How many of these lines make up the first command.
pub fn block_length(lines: &[impl AsRef<str>], rules: &Rules) -> Result<usize> {
    let Some((first, more)) = lines.split_first() else { return Ok(0) };
    let (first, mut more) = (first.as_ref().trim_ascii(), more.iter().map(AsRef::as_ref));
    let (end, found) = match (rules.blocks.find("", first), delimited(first, rules)) {
        _ if first.contains('\n') => return Ok(1),
        (_, Some((_, mark, text))) if text.contains(mark) => return Ok(1),
        (_, Some((_, mark, _))) => {
            let found = more.position(|line| line.contains(mark));
            // Some platforms take one line of plain words.
            if mark.starts_with(|c: char| c.is_ascii_alphanumeric())
                && (found.is_none() || !first.ends_with(mark))
            {
                return Ok(1);
            }
            (mark, found)
        }
        (Some((_, BlockEnd::Line(ends))), _) => {
            let found = more.position(|line| ends.iter().any(|end| line.trim_ascii() == end));
            (ends.first().map_or("", String::as_str), found)
        }
        _ => return Ok(1),
    };
    let end = end.replace('\x03', SHOWN_DELIMITER);
    found
        .map(|at| at + 2)
        .ok_or_else(|| Error::invocation(format!("'{}' has no {end} to end it", printable(first))))
}

/// The lines of a text, less the blank ones outside blocks.
pub fn filled_lines<'a>(text: &'a str, rules: &Rules) -> Result<Vec<&'a str>> {
    let lines: Vec<_> = text.lines().collect();
    let (mut at, mut filled) = (0, Vec::new());
    while at < lines.len() {
        let count = block_length(&lines[at..], rules)?;
        if !lines[at].trim_ascii().is_empty() {
            filled.extend(&lines[at..at + count]);
        }
        at += count;
    }
    Ok(filled)
}

fn printable(line: &str) -> String {
    crate::bytes::readable(&line.replace('\x03', SHOWN_DELIMITER))
}

pub fn commands(text: &str, rules: &Rules) -> Result<Vec<Command>> {
    let lines: Vec<_> = text.lines().collect();
    let (mut at, mut found) = (0, Vec::<Command>::new());
    while at < lines.len() {
        let length =
            block_length(&lines[at..], rules).map_err(|error| error.context(format!("line {}", at + 1)))?;
        let whole = lines[at..at + length].join("\n");
        let indent = whole.len() - whole.trim_ascii_start().len();
        let text = as_shown(whole.trim_ascii(), rules);
        let is_comment = |text: &str| rules.comments.has("section", text);
        // A section has one comment, however many lines that takes.
        match found
            .last_mut()
            .filter(|last| last.indent == indent && is_comment(&text) && is_comment(&last.text))
        {
            Some(last) => last.text += &format!("\n{text}"),
            None => found.push(Command { number: at + 1, indent, text }),
        }
        at += length;
    }
    Ok(found)
}

/// Gives every delimited block the same delimiter, unless its text holds that.
fn as_shown(command: &str, rules: &Rules) -> String {
    let parts =
        delimited(command, rules).and_then(|(head, mark, rest)| Some((head, rest.rsplit_once(mark)?.0)));
    match parts {
        Some((head, body)) if !body.contains(SHOWN_DELIMITER) => {
            format!("{head}{SHOWN_DELIMITER}{body}{SHOWN_DELIMITER}")
        }
        _ => command.to_owned(),
    }
}

/// The keys for a command. Typed, `^C` would be the delimiter `^` and a stray C, and Ctrl-C may end the mode.
pub fn typable(command: &str, rules: &Rules) -> Result<String> {
    let Some((head, mark @ (SHOWN_DELIMITER | "\x03"), rest)) = delimited(command, rules) else {
        return Ok(command.to_owned());
    };
    let body = rest.rsplit_once(mark).map_or(rest, |(body, _)| body);
    let free = "#@~|%^$&*+=/;:_<>{}`".chars().find(|free| !body.contains(*free));
    let free =
        free.ok_or_else(|| Error::invocation(format!("'{}' leaves no delimiter free", head.trim_ascii())))?;
    Ok(format!("{head}{free}{body}{free}"))
}

/// A config as IOS keeps it in a file: without what `show` prints above it, and with Ctrl-C around each banner.
pub fn as_stored(text: &str, rules: &Rules) -> Result<String> {
    let mut stored = String::new();
    for Command { indent, text, .. } in commands(text, rules)? {
        if rules.headers.has("", &text)
            || (rules.noise.has("section", &text) && text.starts_with(char::is_uppercase))
        {
            continue;
        }
        let text =
            if delimited(&text, rules).is_some() { text.replace(SHOWN_DELIMITER, "\x03") } else { text };
        stored += &format!("{:indent$}{text}\n", "");
    }
    Ok(stored)
}

pub(crate) fn is_exit(line: &str) -> bool {
    !line.contains(' ') && (abbreviates(line, "exit", 2) || line.starts_with("exit-"))
}

/// Whether a line is no config: a blank, a comment, or something that a device prints around its config.
pub(crate) fn is_noise(parent: &str, line: &str, rules: &Rules) -> bool {
    let is_comment = line.starts_with(['!', '#']) && !rules.comments.has(parent, line);
    line.is_empty() || is_comment || rules.noise.has(parent, line) || rules.headers.has(parent, line)
}
