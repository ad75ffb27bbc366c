//! Standard output and standard error, for a person or for a pipe.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use proxyhost_format::output::printable;
use tokio::io::AsyncWriteExt;

use crate::logging;

/// Flags with Salt's names.
#[derive(clap::Args)]
pub struct ColorArgs {
    /// Never colour the output
    #[arg(long, alias = "no-colour", conflicts_with = "force_color")]
    no_color: bool,
    /// Colour the output even if it is not a terminal
    #[arg(long, alias = "force-colour")]
    force_color: bool,
}

impl ColorArgs {
    pub fn wanted(&self) -> bool {
        let declined = self.no_color || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        self.force_color || (!declined && is_capable(&io::stdout()))
    }
}

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub struct Terminal {
    stdout: tokio::io::Stdout,
    shows_progress: bool,
    progress_is_up: bool,
    /// Kept for the end: output that cannot be written is no reason to leave a change half made.
    failure: Option<io::Error>,
}

impl Terminal {
    pub fn new() -> Self {
        let shows_progress = is_capable(&io::stderr());
        Self { stdout: tokio::io::stdout(), shows_progress, progress_is_up: false, failure: None }
    }

    pub async fn print(&mut self, text: &str) {
        // What was logged before comes first. Meanwhile, signals are still heard.
        if !logging::is_flushed() {
            _ = tokio::task::spawn_blocking(|| logging::flush(logging::FOR_A_PERSON)).await;
        }
        self.clear_progress();
        if self.failure.is_none() {
            let written = self.stdout.write_all(text.as_bytes()).await;
            self.failure = written.and(self.stdout.flush().await).err();
        }
    }

    /// A line on standard error.
    pub fn note(&mut self, text: impl Display) {
        logging::flush(logging::FOR_A_PERSON);
        self.clear_progress();
        _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
    }

    /// Replaces the progress line, on a terminal. Wrapping is off meanwhile, so that it stays one line.
    pub fn progress(&mut self, text: &str) {
        if self.shows_progress {
            self.progress_is_up = true;
            _ = io::stderr().write_all(format!("\r\x1b[?7l{}\x1b[K\x1b[?7h", printable(text)).as_bytes());
        }
    }

    fn clear_progress(&mut self) {
        if std::mem::take(&mut self.progress_is_up) {
            _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }

    /// A reader that has seen enough, such as `head`, is not an error. A full disk is.
    pub fn finish(mut self) -> Result<()> {
        match self.failure.take() {
            Some(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(error).context("cannot write the output")
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.clear_progress();
    }
}
