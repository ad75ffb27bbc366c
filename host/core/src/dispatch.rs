//! Hands a job to the devices that it matches.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_types::{Map, Result};
use tokio::time::{Instant, timeout, timeout_at};
use tracing::{debug, info, warn};

use crate::device::{MAX_JOBS, Registered};
use crate::execute::{execute, for_each_function};
use crate::{Context, Device, Fleet, Job, Reply, Return};

const REMEMBERED_JOBS: usize = 1000;
/// The longest that a job waits for a device that is still starting.
const SETTLE_TIME: Duration = Duration::from_secs(300);
/// The longest that it waits behind others, as a state run does.
const TURN_TIME: Duration = Duration::from_secs(6 * 3600);

/// What decides whether a job is for a device.
pub enum Aim {
    Target(Target),
    /// The name of a matcher's function.
    Plugin(String),
}

impl Aim {
    /// `None` if it cannot be told at once.
    pub fn verdict(&self, device: &Device, job: &Job) -> Option<bool> {
        match self {
            // Partial grains would make `not G@os:junos` true of a Junos device, so such a match waits.
            Self::Target(target) if job.targets_by_id() || device.settled.is_cancelled() => {
                device.matches(target)
            }
            _ => None,
        }
    }
}

impl Fleet {
    /// Starts a job from a master on each device that it matches. By the time this returns, `find_job` sees it.
    pub fn publish(self: &Arc<Self>, job: Job, reply: Arc<dyn Reply>) {
        if (self.jobs.is_closed() && !job.is_urgent()) || self.is_repeat(&job) {
            return;
        }
        let aim = match self.aim(&job) {
            Ok(aim) => Arc::new(aim),
            Err(error) => return warn!(jid = job.jid, "Ignoring a job whose target is wrong: {error}"),
        };
        let job = Arc::new(job);
        for device in self.candidates(&aim) {
            let verdict = aim.verdict(&device, &job);
            if verdict == Some(false) || !reply.serves(&device.id) {
                continue;
            }
            let registered = device.register(&job);
            let (fleet, job, reply, aim) = (self.clone(), job.clone(), reply.clone(), aim.clone());
            self.jobs.spawn(async move {
                if verdict.is_none()
                    && Box::pin(fleet.hits(&aim, &device, &job, SETTLE_TIME)).await != Some(true)
                {
                    return;
                }
                let ret = match &registered {
                    Some(registered) => fleet.attend(registered).await,
                    None => Some(overloaded(&device, &job)),
                };
                // As in Salt, a job that was killed returns nothing.
                if let Some(ret) = ret {
                    let copy = fleet.copy_for_plugins(&device, &job, &ret);
                    if device.returns_to_master() {
                        reply.send(&device.id, &job, ret).await;
                    }
                    if let Some((load, returners)) = copy {
                        Box::pin(fleet.pass_on(&device, &job, load, &returners)).await;
                    }
                }
            });
        }
    }

    pub fn aim(&self, job: &Job) -> Result<Aim> {
        self.matcher_for(job)
            .map_or_else(|| job.target(&self.nodegroups()).map(Aim::Target), |name| Ok(Aim::Plugin(name)))
    }

    /// The verdict that could not be given at once.
    /// `None` if the device is still starting after `patience`, or lacks the pillar or grains to tell by.
    pub async fn hits(
        self: &Arc<Self>,
        aim: &Aim,
        device: &Arc<Device>,
        job: &Job,
        patience: Duration,
    ) -> Option<bool> {
        let deadline = Instant::now() + patience;
        if !device.settled.is_cancelled() {
            timeout_at(deadline, device.settled()).await.ok()?;
        }
        // A device that came up late has settled long since, and is only now fetching the pillar for its grains.
        if device.awaits_pillar() && device.status().state.is_usable() {
            _ = timeout_at(deadline, device.caught_up.cancelled()).await;
        }
        let verdict = match aim {
            Aim::Target(target) => device.matches(target),
            Aim::Plugin(matcher) if device.has_whole_pillar() => {
                Some(self.asks_for(matcher, device, job).await)
            }
            Aim::Plugin(_) => None,
        };
        if verdict.is_none() {
            warn!(
                device = device.id,
                jid = job.jid,
                "Not running a job, as its target cannot be judged here"
            );
        }
        verdict
    }

    /// Starts a job on one device and gives its return. The job goes on even if the future is dropped;
    /// [`Fleet::kill`] ends it.
    pub fn run(
        self: &Arc<Self>,
        device: &Arc<Device>,
        job: &Arc<Job>,
    ) -> impl Future<Output = Return> + Send + use<> {
        let (fleet, device, registered) = (self.clone(), device.clone(), device.register(job));
        let job = job.clone();
        let task = self.jobs.spawn(async move {
            match registered {
                Some(registered) if fleet.jobs.is_closed() && !registered.job.is_urgent() => {
                    refusal("proxyhost is shutting down")
                }
                Some(registered) => {
                    let Some(ret) = fleet.attend(&registered).await else {
                        return refusal("the job was killed");
                    };
                    if let Some((load, returners)) = fleet.copy_for_plugins(&device, &registered.job, &ret) {
                        Box::pin(fleet.pass_on(&device, &registered.job, load, &returners)).await;
                    }
                    ret
                }
                None => overloaded(&device, &job),
            }
        });
        async move { task.await.unwrap_or_else(|error| refusal(&error.to_string())) }
    }

    /// Ends a job on every device.
    pub fn kill(&self, jid: &str) {
        self.devices().iter().for_each(|device| _ = device.kill(jid));
    }

    /// `None` if the job was killed.
    pub(crate) async fn attend(self: &Arc<Self>, registered: &Registered) -> Option<Return> {
        let Registered { device, job, cancel } = registered;
        let cx = Context::new(self.clone(), device.clone(), Some(job.clone()), cancel.clone());
        let (id, jid, started) = (&device.id, &job.jid, Instant::now());
        match job.load.get("user") {
            Some(user) if !job.is_urgent() => {
                info!(device = id, jid, "User {user} Executing command {}", job.fun())
            }
            _ => debug!(device = id, jid, "Executing command {}", job.fun()),
        }
        let refuse = |why: &str| for_each_function(device, job, refusal(why));
        let work = async {
            // Until then a blackout in pillar is not known, nor which functions the driver has.
            if !job.is_urgent() && timeout(SETTLE_TIME, device.settled()).await.is_err() {
                return refuse(&device.not_ready().message);
            }
            if timeout(TURN_TIME, registered.turn()).await.is_err() {
                return refuse(&format!("{id} stayed at its process_count_max, so this job was not run"));
            }
            if job.waits_for_room() {
                self.upstream.room_for_returns().await;
            }
            execute(&cx, job).await
        };
        let ret = tokio::select! {
            biased;
            () = cancel.cancelled() => None,
            ret = work => Some(ret),
            () = device.stop.cancelled() => {
                cancel.cancel();
                Some(refuse(&format!("{id} was shut down before the job ended")))
            }
        };
        self.counters.jobs.add(1);
        self.counters.job_failures.add(u64::from(!ret.as_ref().is_some_and(Return::is_success)));
        self.counters.job_microseconds.add(started.elapsed().as_micros() as u64);
        ret
    }

    /// The devices that are worth asking about.
    pub fn candidates(&self, aim: &Aim) -> Vec<Arc<Device>> {
        let Aim::Target(target) = aim else { return self.devices() };
        let Some(ids) = target.ids() else { return self.devices() };
        let ids: indexmap::IndexSet<_> = ids.iter().collect();
        let devices = self.devices.read();
        ids.into_iter().filter_map(|id| devices.get(id)).cloned().collect()
    }

    pub(crate) fn nodegroups(&self) -> Map {
        opt::NODEGROUPS.get(&self.opts)
    }

    /// A job comes twice through two masters that share a syndic, for instance.
    fn is_repeat(&self, job: &Job) -> bool {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((&job.jid, job.load.get("tgt")));
        let mut recent = self.recent.lock();
        if recent.contains(&digest) {
            return true;
        }
        if recent.len() >= REMEMBERED_JOBS {
            recent.pop_front();
        }
        recent.push_back(digest);
        false
    }
}

fn refusal(why: &str) -> Return {
    Return::new(format!("ERROR: {why}"), 1, Some("nested"))
}

fn overloaded(device: &Device, job: &Job) -> Return {
    let why = format!("{} already has {MAX_JOBS} jobs, so this one was not run", device.id);
    for_each_function(device, job, refusal(&why))
}
