//! Fetches a device's pillar and puts it into effect.

use std::sync::Arc;

use proxyhost_types::{Map, Result, Value};
use tracing::error;

use crate::{Context, Device, Fleet, PillarQuery, masterless_pillar, store};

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
        query.saltenv = query.saltenv.or_else(|| facts.setting("saltenv"));
        query.pillarenv = query.pillarenv.or_else(|| facts.setting("pillarenv"));
        if facts.flag("pillarenv_from_saltenv", false) {
            query.pillarenv = query.pillarenv.or_else(|| query.saltenv.clone());
        }
        fleet.counters.pillar_fetches.add(1);
        if fleet.upstream.is_remote() {
            return fleet.upstream.pillar(&self.id, grains, &query).await;
        }
        // The files see what the inventory says of the device, and inline pillar.
        let mut known = self.sources().listed_pillar;
        known.merge(query.overrides.clone(), false);
        let cx = Context::new(fleet.clone(), self.clone(), None, self.stop.clone());
        Box::pin(masterless_pillar::compile(cx.with_pillar(known).detached(), &query)).await
    }

    pub(crate) async fn refresh_pillar(
        self: &Arc<Self>,
        fleet: &Arc<Fleet>,
        clean_cache: bool,
    ) -> Result<()> {
        let _turn = self.refresh_lock.lock().await;
        let grains = self.facts().grains.clone();
        let pillar = self
            .ask_for_pillar(fleet, &grains, PillarQuery { clean_cache, ..PillarQuery::default() })
            .await?;
        if let Some(errors) = pillar.get("_errors") {
            error!(
                device = self.id,
                "Pillar did not render: {}",
                self.facts().secrets().scrub(&errors.to_string())
            );
        } else if self.caches_pillar(fleet) && pillar != self.sources().pillar {
            store::write_cache(fleet.cache_file("pillar", &self.id), pillar.clone().into()).await;
        }
        self.set_pillar(fleet, pillar, Some(digest(&grains)));
        Ok(())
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
            self.set_pillar(fleet, pillar, None);
            return !self.facts().proxy.is_empty();
        }
        false
    }

    fn caches_pillar(&self, fleet: &Fleet) -> bool {
        fleet.upstream.is_remote() && self.facts().config.read("minion_pillar_cache") == Ok(Some(true))
    }

    fn set_pillar(&self, fleet: &Arc<Fleet>, pillar: Map, grains: Option<u64>) {
        self.update(fleet, |sources| {
            // A pillar with errors may hold only part of the settings.
            let whole = !pillar.contains("_errors") || sources.pillar_proxy.is_empty();
            if let Some(proxy) = pillar.get("proxy").and_then(Value::as_map).filter(|_| whole) {
                sources.pillar_proxy = proxy.clone();
            }
            (sources.pillar, sources.pillar_grains) = (pillar, grains);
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
