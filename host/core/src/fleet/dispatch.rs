//! Hands a job to the devices that it matches.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::Result;
use tracing::warn;

use super::members::Members;
use super::order::Order;
use super::select::{Selection, Selector};
use crate::job::{Job, Process, SETTLE_TIME, attend, copy_for_plugins, overloaded, pass_on};
use crate::upstream::Reply;

const REMEMBERED_JOBS: usize = 1000;

pub struct Dispatcher {
    process: Arc<Process>,
    selector: Selector,
    order: Order,
    /// Digests of the latest publications, to drop one that comes twice.
    recent: Mutex<VecDeque<u64>>,
}

impl Dispatcher {
    pub(super) fn new(process: Arc<Process>, members: Arc<Members>) -> Self {
        Self {
            selector: Selector::new(process.clone(), members),
            order: Order::default(),
            process,
            recent: Mutex::default(),
        }
    }

    /// Starts a job from a master on each device that it matches.
    ///
    /// By the time this returns `find_job` sees it, unless its target takes long to match.
    pub fn publish(self: &Arc<Self>, job: Job, reply: Arc<dyn Reply>) {
        if (self.process.is_closing() && !job.is_urgent()) || self.is_repeat(&job) {
            return;
        }
        let job = Arc::new(job);
        let turn = self.order.join();
        let selection = self.selector.at_once(&job);
        if turn.is_first()
            && let Some(selection) = selection
        {
            return self.start(&job, selection, &reply);
        }
        let dispatcher = self.clone();
        self.process.tasks().spawn(async move {
            let matching = async {
                match selection {
                    Some(selection) => selection,
                    None => dispatcher.selector.on_a_thread(&job).await,
                }
            };
            turn.take(matching, |selection| dispatcher.start(&job, selection, &reply)).await;
        });
    }

    /// The devices that a job is for, or may be.
    pub async fn select(&self, job: &Arc<Job>) -> Result<Selection> {
        match self.selector.at_once(job) {
            Some(selection) => selection,
            None => self.selector.on_a_thread(job).await,
        }
    }

    fn start(&self, job: &Arc<Job>, selection: Result<Selection>, reply: &Arc<dyn Reply>) {
        let Selection { aim, devices } = match selection {
            Ok(selection) => selection,
            Err(error) => return warn!(jid = job.jid, "Ignoring a job whose target is wrong: {error}"),
        };
        for (minion, verdict) in devices {
            if !reply.serves(minion.id()) {
                continue;
            }
            let registered = minion.running().register(job);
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
