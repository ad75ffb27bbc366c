//! Messages: one JSON object on each line, with a `kind`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proxyhost_format::json;
use proxyhost_types::{Map, Value, map};
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf, WriteHalf,
};

/// Long, since the other end may be waiting for somebody to page through its output.
const WRITE_TIME: Duration = Duration::from_secs(3600);

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Reader {
    stream: BufReader<ReadHalf<Box<dyn Stream>>>,
    line: Vec<u8>,
    limit: usize,
}

pub struct Writer(WriteHalf<Box<dyn Stream>>);

/// `limit` is the longest line that is read, in bytes.
pub fn split(stream: Box<dyn Stream>, limit: usize) -> (Reader, Writer) {
    let (read, write) = tokio::io::split(stream);
    (Reader { stream: BufReader::new(read), line: Vec::new(), limit }, Writer(write))
}

pub fn kind(message: &Map) -> &str {
    message.get("kind").and_then(Value::as_str).unwrap_or_default()
}

impl Reader {
    /// `None` once the other end has closed. Nothing is lost if the future is dropped.
    pub async fn receive(&mut self) -> Result<Option<Map>> {
        let room = (self.limit + 1).saturating_sub(self.line.len());
        (&mut self.stream).take(room as u64).read_until(b'\n', &mut self.line).await?;
        let line = std::mem::take(&mut self.line);
        ensure!(line.len() <= self.limit, "a message is larger than {} MiB", self.limit >> 20);
        if line.is_empty() {
            return Ok(None);
        }
        let message = json::load_exact(std::str::from_utf8(&line)?).context("a message is not JSON")?;
        message.into_map().context("a message is not a JSON object").map(Some)
    }
}

impl Writer {
    pub async fn send(&mut self, kind: &str, fields: Map) -> Result<()> {
        let mut message = map! { "kind" => kind };
        message.extend(fields);
        let line = json::dump_exact(&message.into()) + "\n";
        let written = tokio::time::timeout(WRITE_TIME, self.0.write_all(line.as_bytes())).await;
        Ok(written.context("the other end stopped reading")??)
    }

    /// Fails if the other end has gone. Unlike the end of its input, this tells a client that has
    /// left from one that has only finished writing, as `socat` does.
    pub async fn probe(&mut self) -> Result<()> {
        self.send("waiting", Map::new()).await
    }
}
