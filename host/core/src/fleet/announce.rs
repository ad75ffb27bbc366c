//! The rest of a device's way up, once its driver is open: grains, pillar again, start events and startup states.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Kind, Map};
use tokio::sync::oneshot;
use tracing::{info, warn};

use super::startup_states;
use crate::device::Progress;
use crate::job::{Backoff, Context, Minion, load_plugin_grains};
use crate::upstream::Event;

/// Each attempt costs the master a pillar, so these are slow.
pub(super) const FIRST_PILLAR_RETRY: Duration = Duration::from_secs(10);
pub(super) const LONGEST_OUTAGE_RETRY: Duration = Duration::from_secs(120);

/// When a device is signed in, and has its settings and plugins.
pub(super) enum Attached {
    Already,
    /// It has started from its cached pillar, and this hears when the rest is done.
    Later(oneshot::Receiver<()>),
}

/// Starts the steps after a device's first successful `init`. They leave its driver free for jobs.
pub(super) fn announce(minion: &Arc<Minion>, attached: Attached) {
    let cx = Context::without_job(minion);
    minion.device().pillar().distrust_if_early();
    tokio::spawn(async move { cx.cancel().run_until_cancelled(finish_start(&cx, attached)).await });
}

pub(super) fn follow_first_grains_soon(minion: &Arc<Minion>) {
    if !minion.device().pillar().predates_grains() {
        return;
    }
    let minion = minion.clone();
    tokio::spawn(async move {
        let device = minion.device();
        if let Some(Err(error)) =
            device.stop().run_until_cancelled(device.pillar().follow_first_grains(&minion)).await
        {
            warn!(device = device.id(), "Cannot fetch pillar for the device's own grains: {error}");
        }
    });
}

/// Asks for pillar until the master gives one, whole or broken.
async fn outwait_master(cx: &Context) {
    let mut backoff = Backoff::default();
    while cx.device().pillar().health().is_awaited() {
        tokio::time::sleep(backoff.next(FIRST_PILLAR_RETRY, LONGEST_OUTAGE_RETRY)).await;
        _ = cx.device().pillar().mend(cx.minion()).await;
    }
}

async fn finish_start(cx: &Context, attached: Attached) {
    let (minion, device) = (cx.minion(), cx.device());
    if cx.process().catalog().active().offers(&Kind::Grains) {
        load_plugin_grains(cx).await;
        device.pillar().distrust_if_early();
        device.grain_sources().save_last().await;
    }
    if let Attached::Later(attached) = attached
        && attached.is_empty()
    {
        device.life().advance(Progress::Settled);
        minion.agenda().open();
        if attached.await.is_err() {
            return;
        }
    }
    if device.pillar().is_for_other_grains()
        && let Err(error) = device.pillar().refresh(minion, false).await
    {
        warn!(device = device.id(), "Cannot fetch pillar for the device's own grains: {error}");
        let cx = cx.clone();
        tokio::spawn(async move { cx.cancel().run_until_cancelled(outwait_master(&cx)).await });
    }
    device.life().advance(Progress::CaughtUp);
    let event = Event::new("salt/deltaproxy/start", Map::new());
    if device.facts().is_control()
        && let Err(error) = cx.upstream().send_event(device.id(), event).await
    {
        warn!(device = device.id(), "Cannot send the start event: {error}");
    }
    cx.upstream().started(device.id()).await;
    info!(device = device.id(), "Started");
    if !minion.agenda().open() {
        // The schedule started while the device or the master was away, so the mine is still empty.
        minion.agenda().hasten_mine();
    }
    Box::pin(startup_states::run(minion)).await;
}
