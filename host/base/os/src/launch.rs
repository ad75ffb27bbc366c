//! Runs a program in a process group of its own, and collects what it prints.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::process::Child;

use crate::sys::{self, Account, Pipe};

/// The most that is kept of each stream.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How long after a program's exit its pipes may take to close by themselves.
const CLOSING_TIME: Duration = Duration::from_millis(100);

/// A program, and everything about how it starts.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: Option<PathBuf>,
    pub account: Option<Account>,
    pub umask: Option<u32>,
    /// Whether to leave this service's cgroup, so that what the program starts outlives the service.
    pub scope: bool,
}

/// Where standard error goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    Merged,
    Apart,
}

/// A program's standard streams. `None` is the null device.
#[derive(Default)]
pub(crate) struct Streams {
    pub stdin: Option<PipeReader>,
    pub stdout: Option<PipeWriter>,
    pub stderr: Option<PipeWriter>,
}

pub struct Finished {
    pub pid: u32,
    /// The exit code, or minus the signal that ended it. `None` if its time ran out.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether a stream passed [`MAX_OUTPUT_BYTES`].
    pub cut: bool,
}

/// Dropping this before the program has exited ends its whole group.
pub struct Running(Child);

impl Running {
    pub fn pid(&self) -> u32 {
        self.0.id().unwrap_or_default()
    }

    /// The exit code, or minus the signal.
    pub async fn wait(&mut self) -> io::Result<i32> {
        self.0.wait().await.map(sys::exit_code)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // A child has an id only until it is reaped, and until then no other process can have its number.
        self.0.id().into_iter().for_each(sys::kill_group);
    }
}

impl Launch {
    /// With this process's environment, less what the service manager meant for this process alone.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let private = ["NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"];
        let env = std::env::vars_os().filter(|(name, _)| !private.iter().any(|it| name == it)).collect();
        Self { argv: argv.into_iter().map(Into::into).collect(), env, ..Self::default() }
    }

    /// Starts it with no input or output. It is reaped once it exits, and never killed.
    /// `keep` is dropped then.
    pub async fn detach(&self, keep: impl Send + 'static) -> io::Result<u32> {
        self.detach_with(Streams::default(), keep).await
    }

    async fn detach_with(&self, streams: Streams, keep: impl Send + 'static) -> io::Result<u32> {
        let mut child = sys::spawn(self, streams).await?;
        let pid = child.id().unwrap_or_default();
        tokio::spawn(async move { (child.wait().await, keep) });
        Ok(pid)
    }

    /// Starts it with no input or output.
    pub async fn start(&self) -> io::Result<Running> {
        sys::spawn(self, Streams::default()).await.map(Running)
    }

    /// Starts it once this process has exited. `input` must fit a pipe's buffer.
    pub async fn after_exit(&self, input: &[u8], errors: Option<&Path>) -> io::Result<()> {
        sys::spawn_after_exit(self, input, errors).await
    }

    /// Ends when the program exits, even if something that it started still holds its output.
    pub async fn output(
        &self,
        input: Option<Vec<u8>>,
        capture: Capture,
        timeout: Option<Duration>,
    ) -> io::Result<Finished> {
        let (stdin, feed) = input.is_some().then(io::pipe).transpose()?.unzip();
        let (out, stdout) = io::pipe()?;
        let (err, stderr) = io::pipe()?;
        let stderr = if capture == Capture::Merged {
            drop(stderr);
            stdout.try_clone()?
        } else {
            stderr
        };
        let (mut out, mut err) = (Collector::new(out)?, Collector::new(err)?);
        let streams = Streams { stdin, stdout: Some(stdout), stderr: Some(stderr) };
        let mut running = Running(sys::spawn(self, streams).await?);
        let pid = running.pid();

        let exchange = async {
            let feeding = async {
                if let Some((feed, input)) = feed.zip(input) {
                    // A program need not read its input.
                    _ = sys::feed(feed, input).await;
                }
            };
            tokio::join!(feeding, out.fill(), err.fill());
            std::future::pending::<()>().await;
        };
        let code = tokio::select! {
            code = running.wait() => Some(code?),
            _ = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), exchange) => None,
        };
        drop(running);
        _ = tokio::time::timeout(CLOSING_TIME, async { tokio::join!(out.fill(), err.fill()) }).await;
        let ((stdout, out_cut), (stderr, err_cut)) = (out.finish(self).await, err.finish(self).await);
        Ok(Finished { pid, code, stdout, stderr, cut: out_cut || err_cut })
    }

    /// The program's file, found as a shell would find it.
    pub fn program(&self) -> io::Result<PathBuf> {
        let name = self.argv.first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let path = self.env.iter().find(|(key, _)| key.eq_ignore_ascii_case("PATH")).map(|(_, path)| &**path);
        find(name, path, self.cwd.as_deref()).ok_or_else(|| {
            io::Error::new(io::ErrorKind::NotFound, format!("command not found: {}", name.display()))
        })
    }
}

struct Collector {
    /// `None` once every writer has closed it.
    pipe: Option<Pipe>,
    bytes: Vec<u8>,
    cut: bool,
}

impl Collector {
    fn new(reader: PipeReader) -> io::Result<Self> {
        Ok(Self { pipe: Some(Pipe::new(reader)?), bytes: Vec::new(), cut: false })
    }

    fn keep(&mut self, chunk: &[u8]) {
        let room = MAX_OUTPUT_BYTES - self.bytes.len();
        self.cut |= chunk.len() > room;
        self.bytes.extend(&chunk[..chunk.len().min(room)]);
    }

    /// Reads to the end. Nothing is lost if the future is dropped.
    async fn fill(&mut self) {
        while let Some(pipe) = &mut self.pipe {
            match pipe.read().await {
                Some(chunk) => self.keep(&chunk),
                None => self.pipe = None,
            }
        }
    }

    async fn finish(mut self, launch: &Launch) -> (Vec<u8>, bool) {
        if let Some((rest, held)) = self.pipe.take().map(Pipe::leave) {
            self.keep(&rest);
            // Whatever still holds the pipe would die of its next write if nobody read it, and this process
            // may be restarted long before then.
            if let Some(held) = held {
                let sink = Launch { scope: launch.scope, cwd: Some("/".into()), ..Launch::new(["cat"]) };
                _ = sink.detach_with(Streams { stdin: Some(held), ..Streams::default() }, ()).await;
            }
        }
        (self.bytes, self.cut)
    }
}

/// A program on this process's `PATH`, or in the system's usual folders.
pub fn which(name: &str) -> Option<PathBuf> {
    find(name.as_ref(), std::env::var_os("PATH").as_deref(), None)
}

fn find(name: &OsStr, path: Option<&OsStr>, cwd: Option<&Path>) -> Option<PathBuf> {
    let here = cwd.unwrap_or(Path::new(""));
    if Path::new(name).components().count() > 1 {
        return sys::executable(here.join(name));
    }
    let folders = std::env::split_paths(path.unwrap_or_default()).filter(|it| !it.as_os_str().is_empty());
    let mut folders = folders.chain(sys::SYSTEM_PATH.iter().map(Into::into));
    folders.find_map(|folder| sys::executable(here.join(folder).join(name)))
}
