//! A command line that is logged in: one command goes in, and its answer comes out.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_types::{Error, Map, Result, map};
use tokio::time::Instant;

use super::line::Line;
use super::{Style, last_words, matches};
use crate::endpoint::{only_options, printable, seconds};

/// The silence that makes a prompt believable when it has another name, or follows no echo.
const DOUBT: Duration = Duration::from_secs(1);
/// How far before the newest output a match of `until` may start, which keeps the search linear.
const LOOK_BACK: usize = 4096;

pub(super) struct Console {
    pub line: Line,
    /// The last one seen.
    pub prompt: String,
    /// False while the device is asking a question, or may have more to say.
    at_prompt: bool,
    /// Whether the device has shown that it does not echo commands.
    mute: bool,
}

pub(super) struct Request {
    keys: String,
    /// What the device will echo.
    command: String,
    timeout: Duration,
    until: Option<Arc<Regex>>,
    question: Option<Arc<Regex>>,
    quiet: Option<Duration>,
}

impl Request {
    pub fn new(text: &str, options: &Map) -> Result<Self> {
        only_options(options, &["timeout", "until", "question", "quiet", "raw"])?;
        let raw = options.read("raw")?.unwrap_or(false);
        if !raw && text.contains(char::is_control) {
            return Err(Error::invocation("a command must be one line, without control characters"));
        }
        let pattern = |key| options.read::<String>(key)?.map(|it| regex::compile(&it)).transpose();
        Ok(Self {
            keys: if raw { text.to_owned() } else { format!("{text}\n") },
            command: text.lines().next().unwrap_or_default().replace(char::is_control, "").trim().to_owned(),
            timeout: seconds(options, "timeout")?.unwrap_or(Duration::from_secs(30)),
            until: pattern("until")?,
            question: pattern("question")?,
            quiet: seconds(options, "quiet")?,
        })
    }

    /// Where the echo ends. It may be cut at either end by scrolling or wrapping, and follow a log message.
    fn echo_end(&self, lines: &[u8]) -> Option<usize> {
        let command = self.command.as_str();
        let head = &command[..command.ceil_char_boundary(20)];
        let tail = &command[command.floor_char_boundary(command.len().saturating_sub(20))..];
        let mut end = 0;
        for line in lines[..lines.len().min(command.len() + LOOK_BACK)].split_inclusive(|it| *it == b'\n') {
            let shown = String::from_utf8_lossy(line.trim_ascii());
            let cut = command.len() > 60 && !shown.is_empty() && command.ends_with(&*shown);
            let first = end == 0 && (shown.starts_with(head) || shown.ends_with(tail) || cut);
            end += line.len();
            if first || shown == command {
                return Some(end);
            }
        }
        None
    }
}

/// The part of a prompt that stays as the mode changes. IOS shortens a long name to make room for the mode.
fn stem(prompt: &str) -> &str {
    let prompt = prompt.trim_start();
    let name = &prompt[..prompt.find(['(', '>', '#', '$', '%', ':', ' ']).unwrap_or(prompt.len())];
    &name[..name.floor_char_boundary(16)]
}

impl Console {
    pub fn new(line: Line, prompt: String) -> Self {
        Self { line, prompt, at_prompt: true, mute: false }
    }

    /// Gives `{echo, output, prompt}`. After an error, the device may be anywhere in its answer.
    pub async fn send(&mut self, request: &Request, style: &Style) -> Result<Map> {
        self.line.drain(if self.at_prompt { Duration::ZERO } else { DOUBT / 4 }).await?;
        self.line.write(&request.keys).await?;
        self.await_end(request, style).await?;
        let screen = std::mem::take(&mut self.line.screen);
        let (last, echo_end) = (screen.last_line(), request.echo_end(screen.lines()));
        let was_at_prompt = std::mem::replace(&mut self.at_prompt, matches(&style.prompt, &last));
        if was_at_prompt && self.at_prompt {
            self.mute = echo_end.is_none();
        }
        if self.at_prompt {
            self.prompt = last;
        }
        let shown = if self.at_prompt { screen.lines() } else { screen.all() };
        let (echo, output) = shown.split_at(echo_end.unwrap_or(0));
        Ok(map! {
            "echo" => String::from_utf8_lossy(echo).into_owned(),
            "output" => String::from_utf8_lossy(output).into_owned(),
            "prompt" => self.at_prompt.then_some(&self.prompt),
        })
    }

    async fn await_end(&mut self, request: &Request, style: &Style) -> Result<()> {
        let deadline = Instant::now() + request.timeout;
        let mut searched = 0;
        loop {
            let screen = &self.line.screen;
            let last = screen.last_line();
            let echo_end = || request.echo_end(screen.lines());
            // The silence after which the answer is complete.
            let mut pause = request.quiet;
            if screen.lines().is_empty() && !self.mute {
                // This is still the echo, which may hold anything.
            } else if style.pager.as_ref().is_some_and(|pager| matches(pager, &last)) {
                self.line.screen.clear_line();
                self.line.write(" ").await?;
            } else if let Some(until) = &request.until {
                let start = if searched == 0 { echo_end().unwrap_or(0) } else { searched };
                let window = String::from_utf8_lossy(screen.all().get(start..).unwrap_or_default());
                if until.is_match(&*window).map_err(regex::gave_up)? {
                    return self.settle(deadline).await;
                }
                searched = Some(screen.all().len().saturating_sub(LOOK_BACK))
                    .filter(|it| *it > start)
                    .unwrap_or(searched);
            } else if matches(&style.prompt, &last) {
                let named = !stem(&last).is_empty() && stem(&last) == stem(&self.prompt);
                let sure = (named || last == self.prompt) && (self.mute || echo_end().is_some());
                pause = Some(if sure { Duration::ZERO } else { DOUBT });
            } else if request.question.as_ref().is_some_and(|question| matches(question, &last)) {
                pause = Some(DOUBT / 10);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || !self.line.listen(pause.unwrap_or(left).min(left)).await? {
                return if pause.is_some_and(|pause| pause < left) {
                    Ok(())
                } else {
                    Err(self.late(request))
                };
            }
        }
    }

    /// A pattern often matches a moment before the end of its line, or the prompt.
    async fn settle(&mut self, deadline: Instant) -> Result<()> {
        while Instant::now() < deadline && self.line.listen(DOUBT / 40).await.unwrap_or(false) {}
        Ok(())
    }

    /// The command is left out, since it may hold a secret.
    fn late(&self, request: &Request) -> Error {
        let prompt = format!("the prompt '{}'", printable(&self.prompt));
        let what = if request.until.is_some() { "the expected pattern" } else { &prompt };
        let said =
            if self.line.screen.lines().is_empty() { String::new() } else { last_words(&self.line.screen) };
        Error::timeout(format!("timed out after {:?} waiting for {what}{said}", request.timeout))
            .context(&self.line.address)
    }
}
