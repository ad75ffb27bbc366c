//! Beacons: plugins that are asked at an interval whether anything has happened.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_options as opt;
use proxyhost_timetable::Timetable;
use proxyhost_types::{Args, Error, Map, Result, Value, list, map};
use tracing::warn;

use super::{Slot, Timed, refuse_misspelt};
use crate::catalog::Loaded;
use crate::facts::Facts;
use crate::{BeaconEvent, Context, Device, Fleet};

/// The keys that the host acts on, which a beacon is not shown.
const HOST_KEYS: [&str; 3] = ["enabled", "interval", "disable_during_state_run"];
/// The host acts on the first two, and shows them too. Salt's own beacons have made the others customary.
const SHOWN_KEYS: [&str; 4] = ["beacon_module", "run_once", "onchangeonly", "emitatstartup"];
const SWITCHES: [&str; 3] = ["enabled", "disable_during_state_run", "run_once"];
const MAX_EVENTS: usize = 1000;

/// A beacon's settings as one map. Salt writes them as a list of maps.
pub fn settings(config: &Value) -> Map {
    let parts = config.as_list().unwrap_or(std::slice::from_ref(config));
    parts.iter().filter_map(Value::as_map).flatten().collect()
}

pub(super) fn timetables(facts: &Facts, entries: &Map) -> Vec<(String, Map, Result<Timetable>)> {
    let is_on = |settings: &Map| settings.read("enabled") != Ok(Some(false));
    let default = opt::LOOP_INTERVAL.get(&facts.opts);
    let timetable = |(name, config): (&Value, &Value)| {
        let mut entry = settings(config);
        let timetable = entry.read("interval").map(|interval| Timetable::every(interval.unwrap_or(default)));
        entry.insert("__config", config);
        (name.as_str() != Some("enabled") && is_on(entries) && is_on(&entry))
            .then(|| (name.to_string(), entry, timetable))
    };
    entries.iter().filter_map(timetable).collect()
}

pub(super) fn start(fleet: &Arc<Fleet>, device: &Arc<Device>, slot: &mut Slot) {
    let is_state_run =
        |job: &Arc<crate::Job>| job.fun().as_str().is_some_and(|fun| fun.starts_with("state."));
    let held = slot.entry.read("disable_during_state_run") == Ok(Some(true))
        && device.jobs().iter().any(is_state_run);
    if held || Arc::strong_count(&slot.running) > 1 {
        return;
    }
    if slot.entry.read("run_once") == Ok(Some(true)) {
        slot.planned = None;
    }
    let cx = Context::new(fleet.clone(), device.clone(), None, device.stop.child_token());
    let (name, entry, running) = (slot.name.clone(), slot.entry.clone(), slot.running.clone());
    tokio::spawn(async move {
        let outcome = cx.cancel.run_until_cancelled(poll(&cx, &name, &entry)).await;
        cx.device.note_beacon(&name, outcome.and_then(Result::err));
        drop(running);
    });
}

async fn poll(cx: &Context, name: &str, entry: &Map) -> Result<()> {
    let module = entry.read("beacon_module")?.unwrap_or_else(|| name.to_owned());
    let found = cx.find_extension("beacon", &format!("{module}.beacon")).await;
    // A misspelt `beacon_module` is the better explanation of a beacon that is missing.
    check_keys(entry, found.as_ref().ok().map(|(plugin, _)| &**plugin))?;
    let (plugin, _) = found?;
    let config = shown(cx, &plugin, entry.get("__config").unwrap_or(&Value::Nil), name)?;
    if let Some(why) = cx.validate_beacon(&module, &config).await? {
        return Err(Error::invocation(format!("its configuration is invalid: {why}")));
    }
    let found = cx.call_extension("beacon", &format!("{module}.beacon"), Args::new([config])).await?;
    let found = found.as_list().unwrap_or_default();
    if found.len() > MAX_EVENTS {
        return Err(Error::execution(format!("it gave more than {MAX_EVENTS} events at once")));
    }
    let mut events = Vec::new();
    for mut data in found.iter().filter_map(|data| data.as_map().cloned()) {
        let tag = format!(
            "salt/beacon/{}/{name}/{}",
            cx.id(),
            data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default()
        );
        // A reactor trusts this key, so a plugin cannot speak for another device.
        data.insert("id", cx.id());
        cx.fire_local(&tag, &data.clone().into());
        events.push(BeaconEvent { beacon: module.to_string(), tag, data });
    }
    if events.is_empty() {
        return Ok(());
    }
    cx.fleet.upstream.send_beacon_events(cx.id(), events).await
}

fn check_keys(entry: &Map, plugin: Option<&Loaded>) -> Result<()> {
    refuse_misspelt(entry, "a beacon", |key| {
        let meant = match key {
            "disabled" => "enabled",
            _ => opt::near::miss(key, HOST_KEYS.into_iter().chain(SHOWN_KEYS))?,
        };
        // A site's own beacon may read `internal`. Its file cannot show that it reads `enable` and not `enabled`.
        let is_own = !meant.contains(key) && plugin.is_some_and(|plugin| plugin.wording.has(key));
        (!is_own).then_some(meant)
    })?;
    for key in SWITCHES {
        entry.read::<bool>(key)?;
    }
    Ok(())
}

/// The list that a beacon is given: without the host's keys or the device's credentials, and with its own name.
fn shown(cx: &Context, plugin: &Arc<Loaded>, config: &Value, name: &str) -> Result<Value> {
    let mut parts = Vec::new();
    for part in config.as_list().unwrap_or(std::slice::from_ref(config)) {
        let Some(mut settings) = part.as_map().cloned() else {
            parts.push(part.clone());
            continue;
        };
        settings.retain(|key, _| !key.as_str().is_some_and(|key| HOST_KEYS.contains(&key)));
        if !settings.is_empty() {
            parts.push(cx.settings_for(plugin, &settings)?.into());
        }
    }
    parts.push(map! { "_beacon_name" => name }.into());
    Ok(parts.into())
}

impl Device {
    /// Logs a beacon's failure once, not at every interval.
    fn note_beacon(&self, name: &str, error: Option<Error>) {
        let mut agenda = self.agenda.lock();
        let Some(slot) =
            agenda.slots.iter_mut().find(|slot| slot.list == Timed::Beacons && slot.name == name)
        else {
            return;
        };
        let was_failing =
            std::mem::replace(&mut slot.skipped, error.as_ref().map(|error| error.code.as_str()));
        if let Some(error) = error.filter(|_| was_failing != slot.skipped) {
            warn!(
                device = self.id,
                "The beacon {name} failed: {}",
                self.facts().secrets().scrub(&error.message)
            );
        }
    }
}

impl Context {
    /// What the host or the beacon has against this configuration, if anything.
    pub async fn check_beacon(&self, module: &str, config: &Value) -> Result<Option<String>> {
        let found = self.find_extension("beacon", &format!("{module}.beacon")).await;
        let entry = settings(config);
        let checked = check_keys(&entry, found.as_ref().ok().map(|(plugin, _)| &**plugin));
        if let Err(error) = checked.and_then(|()| entry.read::<Duration>("interval")) {
            return Ok(Some(error.message));
        }
        self.validate_beacon(module, config).await
    }

    /// What the beacon's own `validate` has against it.
    async fn validate_beacon(&self, module: &str, config: &Value) -> Result<Option<String>> {
        let name = format!("{module}.validate");
        if self.find_extension("beacon", &name).await.is_err() {
            return Ok(None);
        }
        let verdict = self.call_extension("beacon", &name, Args::new([config])).await?;
        let verdict = if verdict.as_list().is_some() { verdict } else { list![verdict] };
        let refused = !verdict.child("0").is_some_and(Value::is_truthy);
        Ok(refused.then(|| verdict.child("1").map(Value::to_string).unwrap_or_default()))
    }
}
