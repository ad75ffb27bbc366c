//! From a new connection to a prompt.
//!
//! Credentials are typed here and nowhere else. The guest has typed nothing yet, so it cannot have staged the
//! question, and it is shown nothing of what the device says to them.

use std::time::Duration;

use proxyhost_parse::regex;
use proxyhost_settings::endpoint::SECRET;
use proxyhost_settings::terminal::ENABLE_COMMAND;
use proxyhost_types::{Error, Result};
use tokio::time::Instant;

use super::line::Line;
use super::watch::{Waiting, Watch};
use super::{DOUBT, Style, matches};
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
/// A question that comes again after a log message is a refusal only if nothing follows it for this long.
const VERDICT_TIME: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
enum Cue {
    Username,
    Password,
    Prompt,
}

pub(super) struct Login<'a> {
    line: &'a mut Line,
    endpoint: &'a Endpoint,
    style: &'a Style,
    /// Whether the screen's first line is the echo of something typed.
    typed: bool,
    watch: Watch,
    /// The line of the last cue.
    asked: String,
}

pub(super) fn is_privileged(prompt: &str) -> bool {
    prompt.trim_end().ends_with('#')
}

impl<'a> Login<'a> {
    pub fn new(line: &'a mut Line, endpoint: &'a Endpoint, style: &'a Style) -> Self {
        let watch = Watch::new(style.unsolicited.as_ref(), &line.screen);
        Self { line, endpoint, style, typed: false, watch, asked: String::new() }
    }

    /// Gives the prompt.
    pub async fn run(mut self) -> Result<String> {
        let mut cue = self.cue().await?;
        if cue != Cue::Prompt && !self.line.is_telnet() {
            return Err(self.refusal("the device asks for a second login"));
        }
        self.log_in(&mut cue).await?;
        let secret = self.endpoint.secret(&SECRET)?;
        let wanted = self.style.privileged || (secret.is_some() && self.style.enable_at_login);
        let command = self.endpoint.get(&ENABLE_COMMAND)?;
        let command = command.as_ref().or(self.style.enable.as_ref());
        if wanted
            && !is_privileged(&self.asked)
            && let Some(command) = command
        {
            self.enable(command, secret).await?;
        }
        Ok(self.asked)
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
        if !self.endpoint.has(&ENABLE_COMMAND) && !matches(&*regex::compile(ENABLE)?, command) {
            return Err(Error::denied("set enable_command to use a command other than enable or sudo -s"));
        }
        let mut cue = self.answer(command).await?;
        if cue == Cue::Username {
            cue = self.answer(&self.endpoint.username()?.unwrap_or_default()).await?;
        }
        if cue == Cue::Password {
            self.answer(secret.as_deref().unwrap_or_default()).await?;
        }
        if is_privileged(&self.asked) {
            Ok(())
        } else if secret.is_some() {
            Err(self.refusal("Failed to enter enable mode: the secret was refused"))
        } else {
            Err(Error::execution("Failed to enter enable mode: set secret"))
        }
    }

    async fn answer(&mut self, text: &str) -> Result<Cue> {
        if text.contains(char::is_control) {
            return Err(Error::invocation("a credential for a terminal cannot hold control characters"));
        }
        self.line.screen.wipe();
        (self.watch, self.typed) = (Watch::new(self.style.unsolicited.as_ref(), &self.line.screen), true);
        self.line.write(format!("{text}\n").as_bytes()).await?;
        match self.cue().await {
            // Some devices answer a wrong password by hanging up.
            Err(error) if self.line.has_hung_up().await => Err(Error::auth(error)),
            outcome => outcome,
        }
    }

    async fn cue(&mut self) -> Result<Cue> {
        let (wait, mut settle) = (self.endpoint.timeout()?, SETTLE);
        let deadline = Instant::now() + wait;
        let mut spoke = Instant::now();
        while Instant::now() < deadline {
            let waiting = self.watch.look(&self.line.screen);
            if let Some(cue) = self.cue_in(&waiting)? {
                let pause = self.watch.remaining(&waiting, self.doubt(&waiting).max(settle));
                if !self.line.listen(pause).await? {
                    self.asked = waiting.text;
                    return Ok(cue);
                }
            } else if !self.typed && settle == SETTLE && spoke.elapsed() > NUDGE_AFTER {
                // A slow device now shows two prompts, and the second must not pass for an answer.
                settle *= 10;
                self.line.write(b"\n").await?;
            } else if self.line.listen(settle).await? && !self.watch.look(&self.line.screen).covered {
                spoke = Instant::now();
            }
        }
        let problem = format!("timed out after {wait:?} waiting for a prompt");
        Err(Error::disconnected(self.refusal(&problem)))
    }

    fn cue_in(&self, waiting: &Waiting) -> Result<Option<Cue>> {
        let last = &waiting.text;
        Ok(if self.typed && self.line.screen.lines().is_empty() {
            None
        } else if matches(&*regex::compile(PASSWORD)?, last) {
            Some(Cue::Password)
        } else if matches(&*regex::compile(USERNAME)?, last) {
            Some(Cue::Username)
        } else if matches(&self.style.prompt, last) && !last.ends_with(char::is_alphanumeric) {
            Some(Cue::Prompt)
        } else {
            None
        })
    }

    /// How long log messages keep a cue from being believed.
    fn doubt(&self, waiting: &Waiting) -> Duration {
        if waiting.messages > 0 && waiting.text == self.asked {
            VERDICT_TIME
        } else if waiting.covered {
            DOUBT
        } else {
            Duration::ZERO
        }
    }

    /// It quotes the device only until a credential has been typed, as that may be echoed.
    fn refusal(&self, problem: &str) -> Error {
        let said = if self.typed { String::new() } else { super::last_words(&self.line.screen) };
        Error::auth(format!("{}: {}{said}", self.line.address, printable(problem)))
    }
}
