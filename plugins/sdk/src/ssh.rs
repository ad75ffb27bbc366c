//! SSH. The host knows the address, checks the host key and logs in. It needs `needs(ssh)`.
//!
//! ```no_run
//! # use proxyhost_sdk::prelude::*;
//! let output = ssh::connect()?.command("wc -l").stdin("one\n").timeout(Duration::from_secs(5)).run()?;
//! # Ok::<(), Error>(())
//! ```
//!
//! Each option is a method, so one that is misspelt does not compile:
//!
//! ```compile_fail,E0599
//! # use proxyhost_sdk::prelude::*;
//! let output = ssh::connect()?.command("wc -l").stdin("one\n").timeuot(Duration::from_secs(5)).run()?;
//! # Ok::<(), Error>(())
//! ```

use std::time::Duration;

use proxyhost_types::{FromValue, Map, Result, Value};

use crate::bindings::{host, unpack};
use crate::io::text;
use crate::options::Options;
use crate::{Channel, DEVICE, Shell};

/// A handle on a standing connection, which outlives this instance.
pub struct Session(host::ssh::Session);

#[must_use = "a command does nothing until it is run"]
pub struct Command<'a> {
    session: &'a Session,
    line: &'a str,
    options: Options,
}

/// A terminal that is yet to be opened.
#[must_use = "a terminal does nothing until it is opened"]
pub struct Pty<'a> {
    session: &'a Session,
    options: Options,
}

/// What a command left behind. As text, output that is not UTF-8 has replacement characters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output<T = String> {
    pub stdout: T,
    pub stderr: T,
    pub retcode: i64,
}

/// Logs in to the device, unless the connection is already up.
pub fn connect() -> Result<Session> {
    connect_to(DEVICE)
}

/// As [`connect`], for an endpoint that the operator has granted.
pub fn connect_to(endpoint: &str) -> Result<Session> {
    Ok(Session(host::ssh::connect(endpoint, &Options::none())?))
}

impl Session {
    /// Runs a command. Put [`quote`](crate::quote()) around each word that comes from a user.
    pub fn exec(&self, command: &str) -> Result<Output> {
        self.command(command).run()
    }

    /// As [`Session::exec`], for a command that needs options.
    pub fn command<'a>(&'a self, line: &'a str) -> Command<'a> {
        Command { session: self, line, options: Options::default() }
    }

    /// Opens a terminal and waits for `prompt`, a regular expression.
    pub fn shell(&self, prompt: &str) -> Result<Shell> {
        Shell::new(self.pty().open()?, prompt)
    }

    /// A bare terminal, which is a stream of bytes.
    pub fn pty(&self) -> Pty<'_> {
        Pty { session: self, options: Options::default() }
    }

    /// As [`Session::command`], for options that were read from data.
    pub fn exec_with(&self, command: &str, options: &Map) -> Result<Output> {
        Command { session: self, line: command, options: options.into() }.run()
    }

    /// As [`Session::pty`], for options that were read from data.
    pub fn terminal(&self, options: &Map) -> Result<Channel> {
        Pty { session: self, options: options.into() }.open()
    }

    /// Whether the server answers a probe. It never logs in.
    pub fn alive(&self) -> bool {
        self.0.alive()
    }
}

impl Command<'_> {
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.options.set("stdin", Value::from_utf8_or_bytes(input.into()));
        self
    }

    /// Ends the command after this long. Without it, or with zero, only the job's limits apply.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.set_seconds("timeout", timeout);
        self
    }

    /// Runs it as the login user, even if the device's settings ask for `sudo`.
    pub fn without_sudo(mut self) -> Self {
        self.options.set("sudo", false);
        self
    }

    /// Runs it as this user, through sudo.
    pub fn runas(mut self, user: &str) -> Self {
        self.options.set("runas", user);
        self
    }

    /// Any exit status is an output, not an error.
    pub fn run(self) -> Result<Output> {
        self.run_bytes().map(Output::into_text)
    }

    /// As [`Command::run`], with binary output intact.
    pub fn run_bytes(self) -> Result<Output<Vec<u8>>> {
        let mut reply = Map::from_value(unpack(self.session.0.exec(self.line, &self.options.pack())?)?)?;
        let mut stream = |name| match reply.take(name)? {
            Value::Bytes(bytes) => Ok(bytes),
            value => String::from_value(value).map(String::into_bytes),
        };
        Ok(Output { stdout: stream("stdout")?, stderr: stream("stderr")?, retcode: reply.take("retcode")? })
    }
}

impl Output<Vec<u8>> {
    pub fn into_text(self) -> Output {
        Output { stdout: text(self.stdout), stderr: text(self.stderr), retcode: self.retcode }
    }
}

impl Pty<'_> {
    /// The kind of terminal, which is otherwise `vt100`.
    pub fn term(mut self, name: &str) -> Self {
        self.options.set("term", name);
        self
    }

    /// It is otherwise 511 columns, so that a device does not wrap lines.
    pub fn width(mut self, columns: u32) -> Self {
        self.options.set("width", columns);
        self
    }

    /// It is otherwise 1,000 rows, so that a device seldom pages.
    pub fn height(mut self, rows: u32) -> Self {
        self.options.set("height", rows);
        self
    }

    pub fn open(self) -> Result<Channel> {
        Ok(Channel(self.session.0.shell(&self.options.pack())?))
    }
}
