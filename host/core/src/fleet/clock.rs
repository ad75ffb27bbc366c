//! The tasks that keep time for all devices, until the fleet closes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::members::Members;
use crate::deferred::Watcher;
use crate::job::Process;

/// Has each agenda start what is due.
pub(super) async fn keep_time(process: Arc<Process>, members: Arc<Members>) {
    let mut last = (Timestamp::now(), Instant::now());
    while !process.is_closing() {
        let (wall, steady) = std::mem::replace(&mut last, (Timestamp::now(), Instant::now()));
        let set_back = (last.1 - steady).as_secs_f64() - last.0.duration_since(wall).as_secs_f64();
        if set_back > 1.0 {
            for minion in members.all() {
                minion.agenda().shift_intervals(Duration::from_secs_f64(set_back));
            }
        }
        let Some(due) = process.timer().next().await else { continue };
        if let Some(agenda) = due.upgrade() {
            agenda.tick();
        }
        tokio::task::coop::consume_budget().await;
    }
}

/// Picks up the deferred calls that other ids and processes save.
pub(super) async fn watch_calls(process: Arc<Process>, members: Arc<Members>) {
    let mut watcher = Watcher::default();
    while !process.is_closing() {
        let records = || members.all().iter().map(|minion| minion.records().clone()).collect();
        watcher.round(process.archive(), records).await;
    }
}
