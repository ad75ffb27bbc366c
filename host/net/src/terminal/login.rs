//! From a new connection to a prompt.
//!
//! Credentials are typed here and nowhere else. The guest has typed nothing yet, so it cannot have staged the
//! question, and it is shown nothing of what the device says to them.

use std::time::Duration;

use proxyhost_parse::regex;
use proxyhost_types::{Error, Result};
use tokio::time::Instant;

use super::line::Line;
use super::screen::Screen;
use super::{Style, matches};
use crate::Endpoint;
use crate::endpoint::printable;

const USERNAME: &str = r"(?i)(?:user ?name|login|user) ?: ?\Z";
const PASSWORD: &str = r"(?i)pass(?:word|code)[^:]{0,60}: ?\Z";
/// Any other command could be one that asks for a password and then prints it.
const ENABLE: &str = r"\A(?:enable(?: \d\d?)?|sudo -[si])\Z";
/// A banner's line may look like a prompt until the rest of it arrives.
const SETTLE: Duration = Duration::from_millis(50);
/// A console says nothing until a key is pressed.
const NUDGE_AFTER: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
enum Cue {
    Username,
    Password,
    Prompt,
}

pub(super) struct Login<'a> {
    pub line: &'a mut Line,
    pub endpoint: &'a Endpoint,
    pub style: &'a Style,
    /// Whether the screen's first line is the echo of something typed.
    pub typed: bool,
}

pub(super) fn is_privileged(prompt: &str) -> bool {
    prompt.trim_end().ends_with('#')
}

impl Login<'_> {
    /// Gives the prompt.
    pub async fn run(mut self) -> Result<String> {
        let mut cue = self.cue().await?;
        if cue != Cue::Prompt && !self.line.is_telnet() {
            return Err(self.refusal("the device asks for a second login"));
        }
        self.log_in(&mut cue).await?;
        let secret = self.endpoint.text(&["secret"])?;
        let wanted = self.style.privileged || (secret.is_some() && self.style.enable_at_login);
        let command = self.endpoint.text(&["enable_command"])?;
        let command = command.as_ref().or(self.style.enable.as_ref());
        if let Some(command) = command.filter(|_| wanted && !is_privileged(&self.line.screen.last_line())) {
            self.enable(command, secret).await?;
        }
        Ok(self.line.screen.last_line())
    }

    async fn log_in(&mut self, cue: &mut Cue) -> Result<()> {
        for (question, answer) in
            [(Cue::Username, self.endpoint.username()?), (Cue::Password, self.endpoint.password()?)]
        {
            if *cue == question {
                let answer =
                    answer.ok_or_else(|| self.refusal("the login needs a setting that is missing"))?;
                *cue = self.answer(&answer).await?;
            }
        }
        if *cue == Cue::Prompt { Ok(()) } else { Err(self.refusal("the login was refused")) }
    }

    async fn enable(&mut self, command: &str, secret: Option<String>) -> Result<()> {
        if self.endpoint.text(&["enable_command"])?.is_none() && !matches(&*regex::compile(ENABLE)?, command)
        {
            return Err(Error::denied("set enable_command to use a command other than enable or sudo -s"));
        }
        let mut cue = self.answer(command).await?;
        if cue == Cue::Username {
            cue = self.answer(&self.endpoint.username()?.unwrap_or_default()).await?;
        }
        if cue == Cue::Password {
            self.answer(secret.as_deref().unwrap_or_default()).await?;
        }
        match (is_privileged(&self.line.screen.last_line()), secret) {
            (true, _) => Ok(()),
            (false, Some(_)) => Err(self.refusal("Failed to enter enable mode: the secret was refused")),
            (false, None) => Err(Error::execution("Failed to enter enable mode: set secret")),
        }
    }

    async fn answer(&mut self, text: &str) -> Result<Cue> {
        if text.contains(char::is_control) {
            return Err(Error::invocation("a credential for a terminal cannot hold control characters"));
        }
        (self.line.screen, self.typed) = (Screen::default(), true);
        self.line.write(&format!("{text}\n")).await?;
        // Some devices answer a wrong password by hanging up.
        let hung_up = |error: Error| {
            if error.message.contains("closed the stream") { Error::auth(error) } else { error }
        };
        self.cue().await.map_err(hung_up)
    }

    async fn cue(&mut self) -> Result<Cue> {
        let (username, password) = (regex::compile(USERNAME)?, regex::compile(PASSWORD)?);
        let (wait, mut settle) = (self.endpoint.timeout()?, SETTLE);
        let deadline = Instant::now() + wait;
        while Instant::now() < deadline {
            if self.line.listen(settle).await? || (self.typed && self.line.screen.lines().is_empty()) {
                continue;
            }
            let last = self.line.screen.last_line();
            if matches(&password, &last) {
                return Ok(Cue::Password);
            } else if matches(&username, &last) {
                return Ok(Cue::Username);
            } else if matches(&self.style.prompt, &last) && !last.ends_with(char::is_alphanumeric) {
                return Ok(Cue::Prompt);
            } else if !self.typed && settle == SETTLE && self.line.heard.elapsed() > NUDGE_AFTER {
                // A slow device now shows two prompts, and the second must not pass for an answer.
                settle *= 10;
                self.line.write("\n").await?;
            }
        }
        let problem = format!("timed out after {wait:?} waiting for a prompt");
        Err(Error::disconnected(self.refusal(&problem)))
    }

    /// It quotes the device only until a credential has been typed, as that may be echoed.
    fn refusal(&self, problem: &str) -> Error {
        let said = if self.typed { String::new() } else { super::last_words(&self.line.screen) };
        Error::auth(format!("{}: {}{said}", self.line.address, printable(problem)))
    }
}
