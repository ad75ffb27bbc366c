//! Junos, under a lock on the candidate. It drops a locked candidate's edits with the session, and keeps its commits.

use netconfig::{Refusal, Running, Tree, bytes};
use proxyhost_sdk::prelude::*;
use vendor_api::junos::{self, Commit};

use super::{Change, Committed, Os, Staged, Timer};

const LOG: &str = "proxyhost commit ";
const CONFIRMED: &str = " confirmed";

pub struct Junos<'a>(pub &'a mut junos::Junos);

impl Junos<'_> {
    /// Without the lock nothing is discarded: the edits would be someone else's.
    fn locked(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.0.lock()?;
        let outcome = work(self);
        self.discard();
        outcome
    }

    fn last_log(&mut self) -> Result<String> {
        let history = self.0.netconf.rpc("<get-commit-information/>")?;
        let commits = history.descendants("commit-history");
        Ok(commits.first().and_then(|last| last.text_at("log")).unwrap_or_default().to_owned())
    }

    fn send_commit(&mut self, comment: String, timer: Option<Duration>) -> Result<()> {
        let confirm_minutes = timer.map(|timer| (timer.as_secs() / 60).try_into().unwrap_or(u32::MAX));
        self.0.commit(&Commit { comment: Some(comment), confirm_minutes, ..Commit::default() })
    }
}

impl Running for Junos<'_> {
    fn read(&mut self) -> Result<Tree> {
        Ok(Tree::default())
    }

    fn write(&mut self, _sections: &[String], _lines: &[String]) -> Result<Option<Refusal>> {
        Err(Error::unavailable("Junos has no typed undo"))
    }
}

impl Os for Junos<'_> {
    fn is_atomic(&self) -> bool {
        true
    }

    fn keeps_history(&self) -> bool {
        true
    }

    fn reconnect(&mut self) -> Result<()> {
        self.0.netconf.revive()
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        if change.loads.iter().any(|load| bytes::has_strays(&load.text)) {
            return Err(Error::invocation("the config is not UTF-8, which NETCONF cannot carry"));
        }
        self.0.lock()?;
        for load in change.loads.iter().filter(|load| !load.text.trim().is_empty()) {
            // `replace` is a merge that honours `replace:` tags.
            self.0.load(&load.text, None, if load.replace { "override" } else { "replace" })?;
        }
        let diff = self.0.diff(0)?.trim().to_owned();
        Ok(Staged { is_idle: diff.is_empty(), diff, ..Staged::default() })
    }

    /// If this fails, it ends the session, which has the same effect.
    fn discard(&mut self) {
        if self.0.is_locked() {
            _ = self.0.discard();
        }
    }

    fn commit(&mut self, change: &mut Change, staged: &Staged, timer: Option<Duration>) -> Result<Committed> {
        self.send_commit(format!("{LOG}{}", change.id), timer)?;
        Ok(Committed { diff: staged.diff.clone(), ..Committed::default() })
    }

    fn timer_for(&mut self, delay: Duration) -> Result<Option<Duration>> {
        Ok(Some(Duration::from_secs(delay.as_secs().next_multiple_of(60))))
    }

    fn running_timer(&mut self) -> Result<Option<Timer>> {
        if junos::timer(&mut self.0.netconf)? != junos::Timer::Waiting {
            return Ok(None);
        }
        let log = self.last_log()?;
        Ok(Some(log.strip_prefix(LOG).map_or(Timer::Foreign, |id| Timer::Ours(id.to_owned()))))
    }

    fn stop_timer(&mut self, id: &str, revert: bool) -> Result<()> {
        if revert {
            return self.restore("");
        }
        self.locked(|device| {
            // It may have run out since it was looked at.
            if device.last_log()? != format!("{LOG}{id}") {
                return Err(Error::execution(format!("Commit #{id} is no longer the router's last")));
            }
            device.send_commit(format!("{LOG}{id}{CONFIRMED}"), None)
        })
    }

    /// It goes back only while the last commit is ours. After one that reverted by itself, `rollback 1` would
    /// bring that back.
    fn restore(&mut self, _checkpoint: &str) -> Result<()> {
        self.locked(|device| {
            let log = device.last_log()?;
            if !log.starts_with(LOG) {
                return Err(Error::execution("The router's last commit is not one of net.load_config's"));
            }
            // A confirmation is a commit of its own.
            device.0.rollback(if log.ends_with(CONFIRMED) { 2 } else { 1 })?;
            device.send_commit("proxyhost rollback".into(), None)
        })
    }

    /// A commit is saved as it is made.
    fn save(&mut self) -> Result<()> {
        Ok(())
    }

    fn remarks(&mut self) -> Vec<String> {
        self.0.netconf.take_warnings()
    }
}
