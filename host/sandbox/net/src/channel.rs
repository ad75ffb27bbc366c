//! Byte streams to a device, whatever carries them.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, BytesMut};
use proxyhost_types::{Error, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::Scope;
use crate::endpoint::{Address, printable};

const READ_SIZE: usize = 4096;
/// Bytes matched between chances for other tasks to run.
const SCAN_SIZE: usize = 8192;

/// A stream to a device. It closes when the last clone is dropped.
#[derive(Clone)]
pub struct Channel(Arc<Shared>);

struct Shared {
    scope: Scope,
    peer: Address,
    write_timeout: Duration,
    inbox: Mutex<Inbox>,
    writer: Mutex<Box<dyn AsyncWrite + Send + Unpin>>,
}

struct Inbox {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    unread: BytesMut,
    /// Whether a read has met the end of the stream.
    ended: bool,
}

impl Inbox {
    async fn fill(&mut self, most: usize) -> Result<()> {
        self.unread.reserve(READ_SIZE);
        match self.reader.read_buf(&mut (&mut self.unread).limit(most)).await {
            Ok(0) => {
                self.ended = true;
                Err(Error::disconnected("the other side closed the stream"))
            }
            Ok(_) => Ok(()),
            Err(error) => Err(Error::disconnected(error)),
        }
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        let taken = self.unread[..count].to_vec();
        self.unread.advance(count);
        if self.unread.is_empty() {
            // An idle device keeps no buffer, however long its last output was.
            self.unread = BytesMut::new();
        }
        taken
    }
}

impl Channel {
    pub(crate) fn new(
        scope: Scope,
        peer: Address,
        write_timeout: Duration,
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let inbox = Mutex::new(Inbox { reader: Box::new(reader), unread: BytesMut::new(), ended: false });
        Self(Arc::new(Shared { scope, peer, write_timeout, inbox, writer: Mutex::new(Box::new(writer)) }))
    }

    pub async fn write(&self, data: &[u8]) -> Result<()> {
        self.within(self.0.write_timeout, "the device to accept data", async {
            let mut writer = self.0.writer.lock().await;
            writer.write_all(data).await.map_err(Error::disconnected)?;
            writer.flush().await.map_err(Error::disconnected)
        })
        .await
    }

    /// At least one byte and at most `max`.
    pub async fn read(&self, max: usize, wait: Duration) -> Result<Vec<u8>> {
        if max == 0 {
            return Err(Error::invocation("a read must ask for at least one byte"));
        }
        self.within(wait, "data", async {
            let mut inbox = self.0.inbox.lock().await;
            if inbox.unread.is_empty() {
                inbox.fill(self.0.scope.max_bytes).await?;
            }
            let count = max.min(inbox.unread.len());
            Ok(inbox.take(count))
        })
        .await
    }

    /// Everything up to the end of the first match. After a failure, what had arrived is still there to read.
    pub async fn read_until(&self, regex: &str, wait: Duration) -> Result<Vec<u8>> {
        let Scope { network, max_bytes, .. } = &self.0.scope;
        let mut search = network.patterns.search(regex)?;
        self.within(wait, &format!("'{}'", printable(regex)), async {
            let mut inbox = self.0.inbox.lock().await;
            loop {
                while !search.advance(&inbox.unread, SCAN_SIZE)? {
                    tokio::task::yield_now().await;
                }
                if let Some(end) = search.end()? {
                    return Ok(inbox.take(end));
                }
                match max_bytes.saturating_sub(inbox.unread.len()) {
                    0 => return Err(self.0.scope.too_large("the output")),
                    room => inbox.fill(room).await?,
                }
            }
        })
        .await
    }

    /// Whether a read has failed because the other side closed the stream, and not because it broke.
    pub(crate) async fn has_ended(&self) -> bool {
        self.0.inbox.lock().await.ended
    }

    async fn within<T>(
        &self,
        wait: Duration,
        what: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let late = |_| Err(Error::timeout(format!("timed out after {wait:?} waiting for {what}")));
        timeout(wait, work).await.unwrap_or_else(late).map_err(|error| error.context(&self.0.peer))
    }
}
