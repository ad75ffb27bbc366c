//! All the devices of one process, and what they share.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use proxyhost_options as opt;
use proxyhost_types::Map;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::warn;

use crate::agenda::Timer;
use crate::catalog::{Catalog, Syncer};
use crate::driver::UNDO_TIME;
use crate::facts::{Facts, Sources};
use crate::function::{Builtins, by_name};
use crate::logins::Logins;
use crate::{Builtin, Counters, Device, Runtime, Undos, Upstream, grains};

/// With one for each of 10,000 devices at once, the process would run out of memory mappings.
const MAX_FRESH_INSTANCES: usize = 1024;
/// How long drivers and returns get to finish at the end, apart from undoing changes.
const STOP_TIME: Duration = Duration::from_secs(30);

/// What a fleet is made of.
pub struct Setup {
    /// From [`crate::opts::resolve`].
    pub opts: Map,
    pub upstream: Arc<dyn Upstream>,
    pub runtime: Arc<dyn Runtime>,
    /// The stems and bytes of the plugins inside the binary.
    pub bundled: &'static [(&'static str, &'static [u8])],
    pub builtins: Vec<Builtin>,
    /// The built-in functions of kind `state`.
    pub states: Vec<Builtin>,
    /// False for a single command, which neither retries devices nor watches plugins.
    pub lasting: bool,
}

/// Why the process cannot go on.
#[derive(Clone, Debug)]
pub enum Fatal {
    /// The master rejected the key.
    Rejected(String),
    /// The settings, the keys or the driver are wrong, and a retry would not mend them.
    Broken(String),
}

pub struct Fleet {
    pub counters: Counters,
    pub(crate) opts: Map,
    pub(crate) lasting: bool,
    pub(crate) upstream: Arc<dyn Upstream>,
    pub(crate) runtime: Arc<dyn Runtime>,
    pub(crate) undos: watch::Sender<Undos>,
    pub(crate) builtins: Builtins,
    pub(crate) catalog: Catalog,
    pub(crate) syncer: Syncer,
    pub(crate) logins: Logins,
    pub(crate) timer: Timer,
    /// Room for the short-lived instances of plugins that are not drivers.
    pub(crate) instances: Semaphore,
    pub(crate) devices: RwLock<IndexMap<String, Arc<Device>>>,
    /// Digests of the latest publications, to drop one that comes twice.
    pub(crate) recent: Mutex<VecDeque<u64>>,
    /// Closed once the fleet takes no more jobs.
    pub(crate) jobs: TaskTracker,
    /// The parent of every device's own, so that it also reaches those that are leaving.
    pub(crate) stop: CancellationToken,
    host_grains: Map,
    pub(crate) exit: tokio::sync::SetOnce<crate::Exit>,
    fatal: OnceLock<Fatal>,
    failed: CancellationToken,
}

impl Fleet {
    /// An empty fleet, with its plugins loaded.
    pub async fn new(setup: Setup) -> anyhow::Result<Arc<Self>> {
        let Setup { opts, upstream, runtime, bundled, builtins, states, lasting } = setup;
        for (key, value) in opts.iter().filter(|_| lasting) {
            if let Some(remedy) = opt::no_effect(&key.to_string(), value) {
                tracing::warn!("The option {key} has no effect. {remedy}");
            }
        }
        let fleet = Arc::new(Self {
            counters: Counters::default(),
            builtins: Builtins::from([("module", by_name(builtins)), ("state", by_name(states))]),
            catalog: Catalog::new(&opts, runtime.clone(), bundled, lasting)?,
            syncer: Syncer::default(),
            logins: Logins::new(opt::PROXY_MAX_LOGINS.get(&opts), opt::PROXY_LOGIN_PATIENCE.get(&opts)),
            timer: Timer::default(),
            instances: Semaphore::new(MAX_FRESH_INSTANCES),
            devices: RwLock::default(),
            recent: Mutex::default(),
            jobs: TaskTracker::new(),
            host_grains: grains::of_this_machine(&opts),
            exit: tokio::sync::SetOnce::new(),
            fatal: OnceLock::new(),
            stop: CancellationToken::new(),
            failed: CancellationToken::new(),
            undos: watch::Sender::default(),
            runtime,
            opts,
            lasting,
            upstream,
        });
        fleet.catalog.take_first_look().await?;
        fleet.reconcile().await;
        if lasting {
            tokio::spawn(fleet.clone().watch_plugins());
            tokio::spawn(fleet.clone().keep_time());
            tokio::spawn(fleet.clone().watch_calls());
        }
        Ok(fleet)
    }

    /// The process's config, without any device's overlay.
    pub fn opts(&self) -> &Map {
        &self.opts
    }

    /// See [`Setup::lasting`].
    pub fn is_lasting(&self) -> bool {
        self.lasting
    }

    pub fn device(&self, id: &str) -> Option<Arc<Device>> {
        self.devices.read().get(id).cloned()
    }

    /// In the order in which they were listed.
    pub fn devices(&self) -> Vec<Arc<Device>> {
        self.devices.read().values().cloned().collect()
    }

    /// `proxyhost status`: each id with its [`Device::report`].
    pub fn report(&self) -> Map {
        self.devices().iter().map(|device| (&device.id, device.report())).collect()
    }

    /// Ends when something has happened that ends the process.
    pub async fn fatal(&self) -> Fatal {
        self.failed.cancelled().await;
        self.fatal.get().cloned().unwrap_or_else(|| Fatal::Broken(String::new()))
    }

    pub(crate) fn set_fatal(&self, fatal: Fatal) {
        self.fatal.get_or_init(|| fatal);
        self.failed.cancel();
    }

    /// Reports the end, and waits for it.
    pub(crate) async fn abort(&self, fatal: Fatal) {
        self.set_fatal(fatal);
        std::future::pending().await
    }

    /// Takes no new jobs, gives running ones `grace` to end, and shuts every driver down.
    /// A job that is cut short says so in its return, and a change that it had guarded is undone.
    pub async fn shutdown(&self, grace: Duration) {
        self.jobs.close();
        if timeout(grace, self.jobs.wait()).await.is_err() && !grace.is_zero() {
            warn!("Ending {} jobs that are still running after {grace:?}", self.jobs.len());
        }
        let devices = self.devices();
        self.stop.cancel();
        let stopped = async || {
            for device in &devices {
                device.stopped.cancelled().await;
            }
            self.jobs.wait().await;
        };
        if timeout(STOP_TIME, stopped()).await.is_ok() {
            return;
        }
        if !self.undos.borrow().is_idle() {
            warn!("Waiting for changes that were cut short to be undone");
            _ = timeout(UNDO_TIME, self.undos().wait_for(Undos::is_idle)).await;
            if timeout(STOP_TIME, stopped()).await.is_ok() {
                return;
            }
        }
        warn!("Some drivers or returns did not finish in time");
    }

    pub(crate) fn facts_for(&self, id: &str, sources: &Sources) -> Facts {
        Facts::new(id, sources, &self.host_grains, self.upstream.finds_devices_by_address())
    }

    pub(crate) fn cache_file(&self, kind: &str, id: &str) -> PathBuf {
        opt::CACHEDIR.get(&self.opts).join("proxyhost").join(kind).join(id)
    }
}
