//! What is known of one master, across all contacts with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};

use crate::error::{Fault, Once};
use crate::keyring::Keyring;
use crate::keys::SharedKeys;
use crate::options::{Address, Options};

pub(crate) struct Master {
    index: usize,
    options: Arc<Options>,
    keys: SharedKeys,
    keyring: Mutex<Keyring>,
    problem: Mutex<Option<String>>,
    connections: AtomicU64,
    reported: Once,
}

impl Master {
    pub fn new(index: usize, options: &Arc<Options>, keys: &SharedKeys) -> Arc<Self> {
        Arc::new(Self {
            index,
            options: options.clone(),
            keys: keys.clone(),
            keyring: Mutex::default(),
            problem: Mutex::default(),
            connections: AtomicU64::new(0),
            reported: Once::default(),
        })
    }

    /// Its place in the configuration.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn address(&self) -> &Address {
        &self.options.masters[self.index]
    }

    pub fn name(&self) -> &str {
        &self.address().name
    }

    pub fn options(&self) -> &Arc<Options> {
        &self.options
    }

    /// The ids' own keys, which all masters share.
    pub fn keys(&self) -> &SharedKeys {
        &self.keys
    }

    pub fn keyring(&self) -> MutexGuard<'_, Keyring> {
        self.keyring.lock()
    }

    /// Logs a fault, unless it was logged a short while ago. Until a lone master has first been reached,
    /// whoever waits for admission is told, and reports it.
    pub fn report(&self, fault: &Fault) {
        let told_elsewhere = self.options.masters.len() == 1 && !self.was_ever_connected();
        if !told_elsewhere && self.reported.is_news(&fault.to_string()) {
            tracing::error!("Master {}: {fault}", self.name());
        }
    }

    /// Why jobs are not coming from this master.
    pub fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }

    pub fn set_problem(&self, fault: &Fault) {
        *self.problem.lock() = Some(fault.to_string());
    }

    pub fn connections(&self) -> u64 {
        self.connections.load(Ordering::Relaxed)
    }

    pub fn was_ever_connected(&self) -> bool {
        self.connections() > 0
    }

    pub fn note_connected(&self) {
        *self.problem.lock() = None;
        self.connections.fetch_add(1, Ordering::Relaxed);
    }

    pub fn forget_reports(&self) {
        self.reported.reset();
    }
}
