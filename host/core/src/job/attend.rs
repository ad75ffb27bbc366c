//! Sees one job through on one device: its wait, its turn, and its end.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tracing::{debug, info};

use super::context::Context;
use super::execute::{execute, for_each_function};
use super::extension::{copy_for_plugins, pass_on};
use super::load::{Job, Return};
use super::minion::Minion;
use super::running::{MAX_JOBS, Registered};
use crate::device::Device;

/// The longest that a job waits for a device that is still starting.
pub(crate) const SETTLE_TIME: Duration = Duration::from_secs(300);
/// The longest that it waits behind others, as a state run does.
const TURN_TIME: Duration = Duration::from_secs(6 * 3600);

/// Starts a job on one device and gives its return. The job goes on even if the future is dropped;
/// [`Minion::kill`] ends it.
pub fn run_job(minion: &Arc<Minion>, job: &Arc<Job>) -> impl Future<Output = Return> + Send + use<> {
    let (tasks, registered) = (minion.process().tasks(), minion.running().register(job));
    let (minion, job) = (minion.clone(), job.clone());
    let task = tasks.spawn(async move {
        let Some(registered) = registered else { return overloaded(minion.device(), &job) };
        if minion.process().is_closing() && !job.is_urgent() {
            return refusal("proxyhost is shutting down");
        }
        let Some(ret) = attend(&minion, &registered).await else { return refusal("the job was killed") };
        if let Some((load, returners)) = copy_for_plugins(&minion, &job, &ret) {
            Box::pin(pass_on(&minion, &job, load, &returners)).await;
        }
        ret
    });
    async move { task.await.unwrap_or_else(|error| refusal(&error.to_string())) }
}

/// `None` if the job was killed.
pub(crate) async fn attend(minion: &Arc<Minion>, registered: &Registered) -> Option<Return> {
    let (device, Registered { job, cancel, .. }) = (minion.device(), registered);
    let cx = Context::new(minion, Some(job.clone()), cancel.clone());
    let (id, jid, started) = (device.id(), &job.jid, Instant::now());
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
        if timeout(TURN_TIME, registered.turn(device)).await.is_err() {
            return refuse(&format!("{id} stayed at its process_count_max, so this job was not run"));
        }
        if job.waits_for_room() {
            cx.upstream().room_for_returns(id).await;
        }
        execute(&cx, job).await
    };
    let ret = tokio::select! {
        biased;
        () = cancel.cancelled() => None,
        ret = work => Some(ret),
        () = device.stop().cancelled() => {
            cancel.cancel();
            Some(refuse(&format!("{id} was shut down before the job ended")))
        }
    };
    let counters = minion.process().counters();
    counters.jobs.add(1);
    counters.job_failures.add(u64::from(!ret.as_ref().is_some_and(Return::is_success)));
    counters.job_microseconds.add(started.elapsed().as_micros() as u64);
    ret
}

fn refusal(why: &str) -> Return {
    Return::new(format!("ERROR: {why}"), 1, Some("nested"))
}

pub(crate) fn overloaded(device: &Device, job: &Job) -> Return {
    let why = format!("{} already has {MAX_JOBS} jobs, so this one was not run", device.id());
    for_each_function(device, job, refusal(&why))
}
