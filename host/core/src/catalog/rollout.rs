//! Moves devices to a new version of their driver: one first, then in batches, and all back if it fails.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::join_all;
use proxyhost_options as opt;
use tokio::sync::oneshot;
use tracing::{info, warn};

use super::{Active, Loaded};
use crate::driver::{Order, Swap};
use crate::{Device, Fleet};

/// Devices that are down say nothing about a version; after this many, the batches start anyway.
const MOST_CANARIES: usize = 3;
const BATCHES: usize = 10;

impl Fleet {
    /// Until the caller commits the outcome, no device changes version by itself.
    pub(super) async fn roll_out(&self, proposed: &Active, new: &Arc<Loaded>) {
        let mut waiting = Vec::new();
        for device in self.devices().into_iter().filter(|device| device.status().state.is_usable()) {
            let wanted = self.catalog.driver_in(proposed, device.facts().proxytype()).await;
            if let Some(old) =
                device.plugin().filter(|_| wanted.is_ok_and(|wanted| Arc::ptr_eq(&wanted, new)))
            {
                waiting.push((device, old));
            }
        }
        if waiting.is_empty() {
            return;
        }
        self.catalog.rolling.store(true, Ordering::SeqCst);
        info!(
            "Upgrading {} devices to {}, version {}",
            waiting.len(),
            new.place,
            new.code.manifest().version
        );
        // The least busy make the quickest canaries.
        waiting.sort_by_cached_key(|(device, _)| device.job_count());
        let batch_size = waiting.len().div_ceil(BATCHES);
        let (mut rest, mut swapped, mut rounds) = (waiting.as_slice(), Vec::new(), 0);
        while !rest.is_empty() && !self.jobs.is_closed() {
            let size =
                if swapped.is_empty() && rounds < MOST_CANARIES { 1 } else { batch_size.min(rest.len()) };
            let batch = rest.split_off(..size).unwrap_or_default();
            rounds += 1;
            let outcomes = join_all(batch.iter().map(|(device, _)| self.swap(device, new))).await;
            let mut blame = None;
            for (entry, outcome) in batch.iter().zip(outcomes) {
                match outcome {
                    Swap::Done => swapped.push(entry),
                    Swap::Blamed(why) => blame = Some(format!("it failed on {}: {why}", entry.0.id)),
                    Swap::Untested => {}
                }
            }
            if let Some(why) = blame {
                self.catalog.reject(new, why);
                for batch in swapped.chunks(batch_size) {
                    join_all(batch.iter().map(|(device, old)| self.swap(device, old))).await;
                }
                return;
            }
        }
    }

    /// Lets the device's jobs finish first. New ones that need the driver wait their turn behind the swap.
    async fn swap(&self, device: &Device, plugin: &Arc<Loaded>) -> Swap {
        let patience = opt::PLUGIN_DRAIN_TIMEOUT.get(&self.opts);
        let Ok(_drained) = tokio::time::timeout(patience, device.version_lock.write()).await else {
            warn!(
                device = device.id,
                "Still busy after {patience:?}; it changes driver once its jobs have ended"
            );
            return Swap::Untested;
        };
        let (reply, outcome) = oneshot::channel();
        _ = device.mailbox.send(Box::new(Order::Swap { plugin: plugin.clone(), reply })).await;
        outcome.await.unwrap_or(Swap::Untested)
    }
}
