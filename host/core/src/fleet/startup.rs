//! A device's way up, in Salt's order: key, pillar, plugins, and then its driver.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Error, Kind, Map, Result};
use tokio::sync::oneshot;
use tracing::warn;

use super::announce::{Attached, FIRST_PILLAR_RETRY, LONGEST_OUTAGE_RETRY};
use super::driver::Driver;
use super::fatal::{Alarm, Fatal};
use super::logins::Logins;
use super::members::Members;
use super::sync::Syncer;
use crate::config::opts;
use crate::device::{Device, Progress};
use crate::job::{Backoff, Minion, Orders, Process};
use crate::upstream::Refusal;

/// For a device that is refused, or whose settings are wrong.
const LONGEST_RETRY: Duration = Duration::from_secs(600);

/// What the tasks of all devices share.
pub(super) struct Launchpad {
    pub syncer: Syncer,
    pub logins: Logins,
    pub alarm: Alarm,
    pub members: Arc<Members>,
    pub room_for_instances: usize,
}

/// Marks a device as stopped when its task ends, even in a panic, so that nothing waits for it for ever.
struct Ending<'a>(&'a Device);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.life().set_stopped();
    }
}

/// The whole life of a device.
pub(super) async fn live(pad: Arc<Launchpad>, minion: Arc<Minion>, orders: Orders) {
    let device = minion.device();
    let _ending = Ending(device);
    if let Some(attached) = Box::pin(device.stop().run_until_cancelled(prepare(&pad, &minion))).await {
        Driver::new(minion.clone(), &pad, attached).run(orders).await;
    }
}

/// Ends once the driver can be opened. With a cached pillar, that is before the device has signed in.
async fn prepare(pad: &Arc<Launchpad>, minion: &Arc<Minion>) -> Attached {
    let device = minion.device();
    device.grain_sources().recall(device.pillar()).await;
    minion.agenda().load_saved().await;
    if !device.pillar().recall(minion).await {
        attach(pad, minion, false).await;
        return Attached::Already;
    }
    let (pad, minion, (done, attached)) = (pad.clone(), minion.clone(), oneshot::channel());
    tokio::spawn(async move {
        if minion.device().stop().run_until_cancelled(attach(&pad, &minion, true)).await.is_some() {
            _ = done.send(());
        }
    });
    Attached::Later(attached)
}

/// How far a device has come. A step that is done is not repeated for the sake of a later one.
#[derive(Default)]
struct Steps {
    joined: bool,
    has_settings: bool,
    backoff: Backoff,
}

/// Ends once the device is signed in and has settings and plugins. `cached` means that it is already running without.
async fn attach(pad: &Launchpad, minion: &Arc<Minion>, cached: bool) {
    let device = minion.device();
    let (mut steps, mut last_cause) = (Steps::default(), String::new());
    while let Err(refusal) = attempt(&pad.syncer, minion, &mut steps).await {
        let (cause, wait) = match refusal {
            Refusal::Later { cause, wait } => (cause, wait),
            Refusal::Rejected(cause) if device.is_sole() => {
                return pad.alarm.abort(Fatal::Rejected(cause)).await;
            }
            Refusal::Broken(cause) if device.is_sole() => return pad.alarm.abort(Fatal::Broken(cause)).await,
            Refusal::Rejected(cause) | Refusal::Broken(cause) => {
                (cause, steps.backoff.next(FIRST_PILLAR_RETRY, LONGEST_RETRY))
            }
        };
        if cause != last_cause {
            warn!(device = device.id(), "{cause}");
        }
        if cached {
            tokio::time::sleep(wait).await;
        } else {
            device.life().set_waiting(&cause);
            if steps.joined {
                // From here on jobs are answered, with the cause. One of them may be the refresh that mends it.
                device.life().advance(Progress::Settled);
            }
            _ = tokio::time::timeout(wait, device.changed().notified()).await;
        }
        last_cause = cause;
    }
    if !cached {
        device.life().set_starting();
    }
}

async fn attempt(syncer: &Syncer, minion: &Arc<Minion>, steps: &mut Steps) -> Result<(), Refusal> {
    let (process, device) = (minion.process(), minion.device());
    if !steps.joined {
        let config = config_for(process, device).await.map_err(|error| Refusal::Broken(error.message))?;
        if config != device.facts().config {
            device.store().update(|sources| sources.config = config.clone());
        }
        process.upstream().join(device.id(), &config).await?;
        steps.joined = true;
    }
    let mut later = |what: &str, error| Refusal::Later {
        cause: format!("cannot {what}: {error}"),
        wait: steps.backoff.next(FIRST_PILLAR_RETRY, LONGEST_OUTAGE_RETRY),
    };
    if !steps.has_settings {
        let fetched = device.pillar().refresh(minion, false).await;
        // A broken pillar holds a device up only if that leaves it without settings.
        let has_some =
            device.pillar().health().fault.is_some() && !device.store().sources().pillar.is_empty();
        if let Err(error) = fetched
            && !has_some
        {
            return Err(later("fetch pillar", error));
        }
        let facts = device.facts();
        if facts.proxy.is_empty() {
            let mut cause = format!(
                "No proxy key found in pillar or opts for id {}. Check your pillar/opts configuration and contents.",
                device.id()
            );
            cause += if device.is_sole() { "  Salt-proxy aborted." } else { "" };
            cause.extend(device.pillar().health().fault.as_ref().map(|fault| format!(" {fault}")));
            return Err(Refusal::Broken(cause));
        }
        steps.has_settings = true;
    }
    syncer.sync_at_start(minion).await.map_err(|error| later("sync plugins", error))
}

/// The config with the device's own `proxy.d/<id>/*.conf` on top. The sole id's is in the config already.
async fn config_for(process: &Process, device: &Device) -> Result<Map> {
    let mut config = device.facts().config.clone();
    if device.is_sole() {
        return Ok(config);
    }
    let (base, id) = (process.opts().clone(), device.id().to_owned());
    let overlay =
        tokio::task::spawn_blocking(move || opts::overlay(&base, &id)).await.map_err(Error::exception)?;
    let refusal = |error: anyhow::Error| Error::invocation(format!("{error:#}"));
    let overlay = overlay.map_err(refusal)?;
    if !overlay.is_empty() {
        let names = |kind| Vec::from_iter(process.builtins().names(kind));
        opts::check_functions(
            &overlay,
            process.opts(),
            device.id(),
            &names(&Kind::Module),
            &names(&Kind::State),
        )
        .map_err(refusal)?;
    }
    config.extend(overlay);
    Ok(config)
}
