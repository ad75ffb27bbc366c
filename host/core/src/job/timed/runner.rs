//! A minion as its agenda sees it.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::Map;
use tokio_util::sync::DropGuard;

use super::{beacon, engine, scheduled};
use crate::agenda::{NewEngine, Runner};
use crate::job::minion::Minion;

impl Runner for Minion {
    fn start_job(self: Arc<Self>, name: &str, entry: Map, running: Arc<()>) {
        scheduled::start(self, name, entry, running);
    }

    fn start_beacon(self: Arc<Self>, name: &str, entry: Map, running: Arc<()>) {
        beacon::start(&self, name, entry, running);
    }

    fn start_engine(self: Arc<Self>, engine: NewEngine) -> DropGuard {
        engine::start(&self, engine)
    }

    fn master_checks(&self) -> Map {
        self.process().upstream().own_schedule()
    }

    fn set_check_interval(&self, name: &str, interval: Option<Duration>) {
        self.process().upstream().set_own_interval(name, interval);
    }

    fn is_running_states(&self) -> bool {
        self.running()
            .jobs()
            .iter()
            .any(|job| job.fun().as_str().is_some_and(|fun| fun.starts_with("state.")))
    }

    fn is_closing(&self) -> bool {
        self.process().is_closing()
    }

    fn fleet_size(&self) -> usize {
        self.process().owner().map_or(0, |owner| owner.size())
    }
}
