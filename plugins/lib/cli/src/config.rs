//! Configuration mode.

use netconfig::Rules;
use proxyhost_sdk::prelude::*;

use crate::{Cli, Reply, matches};

/// Saving and committing can take minutes.
const SLOW: Duration = Duration::from_secs(120);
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
    let found = brackets(prompt);
    if found.contains("conf") || found.contains("cfg") { String::new() } else { found.to_owned() }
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
        let prompt = self.prompt();
        let is_everyday = !self.own_brackets.is_empty() && brackets(&prompt) == self.own_brackets;
        !is_everyday && self.config_prompt.matches(&prompt) == Ok(true)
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
        self.enable()?;
        self.trail = None;
        let command = command.unwrap_or(&self.platform.config_enter).to_owned();
        if command.is_empty() {
            return Ok(String::new());
        }
        let failed = |error: Error| error.context("Failed to enter configuration mode");
        let transcript = self.order(&command).map_err(failed)?;
        if self.in_config() || self.platform.config_prompt.is_empty() {
            let top = brackets(&self.prompt()).to_owned();
            self.trail = (command == self.platform.config_enter).then(|| Trail { top, sections: Vec::new() });
            return Ok(transcript);
        }
        Err(failed(Error::execution(transcript)))
    }

    pub fn exit_config(&mut self) -> Result<String> {
        self.trail = None;
        // Without a command to enter it, the mode is root's shell, and leaving that may be a logout.
        let command = self.platform.config_exit.clone();
        let root_login = self.platform.config_enter.is_empty()
            && self.in_config()
            && self.command("echo $SUDO_USER")?.is_empty();
        if !self.in_config() || root_login {
            return Ok(String::new());
        }
        let failed = |error: Error| error.context("Failed to exit configuration mode");
        let transcript = self.order(&command).map_err(failed)?;
        if self.in_config() { Err(failed(Error::execution(transcript))) } else { Ok(transcript) }
    }

    /// Commits the candidate, by the platform's command or another. Gives the transcript.
    pub fn commit(&mut self, command: Option<&str>) -> Result<String> {
        if self.platform.commit.is_empty() {
            return Err(Error::execution("Network device does not support 'commit()' method"));
        }
        let command = command.unwrap_or(&self.platform.commit).to_owned();
        let entered = self.enter_config(None)?;
        let failed = |text| format!("Commit failed with the following errors:\n\n{text}");
        let transcript =
            self.slowly(&command).map(|reply| reply.transcript()).map_err(|error| match error.code {
                Code::Timeout | Code::Disconnected => {
                    error.context("The commit was not answered, and may have taken effect")
                }
                _ => Error { message: failed(error.message), ..error },
            })?;
        if matches(&self.platform.commit_errors, &transcript)? {
            return Err(Error::execution(failed(transcript)));
        }
        if !self.platform.committed.is_empty() && !matches(&self.platform.committed, &transcript)? {
            // Not the code of a refusal, after which the candidate would be discarded.
            let message = format!(
                "The answer to the commit is not clear, so it may have taken effect:\n\n{transcript}"
            );
            return Err(Error::exception(message));
        }
        Ok(entered + &transcript)
    }

    /// Discards the candidate, where there is one, and leaves configuration mode.
    pub fn abort(&mut self) -> Result<String> {
        let mut transcript = String::new();
        for command in self.platform.abort.clone() {
            if self.in_config() {
                let reply = self.converse(&command, false)?;
                transcript += &self.check_reply(&command, reply)?.transcript();
            }
        }
        Ok(transcript + &self.exit_config()?)
    }

    /// Makes the running config the startup config. Gives the transcript.
    pub fn save(&mut self) -> Result<String> {
        let command = self.platform.save.clone();
        if command.is_empty() {
            return Err(Error::execution(format!(
                "{} has no command to save its config",
                self.platform.name
            )));
        }
        self.exit_config()?;
        self.enable()?;
        self.save_by(&command).map(|reply| reply.transcript())
    }

    /// Where the platform has a word of success, that alone decides: a save may come with advice.
    pub fn save_by(&mut self, command: &str) -> Result<Reply> {
        if self.platform.saved.is_empty() {
            return self.slowly(command);
        }
        let reply = self.patiently(command)?;
        self.platform.check_saved(&reply.output).map(|()| reply)
    }

    /// As [`Cli::patiently`], where a complaint is an error.
    pub fn slowly(&mut self, command: &str) -> Result<Reply> {
        let reply = self.patiently(command)?;
        self.check_reply(command, reply)
    }

    /// Runs a command that may take minutes, and may ask the platform's usual questions.
    pub fn patiently(&mut self, command: &str) -> Result<Reply> {
        let usual = self.timeout;
        self.timeout = usual.max(SLOW);
        let outcome = self.answered(command);
        self.timeout = usual;
        outcome
    }
}
