//! Engines: plugins that stay in one instance, and are called with the device's events and at an interval.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Map, Result, Value};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::DropGuard;
use tracing::warn;

use super::beacons::settings;
use crate::backoff::Backoff;
use crate::catalog::Loaded;
use crate::{Call, Context, Device, Fleet, Guest, Health, Host};

/// Lets one module run as several engines, each under its own name.
const MODULE_KEY: &str = "engine_module";
/// Events that wait for one engine. More are dropped, and counted in the log.
const MAX_WAITING: usize = 1000;
const MAX_ENGINES: usize = 16;

pub(super) struct Engine {
    name: String,
    config: Map,
    events: mpsc::Sender<Arc<(String, Value)>>,
    dropped: AtomicU64,
    _stop: DropGuard,
}

/// Starts and stops engines to match `engines` in config and pillar.
pub(super) fn follow(fleet: &Arc<Fleet>, device: &Arc<Device>, running: &mut Vec<Engine>) {
    let facts = device.facts();
    let mut wanted = Map::new();
    for listed in [&facts.config, &facts.pillar].into_iter().filter_map(|tree| opt::ENGINES.given(tree)) {
        let names = listed.as_list().unwrap_or_default().iter().filter_map(Value::as_str);
        wanted.extend(names.map(|name| (name, ())));
        wanted.extend(settings(listed));
    }
    let wanted: Vec<_> = wanted
        .into_iter()
        .take(MAX_ENGINES)
        .map(|(name, config)| (name.to_string(), settings(&config)))
        .filter(|(name, config)| !facts.disables("engine", &module_of(name, config)))
        .collect();
    running.retain(|engine| {
        wanted.iter().any(|(name, config)| engine.name == *name && engine.config == *config)
    });
    for (name, config) in wanted {
        if running.iter().all(|engine| engine.name != name) {
            let (events, inbox) = mpsc::channel(MAX_WAITING);
            let cx = Context::new(fleet.clone(), device.clone(), None, device.stop.child_token());
            let (stop, task) = (cx.cancel.clone(), keep(cx, name.clone(), config.clone(), inbox));
            running.push(Engine {
                name,
                config,
                events,
                dropped: AtomicU64::new(0),
                _stop: stop.clone().drop_guard(),
            });
            tokio::spawn(stop.run_until_cancelled_owned(task));
        }
    }
}

fn module_of(name: &str, config: &Map) -> String {
    config.get(MODULE_KEY).map_or_else(|| name.to_owned(), Value::to_string)
}

async fn keep(cx: Context, name: String, mut config: Map, mut inbox: mpsc::Receiver<Arc<(String, Value)>>) {
    let module = module_of(&name, &config);
    config.remove(MODULE_KEY);
    let (mut backoff, mut last) = (Backoff::default(), String::new());
    loop {
        let mut instance = Instance { cx: &cx, module: &module, config: &config, running: None };
        let Err(error) = Box::pin(instance.serve(&mut inbox, &mut backoff)).await else { continue };
        drop(instance);
        let cause = cx.device.facts().secrets().scrub(&error.message);
        if cause != last || !backoff.is_retry() {
            warn!(device = cx.id(), "The engine {name} failed, and will start again: {cause}");
        }
        last = cause;
        sleep(backoff.next(Duration::from_secs(1), Duration::from_secs(60))).await;
    }
}

struct Instance<'a> {
    cx: &'a Context,
    module: &'a str,
    config: &'a Map,
    running: Option<(Arc<Loaded>, Box<dyn Guest>)>,
}

impl Instance<'_> {
    /// Ends well when it is time for a new instance: the plugin has a new version, or this one has grown.
    async fn serve(
        &mut self,
        inbox: &mut mpsc::Receiver<Arc<(String, Value)>>,
        backoff: &mut Backoff,
    ) -> Result<()> {
        let plugin = Self::plugin(self.cx, self.module).await?;
        self.running = Some((plugin.clone(), plugin.code.guest()));
        let settings = self.cx.settings_for(&plugin, self.config)?;
        self.call("start", Args { keywords: settings.clone(), ..Args::default() }).await?;
        let period =
            self.config.read("interval")?.unwrap_or(Duration::from_secs(10)).max(Duration::from_millis(100));
        let mut ticks = interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let config = Value::Map(settings.clone());
            tokio::select! {
                Some(event) = inbox.recv() => {
                    let data = self.cx.conceal(&plugin, &event.1)?;
                    self.call("event", Args::new([(&event.0).into(), data, config])).await?;
                }
                _ = ticks.tick() => self.call("tick", Args::new([config])).await?,
            }
            backoff.reset();
            let grown = self.running.as_ref().is_some_and(|(_, guest)| guest.health() == Health::Grown);
            if grown || !Arc::ptr_eq(&plugin, &Self::plugin(self.cx, self.module).await?) {
                return Ok(());
            }
        }
    }

    async fn plugin(cx: &Context, module: &str) -> Result<Arc<Loaded>> {
        for hook in ["start", "event", "tick"] {
            if let Ok((plugin, _)) = cx.find_extension("engine", &format!("{module}.{hook}")).await {
                return Ok(plugin);
            }
        }
        Err(Error::unavailable(format!("no plugin offers the engine '{module}'")))
    }

    /// Each hook is optional.
    async fn call(&mut self, hook: &str, args: Args) -> Result<()> {
        let name = format!("{}.{hook}", self.module);
        let Some((plugin, guest)) = &mut self.running else { return Ok(()) };
        let Some(export) = plugin.export("engine", &name) else { return Ok(()) };
        let call =
            Call::Invoke { kind: "engine".into(), args: export.signature.bind(args)?, name: name.clone() };
        // A context of its own for each call, or the first use of the driver would hold up its upgrades for good.
        let cx = Context::new(self.cx.fleet.clone(), self.cx.device.clone(), None, self.cx.cancel.clone());
        let cx = Context { chain: vec![name], ..cx };
        let outcome = guest.call(Host::new(&cx, plugin, false)?, call).await;
        cx.unpin().await;
        outcome.map(drop)
    }
}

impl Device {
    pub(crate) fn has_engines(&self) -> bool {
        !self.agenda.lock().engines.is_empty()
    }

    /// Gives an event to the device's engines.
    pub fn fire_local(&self, tag: &str, data: &Value) {
        let agenda = self.agenda.lock();
        if agenda.engines.is_empty() {
            return;
        }
        let event = Arc::new((tag.to_owned(), data.clone()));
        for engine in agenda.engines.iter().filter(|engine| engine.events.try_send(event.clone()).is_err()) {
            let dropped = engine.dropped.fetch_add(1, Ordering::Relaxed) + 1;
            if dropped.is_power_of_two() {
                warn!(
                    device = self.id,
                    "The engine {} is {MAX_WAITING} events behind; {dropped} dropped so far", engine.name
                );
            }
        }
    }
}

impl Context {
    /// Puts an event on the device's own bus, where its engines hear it.
    pub fn fire_local(&self, tag: &str, data: &Value) {
        self.device.fire_local(tag, data);
    }
}
