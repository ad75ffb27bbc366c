//! Tells a command's output from the log messages that a device prints in the middle of it.

use std::collections::HashSet;

use netconfig::{Rules, block_length};
use proxyhost_sdk::prelude::*;

use crate::Cli;

/// How often a command is repeated in the hope of an answer that no message cuts into.
const MAX_REREADS: usize = 4;
/// The output of a `show` with a word that starts so may be log messages.
const SHOWS_LOGS: [&str; 11] =
    ["log", "tech", "hist", "arch", "event", "trace", "file", "debug", "syslog", "accounting", "agent"];

/// Whether a command only shows something, and that is never a log.
fn shows_no_log(command: &str) -> bool {
    let command = command.to_ascii_lowercase();
    let mut words = command.split('|').next().unwrap_or_default().split_ascii_whitespace();
    words.next().is_some_and(|first| first.len() > 1 && "show".starts_with(first))
        && !command.contains([';', '>'])
        && !words.any(|word| word == "lo" || SHOWS_LOGS.iter().any(|start| word.starts_with(start)))
}

/// The lines of a config that stay the same from one reading to the next.
fn settings(config: &str) -> impl Iterator<Item = &str> {
    config.lines().filter(|line| !line.trim_ascii().is_empty() && !line.starts_with('!'))
}

impl Cli {
    /// A config, with its bytes as [`netconfig::bytes`] holds them. A complaint is an error, and so is a config
    /// that cannot be told from the log messages in it.
    pub fn config(&mut self, command: &str) -> Result<String> {
        let config = self.exactly(command)?;
        self.check_opening(command, &config).map(|()| config)
    }

    /// As [`Cli::config`], where a complaint is output.
    pub fn exactly(&mut self, command: &str) -> Result<String> {
        let output = self.output_of(command)?;
        match self.reread(command, output)? {
            (config, true) => Ok(config),
            (_, false) => Err(Error::execution(format!(
                "log messages keep cutting into '{command}'; turn them off for this terminal line"
            ))),
        }
    }

    /// The output of a command that has just been run, which may be run again to tell.
    pub fn without_log_messages(&mut self, command: &str, output: String) -> Result<String> {
        if self.terminal.was_undisturbed() || !shows_no_log(command) {
            return Ok(output);
        }
        self.reread(command, output).map(|(output, _)| output)
    }

    /// A short answer without anything that looks like a log message.
    pub(crate) fn without_messages(&self, answer: &str) -> Result<String> {
        Ok(cut_out(answer, &self.messages(answer)?))
    }

    fn messages(&self, output: &str) -> Result<Vec<text::Match>> {
        if self.platform.log_message.is_empty() || !output.contains(':') {
            return Ok(Vec::new());
        }
        let mut found = text::find_all(&self.platform.log_message, output)?;
        // Without a time, in the middle of a line, it is a message that the config quotes.
        found.retain(|message| starts_line(output, message) || !message[0].starts_with('%'));
        Ok(found)
    }

    /// A message may split a line in two, so an answer without one is better than any repair. The flag says
    /// whether the result is sure.
    fn reread(&mut self, command: &str, mut output: String) -> Result<(String, bool)> {
        let mut messages = self.messages(&output)?;
        for _ in 0..MAX_REREADS {
            if messages.is_empty() {
                return Ok((output, true));
            }
            let next = self.output_of(command)?;
            let next_messages = self.messages(&next)?;
            let one = self.cleaned(&output, &messages, &next_messages)?;
            let other = self.cleaned(&next, &next_messages, &messages)?;
            if settings(&one).eq(settings(&other)) {
                return Ok((other, true));
            }
            (output, messages) = (next, next_messages);
        }
        Ok((cut_out(&output, &messages), messages.is_empty()))
    }

    /// A message that is in the other reading too belongs to the output, if it is part of a line or of a banner.
    fn cleaned(&self, output: &str, messages: &[text::Match], others: &[text::Match]) -> Result<String> {
        let repeated: HashSet<_> = others.iter().map(|message| &message[0]).collect();
        let blocks = self.blocks(output)?;
        let belongs = |message: &&text::Match| {
            let is_in_block = || blocks.iter().any(|block| block.contains(&message.start));
            repeated.contains(&message[0]) && (!starts_line(output, message) || is_in_block())
        };
        let strangers: Vec<_> = messages.iter().filter(|message| !belongs(message)).cloned().collect();
        Ok(cut_out(output, &strangers))
    }

    /// Where the banners and their like are.
    fn blocks(&self, output: &str) -> Result<Vec<std::ops::Range<usize>>> {
        let rules = Rules::load(&self.platform.rules)?;
        let lines: Vec<_> = output.split_inclusive('\n').collect();
        let (mut blocks, mut at, mut offset) = (Vec::new(), 0, 0);
        while at < lines.len() {
            let count = block_length(&lines[at..], &rules).unwrap_or(1);
            let end = offset + lines[at..at + count].iter().map(|line| line.len()).sum::<usize>();
            if count > 1 {
                blocks.push(offset..end);
            }
            (at, offset) = (at + count, end);
        }
        Ok(blocks)
    }
}

fn starts_line(output: &str, message: &text::Match) -> bool {
    message.start == 0 || output[..message.start].ends_with('\n')
}

/// Removes the messages, each with its line feed.
fn cut_out(output: &str, messages: &[text::Match]) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for message in messages {
        kept += output.get(from..message.start).unwrap_or_default();
        from = message.end + usize::from(output[message.end..].starts_with('\n'));
    }
    kept + &output[from..]
}
