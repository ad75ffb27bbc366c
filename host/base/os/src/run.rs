//! Runs a program in a process group of its own, and collects what it prints.

use std::io::{self, PipeReader};
use std::path::Path;
use std::time::Duration;

use tokio::process::Child;

use crate::launch::{Launch, Streams};
use crate::sys::{self, Pipe};

/// The most that is kept of each stream.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How long after a program's exit its pipes may take to close by themselves.
const CLOSING_TIME: Duration = Duration::from_millis(100);

/// Where standard error goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    Merged,
    Apart,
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
        if let Some(leader) = self.0.id() {
            sys::kill_group(leader);
        }
    }
}

impl Launch {
    /// Starts it from one of the runtime's threads. The caller's may have a low priority, which it would inherit.
    async fn spawn<T: Send + 'static>(&self, streams: Streams, hold: fn(Child) -> T) -> io::Result<T> {
        let launch = self.clone();
        let (mut done, started) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = done.closed() => {}
                child = sys::spawn(&launch, streams) => drop(done.send(child.map(hold))),
            }
        });
        started.await.map_err(io::Error::other)?
    }

    /// Starts it with no input or output. It is reaped once it exits, and never killed.
    /// `keep` is dropped then.
    pub async fn detach(&self, keep: impl Send + 'static) -> io::Result<u32> {
        self.detach_with(Streams::default(), keep).await
    }

    async fn detach_with(&self, streams: Streams, keep: impl Send + 'static) -> io::Result<u32> {
        let mut child = self.spawn(streams, |child| child).await?;
        let pid = child.id().unwrap_or_default();
        tokio::spawn(async move { (child.wait().await, keep) });
        Ok(pid)
    }

    /// Starts it with no input or output.
    pub async fn start(&self) -> io::Result<Running> {
        self.spawn(Streams::default(), Running).await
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
        let pipe = if input.is_some() { Some(io::pipe()?) } else { None };
        let (stdin, feed) = pipe.unzip();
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
        let mut running = self.spawn(streams, Running).await?;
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
