//! IOS XR, in a locked candidate. The router keeps its commits, and can undo the last one.

mod last;
mod lines;

use netconfig::{Refusal, Running, Tree, bytes};
use proxyhost_sdk::prelude::*;

use self::last::{Last, Snapshot};
use super::{Change, Committed, Os, Staged, Timer};
use crate::change::{Load, journal};
use crate::xr::{Router, Trial};

const SHORTEST_TRIAL: Duration = Duration::from_secs(30);
/// How often the config is read, a second apart, to see the router revert a trial.
const LOOKS_FOR_REVERT: usize = 15;

pub struct Xr<'a> {
    router: &'a mut dyn Router,
    /// Whether the session stays open from one job to the next.
    is_always_alive: bool,
    /// Whether this job has a candidate. No other is ever discarded.
    is_open: bool,
    replaces: bool,
    remarks: Vec<String>,
}

impl<'a> Xr<'a> {
    pub fn new(router: &'a mut dyn Router, settings: &Map) -> Self {
        let switches = [settings.get("always_alive").cloned(), salt::opts("proxy_always_alive")];
        let is_always_alive =
            switches.into_iter().flatten().all(|on| Option::from_value(on) != Ok(Some(false)));
        Self { router, is_always_alive, is_open: false, replaces: false, remarks: Vec::new() }
    }

    fn snapshot(&mut self) -> Result<Snapshot> {
        Snapshot::of(&self.router.running()?)
    }

    /// Has the router revert a trial, if it has not yet, and frees the lock.
    fn end_trial(&mut self) -> Result<()> {
        if Trial::read().is_some() {
            self.router.end_session();
            self.router.ready()?;
        }
        Ok(())
    }

    /// The id of the trial that has time left.
    fn running_trial(&mut self) -> Result<Option<String>> {
        match Trial::read() {
            Some(trial) if time::now().as_secs_f64() < trial.ends => Ok(Some(trial.id)),
            _ => self.end_trial().map(|()| None),
        }
    }

    /// A trial is never rolled back: if the router reverted it just before, that would bring it back.
    fn await_revert(&mut self, last: &Last) -> Result<()> {
        self.end_trial()?;
        for _ in 0..LOOKS_FOR_REVERT {
            if self.snapshot()?.settings == last.before {
                return Ok(());
            }
            time::sleep(Duration::from_secs(1))?;
        }
        Err(Error::execution(format!(
            "The router reverts commit #{} by itself, but does not show the config from before it",
            last.id
        )))
    }

    fn roll_back(&mut self, last: &Last) -> Result<()> {
        let now = self.snapshot()?;
        if now.settings == last.before {
            return Ok(());
        }
        if last.after.as_ref() != Some(&now) {
            return Err(Error::execution(format!(
                "Commit #{} is not known to be the router's last, so it was not rolled back",
                last.id
            )));
        }
        self.router.roll_back()?;
        if self.snapshot()?.settings != last.before {
            return Err(Error::execution(
                "The router has rolled back its last commit, but does not show the config from before ours",
            ));
        }
        Ok(())
    }

    /// Notes a commit that was made. The connection may not have survived it, so the config is read last.
    fn record(&mut self, mut last: Last, timer: Option<Duration>) -> Result<()> {
        if let Some(timer) = timer {
            self.is_open = false;
            Trial { id: last.id.clone(), ends: (time::now() + timer).as_secs_f64() }.keep()?;
        }
        last.keep()?;
        last.after = Some(self.snapshot()?);
        last.keep()
    }

    /// Puts a refusal into words, after a look at whether it has left the config alone.
    fn refused(&mut self, refusal: &Error, before: &Snapshot) -> Error {
        let outcome = match self.snapshot() {
            Ok(now) if now.settings == before.settings => "Nothing was changed.".to_owned(),
            Ok(_) => "The config has changed even so.".to_owned(),
            Err(error) => format!("The config could not be read afterwards: {error}"),
        };
        Error::execution(format!("The router refused the commit: {refusal}\n{outcome}"))
    }
}

impl Running for Xr<'_> {
    fn read(&mut self) -> Result<Tree> {
        Ok(Tree::default())
    }

    fn write(&mut self, _sections: &[String], _lines: &[String]) -> Result<Option<Refusal>> {
        Err(Error::unavailable("IOS XR has no typed undo"))
    }
}

impl Os for Xr<'_> {
    fn is_atomic(&self) -> bool {
        true
    }

    fn keeps_history(&self) -> bool {
        true
    }

    fn timer_holds_lock(&self) -> bool {
        true
    }

    fn reconnect(&mut self) -> Result<()> {
        self.router.ready()
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        let mut loads = Vec::new();
        for load in change.loads.iter().filter(|load| !load.text.trim().is_empty()) {
            if bytes::has_strays(&load.text) {
                return Err(Error::invocation("the config is not UTF-8, which XML cannot carry"));
            }
            let is_xml = self.router.has_xml_config();
            let text = if is_xml { load.text.clone() } else { lines::only_config(&load.text, change.rules)? };
            loads.push(Load { text, replace: load.replace });
        }
        // The candidate of a trial's session is not free until the trial is over.
        if let Some(id) = self.running_trial()? {
            return Err(Error::execution(format!(
                "Nothing was changed: an earlier commit is waiting to be confirmed (#{id})"
            )));
        }
        self.replaces = loads.first().is_some_and(|load| load.replace);
        self.is_open = true;
        self.remarks = self.router.load(&loads)?;
        let diff = self.router.diff(self.replaces)?;
        Ok(Staged { is_idle: diff.is_empty(), diff, ..Staged::default() })
    }

    fn discard(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.router.release();
        }
    }

    fn commit(&mut self, change: &mut Change, staged: &Staged, timer: Option<Duration>) -> Result<Committed> {
        let before = self.snapshot()?;
        let last = Last {
            id: change.id.into(),
            before: before.settings.clone(),
            after: None,
            is_trial: timer.is_some(),
        };
        match self.router.commit(change.id, self.replaces, timer) {
            Ok(true) => {}
            Ok(false) => return Ok(Committed::default()),
            Err(error) if error.code == Code::Execution => return Err(self.refused(&error, &before)),
            Err(error) => {
                self.router.end_session();
                _ = last.keep();
                return Err(error);
            }
        }
        // That is no refusal, whatever its own code.
        let unread =
            |error: Error| Error::exception(error.context("The commit was made, but could not be read back"));
        self.record(last, timer).map_err(unread)?;
        Ok(Committed { diff: staged.diff.clone(), ..Committed::default() })
    }

    /// The router reverts a trial as soon as its session ends, so there is one only where the session will last.
    fn timer_for(&mut self, delay: Duration) -> Result<Option<Duration>> {
        let timer = delay.max(SHORTEST_TRIAL);
        let fits = timer <= self.router.longest_trial() && self.is_always_alive && journal::is_lasting()?;
        Ok(fits.then_some(timer))
    }

    fn running_timer(&mut self) -> Result<Option<Timer>> {
        Ok(self.running_trial()?.map(Timer::Ours))
    }

    fn stop_timer(&mut self, id: &str, revert: bool) -> Result<()> {
        if revert {
            return self.restore(id);
        }
        let mut last = Last::read(id)?;
        self.router.confirm()?;
        Trial::forget();
        let now = self.snapshot();
        self.router.release();
        // Once the time is up, a confirmation is an empty commit, which a router may accept.
        let now =
            now.map_err(|error| error.context("The confirmation was sent, but could not be checked"))?;
        if now.settings == last.before {
            return Err(Error::execution(format!("It is too late: the router has reverted commit #{id}")));
        }
        (last.after, last.is_trial) = (Some(now), false);
        last.keep()
    }

    fn restore(&mut self, id: &str) -> Result<()> {
        let last = Last::read(id)?;
        if last.is_trial {
            self.await_revert(&last)?;
        } else {
            self.roll_back(&last)?;
        }
        Last::forget()
    }

    /// A commit is saved as it is made.
    fn save(&mut self) -> Result<()> {
        Ok(())
    }

    fn remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.remarks)
    }
}
