//! The commits that wait to be confirmed, for callers who have no id.

use proxyhost_sdk::prelude::*;

use super::Engine;
use super::journal::Task;
use crate::os::Timer;

impl Engine<'_> {
    /// The ids of our own, oldest first.
    pub fn unconfirmed(&mut self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for id in Task::Revert.pending()? {
            let is_timed = self.record(&Task::Revert.name(&id))?.is_some_and(|record| record.is_timed);
            if !is_timed || self.is_timer_for(&id, true)? {
                ids.push(id);
            }
        }
        if let Some(Timer::Ours(id)) = self.os.running_timer()?
            && !ids.contains(&id)
        {
            ids.push(id);
        }
        Ok(ids)
    }

    /// Whether there is one, be it someone else's.
    pub fn has_unconfirmed(&mut self) -> Result<bool> {
        Ok(self.os.running_timer()?.is_some() || !self.unconfirmed()?.is_empty())
    }
}
