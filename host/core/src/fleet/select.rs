//! Finds the devices that a job is for. A target that may take long is matched off the runtime's threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use proxyhost_fair::compute;
use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_types::{Error, Kind, Result, Value};

use super::aim::Aim;
use super::members::Members;
use crate::job::{Job, Minion, Process};

/// Long matching is done in pieces of this length, and so can end with the host or with its caller.
const PIECE: Duration = Duration::from_millis(100);

pub struct Selection {
    pub aim: Arc<Aim>,
    /// Each with `Some(true)`, or with `None` if only [`Aim::hits`] can tell.
    pub devices: Vec<(Arc<Minion>, Option<bool>)>,
}

#[derive(Clone)]
pub(super) struct Selector {
    process: Arc<Process>,
    members: Arc<Members>,
}

/// A selection that is being made.
struct Search {
    job: Arc<Job>,
    untried: std::vec::IntoIter<Arc<Minion>>,
    found: Selection,
}

impl Selector {
    pub fn new(process: Arc<Process>, members: Arc<Members>) -> Self {
        Self { process, members }
    }

    /// `None` for a target that may take long for each device. Any other takes less than starting the job there,
    /// so it waits for no thread: it may be the one that kills the work on them.
    pub fn at_once(&self, job: &Arc<Job>) -> Option<Result<Selection>> {
        if Target::may_be_slow(job.load.get("tgt").unwrap_or(&Value::Nil), job.tgt_type()) {
            return None;
        }
        let aim = match self.aim(job) {
            Ok(aim) => aim,
            Err(error) => return Some(Err(error)),
        };
        let candidates = match self.named_by(&aim) {
            Some(named) => named,
            None if !reads_pillar(&aim) => self.members.all(),
            None => return None,
        };
        Some(Ok(Search::new(job.clone(), aim, candidates).go_on(Duration::MAX).found))
    }

    pub async fn on_a_thread(&self, job: &Arc<Job>) -> Result<Selection> {
        let (selector, own) = (self.clone(), job.clone());
        let begin = move || -> Result<Search> {
            let aim = selector.aim(&own)?;
            let candidates = selector.named_by(&aim).unwrap_or_else(|| selector.members.all());
            Ok(Search::new(own, aim, candidates).go_on(PIECE))
        };
        let mut search = compute(&job.jid, begin).await??;
        while search.untried.len() > 0 {
            if self.process.is_closing() {
                return Err(Error::cancelled("proxyhost is shutting down"));
            }
            search = compute(&job.jid, move || search.go_on(PIECE)).await?;
        }
        Ok(search.found)
    }

    /// Only a plugin from a file can replace one of Salt's matchers.
    fn aim(&self, job: &Job) -> Result<Aim> {
        let (catalog, module) = (self.process.catalog(), format!("{}_match", job.tgt_type()));
        let name = format!("{module}.match");
        if catalog.active().offers_function(&Kind::Matcher, &name) || catalog.is_bundled(&module) {
            return Ok(Aim::Plugin(name));
        }
        Ok(Aim::Target(Arc::new(job.target(&opt::NODEGROUPS.get(self.process.opts()))?)))
    }

    fn named_by(&self, aim: &Aim) -> Option<Vec<Arc<Minion>>> {
        let Aim::Target(target) = aim else { return None };
        self.members.named_by(target)
    }
}

/// One device's pillar may be large, and a target may have to go through all of it.
fn reads_pillar(aim: &Aim) -> bool {
    matches!(aim, Aim::Target(target) if target.reads_pillar())
}

impl Search {
    fn new(job: Arc<Job>, aim: Aim, candidates: Vec<Arc<Minion>>) -> Self {
        let found = Selection { aim: Arc::new(aim), devices: Vec::new() };
        Self { job, untried: candidates.into_iter(), found }
    }

    fn go_on(mut self, time: Duration) -> Self {
        let began = Instant::now();
        while began.elapsed() < time
            && let Some(minion) = self.untried.next()
        {
            let verdict = self.found.aim.verdict(minion.device(), &self.job);
            if verdict != Some(false) {
                self.found.devices.push((minion, verdict));
            }
        }
        self
    }
}
