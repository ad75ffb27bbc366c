//! Junos, in a locked or a private candidate. It drops the edits of either with the session, and keeps its commits.

use netconfig::{Refusal, Running, Tree, bytes};
use proxyhost_sdk::prelude::*;
use vendor_api::junos::{self, Commit};

use super::{Change, Committed, Os, Staged, Timer};
use crate::change::Load;
use crate::settings::{CONFIG_PRIVATE, LOCK_DISABLE, config_lock};

const LOG: &str = "proxyhost commit ";
const CONFIRMED: &str = " confirmed";

/// How a change keeps others' edits out of its commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The shared candidate, locked for each change.
    Locked,
    /// The same, locked for as long as the session lasts.
    AlwaysLocked,
    /// A candidate of its own, with no lock.
    Private,
}

impl Access {
    pub fn read(settings: &Map) -> Result<Self> {
        // In the shared candidate, a commit with no lock would carry anyone's edits along.
        if LOCK_DISABLE.read(settings)? {
            return Ok(Self::Private);
        }
        match (config_lock(settings)?, CONFIG_PRIVATE.read(settings)?) {
            (true, true) => Err(Error::invocation(
                "config_lock and config_private exclude each other: Junos opens no private candidate under a lock",
            )),
            (true, false) => Ok(Self::AlwaysLocked),
            (false, true) => Ok(Self::Private),
            (false, false) => Ok(Self::Locked),
        }
    }

    /// Logs in again if need be, and takes the lock that a session is to hold.
    pub fn begin_session(self, device: &mut junos::Junos) -> Result<()> {
        device.netconf.revive()?;
        if self == Self::AlwaysLocked && !device.is_locked() {
            device.lock().map_err(|error| error.context("config_lock"))?;
        }
        Ok(())
    }
}

impl Load {
    /// Loads it into the candidate of a Junos device.
    pub fn send_to(&self, device: &mut junos::Junos) -> Result<()> {
        if bytes::has_strays(&self.text) {
            return Err(Error::invocation("the config is not UTF-8, which NETCONF cannot carry"));
        }
        if self.text.trim().is_empty() {
            return Ok(());
        }
        // `replace` is a merge that honours `replace:` tags.
        device.load(&self.text, None, if self.replace { "override" } else { "replace" })
    }
}

pub struct Junos<'a> {
    device: &'a mut junos::Junos,
    access: Access,
    /// How this job came by the candidate that it is using. No other is ever discarded.
    opened: Option<Access>,
}

impl<'a> Junos<'a> {
    pub fn new(device: &'a mut junos::Junos, access: Access) -> Self {
        Self { device, access, opened: None }
    }

    /// Gets a candidate that holds no edits.
    fn open(&mut self, access: Access) -> Result<()> {
        match access {
            Access::Private => self.device.open_private()?,
            // The change would carry along what has been loaded under that lock, and then give the lock up.
            Access::Locked if self.opened.is_none() && self.device.is_locked() => {
                return Err(Error::execution(
                    "napalm.junos_call holds the lock; commit or unlock with it first",
                ));
            }
            Access::Locked => self.device.lock()?,
            Access::AlwaysLocked => {
                self.device.lock()?;
                if !self.device.diff(0)?.is_empty() {
                    return Err(Error::execution(
                        "the candidate holds edits that an RPC has made; discard them",
                    ));
                }
            }
        }
        self.opened = Some(access);
        Ok(())
    }

    /// For a rollback or a confirmation. As in NAPALM, these use the shared candidate even if changes do not.
    fn locked(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.open(if self.access == Access::Private { Access::Locked } else { self.access })?;
        let outcome = work(self);
        self.discard();
        outcome
    }

    fn last_log(&mut self) -> Result<String> {
        let history = self.device.netconf.rpc("<get-commit-information/>")?;
        let commits = history.descendants("commit-history");
        Ok(commits.first().and_then(|last| last.text_at("log")).unwrap_or_default().to_owned())
    }

    fn send_commit(&mut self, comment: String, timer: Option<Duration>) -> Result<()> {
        let confirm_minutes = timer.map(|timer| (timer.as_secs() / 60).try_into().unwrap_or(u32::MAX));
        Ok(self.device.commit(&Commit { comment: Some(comment), confirm_minutes, ..Commit::default() })?)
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
        self.access.begin_session(self.device)
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        self.open(self.access)?;
        for load in change.loads {
            load.send_to(self.device)?;
        }
        let diff = self.device.diff(0)?.trim().to_owned();
        Ok(Staged { is_idle: diff.is_empty(), diff, ..Staged::default() })
    }

    /// If this fails, it ends the session, which has the same effect.
    fn discard(&mut self) {
        match self.opened.take() {
            Some(Access::Locked) => _ = self.device.discard(),
            Some(Access::AlwaysLocked) => _ = self.device.netconf.discard(),
            Some(Access::Private) => self.device.close_private(),
            None => {}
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
        if junos::timer(&mut self.device.netconf)? != junos::Timer::Waiting {
            return Ok(None);
        }
        let log = self.last_log()?;
        Ok(Some(log.strip_prefix(LOG).map_or(Timer::Foreign, |id| Timer::Ours(id.to_owned()))))
    }

    fn stop_timer(&mut self, id: &str, revert: bool) -> Result<()> {
        if revert {
            return self.restore("");
        }
        self.locked(|this| {
            // It may have run out since it was looked at.
            if this.last_log()? != format!("{LOG}{id}") {
                return Err(Error::execution(format!("Commit #{id} is no longer the router's last")));
            }
            this.send_commit(format!("{LOG}{id}{CONFIRMED}"), None)
        })
    }

    /// It goes back only while the last commit is ours. After one that reverted by itself, `rollback 1` would
    /// bring that back.
    fn restore(&mut self, _checkpoint: &str) -> Result<()> {
        self.locked(|this| {
            let log = this.last_log()?;
            if !log.starts_with(LOG) {
                return Err(Error::execution("The router's last commit is not one of net.load_config's"));
            }
            // A confirmation is a commit of its own.
            this.device.rollback(if log.ends_with(CONFIRMED) { 2 } else { 1 })?;
            this.send_commit("proxyhost rollback".into(), None)
        })
    }

    /// A commit is saved as it is made.
    fn save(&mut self) -> Result<()> {
        Ok(())
    }

    fn remarks(&mut self) -> Vec<String> {
        self.device.netconf.take_warnings()
    }
}
