//! How many callers a host serves at once, and how they share that number.

use anyhow::{Context, Result, bail};
use proxyhost_core::Job;
use proxyhost_fair::Pool;
use tokio::time::{Duration, timeout};

use super::wire::Writer;
use crate::lobby::Lobby;

pub struct Room {
    /// Every connection starts here. A call leaves once it has a place in one of the pools.
    pub lobby: Lobby,
    /// Shared among targets, so that the callers of a hung device leave room for those of the others.
    calls: Pool,
    /// For the calls that find or kill jobs, which must get through however many others wait.
    urgent_calls: Pool,
}

impl Room {
    /// Each caller costs a descriptor, and most of those are for the devices.
    pub fn new() -> Self {
        let descriptors = proxyhost_os::descriptors::limit();
        let (few, many) = ((descriptors / 16).clamp(16, 256), (descriptors / 4).clamp(16, 4096));
        // One device holds no more than 1,000 jobs.
        Self { lobby: Lobby::new(few), calls: Pool::new(many, 1000), urgent_calls: Pool::new(few / 2, few) }
    }

    /// Moves a caller out of the lobby, as soon as its target has room.
    pub async fn admit(&self, job: &Job, patience: Duration, writer: &mut Writer) -> Result<()> {
        let pool = if job.is_urgent() { &self.urgent_calls } else { &self.calls };
        let target = job.load.get("tgt").map(ToString::to_string).unwrap_or_default();
        let visit = writer.leave_lobby().context("the caller has been admitted already")?;
        let wait = writer.probe_during(pool.take(&target));
        let Some(Ok(place)) = visit.unless_crowded_out(timeout(patience, wait)).await else {
            writer.stay_in_lobby(visit);
            bail!("too many callers are waiting for this host, so the job was not run");
        };
        writer.keep(place?);
        Ok(())
    }
}
