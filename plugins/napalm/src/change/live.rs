//! Changes on a device with no candidate: the undo is saved, the lines are typed, and the config is read back.

use proxyhost_sdk::prelude::*;

use super::deferred::{self, Task};
use super::typing::{self, converge, dialect, running};
use super::{Commit, Done, Load};
use crate::Napalm;
use crate::config::{Dialect, Script, Tree};
use crate::link::{Link, is_lost};

/// The saved undo waits its turn behind the push, so it cannot come too early.
const UNDO_DELAY: Duration = Duration::from_secs(2);
/// NX-API gets a push as one request, which a switch may work on after we have stopped waiting.
const SECOND_UNDO_DELAY: Duration = Duration::from_secs(60);
/// The key in `__context__` of what `net.rollback` undoes.
const LAST: &str = "last_commit";

enum Work {
    Merge(Script),
    Replace(Tree),
}

fn plan(loads: &[Load], dialect: Dialect) -> Result<Vec<Work>> {
    let read = |load: &Load| {
        let script = Script::parse(&load.text, dialect)?;
        Ok(if load.replace { Work::Replace(Tree::parse(&load.text, dialect)?) } else { Work::Merge(script) })
    };
    loads.iter().map(read).collect()
}

/// The diff to expect, and whether the device can be relied on to do no more.
fn forecast(before: &Tree, plan: &[Work]) -> Result<(String, bool)> {
    let (mut after, mut sure) = (before.clone(), true);
    for work in plan {
        match work {
            Work::Merge(script) => sure &= script.apply(&mut after),
            // It is never removed, so the replacement would fail, but only once all else was gone.
            Work::Replace(config) if before.has_hostname() && !config.has_hostname() => {
                return Err(Error::invocation(
                    "Nothing was changed: a config that replaces all must have a hostname",
                ));
            }
            Work::Replace(config) => after = config.clone(),
        }
    }
    Ok((before.diff(&after), sure))
}

pub fn preview(link: &mut Link, loads: &[Load]) -> Result<String> {
    let plan = plan(loads, dialect(link))?;
    Ok(forecast(&running(link)?, &plan)?.0)
}

fn push(link: &mut Link, plan: &[Work]) -> Result<Tree> {
    for work in plan {
        match work {
            Work::Merge(script) => typing::merge(link, script)?,
            Work::Replace(config) => complete(converge(link, config, true)?, "replaced")?,
        }
    }
    running(link)
}

fn complete(left: String, verb: &str) -> Result<()> {
    match left.is_empty() {
        true => Ok(()),
        false => Err(Error::execution(format!("The config could not be fully {verb}. Still to do:\n{left}"))),
    }
}

/// Undoes a record, and gives the diff that is left. With `after` it undoes that one change, and without it
/// goes back to `before` whole.
fn undo(link: &mut Link, record: &Map) -> Result<String> {
    let dialect = dialect(link);
    let tree = |key| record.read::<String>(key)?.map(|text| Tree::parse(&text, dialect)).transpose();
    let before = tree("before")?.ok_or_else(|| Error::execution("the saved undo is damaged"))?;
    let Some(after) = tree("after")? else { return converge(link, &before, false) };
    let mut target = running(link)?;
    target.patch(&after, &before);
    converge(link, &target, false)
}

/// Carries out saved undos in turn. One that cannot reach the device stays saved.
fn settle(link: &mut Link, names: impl IntoIterator<Item = String>) -> Result<()> {
    let mut left = Vec::new();
    for name in names {
        let Some(record) = deferred::data(&name)? else { continue };
        left.extend(Some(undo(link, &record)?).filter(|left| !left.is_empty()));
        deferred::cancel(&name)?;
    }
    complete(left.join("\n"), "restored")
}

pub fn rollback(link: &mut Link) -> Result<String> {
    settle(link, Task::Undo.pending()?)?;
    let record = salt::context(LAST).and_then(Value::into_map);
    let record =
        record.ok_or_else(|| Error::execution("There is no commit to roll back since the host started"))?;
    complete(undo(link, &record)?, "restored")?;
    salt::remove_context(LAST)?;
    deferred::cancel(&Task::Revert.name(&record.read::<String>("id")?.unwrap_or_default()))?;
    Ok(typing::save(link))
}

impl Napalm {
    pub(super) fn commit_live(&mut self, loads: &[Load], commit: &Commit) -> Result<Done> {
        let (plan, before) = self.with(|link| {
            let plan = plan(loads, dialect(link))?;
            settle(link, Task::Undo.pending()?)
                .map_err(|error| error.context("An earlier push was cut off"))?;
            Ok((plan, running(link)?))
        })?;
        if forecast(&before, &plan)? == (String::new(), true) {
            return Ok(Done::default());
        }
        let (guard, whole) = (Task::Undo.name(commit.id), map! { "before" => before.text() });
        let saved = deferred::save(&guard, UNDO_DELAY, whole.clone())
            .map_err(|error| error.context("Nothing was changed, as the undo could not be saved"))?;
        if !saved && commit.revert.is_some() {
            return Err(deferred::no_host("revert this"));
        }
        let pushed = self.with(|link| {
            let after = push(link, &plan)?;
            let diff = before.diff(&after);
            let (before, after) = (before.unlike(&after).text(), after.unlike(&before).text());
            let record = map! { "id" => commit.id, "before" => before, "after" => after };
            if let Some(delay) = commit.revert.filter(|_| !diff.is_empty()) {
                deferred::save(&Task::Revert.name(commit.id), delay, record.clone())?;
            }
            deferred::cancel(&guard)?;
            if diff.is_empty() {
                return Ok(Done::default());
            }
            // A record that is too large must not leave an older one to be rolled back in its place.
            _ = salt::set_context(LAST, record).or_else(|_| salt::remove_context(LAST));
            // Until it is confirmed, a reboot also brings back the old config.
            Ok(Done {
                diff,
                warning: if commit.revert.is_some() { String::new() } else { typing::save(link) },
            })
        });
        pushed.map_err(|error| {
            let undone = self.with(|link| undo(link, &whole));
            let may_go_on = self.driver == "nxos" && is_lost(&error);
            let repeats = may_go_on && deferred::save(&guard, SECOND_UNDO_DELAY, whole) == Ok(true);
            if undone.is_ok() && !repeats {
                _ = deferred::cancel(&guard);
            }
            let outcome = match undone.map(|left| complete(left, "restored")) {
                Ok(Ok(())) if may_go_on => format!(
                    "The config is as it was for now, but the switch may still apply lines.{}",
                    if repeats { " They will be undone in a minute." } else { "" }
                ),
                Ok(Ok(())) => "The config is as it was.".to_owned(),
                Ok(Err(left)) => left.message,
                Err(cause) if saved => format!(
                    "The change may be half made, and could not be undone: {cause}\n\
                     It will be undone as soon as the device can be reached."
                ),
                Err(cause) => format!("The change may be half made, and could not be undone: {cause}"),
            };
            Error::execution(format!("{error}\n{outcome}"))
        })
    }

    /// Undoes a push that was cut off.
    pub fn run_undo(&mut self) -> Result<()> {
        self.with(|link| settle(link, Task::Undo.pending()?))
    }

    /// Reverts a commit, and before it any later one that is also unconfirmed, since that may build on it.
    pub fn run_revert(&mut self, name: &str) -> Result<String> {
        let mut names: Vec<_> =
            Task::Revert.pending()?.into_iter().skip_while(|older| older != name).collect();
        names.extend(Task::Undo.pending()?);
        self.with(|link| {
            settle(link, names.into_iter().rev())?;
            salt::remove_context(LAST)?;
            Ok(typing::save(link))
        })
    }
}
