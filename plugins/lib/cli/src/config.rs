//! Configuration mode.

use netconfig::Rules;
use proxyhost_sdk::prelude::*;

use crate::{Cli, Steps, last_line, matches};

/// More sections than any config has inside one another.
const MAX_EXITS: usize = 32;

/// The way from the top of config mode to the present section.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trail {
    /// What the prompt has in brackets at the top.
    top: String,
    /// Each command that opened a section, and what the prompt then had in brackets.
    sections: Vec<(String, String)>,
}

/// `config-if` for `sw1(config-if)#`.
fn brackets(prompt: &str) -> &str {
    prompt.rsplit_once('(').and_then(|(_, rest)| rest.split_once(')')).map_or("", |(mode, _)| mode)
}

/// The brackets of a first prompt are part of the device's name, unless an earlier job left it in config mode.
pub(crate) fn own_brackets(prompt: &str) -> String {
    let mut found = all_brackets(prompt);
    if prompt.starts_with('(') {
        // The whole name is in brackets, so any others are a mode.
        found = found.split_inclusive(')').next().unwrap_or_default();
    }
    let is_mode = ["conf", "cfg"].iter().any(|word| found.to_ascii_lowercase().contains(word));
    if is_mode { String::new() } else { found.to_owned() }
}

/// `(s1)(config)` for `sw1(s1)(config)#`.
fn all_brackets(prompt: &str) -> &str {
    prompt
        .find('(')
        .zip(prompt.rfind(')'))
        .and_then(|(start, end)| prompt.get(start..=end))
        .unwrap_or_default()
}

impl Trail {
    /// Follows a line that the device has taken, by the prompt that came after it.
    pub(crate) fn follow(&mut self, line: &str, prompt: &str, rules: &Rules) {
        let mode = brackets(prompt);
        let known = self.sections.iter().position(|(_, known)| known == mode);
        if mode == self.top || rules.opens_section(line) {
            self.sections.clear();
        } else if let Some(at) = known {
            let parent = at.checked_sub(1).map_or("", |outer| &self.sections[outer].0);
            let stem = |line: &str| line.rsplit_once(' ').map(|(stem, _)| stem.to_owned());
            let is_sibling = rules.opens(parent, line)
                || stem(line).is_some_and(|it| Some(it) == stem(&self.sections[at].0));
            self.sections.truncate(at + usize::from(!is_sibling));
        }
        if mode != self.top && self.sections.last().is_none_or(|(_, last)| last != mode) {
            self.sections.push((line.to_owned(), mode.to_owned()));
        }
    }

    pub(crate) fn sections(&self) -> Vec<String> {
        self.sections.iter().map(|(line, _)| line.clone()).collect()
    }
}

impl Cli {
    pub fn in_config(&self) -> bool {
        let whole = self.terminal.prompt();
        let prompt = last_line(&whole);
        let is_everyday = !self.own_brackets.is_empty() && all_brackets(prompt) == self.own_brackets;
        !is_everyday
            && self.config_prompt.matches(&whole) == Ok(true)
            && self.other_modes.matches(prompt) == Ok(false)
    }

    /// Whether the prompts have shown that we are in just these sections of config mode.
    pub fn is_in(&self, sections: &[String]) -> bool {
        let is_there = |trail: &Trail| {
            let mode = trail.sections.last().map_or(&trail.top, |(_, mode)| mode);
            trail.sections() == sections && brackets(&self.prompt()) == mode
        };
        self.trail.as_ref().is_some_and(is_there)
    }

    /// Comes to the top of config mode, from outside it or from any of its sections.
    pub fn go_to_top(&mut self) -> Result<()> {
        for _ in 0..MAX_EXITS {
            match &self.trail {
                Some(trail) if brackets(&self.prompt()) == trail.top => return Ok(()),
                Some(_) if self.in_config() => {
                    // Some sections have another word for it.
                    if self.order("exit").is_err() {
                        self.exit_config()?;
                    }
                    self.trail.iter_mut().for_each(|trail| trail.sections.clear());
                }
                _ => {
                    self.exit_config()?;
                    return self.enter_config(None).map(drop);
                }
            }
        }
        Err(Error::execution(format!("'exit' does not lead out of '{}'", self.prompt())))
    }

    /// Enters configuration mode, by the platform's command or another. Gives the transcript.
    pub fn enter_config(&mut self, command: Option<&str>) -> Result<String> {
        if self.in_config() {
            return Ok(String::new());
        }
        let failed = |error: Error| error.context("Failed to enter configuration mode");
        if command.is_none() && !self.platform.config_refusal.is_empty() {
            return Err(failed(Error::execution(&self.platform.config_refusal)));
        }
        self.go_to(&self.platform.config_from.clone())?;
        self.trail = None;
        let steps = command.map_or_else(|| self.platform.config_enter.clone(), Steps::line);
        if steps.is_empty() {
            return Ok(String::new());
        }
        let transcript = self.take_steps(&steps).map_err(failed)?;
        if self.in_config() || self.platform.config_prompt.is_empty() {
            let top = brackets(&self.prompt()).to_owned();
            self.trail = (steps == self.platform.config_enter).then(|| Trail { top, sections: Vec::new() });
            return Ok(transcript);
        }
        Err(failed(Error::execution(transcript)))
    }

    /// Leaves configuration mode. Where the platform's command leaves only one section, it is repeated.
    pub fn exit_config(&mut self) -> Result<String> {
        self.trail = None;
        let mut transcript = String::new();
        let failed = |error: Error| error.context("Failed to exit configuration mode");
        for _ in 0..MAX_EXITS {
            if !self.in_config() || !self.may_exit_config()? {
                return Ok(transcript);
            }
            let before = self.terminal.prompt();
            transcript += &self.take_steps(&self.platform.config_exit.clone()).map_err(failed)?;
            if self.terminal.prompt() == before {
                break;
            }
        }
        Err(failed(Error::execution(transcript)))
    }

    /// Where config mode is root's shell, leaving it may be a logout.
    fn may_exit_config(&mut self) -> Result<bool> {
        let check = self.platform.config_exit_check.clone();
        Ok(check.is_empty() || !self.command(&check)?.is_empty())
    }

    /// Whether the candidate has edits, or `None` if nothing tells. `entry` is what [`Cli::enter_config`] gave.
    pub fn has_edits(&mut self, entry: &str) -> Result<Option<bool>> {
        let check = self.platform.candidate_check.clone();
        if !check.is_empty() && self.in_config() {
            let answer = self.command(&check)?;
            return matches(&self.platform.shared_candidate, &answer).map(Some);
        }
        // A platform that has `abort` and no sign of edits is one where each session has a candidate of its own.
        let is_unknown = self.platform.shared_candidate.is_empty() && self.platform.abort.is_empty();
        if entry.is_empty() || is_unknown {
            return Ok(None);
        }
        matches(&self.platform.shared_candidate, entry).map(Some)
    }

    /// Discards the candidate, where there is one, and leaves configuration mode.
    pub fn abort(&mut self) -> Result<String> {
        let mut transcript = String::new();
        for step in self.platform.abort.0.clone() {
            if self.in_config() {
                transcript += &self.take_steps(&Steps(vec![step]))?;
            }
        }
        Ok(transcript + &self.exit_config()?)
    }
}
