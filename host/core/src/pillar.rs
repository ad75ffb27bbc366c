//! Fetches a device's pillar and puts it into effect.

use std::sync::Arc;

use proxyhost_options as opt;
use proxyhost_types::{Code, Error, Map, Result, Value};
use tracing::error;

use crate::{Context, Device, Fleet, PillarQuery, store};

/// The grains that a pillar was compiled for. Those of a cached one are not known.
#[derive(Clone, Copy, Default)]
struct Basis {
    grains: Option<u64>,
    is_early: bool,
}

impl Device {
    pub(crate) async fn compile_pillar(
        self: &Arc<Self>,
        fleet: &Arc<Fleet>,
        query: PillarQuery,
    ) -> Result<Map> {
        let overrides = query.overrides.clone();
        let mut pillar = self.ask_for_pillar(fleet, &self.facts().grains, query).await?;
        let sources = self.sources();
        pillar.merge(sources.listed_pillar, false);
        if !sources.listed_proxy.is_empty() {
            pillar.insert("proxy", self.facts().proxy.clone());
        }
        pillar.merge(overrides, false);
        Ok(pillar)
    }

    async fn ask_for_pillar(
        self: &Arc<Self>,
        fleet: &Arc<Fleet>,
        grains: &Map,
        mut query: PillarQuery,
    ) -> Result<Map> {
        let facts = self.facts();
        query.saltenv = query.saltenv.or_else(|| opt::SALTENV.get(&facts.opts));
        // A script whose variable is unset sends an empty name.
        query.pillarenv =
            query.pillarenv.filter(|name| !name.is_empty()).or_else(|| opt::PILLARENV.get(&facts.opts));
        if opt::PILLARENV_FROM_SALTENV.get(&facts.opts) {
            query.pillarenv = query.pillarenv.or_else(|| query.saltenv.clone());
        }
        fleet.counters.pillar_fetches.add(1);
        // The files see what the inventory says of the device, and inline pillar.
        let mut known = self.sources().listed_pillar;
        known.merge(query.overrides.clone(), false);
        let cx = Context::new(fleet.clone(), self.clone(), None, self.stop.clone());
        let cx = cx.with_pillar(known).detached();
        fleet.upstream.pillar(&cx, grains, &query).await
    }

    /// If the new pillar is broken, this fails and the last good one stays.
    pub(crate) async fn refresh_pillar(
        self: &Arc<Self>,
        fleet: &Arc<Fleet>,
        clean_cache: bool,
    ) -> Result<()> {
        let _turn = self.refresh_lock.lock().await;
        self.load_pillar(fleet, clean_cache).await
    }

    /// Refreshes a pillar that is not sound, unless another job has done so meanwhile.
    pub(crate) async fn mend_pillar(self: &Arc<Self>, fleet: &Arc<Fleet>) -> Result<()> {
        let _turn = self.refresh_lock.lock().await;
        if self.pillar_health.lock().is_sound() {
            return Ok(());
        }
        self.load_pillar(fleet, true).await
    }

    /// Refreshes a pillar that is older than the driver's first grains, as on a device that was opened late.
    pub(crate) async fn follow_first_grains(self: &Arc<Self>, fleet: &Arc<Fleet>) -> Result<()> {
        if !self.pillar_predates_grains() {
            return Ok(());
        }
        let _turn = self.refresh_lock.lock().await;
        if !self.pillar_predates_grains() {
            return Ok(());
        }
        self.load_pillar(fleet, false).await
    }

    pub(crate) fn pillar_predates_grains(&self) -> bool {
        self.sources().pillar_is_early && !self.lacks_driver_grains() && self.grains_changed_since_pillar()
    }

    async fn load_pillar(self: &Arc<Self>, fleet: &Arc<Fleet>, clean_cache: bool) -> Result<()> {
        let is_early = self.lacks_driver_grains();
        let grains = self.facts().grains.clone();
        let basis = Basis { grains: Some(digest(&grains)), is_early };
        let query = PillarQuery { clean_cache, ..PillarQuery::default() };
        let pillar = match self.ask_for_pillar(fleet, &grains, query).await {
            Ok(pillar) => pillar,
            // A master that is away has no newer pillar to tell of.
            Err(error) if matches!(error.code, Code::Disconnected | Code::Timeout) => return Err(error),
            Err(error) => return Err(self.note_pillar_fault(error)),
        };
        if let Err(error) = self.check_rendered(&pillar) {
            // With nothing better, what did render may let the device log in, and run an undo that is due.
            let has_better = self.pillar_health.lock().is_whole || !self.sources().pillar_proxy.is_empty();
            if !has_better {
                self.set_pillar(fleet, pillar, basis);
            }
            return Err(self.note_pillar_fault(error));
        }
        if self.caches_pillar(fleet) && pillar != self.sources().pillar {
            store::write_cache(fleet.cache_file("pillar", &self.id), pillar.clone().into()).await;
        }
        self.set_pillar(fleet, pillar, basis);
        self.pillar_health.lock().set_sound();
        Ok(())
    }

    fn note_pillar_fault(&self, error: Error) -> Error {
        let fault: Arc<str> = self.facts().secrets().scrub(&error.message).into();
        if self.pillar_health.lock().fault.replace(fault.clone()).as_ref() != Some(&fault) {
            error!(device = self.id, "{fault}");
        }
        error
    }

    /// A pillar that was compiled before all grains came in may lack whole files.
    pub(crate) fn distrust_early_pillar(&self) {
        if self.sources().pillar_grains.is_some() && self.grains_changed_since_pillar() {
            self.pillar_health.lock().is_whole = false;
        }
    }

    /// Whether the master's idea of the grains, and so perhaps the pillar, is out of date.
    pub(crate) fn grains_changed_since_pillar(&self) -> bool {
        self.sources().pillar_grains != Some(digest(&self.facts().grains))
    }

    /// Starts from the cached pillar, if the operator has asked for that and there is one.
    pub(crate) async fn recall_pillar(&self, fleet: &Arc<Fleet>) -> bool {
        if self.caches_pillar(fleet)
            && let Some(Value::Map(pillar)) = store::read_cache(fleet.cache_file("pillar", &self.id)).await
        {
            self.set_pillar(fleet, pillar, Basis::default());
            self.pillar_health.lock().set_sound();
            return !self.facts().proxy.is_empty();
        }
        false
    }

    fn caches_pillar(&self, fleet: &Fleet) -> bool {
        fleet.upstream.is_worth_caching() && opt::MINION_PILLAR_CACHE.get(&self.facts().config)
    }

    fn set_pillar(&self, fleet: &Arc<Fleet>, pillar: Map, basis: Basis) {
        self.update(fleet, |sources| {
            if let Some(proxy) = pillar.get("proxy").and_then(Value::as_map) {
                sources.pillar_proxy = proxy.clone();
            }
            sources.pillar = pillar;
            (sources.pillar_grains, sources.pillar_is_early) = (basis.grains, basis.is_early);
        });
        fleet.enrol_members(self);
        fleet.device(&self.id).iter().for_each(|device| device.replan(fleet));
    }
}

/// Ignores the order of the keys, and `uptime`, which is different at every start.
fn digest(grains: &Map) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let entries = grains.iter().filter(|(key, _)| key.as_str() != Some("uptime"));
    entries.map(|(key, value)| hasher.hash_one((key, value.repr()))).fold(0, u64::wrapping_add)
}
