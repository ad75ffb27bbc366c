//! Knows the owners that have lately computed for more than a tenth of the time. Their work starts at the low priority.
//!
//! Otherwise a job of many steps would have the usual priority at the start of each, and would use up a thread for
//! each long one.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use crate::watch;

/// Each piece of work is paid off by this many times its CPU time going by.
const PRICE: u32 = 10;
const LARGEST_DEBT: Duration = Duration::from_secs(1);
/// Less than this is not worth noting.
const LEAST_CPU: Duration = Duration::from_micros(500);

static DEBTS: LazyLock<RwLock<Debts>> = LazyLock::new(RwLock::default);

/// Whether the owner's work starts at the low priority for now.
pub fn is_heavy(owner: &str) -> bool {
    // The writer may have a low priority, so nobody waits for it. A wrong "no" costs 4 ms at the usual one.
    DEBTS.try_read().is_some_and(|debts| debts.is_heavy(owner, Instant::now()))
}

/// Hears how much CPU a piece of work took. Work with an empty owner is done for everyone, and nobody owes it.
pub(crate) fn note(owner: String, cpu: Duration) {
    if cpu >= LEAST_CPU && !owner.is_empty() && watch::lowers() {
        DEBTS.write().add(owner, cpu, Instant::now());
    }
}

/// When each owner will have paid off its work.
#[derive(Default)]
struct Debts(HashMap<String, Instant>);

impl Debts {
    fn is_heavy(&self, owner: &str, now: Instant) -> bool {
        self.0.get(owner).is_some_and(|paid| *paid > now + watch::SHORT * PRICE)
    }

    fn add(&mut self, owner: String, cpu: Duration, now: Instant) {
        self.0.retain(|_, paid| *paid > now);
        let paid = self.0.entry(owner).or_insert(now);
        *paid = (*paid + cpu * PRICE).min(now + LARGEST_DEBT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_heavy_while_it_computes_for_more_than_a_tenth_of_the_time() {
        let (mut debts, start, ms) = (Debts::default(), Instant::now(), Duration::from_millis(1));
        for step in 0..100 {
            debts.add("busy".into(), 3 * ms, start + step * 20 * ms);
            debts.add("calm".into(), ms, start + step * 20 * ms);
        }
        let end = start + 2000 * ms;
        assert!(debts.is_heavy("busy", end) && !debts.is_heavy("calm", end));

        debts.add("once".into(), 3_600_000 * ms, end);
        assert!(debts.is_heavy("once", end));
        let later = end + LARGEST_DEBT;
        assert!(!debts.is_heavy("busy", later) && !debts.is_heavy("once", later));
        debts.add("calm".into(), ms, later);
        assert_eq!(debts.0.len(), 1);
    }
}
