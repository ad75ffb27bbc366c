//! What `minion.kill` and `minion.restart` ask of the fleet.
//!
//! Each waits for running jobs, the one that asked among them, so its return goes out first.

use std::sync::Arc;
use std::time::Duration;

use tracing::info;

use crate::facts::Sources;
use crate::{Device, Fleet};

/// Even with no time for other jobs, the one that asked must be able to end.
const LEAST_GRACE: Duration = Duration::from_millis(200);

/// A request that the process exit.
#[derive(Clone, Debug)]
pub struct Exit {
    /// How long running jobs may go on.
    pub grace: Duration,
    pub successor: Option<Successor>,
}

/// A command to run once the process is gone.
#[derive(Clone, Debug)]
pub struct Successor {
    pub argv: Vec<String>,
    /// Whether it is this very host again, which may be trusted with the secrets that were typed.
    pub same: bool,
    /// Whether to run it outside the service's cgroup.
    pub scope: bool,
}

impl Fleet {
    /// The first request counts.
    pub fn ask_to_exit(&self, exit: Exit) {
        _ = self.exit.set(Exit { grace: exit.grace.max(LEAST_GRACE), ..exit });
    }

    /// Ends when a job has asked the process to exit.
    pub async fn exit_asked(&self) -> Exit {
        self.exit.wait().await.clone()
    }

    /// Takes a device out of the fleet, until its inventory or its control id's pillar is read again.
    pub fn end_device(self: &Arc<Self>, device: &Device, grace: Duration) {
        self.dismiss_within(grace.max(LEAST_GRACE), |other| other.id == device.id);
    }

    /// Shuts a device down and starts it afresh: sign-in, pillar, driver, grains and start events.
    pub fn restart_device(self: &Arc<Self>, device: &Arc<Device>, grace: Duration) {
        let (fleet, device) = (self.clone(), device.clone());
        self.jobs.spawn(async move {
            info!(device = device.id, "Restarting");
            device.retire(grace).await;
            // It stays listed meanwhile, so that a reload can still remove it or change its settings.
            let mut devices = fleet.devices.write();
            let listed = devices.get(&device.id).is_some_and(|listed| Arc::ptr_eq(listed, &device));
            if !listed || fleet.jobs.is_closed() {
                return;
            }
            let Sources { listed_proxy, listed_pillar, listed_grains, .. } = device.sources();
            let config = fleet.config_of(&device.role);
            let sources =
                Sources { config, listed_proxy, listed_pillar, listed_grains, ..Sources::default() };
            fleet.upstream.leave(&device.id);
            fleet.admit_into(&mut devices, device.id.clone(), device.role.clone(), sources);
        });
    }
}
