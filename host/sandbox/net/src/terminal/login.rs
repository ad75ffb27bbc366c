//! From a new connection to a prompt.
//!
//! Credentials are typed here and nowhere else. The guest cannot have staged the question for one: the patterns
//! are ours, and [`Trust`] knows all that has been typed. It is shown nothing of what the device says to them.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_settings::endpoint::SECRET;
use proxyhost_settings::terminal::{DEVICE_TYPE, ENABLE_COMMAND};
use proxyhost_types::{Error, Result};
use tokio::time::Instant;

use super::line::Line;
use super::plan::Plan;
use super::step::Step;
use super::trust::Trust;
use super::watch::{Waiting, Watch};
use super::{DOUBT, Style, matches};
use crate::Endpoint;
use crate::endpoint::printable;

const USERNAME: &str = r"(?i)(?:user ?name|login(?: as| name)?|user) ?: ?\Z";
const PASSWORD: &str = r"(?i)pass(?:word|code)[^:]{0,60}: ?\Z";
const NEW_PASSWORD: &str = r"(?i)\b(?:(?:new|old|current|confirm|retype)\b[^:]{0,20}password|password\b.*\by(?:es)?/no?\b)[^:]*: ?\Z";
/// A banner's line may look like a prompt until the rest of it arrives.
const SETTLE: Duration = Duration::from_millis(50);
/// A console says nothing until a key is pressed.
const NUDGE_AFTER: Duration = Duration::from_secs(5);
/// A question that comes again after a log message is a refusal only if nothing follows it for this long.
const VERDICT_TIME: Duration = Duration::from_secs(5);
/// More answers and commands than any login takes.
const MOST_STEPS: usize = 16;
/// How much of the end of the screen is searched for a question.
const RECENT: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Cue {
    Username,
    Password,
    NewPassword,
    Prompt,
    /// The place of its answer in the plan.
    Question(usize),
}

/// What was typed last.
#[derive(Clone, Copy, PartialEq)]
enum Typed {
    Nothing,
    /// An answer, after which a device may go on in the same line.
    Answer,
    /// A command or a credential, whose echo is the screen's first line.
    Line,
}

/// Where a login has ended.
pub(super) struct Entry {
    /// Empty if the login was skipped, and the device shows no prompt.
    pub prompt: String,
    pub is_privileged: bool,
    pub greeting: String,
}

pub(super) struct Login<'a> {
    line: &'a mut Line,
    endpoint: &'a Endpoint,
    style: &'a Style,
    plan: &'a Plan,
    typed: Typed,
    has_typed_credential: bool,
    /// Whether any of the plan's answers has been typed. It may have gone ahead of a question for a credential.
    has_answered: bool,
    trust: Trust,
    steps: usize,
    watch: Watch,
    /// The line of the last cue.
    asked: String,
}

impl<'a> Login<'a> {
    pub fn new(line: &'a mut Line, endpoint: &'a Endpoint, style: &'a Style, plan: &'a Plan) -> Self {
        Self {
            watch: Watch::new(style.unsolicited.as_ref(), &line.screen),
            line,
            endpoint,
            style,
            plan,
            typed: Typed::Nothing,
            has_typed_credential: false,
            has_answered: false,
            trust: Trust::default(),
            steps: 0,
            asked: String::new(),
        }
    }

    pub async fn run(mut self) -> Result<Entry> {
        if self.plan.skip_login {
            return self.glance().await;
        }
        let cue = self.cue().await?;
        self.log_in(cue).await?;
        let greeting = self.greeting();
        while let Some(detour) = self.plan.detours.iter().find(|detour| detour.fits(&self.asked)) {
            let cue = self.command(detour).await?;
            if cue != Cue::Prompt && self.has_typed_credential {
                return Err(self.refusal("the device asks for another login"));
            }
            self.log_in(cue).await?;
        }
        let is_privileged = self.gain_privilege().await?;
        self.forget_echo();
        Ok(Entry { prompt: self.asked, is_privileged, greeting })
    }

    /// The line above the prompt may be shown to the driver, and some devices echo a credential.
    fn forget_echo(&mut self) {
        let screen = &mut self.line.screen;
        if self.typed == Typed::Line
            && let Some(end) = screen.lines().iter().position(|byte| *byte == b'\n')
        {
            screen.forget_lines_before(end + 1);
        }
    }

    /// Inside SSH, a driver that has changed a prompt or a login script could read what is typed. So the password
    /// that SSH keeps from it is typed there only for a platform that the operator has named.
    fn check_password_may_be_typed(&self) -> Result<()> {
        if self.line.is_telnet() || self.endpoint.has(&DEVICE_TYPE) {
            return Ok(());
        }
        Err(Error::denied(
            "the password is typed inside SSH only if the device's settings have a device_type",
        ))
    }

    /// Types nothing, and takes the prompt if the device shows one by itself.
    async fn glance(self) -> Result<Entry> {
        let deadline = Instant::now() + NUDGE_AFTER;
        while Instant::now() < deadline && self.line.listen(DOUBT / 4).await? {}
        let last = Some(self.line.screen.last_line()).filter(|last| matches(&self.style.prompt, last));
        Ok(Entry { prompt: last.unwrap_or_default(), is_privileged: false, greeting: self.greeting() })
    }

    /// What the device has said of itself, if the driver wants that and it cannot hold a credential.
    fn greeting(&self) -> String {
        if !self.plan.greeting || self.has_typed_credential {
            return String::new();
        }
        format!("{}\n{}\n", self.line.software().unwrap_or_default(), self.recent())
    }

    async fn log_in(&mut self, mut cue: Cue) -> Result<()> {
        if matches!(cue, Cue::Username | Cue::Password) {
            if !self.line.is_telnet() && !self.plan.second_login {
                return Err(
                    self.refusal("the device asks for a second login, and its platform has no second_login")
                );
            }
            self.check_password_may_be_typed()?;
        }
        let username = self.endpoint.username()?.map(|user| self.plan.with_suffix(&user));
        for (question, answer) in [(Cue::Username, username), (Cue::Password, self.endpoint.password()?)] {
            if cue == question {
                let answer =
                    answer.ok_or_else(|| self.refusal("the login needs a setting that is missing"))?;
                let usual = self.line.enter;
                self.line.enter = self.plan.login_enter.filter(|_| self.line.is_telnet()).unwrap_or(usual);
                self.type_credential(&answer).await?;
                self.line.enter = usual;
                cue = self.next_cue().await?;
            }
        }
        match cue {
            Cue::Prompt => Ok(()),
            Cue::NewPassword => Err(self.refusal("the device wants the password changed; do that by hand")),
            _ => Err(self.refusal("the login was refused")),
        }
    }

    /// Gains privilege if that is wanted, and tells whether the login has it.
    async fn gain_privilege(&mut self) -> Result<bool> {
        let (plan, secret) = (self.plan, self.endpoint.secret(&SECRET)?);
        if self.style.shows_privilege(&self.asked) == Some(true) {
            return Ok(true);
        }
        let chosen = self.endpoint.get(&ENABLE_COMMAND)?;
        if let (None, None, Some(command)) = (&secret, &chosen, &plan.enable_by_login)
            && let Some(password) = self.endpoint.password()?
        {
            self.check_password_may_be_typed()?;
            let cue = self.command(&Step::line(command.clone())).await?;
            let cue = self.give_secret(cue, &password).await?;
            return self.check_privilege(cue, false);
        }
        let is_wanted =
            self.style.privileged || plan.enable_first || (secret.is_some() && plan.enable_at_login);
        if !is_wanted || (chosen.is_none() && plan.enable.is_empty()) {
            return Ok(false);
        }
        let (mut cue, text) = (Cue::Prompt, secret.as_deref().unwrap_or_default());
        if let Some(command) = chosen {
            // The operator's own command costs no trust.
            self.type_line(&command, Typed::Line).await?;
            cue = self.next_cue().await?;
            cue = self.give_secret(cue, text).await?;
        } else {
            for step in &plan.enable {
                if cue == Cue::Prompt && step.fits(&self.asked) {
                    cue = self.command(step).await?;
                    cue = self.give_secret(cue, text).await?;
                }
            }
        }
        self.check_privilege(cue, secret.is_some())
    }

    /// Answers the questions of a command that gains privilege.
    async fn give_secret(&mut self, mut cue: Cue, secret: &str) -> Result<Cue> {
        if cue == Cue::Username {
            cue = self.credential(&self.endpoint.username()?.unwrap_or_default()).await?;
        }
        if cue == Cue::Password {
            cue = self.credential(secret).await?;
            if cue == Cue::Password && self.has_said(self.plan.enable_again.as_ref()) {
                cue = self.credential(secret).await?;
            }
        }
        Ok(cue)
    }

    fn check_privilege(&self, cue: Cue, has_secret: bool) -> Result<bool> {
        let is_shown = self.style.shows_privilege(&self.asked);
        if cue == Cue::Prompt && is_shown.unwrap_or_else(|| !self.has_said(self.plan.errors.as_ref())) {
            Ok(true)
        } else if has_secret {
            Err(self.refusal("Failed to enter enable mode: the secret was refused"))
        } else {
            Err(Error::execution("Failed to enter enable mode: set secret"))
        }
    }

    async fn credential(&mut self, text: &str) -> Result<Cue> {
        self.type_credential(text).await?;
        self.next_cue().await
    }

    async fn type_credential(&mut self, text: &str) -> Result<()> {
        if !self.trust.holds() && !text.is_empty() {
            return Err(Error::denied(
                "no credential is typed after a command of the platform's own, which could have staged the \
                 question; if it is the command that gains privilege, set enable_command to it",
            ));
        }
        self.has_typed_credential = true;
        self.type_line(text, Typed::Line).await
    }

    async fn command(&mut self, step: &Step) -> Result<Cue> {
        self.take_step(step, Typed::Line).await?;
        self.next_cue().await
    }

    async fn take_step(&mut self, step: &Step, kind: Typed) -> Result<()> {
        self.count_step()?;
        let text = step.text.as_deref().unwrap_or_default();
        if step.is_key {
            self.trust.note_key(text);
            self.type_keys(text, Typed::Answer).await
        } else {
            self.trust.note_line(text);
            self.type_line(text, kind).await
        }
    }

    fn count_step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(self.refusal("the platform's answers do not lead to the command line"));
        }
        Ok(())
    }

    async fn type_line(&mut self, text: &str, kind: Typed) -> Result<()> {
        if text.contains(char::is_control) {
            return Err(Error::invocation("a credential for a terminal cannot hold control characters"));
        }
        self.type_keys(&format!("{text}\n"), kind).await
    }

    async fn type_keys(&mut self, keys: &str, kind: Typed) -> Result<()> {
        self.line.screen.wipe();
        (self.watch, self.typed) = (Watch::new(self.style.unsolicited.as_ref(), &self.line.screen), kind);
        self.line.write(keys.as_bytes()).await
    }

    async fn next_cue(&mut self) -> Result<Cue> {
        match self.cue().await {
            // Some devices answer a wrong password by hanging up.
            Err(error) if self.line.has_hung_up().await => Err(Error::auth(error)),
            outcome => outcome,
        }
    }

    /// The next cue that is none of the plan's questions.
    async fn cue(&mut self) -> Result<Cue> {
        loop {
            let cue = self.any_cue().await?;
            let Cue::Question(place) = cue else { return Ok(cue) };
            self.has_answered = true;
            self.take_step(&self.plan.answers[place], Typed::Answer).await?;
        }
    }

    async fn any_cue(&mut self) -> Result<Cue> {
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
            } else if spoke.elapsed() > DOUBT && self.has_said(self.plan.errors.as_ref()) {
                return Err(self.refusal("the login was refused"));
            } else if self.typed != Typed::Line && settle == SETTLE && spoke.elapsed() > NUDGE_AFTER {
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
        if self.typed == Typed::Line && self.line.screen.lines().is_empty() {
            return Ok(None);
        }
        if !self.plan.answers.is_empty() {
            let recent = self.recent();
            if let Some(place) = self.plan.answers.iter().position(|answer| answer.fits(&recent)) {
                return Ok(Some(Cue::Question(place)));
            }
        }
        let cue = self.cue_on(&waiting.text)?;
        // The driver says what a log message is. If other keys of its own have answered the question, and it calls
        // the rest messages, the credential would be typed at a prompt.
        let is_plain = self.plan.is_plain && self.steps <= 1 && !self.has_answered;
        let is_sure = is_plain || self.line.waits_behind(&waiting.text);
        Ok(cue.filter(|cue| is_sure || *cue == Cue::Prompt))
    }

    fn cue_on(&self, last: &str) -> Result<Option<Cue>> {
        let may_end_in_word = self.plan.prompt_ends_line && !self.has_typed_credential;
        // These two questions could also be the prompts of devices with such names.
        let is_word = |line: &str, word: &str| line.trim_end().eq_ignore_ascii_case(word);
        Ok(if matches(&*regex::compile(PASSWORD)?, last) {
            Some(if matches(&*regex::compile(NEW_PASSWORD)?, last) {
                Cue::NewPassword
            } else {
                Cue::Password
            })
        } else if matches(&*regex::compile(USERNAME)?, last) {
            Some(Cue::Username)
        } else if matches(&self.style.prompt, last) {
            (may_end_in_word || !last.ends_with(char::is_alphanumeric)).then_some(Cue::Prompt)
        } else if is_word(last, "user>") {
            Some(Cue::Username)
        } else if is_word(last, "password>") && is_word(&self.asked, "user>") {
            Some(Cue::Password)
        } else {
            None
        })
    }

    /// The end of what the device has said since the last key. A driver's patterns never see an echo.
    fn recent(&self) -> String {
        let mut shown = self.line.screen.all();
        if self.typed == Typed::Line {
            shown = shown.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
        }
        String::from_utf8_lossy(&shown[shown.len().saturating_sub(RECENT)..]).into_owned()
    }

    fn has_said(&self, pattern: Option<&Arc<Regex>>) -> bool {
        pattern.is_some_and(|pattern| matches(pattern, &self.recent()))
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
        let said =
            if self.has_typed_credential { String::new() } else { super::last_words(&self.line.screen) };
        Error::auth(format!("{}: {}{said}", self.line.address, printable(problem)))
    }
}
