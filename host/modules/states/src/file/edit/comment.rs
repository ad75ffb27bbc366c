//! What `file.comment` and `file.uncomment` do to a text.

use proxyhost_builtins::rendering::regex_escape;
use proxyhost_types::Result;

use super::pattern::{Pattern, is_in};

pub struct Comments<'a> {
    pub regex: &'a str,
    /// What starts a comment.
    pub mark: &'a str,
}

/// A text after the change, and the lines that changed, as they were and as they are.
#[derive(Default)]
pub struct Changed {
    pub text: String,
    pub old_lines: String,
    pub new_lines: String,
}

impl Comments<'_> {
    /// The regex's leading flags, and the rest of it without a leading `^`.
    fn parts(&self) -> (&str, &str) {
        let flags = self.regex.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
        let length = flags.filter(|(letters, _)| letters.chars().all(|c| "imsux".contains(c)));
        let (flags, rest) = self.regex.split_at(length.map_or(0, |(letters, _)| letters.len() + 3));
        (flags, rest.trim_start_matches('^'))
    }

    /// The regex as Salt's messages quote it.
    pub fn unanchored(&self) -> &str {
        let (_, rest) = self.parts();
        rest.strip_suffix('$').unwrap_or(rest)
    }

    /// Whether a line that matches is a comment, or else whether one is none. It may be indented.
    pub fn has_line(&self, text: &str, is_comment: bool) -> Result<bool> {
        let ((flags, rest), mark) = (self.parts(), regex_escape(self.mark));
        let start = if is_comment { format!(r"{mark}[ \t]*") } else { String::new() };
        is_in(&format!(r"(?m){flags}^[ \t]*{start}(?:{rest})"), text)
    }

    /// Makes comments of the lines that match from their first column, or else makes them none.
    pub fn apply(&self, text: &str, to_comment: bool) -> Result<Changed> {
        let ((flags, rest), mark) = (self.parts(), regex_escape(self.mark));
        let start = if to_comment { format!(r"(?![ \t]*{mark})") } else { format!(r"{mark}[ \t]*") };
        let (pattern, mut changed) =
            (Pattern::new(&format!("{flags}^{start}(?:{rest})"))?, Changed::default());
        for line in text.split_inclusive('\n') {
            if !pattern.is_in(line.trim_end_matches(['\r', '\n']))? {
                changed.text += line;
                continue;
            }
            let new = if to_comment { [self.mark, line].concat() } else { line.replacen(self.mark, "", 1) };
            changed.text += &new;
            changed.old_lines += line;
            changed.new_lines += &new;
        }
        Ok(changed)
    }
}
