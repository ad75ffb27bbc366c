//! Hands a job to the devices that it matches.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_options as opt;
use proxyhost_types::{Kind, Result};
use tracing::warn;

use super::aim::Aim;
use super::members::Members;
use crate::job::{Job, Minion, Process, SETTLE_TIME, attend, copy_for_plugins, overloaded, pass_on};
use crate::upstream::Reply;

const REMEMBERED_JOBS: usize = 1000;

pub struct Dispatcher {
    process: Arc<Process>,
    members: Arc<Members>,
    /// Digests of the latest publications, to drop one that comes twice.
    recent: Mutex<VecDeque<u64>>,
}

impl Dispatcher {
    pub(super) fn new(process: Arc<Process>, members: Arc<Members>) -> Self {
        Self { process, members, recent: Mutex::default() }
    }

    /// Starts a job from a master on each device that it matches. By the time this returns, `find_job` sees it.
    pub fn publish(&self, job: Job, reply: Arc<dyn Reply>) {
        if (self.process.is_closing() && !job.is_urgent()) || self.is_repeat(&job) {
            return;
        }
        let aim = match self.aim(&job) {
            Ok(aim) => Arc::new(aim),
            Err(error) => return warn!(jid = job.jid, "Ignoring a job whose target is wrong: {error}"),
        };
        let job = Arc::new(job);
        for minion in self.candidates(&aim) {
            let verdict = aim.verdict(minion.device(), &job);
            if verdict == Some(false) || !reply.serves(minion.id()) {
                continue;
            }
            let registered = minion.running().register(&job);
            let (job, reply, aim) = (job.clone(), reply.clone(), aim.clone());
            self.process.tasks().spawn(async move {
                if verdict.is_none() && Box::pin(aim.hits(&minion, &job, SETTLE_TIME)).await != Some(true) {
                    return;
                }
                let ret = match &registered {
                    Some(registered) => attend(&minion, registered).await,
                    None => Some(overloaded(minion.device(), &job)),
                };
                // As in Salt, a job that was killed returns nothing.
                if let Some(ret) = ret {
                    let copy = copy_for_plugins(&minion, &job, &ret);
                    if minion.device().facts().returns_to_master() {
                        reply.send(minion.id(), &job, ret).await;
                    }
                    if let Some((load, returners)) = copy {
                        Box::pin(pass_on(&minion, &job, load, &returners)).await;
                    }
                }
            });
        }
    }

    /// Only a plugin from a file can replace one of Salt's matchers.
    pub fn aim(&self, job: &Job) -> Result<Aim> {
        let (catalog, module) = (self.process.catalog(), format!("{}_match", job.tgt_type()));
        let name = format!("{module}.match");
        if catalog.active().offers_function(&Kind::Matcher, &name) || catalog.is_bundled(&module) {
            return Ok(Aim::Plugin(name));
        }
        job.target(&opt::NODEGROUPS.get(self.process.opts())).map(Aim::Target)
    }

    /// The devices that are worth asking about.
    pub fn candidates(&self, aim: &Aim) -> Vec<Arc<Minion>> {
        if let Aim::Target(target) = aim
            && let Some(ids) = target.ids()
        {
            return self.members.among(ids);
        }
        self.members.all()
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
