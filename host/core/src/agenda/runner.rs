//! What an agenda asks of whoever runs its entries.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::Map;
use tokio_util::sync::DropGuard;

use super::engines::NewEngine;

/// Starts what is due. The agenda is locked meanwhile, so no method may wait or turn to the agenda itself.
///
/// `running` is held for as long as a run counts as running.
pub(crate) trait Runner: Send + Sync {
    fn start_job(self: Arc<Self>, name: &str, entry: Map, running: Arc<()>);

    fn start_beacon(self: Arc<Self>, name: &str, entry: Map, running: Arc<()>);

    fn start_engine(self: Arc<Self>, engine: NewEngine) -> DropGuard;

    /// Salt's own entries for the checks on the master, by name. They keep their own time.
    fn master_checks(&self) -> Map;

    /// How often one of those checks is to run; `None` stops it.
    fn set_check_interval(&self, name: &str, interval: Option<Duration>);

    fn is_running_states(&self) -> bool;

    fn is_closing(&self) -> bool;

    /// This one is asked before the agenda is locked.
    fn fleet_size(&self) -> usize;
}
