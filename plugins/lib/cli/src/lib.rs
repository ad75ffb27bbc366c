//! The command lines of network equipment, for the drivers that use them. They need `needs(terminal)`.

mod ahead;
mod catalog;
mod check;
mod commit;
mod config;
mod detect;
mod login;
mod memo;
mod modes;
mod output;
mod platform;
mod push;
pub mod settings;
mod step;
mod structured;

pub use commit::Commit;
use memo::Memo;
use netconfig::bytes;
use platform::matches;
pub use platform::{Platform, Verdict};
use proxyhost_sdk::prelude::*;
pub use proxyhost_sdk::terminal::Reply;
use proxyhost_sdk::terminal::{Encoding, Line, Terminal};
pub use push::{Push, Pushed, Rejection};
pub use step::Steps;
pub use structured::{Parse, structured};

/// A last line on which a device waits for an answer.
const QUESTION: &str =
    r"(?i)(?:\[confirm\]|[\[(]y(?:es)?[/,|]no?\b[^\n]{0,30}|\[(?:yes|no|y|n)\]:?|\]\?) ?\Z";
const MAX_QUESTIONS: usize = 5;

pub struct Cli {
    pub platform: Platform,
    /// How long a command may take. It starts at 60 seconds.
    pub timeout: Duration,
    terminal: Terminal,
    /// Whether a new login has to end in privileged mode.
    privileged: bool,
    is_second: bool,
    /// What the everyday prompt has in brackets, if anything.
    own_brackets: String,
    /// How we came to the present mode; `None` unless we entered config mode by the platform's command.
    trail: Option<config::Trail>,
    config_prompt: Memo,
    context: Memo,
    /// The prompts of the modes that the platform lists.
    other_modes: Memo,
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}

/// Output without the copies of the prompt and the command that a device has drawn before and after it.
fn without_repaints(output: &str, prompt: &str, echo: &str) -> String {
    let prompt = prompt.trim_ascii();
    // The echo itself may have been drawn behind a prompt.
    let command = echo.trim_ascii().rsplit(prompt).next().unwrap_or_default().trim_ascii();
    let is_copy = |line: &str| {
        let typed = line.trim_ascii().strip_prefix(prompt).map(str::trim_ascii);
        typed.is_some_and(|typed| typed.is_empty() || typed == command)
    };
    let lines: Vec<_> = output.split_inclusive('\n').collect();
    let start = lines.iter().take_while(|line| is_copy(line)).count();
    let copies_at_end = lines[start..].iter().rev().take_while(|line| is_copy(line)).count();
    lines[start..lines.len() - copies_at_end].concat()
}

/// A reply with its bytes as [`bytes`] holds them.
fn from_latin_1(mut reply: Reply) -> Reply {
    for text in [&mut reply.echo, &mut reply.output].into_iter().filter(|text| !text.is_ascii()) {
        *text = bytes::decode(&text.chars().map(|c| c as u8).collect::<Vec<_>>());
    }
    reply
}

impl Cli {
    /// Logs in, unless the device's terminal is still up.
    pub fn open(platform: Platform) -> Result<Self> {
        Self::start(platform, false)
    }

    /// As [`Cli::open`], for a terminal beside the driver's own connection.
    pub fn open_second(platform: Platform) -> Result<Self> {
        Self::start(platform, true)
    }

    fn start(platform: Platform, is_second: bool) -> Result<Self> {
        let terminal = platform.log_in(false, is_second)?;
        let prompt = terminal.prompt();
        let platform = platform.for_prompt(&prompt)?;
        Ok(Self {
            timeout: Duration::from_secs(60),
            terminal,
            privileged: false,
            is_second,
            own_brackets: config::own_brackets(last_line(&prompt)),
            trail: None,
            config_prompt: Memo::new(&platform.config_prompt),
            context: Memo::new(&platform.context),
            other_modes: Memo::new(&platform.modes.prompts()),
            platform,
        })
    }

    /// Logs in again if the connection was lost. Call it at the start of a job, and never in the middle of a
    /// change: a new login is not in the mode that the old one was.
    pub fn ready(&mut self) -> Result<()> {
        self.terminal = self.platform.log_in(self.privileged, self.is_second)?;
        Ok(())
    }

    /// The last line of the prompt.
    pub fn prompt(&self) -> String {
        last_line(&self.terminal.prompt()).to_owned()
    }

    pub fn alive(&self) -> bool {
        self.terminal.alive()
    }

    pub fn close(&mut self) {
        self.terminal.close();
    }

    /// As [`Terminal::line`], with this command line's timeout.
    pub fn line<'a>(&'a self, text: &'a str) -> Line<'a> {
        self.terminal.line(text).timeout(self.timeout)
    }

    /// A command's output, whether or not the device accepts it.
    pub fn command(&mut self, line: &str) -> Result<String> {
        let output = self.output_of(line.trim_end())?;
        let output = self.without_log_messages(line, output)?;
        Ok(String::from_utf8_lossy(&bytes::encode(&output)).into_owned())
    }

    /// Types raw text, with bytes that are not UTF-8 kept both ways, as [`bytes`] holds them.
    fn send_exactly(&mut self, text: &str, question: Option<&str>) -> Result<Reply> {
        let send = |line: Line<'_>| match question {
            Some(question) => line.raw().question(question).send(),
            None => line.raw().send(),
        };
        if !self.platform.speaks_utf_8() {
            return send(self.line(text));
        }
        let keys: String = bytes::encode(text).into_iter().map(char::from).collect();
        send(self.line(&keys).encoding(Encoding::Latin1)).map(from_latin_1)
    }

    fn output_of(&mut self, line: &str) -> Result<String> {
        // Some bytes of UTF-8 are control characters in Latin-1, so the host cannot make this check.
        if line.contains(char::is_control) {
            return Err(Error::invocation("a command must be one line, without control characters"));
        }
        let reply = self.send_exactly(&format!("{line}\n"), None)?;
        self.bare(reply)
    }

    /// As [`Cli::command`], but a complaint from the device is an error that quotes it.
    pub fn checked(&mut self, line: &str) -> Result<String> {
        let output = self.command(line)?;
        self.check_opening(line, &output).map(|()| output)
    }

    fn check_opening(&self, line: &str, output: &str) -> Result<()> {
        // A complaint comes first. Further down, the same words may be part of a banner or a log.
        let opening: Vec<_> = output.lines().filter(|line| !line.trim_ascii().is_empty()).take(3).collect();
        if self.platform.rejects(&opening.join("\n"))? {
            return Err(Rejection { line: line.to_owned(), answer: opening.join("\n") }.into());
        }
        Ok(())
    }

    /// A reply's output, without the lines that belong to the prompt, and without the last line feed.
    pub fn bare(&self, reply: Reply) -> Result<String> {
        let mut output = reply.output;
        if self.platform.repaints {
            output = without_repaints(&output, &self.prompt(), &reply.echo);
        }
        if reply.prompt.is_some() {
            output.truncate(output.strip_suffix('\n').unwrap_or(&output).len());
            for _ in 0..2 {
                let last = output.rfind('\n').unwrap_or(0);
                if self.context.matches(output[last..].trim_start_matches('\n'))? {
                    output.truncate(last);
                }
            }
        }
        Ok(output)
    }

    /// Types a line, and answers the questions that the platform knows. It stops at any other.
    fn converse(&mut self, line: &str, raw: bool) -> Result<Reply> {
        let question = self.any_question();
        let reply = if raw {
            self.send_exactly(line, Some(&question))?
        } else {
            self.line(line).question(&question).send()?
        };
        self.answer_questions(reply)
    }

    fn any_question(&self) -> String {
        let known = self.platform.answers.keys().map(|known| format!("(?:{known})|")).collect::<String>();
        format!("{known}(?i:{})", QUESTION.trim_start_matches("(?i)"))
    }

    fn answer_questions(&self, mut reply: Reply) -> Result<Reply> {
        let answers = &self.platform.answers;
        for _ in 0..MAX_QUESTIONS {
            if reply.prompt.is_some() {
                break;
            }
            let asked = last_line(&reply.output);
            let known = answers.iter().find(|(it, _)| matches(&it.to_string(), asked) == Ok(true));
            let Some((_, answer)) = known else { break };
            let answer = step::typed_text(answer.clone())?;
            let next = self.line(&answer).question(&self.any_question()).send()?;
            reply.output.extend([next.echo, next.output]);
            reply.prompt = next.prompt;
        }
        Ok(reply)
    }

    /// As `converse`, where the line must lead back to a prompt. If it does not, the session is ended.
    fn answered(&mut self, line: &str) -> Result<Reply> {
        let reply = self.converse(line, false)?;
        if reply.prompt.is_none() {
            self.close();
            return Err(Rejection { line: line.to_owned(), answer: reply.output }.into());
        }
        Ok(reply)
    }

    fn check_reply(&self, line: &str, reply: Reply) -> Result<Reply> {
        if self.platform.rejects(&self.without_messages(&reply.output)?)? {
            return Err(Rejection { line: line.to_owned(), answer: reply.output }.into());
        }
        Ok(reply)
    }

    /// As `answered`, where the line must be accepted. Gives the transcript.
    fn order(&mut self, line: &str) -> Result<String> {
        let reply = self.answered(line)?;
        self.check_reply(line, reply).map(|reply| reply.transcript())
    }

    /// As `order`, for keys that may be control characters.
    fn press(&mut self, keys: &str) -> Result<String> {
        let reply = self.converse(keys, true)?;
        self.check_reply(keys, reply).map(|reply| reply.transcript())
    }

    pub fn is_enabled(&self) -> bool {
        let Platform { enable, enable_prompt, .. } = &self.platform;
        if enable.is_empty() {
            true
        } else if enable_prompt.is_empty() {
            self.privileged
        } else {
            matches(enable_prompt, &self.prompt()) == Ok(true)
        }
    }

    /// Gains privilege, which takes a new login: the host types the secret at no other time.
    pub fn enable(&mut self) -> Result<()> {
        if !self.is_enabled() {
            self.terminal = self.platform.log_in(true, self.is_second)?;
        }
        // Where no prompt tells of privilege, only this does.
        self.privileged = self.platform.enable_at_login || self.platform.enable_prompt.is_empty();
        Ok(())
    }

    /// Gives up privilege.
    pub fn disable(&mut self) -> Result<String> {
        let was_enabled = self.is_enabled();
        self.privileged = false;
        if was_enabled { self.take_steps(&self.platform.disable.clone()) } else { Ok(String::new()) }
    }
}
