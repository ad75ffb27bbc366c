//! A device's command line, over SSH or telnet. The host logs in, finds prompts, turns pages and removes
//! escape sequences. It needs `needs(terminal)`.
//!
//! ```no_run
//! # use proxyhost_sdk::prelude::*;
//! let console = terminal::login().setup(["terminal length 0"]).enable(terminal::Enable::Plain).open()?;
//! let reply = console.line("show banner").encoding(terminal::Encoding::Latin1).send()?;
//! # Ok::<(), Error>(())
//! ```
//!
//! A choice from a closed set is an enum, so text in its place does not compile:
//!
//! ```compile_fail,E0308
//! # use proxyhost_sdk::prelude::*;
//! let console = terminal::login().setup(["terminal length 0"]).enable(terminal::Enable::Plain).open()?;
//! let reply = console.line("show banner").encoding("latin-l").send()?;
//! # Ok::<(), Error>(())
//! ```

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proxyhost_types::{FromValue, Map, Result, Value};

use crate::DEVICE;
use crate::bindings::{host, unpack};
use crate::options::Options;

/// A handle on a standing terminal, which outlives this instance.
pub struct Terminal {
    console: host::terminal::Console,
    was_undisturbed: AtomicBool,
}

/// How a device's command line behaves. Patterns are as in [`text`](crate::text); an empty one is left out.
#[must_use = "a login does nothing until it is opened"]
pub struct Login {
    endpoint: String,
    options: Options,
}

#[must_use = "a line does nothing until it is sent"]
pub struct Line<'a> {
    terminal: &'a Terminal,
    text: &'a str,
    options: Options,
}

/// The command that gains privilege. The device's setting `enable_command` takes its place.
#[derive(Clone, Debug, PartialEq)]
pub enum Enable {
    /// `enable`
    Plain,
    /// `enable LEVEL`
    Level(u8),
    /// `sudo -s`
    SudoShell,
    /// `sudo -i`
    SudoLogin,
    /// A command that was read from data. The host types the secret only after a command on its own closed list.
    FromData(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    /// One character for each byte, so that no byte is lost.
    Latin1,
}

/// What the device showed, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub echo: String,
    pub output: String,
    /// None if the answer ended elsewhere, such as on a question.
    pub prompt: Option<String>,
}

/// The outcome of [`Line::send_ahead`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replies {
    /// How many lines were typed, the first included.
    pub typed: usize,
    /// One for each of them. If there are fewer, the device did not echo the next line as it was typed, and
    /// may have taken that line and the later ones in a damaged form.
    pub replies: Vec<Reply>,
}

impl Reply {
    fn read(mut reply: Map) -> Result<Self> {
        Ok(Self { echo: reply.take("echo")?, output: reply.take("output")?, prompt: reply.take("prompt")? })
    }

    pub fn transcript(&self) -> String {
        [&self.echo, &self.output, self.prompt.as_deref().unwrap_or_default()].concat()
    }
}

/// Describes the device's command line, for [`Login::open`].
pub fn login() -> Login {
    Login { endpoint: DEVICE.into(), options: Options::default() }
}

/// As [`login`], for options that were read from data.
pub fn open(options: &Map) -> Result<Terminal> {
    Login { endpoint: DEVICE.into(), options: options.into() }.open()
}

impl Login {
    /// Logs in to an endpoint that the operator has granted, in place of the device.
    pub fn endpoint(mut self, name: &str) -> Self {
        self.endpoint = name.into();
        self
    }

    /// The last line when the device waits for a command. It is otherwise `[>#$%] ?\Z`.
    pub fn prompt(mut self, pattern: &str) -> Self {
        self.options.set("prompt", pattern);
        self
    }

    /// The last line when the device waits to show the next page.
    pub fn pager(mut self, pattern: &str) -> Self {
        self.options.set("pager", pattern);
        self
    }

    /// A log message, to the end of its line. Those around a prompt, an echo, a pager or a question are dropped.
    pub fn unsolicited(mut self, pattern: &str) -> Self {
        self.options.set("unsolicited", pattern);
        self
    }

    /// The commands to type after each login.
    pub fn setup(mut self, commands: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let commands: Value = commands.into_iter().map(|command| command.as_ref().to_owned()).collect();
        self.options.set("setup", commands);
        self
    }

    pub fn enable(mut self, enable: Enable) -> Self {
        let command = match enable {
            Enable::Plain => "enable".into(),
            Enable::Level(level) => format!("enable {level}"),
            Enable::SudoShell => "sudo -s".into(),
            Enable::SudoLogin => "sudo -i".into(),
            Enable::FromData(command) => command,
        };
        self.options.set("enable", command);
        self
    }

    /// Whether a login gains privilege merely because the device has a `secret`. It does unless told not to.
    pub fn enable_at_login(mut self, wanted: bool) -> Self {
        self.options.set("enable_at_login", wanted);
        self
    }

    /// Whether the prompt must end in `#`. The host types the secret only during a login, so this may take a new one.
    pub fn privileged(mut self, wanted: bool) -> Self {
        self.options.set("privileged", wanted);
        self
    }

    /// Whether this is the endpoint's second terminal, with a login of its own. A driver whose `port` is for
    /// NETCONF or HTTP reaches the command line that way.
    pub fn second(mut self, wanted: bool) -> Self {
        if wanted {
            self.options.set("second", true);
        }
        self
    }

    /// Logs in, unless the terminal is still up. Call it at the start of each job.
    pub fn open(self) -> Result<Terminal> {
        let console = host::terminal::open(&self.endpoint, &self.options.pack())?;
        Ok(Terminal { console, was_undisturbed: AtomicBool::new(false) })
    }
}

impl Terminal {
    /// Types a line and reads up to the next prompt.
    pub fn run(&self, line: &str) -> Result<Reply> {
        self.line(line).send()
    }

    /// As [`Terminal::line`], for options that were read from data.
    pub fn send(&self, line: &str, options: &Map) -> Result<Reply> {
        Line { terminal: self, text: line, options: options.into() }.send()
    }

    /// As [`Terminal::run`], for a line that needs options.
    pub fn line<'a>(&'a self, text: &'a str) -> Line<'a> {
        Line { terminal: self, text, options: Options::default() }
    }

    /// The last prompt seen. It is empty once the terminal has closed.
    pub fn prompt(&self) -> String {
        self.console.prompt()
    }

    /// Whether the last reply's output is known to hold no log message, as [`Login::unsolicited`] describes them.
    pub fn was_undisturbed(&self) -> bool {
        self.was_undisturbed.load(Ordering::Relaxed)
    }

    /// Whether the device answers a probe. It never logs in, and types nothing.
    pub fn alive(&self) -> bool {
        self.console.alive()
    }

    /// Logs out.
    pub fn close(&self) {
        self.console.close();
    }
}

impl Line<'_> {
    /// How long the answer may take, which is otherwise 30 seconds. After a timeout the terminal is closed.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.set_seconds("timeout", timeout);
        self
    }

    /// Waits for this pattern in place of the prompt.
    pub fn until(mut self, pattern: &str) -> Self {
        self.options.set("until", pattern);
        self
    }

    /// A last line that also ends the answer.
    pub fn question(mut self, pattern: &str) -> Self {
        self.options.set("question", pattern);
        self
    }

    /// A silence that also ends the answer.
    pub fn quiet(mut self, silence: Duration) -> Self {
        self.options.set_seconds("quiet", silence);
        self
    }

    /// Types the text as it is: control characters are allowed, and no line feed is added.
    pub fn raw(mut self) -> Self {
        self.options.set("raw", true);
        self
    }

    /// In place of the device's `encoding`, for both the line and its answer.
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        let name = match encoding {
            Encoding::Utf8 => "utf-8",
            Encoding::Latin1 => "latin-1",
        };
        self.options.set("encoding", name);
        self
    }

    /// It never logs in.
    pub fn send(self) -> Result<Reply> {
        Reply::read(self.exchange()?)
    }

    /// Types the text as it is, and leaves the answer for [`Line::read`]. The next [`Line::send`] drops what is unread.
    pub fn write(mut self) -> Result<()> {
        self.options.set("by_hand", "write");
        self.exchange().map(drop)
    }

    /// Types nothing, and gives what is unread: up to the end of [`Line::until`], or until [`Line::quiet`], or else
    /// what has come within a moment. The line's text must be empty.
    pub fn read(mut self) -> Result<String> {
        self.options.set("by_hand", "read");
        self.exchange()?.take("output")
    }

    /// Types this line, and at once as many of the `next` lines as the terminal is known to take, which may be
    /// none. Offer only lines that do no harm behind a rejected one, and that ask no question.
    pub fn send_ahead(mut self, next: &[impl AsRef<str>]) -> Result<Replies> {
        self.options.set("ahead", next.iter().map(|line| line.as_ref().to_owned()).collect::<Value>());
        let mut answer = self.exchange()?;
        let Some(typed) = answer.read("typed")? else {
            return Ok(Replies { typed: 1, replies: vec![Reply::read(answer)?] });
        };
        let replies = answer.take::<Vec<Map>>("replies")?.into_iter().map(Reply::read);
        Ok(Replies { typed, replies: replies.collect::<Result<_>>()? })
    }

    fn exchange(self) -> Result<Map> {
        let Terminal { console, was_undisturbed } = self.terminal;
        let answer = Map::from_value(unpack(console.send(self.text, &self.options.pack())?)?)?;
        was_undisturbed.store(answer.read("undisturbed")? == Some(true), Ordering::Relaxed);
        Ok(answer)
    }
}
