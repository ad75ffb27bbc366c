//! Commits and reverts on a device that keeps its own commits, and so needs no snapshot of ours.

use proxyhost_sdk::prelude::*;

use super::journal::{self, Task};
use super::record::Record;
use super::{Engine, Outcome};
use crate::link::is_lost;
use crate::os::{Change, Staged};

impl Engine<'_> {
    /// Such a device can undo only its last commit, so none may follow one that the host is to revert.
    pub(super) fn check_no_revert_waits(&self) -> Result<()> {
        match Task::Revert.pending()?.first() {
            Some(id) => Err(Error::execution(format!(
                "Nothing was changed: an earlier commit is waiting to be confirmed (#{id})"
            ))),
            None => Ok(()),
        }
    }

    /// `timer` is the device's own. Without one, the host reverts the commit after `revert`.
    pub(super) fn commit_into_history(
        &mut self,
        change: &mut Change,
        staged: &Staged,
        revert: Option<Duration>,
        timer: Option<Duration>,
    ) -> Result<Outcome> {
        let (name, reverts_in) = (Task::Revert.name(change.id), timer.or(revert));
        let record = Record { id: change.id.to_owned(), is_timed: timer.is_some(), ..Record::default() };
        let due = reverts_in.filter(|_| timer.is_none() || self.os.timer_holds_lock());
        // It is saved first, since the commit may cut this job off.
        if let Some(delay) = due {
            journal::schedule(&name, delay, record.to_map())
                .map_err(|error| error.context("Nothing was changed"))?;
        }
        let committed = self.os.commit(change, staged, timer);
        let is_not_made = match &committed {
            Ok(committed) => committed.diff.is_empty(),
            Err(error) => error.code == Code::Execution,
        };
        if due.is_some() && is_not_made {
            journal::cancel(&name)?;
        }
        let diff = committed?.diff;
        if is_not_made {
            return Ok(Outcome { is_already_so: true, notes: self.remarks(), ..Outcome::default() });
        }
        // The time counts from the end of the commit.
        if let Some(delay) = due {
            journal::schedule(&name, delay, record.to_map())?;
        }
        Ok(Outcome { diff, notes: self.remarks(), reverts_in, ..Outcome::default() })
    }

    pub(super) fn roll_back_history(&mut self) -> Result<Vec<String>> {
        self.os.restore("")?;
        for id in Task::Revert.pending()? {
            journal::cancel(&Task::Revert.name(&id))?;
        }
        Ok(self.os.remarks())
    }

    /// It waits for a device that is away. Any other outcome is final.
    pub(super) fn revert_from_history(&mut self, id: &str) -> Result<String> {
        let name = Task::Revert.name(id);
        if journal::read(&name)?.is_none() {
            return Ok(String::new());
        }
        let outcome = self.os.restore(id);
        if !outcome.as_ref().is_err_and(is_lost) {
            journal::cancel(&name)?;
        }
        outcome.map(|()| format!("Commit #{id} was reverted."))
    }
}
