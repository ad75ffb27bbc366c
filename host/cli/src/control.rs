//! The control socket: how `call`, `status` and other tools reach a running host.
//!
//! A connection carries one request and its replies, each a line of JSON. To add a kind of request,
//! add an arm to [`answer`] and describe it in `docs/operate/cli.md`.

mod client;
mod job;
mod owner;
#[cfg_attr(windows, path = "control/pipe.rs")]
mod socket;
mod wire;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use proxyhost_core::Fleet;
use proxyhost_master::Link;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value, map};
use tokio::sync::Semaphore;
use tracing::{debug, warn};

use crate::boot::Identity;
pub use client::Host;
pub use job::{Batch, DEFAULT_TIMEOUT};
pub use owner::is_of_earlier_release;
use wire::{Reader, Stream, Writer};

/// Changes only if an existing request changes its meaning. New kinds and fields need no new version.
const VERSION: i64 = 1;
const MAX_REQUEST_BYTES: usize = 8 << 20;
const REQUEST_TIME: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 128;

/// A bound socket. Dropping it, or the future of [`Server::serve`], removes the file.
pub struct Server {
    listener: socket::Listener,
    room: Arc<Semaphore>,
}

impl Server {
    /// Fails if a live host owns `path`, and replaces what a dead one left there.
    pub fn bind(path: &Path, config: &Identity) -> Result<Self> {
        let listener = socket::Listener::bind(path, config);
        let listener =
            listener.with_context(|| format!("cannot open the control socket {}", path.display()))?;
        Ok(Self { listener, room: Arc::new(Semaphore::new(MAX_CONNECTIONS)) })
    }

    /// Once awaited, ends when no caller is left. The one place that stays taken is the next caller's.
    pub fn idle(&self) -> impl Future<Output = ()> + use<> {
        let room = self.room.clone();
        async move { _ = room.acquire_many(MAX_CONNECTIONS as u32 - 1).await }
    }

    /// Never ends.
    pub async fn serve(mut self, fleet: Arc<Fleet>, link: Option<Arc<Link>>) {
        while let Ok(place) = self.room.clone().acquire_owned().await {
            match self.listener.accept().await {
                Ok(stream) => {
                    let (fleet, link) = (fleet.clone(), link.clone());
                    tokio::spawn(async move {
                        attend(stream, fleet, link).await;
                        drop(place);
                    });
                }
                Err(error) => {
                    warn!("Control socket: {error}");
                    // Out of descriptors, the next attempt would fail at once too.
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
    }
}

async fn attend(stream: Box<dyn Stream>, fleet: Arc<Fleet>, link: Option<Arc<Link>>) {
    let (mut reader, mut writer) = wire::split(stream, MAX_REQUEST_BYTES);
    let outcome =
        async { answer(&fleet, link.as_deref(), request(&mut reader).await?, &mut writer).await }.await;
    let (kind, fields) = match outcome {
        Ok(()) => ("end", Map::new()),
        Err(error) => ("error", map! { "message" => format!("{error:#}") }),
    };
    if let Err(error) = writer.send(kind, fields).await {
        debug!("Control socket: {error:#}");
    }
}

async fn request(reader: &mut Reader) -> Result<Map> {
    let request = tokio::time::timeout(REQUEST_TIME, reader.receive()).await;
    let request = request.ok().transpose()?.flatten().context("no request came")?;
    let version = request.get("version").and_then(Value::as_i64);
    ensure!(version == Some(VERSION), "this host speaks version {VERSION} of the control protocol");
    Ok(request)
}

async fn answer(fleet: &Arc<Fleet>, link: Option<&Link>, request: Map, writer: &mut Writer) -> Result<()> {
    match wire::kind(&request) {
        "call" => job::run(fleet, &request, writer).await,
        "status" => {
            let links: Map =
                opt::ID.given(fleet.process().opts()).zip(link.map(Link::report)).into_iter().collect();
            writer.send("status", map! { "devices" => fleet.report(), "links" => links }).await
        }
        "plugins" => writer.send("plugins", map! { "plugins" => fleet.plugin_report() }).await,
        other => bail!("this host does not know the request '{other:.64}'; it may be an older version"),
    }
}
