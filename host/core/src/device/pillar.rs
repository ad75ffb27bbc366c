//! Fetches a device's pillar, puts it into effect, and knows whether it can be trusted.
//!
//! A pillar that lacks one file reads as if that data had been deleted, and a push would then delete it on the device.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use proxyhost_options as opt;
use proxyhost_types::sharing::share;
use proxyhost_types::{Code, Error, Map, Result, Value};
use tracing::error;

use super::fact_store::FactStore;
use crate::config::{Sources, store};

/// The fault is kept for each device, and repeated in each refusal.
const MAX_FAULT_CHARS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct PillarQuery {
    pub saltenv: Option<String>,
    pub pillarenv: Option<String>,
    /// Inline pillar, which wins over the compiled one.
    pub overrides: Map,
    /// Makes a master that has `pillar_cache` compile afresh.
    pub clean_cache: bool,
}

/// Where a device's pillar comes from, and who hears of a new one.
#[async_trait]
pub(crate) trait PillarSource: Send + Sync {
    /// `known` is the pillar that the files themselves may see.
    async fn compile(&self, known: Map, grains: &Map, query: &PillarQuery) -> Result<Map>;

    /// A pillar has just become the device's.
    fn stored(&self);
}

/// The grains that a pillar was compiled for. Those of a cached one are not known.
#[derive(Clone, Copy, Default)]
struct Basis {
    grains: Option<u64>,
    is_early: bool,
}

#[derive(Clone, Default)]
pub(crate) struct PillarHealth {
    /// Whether the pillar in memory rendered without a fault. It may be older than `fault`.
    pub is_whole: bool,
    /// Why the newest pillar is not in use.
    pub fault: Option<Arc<str>>,
}

impl PillarHealth {
    fn set_sound(&mut self) {
        (self.is_whole, self.fault) = (true, None);
    }

    pub fn is_awaited(&self) -> bool {
        !self.is_whole && self.fault.is_none()
    }

    pub fn is_sound(&self) -> bool {
        self.is_whole && self.fault.is_none()
    }
}

pub(crate) struct Pillar {
    store: Arc<FactStore>,
    health: Mutex<PillarHealth>,
}

impl Pillar {
    pub(super) fn new(store: Arc<FactStore>) -> Self {
        Self { store, health: Mutex::default() }
    }

    pub fn health(&self) -> PillarHealth {
        self.health.lock().clone()
    }

    /// Compiles pillar afresh, without storing it.
    pub async fn compile(&self, source: &dyn PillarSource, query: PillarQuery) -> Result<Map> {
        let overrides = query.overrides.clone();
        let mut pillar = self.ask(source, &self.store.facts().grains, query).await?;
        let sources = self.store.sources();
        pillar.merge(sources.listed_pillar, false);
        if !sources.listed_proxy.is_empty() {
            pillar.insert("proxy", self.store.facts().proxy.clone());
        }
        pillar.merge(overrides, false);
        Ok(share(pillar))
    }

    async fn ask(&self, source: &dyn PillarSource, grains: &Map, mut query: PillarQuery) -> Result<Map> {
        let facts = self.store.facts();
        query.saltenv = query.saltenv.or_else(|| opt::SALTENV.get(&facts.opts));
        // A script whose variable is unset sends an empty name.
        query.pillarenv =
            query.pillarenv.filter(|name| !name.is_empty()).or_else(|| opt::PILLARENV.get(&facts.opts));
        if opt::PILLARENV_FROM_SALTENV.get(&facts.opts) {
            query.pillarenv = query.pillarenv.or_else(|| query.saltenv.clone());
        }
        // The files see what the inventory says of the device, and inline pillar.
        let mut known = self.store.sources().listed_pillar;
        known.merge(query.overrides.clone(), false);
        source.compile(known, grains, &query).await
    }

    /// If the new pillar is broken, this fails and the last good one stays.
    pub async fn refresh(&self, source: &dyn PillarSource, clean_cache: bool) -> Result<()> {
        let _turn = self.store.turn().await;
        self.load(source, clean_cache).await
    }

    /// Refreshes a pillar that is not sound, unless another job has done so meanwhile.
    pub async fn mend(&self, source: &dyn PillarSource) -> Result<()> {
        let _turn = self.store.turn().await;
        if self.health.lock().is_sound() {
            return Ok(());
        }
        self.load(source, true).await
    }

    /// Refreshes a pillar that is older than the driver's first grains, as on a device that was opened late.
    pub async fn follow_first_grains(&self, source: &dyn PillarSource) -> Result<()> {
        if !self.predates_grains() {
            return Ok(());
        }
        let _turn = self.store.turn().await;
        if !self.predates_grains() {
            return Ok(());
        }
        self.load(source, false).await
    }

    pub fn predates_grains(&self) -> bool {
        self.store.sources().pillar_is_early
            && !self.store.lacks_driver_grains()
            && self.is_for_other_grains()
    }

    async fn load(&self, source: &dyn PillarSource, clean_cache: bool) -> Result<()> {
        let is_early = self.store.lacks_driver_grains();
        let grains = self.store.facts().grains.clone();
        let basis = Basis { grains: Some(digest(&grains)), is_early };
        let query = PillarQuery { clean_cache, ..PillarQuery::default() };
        let pillar = match self.ask(source, &grains, query).await {
            Ok(pillar) => pillar,
            // A master that is away has no newer pillar to tell of.
            Err(error) if matches!(error.code, Code::Disconnected | Code::Timeout) => return Err(error),
            Err(error) => return Err(self.note_fault(error)),
        };
        if let Err(error) = self.check_rendered(&pillar) {
            // With nothing better, what did render may let the device log in, and run an undo that is due.
            let has_better = self.health.lock().is_whole || !self.store.sources().pillar_proxy.is_empty();
            if !has_better {
                self.set(source, pillar, basis).await.map_err(|error| self.note_fault(error))?;
            }
            return Err(self.note_fault(error));
        }
        if let Some(file) = self.cache_file()
            && pillar != self.store.sources().pillar
        {
            store::write_cache(file, pillar.clone().into()).await;
        }
        self.set(source, pillar, basis).await.map_err(|error| self.note_fault(error))?;
        self.health.lock().set_sound();
        Ok(())
    }

    fn note_fault(&self, error: Error) -> Error {
        let fault: Arc<str> = self.store.scrub(&error.message).into();
        if self.health.lock().fault.replace(fault.clone()).as_ref() != Some(&fault) {
            error!(device = self.store.id(), "{fault}");
        }
        error
    }

    /// A pillar that was compiled before all grains came in may lack whole files.
    pub fn distrust_if_early(&self) {
        if self.store.sources().pillar_grains.is_some() && self.is_for_other_grains() {
            self.health.lock().is_whole = false;
        }
    }

    /// Whether the master's idea of the grains, and so perhaps the pillar, is out of date.
    pub fn is_for_other_grains(&self) -> bool {
        self.store.sources().pillar_grains != Some(digest(&self.store.facts().grains))
    }

    /// Starts from the cached pillar, if the operator has asked for that and there is one.
    pub async fn recall(&self, source: &dyn PillarSource) -> bool {
        if let Some(file) = self.cache_file()
            && let Some(pillar) = store::read_cache(file).await
            && self.set(source, pillar, Basis::default()).await.is_ok()
        {
            self.health.lock().set_sound();
            return !self.store.facts().proxy.is_empty();
        }
        false
    }

    async fn set(&self, source: &dyn PillarSource, pillar: Map, basis: Basis) -> Result<()> {
        let change = |sources: &mut Sources| {
            if let Some(proxy) = pillar.get("proxy").and_then(Value::as_map) {
                sources.pillar_proxy = proxy.clone();
            }
            sources.pillar = pillar.clone();
            (sources.pillar_grains, sources.pillar_is_early) = (basis.grains, basis.is_early);
        };
        Box::pin(self.store.update_pillar(change)).await?;
        source.stored();
        Ok(())
    }

    /// Fails if a compiled pillar lists errors.
    pub fn check_rendered(&self, pillar: &Map) -> Result<()> {
        let errors = pillar_errors(pillar);
        if errors.is_empty() {
            return Ok(());
        }
        let errors = self.store.facts().secrets_with(pillar).scrub(&errors.join("\n"));
        let errors: String = errors.chars().take(MAX_FAULT_CHARS).collect();
        Err(Error::execution(format!("Pillar did not render: {errors}")))
    }

    fn cache_file(&self) -> Option<PathBuf> {
        if !opt::MINION_PILLAR_CACHE.get(&self.store.facts().config) {
            return None;
        }
        self.store.cache_file("pillar")
    }
}

/// What a compiled pillar lists under `_errors`.
pub fn pillar_errors(pillar: &Map) -> Vec<String> {
    match pillar.get("_errors").filter(|errors| errors.is_truthy()) {
        Some(Value::List(errors)) => errors.iter().map(Value::to_string).collect(),
        Some(error) => vec![error.to_string()],
        None => Vec::new(),
    }
}

/// Ignores the order of the keys, and `uptime`, which is different at every start.
fn digest(grains: &Map) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let entries = grains.iter().filter(|(key, _)| key.as_str() != Some("uptime"));
    entries.map(|(key, value)| hasher.hash_one((key, value.repr()))).fold(0, u64::wrapping_add)
}
