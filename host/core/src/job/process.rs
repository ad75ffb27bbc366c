//! What the jobs of all devices share.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_fair::Pool;
use proxyhost_matcher::Target;
use proxyhost_types::{Map, Result};
use tokio::sync::SetOnce;
use tokio_util::task::TaskTracker;

use super::counters::Counters;
use super::function::Builtins;
use super::minion::Minion;
use crate::agenda::{Agenda, Timer};
use crate::catalog::{Catalog, SyncRequest, Synced};
use crate::deferred::Archive;
use crate::device::Device;
use crate::upstream::Upstream;

/// One for each of 10,000 devices at once would take gigabytes.
const MAX_FRESH_INSTANCES: usize = 1024;
const FRESH_INSTANCES_PER_DEVICE: usize = 8;

/// Even with no time for other jobs, the one that asked must be able to end.
const LEAST_GRACE: Duration = Duration::from_millis(200);

/// A request that the process exit.
#[derive(Clone, Debug)]
pub struct Exit {
    /// How long running jobs may go on.
    pub grace: Duration,
    pub successor: Option<Successor>,
}

/// A command to run once the process is gone.
#[derive(Clone, Debug)]
pub struct Successor {
    pub argv: Vec<String>,
    /// Whether it is this very host again, which may be trusted with the secrets that were typed.
    pub same: bool,
    /// Whether to run it outside the service's cgroup.
    pub scope: bool,
}

/// The fleet, as far as a job can reach it.
#[async_trait]
pub(crate) trait Owner: Send + Sync {
    /// In the order in which they were listed.
    fn minions(&self) -> Vec<Arc<Minion>>;

    /// The devices that a target is worth trying on, if it names them.
    fn named_by(&self, target: &Target) -> Option<Vec<Arc<Minion>>>;

    fn minion(&self, id: &str) -> Option<Arc<Minion>>;

    fn size(&self) -> usize;

    /// The device has a new pillar, which may list other devices.
    fn follow_pillar(&self, device: &Device);

    fn end(&self, id: &str, grace: Duration);

    fn restart(self: Arc<Self>, minion: Arc<Minion>, grace: Duration);

    /// `by_hand` means that a job asked for it directly, and not a state run.
    async fn sync(
        &self,
        id: &str,
        jid: Option<String>,
        request: SyncRequest,
        by_hand: bool,
    ) -> Result<Synced>;
}

pub struct Process {
    opts: Map,
    lasting: bool,
    upstream: Arc<dyn Upstream>,
    builtins: Builtins,
    catalog: Arc<Catalog>,
    archive: Arc<Archive>,
    timer: Arc<Timer<Agenda>>,
    counters: Counters,
    /// Room for the short-lived instances of plugins that are not drivers.
    instances: Pool,
    /// See [`Process::expect_only`].
    only_function: OnceLock<String>,
    /// Closed once no more jobs are taken.
    tasks: TaskTracker,
    exit: SetOnce<Exit>,
    /// Weak, since the fleet holds this.
    owner: OnceLock<Weak<dyn Owner>>,
}

impl Process {
    pub(crate) fn new(
        opts: Map,
        lasting: bool,
        upstream: Arc<dyn Upstream>,
        builtins: Builtins,
        catalog: Arc<Catalog>,
        archive: Archive,
    ) -> Self {
        Self {
            archive: Arc::new(archive),
            timer: Arc::new(Timer::new()),
            counters: Counters::default(),
            instances: Pool::new(MAX_FRESH_INSTANCES, FRESH_INSTANCES_PER_DEVICE),
            only_function: OnceLock::new(),
            tasks: TaskTracker::new(),
            exit: SetOnce::new(),
            owner: OnceLock::new(),
            opts,
            lasting,
            upstream,
            builtins,
            catalog,
        }
    }

    /// The process's config, without any device's overlay.
    pub fn opts(&self) -> &Map {
        &self.opts
    }

    /// False for a single command, which neither retries devices nor watches plugins.
    pub fn is_lasting(&self) -> bool {
        self.lasting
    }

    /// Says that a single command will run this function and no other, and reads no grains to find its devices or
    /// their pillar.
    pub fn expect_only(&self, function: &str) {
        _ = self.only_function.set(function.to_owned());
    }

    pub(crate) fn only_function(&self) -> Option<&str> {
        self.only_function.get().map(String::as_str)
    }

    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    pub(crate) fn upstream(&self) -> &dyn Upstream {
        &*self.upstream
    }

    pub(crate) fn builtins(&self) -> &Builtins {
        &self.builtins
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn archive(&self) -> &Arc<Archive> {
        &self.archive
    }

    pub(crate) fn timer(&self) -> &Arc<Timer<Agenda>> {
        &self.timer
    }

    pub(crate) fn instances(&self) -> &Pool {
        &self.instances
    }

    pub(crate) fn tasks(&self) -> &TaskTracker {
        &self.tasks
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.tasks.is_closed()
    }

    /// `None` once the fleet is gone.
    pub(super) fn owner(&self) -> Option<Arc<dyn Owner>> {
        self.owner.get()?.upgrade()
    }

    pub(crate) fn set_owner(&self, owner: Weak<dyn Owner>) {
        _ = self.owner.set(owner);
    }

    /// In the order in which they were listed.
    pub fn devices(&self) -> Vec<Arc<Device>> {
        let minions = self.owner().map(|owner| owner.minions()).unwrap_or_default();
        minions.iter().map(|minion| minion.device().clone()).collect()
    }

    /// As [`Self::devices`], but without those that the target plainly does not mean.
    pub fn devices_for(&self, target: &Target) -> Vec<Arc<Device>> {
        match self.owner().and_then(|owner| owner.named_by(target)) {
            Some(minions) => minions.iter().map(|minion| minion.device().clone()).collect(),
            None => self.devices(),
        }
    }

    /// Takes a device out of the fleet, until its inventory or its control id's pillar is read again.
    ///
    /// This and the two below wait for running jobs, the one that asked among them, so its return goes out first.
    pub fn end_device(&self, id: &str, grace: Duration) {
        if let Some(owner) = self.owner() {
            owner.end(id, grace.max(LEAST_GRACE));
        }
    }

    /// Shuts a device down and starts it afresh: sign-in, pillar, driver, grains and start events.
    pub fn restart_device(&self, minion: &Arc<Minion>, grace: Duration) {
        if let Some(owner) = self.owner() {
            owner.restart(minion.clone(), grace);
        }
    }

    /// The first request counts.
    pub fn ask_to_exit(&self, exit: Exit) {
        _ = self.exit.set(Exit { grace: exit.grace.max(LEAST_GRACE), ..exit });
    }

    /// Ends when a job has asked the process to exit.
    pub async fn exit_asked(&self) -> Exit {
        self.exit.wait().await.clone()
    }
}
