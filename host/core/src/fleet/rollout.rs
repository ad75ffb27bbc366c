//! Moves devices to a new version of their driver: one first, then in batches, and all back if it fails.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::join_all;
use proxyhost_options as opt;
use tokio::time::timeout;
use tracing::{info, warn};

use super::members::Members;
use crate::catalog::{Active, Loaded, Users};
use crate::job::{Minion, Process, Swap};

/// Devices that are down say nothing about a version; after this many, the batches start anyway.
const MOST_CANARIES: usize = 3;
const BATCHES: usize = 10;

/// The devices, as the users of plugins.
pub(super) struct Rollout {
    process: Arc<Process>,
    members: Arc<Members>,
}

impl Rollout {
    pub fn new(process: Arc<Process>, members: Arc<Members>) -> Self {
        Self { process, members }
    }

    /// Lets the device's jobs finish first. New ones that need the driver wait their turn behind the swap.
    async fn swap(&self, minion: &Minion, plugin: &Arc<Loaded>) -> Swap {
        let patience = opt::PLUGIN_DRAIN_TIMEOUT.get(self.process.opts());
        let Ok(_drained) = timeout(patience, minion.device().driver().drain()).await else {
            warn!(
                device = minion.id(),
                "Still busy after {patience:?}; it changes driver once its jobs have ended"
            );
            return Swap::Untested;
        };
        minion.mailbox().swap(plugin.clone()).await
    }
}

#[async_trait]
impl Users for Rollout {
    async fn roll_out(&self, proposed: &Active, new: &Arc<Loaded>) {
        let catalog = self.process.catalog();
        let mut waiting = Vec::new();
        for minion in
            self.members.all().into_iter().filter(|minion| minion.device().life().state().is_usable())
        {
            let wanted = catalog.driver_in(proposed, minion.device().facts().proxytype()).await;
            if wanted.is_ok_and(|wanted| Arc::ptr_eq(&wanted, new))
                && let Some(old) = minion.device().driver().plugin()
            {
                waiting.push((minion, old));
            }
        }
        if waiting.is_empty() {
            return;
        }
        catalog.set_rolling(true);
        info!(
            "Upgrading {} devices to {}, version {}",
            waiting.len(),
            new.place,
            new.code.manifest().version
        );
        // The least busy make the quickest canaries.
        waiting.sort_by_cached_key(|(minion, _)| minion.job_count());
        let batch_size = waiting.len().div_ceil(BATCHES);
        let (mut rest, mut swapped, mut rounds) = (waiting.as_slice(), Vec::new(), 0);
        while !rest.is_empty() && !self.process.is_closing() {
            let size =
                if swapped.is_empty() && rounds < MOST_CANARIES { 1 } else { batch_size.min(rest.len()) };
            let batch = rest.split_off(..size).unwrap_or_default();
            rounds += 1;
            let outcomes = join_all(batch.iter().map(|(minion, _)| self.swap(minion, new))).await;
            let mut blame = None;
            for (entry, outcome) in batch.iter().zip(outcomes) {
                match outcome {
                    Swap::Done => swapped.push(entry),
                    Swap::Blamed(why) => blame = Some(format!("it failed on {}: {why}", entry.0.id())),
                    Swap::Untested => {}
                }
            }
            if let Some(why) = blame {
                catalog.reject(new, why);
                for batch in swapped.chunks(batch_size) {
                    join_all(batch.iter().map(|(minion, old)| self.swap(minion, old))).await;
                }
                return;
            }
        }
    }

    fn plugins_changed(&self) {
        for minion in self.members.all() {
            // A device that has no settings yet would take this as a reason to ask for pillar again.
            if !minion.device().facts().proxy.is_empty() {
                minion.device().changed().notify_one();
            }
        }
    }

    fn is_closing(&self) -> bool {
        self.process.is_closing()
    }
}
