//! Finds the line on which a device waits, among the log messages that it prints unasked.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::Regex;
use tokio::time::Instant;

use super::request::Encoding;
use super::screen::{Screen, short_text};

/// How far into a line a message is looked for, which keeps the search of a growing line linear.
pub(super) const REACH: usize = 4096;

/// Follows one screen as it fills, and reads each of its lines once.
pub(super) struct Watch {
    unsolicited: Option<Arc<Regex>>,
    /// The start of the screen's first line, which came before the screen was wiped.
    wiped: Vec<u8>,
    read: Progress,
    /// The line that `remaining` was last asked about, and when it was first asked.
    timed: Option<(Range<usize>, Instant)>,
}

#[derive(Clone, Default)]
struct Progress {
    end: usize,
    /// The last text that is no message. If it was printed again after messages, this is its first copy.
    said: Range<usize>,
    /// Whether other text came before that.
    preceded: bool,
    /// Whether messages have come since its last copy.
    covered: bool,
    /// Whether its last copy came straight after a message.
    follows_message: bool,
    messages: usize,
}

/// The line that may be a prompt, a question or a pager's. Its text is empty if there is none.
pub(super) struct Waiting {
    pub text: String,
    /// Where it is on the screen. Only messages and copies of it come later.
    pub place: Range<usize>,
    /// Whether messages follow it. Then it may just as well be a line of output.
    pub covered: bool,
    pub follows_message: bool,
    /// Whether there are messages, and nothing else but this line.
    pub among_messages: bool,
    /// How many messages there are in all.
    pub messages: usize,
}

impl Watch {
    /// It passes over the lines that are on the screen already.
    pub fn new(unsolicited: Option<&Arc<Regex>>, screen: &Screen) -> Self {
        let read = Progress { end: screen.lines().len(), ..Progress::default() };
        Self { unsolicited: unsolicited.cloned(), wiped: screen.wiped().to_vec(), read, timed: None }
    }

    pub fn knows_messages(&self) -> bool {
        self.unsolicited.is_some()
    }

    /// Where in a line a message starts.
    pub fn message_start(&self, line: &[u8]) -> Option<usize> {
        let pattern = self.unsolicited.as_ref()?;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = &line[..line.len().min(REACH)];
        let start = |text: &str| Some(pattern.find(text).ok()??.range()).filter(|it| !it.is_empty());
        if let Ok(text) = str::from_utf8(line) {
            return Some(start(text)?.start);
        }
        let text = Encoding::Latin1.decode(line);
        Some(text[..start(&text)?.start].chars().count())
    }

    /// Whether the screen's first line is the rest of a message.
    pub fn continues_message(&self, first_line: &[u8]) -> bool {
        let whole = [&self.wiped, &first_line[..first_line.len().min(REACH)]].concat();
        self.message_start(&whole).is_some_and(|start| start < self.wiped.len())
    }

    pub fn look(&mut self, screen: &Screen) -> Waiting {
        let (all, ended) = (screen.all(), screen.lines().len());
        let mut now = self.read_ended_lines(screen);
        let unfinished = &all[ended..];
        self.take_line(&mut now, all, unfinished);
        let waits = now.covered || !unfinished.trim_ascii().is_empty();
        let place = if waits && !now.said.is_empty() { now.said } else { ended..ended };
        Waiting {
            text: short_text(&all[place.clone()]),
            place,
            covered: now.covered,
            follows_message: now.follows_message,
            among_messages: now.messages > 0 && !now.preceded,
            messages: now.messages,
        }
    }

    /// What is left of a pause that began when this line appeared. Messages do not prolong it, since they may
    /// never stop.
    pub fn remaining(&mut self, waiting: &Waiting, pause: Duration) -> Duration {
        if let Some((place, since)) = &self.timed
            && *place == waiting.place
        {
            return pause.saturating_sub(since.elapsed());
        }
        self.timed = Some((waiting.place.clone(), Instant::now()));
        pause
    }

    fn read_ended_lines(&mut self, screen: &Screen) -> Progress {
        let mut read = self.read.clone();
        if self.knows_messages() {
            for line in screen.lines()[read.end..].split_inclusive(|it| *it == b'\n') {
                self.take_line(&mut read, screen.all(), line);
            }
        }
        read.end = screen.lines().len();
        self.read = read.clone();
        read
    }

    fn take_line(&self, progress: &mut Progress, all: &[u8], line: &[u8]) {
        let start = progress.end;
        progress.end += line.len();
        let continued = start == 0 && !line.is_empty() && self.continues_message(line);
        let message = if continued { Some(0) } else { self.message_start(line) };
        let text = &line[..message.unwrap_or(line.len())];
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        if !text.trim_ascii().is_empty() {
            let repeated = progress.covered && all[progress.said.clone()].trim_ascii() == text.trim_ascii();
            if !repeated {
                progress.preceded = !progress.said.is_empty();
                progress.said = start..start + text.len();
            }
            progress.follows_message = std::mem::take(&mut progress.covered);
        }
        if message.is_some() {
            progress.covered = true;
            progress.messages += 1;
        }
    }
}
