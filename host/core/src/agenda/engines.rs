//! Which engines a device runs, and the events that wait for each.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proxyhost_options as opt;
use proxyhost_types::{Kind, Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;
use tracing::warn;

use super::beacons::beacon_settings;
use crate::config::Facts;

/// Lets one module run as several engines, each under its own name.
const MODULE_KEY: &str = "engine_module";
/// Events that wait for one engine. More are dropped, and counted in the log.
const MAX_WAITING: usize = 1000;
const MAX_ENGINES: usize = 16;

/// The events for one engine, each with its tag.
pub(crate) type Inbox = mpsc::Receiver<Arc<(String, Value)>>;

/// An engine that is to be started.
pub(crate) struct NewEngine {
    pub name: String,
    pub module: String,
    pub config: Map,
    pub inbox: Inbox,
}

struct Engine {
    name: String,
    config: Map,
    events: mpsc::Sender<Arc<(String, Value)>>,
    dropped: AtomicU64,
    _stop: DropGuard,
}

#[derive(Default)]
pub(super) struct Engines(Vec<Engine>);

impl Engines {
    /// Starts and stops engines to match `engines` in config and pillar. One stops when its guard is dropped.
    pub fn follow(&mut self, facts: &Facts, start: impl Fn(NewEngine) -> DropGuard) {
        let wanted = wanted(facts);
        self.0.retain(|engine| {
            wanted.iter().any(|(name, config)| engine.name == *name && engine.config == *config)
        });
        for (name, config) in wanted {
            if self.0.iter().any(|engine| engine.name == name) {
                continue;
            }
            let (events, inbox) = mpsc::channel(MAX_WAITING);
            let mut own = config.clone();
            own.remove(MODULE_KEY);
            let stop =
                start(NewEngine { name: name.clone(), module: module(&name, &config), config: own, inbox });
            self.0.push(Engine { name, config, events, dropped: AtomicU64::new(0), _stop: stop });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fire(&self, device: &str, tag: &str, data: &Value) {
        if self.is_empty() {
            return;
        }
        let event = Arc::new((tag.to_owned(), data.clone()));
        for engine in &self.0 {
            if engine.events.try_send(event.clone()).is_ok() {
                continue;
            }
            let dropped = engine.dropped.fetch_add(1, Ordering::Relaxed) + 1;
            if dropped.is_power_of_two() {
                warn!(
                    device,
                    "The engine {} is {MAX_WAITING} events behind; {dropped} dropped so far", engine.name
                );
            }
        }
    }
}

fn wanted(facts: &Facts) -> Vec<(String, Map)> {
    let mut wanted = Map::new();
    for listed in [&facts.config, &facts.pillar].into_iter().filter_map(|tree| opt::ENGINES.given(tree)) {
        let names = listed.as_list().unwrap_or_default().iter().filter_map(Value::as_str);
        wanted.extend(names.map(|name| (name, ())));
        wanted.extend(beacon_settings(listed));
    }
    wanted
        .into_iter()
        .take(MAX_ENGINES)
        .map(|(name, config)| (name.to_string(), beacon_settings(&config)))
        .filter(|(name, config)| !facts.switches().disables(&Kind::Engine, &module(name, config)))
        .collect()
}

fn module(name: &str, config: &Map) -> String {
    config.get(MODULE_KEY).map_or_else(|| name.to_owned(), Value::to_string)
}
