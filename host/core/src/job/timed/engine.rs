//! Engines: plugins that stay in one instance, and are called with the device's events and at an interval.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Args, Error, Kind, Map, Result, Value};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::DropGuard;
use tracing::warn;

use crate::agenda::{Inbox, NewEngine};
use crate::catalog::Loaded;
use crate::job::backoff::Backoff;
use crate::job::context::Context;
use crate::job::host::CallHost;
use crate::job::minion::Minion;
use crate::runtime::{Call, Guest, Health};

pub(super) fn start(minion: &Arc<Minion>, engine: NewEngine) -> DropGuard {
    let stop = minion.device().stop().child_token();
    let task = keep(Context::new(minion, None, stop.clone()), engine);
    tokio::spawn(stop.clone().run_until_cancelled_owned(task));
    stop.drop_guard()
}

async fn keep(cx: Context, engine: NewEngine) {
    let NewEngine { name, module, config, mut inbox } = engine;
    let (mut backoff, mut last) = (Backoff::default(), String::new());
    loop {
        let mut instance = Instance { cx: &cx, module: &module, config: &config, running: None };
        let Err(error) = Box::pin(instance.serve(&mut inbox, &mut backoff)).await else { continue };
        drop(instance);
        let cause = cx.scrub(&error.message);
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
    async fn serve(&mut self, inbox: &mut Inbox, backoff: &mut Backoff) -> Result<()> {
        let plugin = Self::plugin(self.cx, self.module).await?;
        let mut guest = plugin.code.guest();
        guest.stand()?;
        self.running = Some((plugin.clone(), guest));
        let settings = self.cx.sight().settings_for(&plugin, self.config)?;
        self.call("start", Args { keywords: settings.clone(), ..Args::default() }).await?;
        let period =
            self.config.read("interval")?.unwrap_or(Duration::from_secs(10)).max(Duration::from_millis(100));
        let mut ticks = interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let config = Value::Map(settings.clone());
            tokio::select! {
                Some(event) = inbox.recv() => {
                    let data = self.cx.conceal(&plugin, event.1.clone()).await?;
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
            if let Ok((plugin, _)) =
                cx.functions().extension(&Kind::Engine, &format!("{module}.{hook}")).await
            {
                return Ok(plugin);
            }
        }
        Err(Error::unavailable(format!("no plugin offers the engine '{module}'")))
    }

    /// Each hook is optional.
    async fn call(&mut self, hook: &str, args: Args) -> Result<()> {
        let name = format!("{}.{hook}", self.module);
        let Some((plugin, guest)) = &mut self.running else { return Ok(()) };
        let Some(export) = plugin.export(&Kind::Engine, &name) else { return Ok(()) };
        let call =
            Call::Invoke { kind: Kind::Engine, args: export.signature.bind(args)?, name: name.clone() };
        // A context of its own for each call, or the first use of the driver would hold up its upgrades for good.
        let cx = Context::new(self.cx.minion(), None, self.cx.cancel().clone());
        let cx = cx.with_chain(|chain| chain.names.push(name));
        let outcome = guest.call(CallHost::new(&cx, plugin, false)?, call).await;
        cx.run().unpin().await;
        outcome.map(drop)
    }
}
