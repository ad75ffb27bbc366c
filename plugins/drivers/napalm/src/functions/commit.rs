//! The functions of Salt's `net` module that deal with what has been loaded or committed.

use proxyhost_sdk::prelude::*;

use super::load::preview;
use super::staged::Staged;
use super::when;
use crate::Napalm;
use crate::change::journal::{self, Task};
use crate::change::{Load, Outcome};
use crate::link::is_lost;

/// The key in `__context__` of the last jid that has served as an id.
const LAST_ID: &str = "last_id";

/// The job's jid. A state has none, and a job may commit twice; these get the time, in the same form.
pub(super) fn new_id(kwargs: &Map) -> Result<String> {
    // A job's second commit would otherwise take over the first one's checkpoint.
    let mut taken = journal::names()?;
    taken.extend(salt::context(LAST_ID).as_ref().map(Value::to_string));
    let is_free = |jid: &String| {
        (1..=32).contains(&jid.len())
            && jid.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !taken.iter().any(|name| name.ends_with(jid))
    };
    if let Some(jid) = kwargs.read("__pub_jid")?.filter(is_free) {
        salt::set_context(LAST_ID, &jid)?;
        return Ok(jid);
    }
    let now = when::local(Duration::ZERO)?.replace(['-', 'T', ':'], "");
    Ok(format!("{now}{:06}", time::now().subsec_micros()))
}

fn verdict(outcome: Result<String>) -> Map {
    map! { "result" => outcome.is_ok(), "comment" => outcome.unwrap_or_else(|error| error.message) }
}

/// The usual envelope, with any notes as its comment.
pub(super) fn finished(outcome: Result<Vec<String>>) -> Map {
    match outcome {
        Ok(notes) => map! { "out" => (), "result" => true, "comment" => notes.join("\n") },
        failed => crate::reply(failed),
    }
}

fn missing(jid: &str) -> Error {
    Error::execution(format!("Unable to find commit #{jid}."))
}

pub(super) fn for_real() -> Result<()> {
    if state::is_dry_run() {
        return Err(Error::execution("Nothing was done, as this is a dry run"));
    }
    Ok(())
}

/// These functions have no dry run, and no timer, so no keyword may seem to ask for one.
fn refuse_keywords(function: &str, placed: Option<Value>, kwargs: &Kwargs) -> Result<()> {
    // Salt's modules hand their connection on in this place. Anything else there, such as `test`, would be lost.
    if placed.is_some_and(|value| value.as_map().is_none()) {
        return Err(Error::invocation(format!("{function} takes no argument")));
    }
    let keywords = Kwargs(kwargs.0.clone()).clean();
    match keywords.iter().find(|(key, value)| value.is_truthy() || key.as_str() != Some("test")) {
        Some((key, _)) if key.as_str() == Some("test") => {
            Err(Error::invocation(format!("{function} has no dry run; use net.compare_config")))
        }
        Some((key, _)) => Err(Error::invocation(format!("'{key}' is not an argument of {function}"))),
        None => Ok(()),
    }
}

/// Commits what was loaded with `commit=False`, and gives any notes.
pub(super) fn commit_staged(
    device: &mut Napalm,
    kwargs: &Map,
    revert: Option<Duration>,
) -> Result<Vec<String>> {
    for_real()?;
    let (staged, id) = (Staged::read()?, new_id(kwargs)?);
    staged.check_whole()?;
    if staged.loads.is_empty() {
        return Ok(Vec::new());
    }
    staged.consume(|| Ok(device.change(|engine| engine.commit(&id, &staged.loads, revert))?.notes))
}

/// What a commit of the staged config would do.
fn forecast(device: &mut Napalm) -> Result<Outcome> {
    let staged = Staged::read()?;
    if staged.loads.is_empty() { Ok(Outcome::default()) } else { preview(device, &staged.loads) }
}

pub(super) fn compare(device: &mut Napalm) -> Map {
    match forecast(device) {
        Ok(it) => map! { "out" => it.diff, "result" => true, "comment" => it.notes.join("\n") },
        Err(error) => crate::reply(Err::<Value, _>(error)),
    }
}

/// Fails unless a commit of the staged config would do something.
fn check_changed(device: &mut Napalm) -> Result<()> {
    let outcome = forecast(device)?;
    if outcome.is_already_so || Staged::read()?.loads.is_empty() {
        return Err(Error::execution("Configuration was not changed on the device."));
    }
    Ok(())
}

/// The pair that Salt's `config_changed` and `config_control` return.
fn pair(outcome: Result<String>) -> Vec<Value> {
    vec![outcome.is_ok().into(), outcome.unwrap_or_else(|error| error.message).into()]
}

pub(super) fn roll_back(device: &mut Napalm) -> Result<Vec<String>> {
    for_real()?;
    device.change(|engine| engine.rollback())
}

fn run_commit(device: &mut Napalm, name: &str, id: &str, mut data: Map) -> Result<String> {
    let loads: Vec<Load> = data.take("loads")?;
    let revert = data.take("revert")?;
    let done = device.change(|engine| engine.commit_delayed(id, &loads, revert));
    // It waits for a device that is away. Any other outcome is final.
    if !done.as_ref().is_err_and(is_lost) {
        journal::cancel(name)?;
    }
    let done = done?;
    if done.is_cancelled {
        return Ok(format!("Commit #{id} was cancelled."));
    }
    Ok(format!("Commit #{id} was made. {}\n{}", done.notes.join("\n"), done.diff))
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use super::*;
    use crate::reply;

    /// Commit what was loaded with `commit=False`.
    pub fn commit(device: &mut Napalm, inherit_napalm_device: Option<Value>, kwargs: Kwargs) -> Map {
        finished(
            refuse_keywords("net.commit", inherit_napalm_device, &kwargs)
                .and_then(|()| commit_staged(device, &kwargs.0, None)),
        )
    }

    /// Forget what was loaded with `commit=False`.
    pub fn discard_config(_device: &mut Napalm, inherit_napalm_device: Option<Value>, kwargs: Kwargs) -> Map {
        reply(
            refuse_keywords("net.discard_config", inherit_napalm_device, &kwargs)
                .and_then(|()| Staged::discard()),
        )
    }

    /// The diff that `net.commit` would make.
    pub fn compare_config(device: &mut Napalm, _inherit_napalm_device: Option<Value>, kwargs: Kwargs) -> Map {
        match vendor_api::job::refuse_sanitized(&kwargs.0) {
            Ok(()) => compare(device),
            refusal => reply(refusal),
        }
    }

    /// Whether `net.commit` would change anything, and if not why, as a pair.
    pub fn config_changed(
        device: &mut Napalm,
        _inherit_napalm_device: Option<Value>,
        _kwargs: Kwargs,
    ) -> Vec<Value> {
        pair(check_changed(device).map(|()| String::new()))
    }

    /// Commit what was loaded with `commit=False`, if it changes anything. It returns whether it has, and a comment.
    pub fn config_control(
        device: &mut Napalm,
        inherit_napalm_device: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Vec<Value>> {
        refuse_keywords("net.config_control", inherit_napalm_device, &kwargs)?;
        Ok(pair(check_changed(device).and_then(|()| {
            let notes = commit_staged(device, &kwargs.0, None);
            notes.map(|notes| notes.join("\n")).map_err(|error| error.context("Unable to commit the changes"))
        })))
    }

    /// Undo the last commit.
    pub fn rollback(device: &mut Napalm, inherit_napalm_device: Option<Value>, kwargs: Kwargs) -> Map {
        finished(
            refuse_keywords("net.rollback", inherit_napalm_device, &kwargs).and_then(|()| roll_back(device)),
        )
    }

    /// Keep a commit that was made with `revert_in` or `revert_at`.
    pub fn confirm_commit(device: &mut Napalm, jid: &str) -> Map {
        let notes = for_real()
            .and_then(|()| device.change(|engine| engine.confirm(jid))?.ok_or_else(|| missing(jid)));
        verdict(
            notes.map(|notes| format!("Commit #{jid} confirmed. {}", notes.join("\n")).trim_end().to_owned()),
        )
    }

    /// Drop a commit that was put off with `commit_in` or `commit_at`.
    pub fn cancel_commit(jid: &str) -> Map {
        let found = for_real().and_then(|()| journal::cancel(&Task::Commit.name(jid)));
        verdict(match found {
            Ok(true) => Ok(format!("Commit #{jid} cancelled.")),
            Ok(false) => Err(missing(jid)),
            Err(error) => Err(error),
        })
    }

    /// Carry out a saved commit, revert or undo. The host calls this when one is due.
    pub fn run_deferred(device: &mut Napalm, name: &str) -> Result<Option<Map>> {
        let data = journal::read(name).inspect_err(|error| log::error(&error.message))?;
        let (Some((task, id)), Some(data)) = (Task::of(name), data) else { return Ok(None) };
        let outcome = match task {
            Task::Commit => run_commit(device, name, id, data),
            Task::Revert => device.change(|engine| engine.run_revert(id)),
            Task::Undo => device.change(|engine| engine.finish_cut_off()).map(|notes| notes.join("\n")),
        };
        // Another process has done it meanwhile.
        if outcome.as_ref().is_ok_and(String::is_empty) {
            return Ok(None);
        }
        // The cause may quote config, and so secrets: it goes only into the return.
        match (&outcome, journal::names()?.iter().any(|pending| pending == name)) {
            (Ok(_), _) => log::warning(format!("Carried out the saved {name}")),
            (Err(_), true) => log::warning(format!("The saved {name} cannot be carried out yet")),
            (Err(_), false) => log::error(format!("The saved {name} failed; its job's return says why")),
        }
        Ok(Some(verdict(outcome.map(|comment| comment.trim_end().to_owned()))))
    }
}
