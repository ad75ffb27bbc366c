//! Configuration mode.

use proxyhost_sdk::prelude::*;

use crate::{Cli, matches};

/// Saving and committing can take minutes.
const SLOW: Duration = Duration::from_secs(120);
/// Ctrl-V, after which a question mark is text and not a request for help.
const QUOTED_HELP: &str = "\x16?";

#[derive(Clone, Debug, Default)]
pub struct Push {
    /// What marks a rejected line, in place of the platform's patterns.
    pub error_pattern: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Pushed {
    pub transcript: String,
    /// How many of the lines the device accepted.
    pub applied: usize,
    /// The line after those, if there is one.
    pub rejected: Option<Rejection>,
}

#[derive(Clone, Debug)]
pub struct Rejection {
    pub line: String,
    pub answer: String,
}

impl From<Rejection> for Error {
    fn from(Rejection { line, answer }: Rejection) -> Self {
        Self::execution(format!("the device rejected '{}': {}", line.trim_ascii(), answer.trim_ascii()))
    }
}

/// How many lines go in at once: one, or a whole banner, inside which there are no prompts.
fn block_length(lines: &[String]) -> Result<usize> {
    let mut words = lines[0].split_ascii_whitespace();
    let (Some("banner"), Some(kind)) = (words.next(), words.next()) else { return Ok(1) };
    let text = lines[0].split_once(kind).map_or("", |(_, text)| text.trim_ascii());
    let end = match text.chars().next() {
        _ if text.contains('\n') => Some(0),
        // Arista's form.
        None => lines.iter().position(|line| line.trim_ascii() == "EOF"),
        // FRR and ASA take one line of plain words.
        Some(mark) if mark.is_ascii_alphanumeric() || text.matches(mark).count() > 1 => Some(0),
        Some(mark) => lines[1..].iter().position(|line| line.contains(mark)).map(|at| at + 1),
    };
    end.map(|at| at + 1)
        .ok_or_else(|| Error::invocation(format!("'{}' is never closed", lines[0].trim_ascii())))
}

impl Push {
    /// Finds what could never be typed. [`Cli::push`] does this before its first line.
    pub fn check(&self, lines: &[String]) -> Result<()> {
        self.error_pattern.iter().try_for_each(|pattern| text::is_match(pattern, "").map(drop))?;
        let mut at = 0;
        while at < lines.len() {
            let length = block_length(&lines[at..])?;
            // Ctrl-C is what IOS itself puts around a banner.
            let banner = lines[at].trim_ascii().starts_with("banner ");
            let wrong = |c: char| c.is_control() && c != '\t' && !(banner && matches!(c, '\x03' | '\n'));
            if lines[at..at + length].iter().any(|line| line.contains(wrong)) {
                return Err(Error::invocation(format!(
                    "line {} of the config has a control character",
                    at + 1
                )));
            }
            at += length;
        }
        Ok(())
    }
}

impl Cli {
    pub fn in_config(&self) -> bool {
        matches(&self.platform.config_prompt, &self.prompt()) == Ok(true)
    }

    /// Enters configuration mode, by the platform's command or another. Gives the transcript.
    pub fn enter_config(&mut self, command: Option<&str>) -> Result<String> {
        if self.in_config() {
            return Ok(String::new());
        }
        self.enable()?;
        let command = command.unwrap_or(&self.platform.config_enter).to_owned();
        if command.is_empty() {
            return Ok(String::new());
        }
        let failed = |error: Error| error.context("Failed to enter configuration mode");
        let transcript = self.order(&command).map_err(failed)?;
        if self.in_config() || self.platform.config_prompt.is_empty() {
            return Ok(transcript);
        }
        Err(failed(Error::execution(transcript)))
    }

    pub fn exit_config(&mut self) -> Result<String> {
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

    /// Types lines in the current mode, and stops at the first that the device rejects.
    pub fn push(&mut self, lines: &[String], options: &Push) -> Result<Pushed> {
        options.check(lines)?;
        let mut pushed = Pushed::default();
        while pushed.applied < lines.len() {
            let (done, rest) = (pushed.applied, &lines[pushed.applied..]);
            let block = &rest[..block_length(rest)?];
            // A tab would ask for completion.
            let mut keys = block.join("\n").replace('\t', " ").replace('\x03', "^C") + "\n";
            let single = keys.lines().count() == 1;
            if self.platform.quote_help && single {
                keys = keys.replace('?', QUOTED_HELP);
            }
            let reply = self.converse(&keys, true).map_err(|error| {
                error.context(format!(
                    "the push stopped at line {} of {}, and is not repeated",
                    done + 1,
                    lines.len()
                ))
            })?;
            pushed.transcript += &reply.transcript();
            // The output of a banner is its own echo, which may say anything.
            let said = if single { reply.output.as_str() } else { "" };
            let rejected = match &options.error_pattern {
                Some(pattern) => matches(&format!("(?m){pattern}"), said)?,
                None => self.platform.rejects(said)?,
            };
            // The next line may answer a question. Any other line would be taken for the answer, and lost.
            let is_answer =
                |line: &String| ["y", "n", "yes", "no"].contains(&&*line.trim_ascii().to_ascii_lowercase());
            let stuck = reply.prompt.is_none() && !rest.get(block.len()).is_some_and(is_answer);
            if stuck {
                self.close();
            }
            if rejected || stuck {
                pushed.rejected = Some(Rejection { line: block[0].clone(), answer: self.bare(reply)? });
                break;
            }
            pushed.applied += block.len();
        }
        Ok(pushed)
    }

    /// Commits the candidate, by the platform's command or another. Gives the transcript.
    pub fn commit(&mut self, command: Option<&str>) -> Result<String> {
        if self.platform.commit.is_empty() {
            return Err(Error::execution("Network device does not support 'commit()' method"));
        }
        let command = command.unwrap_or(&self.platform.commit).to_owned();
        let entered = self.enter_config(None)?;
        let failed = |text| format!("Commit failed with the following errors:\n\n{text}");
        let transcript = self.slowly(&command).map_err(|error| match error.code {
            Code::Timeout | Code::Disconnected => {
                error.context("The commit was not answered, and may have taken effect")
            }
            _ => Error { message: failed(error.message), ..error },
        })?;
        if matches(&self.platform.commit_errors, &transcript)? {
            return Err(Error::execution(failed(transcript)));
        }
        Ok(entered + &transcript)
    }

    /// Discards the candidate, where there is one, and leaves configuration mode.
    pub fn abort(&mut self) -> Result<String> {
        let mut transcript = String::new();
        for command in self.platform.abort.clone() {
            if self.in_config() {
                transcript += &self.converse(&command, false)?.transcript();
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
        self.slowly(&command)
    }

    fn slowly(&mut self, command: &str) -> Result<String> {
        let usual = self.timeout;
        self.timeout = usual.max(SLOW);
        let outcome = self.order(command);
        self.timeout = usual;
        outcome
    }
}
