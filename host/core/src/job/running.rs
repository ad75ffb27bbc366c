//! The jobs that one device is running, or that wait for their turn there.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_options as opt;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::load::Job;
use crate::device::Device;

/// The most jobs that one device holds, running or waiting.
pub(crate) const MAX_JOBS: usize = 1000;

#[derive(Default)]
pub(crate) struct Running {
    jobs: Mutex<Vec<(Arc<Job>, CancellationToken)>>,
    ended: Notify,
}

impl Running {
    pub fn jobs(&self) -> Vec<Arc<Job>> {
        self.jobs.lock().iter().map(|(job, _)| job.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.jobs.lock().len()
    }

    /// Makes a job visible to `find_job` until the result is dropped. `None` if the device has too many.
    pub fn register(self: &Arc<Self>, job: &Arc<Job>) -> Option<Registered> {
        let mut jobs = self.jobs.lock();
        // There is always room for the job that would kill the others.
        if jobs.len() >= MAX_JOBS * if job.is_urgent() { 2 } else { 1 } {
            return None;
        }
        let cancel = CancellationToken::new();
        jobs.push((job.clone(), cancel.clone()));
        Some(Registered { among: self.clone(), job: job.clone(), cancel })
    }

    /// Ends a job. False if it is not running.
    pub fn kill(&self, jid: &str) -> bool {
        let jobs = self.jobs.lock();
        jobs.iter().filter(|(job, _)| job.jid == jid).inspect(|(_, cancel)| cancel.cancel()).count() > 0
    }

    /// Ends when no job is left, or after `patience`.
    pub async fn drain(&self, patience: Duration) {
        let idle = async {
            while self.count() > 0 {
                sleep(Duration::from_millis(100)).await;
            }
        };
        _ = timeout(patience, idle).await;
    }
}

pub(crate) struct Registered {
    among: Arc<Running>,
    pub job: Arc<Job>,
    pub cancel: CancellationToken,
}

impl Registered {
    /// Waits until fewer than `process_count_max` jobs are ahead of this one.
    pub async fn turn(&self, device: &Device) {
        while takes_turns(&self.job) {
            let ended = self.among.ended.notified();
            if self.is_within_limit(device) {
                return;
            }
            ended.await;
        }
    }

    fn is_within_limit(&self, device: &Device) -> bool {
        let Ok(limit @ 1..) = usize::try_from(opt::PROCESS_COUNT_MAX.get(&device.facts().opts)) else {
            return true;
        };
        let jobs = self.among.jobs.lock();
        let mut first = jobs.iter().filter(|(job, _)| takes_turns(job)).take(limit);
        first.any(|(job, _)| Arc::ptr_eq(job, &self.job))
    }
}

/// As in Salt, the schedule does not wait. Nor may an undo that is due, or the job that would kill the others.
fn takes_turns(job: &Job) -> bool {
    !job.is_urgent() && !job.is_scheduled() && job.firing().is_none()
}

impl Drop for Registered {
    fn drop(&mut self) {
        self.among.jobs.lock().retain(|(job, _)| !Arc::ptr_eq(job, &self.job));
        self.among.ended.notify_waiters();
    }
}
