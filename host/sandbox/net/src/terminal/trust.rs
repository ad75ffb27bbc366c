//! Decides whether a question for a credential can be believed, after what a driver has had typed.
//!
//! A driver that could have anything typed first could run a command that asks for a password and then prints
//! it. So the lists here are closed, and no driver or data file adds to them.

/// Answers that run nothing which reads a line, even if a shell gets them.
const ANSWERS: [&str; 7] = ["", "y", "n", "yes", "no", "a", "c"];
/// Ctrl-C and Ctrl-Y.
const CONTROL_KEYS: [&str; 2] = ["\x03", "\x19"];
/// Commands that lead to another command line of the same device, and keep a password to themselves.
const COMMANDS: [&str; 14] = [
    "admin",
    "administrator",
    "cli",
    "enable",
    "enable-admin",
    "expert",
    "login",
    "sonic-cli",
    "sudo -i",
    "sudo -s",
    "sudo su",
    "system support diagnostic-cli",
    "telnet localhost",
    "tmsh",
];

#[derive(Default)]
pub(super) struct Trust {
    is_lost: bool,
    has_pressed_letter: bool,
}

fn is_number(text: &str) -> bool {
    (1..=2).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_answer(text: &str) -> bool {
    is_number(text) || ANSWERS.iter().any(|answer| text.eq_ignore_ascii_case(answer))
}

impl Trust {
    pub fn holds(&self) -> bool {
        !self.is_lost
    }

    pub fn note_line(&mut self, line: &str) {
        let is_level = line.strip_prefix("enable ").is_some_and(is_number);
        self.is_lost |= !(is_answer(line) || is_level || COMMANDS.contains(&line));
    }

    pub fn note_key(&mut self, key: &str) {
        if CONTROL_KEYS.contains(&key) {
            return;
        }
        // Several keys could spell a command.
        let is_first = !std::mem::replace(&mut self.has_pressed_letter, true);
        self.is_lost |= !(is_first && key.len() == 1 && (key == " " || is_answer(key)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds_after(keys: &[&str], lines: &[&str]) -> bool {
        let mut trust = Trust::default();
        keys.iter().for_each(|key| trust.note_key(key));
        lines.iter().for_each(|line| trust.note_line(line));
        trust.holds()
    }

    #[test]
    fn only_plain_answers_and_known_commands_keep_it() {
        assert!(holds_after(&["\x19", "a", "\x03"], &["", "N", "4", "cli", "enable 15", "sudo -s"]));
        for line in ["su", "read x", "enable; read x", "enable 1 x", "123", " y"] {
            assert!(!holds_after(&[], &[line, "enable"]), "{line}");
        }
        for keys in [&["n", "c"][..], &["x"], &["no"], &["\x1b"]] {
            assert!(!holds_after(keys, &[]), "{keys:?}");
        }
    }
}
