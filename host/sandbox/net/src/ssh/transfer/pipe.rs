//! The channel beneath a transfer, as a stream with a limit on each silence.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use proxyhost_types::{Error, Result};
use russh::{ChannelMsg, ChannelReadHalf};
use tokio::time::timeout;

use crate::endpoint::printable;
use crate::ssh::Session;
use crate::ssh::failure::failure;
use crate::ssh::remote::{Parts, Remote};

/// The silence is measured for each piece of this size.
const WRITE_SIZE: usize = 32 << 10;
/// No server has this much to say that was asked for.
const MAX_UNREAD: usize = 4 << 20;
const MAX_COMPLAINT: usize = 1 << 10;
/// How long a server gets to end its side after a whole transfer.
const PARTING_TIME: Duration = Duration::from_secs(5);

pub(super) struct Pipe {
    remote: Remote,
    inbox: Inbox,
    silence: Duration,
}

#[derive(Default)]
struct Inbox {
    unread: BytesMut,
    /// The start of what came on stderr.
    complaint: Vec<u8>,
    /// What to say if the server refuses to start.
    refusal: &'static str,
}

impl Inbox {
    /// Takes in one message. Nothing is lost if this future is dropped.
    async fn fill(&mut self, reader: &mut ChannelReadHalf) -> Result<()> {
        match reader.wait().await {
            Some(ChannelMsg::Data { .. }) if self.unread.len() > MAX_UNREAD => {
                return Err(Error::execution("the server sends more than was asked for"));
            }
            Some(ChannelMsg::Data { data }) => self.unread.extend_from_slice(&data),
            Some(ChannelMsg::ExtendedData { data, .. }) => {
                let room = MAX_COMPLAINT - self.complaint.len();
                self.complaint.extend(data.iter().take(room));
            }
            Some(ChannelMsg::Failure) => return Err(Error::execution(self.refusal)),
            Some(ChannelMsg::Eof | ChannelMsg::Close) | None => return Err(self.ended()),
            Some(_) => {}
        }
        Ok(())
    }

    fn ended(&self) -> Error {
        let said = [&self.complaint[..], &self.unread[..self.unread.len().min(MAX_COMPLAINT)]].concat();
        match printable(&String::from_utf8_lossy(&said)) {
            said if said.is_empty() => Error::disconnected("the server ended the transfer"),
            said => Error::disconnected(format!("the server ended the transfer: {said}")),
        }
    }
}

impl Pipe {
    pub async fn exec(session: &Session, command: String, silence: Duration) -> Result<Self> {
        let mut pipe =
            Self::open(session, "the server refuses to run scp; try protocol=sftp", silence).await?;
        pipe.remote.parts()?.writer.exec(true, command).await.map_err(failure)?;
        pipe.await_answer().await
    }

    pub async fn sftp(session: &Session, silence: Duration) -> Result<Self> {
        let mut pipe =
            Self::open(session, "the server has no subsystem sftp; try protocol=scp", silence).await?;
        pipe.remote.parts()?.writer.request_subsystem(true, "sftp").await.map_err(failure)?;
        pipe.await_answer().await
    }

    async fn open(session: &Session, refusal: &'static str, silence: Duration) -> Result<Self> {
        let remote = session.open(&session.settings()).await?;
        Ok(Self { remote, inbox: Inbox { refusal, ..Inbox::default() }, silence })
    }

    /// A write after a refusal would hang.
    async fn await_answer(mut self) -> Result<Self> {
        self.fill().await.map(|()| self)
    }

    async fn fill(&mut self) -> Result<()> {
        let filling = self.inbox.fill(&mut self.remote.parts()?.reader);
        timeout(self.silence, filling).await.map_err(|_| silent(self.silence))?
    }

    /// At least one byte, and at most `most`.
    pub async fn read(&mut self, most: usize) -> Result<Bytes> {
        while self.inbox.unread.is_empty() {
            self.fill().await?;
        }
        Ok(self.inbox.unread.split_to(most.min(self.inbox.unread.len())).freeze())
    }

    pub async fn read_exactly(&mut self, count: usize) -> Result<Bytes> {
        while self.inbox.unread.len() < count {
            self.fill().await?;
        }
        Ok(self.inbox.unread.split_to(count).freeze())
    }

    /// It reads meanwhile, since russh stops the whole connection for a channel that is not read.
    pub async fn write(&mut self, data: impl Into<Bytes>) -> Result<()> {
        let Parts { reader, writer, .. } = self.remote.parts()?;
        let mut data = data.into();
        while !data.is_empty() {
            let piece = data.split_to(data.len().min(WRITE_SIZE));
            let mut writing = std::pin::pin!(timeout(self.silence, writer.data_bytes(piece)));
            loop {
                tokio::select! {
                    biased;
                    written = &mut writing => break written.map_err(|_| silent(self.silence))?.map_err(failure)?,
                    filled = self.inbox.fill(reader) => filled?,
                }
            }
        }
        Ok(())
    }

    /// Lets the server finish. It has confirmed every file already, so whatever it does now is no failure.
    pub async fn finish(mut self) {
        let Ok(Parts { reader, writer, .. }) = self.remote.parts() else { return };
        let parting = async {
            let _ = writer.eof().await;
            while self.inbox.fill(reader).await.is_ok() {}
        };
        let _ = timeout(PARTING_TIME, parting).await;
    }
}

fn silent(wait: Duration) -> Error {
    Error::timeout(format!("the server was silent for {wait:?} (socket_timeout)"))
}
