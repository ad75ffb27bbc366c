//! Beacons: plugins that are asked at an interval whether anything has happened.

use proxyhost_options as opt;
use proxyhost_timetable::Timetable;
use proxyhost_types::{Map, Result, Value};

use super::entries::refuse_misspelt;
use super::slot::Wanted;
use crate::catalog::Loaded;
use crate::config::Facts;

/// The keys that the host acts on, which a beacon is not shown.
pub(crate) const BEACON_HOST_KEYS: [&str; 3] = ["enabled", "interval", "disable_during_state_run"];
/// The host acts on the first two, and shows them too. Salt's own beacons have made the others customary.
const SHOWN_KEYS: [&str; 4] = ["beacon_module", "run_once", "onchangeonly", "emitatstartup"];
const SWITCHES: [&str; 3] = ["enabled", "disable_during_state_run", "run_once"];

/// A beacon's settings as one map. Salt writes them as a list of maps.
pub fn beacon_settings(config: &Value) -> Map {
    let parts = config.as_list().unwrap_or(std::slice::from_ref(config));
    parts.iter().filter_map(Value::as_map).flatten().collect()
}

pub(crate) fn check_beacon_keys(entry: &Map, plugin: Option<&Loaded>) -> Result<()> {
    refuse_misspelt(entry, "a beacon", |key| {
        let meant = match key {
            "disabled" => "enabled",
            _ => opt::near::miss(key, BEACON_HOST_KEYS.into_iter().chain(SHOWN_KEYS))?,
        };
        // A site's own beacon may read `internal`. Its file cannot show that it reads `enable` and not `enabled`.
        let is_own = !meant.contains(key) && plugin.is_some_and(|plugin| plugin.wording.has(key));
        if is_own { None } else { Some(meant) }
    })?;
    for key in SWITCHES {
        entry.read::<bool>(key)?;
    }
    Ok(())
}

pub(super) fn timetables(facts: &Facts, entries: &Map) -> Vec<Wanted> {
    let is_on = |settings: &Map| settings.read("enabled") != Ok(Some(false));
    let default = opt::LOOP_INTERVAL.get(&facts.opts);
    let mut wanted = Vec::new();
    for (name, config) in entries {
        let mut entry = beacon_settings(config);
        if name.as_str() == Some("enabled") || !is_on(entries) || !is_on(&entry) {
            continue;
        }
        let timetable = entry.read("interval").map(|interval| Timetable::every(interval.unwrap_or(default)));
        entry.insert("__config", config);
        wanted.push(Wanted { name: name.to_string(), entry, timetable });
    }
    wanted
}
