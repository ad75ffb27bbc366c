//! Whether a job is for a device.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_matcher::Target;
use proxyhost_types::{Args, Kind};
use tokio::time::{Instant, timeout_at};
use tracing::{error, warn};

use crate::device::{Device, Progress};
use crate::job::{Context, Job, Minion, call_extension};

/// What decides whether a job is for a device.
pub enum Aim {
    Target(Arc<Target>),
    /// The name of a matcher's function.
    Plugin(String),
}

impl Aim {
    /// `None` if it cannot be told at once.
    pub fn verdict(&self, device: &Device, job: &Job) -> Option<bool> {
        match self {
            // Partial grains would make `not G@os:junos` true of a Junos device, so such a match waits.
            Self::Target(target) if job.targets_by_id() || device.life().has_reached(Progress::Settled) => {
                device.matches(target)
            }
            _ => None,
        }
    }

    /// The verdict that could not be given at once.
    /// `None` if the device is still starting after `patience`, or lacks the pillar or grains to tell by.
    pub async fn hits(&self, minion: &Arc<Minion>, job: &Job, patience: Duration) -> Option<bool> {
        let (device, deadline) = (minion.device(), Instant::now() + patience);
        if !device.life().has_reached(Progress::Settled) {
            timeout_at(deadline, device.settled()).await.ok()?;
        }
        // A device that came up late has settled long since, and is only now fetching the pillar for its grains.
        if device.pillar().health().is_awaited() && device.life().state().is_usable() {
            _ = timeout_at(deadline, device.life().reached(Progress::CaughtUp)).await;
        }
        let verdict = match self {
            Self::Target(target) if target.has_regex() => {
                let (own, target) = (device.clone(), target.clone());
                // The job is the owner, so that its many devices take only one share of the threads.
                proxyhost_fair::compute(&job.jid, move || own.matches(&target)).await.ok().flatten()
            }
            Self::Target(target) => device.matches(target),
            Self::Plugin(matcher) if device.pillar().health().is_whole => {
                Some(asks_for(matcher, minion, job).await)
            }
            Self::Plugin(_) => None,
        };
        if verdict.is_none() {
            warn!(
                device = device.id(),
                jid = job.jid,
                "Not running a job, as its target cannot be judged here"
            );
        }
        verdict
    }
}

/// A matcher that fails matches nothing.
async fn asks_for(matcher: &str, minion: &Arc<Minion>, job: &Job) -> bool {
    let cx = Context::without_job(minion);
    match call_extension(&cx, &Kind::Matcher, matcher, Args::new(job.load.get("tgt"))).await {
        Ok(answer) => answer.is_truthy(),
        Err(why) => {
            error!(device = minion.id(), jid = job.jid, "{matcher} failed: {why}");
            false
        }
    }
}
