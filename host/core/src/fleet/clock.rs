//! The tasks that keep time for all devices, until the fleet closes.

use std::sync::Arc;

use super::members::Members;
use crate::agenda::Clock;
use crate::deferred::Watcher;
use crate::job::Process;

/// Has each agenda start what is due.
pub(super) async fn keep_time(process: Arc<Process>, members: Arc<Members>) {
    let mut clock = Clock::default();
    while !process.is_closing() {
        if let Some(step) = clock.step() {
            tracing::info!("The machine's clock has jumped by {} s", step.as_secs());
            for minion in members.all() {
                minion.agenda().follow_clock();
                tokio::task::coop::consume_budget().await;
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
