//! Types lines without waiting for each, where none of them takes effect: in a candidate, or in a file.
//!
//! Only lines that the platform lists go together. Any other line is typed after all before it have been
//! checked, and is answered before the next is typed.

use std::collections::VecDeque;

use netconfig::block_length;
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::terminal::Encoding;

use crate::push::is_answer;
use crate::{Cli, Push, Reply, from_latin_1, matches};

/// The host types no more at once.
const MOST_OFFERED: usize = 64;
/// So much of a line is enough to know a complaint by.
const OPENING: usize = 200;

/// Lines that were typed together, and the replies to them that have yet to be checked.
#[derive(Default)]
pub(crate) struct Flight {
    /// The place of the first line that has not been typed.
    pub end: usize,
    pub replies: VecDeque<Reply>,
    /// Whether the replies stop short, at a line that the device did not echo as it was typed.
    pub is_garbled: bool,
}

/// Whether a line may be typed ahead. No line may that holds a key of the line editor, such as `?` or a tab.
fn is_listed(pattern: &str, line: &str) -> Result<bool> {
    let is_text = line.bytes().all(|byte| byte != b'?' && (b' '..=b'~').contains(&byte));
    Ok(is_text && matches(pattern, line)?)
}

/// How many lines from this place can be offered together.
pub(crate) fn run_length(listed: &[bool], start: usize) -> usize {
    listed.iter().skip(start).take(MOST_OFFERED).take_while(|is_listed| **is_listed).count()
}

impl Cli {
    /// For each line, whether it may be typed ahead into the candidate. It is empty if none may.
    pub(crate) fn listed_for_candidate(&self, lines: &[String], push: &Push) -> Result<Vec<bool>> {
        let platform = &self.platform;
        // A platform whose running config shows what a line has done takes it at once, whatever else its data says.
        let has_candidate =
            platform.has_candidate() && !platform.abort.is_empty() && platform.show_config.is_empty();
        if !push.will_discard || !has_candidate || platform.ahead.is_empty() {
            return Ok(Vec::new());
        }
        let mut listed = vec![false; lines.len()];
        let mut at = 0;
        while at < lines.len() {
            let count = block_length(&lines[at..], push.rules)?;
            let expects_question = lines.get(at + 1).is_some_and(|next| is_answer(next));
            listed[at] = count == 1 && !expects_question && is_listed(&platform.ahead, &lines[at])?;
            at += count;
        }
        Ok(listed)
    }

    /// Types the line at `start`, and with it as many of the later lines as the host will.
    pub(crate) fn type_ahead(&self, lines: &[String], start: usize) -> Result<Flight> {
        let question = self.any_question();
        let first = self.line(&lines[start]).encoding(Encoding::Latin1).question(&question);
        let sent = first.send_ahead(&lines[start + 1..])?;
        let replies = sent.replies.into_iter().map(|reply| self.answer_questions(from_latin_1(reply)));
        let replies = replies.collect::<Result<VecDeque<_>>>()?;
        let is_garbled = replies.len() < sent.typed;
        Ok(Flight { end: start + sent.typed, replies, is_garbled })
    }

    /// Types commands that write a file, which the caller must read back. False if the device lost some text.
    pub fn write_file(&mut self, commands: &[String]) -> Result<bool> {
        let listed = commands.iter().map(|command| is_listed(&self.platform.ahead_in_file, command));
        let listed = listed.collect::<Result<Vec<_>>>()?;
        let mut at = 0;
        while at < commands.len() {
            let count = run_length(&listed, at);
            if count < 2 {
                self.command(&commands[at])?;
                at += 1;
                continue;
            }
            let flight = self.type_ahead(&commands[..at + count], at)?;
            if flight.is_garbled {
                return Ok(false);
            }
            at = flight.end;
        }
        Ok(true)
    }

    /// While a command runs, the terminal itself may echo the `later` lines as they arrive. This removes them.
    pub(crate) fn without_early_echo(&self, output: &str, later: &[String], push: &Push) -> Result<String> {
        let mut kept = String::new();
        for row in output.split_inclusive('\n') {
            let text = row.trim_ascii();
            let is_whole = later.iter().any(|line| line.trim_ascii() == text);
            let is_end = !text.is_empty() && later.iter().any(|line| line.trim_ascii().ends_with(text));
            let is_echo = is_whole || (is_end && !self.complains(text, push)?);
            if !is_echo {
                kept += row;
            }
        }
        Ok(kept)
    }

    /// Whether a complaint does not start its line only because a piece of such an echo came before it.
    pub(crate) fn hides_complaint(&self, answer: &str, later: &[String], push: &Push) -> Result<bool> {
        let mut uncovered = String::new();
        for row in answer.lines() {
            for (at, _) in row.char_indices().skip(1) {
                if !later.iter().any(|line| line.contains(&row[..at])) {
                    break;
                }
                uncovered.extend(row[at..].chars().take(OPENING));
                uncovered.push('\n');
            }
        }
        Ok(!uncovered.is_empty() && self.complains(&uncovered, push)?)
    }

    fn complains(&self, text: &str, push: &Push) -> Result<bool> {
        match &push.error_pattern {
            Some(pattern) => matches(&format!("(?m){pattern}"), text),
            None => self.platform.rejects(text),
        }
    }
}
