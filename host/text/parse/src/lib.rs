//! Turns what devices say into data: regular expressions, TextFSM, diffs and XML.
//!
//! This crate knows nothing of plugins or connections. Its functions block, within a [`Budget`].

mod cache;
pub mod regex;
#[cfg(test)]
mod tests;
pub mod textfsm;
pub mod xml;

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use proxyhost_types::{Error, Result};

/// What each value of a result counts for, beside its text.
const VALUE_BYTES: usize = 8;

/// The processor time that one piece of work may take on this thread, and the size of its result.
pub struct Budget {
    /// Reading the processor time costs a system call, and it cannot have run out before this.
    deadline: Cell<Instant>,
    cpu_deadline: Duration,
    limit: usize,
    used: usize,
    is_over_limit: bool,
}

impl Budget {
    pub fn new(time: Duration, bytes: usize) -> Self {
        Self {
            deadline: Cell::new(Instant::now() + time),
            cpu_deadline: cpu_time() + time,
            limit: bytes,
            used: 0,
            is_over_limit: false,
        }
    }

    /// Whether the work was stopped because its result grew too large.
    pub fn is_over_limit(&self) -> bool {
        self.is_over_limit
    }

    fn check_time(&self) -> Result<()> {
        if Instant::now() > self.deadline.get() {
            let left = self.cpu_deadline.saturating_sub(cpu_time());
            if left.is_zero() {
                return Err(Error::execution("parsing took too long"));
            }
            self.deadline.set(Instant::now() + left);
        }
        Ok(())
    }

    /// Counts one value of this many bytes.
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.used = self.used.saturating_add(bytes + VALUE_BYTES);
        self.check_size(self.used)
    }

    fn check_size(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.limit {
            self.is_over_limit = true;
            let limit = self.limit;
            return Err(Error::execution(format!("the result is larger than the limit of {limit} bytes")));
        }
        Ok(())
    }
}

fn cpu_time() -> Duration {
    ThreadTime::try_now().map_or(Duration::ZERO, |time| time.as_duration())
}

/// The hunks of a unified diff, without file names. Out of time, it is still true but no longer the shortest.
pub fn diff(old: &str, new: &str, context: usize, budget: &mut Budget) -> Result<String> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    budget.spend((old.len() + new.len()) * VALUE_BYTES)?;
    let changes = similar::TextDiff::configure().deadline(budget.deadline.get()).diff_slices(&old, &new);
    let context = context.min(old.len() + new.len());
    Ok(changes.unified_diff().context_radius(context).missing_newline_hint(false).to_string())
}
