//! Messages: one JSON object on each line, with a `kind`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proxyhost_core::aside;
use proxyhost_fair::Place;
use proxyhost_format::json;
use proxyhost_types::{Map, Value, map};
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf, WriteHalf,
};

use super::HEARTBEAT;
use crate::lobby::Visit;

/// Long, since the other end may be waiting for somebody to page through its output.
const WRITE_TIME: Duration = Duration::from_secs(3600);
/// A message of about this size takes long enough to read or write to do that off the runtime's threads.
const LARGE_BYTES: usize = 64 << 10;
const LARGE_VALUES: usize = 2048;
/// Messages are gathered up to this size, to spare system calls.
const BUFFER_BYTES: usize = 32 << 10;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Reader {
    stream: BufReader<ReadHalf<Box<dyn Stream>>>,
    line: Vec<u8>,
    limit: usize,
}

pub struct Writer {
    stream: WriteHalf<Box<dyn Stream>>,
    unsent: Vec<u8>,
    /// After a write that failed, the stream may end in half a message.
    is_broken: bool,
    /// While it has this, a caller that does not read makes way for new ones.
    visit: Option<Visit>,
    /// A call's place, which lasts as long as its connection.
    place: Option<Place>,
}

/// `limit` is the longest line that is read, in bytes.
pub fn split(stream: Box<dyn Stream>, limit: usize) -> (Reader, Writer) {
    let (read, write) = tokio::io::split(stream);
    let writer = Writer { stream: write, unsent: Vec::new(), is_broken: false, visit: None, place: None };
    (Reader { stream: BufReader::new(read), line: Vec::new(), limit }, writer)
}

pub fn kind(message: &Map) -> &str {
    message.get("kind").and_then(Value::as_str).unwrap_or_default()
}

impl Reader {
    /// `None` once the other end has closed.
    pub async fn receive(&mut self) -> Result<Option<Map>> {
        match self.line().await? {
            Some(line) => parse(line).await.map(Some),
            None => Ok(None),
        }
    }

    /// The next message, for [`parse`].
    pub async fn line(&mut self) -> Result<Option<Vec<u8>>> {
        let room = (self.limit + 1).saturating_sub(self.line.len());
        (&mut self.stream).take(room as u64).read_until(b'\n', &mut self.line).await?;
        let line = std::mem::take(&mut self.line);
        ensure!(line.len() <= self.limit, "a message is larger than {} MiB", self.limit >> 20);
        Ok(if line.is_empty() { None } else { Some(line) })
    }
}

pub async fn parse(line: Vec<u8>) -> Result<Map> {
    let is_large = line.len() > LARGE_BYTES;
    let parse = move || {
        let message = json::load_exact(std::str::from_utf8(&line)?).context("a message is not JSON")?;
        message.into_map().context("a message is not a JSON object")
    };
    if is_large { proxyhost_fair::compute("control socket", parse).await? } else { parse() }
}

impl Writer {
    pub fn stay_in_lobby(&mut self, visit: Visit) {
        self.visit = Some(visit);
    }

    pub fn leave_lobby(&mut self) -> Option<Visit> {
        self.visit.take()
    }

    pub fn keep(&mut self, place: Place) {
        self.place = Some(place);
    }

    /// The message may wait for the next [`Writer::flush`].
    pub async fn send(&mut self, kind: &str, fields: Map) -> Result<()> {
        let mut message = map! { "kind" => kind };
        message.extend(fields);
        let message = Value::from(message);
        let line = if !aside::has_more_than(LARGE_VALUES, [&message]) {
            json::dump_exact(&message) + "\n"
        } else {
            let device = message.get("id").map(ToString::to_string).unwrap_or_default();
            proxyhost_fair::compute(&device, move || json::dump_exact(&message) + "\n").await?
        };
        self.write(&line).await
    }

    pub async fn send_now(&mut self, kind: &str, fields: Map) -> Result<()> {
        self.send(kind, fields).await?;
        self.flush().await
    }

    /// Sends a message, or a piece of one, that is already text.
    pub async fn write(&mut self, text: &str) -> Result<()> {
        self.unsent.extend_from_slice(text.as_bytes());
        if self.unsent.len() >= BUFFER_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub async fn flush(&mut self) -> Result<()> {
        const STALLED: &str = "the other end stopped reading";
        ensure!(!std::mem::replace(&mut self.is_broken, true), STALLED);
        for piece in std::mem::take(&mut self.unsent).chunks(2 * BUFFER_BYTES) {
            let write = tokio::time::timeout(WRITE_TIME, self.stream.write_all(piece));
            let written = match &self.visit {
                Some(visit) => visit.unless_crowded_out(write).await.context(STALLED)?,
                None => write.await,
            };
            written.context(STALLED)??;
        }
        self.is_broken = false;
        Ok(())
    }

    /// Fails if the other end has gone. Unlike the end of its input, this tells a client that has
    /// left from one that has only finished writing, as `socat` does.
    pub async fn probe(&mut self) -> Result<()> {
        self.send_now("waiting", Map::new()).await
    }

    /// Waits for `work`, with a probe at each heartbeat. It fails, and drops the work, if the other end has left.
    pub async fn probe_during<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(HEARTBEAT, &mut work).await {
                Ok(outcome) => return Ok(outcome),
                Err(_) => self.probe().await?,
            }
        }
    }
}
