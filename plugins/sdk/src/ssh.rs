//! SSH. The host knows the address, checks the host key and logs in. It needs `needs(ssh)`.

use proxyhost_types::{FromValue, Map, Result, Value, msgpack};

use crate::bindings::{host, unpack};
use crate::{Channel, DEVICE, Shell};

/// A handle on a standing connection, which outlives this instance.
pub struct Session(host::ssh::Session);

/// What a command left behind. Output that is not UTF-8 has replacement characters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub retcode: i64,
}

/// Logs in to the device, unless the connection is already up.
pub fn connect() -> Result<Session> {
    connect_to(DEVICE)
}

/// As [`connect`], for an endpoint that the operator has granted.
pub fn connect_to(endpoint: &str) -> Result<Session> {
    Ok(Session(host::ssh::connect(endpoint, &msgpack::encode_map(&Map::new()))?))
}

impl Session {
    /// Runs a command. Put [`quote`](crate::quote()) around each word that comes from a user.
    pub fn exec(&self, command: &str) -> Result<Output> {
        self.exec_with(command, &Map::new())
    }

    /// As [`Session::exec`], with options: `stdin`, `timeout` (seconds), `sudo` and `runas`.
    pub fn exec_with(&self, command: &str, options: &Map) -> Result<Output> {
        let mut reply = self.exec_raw(command, options)?;
        let mut text = |key| match reply.take(key)? {
            Value::Bytes(bytes) => Ok(crate::io::text(bytes)),
            value => String::from_value(value),
        };
        Ok(Output { stdout: text("stdout")?, stderr: text("stderr")?, retcode: reply.take("retcode")? })
    }

    /// As [`Session::exec_with`], but gives `{stdout, stderr, retcode}` with binary output intact.
    pub fn exec_raw(&self, command: &str, options: &Map) -> Result<Map> {
        Map::from_value(unpack(self.0.exec(command, &msgpack::encode_map(options))?)?)
    }

    /// Opens a terminal and waits for `prompt`, a regular expression.
    pub fn shell(&self, prompt: &str) -> Result<Shell> {
        Shell::new(self.terminal(&Map::new())?, prompt)
    }

    /// Opens a bare terminal. Options: `term`, `width` and `height`.
    pub fn terminal(&self, options: &Map) -> Result<Channel> {
        Ok(Channel(self.0.shell(&msgpack::encode_map(options))?))
    }

    /// Whether the server answers a probe. It never logs in.
    pub fn alive(&self) -> bool {
        self.0.alive()
    }
}
