//! Makes plain text of what a device sends to a terminal.

#[derive(Default)]
pub(super) struct Screen {
    text: Vec<u8>,
    line_start: usize,
    /// After a carriage return, more text takes the place of the line.
    returned: bool,
    escape: Escape,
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
                (_, b'\n') | (Escape::Begun, b'E') => {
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

    fn rub_out(&mut self, mut characters: usize) {
        while characters > 0 && self.text.len() > self.line_start {
            characters -= usize::from(self.text.pop().is_some_and(|byte| byte & 0xc0 != 0x80));
        }
    }

    pub fn clear_line(&mut self) {
        self.text.truncate(self.line_start);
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
        let line = &self.text[self.line_start..];
        if line.len() > 512 { String::new() } else { String::from_utf8_lossy(line).into_owned() }
    }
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
