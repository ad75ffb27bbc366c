//! A device as a whole: its parts, and the questions that take more than one of them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use proxyhost_matcher::{Subject, Target};
use proxyhost_types::{Error, Map, map};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::contexts::Contexts;
use super::driver_slot::DriverSlot;
use super::fact_store::FactStore;
use super::grains::Grains;
use super::life::{Lifeline, Progress, State, Status};
use super::offers::Offers;
use super::pillar::Pillar;
use super::site::Site;
use crate::config::{Facts, Sources};

/// How a device came to be in the fleet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It is the process's own id. What would end `salt-proxy` ends the process.
    Sole,
    /// An inventory lists it.
    Listed,
    /// This control id lists it.
    Member(Arc<str>),
}

pub struct Device {
    role: Role,
    store: Arc<FactStore>,
    life: Lifeline,
    pillar: Pillar,
    grains: Grains,
    driver: DriverSlot,
    offers: Offers,
    contexts: Mutex<Contexts>,
    /// What `mine.*` has stored, when there is no master.
    mine: Mutex<Map>,
    /// The request that it stop, which also ends whatever runs for it.
    stop: CancellationToken,
}

impl Device {
    pub(crate) fn new(
        id: String,
        role: Role,
        sources: Sources,
        site: Arc<Site>,
        stop: CancellationToken,
    ) -> Self {
        let store = Arc::new(FactStore::new(id, site, sources));
        Self {
            life: Lifeline::new(store.clone()),
            pillar: Pillar::new(store.clone()),
            grains: Grains::new(store.clone()),
            driver: DriverSlot::default(),
            offers: Offers::default(),
            contexts: Mutex::default(),
            mine: Mutex::default(),
            role,
            store,
            stop,
        }
    }

    pub fn id(&self) -> &str {
        self.store.id()
    }

    pub(crate) fn role(&self) -> &Role {
        &self.role
    }

    /// Whether this id stands for the whole process: a lone proxy or a control id.
    pub fn is_sole(&self) -> bool {
        self.role == Role::Sole
    }

    pub(crate) fn store(&self) -> &FactStore {
        &self.store
    }

    pub(crate) fn life(&self) -> &Lifeline {
        &self.life
    }

    pub(crate) fn pillar(&self) -> &Pillar {
        &self.pillar
    }

    pub(crate) fn grain_sources(&self) -> &Grains {
        &self.grains
    }

    pub(crate) fn driver(&self) -> &DriverSlot {
        &self.driver
    }

    pub(crate) fn offers(&self) -> &Offers {
        &self.offers
    }

    pub(crate) fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    pub(crate) fn contexts(&self) -> MutexGuard<'_, Contexts> {
        self.contexts.lock()
    }

    pub fn mine(&self) -> MutexGuard<'_, Map> {
        self.mine.lock()
    }

    pub(crate) fn facts(&self) -> Arc<Facts> {
        self.store.facts()
    }

    pub fn grains(&self) -> Map {
        self.facts().grains.clone()
    }

    /// The config with this device's overlay, and nothing from pillar.
    pub fn config(&self) -> Map {
        self.facts().config.clone()
    }

    /// Tells the device's task that the settings or the plugins may have changed.
    pub(crate) fn changed(&self) -> &Notify {
        self.store.changed()
    }

    pub(crate) fn set_keepalive(&self, interval: Option<Duration>) {
        if self.driver.set_keepalive(interval) && self.life.state() == State::Ready {
            self.changed().notify_one();
        }
    }

    /// As when Salt reloads its modules: each plugin is asked again what it offers, and may lose its `__context__`.
    pub fn refresh_modules(&self) {
        self.offers.expire();
        self.contexts().reload();
    }

    /// `None` if it cannot be told, since pillar or grains are missing: `not I@role:core` must not match by default.
    pub fn matches(&self, target: &Target) -> Option<bool> {
        if target.reads_pillar() && !self.pillar.health().is_whole {
            return None;
        }
        // Asked first: grains that came in between the two looks would make the old ones pass for complete.
        // A grain that was set by hand wins over the driver's, so without those even a plain match is in doubt.
        let is_in_doubt = target.negates_grains() || self.grains.is_file_unread();
        let final_grains = if is_in_doubt { self.grains.final_if_incomplete() } else { None };
        let facts = self.facts();
        let subject = Subject { id: self.id(), grains: &facts.grains, pillar: &facts.pillar };
        if let Some(final_grains) = final_grains {
            return target.early_verdict(&Subject { grains: &final_grains, ..subject });
        }
        target.verdict(&subject)
    }

    /// Ends once the first attempt to start is over, whatever its outcome. Until then pillar and grains are partial.
    pub async fn settled(&self) {
        self.life.reached(Progress::Settled).await;
    }

    pub fn status(&self) -> Status {
        let mut status = self.life.status();
        let health = self.pillar.health();
        let Some(fault) = &health.fault else {
            if status.error.is_none() && status.state.is_usable() {
                status.error = self.grains.fault();
            }
            return status;
        };
        match &mut status.error {
            None => status.error = Some(fault.to_string()),
            // The setting that a login lacks may be in the file that did not render.
            Some(cause) if status.state == State::Backoff && !health.is_whole => {
                *cause += &format!("\nIts settings may be incomplete. {fault}");
            }
            Some(_) => {}
        }
        status
    }

    /// A row of `proxyhost status`.
    pub fn report(&self) -> Map {
        let Status { state, since, error } = self.status();
        let facts = self.facts();
        map! {
            "driver" => Some(facts.proxytype()).filter(|name| !name.is_empty()),
            "version" => self.driver.plugin().map(|plugin| plugin.code.manifest().version.clone()),
            "state" => state.as_str(),
            "since" => since.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            "error" => error,
        }
    }

    pub(crate) fn not_ready(&self) -> Error {
        let Status { state, error, .. } = self.status();
        let cause = error.unwrap_or_else(|| format!("it is {}", state.as_str()));
        Error::disconnected(format!("{} is not connected: {cause}", self.id()))
    }
}
