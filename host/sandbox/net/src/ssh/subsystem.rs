//! A subsystem on a session channel, read only while an answer is awaited.

use bytes::Bytes;
use proxyhost_types::{Error, Result};
use russh::ChannelMsg;

use super::failure::failure;
use super::remote::{Parts, Remote};
use super::session::Session;

/// Dropping it closes the channel.
pub(crate) struct Subsystem {
    remote: Remote,
    name: &'static str,
}

impl Subsystem {
    /// Waits for the server's consent, as a write after a refusal would hang. Also gives any data that came before it.
    ///
    /// `fallback` is a command that speaks the same protocol, for a server without the subsystem.
    pub async fn start(
        session: &Session,
        name: &'static str,
        fallback: Option<&str>,
    ) -> Result<(Self, Bytes)> {
        let open = async || session.open(&session.settings()).await.map(|remote| Self { remote, name });
        let mut channel = open().await?;
        channel.remote.parts()?.writer.request_subsystem(true, name).await.map_err(failure)?;
        let mut early = channel.next().await?;
        if let (None, Some(command)) = (&early, fallback) {
            channel = open().await?;
            channel.remote.parts()?.writer.exec(true, command).await.map_err(failure)?;
            early = channel.next().await?;
        }
        let early = early.ok_or_else(|| channel.refusal())?;
        Ok((channel, early))
    }

    fn refusal(&self) -> Error {
        Error::disconnected(format!("the server has no subsystem {}", self.name))
    }

    pub async fn write(&mut self, data: Vec<u8>) -> Result<()> {
        let Parts { writer, connection, .. } = self.remote.parts()?;
        connection.send(writer, data.into()).await
    }

    /// It may be empty. Nothing is lost if this future is dropped.
    pub async fn read(&mut self) -> Result<Bytes> {
        self.next().await?.ok_or_else(|| self.refusal())
    }

    /// It is empty for the server's consent, and `None` for its refusal.
    async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            match self.remote.parts()?.reader.wait().await {
                Some(ChannelMsg::Data { data }) => return Ok(Some(data)),
                Some(ChannelMsg::Success) => return Ok(Some(Bytes::new())),
                Some(ChannelMsg::Failure) => return Ok(None),
                Some(ChannelMsg::Eof | ChannelMsg::Close) | None => {
                    return Err(Error::disconnected(format!("the server closed the {} session", self.name)));
                }
                Some(_) => {}
            }
        }
    }
}
