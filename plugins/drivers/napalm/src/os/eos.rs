//! Arista EOS. Each change and each typed undo goes into a config session, which takes effect whole.

mod api;
mod typed;

use netconfig::{Forecast, Refusal, Rules, Running, Timing, Tree, blame};
use proxyhost_sdk::prelude::*;
use vendor_api::eapi::without_file_names;

pub use self::api::Api;
pub use self::typed::Typed;
use super::{Change, Committed, Os, Staged, Timer, if_allowed, parse_running};

/// The key in `__context__` of the open session, which a killed job leaves behind. EOS allows only five.
const OPEN: &str = "open_session";
const PREFIX: &str = "proxyhost_";

/// A way to run EOS's commands. One that the device rejects is an `execution` error that quotes it.
pub trait Commands {
    fn reconnect(&mut self) -> Result<()>;

    fn json(&mut self, command: &str) -> Result<Value>;

    fn text(&mut self, command: &str) -> Result<String>;

    /// For a command that does something, and whose output says no more than that.
    fn order(&mut self, command: &str) -> Result<()>;

    /// Enters each batch of lines from the top of a session, and stops at the first line that is refused.
    fn load(&mut self, session: &str, batches: &[Vec<String>]) -> Result<Option<Refusal>>;

    fn commit(&mut self, session: &str, timer: Option<Duration>) -> Result<()>;

    fn save(&mut self) -> Result<()>;

    fn remarks(&mut self) -> Vec<String>;
}

/// In a session the order of the lines does no harm, so anything may be in the way.
fn refusal(at: usize, answer: String) -> Refusal {
    Refusal { at, answer, is_conflict: true, is_absent: false }
}

pub struct Eos<'a> {
    device: Box<dyn Commands + 'a>,
    rules: &'a Rules,
    /// The open session.
    session: Option<String>,
}

impl<'a> Eos<'a> {
    pub fn new(device: impl Commands + 'a, rules: &'a Rules) -> Self {
        Self { device: Box::new(device), rules, session: None }
    }

    fn abort(&mut self, session: &str) -> Result<()> {
        self.device.order(&format!("configure session {session} abort"))
    }

    /// Never a session whose commit timer runs: to abort that would revert it.
    fn abort_open(&mut self) -> Result<()> {
        self.session = None;
        if let Some(Value::Str(session)) = salt::context(OPEN) {
            let sessions = self.device.json("show configuration sessions")?;
            if sessions.descend(["sessions", &session, "state"]).and_then(Value::as_str) == Some("pending") {
                self.abort(&session)?;
            }
        }
        salt::remove_context(OPEN)
    }

    fn open(&mut self, id: &str) -> Result<String> {
        self.abort_open()?;
        let session = format!("{PREFIX}{id}");
        salt::set_context(OPEN, &session)?;
        Ok(self.session.insert(session).clone())
    }

    fn commit_session(&mut self, timer: Option<Duration>) -> Result<()> {
        if let Some(session) = &self.session {
            self.device.commit(session, timer)?;
            self.session = None;
            salt::remove_context(OPEN)?;
        }
        Ok(())
    }
}

impl Running for Eos<'_> {
    /// While a session is open, this is its config.
    fn read(&mut self) -> Result<Tree> {
        let command = match &self.session {
            Some(session) => format!("show session-config named {session}"),
            None => "show running-config".to_owned(),
        };
        parse_running(&self.device.text(&command)?, self.rules)
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        let session = match self.session.clone() {
            Some(session) => session,
            None => self.open(&time::now().as_micros().to_string())?,
        };
        self.device.load(&session, &[[sections, lines].concat()])
    }
}

impl Os for Eos<'_> {
    fn is_atomic(&self) -> bool {
        true
    }

    fn reconnect(&mut self) -> Result<()> {
        self.device.reconnect()?;
        self.abort_open()
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        change.script = change.parse()?;
        let script = &change.script;
        if script.is_empty() {
            return Ok(Staged { is_idle: true, ..Staged::default() });
        }
        let session = self.open(change.id)?;
        let mut batches = Vec::new();
        if script.replaces {
            batches.push(vec!["rollback clean-config".to_owned()]);
        }
        let mut at = 0;
        while at < script.len() {
            let batch = script.batch(at, usize::MAX);
            at += batch.lines.len();
            batches.push([batch.sections, batch.lines].concat());
        }
        if let Some(refusal) = self.device.load(&session, &batches)? {
            return Err(Error::execution(refusal.answer));
        }
        let diff =
            without_file_names(&self.device.text(&format!("show session-config named {session} diffs"))?);
        let irreversible = Forecast::irreversible(&change.before, script, self.rules);
        Ok(Staged { is_idle: diff.is_empty(), disturbs: false, diff, irreversible })
    }

    /// If this fails, the next change tries again. Nothing but its own commit ever enters the session.
    fn discard(&mut self) {
        _ = self.abort_open();
    }

    fn commit(&mut self, change: &mut Change, staged: &Staged, timer: Option<Duration>) -> Result<Committed> {
        self.commit_session(timer)?;
        let now =
            self.read().map_err(|error| error.context("The commit was made, but could not be read back"))?;
        let after = blame(&change.before, &now, &change.script, Timing::AtOnce, self.rules).after;
        Ok(Committed { diff: staged.diff.clone(), ..Committed::new(change, after, &now, Vec::new()) })
    }

    fn commit_writes(&mut self) -> Result<()> {
        self.commit_session(None)
    }

    fn timer_for(&mut self, delay: Duration) -> Result<Option<Duration>> {
        Ok(Some(delay))
    }

    /// From 4.32 such a session reads `committed`, and the timer is a field of its own.
    fn running_timer(&mut self) -> Result<Option<Timer>> {
        let shown = self.device.json("show configuration sessions detail")?;
        let named = shown.get("commitTimerSessionName").filter(|name| name.is_truthy());
        let mut sessions = shown.get("sessions").and_then(Value::as_map).into_iter().flatten();
        let is_timed =
            |session: &Value| session.get("state").and_then(Value::as_str) == Some("pendingCommitTimer");
        let timed = named.or_else(|| sessions.find(|(_, session)| is_timed(session)).map(|(name, _)| name));
        let timer =
            |name: String| name.strip_prefix(PREFIX).map_or(Timer::Foreign, |id| Timer::Ours(id.to_owned()));
        Ok(timed.map(Value::to_string).map(timer))
    }

    fn stop_timer(&mut self, id: &str, revert: bool) -> Result<()> {
        let session = format!("{PREFIX}{id}");
        if revert { self.abort(&session) } else { self.device.commit(&session, None) }
    }

    fn checkpoint(&mut self, id: &str) -> Result<Option<String>> {
        let path = format!("flash:proxyhost-{id}");
        Ok(if_allowed(self.device.order(&format!("copy running-config {path}")))?.map(|()| path))
    }

    fn restore(&mut self, checkpoint: &str) -> Result<()> {
        self.device.order(&format!("configure replace {checkpoint}"))
    }

    fn delete_checkpoint(&mut self, checkpoint: &str) -> Result<()> {
        if_allowed(self.device.order(&format!("delete {checkpoint}"))).map(drop)
    }

    fn save(&mut self) -> Result<()> {
        self.device.save()
    }

    fn remarks(&mut self) -> Vec<String> {
        self.device.remarks()
    }
}
