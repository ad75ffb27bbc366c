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
    /// The server's answer shows at the first read, since data may come before it.
    pub async fn start(session: &Session, name: &'static str) -> Result<Self> {
        let mut remote = session.open(&session.settings()).await?;
        remote.parts()?.writer.request_subsystem(true, name).await.map_err(failure)?;
        Ok(Self { remote, name })
    }

    pub async fn write(&mut self, data: Vec<u8>) -> Result<()> {
        let Parts { writer, connection, .. } = self.remote.parts()?;
        connection.send(writer, data.into()).await
    }

    /// It is empty for the server's consent to the subsystem. Nothing is lost if this future is dropped.
    pub async fn read(&mut self) -> Result<Bytes> {
        loop {
            match self.remote.parts()?.reader.wait().await {
                Some(ChannelMsg::Data { data }) => return Ok(data),
                Some(ChannelMsg::Success) => return Ok(Bytes::new()),
                Some(ChannelMsg::Failure) => {
                    return Err(Error::disconnected(format!("the server has no subsystem {}", self.name)));
                }
                Some(ChannelMsg::Eof | ChannelMsg::Close) | None => {
                    return Err(Error::disconnected(format!("the server closed the {} session", self.name)));
                }
                Some(_) => {}
            }
        }
    }
}
