//! Byte streams to a device, and a command line on top of one.

use std::time::Duration;

use proxyhost_types::{Error, Result};

use crate::bindings::{host, milliseconds};

/// An SSH terminal or a TCP connection. Dropping it closes it.
pub struct Channel(pub(crate) host::io::Channel);

impl Channel {
    pub fn write(&self, data: impl AsRef<[u8]>) -> Result<()> {
        Ok(self.0.write(data.as_ref())?)
    }

    /// Writes a credential from the device's `proxy` settings, unseen. It needs the `secrets` grant.
    pub fn write_secret(&self, name: &str) -> Result<()> {
        Ok(self.0.write_secret(name)?)
    }

    /// At least one byte and at most `max`.
    pub fn read(&self, max: u32, timeout: Duration) -> Result<Vec<u8>> {
        Ok(self.0.read(max, milliseconds(timeout))?)
    }

    /// Everything up to the end of the first match of `regex`. After a timeout, it is all still there to read.
    pub fn read_until(&self, regex: &str, timeout: Duration) -> Result<Vec<u8>> {
        Ok(self.0.read_until(regex, milliseconds(timeout))?)
    }
}

/// A command line that ends each answer with a prompt.
pub struct Shell {
    pub channel: Channel,
    /// A regular expression, such as `[>#] ?$`.
    pub prompt: String,
    /// How long a command may take. It starts at 30 seconds.
    pub timeout: Duration,
    /// Set while an answer is owed, so that it is never taken for the next command's.
    awaiting: bool,
}

impl Shell {
    /// Waits for the first prompt.
    pub fn new(channel: Channel, prompt: &str) -> Result<Self> {
        let mut shell =
            Self { channel, prompt: prompt.into(), timeout: Duration::from_secs(30), awaiting: true };
        shell.answer()?;
        Ok(shell)
    }

    /// Sends one line, and gives its output without the echo and the prompt.
    pub fn run(&mut self, command: &str) -> Result<String> {
        if command.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(Error::invocation("a command must be one line, without control characters"));
        }
        if self.awaiting {
            self.answer().map_err(|error| error.context("the previous command has not finished"))?;
        }
        self.channel.write([command, "\n"].concat())?;
        self.awaiting = true;
        Ok(output(&self.answer()?, command))
    }

    fn answer(&mut self) -> Result<String> {
        let bytes = self.channel.read_until(&self.prompt, self.timeout)?;
        self.awaiting = false;
        Ok(text(bytes))
    }
}

/// Bytes that are not UTF-8 become replacement characters.
pub(crate) fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn output(answer: &str, command: &str) -> String {
    let mut lines: Vec<_> = answer.split('\n').map(|line| line.trim_matches('\r')).collect();
    lines.pop();
    let echoed = lines.first().is_some_and(|line| line.trim_ascii() == command.trim_ascii());
    lines[usize::from(echoed)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::output;

    #[test]
    fn the_echo_and_the_prompt_are_removed() {
        assert_eq!(output("show x\r\none\r\ntwo\r\nsw1# ", "show x"), "one\ntwo");
        assert_eq!(output("one\r\nsw1# ", "show x"), "one");
        assert_eq!(output("\r\nsw1# ", ""), "");
        assert_eq!(output("sw1# ", "show x"), "");
    }
}
