//! The functions of Salt's `net` module that deal with what has been loaded or committed.

use proxyhost_sdk::prelude::*;

use super::when;
use crate::Napalm;
use crate::change::deferred::{self, Task};
use crate::change::{Commit, Load};
use crate::link::is_lost;

/// The key in `__context__` of what was loaded with `commit=False`.
const STAGED: &str = "staged";

pub(super) fn staged() -> Result<Vec<Load>> {
    Vec::from_value(salt::context(STAGED).unwrap_or_default())
}

pub(super) fn set_staged(loads: Vec<Load>) -> Result<()> {
    salt::set_context(STAGED, loads)
        .map_err(|error| error.context("The config cannot wait for a later commit"))
}

/// The job's jid. A state has none, and a job may commit twice; these get the time, in the same form.
pub(super) fn new_id(kwargs: &Map) -> Result<String> {
    let taken = deferred::names()?;
    let is_free = |jid: &String| {
        (1..=32).contains(&jid.len())
            && jid.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !taken.iter().any(|name| name.ends_with(jid))
    };
    if let Some(jid) = kwargs.read("__pub_jid")?.filter(is_free) {
        return Ok(jid);
    }
    let now = when::local(Duration::ZERO)?.replace(['-', 'T', ':'], "");
    Ok(format!("{now}{:06}", time::now().subsec_micros()))
}

fn verdict(outcome: Result<String>) -> Map {
    map! { "result" => outcome.is_ok(), "comment" => outcome.unwrap_or_else(|error| error.message) }
}

/// The usual envelope, with any warning as its comment.
fn finished(outcome: Result<String>) -> Map {
    match outcome {
        Ok(warning) => map! { "out" => (), "result" => true, "comment" => warning },
        failed => crate::reply(failed),
    }
}

fn missing(jid: &str) -> Error {
    Error::execution(format!("Unable to find commit #{jid}."))
}

fn for_real() -> Result<()> {
    match state::is_dry_run() {
        true => Err(Error::execution("Nothing was done, as this is a dry run")),
        false => Ok(()),
    }
}

fn run_commit(device: &mut Napalm, name: &str, id: &str, mut data: Map) -> Result<String> {
    let loads: Vec<Load> = data.take("loads")?;
    // It waits for a device that is away. Once it may have been sent, it is never tried again.
    if let Some(error) = device.preview(&loads).err().filter(is_lost) {
        return Err(error);
    }
    if !deferred::cancel(name)? {
        return Ok(format!("Commit #{id} was cancelled."));
    }
    let done = device.commit(&loads, &Commit { id, revert: data.take("revert")? })?;
    Ok(format!("Commit #{id} was made. {}\n{}", done.warning, done.diff))
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use super::*;
    use crate::reply;

    /// Commit what was loaded with `commit=False`.
    pub fn commit(device: &mut Napalm, kwargs: Kwargs) -> Map {
        finished(for_real().and_then(|()| {
            if kwargs.0.contains("test") {
                return Err(Error::invocation("net.commit has no dry run; use net.compare_config"));
            }
            let (loads, id) = (staged()?, new_id(&kwargs.0)?);
            set_staged(Vec::new())?;
            Ok(device.commit(&loads, &Commit { id: &id, revert: None })?.warning)
        }))
    }

    /// Forget what was loaded with `commit=False`.
    pub fn discard_config(_device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(set_staged(Vec::new()))
    }

    /// The diff that `net.commit` would make.
    pub fn compare_config(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(
            staged()
                .and_then(|loads| if loads.is_empty() { Ok(String::new()) } else { device.preview(&loads) }),
        )
    }

    /// Undo the last commit.
    pub fn rollback(device: &mut Napalm) -> Map {
        finished(for_real().and_then(|()| device.rollback()))
    }

    /// Keep a commit that was made with `revert_in` or `revert_at`.
    pub fn confirm_commit(device: &mut Napalm, jid: &str) -> Map {
        let warning = for_real().and_then(|()| device.confirm(jid)?.ok_or_else(|| missing(jid)));
        verdict(warning.map(|warning| format!("Commit #{jid} confirmed. {warning}").trim_end().to_owned()))
    }

    /// Drop a commit that was put off with `commit_in` or `commit_at`.
    pub fn cancel_commit(jid: &str) -> Map {
        let found = for_real().and_then(|()| deferred::cancel(&Task::Commit.name(jid)));
        verdict(
            found.and_then(|found| {
                found.then(|| format!("Commit #{jid} cancelled.")).ok_or_else(|| missing(jid))
            }),
        )
    }

    /// Carry out a saved commit, revert or undo. The host calls this when one is due.
    pub fn run_deferred(device: &mut Napalm, name: &str) -> Result<Option<Map>> {
        let data = deferred::data(name).inspect_err(|error| log::error(&error.message))?;
        let (Some((task, id)), Some(data)) = (Task::of(name), data) else { return Ok(None) };
        let outcome = match task {
            Task::Commit => run_commit(device, name, id, data),
            Task::Revert => {
                device.run_revert(name).map(|warning| format!("Commit #{id} was reverted. {warning}"))
            }
            Task::Undo => {
                device.run_undo().map(|()| format!("Commit #{id} was cut off, and has been undone."))
            }
        };
        // The cause may quote config, and so secrets: it goes only into the return.
        match (&outcome, deferred::names()?.iter().any(|pending| pending == name)) {
            (Ok(_), _) => log::warning(format!("Carried out the saved {name}")),
            (Err(_), true) => log::warning(format!("The saved {name} cannot be carried out yet")),
            (Err(_), false) => log::error(format!("The saved {name} failed; its job's return says why")),
        }
        Ok(Some(verdict(outcome.map(|comment| comment.trim_end().to_owned()))))
    }
}
