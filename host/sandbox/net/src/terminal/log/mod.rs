//! `session_log`: what a terminal has shown, and perhaps what was typed, without the secrets.

mod file;
mod mask;

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_settings::ssh::JUMP_SETTINGS;
use proxyhost_settings::terminal::{SESSION_LOG, SESSION_LOG_FILE_MODE, SESSION_LOG_RECORD_WRITES};
use proxyhost_types::setting::{Kind, value_of};
use proxyhost_types::{Error, Result};

use crate::endpoint::{Endpoint, expand_home};
pub(crate) use file::Files;
use mask::{Masker, Secrets};

/// How long a job waits for the disk. A log is never a reason to fail one.
const WRITE_TIME: Duration = Duration::from_secs(5);
/// A long answer is masked in pieces of about this size.
const PIECE: usize = 64 << 10;

/// The log of one terminal, which does nothing unless the settings ask for one.
#[derive(Clone, Default)]
pub(crate) struct Log(Option<Arc<Shared>>);

struct Shared {
    files: Arc<Files>,
    path: PathBuf,
    /// Whether the file is emptied when this process first writes to it.
    starts_afresh: bool,
    records_writes: bool,
    /// The device's address, which tells its part of a file from the others'.
    speaker: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    secrets: Secrets,
    shown: Masker,
    typed: Masker,
    /// Masked, and not yet in the file.
    pending: String,
    has_dropped: bool,
    has_begun: bool,
}

impl Log {
    pub fn for_endpoint(endpoint: &Endpoint, files: &Arc<Files>) -> Result<Self> {
        let Some(path) = endpoint.get(&SESSION_LOG)? else { return Ok(Self::default()) };
        let starts_afresh = match endpoint.get(&SESSION_LOG_FILE_MODE)?.to_ascii_lowercase().as_str() {
            "write" => true,
            "append" => false,
            _ => return Err(Error::invocation("session_log_file_mode must be write or append")),
        };
        let address = endpoint.address(Some(if endpoint.is_telnet()? { 23 } else { 22 }))?;
        let path = path.replace("{host}", &address.host).replace("{port}", &address.port.to_string());
        let state = State { secrets: credentials(endpoint), ..State::default() };
        Ok(Self(Some(Arc::new(Shared {
            files: files.clone(),
            path: expand_home(&path),
            starts_afresh,
            records_writes: endpoint.get(&SESSION_LOG_RECORD_WRITES)?,
            speaker: address.to_string(),
            state: Mutex::new(state),
        }))))
    }

    /// Notes what the device has sent.
    pub fn shown(&self, bytes: &[u8]) {
        let Some(log) = &self.0 else { return };
        let mut state = log.state.lock();
        // A piece ends with a line where it can, since some secrets are only known by their whole line.
        let (lines, rest) =
            bytes.split_at(bytes.iter().rposition(|it| *it == b'\n').map_or(bytes.len(), |at| at + 1));
        if state.shown.push(lines) > PIECE {
            state.settle(false);
        }
        state.shown.push(rest);
    }

    /// Notes what is about to be typed.
    pub fn typed(&self, keys: &[u8]) {
        let Some(log) = &self.0 else { return };
        let state = &mut *log.state.lock();
        if state.shown.ends_in_question_for_secret() {
            state.secrets.learn(keys.trim_ascii());
        }
        state.settle(false);
        state.shown.expect_echo_of(keys, &state.secrets);
        if log.records_writes {
            state.typed.push(keys);
            state.settle(false);
        }
    }

    /// Writes what has gathered. Unless the terminal has closed, text that may be the start of a secret waits.
    pub async fn flush(&self, has_closed: bool) {
        if let Some(writing) = self.0.as_ref().and_then(|log| log.writing(has_closed)) {
            Box::pin(writing).await;
        }
    }
}

impl Shared {
    /// The work of writing what has gathered, if anything has.
    fn writing(&self, has_closed: bool) -> Option<impl Future<Output = ()> + use<>> {
        let mut state = self.state.lock();
        state.settle(has_closed);
        if std::mem::take(&mut state.has_dropped) {
            state.pending += "\n# The rest of this answer is left out.\n";
        }
        if state.pending.is_empty() {
            return None;
        }
        let (text, is_login) =
            (std::mem::take(&mut state.pending), !std::mem::replace(&mut state.has_begun, true));
        let (files, path, speaker) = (self.files.clone(), self.path.clone(), self.speaker.clone());
        let (owner, starts_afresh) = (path.display().to_string(), self.starts_afresh);
        let write = move || files.add(&path, starts_afresh, &speaker, is_login, &text);
        Some(async move {
            if tokio::time::timeout(WRITE_TIME, proxyhost_fair::blocking(&owner, write)).await.is_err() {
                tracing::warn!("The session_log {owner} is slow to write, and may lack a part");
            }
        })
    }
}

/// A job that is killed drops its terminal, and what that showed last is just what its user wants to see.
impl Drop for Shared {
    fn drop(&mut self) {
        if let (Some(writing), Ok(runtime)) = (self.writing(true), tokio::runtime::Handle::try_current()) {
            runtime.spawn(writing);
        }
    }
}

impl State {
    /// Masks what has gathered, and moves it to `pending`.
    fn settle(&mut self, has_closed: bool) {
        for masker in [&mut self.shown, &mut self.typed] {
            let masked = masker.take(&self.secrets, has_closed);
            if self.pending.len() < file::MAX_BYTES as usize / 2 {
                spell(&masked, &mut self.pending);
            } else {
                self.has_dropped |= !masked.is_empty();
            }
        }
    }
}

/// Every credential among the settings, under any of its names.
fn credentials(endpoint: &Endpoint) -> Secrets {
    let jump = endpoint.get(&JUMP_SETTINGS).ok().flatten().unwrap_or_default();
    let mut secrets = Secrets::default();
    let settings = proxyhost_settings::all().filter(|setting| setting.kind == Kind::Secret);
    for name in settings.flat_map(|setting| &setting.names) {
        for value in [&endpoint.settings, &jump].into_iter().filter_map(|settings| value_of(settings, name)) {
            secrets.add(&value.to_string());
        }
    }
    secrets
}

/// Writes bytes as text that is safe to show on a terminal, and from which they can be told again. CRLF is one line end.
fn spell(bytes: &[u8], text: &mut String) {
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().replace("\r\n", "\n").chars() {
            match character {
                '\n' | '\t' => text.push(character),
                '\\' => *text += r"\\",
                '\r' => *text += r"\r",
                '\x1b' => *text += r"\e",
                _ if character.is_control() => spell_bytes(character.to_string().as_bytes(), text),
                _ => text.push(character),
            }
        }
        spell_bytes(chunk.invalid(), text);
    }
}

fn spell_bytes(bytes: &[u8], text: &mut String) {
    for byte in bytes {
        let _ = write!(text, r"\x{byte:02x}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_log_acts_on_the_terminal_that_shows_it() {
        let mut text = String::new();
        spell(b"\x1b[2Ka\\b\x08\r\r\n\xc3\xa9\xff\xc2\x9b\tsw1#", &mut text);
        assert_eq!(text, "\\e[2Ka\\\\b\\x08\\r\né\\xff\\xc2\\x9b\tsw1#");
    }
}
