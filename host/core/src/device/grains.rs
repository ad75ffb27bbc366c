//! The grains that change: the driver's, the plugins', and those in the file that `grains.setval` writes.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_options as opt;
use proxyhost_types::sharing::share;
use proxyhost_types::{Error, Map, Result, map, msgpack};
use tracing::error;

use super::fact_store::FactStore;
use super::pillar::Pillar;
use crate::config::store;

/// Grains are held for every device and sent with every request for pillar.
const MAX_DRIVER_GRAINS_BYTES: usize = 1 << 20;

pub(crate) struct Grains {
    store: Arc<FactStore>,
    /// Why the device has started without the grains that were set by hand.
    file_fault: Mutex<Option<Box<str>>>,
}

impl Grains {
    pub(super) fn new(store: Arc<FactStore>) -> Self {
        Self { store, file_fault: Mutex::default() }
    }

    fn file(&self) -> PathBuf {
        self.store.saved_dir().join("grains")
    }

    /// Whether the device has started without the grains that were set by hand. Pillar and templates both go by them.
    pub fn is_file_unread(&self) -> bool {
        self.file_fault.lock().is_some()
    }

    /// For the device's status.
    pub fn fault(&self) -> Option<String> {
        self.file_fault.lock().as_ref().map(|fault| format!("It lacks the grains in {fault}"))
    }

    /// Starts with the grains that were set by hand, and with those that the last run had.
    pub async fn recall(&self, pillar: &Pillar) {
        if let Err(error) = self.load(pillar).await {
            error!(device = self.store.id(), "Starting without the grains in {error}");
            *self.file_fault.lock() = Some(self.store.scrub(&error.message).into());
        }
        if let Some(file) = self.store.cache_file("grains")
            && let Some(mut last) = store::read_cache(file).await
        {
            self.store.update(|sources| {
                sources.driver_grains = last.take("driver").unwrap_or_default();
                sources.has_driver_grains = !sources.driver_grains.is_empty();
                sources.plugin_grains = last.take("plugins").unwrap_or_default();
            });
        }
    }

    /// Reads the grains that were set by hand.
    pub async fn load(&self, pillar: &Pillar) -> Result<()> {
        let _turn = self.store.turn().await;
        let grains = store::read_yaml(self.file()).await?;
        if grains != self.store.sources().set_grains {
            self.store.update(|sources| sources.set_grains = grains);
        }
        // The flag goes last, or another job could take the old pillar for whole.
        if self.is_file_unread() {
            pillar.distrust_if_early();
            *self.file_fault.lock() = None;
        }
        Ok(())
    }

    /// Reads the file first, so that an edit by hand is kept and a broken file is never overwritten.
    pub async fn edit(&self, edit: impl FnOnce(&mut Map)) -> Result<()> {
        let _turn = self.store.turn().await;
        let mut grains = store::read_yaml(self.file()).await?;
        edit(&mut grains);
        store::write_yaml(self.file(), grains.clone()).await?;
        self.store.update(|sources| sources.set_grains = grains);
        Ok(())
    }

    /// Takes the driver's grains, and keeps them for the next start, which then needs only one pillar.
    pub async fn set_from_driver(&self, grains: &Map) -> Result<Map> {
        if msgpack::encode_map(grains).len() > MAX_DRIVER_GRAINS_BYTES {
            return Err(Error::execution("the driver's grains are larger than 1 MiB"));
        }
        let grains = share(self.store.facts().secrets().withhold_from_grains(grains));
        let known = self.store.sources();
        if !known.has_driver_grains || grains != known.driver_grains {
            self.store.update(|sources| {
                (sources.driver_grains, sources.has_driver_grains) = (grains.clone(), true)
            });
            self.save_last().await;
        }
        Ok(grains)
    }

    /// If some grains have never come in, those that they could not change.
    pub fn final_if_incomplete(&self) -> Option<Map> {
        let configured = opt::GRAINS.get(&self.store.facts().config);
        if self.is_file_unread() {
            return Some(configured);
        }
        if !self.store.lacks_driver_grains() {
            return None;
        }
        let (facts, sources) = (self.store.facts(), self.store.sources());
        let layers = [&sources.listed_grains, &sources.set_grains, &configured];
        let mut grains = facts.grains.clone();
        grains.retain(|key, _| {
            key.as_str() == Some("id") || layers.iter().any(|layer| layer.get_key(key).is_some())
        });
        Some(grains)
    }

    pub async fn save_last(&self) {
        if let Some(file) = self.store.cache_file("grains") {
            let sources = self.store.sources();
            let last = map! { "driver" => sources.driver_grains, "plugins" => sources.plugin_grains };
            store::write_cache(file, last.into()).await;
        }
    }
}
