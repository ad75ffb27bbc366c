//! Arista EOS. Each change and each typed undo goes into a config session, which takes effect whole.

use netconfig::{Forecast, Refusal, Rules, Running, Timing, Tree, blame, bytes};
use proxyhost_sdk::prelude::*;
use vendor_api::eapi::{self, Eapi, Format};

use super::{Change, Committed, Os, Staged, Timer, if_allowed, parse_running};

/// The key in `__context__` of the open session, which a killed job leaves behind. EOS allows only five.
const OPEN: &str = "open_session";
const PREFIX: &str = "proxyhost_";

pub struct Eos<'a> {
    eapi: &'a Eapi,
    rules: &'a Rules,
    /// The open session.
    session: Option<String>,
    warnings: Vec<String>,
}

impl<'a> Eos<'a> {
    pub fn new(eapi: &'a Eapi, rules: &'a Rules) -> Self {
        Self { eapi, rules, session: None, warnings: Vec::new() }
    }

    fn run(&self, command: &str) -> Result<Value> {
        self.eapi.json(command)
    }

    /// Never a session whose commit timer runs: to abort that would revert it.
    fn abort_open(&mut self) -> Result<()> {
        self.session = None;
        if let Some(Value::Str(session)) = salt::context(OPEN) {
            let sessions = self.run("show configuration sessions")?;
            if sessions.descend(["sessions", &session, "state"]).and_then(Value::as_str) == Some("pending") {
                self.eapi.abort(&session)?;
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
            self.eapi.commit(session, timer)?;
            self.session = None;
            salt::remove_context(OPEN)?;
        }
        Ok(())
    }
}

/// Commands that are carried out in a session, from its top.
fn in_session(session: &str, commands: &[String]) -> Result<Vec<Value>> {
    if commands.iter().any(|command| bytes::has_strays(command)) {
        return Err(Error::invocation("the config is not UTF-8, which eAPI cannot carry"));
    }
    let commands = commands.iter().map(|command| eapi::with_input(command));
    Ok([format!("configure session {session}").into()]
        .into_iter()
        .chain(commands)
        .chain(["end".into()])
        .collect())
}

impl Running for Eos<'_> {
    /// While a session is open, this is its config.
    fn read(&mut self) -> Result<Tree> {
        let command = match &self.session {
            Some(session) => format!("show session-config named {session}"),
            None => "show running-config".to_owned(),
        };
        parse_running(&self.eapi.text(&command)?, self.rules)
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        let session = match self.session.clone() {
            Some(session) => session,
            None => self.open(&time::now().as_micros().to_string())?,
        };
        let commands = in_session(&session, &[sections, lines].concat())?;
        // In a session the order of the lines does no harm, so anything may be in the way.
        let refusal = |refused: eapi::Refused| Refusal {
            at: refused.at.saturating_sub(1),
            answer: refused.message,
            is_conflict: true,
            is_absent: false,
        };
        Ok(self.eapi.attempt(commands, Format::Json)?.err().map(refusal))
    }
}

impl Os for Eos<'_> {
    fn is_atomic(&self) -> bool {
        true
    }

    fn reconnect(&mut self) -> Result<()> {
        self.abort_open()
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        change.script = change.parse()?;
        let script = &change.script;
        if script.is_empty() {
            return Ok(Staged { is_idle: true, ..Staged::default() });
        }
        let session = self.open(change.id)?;
        let mut commands = Vec::new();
        if script.replaces {
            commands.extend(in_session(&session, &["rollback clean-config".to_owned()])?);
        }
        let mut at = 0;
        while at < script.len() {
            let batch = script.batch(at, usize::MAX);
            at += batch.lines.len();
            commands.extend(in_session(&session, &[batch.sections, batch.lines].concat())?);
        }
        let results = self.eapi.run_values(commands, Format::Json)?;
        self.warnings.extend(eapi::warnings(&results));
        let diff = self.eapi.session_diff(&session)?;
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
        let shown = self.run("show configuration sessions detail")?;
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
        if revert { self.eapi.abort(&session) } else { self.eapi.commit(&session, None) }
    }

    fn checkpoint(&mut self, id: &str) -> Result<Option<String>> {
        let path = format!("flash:proxyhost-{id}");
        Ok(if_allowed(self.run(&format!("copy running-config {path}")))?.map(|_| path))
    }

    fn restore(&mut self, checkpoint: &str) -> Result<()> {
        self.run(&format!("configure replace {checkpoint}")).map(drop)
    }

    fn delete_checkpoint(&mut self, checkpoint: &str) -> Result<()> {
        if_allowed(self.run(&format!("delete {checkpoint}"))).map(drop)
    }

    /// A result without any message is its word of success too.
    fn save(&mut self) -> Result<()> {
        let result = self.run("write memory")?;
        match result.get("messages").filter(|messages| messages.is_truthy()).map(Value::to_string) {
            Some(said) if !said.contains("Copy completed successfully") => Err(Error::execution(said)),
            _ => Ok(()),
        }
    }

    fn remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}
