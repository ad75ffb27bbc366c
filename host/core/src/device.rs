//! One id: its facts, its state, its running jobs and the way to its driver.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use jiff::Timestamp;
use parking_lot::Mutex;
use proxyhost_matcher::{Subject, Target};
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result, Value, map};
use tokio::sync::{Notify, RwLock, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::agenda::Agenda;
use crate::catalog::Loaded;
use crate::deferred::{Peer, Reviews};
use crate::driver::{Order, Request};
use crate::facts::{Facts, Sources};
use crate::pillar_health::PillarHealth;
use crate::{Context, Fleet, Job};

/// The most jobs that one device holds, running or waiting.
pub(crate) const MAX_JOBS: usize = 1000;
const MAX_FRESH_INSTANCES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// Signing in and fetching pillar.
    Starting,
    /// Held up by something other than the device: its key, the master, its pillar or its driver's file.
    Waiting,
    Connecting,
    Ready,
    /// Usable, with no standing connection.
    Idle,
    /// The last attempt to open it failed, and another will follow.
    Backoff,
    Stopped,
}

impl State {
    pub const ALL: [Self; 7] = [
        Self::Starting,
        Self::Waiting,
        Self::Connecting,
        Self::Ready,
        Self::Idle,
        Self::Backoff,
        Self::Stopped,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Waiting => "waiting",
            Self::Connecting => "connecting",
            Self::Ready => "ready",
            Self::Idle => "idle",
            Self::Backoff => "backoff",
            Self::Stopped => "stopped",
        }
    }

    pub fn is_usable(self) -> bool {
        matches!(self, Self::Ready | Self::Idle)
    }
}

#[derive(Clone, Debug)]
pub struct Status {
    pub state: State,
    pub since: Timestamp,
    /// Why it is not usable, or for a usable device what else is wrong.
    pub error: Option<String>,
}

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
    pub id: String,
    pub(crate) role: Role,
    sources: Mutex<Sources>,
    facts: ArcSwap<Facts>,
    status: Mutex<Status>,
    pub(crate) pillar_health: Mutex<PillarHealth>,
    pub(crate) plugin: ArcSwapOption<Loaded>,
    /// Each plugin's `__context__`.
    pub(crate) contexts: Mutex<Map>,
    pub(crate) offers: Mutex<Vec<crate::offers::Offer>>,
    jobs: Mutex<Vec<(Arc<Job>, CancellationToken)>>,
    job_ended: Notify,
    pub(crate) agenda: Mutex<Agenda>,
    pub(crate) peer: Arc<Peer>,
    pub(crate) reviews: tokio::sync::Mutex<Reviews>,
    /// Orders changes to the saved schedule and to deferred calls.
    pub(crate) schedule_lock: tokio::sync::Mutex<()>,
    /// What `mine.*` has stored, when there is no master.
    mine: Mutex<Map>,
    pub(crate) has_alive: AtomicBool,
    /// As the schedule has it.
    keepalive: Mutex<Option<Duration>>,
    pub(crate) instances: Semaphore,
    pub(crate) mailbox: mpsc::Sender<Box<Order>>,
    /// Jobs that use the driver share this; an upgrade takes it alone.
    pub(crate) version_lock: Arc<RwLock<()>>,
    /// Orders changes to pillar and to the grains file.
    pub(crate) refresh_lock: tokio::sync::Mutex<()>,
    /// Tells the driver's task that the settings or the plugins may have changed.
    pub(crate) changed: Notify,
    // These are latches: each is set once.
    pub(crate) attached: CancellationToken,
    pub(crate) settled: CancellationToken,
    /// The device has come up, and has asked for the pillar for all its grains.
    pub(crate) caught_up: CancellationToken,
    pub(crate) stop: CancellationToken,
    pub(crate) stopped: CancellationToken,
}

impl Device {
    pub(crate) fn new(
        fleet: &Fleet,
        id: String,
        role: Role,
        sources: Sources,
    ) -> (Arc<Self>, mpsc::Receiver<Box<Order>>) {
        let (mailbox, orders) = mpsc::channel(MAX_JOBS);
        let device = Self {
            facts: ArcSwap::from_pointee(fleet.facts_for(&id, &sources)),
            sources: Mutex::new(sources),
            status: Mutex::new(Status { state: State::Starting, since: Timestamp::now(), error: None }),
            pillar_health: Mutex::default(),
            plugin: ArcSwapOption::empty(),
            contexts: Mutex::default(),
            offers: Mutex::default(),
            jobs: Mutex::default(),
            job_ended: Notify::new(),
            instances: Semaphore::new(MAX_FRESH_INSTANCES),
            agenda: Mutex::default(),
            peer: Arc::default(),
            reviews: tokio::sync::Mutex::default(),
            schedule_lock: tokio::sync::Mutex::default(),
            mine: Mutex::default(),
            has_alive: AtomicBool::new(false),
            keepalive: Mutex::default(),
            version_lock: Arc::default(),
            refresh_lock: tokio::sync::Mutex::default(),
            changed: Notify::new(),
            attached: CancellationToken::new(),
            settled: CancellationToken::new(),
            caught_up: CancellationToken::new(),
            stop: fleet.stop.child_token(),
            stopped: CancellationToken::new(),
            id,
            role,
            mailbox,
        };
        (Arc::new(device), orders)
    }

    pub(crate) fn facts(&self) -> Arc<Facts> {
        self.facts.load_full()
    }

    pub fn grains(&self) -> Map {
        self.facts().grains.clone()
    }

    /// The config with this device's overlay, and nothing from pillar.
    pub fn config(&self) -> Map {
        self.facts().config.clone()
    }

    pub(crate) fn sources(&self) -> Sources {
        self.sources.lock().clone()
    }

    pub(crate) fn update(&self, fleet: &Fleet, change: impl FnOnce(&mut Sources)) {
        let mut sources = self.sources.lock();
        change(&mut sources);
        let new = Arc::new(fleet.facts_for(&self.id, &sources));
        let old = self.facts.swap(new.clone());
        if old.proxy != new.proxy
            || old.opts != new.opts
            || opt::PLUGIN_GRANTS.given(&old.pillar) != opt::PLUGIN_GRANTS.given(&new.pillar)
        {
            self.changed.notify_one();
        }
    }

    pub fn mine(&self) -> parking_lot::MutexGuard<'_, Map> {
        self.mine.lock()
    }

    pub(crate) fn keepalive(&self) -> Option<Duration> {
        *self.keepalive.lock()
    }

    pub(crate) fn set_keepalive(&self, interval: Option<Duration>) {
        if std::mem::replace(&mut *self.keepalive.lock(), interval) != interval
            && self.status().state == State::Ready
        {
            self.changed.notify_one();
        }
    }

    pub(crate) fn plugin(&self) -> Option<Arc<Loaded>> {
        self.plugin.load_full()
    }

    /// Whether this id stands for the whole process: a lone proxy or a control id.
    pub fn is_sole(&self) -> bool {
        self.role == Role::Sole
    }

    /// `None` if it cannot be told, since pillar or grains are missing: `not I@role:core` must not match by default.
    pub fn matches(&self, target: &Target) -> Option<bool> {
        if target.reads_pillar() && !self.has_whole_pillar() {
            return None;
        }
        // Asked first: grains that came in between the two looks would make the old ones pass for complete.
        let final_grains = if target.negates_grains() { self.grains_if_incomplete() } else { None };
        let facts = self.facts.load();
        let subject = Subject { id: &self.id, grains: &facts.grains, pillar: &facts.pillar };
        if let Some(final_grains) = final_grains {
            return target.early_verdict(&Subject { grains: &final_grains, ..subject });
        }
        target.verdict(&subject)
    }

    /// Ends once the first attempt to start is over, whatever its outcome. Until then pillar and grains are partial.
    pub async fn settled(&self) {
        self.settled.cancelled().await;
    }

    pub fn status(&self) -> Status {
        let mut status = self.status.lock().clone();
        let health = self.pillar_health.lock();
        let Some(fault) = &health.fault else { return status };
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

    /// Whether the error is news, and so worth a line in the log.
    pub(crate) fn set_status(&self, state: State, error: Option<&str>) -> bool {
        let error = error.map(|error| self.facts().secrets().scrub(error));
        let mut status = self.status.lock();
        if status.state != state {
            status.since = Timestamp::now();
        }
        let news = error.is_some() && status.error != error;
        (status.state, status.error) = (state, error);
        news
    }

    /// A row of `proxyhost status`.
    pub fn report(&self) -> Map {
        let Status { state, since, error } = self.status();
        let facts = self.facts();
        map! {
            "driver" => Some(facts.proxytype()).filter(|name| !name.is_empty()),
            "version" => self.plugin().map(|plugin| plugin.code.manifest().version.clone()),
            "state" => state.as_str(),
            "since" => since.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            "error" => error,
        }
    }

    pub(crate) fn not_ready(&self) -> Error {
        let Status { state, error, .. } = self.status();
        let cause = error.unwrap_or_else(|| format!("it is {}", state.as_str()));
        Error::disconnected(format!("{} is not connected: {cause}", self.id))
    }

    /// Queues a request for the driver, unless the device is known to be down.
    pub(crate) async fn ask(&self, cx: Context, request: Request) -> Result<Value> {
        if self.facts().is_control() {
            return Ok(matches!(request, Request::Ping).into());
        }
        match (self.status().state, &request) {
            (State::Backoff, Request::Reconnect) => {}
            (State::Starting | State::Waiting | State::Backoff | State::Stopped, _) => {
                return Err(self.not_ready());
            }
            _ => {}
        }
        let (reply, answer) = oneshot::channel();
        self.mailbox
            .send(Box::new(Order::Call { cx, request, reply }))
            .await
            .map_err(|_| self.not_ready())?;
        answer.await.map_err(|_| self.not_ready())?
    }

    pub(crate) fn jobs(&self) -> Vec<Arc<Job>> {
        self.jobs.lock().iter().map(|(job, _)| job.clone()).collect()
    }

    /// Whether the master is sent what its jobs return.
    pub(crate) fn returns_to_master(&self) -> bool {
        let facts = self.facts();
        opt::PUB_RET.get(&facts.config) && opt::PUB_RET.get(&facts.opts)
    }

    pub fn job_count(&self) -> usize {
        self.jobs.lock().len()
    }

    /// Makes a job visible to `find_job` until the result is dropped. `None` if the device has too many.
    pub(crate) fn register(self: &Arc<Self>, job: &Arc<Job>) -> Option<Registered> {
        let mut jobs = self.jobs.lock();
        // There is always room for the job that would kill the others.
        if jobs.len() >= MAX_JOBS * if job.is_urgent() { 2 } else { 1 } {
            return None;
        }
        let cancel = CancellationToken::new();
        jobs.push((job.clone(), cancel.clone()));
        Some(Registered { device: self.clone(), job: job.clone(), cancel })
    }

    /// Ends a job. False if it is not running.
    pub fn kill(&self, jid: &str) -> bool {
        let jobs = self.jobs.lock();
        jobs.iter().filter(|(job, _)| job.jid == jid).inspect(|(_, cancel)| cancel.cancel()).count() > 0
    }
}

pub(crate) struct Registered {
    pub device: Arc<Device>,
    pub job: Arc<Job>,
    pub cancel: CancellationToken,
}

impl Registered {
    /// Waits until fewer than `process_count_max` jobs are ahead of this one.
    pub async fn turn(&self) {
        while takes_turns(&self.job) {
            let ended = self.device.job_ended.notified();
            if self.is_within_limit() {
                return;
            }
            ended.await;
        }
    }

    fn is_within_limit(&self) -> bool {
        let Ok(limit @ 1..) = usize::try_from(opt::PROCESS_COUNT_MAX.get(&self.device.facts().opts)) else {
            return true;
        };
        let jobs = self.device.jobs.lock();
        let mut first = jobs.iter().filter(|(job, _)| takes_turns(job)).take(limit);
        first.any(|(job, _)| Arc::ptr_eq(job, &self.job))
    }
}

/// As in Salt, the schedule does not wait. Nor may an undo that is due, or the job that would kill the others.
fn takes_turns(job: &Job) -> bool {
    !job.is_urgent() && !job.is_scheduled() && job.firing.is_none()
}

impl Drop for Registered {
    fn drop(&mut self) {
        self.device.jobs.lock().retain(|(job, _)| !Arc::ptr_eq(job, &self.job));
        self.device.job_ended.notify_waiters();
    }
}
