//! The stream beneath a connection, which its owner can cut at any time.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{Notify, oneshot};

/// A stream that fails once its tether is dropped. russh runs each connection in a task that cannot be
/// aborted, and which would wait for ever on a peer that stalls in the middle of a key exchange or a write.
pub(super) struct Tethered<S> {
    pub stream: S,
    pub anchor: oneshot::Sender<()>,
    pub traffic: Arc<Traffic>,
}

/// Tells whoever waits that bytes have passed.
#[derive(Default)]
pub(super) struct Traffic {
    pub written: Notify,
    pub heard: Notify,
}

impl<S: Unpin> Tethered<S> {
    fn poll_with<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if self.anchor.poll_closed(cx).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        poll(Pin::new(&mut self.stream), cx)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Tethered<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (this, before) = (self.get_mut(), buf.filled().len());
        let outcome = this.poll_with(cx, |stream, cx| stream.poll_read(cx, buf));
        if buf.filled().len() > before {
            this.traffic.heard.notify_waiters();
        }
        outcome
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Tethered<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let outcome = this.poll_with(cx, |stream, cx| stream.poll_write(cx, buf));
        if matches!(outcome, Poll::Ready(Ok(count)) if count == buf.len()) {
            this.traffic.written.notify_waiters();
        }
        outcome
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_with(cx, S::poll_flush)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_with(cx, S::poll_shutdown)
    }
}
