//! A device's command line, over SSH or telnet. The host logs in, finds prompts, turns pages and removes
//! escape sequences. It needs `needs(terminal)`.

use proxyhost_types::{FromValue, Map, Result, msgpack};

use crate::DEVICE;
use crate::bindings::{host, unpack};

/// A handle on a standing terminal, which outlives this instance.
pub struct Terminal(host::terminal::Console);

/// What the device showed, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub echo: String,
    pub output: String,
    /// None if the answer ended elsewhere, such as on a question.
    pub prompt: Option<String>,
}

impl Reply {
    pub fn transcript(&self) -> String {
        [&self.echo, &self.output, self.prompt.as_deref().unwrap_or_default()].concat()
    }
}

/// Logs in to the device, unless its terminal is still up. Call it at the start of each job.
/// Options: `prompt`, `pager`, `setup`, `enable`, `enable_at_login` and `privileged`.
pub fn open(options: &Map) -> Result<Terminal> {
    open_to(DEVICE, options)
}

/// As [`open`], for an endpoint that the operator has granted.
pub fn open_to(endpoint: &str, options: &Map) -> Result<Terminal> {
    Ok(Terminal(host::terminal::open(endpoint, &msgpack::encode_map(options))?))
}

impl Terminal {
    /// Types a line and reads its answer. Options: `timeout`, `until`, `question`, `quiet` and `raw`.
    pub fn send(&self, line: &str, options: &Map) -> Result<Reply> {
        let mut reply = Map::from_value(unpack(self.0.send(line, &msgpack::encode_map(options))?)?)?;
        Ok(Reply { echo: reply.take("echo")?, output: reply.take("output")?, prompt: reply.take("prompt")? })
    }

    /// The last prompt seen. It is empty once the terminal has closed.
    pub fn prompt(&self) -> String {
        self.0.prompt()
    }

    /// Whether the device answers a probe. It never logs in, and types nothing.
    pub fn alive(&self) -> bool {
        self.0.alive()
    }

    /// Logs out.
    pub fn close(&self) {
        self.0.close();
    }
}
