//! The asking end of the control protocol.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use proxyhost_core::Fleet;
use proxyhost_format::output::printable;
use proxyhost_types::Map;

use super::wire::{self, Reader};
use super::{MAX_REQUEST_BYTES, VERSION, attend_alone, owner, socket};
use crate::boot::{ConfigDir, Identity};

const MAX_REPLY_BYTES: usize = 1 << 30;
/// A host that is at work says so every second.
const SILENCE: Duration = Duration::from_secs(60);

/// Something that answers requests.
pub enum Host {
    At(PathBuf),
    /// A fleet in this process. It is asked in the same way, so a call behaves alike with a socket and without.
    Within(Arc<Fleet>),
}

impl Host {
    /// The hosts that run with this config, or the one of them that has the id. There may be none.
    pub async fn running(config: &ConfigDir, id: Option<&str>) -> Result<Vec<Self>> {
        let (mut hosts, ours) = (Vec::new(), Identity::of(&config.path())?.text());
        for path in config.control_sockets()? {
            if id.is_some_and(|id| path.file_stem().is_none_or(|stem| stem != id)) {
                continue;
            }
            match owner::config_of(&path) {
                Some(theirs) if theirs == ours => {}
                Some(_) => continue,
                None => {
                    if owner::is_of_earlier_release(&path).await {
                        eprintln!(
                            "proxyhost: passing over {}: its host is of an earlier release, and does not say \
                             which config it has. Restart it",
                            printable(&path.to_string_lossy())
                        );
                    }
                    continue;
                }
            }
            // Any other failure is for the request to report.
            let failure = socket::connect(&path).await.err().map(|error| error.kind());
            if !matches!(failure, Some(ErrorKind::NotFound | ErrorKind::ConnectionRefused)) {
                hosts.push(Self::At(path));
            }
        }
        Ok(hosts)
    }

    /// As [`Host::running`], but none is an error.
    pub async fn required(config: &ConfigDir, id: Option<&str>) -> Result<Vec<Self>> {
        let hosts = Self::running(config, id).await?;
        if hosts.is_empty() {
            let named = id.map(|id| format!(" as '{id}'")).unwrap_or_default();
            let folder = config.path();
            bail!(
                "no host of this user is running{named} with -c {}; start one with `proxyhost run`, or give the \
                 -c that it was started with. With --proxytype or --inventory, `proxyhost call` needs no host",
                folder.display()
            );
        }
        Ok(hosts)
    }

    /// The replies, each with its `kind`. Nothing is sent until the stream is polled. An error ends it.
    pub fn request(&self, kind: &str, fields: &Map) -> impl Stream<Item = Result<Map>> {
        let replies = |reader| stream::try_unfold(reader, next);
        stream::once(self.send(kind, fields.clone())).map_ok(replies).try_flatten().map_err(move |error| {
            match self {
                Self::At(path) if !error.is::<Refusal>() => error.context(path.display().to_string()),
                _ => error,
            }
        })
    }

    /// Sends a request that has one reply, of the same kind.
    pub async fn ask(&self, kind: &str, fields: &Map) -> Result<Map> {
        let mut replies = std::pin::pin!(self.request(kind, fields));
        while let Some(reply) = replies.next().await.transpose()? {
            if wire::kind(&reply) == kind {
                return Ok(reply);
            }
        }
        bail!("the host sent no {kind}")
    }

    async fn send(&self, kind: &str, mut fields: Map) -> Result<Reader> {
        let stream = match self {
            Self::At(path) => socket::connect(path).await.context("cannot connect")?,
            Self::Within(fleet) => {
                let (near, far) = tokio::io::duplex(64 << 10);
                tokio::spawn(attend_alone(fleet.clone(), Box::new(far)));
                Box::new(near)
            }
        };
        let (reader, mut writer) = wire::split(stream, MAX_REPLY_BYTES);
        fields.insert("version", VERSION);
        let sent = tokio::time::timeout(SILENCE, writer.send_now(kind, fields))
            .await
            .context("the host is silent")?;
        sent.with_context(|| {
            format!("the request was not taken; the limit is {} MiB", MAX_REQUEST_BYTES >> 20)
        })?;
        Ok(reader)
    }
}

/// The host's own words, about the request rather than the connection.
#[derive(Debug)]
struct Refusal(String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

async fn next(mut reader: Reader) -> Result<Option<(Map, Reader)>> {
    let reply = tokio::time::timeout(SILENCE, reader.receive()).await.ok();
    let reply = reply.with_context(|| format!("the host has been silent for {} s", SILENCE.as_secs()))??;
    let mut reply = reply.context("the host closed the connection before it had answered")?;
    match wire::kind(&reply) {
        "end" => Ok(None),
        "error" => bail!(Refusal(reply.take("message")?)),
        _ => Ok(Some((reply, reader))),
    }
}
