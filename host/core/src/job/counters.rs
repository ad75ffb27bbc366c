//! Totals since the start, for metrics.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
pub struct Counters {
    pub jobs: Counter,
    pub job_failures: Counter,
    pub job_microseconds: Counter,
    pub logins: Counter,
    pub login_failures: Counter,
    pub instances_replaced: Counter,
    pub instances_rested: Counter,
    pub pillar_fetches: Counter,
}
