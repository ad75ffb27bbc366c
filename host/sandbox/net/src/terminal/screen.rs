//! Makes plain text of what a device sends to a terminal.

/// A longer line is no prompt.
const MAX_PROMPT: usize = 512;

#[derive(Default)]
pub(super) struct Screen {
    text: Vec<u8>,
    line_start: usize,
    /// After a carriage return, more text takes the place of the line.
    returned: bool,
    escape: Escape,
    /// The start of the first line, which was wiped before it ended.
    wiped: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum Escape {
    #[default]
    None,
    Begun,
    /// A control sequence, with its number so far.
    Control(usize),
    /// A window title, or the like.
    Command,
}

impl Screen {
    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.escape = match (self.escape, byte) {
                (_, 0x1b) => Escape::Begun,
                // A line feed ends any sequence, so that a stray escape cannot swallow the prompt.
                (_, b'\n') | (Escape::Begun, b'E') | (Escape::Control(_), b'L') => {
                    self.text.push(b'\n');
                    (self.line_start, self.returned) = (self.text.len(), false);
                    Escape::None
                }
                (Escape::None, _) => {
                    self.put(byte);
                    Escape::None
                }
                (Escape::Begun, b'[') => Escape::Control(0),
                (Escape::Begun, b']') => Escape::Command,
                (Escape::Control(number), b'0'..=b'9') => {
                    Escape::Control(number.saturating_mul(10).saturating_add((byte - b'0').into()))
                }
                (Escape::Control(number), b'D') => {
                    self.rub_out(number.max(1));
                    Escape::None
                }
                (Escape::Control(1 | 2), b'K') => {
                    self.clear_line();
                    Escape::None
                }
                (Escape::Command, 0x07) => Escape::None,
                (Escape::Begun, b' '..=b'/') | (Escape::Control(_), b' '..=b'?') | (Escape::Command, _) => {
                    self.escape
                }
                _ => Escape::None,
            };
        }
    }

    fn put(&mut self, byte: u8) {
        match byte {
            b'\r' => self.returned = true,
            0x08 => self.rub_out(1),
            _ if byte.is_ascii_control() && byte != b'\t' => {}
            _ => {
                if std::mem::take(&mut self.returned) {
                    self.clear_line();
                }
                self.text.push(byte);
            }
        }
    }

    /// A byte that is no part of a character in UTF-8 is a character by itself.
    fn rub_out(&mut self, characters: usize) {
        for _ in 0..characters.min(self.text.len() - self.line_start) {
            let line = &self.text[self.line_start..];
            let is_character = |width: &usize| str::from_utf8(&line[line.len() - width..]).is_ok();
            let width = (1..=line.len().min(4)).find(is_character).unwrap_or(line.len().min(1));
            self.text.truncate(self.text.len() - width);
        }
    }

    fn clear_line(&mut self) {
        self.text.truncate(self.line_start);
    }

    /// Removes the line that starts here, and all that follows it.
    pub fn cut(&mut self, line_start: usize) {
        self.line_start = self.line_start.min(line_start);
        self.clear_line();
    }

    /// Removes the lines that end before this place. Gives how many bytes they had.
    pub fn forget_lines_before(&mut self, place: usize) -> usize {
        let count = self.text[..place].iter().rposition(|it| *it == b'\n').map_or(0, |end| end + 1);
        self.text = self.text.split_off(count);
        self.line_start -= count;
        count
    }

    /// Empties the screen. It remembers how an unfinished line began, as that may be a log message.
    pub fn wipe(&mut self) {
        let mut wiped = if self.line_start == 0 { std::mem::take(&mut self.wiped) } else { Vec::new() };
        let room = MAX_PROMPT.saturating_sub(wiped.len());
        wiped.extend(self.text[self.line_start..].iter().take(room));
        *self = Self { wiped, ..Self::default() };
    }

    pub fn wiped(&self) -> &[u8] {
        &self.wiped
    }

    pub fn all(&self) -> &[u8] {
        &self.text
    }

    /// The lines that have ended.
    pub fn lines(&self) -> &[u8] {
        &self.text[..self.line_start]
    }

    /// The line that the cursor is on, unless it is too long to be a prompt.
    pub fn last_line(&self) -> String {
        short_text(&self.text[self.line_start..])
    }
}

/// A line's text, or nothing if it is too long to be a prompt.
pub(super) fn short_text(line: &[u8]) -> String {
    if line.len() > MAX_PROMPT { String::new() } else { String::from_utf8_lossy(line).into_owned() }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_split_gives_the_same_plain_text() {
        let mut rng = StdRng::seed_from_u64(7);
        for (sent, shown) in [
            ("\x1b[1;32mup\x1b[0m\r\r\n\x1b]0;title\x07\x1b(Bsw1#\0", "up\nsw1#"),
            ("a\n\x08\x08   \x08\x08\x08b é\x08 \x08\r\n", "a\nb \n"),
            ("10%\r\x1b[K100%\n\rabc\x1b[2Dx\x1b[?2004l", "100%\nax"),
            ("a\x1b[1M\x1b[24;1H\x1b[1Lb\x1bEsw1#", "a\nb\nsw1#"),
            ("\x1b]lost\nkept\x1b[2Ksw1#", "\nsw1#"),
        ] {
            for _ in 0..20 {
                let mut screen = Screen::default();
                sent.as_bytes().chunks(rng.random_range(1..9)).for_each(|piece| screen.feed(piece));
                assert_eq!(String::from_utf8_lossy(screen.all()), shown);
            }
        }
    }
}
