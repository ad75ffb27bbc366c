//! A device's way up, in Salt's order: key, pillar, plugins, driver, grains, pillar again, start events.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::Map;
use tokio::sync::mpsc;
use tracing::{error, info, warn};

use crate::backoff::Backoff;
use crate::driver::{Driver, Order};
use crate::{Context, Device, Event, Fatal, Fleet, Refusal, State};

/// Each attempt costs the master a pillar, so these are slow.
const FIRST_RETRY: Duration = Duration::from_secs(10);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
const LONGEST_OUTAGE_RETRY: Duration = Duration::from_secs(120);

/// The whole life of a device.
pub(crate) async fn live(fleet: Arc<Fleet>, device: Arc<Device>, orders: mpsc::Receiver<Box<Order>>) {
    // Dropped last, even after a panic, so that nothing waits for this device for ever.
    let _latches = (device.settled.clone().drop_guard(), device.stopped.clone().drop_guard());
    if Box::pin(device.stop.run_until_cancelled(prepare(&fleet, &device))).await.is_some() {
        Driver::new(fleet.clone(), device.clone()).run(orders).await;
    }
    device.set_status(State::Stopped, None);
}

async fn prepare(fleet: &Arc<Fleet>, device: &Arc<Device>) {
    if let Err(error) = device.load_grains(fleet).await {
        error!(device = device.id, "Starting without the grains in {error}");
        device.pillar_health.lock().lacks_set_grains = true;
    }
    device.recall_last_grains(fleet).await;
    device.load_saved_entries(fleet).await;
    if device.recall_pillar(fleet).await {
        let (fleet, device) = (fleet.clone(), device.clone());
        tokio::spawn(async move { device.stop.run_until_cancelled(attach(&fleet, &device, true)).await });
    } else {
        attach(fleet, device, false).await;
    }
}

/// How far a device has come. A step that is done is not repeated for the sake of a later one.
#[derive(Default)]
struct Progress {
    joined: bool,
    has_settings: bool,
    backoff: Backoff,
}

/// Ends once the device is signed in and has settings and plugins. `cached` means that it is already running without.
async fn attach(fleet: &Arc<Fleet>, device: &Arc<Device>, cached: bool) {
    let (mut progress, mut last_cause) = (Progress::default(), String::new());
    while let Err(refusal) = attempt(fleet, device, &mut progress).await {
        let (cause, wait) = match refusal {
            Refusal::Later { cause, wait } => (cause, wait),
            Refusal::Rejected(cause) if device.is_sole() => return fleet.abort(Fatal::Rejected(cause)).await,
            Refusal::Broken(cause) if device.is_sole() => return fleet.abort(Fatal::Broken(cause)).await,
            Refusal::Rejected(cause) | Refusal::Broken(cause) => {
                (cause, progress.backoff.next(FIRST_RETRY, LONGEST_RETRY))
            }
        };
        if cause != last_cause {
            warn!(device = device.id, "{cause}");
        }
        if cached {
            tokio::time::sleep(wait).await;
        } else {
            device.set_status(State::Waiting, Some(&cause));
            if progress.joined {
                // From here on jobs are answered, with the cause. One of them may be the refresh that mends it.
                device.settled.cancel();
            }
            _ = tokio::time::timeout(wait, device.changed.notified()).await;
        }
        last_cause = cause;
    }
    if !cached {
        device.set_status(State::Starting, None);
    }
    device.attached.cancel();
}

async fn attempt(fleet: &Arc<Fleet>, device: &Arc<Device>, progress: &mut Progress) -> Result<(), Refusal> {
    if !progress.joined {
        let config = fleet.config_for(device).await.map_err(|error| Refusal::Broken(error.message))?;
        if config != device.facts().config {
            device.update(fleet, |sources| sources.config = config.clone());
        }
        fleet.upstream.join(&device.id, &config).await?;
        progress.joined = true;
    }
    let mut later = |what: &str, error| Refusal::Later {
        cause: format!("cannot {what}: {error}"),
        wait: progress.backoff.next(FIRST_RETRY, LONGEST_OUTAGE_RETRY),
    };
    if !progress.has_settings {
        let fetched = device.refresh_pillar(fleet, false).await;
        // A broken pillar holds a device up only if that leaves it without settings.
        let has_some = device.pillar_health.lock().fault.is_some() && !device.sources().pillar.is_empty();
        if let Err(error) = fetched
            && !has_some
        {
            return Err(later("fetch pillar", error));
        }
        let facts = device.facts();
        if facts.proxy.is_empty() {
            let mut cause = format!(
                "No proxy key found in pillar or opts for id {}. Check your pillar/opts configuration and contents.",
                device.id
            );
            cause += if device.is_sole() { "  Salt-proxy aborted." } else { "" };
            cause.extend(device.pillar_health.lock().fault.as_ref().map(|fault| format!(" {fault}")));
            return Err(Refusal::Broken(cause));
        }
        progress.has_settings = true;
    }
    fleet.sync_at_start(device).await.map_err(|error| later("sync plugins", error))
}

impl Fleet {
    /// The steps after a device's first successful `init`. They leave its driver free for jobs.
    pub(crate) fn announce(self: &Arc<Self>, device: &Arc<Device>) {
        let cx = Context::new(self.clone(), device.clone(), None, device.stop.clone());
        device.distrust_early_pillar();
        tokio::spawn(async move { cx.cancel.run_until_cancelled(announce(&cx)).await });
    }

    pub(crate) fn follow_first_grains_soon(self: &Arc<Self>, device: &Arc<Device>) {
        if !device.pillar_predates_grains() {
            return;
        }
        let (fleet, device) = (self.clone(), device.clone());
        tokio::spawn(async move {
            if let Some(Err(error)) =
                device.stop.run_until_cancelled(device.follow_first_grains(&fleet)).await
            {
                warn!(device = device.id, "Cannot fetch pillar for the device's own grains: {error}");
            }
        });
    }

    /// Nothing serves the device's proxytype. It waits for a plugin, unless it is alone and none can be expected.
    pub(crate) fn lacks_driver(self: &Arc<Self>, device: &Arc<Device>, cause: &str) {
        let first = !device.settled.is_cancelled();
        if device.is_sole() && first && self.lasting && !self.catalog.is_expecting() {
            self.set_fatal(Fatal::Broken(format!("{cause}. Salt-proxy aborted.")));
            device.set_status(State::Waiting, Some(cause));
        } else if device.set_status(State::Waiting, Some(cause)) {
            error!(device = device.id, "{cause}");
        }
        device.settled.cancel();
        device.open_agenda(self);
    }
}

/// Asks for pillar until the master gives one, whole or broken.
async fn outwait_master(cx: &Context) {
    let mut backoff = Backoff::default();
    while cx.device.awaits_pillar() {
        tokio::time::sleep(backoff.next(FIRST_RETRY, LONGEST_OUTAGE_RETRY)).await;
        _ = cx.device.mend_pillar(&cx.fleet).await;
    }
}

async fn announce(cx: &Context) {
    let (fleet, device) = (&cx.fleet, &cx.device);
    if fleet.catalog.active().offers("grains") {
        cx.load_plugin_grains().await;
        device.distrust_early_pillar();
        device.save_last_grains(fleet).await;
    }
    if !device.attached.is_cancelled() {
        device.settled.cancel();
        device.open_agenda(fleet);
        device.attached.cancelled().await;
    }
    if device.grains_changed_since_pillar()
        && let Err(error) = device.refresh_pillar(fleet, false).await
    {
        warn!(device = device.id, "Cannot fetch pillar for the device's own grains: {error}");
        let cx = cx.clone();
        tokio::spawn(async move { cx.cancel.run_until_cancelled(outwait_master(&cx)).await });
    }
    device.caught_up.cancel();
    device.settled.cancel();
    let event = Event::new("salt/deltaproxy/start", Map::new());
    if device.facts().is_control()
        && let Err(error) = fleet.upstream.send_event(&device.id, event).await
    {
        warn!(device = device.id, "Cannot send the start event: {error}");
    }
    fleet.upstream.started(&device.id).await;
    info!(device = device.id, "Started");
    if !device.open_agenda(fleet) {
        // The schedule started while the device or the master was away, so the mine is still empty.
        device.hasten(fleet, crate::agenda::MINE);
    }
    Box::pin(crate::startup_states::run(cx)).await;
}
