//! Typing and reading apart from each other, for a caller that conducts a dialogue by itself.

use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_types::{Error, Map, Result, map};
use tokio::time::{Instant, timeout};

use super::console::{Console, LOOK_BACK, context_in};
use super::request::{Encoding, Request};
use super::{DOUBT, Standing, Style, last_words, matches};

/// The silence that ends a read which waits for nothing in particular.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Write,
    Read,
}

impl Step {
    /// The step that the option `by_hand` asks for, and the options that then describe the request.
    pub fn among(options: &Map, text: &str) -> Result<(Option<Self>, Map)> {
        let mut options = options.clone();
        let step = match options.remove("by_hand").as_ref().map(|step| step.as_str()) {
            None => return Ok((None, options)),
            Some(Some("write")) => Self::Write,
            Some(Some("read")) if text.is_empty() => Self::Read,
            Some(_) => return Err(Error::invocation("by_hand must be write, or read with no text")),
        };
        options.insert("raw", true);
        Ok((Some(step), options))
    }
}

/// How far the screen has been read by hand.
#[derive(Default)]
pub(super) struct Cursor {
    read: usize,
    /// Whether keys were typed and nothing has been read since.
    awaits_answer: bool,
}

impl Standing {
    /// Takes in what the device has said between jobs. It is kept only if the last answer was left unfinished.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        let console = &mut self.console;
        if console.at_prompt {
            return console.line.drain(Duration::ZERO, None).await;
        }
        let deadline = Instant::now() + DOUBT;
        while Instant::now() < deadline && console.line.listen(Duration::ZERO).await? {}
        console.note_prompt(&self.style);
        Ok(())
    }
}

impl Console {
    pub async fn by_hand(&mut self, step: Step, request: &Request, style: &Style) -> Result<Map> {
        let work = async {
            if step == Step::Read {
                return self.read_unread(request, style).await;
            }
            (self.at_prompt, self.cursor.awaits_answer) = (false, true);
            self.line.write(&request.keys).await.map(|()| String::new())
        };
        let Ok(output) = timeout(request.timeout, work).await else {
            let what = if request.until.is_some() { "the expected pattern" } else { "the device" };
            let message = format!("timed out after {:?} waiting for {what}", request.timeout);
            return Err(Error::timeout(message + &last_words(&self.line.screen)).context(&self.line.address));
        };
        Ok(map! { "echo" => "", "output" => output?, "prompt" => self.at_prompt.then_some(&self.prompt) })
    }

    async fn read_unread(&mut self, request: &Request, style: &Style) -> Result<String> {
        let awaits_answer = std::mem::take(&mut self.cursor.awaits_answer);
        let length = if let Some(until) = &request.until {
            self.await_match(until, request.encoding).await?
        } else if let Some(quiet) = request.quiet {
            while self.line.listen(quiet).await? || self.unread().is_empty() {}
            self.unread().len()
        } else {
            let deadline = Instant::now() + DOUBT.min(request.timeout / 2);
            while Instant::now() < deadline
                && (self.line.listen(PAUSE).await? || (awaits_answer && self.unread().is_empty()))
            {
            }
            self.unread().len()
        };
        let output = request.encoding.decode(&self.unread()[..length]);
        self.cursor.read = self.start_of_unread() + length;
        let is_at_prompt = self.note_prompt(style);
        if self.unread().is_empty() && !output.is_empty() && is_at_prompt {
            self.line.screen.wipe();
            (self.at_prompt, self.cursor.read) = (true, 0);
        } else if !self.line.screen.all().is_empty() {
            self.at_prompt = false;
            self.cursor.read -= self.line.screen.forget_lines_before(self.cursor.read);
        }
        Ok(output)
    }

    /// Gives the length of what is unread up to the end of the first match.
    async fn await_match(&mut self, pattern: &Regex, encoding: Encoding) -> Result<usize> {
        let mut searched = 0;
        loop {
            let unread = self.unread();
            let start = unread.len().min(searched);
            let window = &unread[start..];
            // In Latin-1 each byte is one character, so a match in bytes that are not UTF-8 can still be placed.
            let end = match str::from_utf8(window).ok().filter(|_| matches!(encoding, Encoding::Utf8)) {
                Some(text) => pattern.find(text).map_err(regex::gave_up)?.map(|found| found.end()),
                None => {
                    let text = Encoding::Latin1.decode(window);
                    pattern
                        .find(&text)
                        .map_err(regex::gave_up)?
                        .map(|found| text[..found.end()].chars().count())
                }
            };
            if let Some(end) = end {
                return Ok(start + end);
            }
            let far_back = unread.len().saturating_sub(LOOK_BACK);
            // The search goes on from the start of a line where it can, which is also the start of a character.
            let line_start = unread[start.min(far_back)..far_back].iter().rposition(|it| *it == b'\n');
            searched = line_start.map_or(start.max(far_back.saturating_sub(LOOK_BACK)), |at| start + at + 1);
            while !self.line.listen(DOUBT).await? {}
        }
    }

    /// A device may rub out text that has been read already.
    fn start_of_unread(&self) -> usize {
        self.cursor.read.min(self.line.screen.all().len())
    }

    fn unread(&self) -> &[u8] {
        &self.line.screen.all()[self.start_of_unread()..]
    }

    /// Keys that were typed by hand may have changed the mode. Gives whether the screen ends in a prompt.
    fn note_prompt(&mut self, style: &Style) -> bool {
        let last = self.line.screen.last_line();
        let is_prompt = matches(&style.prompt, &last);
        if is_prompt {
            self.prompt.clone_from(&last);
            self.context = context_in(self.line.screen.lines(), style);
            self.asked = last;
        }
        is_prompt
    }
}
