//! The lines of config for NTP, accounts, SNMP and probes, on each OS.
//!
//! Whatever a user gives goes into a line through [`Lines::word`], [`Lines::secret`] or [`Lines::phrase`], so that it
//! cannot become a second command. Their errors never quote it, as it may be a secret.

pub mod ntp;
pub mod probes;
pub mod snmp;
mod type7;
pub mod users;

use proxyhost_sdk::prelude::*;

use crate::{Napalm, outline};

/// What stands for a secret in a comment.
pub const HIDDEN: &str = "<hidden>";

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Eos,
    Ios,
    Junos,
    Nxos,
    Xr,
}

/// One push, as it is put together.
pub struct Lines {
    pub syntax: Syntax,
    lines: Vec<String>,
    secrets: Vec<String>,
}

impl Lines {
    /// `None` for a driver whose devices have none of these services.
    pub fn new(driver: &str) -> Option<Self> {
        let syntax = match driver {
            "eos" => Syntax::Eos,
            "ios" => Syntax::Ios,
            "junos" => Syntax::Junos,
            "nxos" | "nxos_ssh" => Syntax::Nxos,
            "iosxr" | "iosxr_netconf" => Syntax::Xr,
            _ => return None,
        };
        Some(Self::of(syntax))
    }

    pub fn of(syntax: Syntax) -> Self {
        Self { syntax, lines: Vec::new(), secrets: Vec::new() }
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// A comment may quote a line that the device has rejected or does not show.
    pub fn without_secrets(&self, comment: &str) -> String {
        let mut secrets: Vec<_> = self.secrets.iter().collect();
        // One secret may be a part of another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(comment.to_owned(), |comment, secret| comment.replace(secret, HIDDEN))
    }

    fn add(&mut self, setting: &str) {
        let verb = if self.syntax == Syntax::Junos { "set " } else { "" };
        self.lines.push(format!("{verb}{setting}"));
    }

    fn remove(&mut self, setting: &str) {
        let verb = if self.syntax == Syntax::Junos { "delete" } else { "no" };
        self.lines.push(format!("{verb} {setting}"));
    }

    /// Text for the end of a line.
    fn phrase(&self, what: &str, text: &str) -> Result<String> {
        let special: &[char] = match self.syntax {
            Syntax::Eos | Syntax::Nxos => &[';', '|'],
            Syntax::Junos => &['\\'],
            Syntax::Ios | Syntax::Xr => &[],
        };
        let text = text.trim_matches(' ');
        if text.is_empty() || text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'))
        {
            return Err(Error::invocation(format!("{what} must be one line of text")));
        }
        if let Some(mark) = text.chars().find(|c| special.contains(c)) {
            return Err(Error::invocation(format!(
                "{what} must not hold '{mark}', which this OS would act on"
            )));
        }
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
        if self.syntax == Syntax::Junos && !is_plain {
            return Ok(format!("\"{}\"", text.replace('"', "\\\"")));
        }
        Ok(text.to_owned())
    }

    /// Text for the middle of a line.
    fn word(&self, what: &str, text: &str) -> Result<String> {
        if self.syntax == Syntax::Junos {
            return self.phrase(what, text);
        }
        // NX-OS sends the output of a command to the file that follows `>`.
        if text.contains(|c: char| c.is_whitespace() || c == '"') || text.starts_with(['>', '|']) {
            return Err(Error::invocation(format!("{what} must be one word, without quotes")));
        }
        self.phrase(what, text)
    }

    fn secret(&mut self, what: &str, text: &str) -> Result<String> {
        let word = self.word(what, text)?;
        self.secrets.extend([text.to_owned(), word.clone()]);
        Ok(word)
    }
}

/// Fails for a key that nothing would read.
fn refuse_others(what: &str, given: &Map, known: &[&str]) -> Result<()> {
    match given.keys().find(|key| !key.as_str().is_some_and(|key| known.contains(&key))) {
        Some(key) => Err(Error::invocation(format!("{what} has no '{key}'; it has {}", known.join(", ")))),
        None => Ok(()),
    }
}

/// The text under a key. As in NAPALM's shapes, an empty one is none.
fn filled(given: &Map, key: &str) -> Result<Option<String>> {
    Ok(given.read::<String>(key)?.filter(|text| !text.is_empty()))
}

/// The running config's commands that start in one of these ways. The getters leave out too much to edit a line by.
fn running(device: &mut Napalm, starts: &[&str]) -> Result<Vec<String>> {
    let config = device.config("running")?;
    if config.trim_start().starts_with('<') {
        return Err(Error::invocation(
            "this needs the config as commands, and not as XML; see config_encoding",
        ));
    }
    outline::commands(&config, &device.with(|link| link.rules())?, starts)
}
