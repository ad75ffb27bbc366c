//! Takes one commit back: after a failure, at the end of its timer, or for `net.rollback`.

use netconfig::{Goal, Timing, Tree, blame, converge, revert};
use proxyhost_sdk::prelude::*;

use super::journal::{self, LAST, Task};
use super::record::{Extent, Record};
use super::{Engine, irreversible_note, listing, script_of};
use crate::link::is_lost;

/// How an undo ended.
#[derive(Default)]
pub struct Report {
    /// The diff that is still to be made.
    left: String,
    /// The lines that stay for the sake of someone else's.
    kept: Vec<String>,
    irreversible: Vec<String>,
    /// How the config differs from the one before the commit, beyond those.
    others: Vec<String>,
}

impl Report {
    fn is_complete(&self) -> bool {
        self.left.is_empty() && self.kept.is_empty() && self.irreversible.is_empty()
    }

    /// `success` is what to say if the config is just as it was.
    pub(super) fn words(&self, success: &str) -> String {
        let mut parts = Vec::new();
        parts.extend(listing("These lines stay, since someone else's need them:", &self.kept));
        parts.extend(irreversible_note(&self.irreversible));
        if !self.left.is_empty() {
            parts.push(format!("The config could not be fully restored. Still to do:\n{}", self.left));
        } else if self.kept.is_empty() {
            let others = "These differences are not known to come from it, and were left:";
            match listing(others, &self.others) {
                Some(others) => parts.push(format!("The change is undone. {others}")),
                None if parts.is_empty() => parts.push(success.to_owned()),
                None => parts.push("All else is as it was.".to_owned()),
            }
        }
        parts.join("\n")
    }
}

impl Engine<'_> {
    /// Undoes the last commit, and gives any notes.
    pub fn rollback(&mut self) -> Result<Vec<String>> {
        journal::lock()?;
        if self.os.keeps_history() {
            return self.roll_back_history();
        }
        // That is the last commit, and so the one that was meant.
        let cut_off = self.finish_cut_off()?;
        if !cut_off.is_empty() {
            return Ok(cut_off);
        }
        let mut record =
            self.record(LAST)?.ok_or_else(|| Error::execution("There is no commit to roll back"))?;
        record.is_saved = true;
        let now = self.os.read()?;
        let mut report = self.undo(&mut record, now, Timing::Later)?;
        report.others.clear();
        self.conclude_undo(&record, &report, "").map(|note| note.lines().map(str::to_owned).collect())
    }

    /// Reverts a commit whose time is up, and before it any later one that is also unconfirmed, since that may build
    /// on it.
    pub fn run_revert(&mut self, id: &str) -> Result<String> {
        journal::lock()?;
        if self.os.keeps_history() {
            return self.revert_from_history(id);
        }
        let mut notes = self.finish_cut_off()?;
        let due: Vec<_> = Task::Revert.pending()?.into_iter().skip_while(|older| older != id).collect();
        let mut is_complete = true;
        for id in due.iter().rev() {
            let Some(mut record) = self.record(&Task::Revert.name(id))? else { continue };
            if record.is_timed && !self.is_timer_for(id, true)? {
                journal::cancel(&Task::Revert.name(id))?;
                notes.push(format!("Commit #{id} was settled on the device, by its timer or by hand."));
                continue;
            }
            // Commits that were made meanwhile have waited to be saved.
            record.is_saved = true;
            let now = self.os.read()?;
            let mut report = self.undo(&mut record, now, Timing::Later)?;
            report.others.clear();
            let outcome = self.conclude_undo(&record, &report, &format!("Commit #{id} was reverted."));
            is_complete &= outcome.is_ok();
            notes.push(
                outcome.unwrap_or_else(|error| format!("Commit #{id} was not fully reverted. {error}")),
            );
        }
        if is_complete { Ok(notes.join("\n")) } else { Err(Error::execution(notes.join("\n"))) }
    }

    /// Undoes the pushes, and ends the undos, that were cut off. It gives a note for each.
    pub fn finish_cut_off(&mut self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for id in Task::Undo.pending()?.iter().rev() {
            journal::lock()?;
            // Another process may have been at it until now.
            let Some(mut record) = self.record(&Task::Undo.name(id))? else { continue };
            let undone = self.os.reconnect().and_then(|()| self.os.read());
            let report = undone.and_then(|now| self.undo(&mut record, now, Timing::Later));
            let context = |error: Error| error.context(format!("Commit #{id} was cut off"));
            let words = self.conclude_undo(&record, &report.map_err(context)?, "").map_err(context)?;
            notes.push(
                format!("Commit #{id} was cut off, and has been undone. {words}").trim_end().to_owned(),
            );
        }
        Ok(notes)
    }

    /// Saves if need be. An undo that has left something is an error.
    fn conclude_undo(&mut self, record: &Record, report: &Report, success: &str) -> Result<String> {
        let unsaved = if record.is_saved { self.save() } else { None };
        let words = [report.words(success)].into_iter().chain(unsaved).filter(|part| !part.is_empty());
        let words = words.collect::<Vec<_>>().join("\n");
        if report.is_complete() { Ok(words) } else { Err(Error::execution(words)) }
    }

    /// Takes a commit out of the config `now`, and forgets it. After an error it is still to be undone.
    pub(super) fn undo(&mut self, record: &mut Record, mut now: Tree, timing: Timing) -> Result<Report> {
        let after = match &record.extent {
            Extent::After(after) => after.clone(),
            Extent::Loads(loads) => {
                blame(&record.before, &now, &script_of(loads, self.rules)?, timing, self.rules).after
            }
            Extent::Unknown => now.clone(),
        };
        let is_timer_running = self.is_timer_for(&record.id, record.is_timed)?;
        if !is_timer_running && self.os.is_atomic() && self.os.running_timer()?.is_some() {
            return Err(Error::execution("another commit is waiting to be confirmed"));
        }
        let is_resumed = std::mem::replace(&mut record.is_undoing, true);
        let mut reverted = revert(&now, &after, &record.before, is_resumed, self.rules);
        record.extent = Extent::After(after.clone());
        // A push that has just failed is on disk already, and a full disk must not hold back its undo.
        let saved = journal::guard(&Task::Undo.name(&record.id), record.to_map());
        if timing == Timing::Later {
            saved?;
        }
        if self.restore_whole(record, &now, &reverted.target, is_timer_running, timing)? {
            now = self.os.read()?;
            reverted = revert(&now, &after, &record.before, true, self.rules);
        }
        let goal = Goal::Undo { before: &record.before, timing };
        let reached = converge(&mut *self.os, now, reverted.target, goal, self.login, self.rules)?;
        self.os.commit_writes()?;
        self.forget(record)?;
        let others = record.before.diff(&reached.now, self.rules).lines().map(str::to_owned).collect();
        Ok(Report {
            left: reached.left,
            kept: reverted.kept,
            irreversible: record.irreversible.clone(),
            others,
        })
    }

    /// Has the device put back the whole config, if nothing but this commit has changed it. True if it may have.
    fn restore_whole(
        &mut self,
        record: &Record,
        now: &Tree,
        target: &Tree,
        is_timer_running: bool,
        timing: Timing,
    ) -> Result<bool> {
        let is_alone = record.before.diff(target, self.rules).is_empty();
        let is_allowed =
            is_alone && (timing == Timing::AtOnce || !self.login.needs_change(now, target, self.rules));
        if is_timer_running {
            self.os.stop_timer(&record.id, is_allowed)?;
            return Ok(is_allowed);
        }
        let Some(checkpoint) = &record.checkpoint else { return Ok(false) };
        if !is_allowed || now == target {
            return Ok(false);
        }
        match self.os.restore(checkpoint) {
            Err(error) if is_lost(&error) => Err(error),
            // What a refused or failed restore has left is typed.
            _ => Ok(true),
        }
    }

    fn forget(&mut self, record: &Record) -> Result<()> {
        journal::cancel(&Task::Revert.name(&record.id))?;
        let last = journal::read(LAST).ok().flatten();
        if last.is_some_and(|last| last.get("id").and_then(Value::as_str) == Some(&record.id)) {
            journal::cancel(LAST)?;
        }
        journal::cancel(&Task::Undo.name(&record.id))?;
        self.delete_checkpoint(record);
        Ok(())
    }
}
