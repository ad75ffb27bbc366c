//! Tells a device's echo of what was typed from its answer.

use proxyhost_parse::regex::Regex;

use super::matches;
use super::screen::short_text;
use super::watch::Watch;

/// How much may come before an echo, of text that is not known to be messages.
const LEAD: usize = 4096;
/// How many bytes at either end identify a line that is cut by scrolling or wrapping.
const EDGE: usize = 20;

/// A line in the form in which it is compared. A device shows Ctrl-C as `^C`, or not at all.
fn plain(line: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(line.len());
    for &byte in line.iter().filter(|it| !it.is_ascii_control()) {
        kept.push(byte);
        if kept.ends_with(b"^C") {
            kept.truncate(kept.len() - 2);
        }
    }
    kept.trim_ascii().to_vec()
}

fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|it| *it == b'\n')
}

fn tail(line: &[u8]) -> &[u8] {
    &line[line.len().saturating_sub(EDGE)..]
}

/// The first line that was typed.
pub(super) struct Command(Vec<u8>);

pub(super) struct Echo {
    /// Where on the screen the answer starts.
    pub end: usize,
    /// False if the echo ran into a message, whose end cannot be told.
    pub sure: bool,
}

impl Command {
    pub fn new(keys: &[u8]) -> Self {
        Self(plain(lines_of(keys).next().unwrap_or_default()))
    }

    /// `asked` is the prompt or question at which the command was typed.
    pub fn echo(&self, lines: &[u8], watch: &Watch, asked: &str) -> Option<Echo> {
        if watch.knows_messages()
            && let Some(echo) = self.echo_among_messages(lines, watch, asked.trim_ascii_end().as_bytes())
        {
            return Some(echo);
        }
        let mut end = 0;
        for line in lines_of(&lines[..lines.len().min(self.0.len() + LEAD)]) {
            let first = end == 0 && watch.message_start(line).is_none();
            end += line.len();
            let shown = plain(line);
            if shown == self.0 || (first && self.resembles(&shown)) {
                return Some(Echo { end, sure: true });
            }
        }
        None
    }

    /// The echo that follows the end of an earlier answer, which came too late to be thrown away.
    pub fn echo_after_prompt(&self, lines: &[u8], asked: &str) -> Option<Echo> {
        let mut end = 0;
        for line in lines_of(&lines[..lines.len().min(self.0.len() + LEAD)]) {
            end += line.len();
            let typed = line.strip_prefix(asked.trim_ascii_end().as_bytes());
            if line.ends_with(b"\n") && typed.is_some_and(|typed| plain(typed) == self.0) {
                return Some(Echo { end, sure: true });
            }
        }
        None
    }

    /// An echo may be cut at either end by scrolling or wrapping.
    fn resembles(&self, shown: &[u8]) -> bool {
        let command = &self.0;
        let cut = command.len() > 60 && !shown.is_empty() && command.ends_with(shown);
        shown.starts_with(&command[..command.len().min(EDGE)]) || shown.ends_with(tail(command)) || cut
    }

    /// Joins the pieces of an echo. After a message, a device either goes on where it was, or prints the prompt
    /// again with all that has been typed.
    fn echo_among_messages(&self, lines: &[u8], watch: &Watch, asked: &[u8]) -> Option<Echo> {
        let (mut end, mut pieces) = (0, Vec::new());
        // IOS ends no message with a line feed, so the echo may end on a message's line.
        let (mut ends_like_echo, mut last_interruption) = (None, None);
        for line in lines_of(lines) {
            let message = self.message_start(line, end == 0, watch);
            end += line.len();
            let mut text = &line[..message.unwrap_or(line.len())];
            if let Some(typed) = self.after_prompt(text, asked) {
                pieces.clear();
                text = typed;
            }
            let in_one_piece = pieces.trim_ascii().is_empty() && ends_like_echo.is_none();
            pieces.extend(text.iter().filter(|it| **it != b'\n'));
            let shown = plain(&pieces);
            let rest = self.0.strip_prefix(shown.as_slice());
            let whole = shown == self.0 || (rest.is_none() && in_one_piece && self.resembles(&shown));
            if whole && message.is_none() {
                return Some(Echo { end: end + self.repeats(&lines[end..], watch, asked), sure: true });
            }
            let Some(rest) = rest else { break };
            if message.is_some() && plain(line).ends_with(rest.trim_ascii()) {
                ends_like_echo.get_or_insert(end);
            }
            if message.is_some() && !shown.is_empty() {
                last_interruption = Some(end);
            }
        }
        Some(Echo { end: ends_like_echo.or(last_interruption)?, sure: false })
    }

    fn message_start(&self, line: &[u8], first: bool, watch: &Watch) -> Option<usize> {
        let own = watch.message_start(line);
        if !first || !watch.continues_message(line) {
            return own;
        }
        let shown = plain(&line[..own.unwrap_or(line.len())]);
        let is_echo = !shown.is_empty() && (self.0.starts_with(&shown) || self.resembles(&shown));
        if is_echo { own } else { Some(0) }
    }

    fn after_prompt<'a>(&self, text: &'a [u8], asked: &[u8]) -> Option<&'a [u8]> {
        if self.0.starts_with(asked) { None } else { text.strip_prefix(asked) }
    }

    /// The length of the messages that came just before the Enter key, with the echo that is printed after them.
    fn repeats(&self, lines: &[u8], watch: &Watch, asked: &[u8]) -> usize {
        let (mut end, mut length, mut interrupted) = (0, 0, false);
        for line in lines_of(lines) {
            end += line.len();
            let message = watch.message_start(line);
            let text = &line[..message.unwrap_or(line.len())];
            if interrupted && self.after_prompt(text, asked).is_some_and(|typed| plain(typed) == self.0) {
                (length, interrupted) = (end, false);
            } else if !text.trim_ascii().is_empty() {
                break;
            }
            interrupted |= message.is_some();
        }
        length
    }
}

/// Lines that are typed at once, such as a banner's. Until its last line is echoed, what looks like a prompt or
/// a pager may be its text.
pub(super) struct Block {
    /// Those that are not blank.
    lines: Vec<Vec<u8>>,
    /// How many lines like the last of those, and then how many blank ones, have yet to be echoed.
    copies_due: usize,
    blanks_due: usize,
    /// How much of the screen has been read, and how many lines with text that held.
    read: usize,
    seen: usize,
}

impl Block {
    /// Nothing for a single line.
    pub fn new(keys: &[u8], prompt: &Regex) -> Option<Self> {
        let mut lines: Vec<_> = lines_of(keys).filter(|line| line.ends_with(b"\n")).map(plain).collect();
        if lines.len() < 2 {
            return None;
        }
        let blanks_due = lines.iter().rev().take_while(|line| line.is_empty()).count();
        lines.retain(|line| !line.is_empty());
        let mut block = Self { lines, copies_due: 0, blanks_due, read: 0, seen: 0 };
        block.copies_due = block.lines.iter().filter(|line| block.is_like_last(line, prompt)).count();
        Some(block)
    }

    fn is_like_last(&self, shown: &[u8], prompt: &Regex) -> bool {
        let Some(last) = self.lines.last() else { return false };
        if last.len() > EDGE {
            return shown.ends_with(tail(last));
        }
        let Some(before) = shown.strip_suffix(last.as_slice()) else { return false };
        before.is_empty() || matches(prompt, &short_text(before))
    }

    /// Reads the lines that are new, and tells whether the echo is complete.
    pub fn is_echoed(&mut self, lines: &[u8], watch: &Watch, prompt: &Regex) -> bool {
        for line in lines_of(lines.get(self.read..).unwrap_or_default()) {
            let message = watch.message_start(line);
            let shown = plain(&line[..message.unwrap_or(line.len())]);
            self.seen += usize::from(!shown.is_empty());
            if self.copies_due > 0 {
                self.copies_due -= usize::from(self.is_like_last(&shown, prompt));
            } else if message.is_none() && (shown.is_empty() || matches(prompt, &short_text(&shown))) {
                self.blanks_due = self.blanks_due.saturating_sub(1);
            }
        }
        self.read = lines.len();
        self.copies_due == 0 && self.blanks_due == 0
    }

    /// Whether this may be the start of a line whose echo is still due.
    pub fn may_hold(&self, text: &str) -> bool {
        let text = plain(text.as_bytes());
        let due = self.seen < self.lines.len() + self.blanks_due;
        due && self.lines.iter().any(|line| line.starts_with(&text))
    }
}
