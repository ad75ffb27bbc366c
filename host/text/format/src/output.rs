//! Salt's outputters. Whatever a device sent, the only control characters in the result are
//! newlines, tabs and the colours asked for.

mod highstate;
mod nested;

use std::fmt::Display;

use proxyhost_types::{Map, Value};

use crate::{json, yaml};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outputter {
    #[default]
    Nested,
    Json,
    Yaml,
    Highstate,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub color: bool,
    /// The job failed: `nested` shows its keys in red.
    pub failed: bool,
}

impl Outputter {
    pub const NAMES: [&str; 4] = ["nested", "json", "yaml", "highstate"];

    pub fn from_name(name: &str) -> Option<Self> {
        let index = Self::NAMES.iter().position(|known| *known == name)?;
        Some([Self::Nested, Self::Json, Self::Yaml, Self::Highstate][index])
    }

    /// Shows `{id: return}`. The text ends with one newline, as `salt` prints it.
    pub fn render(self, returns: &Map, options: Options) -> String {
        let data = Value::Map(returns.clone());
        let text = match self {
            Self::Nested => nested::render(&data, 0, options),
            Self::Json => json::dump_pretty(&data, 4),
            Self::Yaml => yaml::dump(&data),
            Self::Highstate => returns
                .iter()
                .map(|(id, data)| highstate::render(id, data, options))
                .collect::<Vec<_>>()
                .join("\n"),
        };
        format!("{}\n", text.trim_end_matches('\n'))
    }
}

/// Puts `?` for what could move the cursor, command the terminal or reorder a line.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(is_unsafe, "?")
}

/// The colours of Salt's default theme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Red,
    LightRed,
    Green,
    LightYellow,
    Cyan,
}

impl Options {
    /// The text, made [`printable`] and coloured if colour is on.
    pub fn paint(self, color: Color, text: impl Display) -> String {
        self.wrap(color, printable(&text.to_string()))
    }

    /// For text that is safe already, and may hold colours.
    fn wrap(self, color: Color, text: String) -> String {
        let code = match color {
            _ if !self.color => return text,
            Color::Red => "31",
            Color::LightRed => "1;31",
            Color::Green => "32",
            Color::LightYellow => "1;33",
            Color::Cyan => "36",
        };
        format!("\x1b[0;{code}m{text}\x1b[0;0m")
    }
}

/// Python's `splitlines`.
fn lines(text: &str) -> Vec<String> {
    let breaks = ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    text.replace("\r\n", "\n").split_terminator(breaks).map(str::to_owned).collect()
}
