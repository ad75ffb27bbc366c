//! Changes on EOS, each in a config session of its own.

use proxyhost_sdk::prelude::*;
use vendor_api::eapi::{Eapi, Format};

use super::{Commit, Done, Load, unanswered, unsaved};
use crate::config::{Dialect, Script};

/// The key in `__context__` of the open session, which a killed job leaves behind. EOS allows only five.
const OPEN: &str = "open_session";
/// Where NAPALM also keeps the config from before the last commit.
const ROLLBACK: &str = "flash:rollback-0";
/// The state of a session whose commit timer runs.
const UNCONFIRMED: &str = "pendingCommitTimer";

fn session_of(id: &str) -> String {
    format!("proxyhost_{id}")
}

fn run(eapi: &Eapi, command: &str) -> Result<()> {
    eapi.json(command).map(drop)
}

fn state_of(eapi: &Eapi, session: &str) -> Result<String> {
    let sessions = eapi.json("show configuration sessions")?;
    Ok(sessions.descend(["sessions", session, "state"]).map(Value::to_string).unwrap_or_default())
}

fn has_unconfirmed(eapi: &Eapi) -> Result<bool> {
    let shown = eapi.json("show configuration sessions")?;
    let mut sessions = shown.get("sessions").and_then(Value::as_map).into_iter().flat_map(Map::values);
    Ok(sessions.any(|session| session.get("state").and_then(Value::as_str) == Some(UNCONFIRMED)))
}

/// Never a session whose commit timer runs: to abort that would revert it.
fn abort_open(eapi: &Eapi) -> Result<()> {
    if let Some(Value::Str(session)) = salt::context(OPEN)
        && state_of(eapi, &session)? == "pending"
    {
        eapi.abort(&session)?;
    }
    salt::remove_context(OPEN)
}

fn commands(enter: &str, loads: &[Load]) -> Result<Vec<Value>> {
    let mut commands = Vec::new();
    for load in loads {
        let (script, mut at) = (Script::parse(&load.text, Dialect::Eos)?, 0);
        if load.replace {
            commands.extend([enter, "rollback clean-config", "end"].map(Value::from));
        }
        while at < script.lines.len() {
            let (lines, end) = script.batch(at);
            commands.push(enter.into());
            commands.extend(lines.iter().map(|line| match line.split_once('\n') {
                Some((banner, text)) => {
                    map! { "cmd" => banner, "input" => text.trim_end_matches("EOF").trim_end() }.into()
                }
                None => Value::from(line),
            }));
            commands.push("end".into());
            at = end;
        }
    }
    Ok(commands)
}

/// Without a `commit`, the session is only read and aborted.
pub fn change(eapi: &Eapi, loads: &[Load], commit: Option<&Commit>) -> Result<Done> {
    let session =
        session_of(&commit.map_or_else(|| time::now().as_micros().to_string(), |it| it.id.to_owned()));
    let enter = format!("configure session {session}");
    let commands = commands(&enter, loads)?;
    if commands.is_empty() {
        return Ok(Done::default());
    }
    abort_open(eapi)?;
    salt::set_context(OPEN, &session)?;
    let attempt = || {
        eapi.run_values(commands, Format::Json)?;
        let diff = eapi.session_diff(&session)?;
        let Some(commit) = commit.filter(|_| !diff.is_empty()) else {
            return Ok(Done { diff, ..Done::default() });
        };
        // EOS would refuse the commit, and the copy would let a rollback bring back what the timer reverts.
        if has_unconfirmed(eapi)? {
            return Err(Error::execution(
                "Nothing was changed: an earlier commit is waiting to be confirmed",
            ));
        }
        run(eapi, &format!("copy running-config {ROLLBACK}"))?;
        eapi.commit(&session, commit.revert).map_err(unanswered)?;
        _ = salt::remove_context(OPEN);
        Ok(Done { diff, warning: if commit.revert.is_some() { String::new() } else { save(eapi) } })
    };
    let outcome = attempt();
    // If this fails, the next change tries again. Nothing but its own commit ever enters the session.
    _ = abort_open(eapi);
    outcome
}

fn save(eapi: &Eapi) -> String {
    unsaved(run(eapi, "write memory"))
}

pub fn confirm(eapi: &Eapi, id: &str) -> Result<Option<String>> {
    let session = session_of(id);
    if state_of(eapi, &session)? != UNCONFIRMED {
        return Ok(None);
    }
    eapi.commit(&session, None).map_err(unanswered)?;
    Ok(Some(save(eapi)))
}

pub fn rollback(eapi: &Eapi) -> Result<String> {
    run(eapi, &format!("configure replace {ROLLBACK}"))?;
    Ok(save(eapi))
}
