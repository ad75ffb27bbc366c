//! A terminal on a session channel.

use proxyhost_types::{Error, Map, Result};
use russh::ChannelMsg;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::failure::failure;
use super::remote::{Parts, Remote};
use crate::endpoint::only_options;
use crate::{Channel, Scope};

pub(super) struct Terminal {
    term: String,
    width: u32,
    height: u32,
}

impl Terminal {
    pub fn new(options: &Map) -> Result<Self> {
        only_options(options, &["term", "width", "height"])?;
        Ok(Self {
            term: options.read("term")?.unwrap_or_else(|| "vt100".into()),
            // Wide and tall, so that devices neither wrap nor page.
            width: options.read("width")?.unwrap_or(511),
            height: options.read("height")?.unwrap_or(1000),
        })
    }

    pub async fn start(self, scope: &Scope, mut remote: Remote) -> Result<Channel> {
        let parts = remote.parts()?;
        let settings = parts.connection.settings.clone();
        let wait = settings.timeout;
        let late = |_| Error::timeout(format!("timed out after {wait:?} waiting for a terminal"));
        // Output that nobody reads waits in this pipe. Left with russh, it would stall the whole connection.
        let (near, mut far) = tokio::io::duplex(scope.max_bytes);
        tokio::time::timeout(wait, self.request(parts, &mut far)).await.map_err(late)??;
        tokio::spawn(relay(remote, far));
        let (reader, writer) = tokio::io::split(near);
        Ok(Channel::new(scope.clone(), settings.address.clone(), wait, reader, writer))
    }

    async fn request(&self, parts: &mut Parts, pipe: &mut DuplexStream) -> Result<()> {
        parts
            .writer
            .request_pty(true, &self.term, self.width, self.height, 0, 0, &[])
            .await
            .map_err(failure)?;
        granted(parts, pipe, "a terminal").await?;
        parts.writer.request_shell(true).await.map_err(failure)?;
        granted(parts, pipe, "a shell").await
    }
}

/// Waits for the answer to the last request. A prompt may come before it.
async fn granted(parts: &mut Parts, pipe: &mut DuplexStream, what: &str) -> Result<()> {
    loop {
        match parts.reader.wait().await {
            Some(ChannelMsg::Success) => return Ok(()),
            Some(ChannelMsg::Failure) => return Err(Error::execution(format!("the server refuses {what}"))),
            Some(ChannelMsg::Data { data }) => pipe.write_all(&data).await.map_err(Error::disconnected)?,
            Some(ChannelMsg::Close) | None => return Err(failure(russh::Error::Disconnect)),
            Some(_) => {}
        }
    }
}

/// Copies both ways until either side closes.
async fn relay(mut remote: Remote, pipe: DuplexStream) {
    let Ok(Parts { reader, writer, connection, .. }) = remote.parts() else { return };
    let (mut typed, mut shown) = tokio::io::split(pipe);
    let output = async {
        loop {
            match reader.wait().await {
                Some(ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. }) => {
                    // If the channel was dropped, what was typed before that still has to go out.
                    let _ = shown.write_all(&data).await;
                }
                Some(ChannelMsg::Eof | ChannelMsg::Close) | None => break,
                Some(_) => {}
            }
        }
    };
    let input = async {
        let mut piece = [0; 1024];
        while let Ok(count @ 1..) = typed.read(&mut piece).await {
            if connection.send(writer, piece[..count].to_vec().into()).await.is_err() {
                break;
            }
        }
    };
    tokio::select! {
        () = output => {}
        () = input => {}
    }
}
