//! Which driver a device has, and what others may know of it. Its instance belongs to the device's task.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use crate::catalog::Loaded;

#[derive(Default)]
pub(crate) struct DriverSlot {
    plugin: ArcSwapOption<Loaded>,
    /// Jobs that use the driver share this; an upgrade takes it alone.
    version: Arc<RwLock<()>>,
    has_alive: AtomicBool,
    /// As the schedule has it.
    keepalive: Mutex<Option<Duration>>,
}

impl DriverSlot {
    pub fn plugin(&self) -> Option<Arc<Loaded>> {
        self.plugin.load_full()
    }

    pub fn set_plugin(&self, plugin: Option<Arc<Loaded>>) {
        self.plugin.store(plugin);
    }

    /// The version stays until the result is dropped.
    pub async fn pin(&self) -> OwnedRwLockReadGuard<()> {
        self.version.clone().read_owned().await
    }

    /// Waits until no job has the version pinned. New pins wait behind it.
    pub fn drain(&self) -> impl Future<Output = OwnedRwLockWriteGuard<()>> + Send + use<> {
        self.version.clone().write_owned()
    }

    /// `None` if a job or an upgrade is at work on the driver.
    pub fn try_drain(&self) -> Option<OwnedRwLockWriteGuard<()>> {
        self.version.clone().try_write_owned().ok()
    }

    pub fn has_alive(&self) -> bool {
        self.has_alive.load(Ordering::Relaxed)
    }

    /// Whether that is a change.
    pub fn set_has_alive(&self, has_alive: bool) -> bool {
        self.has_alive.swap(has_alive, Ordering::Relaxed) != has_alive
    }

    pub fn keepalive(&self) -> Option<Duration> {
        *self.keepalive.lock()
    }

    /// Whether that is a change.
    pub(super) fn set_keepalive(&self, interval: Option<Duration>) -> bool {
        std::mem::replace(&mut *self.keepalive.lock(), interval) != interval
    }
}
