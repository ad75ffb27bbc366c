//! A device's facts, and the sources that they are made from.

use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use proxyhost_options as opt;
use proxyhost_types::Result;
use proxyhost_types::sharing::weight;
use tokio::sync::{MutexGuard, Notify};

use super::site::Site;
use crate::config::{Facts, LARGE_DATA, Sources};

pub(crate) struct FactStore {
    id: String,
    site: Arc<Site>,
    sources: Mutex<Sources>,
    facts: ArcSwap<Facts>,
    /// Orders changes to pillar, to the grains file and to the agenda's edits.
    turn: tokio::sync::Mutex<()>,
    /// Tells the device's task that the settings or the plugins may have changed.
    changed: Notify,
}

impl FactStore {
    pub(super) fn new(id: String, site: Arc<Site>, sources: Sources) -> Self {
        Self {
            facts: ArcSwap::from_pointee(site.facts(&id, &sources)),
            sources: Mutex::new(sources),
            turn: tokio::sync::Mutex::default(),
            changed: Notify::new(),
            id,
            site,
        }
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub fn facts(&self) -> Arc<Facts> {
        self.facts.load_full()
    }

    pub fn sources(&self) -> Sources {
        self.sources.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Sources)) {
        self.update_like(&self.facts(), change);
    }

    /// As [`Self::update`], for a change that may bring a large pillar. Its credentials are first found on another thread.
    pub async fn update_pillar(&self, change: impl Fn(&mut Sources)) -> Result<()> {
        let mut sources = self.sources();
        change(&mut sources);
        if weight(&sources.pillar) + weight(&sources.listed_pillar) <= LARGE_DATA {
            self.update(change);
            return Ok(());
        }
        let (id, site, old) = (self.id.clone(), self.site.clone(), self.facts());
        let rehearse = move || {
            let facts = site.facts(&id, &sources);
            facts.adopt_secrets(&old);
            facts.secrets().prepare();
            facts
        };
        self.update_like(&proxyhost_fair::compute(&self.id, rehearse).await?, change);
        Ok(())
    }

    /// The new facts will probably have the same credentials as `like`.
    fn update_like(&self, like: &Facts, change: impl FnOnce(&mut Sources)) {
        let mut sources = self.sources.lock();
        change(&mut sources);
        let new = Arc::new(self.site.facts(&self.id, &sources));
        new.adopt_secrets(like);
        let old = self.facts.swap(new.clone());
        if old.proxy != new.proxy
            || old.opts != new.opts
            || opt::PLUGIN_GRANTS.given(&old.pillar) != opt::PLUGIN_GRANTS.given(&new.pillar)
        {
            self.changed.notify_one();
        }
    }

    /// The text, with the device's credentials masked.
    pub fn scrub(&self, text: &str) -> String {
        self.facts().secrets().scrub(text)
    }

    pub async fn turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    pub(super) fn changed(&self) -> &Notify {
        &self.changed
    }

    pub fn lacks_driver_grains(&self) -> bool {
        let facts = self.facts();
        let wants_them = !facts.is_control() && opt::PROXY_MERGE_GRAINS_IN_MODULE.get(&facts.opts);
        wants_them && !self.sources().has_driver_grains
    }

    pub(super) fn cache_file(&self, what: &str) -> Option<PathBuf> {
        self.site.cache_file(what, &self.id)
    }

    /// Salt's own place for what a proxy saves, so that it survives a move in either direction.
    pub fn saved_dir(&self) -> PathBuf {
        self.site.saved_dir(&self.id)
    }
}
