//! Asking a device, so that every failure names its command.

use proxyhost_sdk::{Code, Error, Result, Value};

use crate::Device;

pub struct Reply<T> {
    command: String,
    pub body: T,
}

impl<T> Reply<T> {
    pub fn new(command: &str, body: Result<T>) -> Result<Self> {
        let body = body.map_err(|error| error.context(format!("'{command}' failed")))?;
        Ok(Self { command: command.to_owned(), body })
    }

    pub fn read<'a, R>(&'a self, parse: impl FnOnce(&'a T) -> Result<R>) -> Result<R> {
        parse(&self.body)
            .map_err(|error| error.context(format!("cannot read the output of '{}'", self.command)))
    }
}

pub fn json(device: &mut dyn Device, command: &str) -> Result<Reply<Value>> {
    Reply::new(command, device.json(command))
}

/// A command's output with plain line ends. A complaint in its place is an error.
pub fn text(device: &mut dyn Device, command: &str) -> Result<Reply<String>> {
    let body = device.text(command).and_then(|mut text| {
        text.retain(|c| c != '\r');
        // IOS's `exec prompt timestamp` puts these two lines before every output.
        for stamp in ["Load for five secs", "Time source is ", "No time source, "] {
            if text.trim_start().starts_with(stamp) {
                let rest = text.trim_start().split_once('\n').map_or(0, |(_, rest)| rest.len());
                text.drain(..text.len() - rest);
            }
        }
        complaint(&text).map(Error::execution).map_or(Ok(text), Err)
    });
    Reply::new(command, body)
}

/// A complaint may follow an echo of the command and a line with a caret.
fn complaint(text: &str) -> Option<&str> {
    const OPENINGS: [&str; 6] = [
        "%",
        "ERROR:",
        "Syntax error",
        "Command authorization failed",
        "startup-config is not present",
        "No startup configuration",
    ];
    let mut first_lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(3);
    first_lines.find(|line| OPENINGS.iter().any(|opening| line.starts_with(opening)))
}

/// `None` if the device refused in words that hold one of `phrases`, which are in lower case.
pub fn unless<T>(phrases: &[&str], reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(error) if error.code == Code::Execution => {
            let message = error.message.to_ascii_lowercase();
            if phrases.iter().any(|phrase| message.contains(phrase)) { Ok(None) } else { Err(error) }
        }
        other => other.map(Some),
    }
}

/// For [`unless`]: whatever the device's reason.
pub const REFUSED: &[&str] = &[""];

/// Whether a device says that the login may not do something. That tells nothing of what the device has.
pub fn is_denial(said: &str) -> bool {
    let said = said.to_ascii_lowercase();
    ["permission denied", "authorization", "not authorized"].iter().any(|phrase| said.contains(phrase))
}

/// `None` if the device refused for any reason but a denial, as it may for something that it lacks.
pub fn if_present<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(error) if is_denial(&error.message) => Err(error),
        other => unless(REFUSED, other),
    }
}
