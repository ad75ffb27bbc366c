//! A push: it ends whole or undone, and its verdict is what the device shows afterwards.

use netconfig::{Script, Timing, blame, bytes};
use proxyhost_sdk::prelude::*;

use super::journal::{self, LAST, Task};
use super::record::{Extent, Record};
use super::{Engine, Load, Outcome, check_revertible, irreversible_note, listing};
use crate::link::is_lost;
use crate::os::{Change, Committed, Staged, Timer};

/// A device's own timer puts back the whole config, so the host goes first by this much, to spare others' work.
const HEAD_START: Duration = Duration::from_secs(10);
/// How long a device that runs ahead may work on a push after we have stopped waiting.
const SECOND_UNDO_DELAY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
enum Start {
    AtOnce,
    /// It was put off, and is on disk as a task.
    Delayed,
}

impl Start {
    /// The last step before the device is written to. A delayed commit outlasts any cut until here, and none after.
    /// False if it has been cancelled meanwhile.
    fn claim(self, id: &str) -> Result<bool> {
        match self {
            Self::AtOnce => Ok(true),
            Self::Delayed => journal::cancel(&Task::Commit.name(id)),
        }
    }
}

impl<'a> Engine<'a> {
    fn begin<'c>(&mut self, id: &'c str, loads: &'c [Load]) -> Result<Change<'c>>
    where
        'a: 'c,
    {
        let (rules, login) = (self.rules, self.login);
        Ok(Change { id, loads, rules, login, before: self.os.read()?, script: Script::default() })
    }

    /// What a commit would do. It leaves the running config alone.
    pub fn preview(&mut self, loads: &[Load]) -> Result<Outcome> {
        let id = time::now().as_micros().to_string();
        let mut change = self.begin(&id, loads)?;
        let staged = self.os.stage(&mut change);
        self.os.discard();
        let staged = staged?;
        let mut notes = self.remarks();
        notes.extend(irreversible_note(&staged.irreversible));
        let is_already_so = staged.diff.is_empty() && !staged.disturbs && staged.irreversible.is_empty();
        if staged.diff.is_empty() && staged.disturbs {
            notes.push("The config would end as it is, but lines would be removed and typed again.".into());
        }
        Ok(Outcome {
            diff: bytes::readable(&staged.diff),
            is_already_so,
            notes,
            is_cancelled: false,
            reverts_in: None,
            irreversible: staged.irreversible,
        })
    }

    /// Makes the whole change, or else none of it. If neither could be done, the error says so.
    pub fn commit(&mut self, id: &str, loads: &[Load], revert: Option<Duration>) -> Result<Outcome> {
        self.push(id, loads, revert, Start::AtOnce)
    }

    /// Makes a commit that was put off. Its task is gone if any of it may have been sent, and else is left as it is.
    pub fn commit_delayed(&mut self, id: &str, loads: &[Load], revert: Option<Duration>) -> Result<Outcome> {
        self.push(id, loads, revert, Start::Delayed)
    }

    fn push(&mut self, id: &str, loads: &[Load], revert: Option<Duration>, start: Start) -> Result<Outcome> {
        journal::lock().map_err(|error| error.context("Nothing was changed"))?;
        let earlier = self.finish_cut_off().map_err(|error| error.context("This push was not made"))?;
        let mut change = self.begin(id, loads)?;
        let staged = self.os.stage(&mut change).map_err(|error| match error.code {
            Code::Invocation => error.context("Nothing was changed"),
            _ => error,
        });
        let outcome = staged.and_then(|staged| self.commit_staged(change, &staged, revert, start));
        self.os.discard();
        let mut outcome = outcome?;
        outcome.notes.splice(0..0, earlier.into_iter().chain(journal::held()?));
        Ok(outcome)
    }

    fn commit_staged(
        &mut self,
        mut change: Change,
        staged: &Staged,
        revert: Option<Duration>,
        start: Start,
    ) -> Result<Outcome> {
        if staged.is_idle {
            return Ok(Outcome { is_already_so: true, notes: self.remarks(), ..Outcome::default() });
        }
        let timer = self.prepare_revert(staged, revert)?;
        if self.os.keeps_history() {
            self.check_no_revert_waits()?;
            if !start.claim(change.id)? {
                return Ok(Outcome::cancelled());
            }
            return self.commit_into_history(&mut change, staged, revert, timer);
        }
        let mut record = Record {
            id: change.id.to_owned(),
            before: change.before.clone(),
            extent: Extent::Loads(change.loads.to_vec()),
            checkpoint: self.os.checkpoint(change.id)?,
            is_timed: timer.is_some(),
            irreversible: staged.irreversible.clone(),
            ..Record::default()
        };
        if let Err(error) = journal::guard(&Task::Undo.name(change.id), record.to_map()) {
            self.delete_checkpoint(&record);
            return Err(error.context("Nothing was changed, as the undo could not be saved"));
        }
        let claimed = start.claim(change.id);
        if claimed != Ok(true) {
            _ = journal::cancel(&Task::Undo.name(change.id));
            self.delete_checkpoint(&record);
            return claimed.map(|_| Outcome::cancelled());
        }
        let committed = self.os.commit(&mut change, staged, timer);
        match committed.and_then(|committed| self.conclude(&mut record, committed, staged, revert, timer)) {
            Ok(outcome) => Ok(outcome),
            Err(error) if self.os.is_atomic() => Err(self.leave_to_device(record, error)),
            Err(error) => Err(self.take_back(record, &change, &error)),
        }
    }

    /// Refuses a commit that could not be reverted as asked, or that a running timer would spoil. Gives the time for
    /// the device's own timer, if it has one.
    fn prepare_revert(&mut self, staged: &Staged, revert: Option<Duration>) -> Result<Option<Duration>> {
        let refusal = |why: String| Err(Error::execution(format!("Nothing was changed: {why}")));
        match self.os.running_timer()? {
            Some(Timer::Ours(id)) => {
                return refusal(format!("an earlier commit is waiting to be confirmed (#{id})"));
            }
            Some(_) => return refusal("an earlier commit is waiting to be confirmed".into()),
            None => self.forget_ended_timers()?,
        }
        let Some(delay) = revert else { return Ok(None) };
        check_revertible(&staged.irreversible)?;
        let timer = self.os.timer_for(delay)?;
        if timer.is_none() && !journal::is_lasting()? {
            return Err(journal::no_host("revert this"));
        }
        Ok(timer)
    }

    /// A revert that was left to the device is over once its timer is.
    fn forget_ended_timers(&mut self) -> Result<()> {
        for name in Task::Revert.pending()?.iter().map(|id| Task::Revert.name(id)) {
            if journal::read(&name)?
                .is_some_and(|record| record.get("is_timed").is_some_and(Value::is_truthy))
            {
                journal::cancel(&name)?;
            }
        }
        Ok(())
    }

    /// Records a commit that has taken effect, and saves it.
    fn conclude(
        &mut self,
        record: &mut Record,
        committed: Committed,
        staged: &Staged,
        revert: Option<Duration>,
        timer: Option<Duration>,
    ) -> Result<Outcome> {
        let Committed { diff, after, mut unshown, others, disturbed } = committed;
        let disturbed = disturbed || staged.disturbs;
        unshown.retain(|line| !staged.irreversible.contains(line));
        let others: Vec<_> = others.lines().map(str::to_owned).collect();
        let mut notes = self.remarks();
        notes.extend(irreversible_note(&staged.irreversible));
        notes.extend(listing(
            "The device took these lines, but does not show them; they may be defaults:",
            &unshown,
        ));
        notes.extend(listing("These changes came meanwhile, and are not known to be this push's:", &others));
        if diff.is_empty() {
            if timer.is_some() {
                self.os.stop_timer(&record.id, false)?;
            }
            journal::cancel(&Task::Undo.name(&record.id))?;
            self.delete_checkpoint(record);
            if revert.is_some() && !others.is_empty() {
                notes.push("Nothing will be reverted, since no change is known to be this push's.".into());
            }
            if disturbed {
                notes.push("The config is the same, but lines were removed and typed again.".into());
            } else if !staged.irreversible.is_empty() {
                notes.extend(self.save());
            }
            let is_already_so =
                !disturbed && staged.irreversible.is_empty() && unshown.is_empty() && others.is_empty();
            return Ok(Outcome { is_already_so, notes, ..Outcome::default() });
        }
        record.extent = Extent::After(after);
        let mut reverts_in = timer;
        if let Some(delay) = revert
            && !self.os.is_atomic()
        {
            let name = Task::Revert.name(&record.id);
            let delay = timer.map_or(delay, |timer| delay.min(timer - HEAD_START));
            if journal::schedule(&name, delay, record.to_map())? {
                reverts_in = Some(delay);
            } else {
                journal::keep(&name, record.to_map())?;
            }
        }
        self.keep_as_last(record)?;
        // Until it is confirmed, a reboot also brings back the old config.
        if revert.is_none() {
            notes.extend(self.save());
        }
        Ok(Outcome { diff: bytes::readable(&diff), notes, reverts_in, ..Outcome::default() })
    }

    /// From here on the commit stands, and `net.rollback` undoes it.
    fn keep_as_last(&mut self, record: &Record) -> Result<()> {
        let older = journal::read(LAST).ok().flatten().and_then(|mut last| last.remove("checkpoint"));
        journal::keep(LAST, record.to_map())?;
        journal::cancel(&Task::Undo.name(&record.id))?;
        if let Some(Value::Str(checkpoint)) = older {
            _ = self.os.delete_checkpoint(&checkpoint);
        }
        Ok(())
    }

    /// After the failed commit of a candidate, which has taken effect whole or not at all.
    fn leave_to_device(&mut self, record: Record, error: Error) -> Error {
        self.os.discard();
        let is_unchanged = !is_lost(&error) && self.os.read().is_ok_and(|now| now == record.before);
        if is_unchanged {
            _ = journal::cancel(&Task::Undo.name(&record.id));
            self.delete_checkpoint(&record);
        } else if let Err(cause) = self.keep_as_last(&record) {
            return Error::execution(format!(
                "{error}\nIt will be undone, as it could not be recorded: {cause}"
            ));
        }
        error
    }

    /// Undoes a push that has failed halfway, and says how that went.
    fn take_back(&mut self, mut record: Record, change: &Change, error: &Error) -> Error {
        let name = Task::Undo.name(&record.id);
        let repeat =
            (self.os.runs_ahead() && is_lost(error)).then(|| Record { checkpoint: None, ..record.clone() });
        let typed = netconfig::Forecast::irreversible(&change.before, &change.script, self.rules);
        let texts: Vec<_> = change.script.texts().collect();
        record.irreversible.retain(|command| typed.contains(command) || texts.contains(&command.as_str()));
        let undone = self.os.reconnect().and_then(|()| {
            let now = self.os.read()?;
            record.extent =
                Extent::After(blame(&record.before, &now, &change.script, Timing::AtOnce, self.rules).after);
            self.undo(&mut record, now, Timing::AtOnce)
        });
        let mut outcome = match undone {
            Ok(report) => report.words("The config is as it was."),
            Err(cause) => format!(
                "The change may be half made, and could not be undone: {cause}\n\
                 It will be undone by a running host as soon as the device can be reached, or by the next push."
            ),
        };
        if let Some(repeat) = repeat {
            let is_scheduled = journal::schedule(&name, SECOND_UNDO_DELAY, repeat.to_map()) == Ok(true);
            if !is_scheduled {
                _ = journal::keep(&name, repeat.to_map());
            }
            outcome += "\nThe switch may still apply lines. They will be undone ";
            outcome += if is_scheduled { "in a minute." } else { "by the next push." };
        }
        Error::execution(format!("{error}\n{outcome}"))
    }

    pub(super) fn remarks(&mut self) -> Vec<String> {
        listing("The device said:", &self.os.remarks()).into_iter().collect()
    }

    /// One that stays costs only space, so a failure is not the job's.
    pub(super) fn delete_checkpoint(&mut self, record: &Record) {
        if let Some(checkpoint) = &record.checkpoint {
            _ = self.os.delete_checkpoint(checkpoint);
        }
    }
}
