//! Config as a person writes it: the lines to type, and the sections that they are meant for.

use std::rc::Rc;

use proxyhost_types::{Error, Result};

use crate::Rules;
use crate::bytes::readable;
use crate::commands::{Command, commands, is_exit, is_noise};
use crate::tree::check_depth;
use crate::words::abbreviates;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Line {
    pub text: Rc<str>,
    /// The sections that it is in, outermost first.
    pub parents: Rc<[Rc<str>]>,
    /// Whether they are a guess, since it was not indented.
    pub guessed: bool,
    /// Whether the lines before it may have left the device in some other section.
    pub after_exit: bool,
}

impl Line {
    pub fn parent(&self) -> &str {
        self.parents.last().map_or("", |parent| parent)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(crate) lines: Vec<Line>,
    /// Whether it is to be all of the config.
    pub replaces: bool,
    /// Whether the device has refused its last line.
    pub(crate) ends_refused: bool,
}

/// What can be typed in one go: sections to enter from the top of config mode, and then lines.
pub struct Batch {
    pub sections: Vec<String>,
    pub lines: Vec<String>,
}

/// Whether a line only enters or leaves config mode.
fn starts_over(text: &str) -> bool {
    match text.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [first, second] => abbreviates(first, "configure", 4) && abbreviates(second, "terminal", 1),
        [only] => only.eq_ignore_ascii_case("end") || abbreviates(only, "configure", 4),
        _ => false,
    }
}

/// Actions work outside the config, where no dry run, candidate or undo could hold them back.
fn is_action(text: &str, rules: &Rules) -> bool {
    let word = text.split_ascii_whitespace().next().unwrap_or_default();
    // An action is written as its shortest form, then the rest: `wr|ite`.
    let is_meant = |action: &String| {
        abbreviates(word, &action.replace('|', ""), action.find('|').unwrap_or(action.len()))
    };
    rules.actions.iter().any(is_meant) && !rules.opens_section(text)
}

fn refuse_action(command: &Command, rules: &Rules) -> Result<()> {
    if is_action(&command.text, rules) {
        let (text, number) = (readable(&command.text), command.number);
        return Err(Error::invocation(format!(
            "line {number}: '{text}' is an action, not config; use net.cli for it"
        )));
    }
    Ok(())
}

/// The first word in full, if it is short for one that says how the line is to be read.
fn spell_out(text: &str) -> String {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let commands = [("no", 2), ("interface", 3), ("default", 7)];
    match commands.into_iter().find(|(command, shortest)| abbreviates(word, command, *shortest)) {
        Some((command, _)) if !rest.is_empty() => format!("{command} {}", rest.trim_ascii_start()),
        _ => text.to_owned(),
    }
}

struct Open {
    indent: usize,
    text: Rc<str>,
    /// Whether it is known to open a section, and so holds the lines after it although they are not indented.
    is_known: bool,
}

impl Script {
    /// `exit`, `end` and `configure terminal` only close sections: typed, they could leave config mode.
    pub fn parse(text: &str, rules: &Rules) -> Result<Self> {
        let (mut script, mut open, mut after_exit) = (Self::default(), Vec::<Open>::new(), false);
        let commands = commands(text, rules)?;
        let settings = || commands.iter().filter(|command| !is_noise("section", &command.text, rules));
        let margin = settings().map(|command| command.indent).min();
        let is_flat = settings().all(|command| Some(command.indent) == margin);
        let mut previous_indent = 0;
        for command in &commands {
            let (indent, text) = (command.indent, spell_out(&command.text));
            if starts_over(&text) || is_exit(&text) {
                open.retain(|section| section.is_known || section.indent < indent);
                let inner = open.iter().rposition(|section| section.indent <= indent).unwrap_or_default();
                open.truncate(if starts_over(&text) { 0 } else { inner });
                after_exit = true;
                continue;
            }
            let is_inside =
                open.iter().any(|section| section.indent < indent || (is_flat && section.is_known));
            if is_noise(if is_inside { "section" } else { "" }, &text, rules) {
                continue;
            }

            // Once a section has shown its lines by indenting them, one that is not indented is outside it.
            let may_guess = is_flat || (indent == previous_indent && Some(indent) != margin);
            open.retain(|section| section.indent < indent || (may_guess && section.is_known));
            let is_known = close_for(&mut open, indent, &text, rules);
            check_depth(open.len())?;
            if !open.iter().any(|section| rules.jobs.has("", &section.text)) {
                refuse_action(command, rules)?;
            }
            let guessed = !is_known && open.last().is_some_and(|section| section.indent >= indent);
            let parents: Vec<_> = open.iter().map(|section| section.text.clone()).collect();
            let text: Rc<str> = text.into();
            script.push(&parents, text.clone(), guessed, std::mem::take(&mut after_exit));
            open.push(Open { indent, text, is_known });
            previous_indent = indent;
        }
        Ok(script)
    }

    /// One line in its sections.
    pub fn of(sections: &[impl AsRef<str>], line: &str) -> Self {
        let mut script = Self::default();
        let path: Vec<Rc<str>> = sections.iter().map(|section| spell_out(section.as_ref()).into()).collect();
        script.add(&path, spell_out(line).into());
        script
    }

    /// Adds a line, and before it those of its sections that are not open.
    pub(crate) fn add(&mut self, sections: &[Rc<str>], text: Rc<str>) {
        if self.lines.last().is_none_or(|last| *last.parents != *sections) {
            for (depth, section) in sections.iter().enumerate() {
                self.push(&sections[..depth], section.clone(), false, depth == 0);
            }
        }
        self.push(sections, text, false, sections.is_empty());
    }

    fn push(&mut self, parents: &[Rc<str>], text: Rc<str>, guessed: bool, after_exit: bool) {
        let shared = self.lines.last().map(|last| last.parents.clone()).filter(|last| **last == *parents);
        self.lines.push(Line {
            text,
            parents: shared.unwrap_or_else(|| parents.into()),
            guessed,
            after_exit,
        });
    }

    /// Whether a running config could show each of its lines.
    pub fn is_config(&self, rules: &Rules) -> bool {
        let is_other = |line: &Line| {
            let (parent, text) = (line.parent(), &*line.text);
            is_noise(parent, text, rules)
                || starts_over(text)
                || is_exit(text)
                || is_action(text, rules)
                || rules.hidden.has(parent, text)
                || rules.transient.has(parent, text)
        };
        !self.lines.iter().any(is_other)
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// A script that replaces all makes those before it moot.
    pub fn append(&mut self, mut next: Self) {
        if next.replaces {
            *self = next;
        } else if let Some(first) = next.lines.first_mut() {
            first.after_exit = true;
            self.lines.append(&mut next.lines);
        }
    }

    /// Keeps the lines that were typed. A device that stops at a refusal has refused the last of them.
    pub fn cut(&mut self, length: usize, ends_refused: bool) {
        self.lines.truncate(length);
        self.ends_refused = ends_refused;
    }

    /// The lines of the top level that are this command or its negation, and go on with a number.
    pub fn top_lines_of(&self, command: &str) -> Vec<String> {
        let is_it = |line: &&Line| {
            let mut words = crate::rules::positive(&line.text).split_ascii_whitespace();
            let is_command = words.next().is_some_and(|word| abbreviates(word, command, 2));
            line.parents.is_empty()
                && is_command
                && words.next().is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        };
        self.lines.iter().filter(is_it).map(|line| line.text.to_string()).collect()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| &*line.text)
    }

    /// Line `at` and those after it, up to the next `exit` and at most `most` of them. A batch does not end
    /// inside a section that is only a guess, since the next could not be sure to start there.
    pub fn batch(&self, at: usize, most: usize) -> Batch {
        let goes_on = |(count, line): &(usize, &Line)| {
            *count == 0 || (!line.after_exit && (*count < most || line.guessed || !line.parents.is_empty()))
        };
        let lines = self.lines[at..].iter().enumerate().take_while(goes_on);
        Batch {
            sections: self.lines[at].parents.iter().map(ToString::to_string).collect(),
            lines: lines.map(|(_, line)| line.text.to_string()).collect(),
        }
    }
}

/// Closes the sections that a command leaves although it is not indented less. True if it opens one itself.
fn close_for(open: &mut Vec<Open>, indent: usize, text: &str, rules: &Rules) -> bool {
    let certain = open.iter().take_while(|section| section.indent < indent).count();
    let holder =
        (certain.max(1)..=open.len()).rev().find(|depth| rules.subsections.has(&open[depth - 1].text, text));
    if let Some(depth) = holder {
        open.truncate(depth);
        return true;
    }
    if certain > 0 {
        return false;
    }
    let opens = rules.opens_section(text);
    let line = text.strip_prefix("no ").or(text.strip_prefix("default ")).unwrap_or(text);
    let inner = open.last().is_some_and(|section| rules.subsections.has(&section.text, line));
    if !inner && (rules.opens_section(line) || rules.global.has("", line)) {
        open.clear();
    }
    opens
}
