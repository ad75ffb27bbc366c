//! The control socket: how `call`, `status` and other tools reach a running host.
//!
//! A connection carries one request and its replies, each a line of JSON. To add a kind of request,
//! add an arm to [`answer`] and describe it in `docs/operate/cli.md`.

mod client;
mod job;
mod owner;
mod room;
#[cfg_attr(windows, path = "control/pipe.rs")]
mod socket;
mod status;
mod wire;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use proxyhost_core::Fleet;
use proxyhost_master::Link;
use proxyhost_types::{Map, Value, map};
use tokio_util::task::TaskTracker;
use tracing::{debug, warn};

use crate::boot::Identity;
use crate::lobby::Visit;
pub use client::Host;
pub use job::{Batch, DEFAULT_TIMEOUT};
pub use owner::is_of_earlier_release;
use room::Room;
use wire::{Reader, Stream, Writer};

/// Changes only if an existing request changes its meaning. New kinds and fields need no new version.
const VERSION: i64 = 1;
const MAX_REQUEST_BYTES: usize = 8 << 20;
const REQUEST_TIME: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// A bound socket. Dropping it, or the future of [`Server::serve`], removes the file.
pub struct Server {
    listener: socket::Listener,
    callers: TaskTracker,
}

impl Server {
    /// Fails if a live host owns `path`, and replaces what a dead one left there.
    pub fn bind(path: &Path, config: &Identity) -> Result<Self> {
        let listener = socket::Listener::bind(path, config);
        let listener =
            listener.with_context(|| format!("cannot open the control socket {}", path.display()))?;
        Ok(Self { listener, callers: TaskTracker::new() })
    }

    /// Once awaited, ends when no caller is left.
    pub fn idle(&self) -> impl Future<Output = ()> + use<> {
        let callers = self.callers.clone();
        async move {
            callers.close();
            callers.wait().await;
        }
    }

    /// Never ends.
    pub async fn serve(mut self, fleet: Arc<Fleet>, link: Option<Arc<Link>>) {
        let desk = Arc::new(Desk { fleet, link, room: Room::new() });
        loop {
            match self.listener.accept().await {
                Ok(stream) => {
                    let visit = desk.room.lobby.enter().await;
                    self.callers.spawn(attend(desk.clone(), stream, visit));
                }
                Err(error) => {
                    warn!("Control socket: {error}");
                    // Out of descriptors, the next attempt would fail at once too.
                    desk.room.lobby.clear_idle();
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
    }
}

/// What requests are answered from.
struct Desk {
    fleet: Arc<Fleet>,
    link: Option<Arc<Link>>,
    room: Room,
}

/// Answers one request for a fleet that has no socket.
async fn attend_alone(fleet: Arc<Fleet>, stream: Box<dyn Stream>) {
    let desk = Arc::new(Desk { fleet, link: None, room: Room::new() });
    let visit = desk.room.lobby.enter().await;
    attend(desk, stream, visit).await;
}

async fn attend(desk: Arc<Desk>, stream: Box<dyn Stream>, visit: Visit) {
    let (mut reader, mut writer) = wire::split(stream, MAX_REQUEST_BYTES);
    let request = request(&mut reader, &visit).await;
    writer.stay_in_lobby(visit);
    let outcome = async { answer(&desk, request?, &mut writer).await }.await;
    let (kind, fields) = match outcome {
        Ok(()) => ("end", Map::new()),
        Err(error) => ("error", map! { "message" => format!("{error:#}") }),
    };
    if let Err(error) = writer.send_now(kind, fields).await {
        debug!("Control socket: {error:#}");
    }
}

async fn request(reader: &mut Reader, visit: &Visit) -> Result<Map> {
    let line = visit.unless_crowded_out(tokio::time::timeout(REQUEST_TIME, reader.line())).await;
    let line = line.and_then(Result::ok).transpose()?.flatten().context("no request came")?;
    let request = wire::parse(line).await?;
    let version = request.get("version").and_then(Value::as_i64);
    ensure!(version == Some(VERSION), "this host speaks version {VERSION} of the control protocol");
    Ok(request)
}

async fn answer(desk: &Desk, request: Map, writer: &mut Writer) -> Result<()> {
    let Desk { fleet, link, room } = desk;
    match wire::kind(&request) {
        "call" => job::run(fleet, room, &request, writer).await,
        "status" => status::send(fleet, link.as_deref(), writer).await,
        "plugins" => writer.send("plugins", map! { "plugins" => fleet.plugin_report() }).await,
        other => bail!("this host does not know the request '{other:.64}'; it may be an older version"),
    }
}
