//! A session channel, which ends what runs on it when it is dropped.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Error, Result};
use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Sig};
use tokio::time::timeout;

use super::connection::Connection;
use super::failure::failure;

/// How long a command gets to act on each signal.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Remote {
    /// None once the channel has ended.
    parts: Option<Parts>,
}

pub(super) struct Parts {
    pub reader: ChannelReadHalf,
    pub writer: ChannelWriteHalf<Msg>,
    /// Whether a command was started whose end has not been seen.
    pub running: bool,
    pub connection: Arc<Connection>,
}

impl Remote {
    pub async fn open(connection: Arc<Connection>) -> Result<Self> {
        // A task of its own sees the opening through. Abandoned halfway, it would leave a channel that
        // nobody closes, and servers allow only a few.
        let opening = tokio::spawn(async move {
            let wait = connection.settings.timeout;
            let error = match timeout(wait, connection.handle.channel_open_session()).await {
                Ok(Ok(channel)) => {
                    let (reader, writer) = channel.split();
                    return Ok(Self { parts: Some(Parts { reader, writer, running: false, connection }) });
                }
                Ok(Err(russh::Error::ChannelOpenFailure(why))) => {
                    Error::disconnected(format!("the server refuses to open a session ({why:?})"))
                }
                Ok(Err(error)) => failure(error),
                Err(_) => Error::disconnected(format!("timed out after {wait:?} waiting for a session")),
            };
            Err(error)
        });
        opening.await.map_err(Error::exception)?
    }

    /// For a channel that the server has closed, which leaves nothing to end.
    pub fn forget_closed(&mut self) {
        self.parts = None;
    }

    pub fn parts(&mut self) -> Result<&mut Parts> {
        self.parts.as_mut().ok_or_else(|| failure(russh::Error::Disconnect))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let (Some(parts), Ok(runtime)) = (self.parts.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(parts.finish());
        }
    }
}

impl Parts {
    async fn finish(self) {
        let Self { mut reader, writer, running, connection } = self;
        // TERM comes first because sudo can pass it on. There is no EOF: a command must not take the part
        // of its input that it got for the whole.
        let signals = if running { vec![Sig::TERM, Sig::KILL] } else { Vec::new() };
        for signal in signals {
            let ended = async { while !matches!(reader.wait().await, None | Some(ChannelMsg::Close)) {} };
            if timeout(GRACE, async { tokio::join!(writer.signal(signal), ended) }).await.is_ok() {
                break;
            }
        }
        drop(reader);
        let _ = timeout(connection.settings.timeout, writer.close()).await;
    }
}
