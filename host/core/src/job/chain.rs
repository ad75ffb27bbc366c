//! Where a call stands in its job.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use proxyhost_types::{Error, Map, Result, Value};
use tokio::sync::{Mutex, OwnedRwLockReadGuard};

use super::load::Job;
use crate::deferred::Turn;
use crate::device::DriverSlot;
use crate::policy::Sandbox;

/// The calls that led to this one.
#[derive(Clone, Default)]
pub(crate) struct Chain {
    /// Outermost first.
    pub names: Vec<String>,
    /// Whether one of them is occupying the driver.
    pub in_driver: bool,
    /// What that call holds, if a job asked for it.
    pub turn: Option<Turn>,
    /// The innermost guest among them.
    pub sandbox: Option<Arc<Sandbox>>,
    /// The file that one of them was asked to write.
    pub output: Option<String>,
    /// The arguments of that guest's function, if it may read the files among them and no guest has chosen them.
    pub arguments: Option<Map>,
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| holds(item, text)),
        Value::Map(map) => map.values().any(|item| holds(item, text)),
        other => other.as_str() == Some(text),
    }
}

impl Chain {
    /// Whether a text is among [`Self::arguments`], at any depth.
    pub fn was_given(&self, text: &str) -> bool {
        self.arguments.iter().flat_map(Map::values).any(|argument| holds(argument, text))
    }

    /// Fails if the driver is among the callers, since it would wait for itself.
    pub fn check_driver_is_free(&self) -> Result<()> {
        if self.in_driver {
            let calls = self.names.join(" -> ");
            return Err(Error::reentrant(format!(
                "call cycle: the driver is busy with this very call ({calls})"
            )));
        }
        Ok(())
    }
}

/// What all the calls of one job share.
pub(crate) struct Run {
    job: Option<Arc<Job>>,
    retcode: AtomicI32,
    /// Held from the job's first use of the driver, so that an upgrade waits for the whole job.
    pin: Mutex<Option<OwnedRwLockReadGuard<()>>>,
    /// The run that this one is a branch of, which holds the pin for both.
    trunk: Option<Arc<Run>>,
}

impl Run {
    pub fn new(job: Option<Arc<Job>>) -> Self {
        Self { job, retcode: AtomicI32::new(0), pin: Mutex::new(None), trunk: None }
    }

    /// A part of the same job that goes on beside the rest, and so needs a return code of its own.
    pub fn branch(self: &Arc<Self>) -> Self {
        Self { trunk: Some(self.trunk.as_ref().unwrap_or(self).clone()), ..Self::new(self.job.clone()) }
    }

    fn shared_pin(&self) -> &Mutex<Option<OwnedRwLockReadGuard<()>>> {
        &self.trunk.as_deref().unwrap_or(self).pin
    }

    pub fn job(&self) -> Option<&Arc<Job>> {
        self.job.as_ref()
    }

    pub fn retcode(&self) -> i32 {
        self.retcode.load(Ordering::Relaxed)
    }

    pub fn set_retcode(&self, code: i32) {
        self.retcode.store(code, Ordering::Relaxed);
    }

    /// True if the pin is new, in which case an upgrade may just have ended.
    pub async fn pin(&self, driver: &DriverSlot, chain: &Chain) -> bool {
        let mut pin = self.shared_pin().lock().await;
        let new = pin.is_none() && !chain.in_driver;
        if new {
            *pin = Some(driver.pin().await);
        }
        new
    }

    pub async fn unpin(&self) {
        self.shared_pin().lock().await.take();
    }
}
